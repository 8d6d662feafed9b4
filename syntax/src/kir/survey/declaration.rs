//! The names that a file declares.

use rustc_hash::FxHashSet;

use crate::Span;
use crate::descriptor::{Binding, BindingId, KernelDescriptor, Space};
use crate::kir::lower::{Direction, why_forbidden};
use crate::kir::scope::Entity;
use crate::kir::spell;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum NameKind {
    Kernel,
    Constant,
    Parameter,
    Buffer,
    Variable,
    Value,
    Label,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Declaration {
    /// With its `%` or `'`, and without backticks.
    pub name: String,
    pub kind: NameKind,
    /// Its type, with a constant's value or a buffer's space. Empty where that is not known.
    pub detail: String,
    pub name_span: Span,
    /// The whole statement, with its blocks.
    pub span: Span,
    /// It stands outside the kernels.
    pub is_file_level: bool,
    /// It is a variable, or a buffer that may be stored to.
    pub is_writable: bool,
    pub(super) is_readable: bool,
    pub(super) space: Option<Space>,
    /// `None` for a kernel or a label, which no scope holds.
    pub(in crate::kir) entity: Option<Entity>,
}

impl Declaration {
    /// The name as it is written at a use.
    pub fn spelling(&self) -> String {
        match self.kind {
            NameKind::Value | NameKind::Label => self.name.clone(),
            _ => spell(&self.name),
        }
    }

    /// Fills in what the finished descriptor says of it.
    pub(super) fn describe(&mut self, kernel: &KernelDescriptor, unchecked: &FxHashSet<BindingId>) {
        self.detail = match self.entity {
            Some(Entity::Value(value)) => kernel.values[value].ty.to_string(),
            Some(Entity::Variable(variable)) => kernel.variables[variable].ty.to_string(),
            Some(Entity::Parameter(parameter)) => kernel.parameters[parameter].ty.to_string(),
            Some(Entity::Buffer(id)) => {
                let binding = &kernel.bindings[id];
                let allows = |it| unchecked.contains(&id) || why_forbidden(binding, it).is_none();
                self.is_readable = allows(Direction::Read);
                self.is_writable = allows(Direction::Write);
                self.space = Some(binding.space);
                buffer_detail(binding)
            }
            _ => return,
        };
    }
}

/// `global f32[][32] read`
fn buffer_detail(binding: &Binding) -> String {
    let rows = binding.rows.map(|rows| rows.to_string()).unwrap_or_default();
    let inner: String = binding.inner_extents.iter().map(|it| format!("[{it}]")).collect();
    let detail = format!("{} {}[{rows}]{inner}", binding.space, binding.element);
    match binding.visibility == binding.space.default_visibility() {
        true => detail,
        false => format!("{detail} {}", binding.visibility),
    }
}
