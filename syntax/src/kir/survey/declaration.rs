//! The names that a file declares.

use rustc_hash::FxHashSet;

use crate::Span;
use crate::descriptor::{Binding, BindingId, Dispatch, KernelDescriptor, Space};
use crate::kir::lexer::{TokenKind, is_word, tokenize};
use crate::kir::literals::unquote;
use crate::kir::lower::{Direction, why_forbidden};
use crate::kir::scope::Entity;
use crate::kir::{Word, WordKind, spell};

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
    /// With its `%` or `'`, and without backticks. Empty for a kernel that has none yet.
    pub name: String,
    pub kind: NameKind,
    /// Its type, with a constant's value or a buffer's space, or a kernel's launch. Empty where
    /// that is not known.
    pub detail: String,
    /// How many subscripts it takes: 0 for all but a buffer whose declaration is whole.
    pub extents: usize,
    pub name_span: Span,
    /// The whole statement, with its blocks.
    pub span: Span,
    /// It stands outside the kernels.
    pub is_file_level: bool,
    /// It is a variable, or a buffer that may be stored to.
    pub is_writable: bool,
    /// Its statement has an error, or uses a name whose statement has one.
    pub is_broken: bool,
    pub(super) is_readable: bool,
    pub(super) space: Option<Space>,
    /// `None` for a kernel or a label, which no scope holds.
    pub(in crate::kir) entity: Option<Entity>,
}

impl NameKind {
    /// How a name of this kind is written.
    pub fn spell(self, name: &str) -> String {
        if matches!(self, Self::Value | Self::Label) { name.to_owned() } else { spell(name) }
    }

    /// The name that a person means by `text`, who may leave out its `%`, `'` or backticks.
    /// The error says why it makes no good name of this kind.
    pub fn read_name(self, text: &str) -> Result<String, String> {
        let is_quoted = tokenize(text).map(|it| it.kind).eq([TokenKind::QuotedName]);
        let name = match self {
            Self::Value => format!("%{}", text.strip_prefix('%').unwrap_or(text)),
            Self::Label => format!("'{}", text.strip_prefix('\'').unwrap_or(text)),
            _ if is_quoted => unquote(text)?,
            _ => text.to_owned(),
        };
        Err(match self {
            _ if matches!(name.as_str(), "" | "%" | "'") => "a name cannot be empty".into(),
            Self::Value if !is_word(&name.replacen('%', "_", 1)) => {
                "a value's name has only ASCII letters, digits and `_`".into()
            }
            Self::Label if !is_word(&name[1..]) => {
                "a label has only ASCII letters, digits and `_`, and starts with no digit".into()
            }
            Self::Value | Self::Label | Self::Kernel => return Ok(name),
            _ if name.starts_with('%') => "only a value's name starts with `%`".into(),
            _ if Word::find(&[WordKind::Builtin], &name).is_some() => {
                format!("`{name}` is a built-in")
            }
            _ => return Ok(name),
        })
    }
}

impl Declaration {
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
                self.extents = binding.inner_extents.len() + 1;
                self.space = Some(binding.space);
                buffer_detail(binding)
            }
            _ => return,
        };
    }
}

/// `workgroup(32, 8) grid(4)`
pub(super) fn launch_detail(dispatch: &Dispatch) -> String {
    let clause = |keyword: &str, extents: [u32; 3]| {
        let written = extents.iter().rposition(|&extent| extent != 1).unwrap_or(0);
        let extents: Vec<_> = extents[..=written].iter().map(u32::to_string).collect();
        format!("{keyword}({})", extents.join(", "))
    };
    let grid = dispatch.grid.map(|grid| clause(" grid", grid));
    clause("workgroup", dispatch.workgroup) + &grid.unwrap_or_default()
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
