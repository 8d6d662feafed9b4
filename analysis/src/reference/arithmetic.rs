//! Operators on the bits of one scalar. Integers are worked out in `i128` and then wrapped;
//! floats are worked out in `f64` and then rounded.

use std::cmp::Ordering;

use warpsight_syntax::descriptor::{AtomicOp, BinaryOp, Scalar, UnaryOp};

pub(super) fn unary(op: UnaryOp, ty: Scalar, bits: u64) -> u64 {
    if ty.is_float() {
        return float_unary(op, ty, ty.decode_float(bits));
    }
    let number = ty.decode_integer(bits);
    let spare = 64 - ty.bits();
    ty.encode_integer(match op {
        UnaryOp::Negate => -number,
        UnaryOp::BitNot | UnaryOp::Not => !number,
        UnaryOp::Abs => number.abs(),
        UnaryOp::Sign => number.signum(),
        UnaryOp::Popcount => bits.count_ones().into(),
        UnaryOp::Clz => (bits.leading_zeros() - spare).into(),
        UnaryOp::Ctz => bits.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::ReverseBits => (bits.reverse_bits() >> spare).into(),
        UnaryOp::Unpack4Low => (bits & 0xf).into(),
        UnaryOp::Unpack4High => (bits >> 4 & 0xf).into(),
        UnaryOp::Unpack8Low => (bits & 0xff).into(),
        UnaryOp::Unpack8High => (bits >> 24 & 0xff).into(),
        _ => unreachable!("`{op}` does not take `{ty}`"),
    })
}

fn float_unary(op: UnaryOp, ty: Scalar, x: f64) -> u64 {
    ty.encode_float(match op {
        UnaryOp::IsNan => return x.is_nan().into(),
        UnaryOp::IsInf => return x.is_infinite().into(),
        UnaryOp::IsFinite => return x.is_finite().into(),
        UnaryOp::Negate => -x,
        UnaryOp::Abs => x.abs(),
        UnaryOp::Sign if x == 0.0 => x,
        UnaryOp::Sign => x.signum(),
        UnaryOp::Floor => x.floor(),
        UnaryOp::Ceil => x.ceil(),
        UnaryOp::Round => x.round_ties_even(),
        UnaryOp::Trunc => x.trunc(),
        UnaryOp::Sqrt => x.sqrt(),
        UnaryOp::InverseSqrt => x.sqrt().recip(),
        UnaryOp::Reciprocal => x.recip(),
        UnaryOp::Exp => x.exp(),
        UnaryOp::Exp2 => x.exp2(),
        UnaryOp::Log => x.ln(),
        UnaryOp::Log2 => x.log2(),
        UnaryOp::Sin => x.sin(),
        UnaryOp::Cos => x.cos(),
        UnaryOp::Tan => x.tan(),
        UnaryOp::Asin => x.asin(),
        UnaryOp::Acos => x.acos(),
        UnaryOp::Atan => x.atan(),
        UnaryOp::Sinh => x.sinh(),
        UnaryOp::Cosh => x.cosh(),
        UnaryOp::Tanh => x.tanh(),
        _ => unreachable!("`{op}` does not take `{ty}`"),
    })
}

/// `ty` is the type of the left operand.
pub(super) fn binary(op: BinaryOp, ty: Scalar, left: u64, right: u64) -> u64 {
    if op.is_shift() {
        shift(op, ty, left, right)
    } else if ty.is_float() {
        float_binary(op, ty, ty.decode_float(left), ty.decode_float(right))
    } else {
        integer_binary(op, ty, ty.decode_integer(left), ty.decode_integer(right))
    }
}

fn shift(op: BinaryOp, ty: Scalar, bits: u64, amount: u64) -> u64 {
    // Every width divides 256, so a negative amount's bits leave the same remainder as it does.
    let width = u64::from(ty.bits());
    let amount = amount % width;
    let unsigned = i128::from(bits);
    ty.encode_integer(match op {
        BinaryOp::ShiftLeft => unsigned << amount,
        BinaryOp::ShiftRight => ty.decode_integer(bits) >> amount,
        BinaryOp::RotateLeft => unsigned << amount | unsigned >> (width - amount),
        _ => unsigned >> amount | unsigned << (width - amount),
    })
}

