//! The types of values and buffer elements.

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    // Storage formats: they are moved and cast, but have no arithmetic.
    F8E4M3,
    F8E5M2,
    I4,
    Fp4,
    Nf4,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    /// Moved whole.
    Vector(Scalar, u8),
    /// An element of unknown size, such as one of vyre's sparse tensors.
    Opaque,
}

impl Scalar {
    /// The size in memory. As in vyre, a `bool` takes a word and a 4-bit format takes a byte.
    #[inline]
    pub fn bytes(self) -> u32 {
        match self {
            Self::U64 | Self::I64 | Self::F64 => 8,
            Self::Bool | Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            _ => 1,
        }
    }

    /// How many low bits of a `u64` hold a value of this type. The others are zero.
    #[inline]
    pub fn bits(self) -> u32 {
        if self == Self::Bool { 1 } else { self.bytes() * 8 }
    }

    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        self.is_signed() || matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether ops compute with it, as opposed to only moving it.
    #[inline]
    pub fn is_computable(self) -> bool {
        self == Self::Bool || self.is_integer() || self.is_float()
    }

    /// The least and greatest value of an integer type or `bool`.
    #[inline]
    pub fn limits(self) -> (i128, i128) {
        if self.is_signed() {
            let half = 1 << (self.bits() - 1);
            (-half, half - 1)
        } else {
            (0, self.mask().into())
        }
    }

    #[inline]
    pub fn holds(self, number: i128) -> bool {
        let (least, greatest) = self.limits();
        (least..=greatest).contains(&number)
    }

    /// The number that `bits` stand for in an integer type.
    #[inline]
    pub fn decode_integer(self, bits: u64) -> i128 {
        let spare = 64 - self.bits();
        if self.is_signed() { ((bits << spare) as i64 >> spare).into() } else { bits.into() }
    }

    /// The bits of `number` in an integer type, wrapped.
    #[inline]
    pub fn encode_integer(self, number: i128) -> u64 {
        number as u64 & self.mask()
    }

    /// The number that `bits` stand for in a floating-point type.
    pub fn decode_float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::Bf16 => bf16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of `number` in a floating-point type, rounded to nearest.
    pub fn encode_float(self, number: f64) -> u64 {
        match self {
            Self::F16 => f16::from_f32(rounded_to_odd(number)).to_bits().into(),
            Self::Bf16 => bf16::from_f32(rounded_to_odd(number)).to_bits().into(),
            Self::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }
}

/// An `f32` that rounds to a narrower type as `number` itself does. `half` takes an `f64` that is
/// just past a tie for the tie.
fn rounded_to_odd(number: f64) -> f32 {
    let nearest = number as f32;
    if f64::from(nearest) == number || !nearest.is_finite() {
        return nearest;
    }
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > number.abs());
    f32::from_bits(towards_zero | 1)
}

impl Type {
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub const U32: Self = Self::Scalar(Scalar::U32);
    pub const F32: Self = Self::Scalar(Scalar::F32);

    pub fn bytes(self) -> Option<u32> {
        match self {
            Self::Scalar(scalar) => Some(scalar.bytes()),
            Self::Vector(scalar, count) => Some(scalar.bytes() * u32::from(count)),
            Self::Opaque => None,
        }
    }

    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(scalar),
            Self::Vector(..) | Self::Opaque => None,
        }
    }

    /// The type of a scalar, or of each part of a vector.
    pub fn component(self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) => Some(scalar),
            Self::Opaque => None,
        }
    }

    pub fn is_integer(self) -> bool {
        self.scalar().is_some_and(Scalar::is_integer)
    }

    pub fn is_float(self) -> bool {
        self.scalar().is_some_and(Scalar::is_float)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(formatter, "{scalar}"),
            Self::Vector(scalar, count) => write!(formatter, "{scalar}x{count}"),
            Self::Opaque => formatter.write_str("opaque"),
        }
    }
}

impl FromStr for Type {
    type Err = strum::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "opaque" {
            return Ok(Self::Opaque);
        }
        match text.split_once('x') {
            None => text.parse().map(Self::Scalar),
            Some((scalar, count)) => match count.parse() {
                Ok(count @ 1..) => Ok(Self::Vector(scalar.parse()?, count)),
                _ => Err(strum::ParseError::VariantNotFound),
            },
        }
    }
}
