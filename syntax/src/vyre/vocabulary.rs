//! vyre's names for types and operators.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::descriptor::{
    AtomicOp, BinaryOp, MatrixElement, MatrixLayout, MemoryOrdering, Scalar, Space, SubgroupOp,
    Type, UnaryOp, Visibility,
};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Space")]
pub(super) enum MemoryClass {
    Global,
    Constant,
    Shared,
    Uniform,
    Scratch,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Visibility")]
pub(super) enum VisibilityName {
    #[serde(rename = "ReadOnly")]
    Read,
    #[serde(rename = "WriteOnly")]
    Write,
    ReadWrite,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MemoryOrdering")]
pub(super) enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
    GridSync,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MatrixLayout")]
pub(super) enum Layout {
    #[serde(rename = "RowMajor")]
    Row,
    #[serde(rename = "ColMajor")]
    Col,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "MatrixElement", rename_all = "UPPERCASE")]
pub(super) enum MatrixElementName {
    F16,
    Bf16,
    Tf32,
    F32,
}

/// Where two names mean the same, the first is the one written.
pub(super) struct Table<T: 'static>(&'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Table<T> {
    pub(super) fn meaning(&self, name: &str) -> Option<T> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    pub(super) fn name(&self, meaning: T) -> Option<&'static str> {
        self.0.iter().find(|entry| entry.1 == meaning).map(|entry| entry.0)
    }
}

/// `Ours` where vyre uses the same word, else `Ours = "Theirs"`.
macro_rules! table {
    ($ty:ident: $($variant:ident $(= $name:literal)?),* $(,)?) => {
        Table(&[$(([$($name,)? stringify!($variant)][0], $ty::$variant)),*])
    };
}

pub(super) const UNARY: Table<UnaryOp> = table!(UnaryOp:
    Negate, BitNot, Not = "LogicalNot", Abs, Sign, Popcount, Clz, Ctz, ReverseBits, Unpack4Low,
    Unpack4High, Unpack8Low, Unpack8High, Floor, Ceil, Round, Trunc, Sqrt, InverseSqrt, Reciprocal,
    Exp, Exp2, Log, Log2, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, IsNan, IsInf, IsFinite,
);

pub(super) const BINARY: Table<BinaryOp> = table!(BinaryOp:
    Add, Subtract = "Sub", Multiply = "Mul", Divide = "Div", Remainder = "Mod", BitAnd, BitOr,
    BitXor, ShiftLeft = "Shl", ShiftRight = "Shr", Equal = "Eq", NotEqual = "Ne", Less = "Lt",
    LessOrEqual = "Le", Greater = "Gt", GreaterOrEqual = "Ge", And, Or, Min, Max, AbsDiff, MulHigh,
    RotateLeft, RotateRight, SaturatingAdd, SaturatingSub, SaturatingMul, Add = "WrappingAdd",
    Subtract = "WrappingSub",
);

/// Subgroup ops that vyre can also spell as binary operators.
pub(super) const BINARY_SUBGROUP: Table<SubgroupOp> =
    table!(SubgroupOp: Shuffle, Ballot, Add = "WaveReduce", Broadcast = "WaveBroadcast");

pub(super) const REDUCTIONS: Table<SubgroupOp> =
    table!(SubgroupOp: Add, Multiply = "Mul", Min, Max, And, Or, Xor);

pub(super) const ATOMIC: Table<AtomicOp> = table!(AtomicOp:
    Add, And, Or, Xor, Nand = "FetchNand", Min, Max, Exchange, CompareExchange,
    CompareExchangeWeak, LruUpdate,
);

const SCALARS: Table<Scalar> = table!(Scalar:
    Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16 = "BF16", F32, F64, F8E4M3, F8E5M2, I4,
    Fp4 = "FP4", Nf4 = "NF4", U8 = "Bytes",
);

/// The nearest type of the same size. [`write_type`] tells whether anything was lost.
pub(super) fn read_type(json: &Value) -> Result<Type, String> {
    let unknown = || format!("unknown type {json}");
    let (name, fields) = match json {
        Value::String(name) => (name, &Value::Null),
        Value::Object(object) if object.len() == 1 => object.iter().next().ok_or_else(unknown)?,
        _ => return Err(unknown()),
    };
    let vector = |scalar: Option<Scalar>, count: &Value| {
        let count = count.as_u64().and_then(|count| u8::try_from(count).ok()).filter(|&it| it > 0);
        scalar.zip(count).map_or(Type::Opaque, |(scalar, count)| Type::Vector(scalar, count))
    };
    Ok(match name.as_str() {
        "Vec2U32" => Type::Vector(Scalar::U32, 2),
        "Vec4U32" => Type::Vector(Scalar::U32, 4),
        "Vec" => vector(read_type(&fields["element"])?.scalar(), &fields["count"]),
        "Array" => vector(Some(Scalar::U8), &fields["element_size"]),
        "Quantized" => read_type(&fields["storage"])?,
        "Handle" | "DeviceMesh" => Type::U32,
        "Tensor" | "TensorShaped" | "SparseCsr" | "SparseCoo" | "SparseBsr" | "Opaque" => {
            Type::Opaque
        }
        _ => Type::Scalar(SCALARS.meaning(name).ok_or_else(unknown)?),
    })
}

pub(super) fn write_type(ty: Type) -> Value {
    match ty {
        Type::Scalar(scalar) => json!(SCALARS.name(scalar)),
        Type::Vector(Scalar::U32, 2) => json!("Vec2U32"),
        Type::Vector(Scalar::U32, 4) => json!("Vec4U32"),
        Type::Vector(scalar, count) => {
            json!({"Vec": {"element": SCALARS.name(scalar), "count": count}})
        }
        Type::Opaque => json!("Tensor"),
    }
}
