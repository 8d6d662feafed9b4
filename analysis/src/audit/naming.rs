//! Says what a result rests on, and how the user can state it.

use warpsight_syntax::descriptor::{KernelDescriptor, Mystery, OpId, OpKind};

use super::{Anchor, Note};
use crate::engine::term::{Origin, Symbol, Undeclared};
use crate::wording::code;

const DECLARE_VALUE: &str = "declare it with `= VALUE` or in";
pub(super) const DECLARE_GRID: &str = "declare a `grid`";

impl Note {
    /// For a kernel whose text the user does not write.
    pub(crate) fn reword_for_settings(&mut self) {
        let text = self.text.replace(DECLARE_VALUE, "state it in");
        self.text = text.replace(DECLARE_GRID, "state a `grid` in `warpsight.toml`");
    }
}

/// Names the data that `op` produces.
pub(super) fn data(descriptor: &KernelDescriptor, op: OpId) -> String {
    let kind = &descriptor.ops[op].kind;
    match (kind, kind.accesses().first()) {
        (_, Some(access)) => {
            format!("data loaded from {}", code(&descriptor.bindings[access.binding].name))
        }
        (OpKind::Unknown(Mystery::Error), _) => "a line that has an error".into(),
        (OpKind::Subgroup { .. }, _) => "a subgroup op on loaded data".into(),
        _ => "a value that is not modelled".into(),
    }
}

/// The note for figures that take `symbol` for `value`, or else for its worst value.
pub(super) fn assumption(
    descriptor: &KernelDescriptor,
    symbol: &Symbol,
    value: Option<u64>,
) -> Note {
    note(descriptor, symbol, |name| match value {
        Some(bits) if symbol.ty.is_float() => {
            format!("assumes that {name} is {}", symbol.ty.decode_float(bits))
        }
        Some(bits) => format!("assumes that {name} is {bits}"),
        None => format!("assumes the worst case for {name}"),
    })
}

/// The note for a cost that cannot be given without knowing `symbol`.
pub(super) fn obstacle(descriptor: &KernelDescriptor, symbol: &Symbol) -> Note {
    note(descriptor, symbol, |name| format!("the cost depends on {name}"))
}

fn note(
    descriptor: &KernelDescriptor,
    symbol: &Symbol,
    sentence: impl FnOnce(String) -> String,
) -> Note {
    let (name, remedy, anchor) = match symbol.origin {
        Origin::Undeclared(Undeclared::Parameter(id)) => {
            let name = &descriptor.parameters[id].name;
            let flag = code(&format!("--param {name}=VALUE"));
            (
                code(name),
                format!("; {DECLARE_VALUE} `warpsight.toml`, or pass {flag}"),
                Anchor::Parameter(id),
            )
        }
        Origin::Undeclared(Undeclared::Length(id)) => {
            let name = format!("the length of {}", code(&descriptor.bindings[id].name));
            (name, "; declare the buffer's first extent".into(), Anchor::Binding(id))
        }
        Origin::Undeclared(Undeclared::GroupCount(axis)) => (
            format!("`group_count.{axis}`"),
            format!("; {DECLARE_GRID}, or pass `--grid`"),
            Anchor::Kernel,
        ),
        Origin::Base(id) => {
            let name = format!("the misalignment of {}", code(&descriptor.bindings[id].name));
            (name, "; raise its `align` if more is known".into(), Anchor::Binding(id))
        }
        Origin::Data(op) | Origin::Accumulated(op) => {
            (data(descriptor, op), String::new(), Anchor::Op(op))
        }
        _ => ("the launch".into(), String::new(), Anchor::Kernel),
    };
    Note::new(sentence(name) + &remedy, anchor)
}
