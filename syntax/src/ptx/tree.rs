//! A module as it was written, with its names resolved.

use index_vec::{IndexVec, define_index_type};

use super::Location;
use crate::Span;
use crate::descriptor::Scalar;

define_index_type! { pub(super) struct FunctionId = u32; }
define_index_type! { pub(super) struct VariableId = u32; }
define_index_type! { pub(super) struct RegisterId = u32; }
define_index_type! { pub(super) struct LabelId = u32; }
define_index_type! { pub(super) struct LocationId = u32; }

#[derive(Debug, Default)]
pub(super) struct Tree {
    pub text: String,
    pub target: Option<Span>,
    /// Early versions do not say.
    pub address_bits: Option<u32>,
    pub files: Vec<super::File>,
    pub functions: IndexVec<FunctionId, Function>,
    pub variables: IndexVec<VariableId, Variable>,
    /// Each `.loc`, and the one that it is inlined at.
    pub locations: IndexVec<LocationId, (Location, Option<LocationId>)>,
    /// Each use of a name, and where the name is declared.
    pub references: Vec<(Span, Referent)>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Referent {
    Name(Span),
    /// Its body may come after the use.
    Function(FunctionId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum StateSpace {
    Reg,
    Param,
    Global,
    Shared,
    Const,
    Local,
    Tex,
}

#[derive(Debug, Clone)]
pub(super) struct Variable {
    pub name: Span,
    pub declaration: Span,
    pub space: StateSpace,
    /// Its type, unless it is an array or a vector.
    pub scalar: Option<Scalar>,
    /// `None` where the size is left open.
    pub bytes: Option<u64>,
    /// The step of a subscript. In an array of vectors, ptxas steps by one part.
    pub element_bytes: u64,
    /// It is a parameter marked `.ptr`.
    pub is_pointer: bool,
    /// The least that its address is a multiple of.
    pub alignment: u64,
    /// For a stack frame: where variables are known to start in it, in order.
    pub boundaries: Vec<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Function {
    pub name: Span,
    pub span: Span,
    pub is_entry: bool,
    pub has_body: bool,
    pub has_errors: bool,
    /// These and the parameters are registers or variables.
    pub results: Vec<Operand>,
    pub parameters: Vec<Operand>,
    pub required_threads: Option<([u32; 3], Span)>,
    pub most_threads: Option<([u32; 3], Span)>,
    /// The blocks of a cluster along each axis, and the most that it may have in all.
    pub cluster: Option<[u32; 3]>,
    pub largest_cluster: Option<u32>,
    pub location: Option<LocationId>,
    pub registers: IndexVec<RegisterId, Scalar>,
    pub labels: IndexVec<LabelId, Label>,
    pub instructions: Vec<Instruction>,
}

#[derive(Debug)]
pub(super) struct Label {
    /// Of the instruction that follows it.
    pub position: usize,
    /// The list of a `.branchtargets`.
    pub targets: Vec<Operand>,
}

#[derive(Debug)]
pub(super) struct Instruction {
    pub span: Span,
    /// The opcode with its modifiers.
    pub mnemonic: Span,
    pub guard: Option<Box<Operand>>,
    pub operands: Box<[Operand]>,
    pub location: Option<LocationId>,
}

#[derive(Debug, Clone)]
pub(super) enum Operand {
    /// Once names are resolved, only a special register is still spelt like this.
    Name(Span),
    Register(RegisterId),
    Variable(VariableId),
    Function(FunctionId),
    Label(LabelId),
    Integer(u64),
    Float(Scalar, u64),
    /// `_`
    Sink,
    Not(Box<Operand>),
    /// `name + 4`
    Offset(Box<Operand>, u64),
    /// `array[index]`
    Element(Box<[Operand; 2]>),
    /// The labels `name<9>`, until names are resolved.
    Numbered(Span, u64),
    /// `{a, b}`, `(a, b)` or `a|b`
    Group(Box<[Operand]>),
    /// `[a]`, or a texture's `[a, b]`
    Address(Box<[Operand]>),
}

impl Tree {
    /// 90 for `sm_90a`.
    pub(super) fn target_number(&self) -> Option<u32> {
        self.text(self.target?)
            .rsplit('_')
            .next()?
            .trim_end_matches(char::is_alphabetic)
            .parse()
            .ok()
    }

    pub(super) fn text(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub(super) fn address_type(&self) -> Scalar {
        if self.address_bits == Some(32) { Scalar::U32 } else { Scalar::U64 }
    }

    /// `first`, then each call that it is inlined at. Line 0 stands for no line.
    pub(super) fn inlining(&self, first: Option<LocationId>) -> impl Iterator<Item = Location> {
        std::iter::successors(first, |&id| self.locations[id].1)
            .take(crate::MAX_DEPTH)
            .map(|id| self.locations[id].0)
    }

    /// The same without line 0.
    pub(super) fn chain(&self, first: Option<LocationId>) -> impl Iterator<Item = Location> + '_ {
        self.inlining(first).filter(|location| location.line > 0)
    }
}

impl Operand {
    /// The members of a group, or else itself.
    pub(super) fn parts(&self) -> &[Self] {
        match self {
            Self::Group(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// The operands directly within it.
    pub(super) fn children(&self) -> &[Self] {
        match self {
            Self::Group(parts) | Self::Address(parts) => parts,
            Self::Element(parts) => &parts[..],
            Self::Not(inner) | Self::Offset(inner, _) => std::slice::from_ref(inner),
            _ => &[],
        }
    }
}

/// A type's name, without its dot. A format that has no arithmetic here is an unsigned integer.
pub(super) fn scalar_type(word: &str) -> Option<Scalar> {
    Some(match word {
        "pred" => Scalar::Bool,
        "b8" | "u8" => Scalar::U8,
        "b16" | "u16" => Scalar::U16,
        "b32" | "u32" | "f16x2" | "bf16x2" | "tf32" => Scalar::U32,
        "b64" | "u64" => Scalar::U64,
        "s8" => Scalar::I8,
        "s16" => Scalar::I16,
        "s32" => Scalar::I32,
        "s64" => Scalar::I64,
        "f16" => Scalar::F16,
        "bf16" => Scalar::Bf16,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => return None,
    })
}

/// The least unsigned type of at least `bytes` bytes, up to 8.
pub(super) fn unsigned(bytes: u32) -> Scalar {
    match bytes {
        ..=1 => Scalar::U8,
        2 => Scalar::U16,
        3 | 4 => Scalar::U32,
        _ => Scalar::U64,
    }
}

/// The type in which a register holds a value of type `ty`.
pub(super) fn raw(ty: Scalar) -> Scalar {
    if ty == Scalar::Bool { ty } else { unsigned(ty.bytes()) }
}

/// The signed type as wide as `ty`.
pub(super) fn signed(ty: Scalar) -> Scalar {
    match ty.bytes() {
        1 => Scalar::I8,
        2 => Scalar::I16,
        4 => Scalar::I32,
        _ => Scalar::I64,
    }
}