fn integer_binary(op: BinaryOp, ty: Scalar, a: i128, b: i128) -> u64 {
    let (least, greatest) = ty.limits();
    ty.encode_integer(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Divide => a.checked_div(b).unwrap_or(-1),
        BinaryOp::Remainder => a.checked_rem(b).unwrap_or(0),
        BinaryOp::BitAnd | BinaryOp::And => a & b,
        BinaryOp::BitOr | BinaryOp::Or => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
        BinaryOp::AbsDiff => (a - b).abs(),
        // A product of two `u64`s can wrap `i128`, but all of its 128 bits are still right.
        BinaryOp::MulHigh => a.wrapping_mul(b) >> ty.bits(),
        BinaryOp::SaturatingAdd => (a + b).clamp(least, greatest),
        BinaryOp::SaturatingSub => (a - b).clamp(least, greatest),
        BinaryOp::SaturatingMul => a.saturating_mul(b).clamp(least, greatest),
        _ => compare(op, Some(a.cmp(&b))).into(),
    })
}

fn float_binary(op: BinaryOp, ty: Scalar, a: f64, b: f64) -> u64 {
    ty.encode_float(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::Remainder => a % b,
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
        _ => return compare(op, a.partial_cmp(&b)).into(),
    })
}

fn compare(op: BinaryOp, order: Option<Ordering>) -> bool {
    match op {
        BinaryOp::Equal => order.is_some_and(Ordering::is_eq),
        BinaryOp::NotEqual => order.is_none_or(Ordering::is_ne),
        BinaryOp::Less => order.is_some_and(Ordering::is_lt),
        BinaryOp::LessOrEqual => order.is_some_and(Ordering::is_le),
        BinaryOp::Greater => order.is_some_and(Ordering::is_gt),
        BinaryOp::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        _ => unreachable!("`{op}` is not a comparison"),
    }
}

pub(super) fn fma(ty: Scalar, operands: [u64; 3]) -> u64 {
    if ty == Scalar::F32 {
        // Going through `f64` would round twice.
        let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
        a.mul_add(b, c).to_bits().into()
    } else if ty.is_float() {
        let [a, b, c] = operands.map(|bits| ty.decode_float(bits));
        ty.encode_float(a.mul_add(b, c))
    } else {
        let [a, b, c] = operands;
        a.wrapping_mul(b).wrapping_add(c) & ty.mask()
    }
}

/// `None` for a storage format, whose encoding the language leaves open.
pub(super) fn cast(from: Scalar, to: Scalar, bits: u64) -> Option<u64> {
    if !from.is_computable() || !to.is_computable() {
        return (from == to).then_some(bits);
    }
    Some(if from.is_float() {
        let number = from.decode_float(bits);
        match to {
            Scalar::Bool => (number != 0.0).into(),
            _ if to.is_float() => to.encode_float(number),
            _ => to.encode_integer((number as i128).clamp(to.limits().0, to.limits().1)),
        }
    } else {
        let number = from.decode_integer(bits);
        match to {
            Scalar::Bool => (number != 0).into(),
            // Going through `f64` would round twice.
            Scalar::F32 => (number as f32).to_bits().into(),
            _ if to.is_float() => to.encode_float(number as f64),
            _ => to.encode_integer(number),
        }
    })
}

/// What an atomic leaves in memory, if that is defined.
pub(super) fn atomic(op: AtomicOp, ty: Scalar, old: u64, operands: &[u64]) -> Option<u64> {
    let operand = operands[0];
    let computed = |op| ty.is_computable().then(|| binary(op, ty, old, operand));
    match op {
        AtomicOp::Add => computed(BinaryOp::Add),
        AtomicOp::Min => computed(BinaryOp::Min),
        AtomicOp::Max | AtomicOp::LruUpdate => computed(BinaryOp::Max),
        AtomicOp::And => Some(old & operand),
        AtomicOp::Or => Some(old | operand),
        AtomicOp::Xor => Some(old ^ operand),
        AtomicOp::Nand => Some(!(old & operand) & ty.mask()),
        AtomicOp::Exchange => Some(operand),
        AtomicOp::CompareExchange | AtomicOp::CompareExchangeWeak => {
            Some(if old == operand { operands[1] } else { old })
        }
        AtomicOp::Extension(_) => None,
    }
}
