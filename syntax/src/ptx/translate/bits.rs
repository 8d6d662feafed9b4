//! Logic, shifts and bit fields. Each is spelt for any operands, and folds where they are constant.

use super::{Parts, Translator};
use crate::descriptor::BinaryOp::{self, *};
use crate::descriptor::Scalar::{self, U32};
use crate::descriptor::UnaryOp;
use crate::ptx::graph::NodeId;
use crate::ptx::tree::{Operand, raw};

/// The selectors that each mode of `prmt` has for the four values of its third operand, last first.
const PERMUTATIONS: [(&str, u64); 6] = [
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

impl Translator<'_> {
    pub(super) fn bits(&mut self, parts: &mut Parts<'_>, ty: Scalar) -> Option<NodeId> {
        let (operands, bits) = (parts.operands, raw(ty));
        if let Some(op) = logic(parts.opcode) {
            let [a, b] = self.sources(operands, [bits; 2])?;
            return Some(self.graph.binary(op, a, b));
        }
        Some(match parts.opcode {
            "not" if ty == Scalar::Bool => self.on_one(operands, UnaryOp::Not, ty)?,
            _ if ty == Scalar::Bool => return None,
            "not" => self.on_one(operands, UnaryOp::BitNot, bits)?,
            "popc" => self.on_one(operands, UnaryOp::Popcount, bits)?,
            "clz" => self.on_one(operands, UnaryOp::Clz, bits)?,
            "brev" => self.on_one(operands, UnaryOp::ReverseBits, bits)?,
            "cnot" => {
                let [a] = self.sources(operands, [bits])?;
                self.graph.with_number(Equal, a, 0)
            }
            "shl" | "shr" => {
                let [a, amount] = self.sources(operands, [ty, U32])?;
                self.shifted(if parts.opcode == "shl" { ShiftLeft } else { ShiftRight }, a, amount)
            }
            "bfe" => {
                let [a, start, length] = self.sources(operands, [ty, U32, U32])?;
                let [start, length] =
                    [start, length].map(|it| self.graph.with_number(BitAnd, it, 0xff));
                self.field(a, start, length)
            }
            "bfi" => {
                let [a, b, start, length] = self.sources(operands, [bits, bits, U32, U32])?;
                let [start, length] =
                    [start, length].map(|it| self.graph.with_number(BitAnd, it, 0xff));
                let mask = self.low_mask(length, bits);
                let [mask, a] = [mask, a].map(|it| self.shifted(ShiftLeft, it, start));
                let others = self.graph.unary(UnaryOp::BitNot, mask);
                let [new, old] =
                    [(a, mask), (b, others)].map(|it| self.graph.binary(BitAnd, it.0, it.1));
                self.graph.binary(BitOr, old, new)
            }
            "bfind" => self.highest_bit(parts, ty)?,
            "szext" | "bmsk" | "shf" if ty.bits() == 32 => self.bounded(parts, ty)?,
            "lop3" => self.truth_table(operands, bits)?,
            "prmt" => self.permuted(parts)?,
            _ => return None,
        })
    }

    fn on_one(&mut self, operands: &[Operand], op: UnaryOp, ty: Scalar) -> Option<NodeId> {
        let [a] = self.sources(operands, [ty])?;
        Some(self.graph.unary(op, a))
    }

    /// PTX shifts everything out where the descriptor would take the amount modulo the width.
    fn shifted(&mut self, op: BinaryOp, a: NodeId, amount: NodeId) -> NodeId {
        let ty = self.graph[a].ty;
        if op == ShiftRight && ty.is_signed() {
            let amount = self.graph.with_number(Min, amount, (ty.bits() - 1).into());
            return self.graph.binary(op, a, amount);
        }
        let fits = self.graph.with_number(Less, amount, ty.bits().into());
        let (shifted, zero) = (self.graph.binary(op, a, amount), self.graph.constant(0, ty));
        self.graph.select(fits, shifted, zero)
    }

    fn low_mask(&mut self, length: NodeId, ty: Scalar) -> NodeId {
        let ones = self.graph.constant(u64::MAX, ty);
        let high = self.shifted(ShiftLeft, ones, length);
        self.graph.unary(UnaryOp::BitNot, high)
    }

    fn subtracted_from(&mut self, number: u32, amount: NodeId) -> NodeId {
        let number = self.graph.constant(number.into(), U32);
        self.graph.binary(Subtract, number, amount)
    }

    /// `length` bits of `a` from `start`, extended by their sign if `a` has one.
    pub(super) fn field(&mut self, a: NodeId, start: NodeId, length: NodeId) -> NodeId {
        let (ty, rest) = (self.graph[a].ty, self.shifted(ShiftRight, a, start));
        if !ty.is_signed() {
            let mask = self.low_mask(length, ty);
            return self.graph.binary(BitAnd, rest, mask);
        }
        let length = self.graph.with_number(Min, length, ty.bits().into());
        let spare = self.subtracted_from(ty.bits(), length);
        let raised = self.shifted(ShiftLeft, rest, spare);
        self.shifted(ShiftRight, raised, spare)
    }

    fn highest_bit(&mut self, parts: &mut Parts<'_>, ty: Scalar) -> Option<NodeId> {
        let [mut a] = self.sources(parts.operands, [ty])?;
        if ty.is_signed() {
            let signs = self.graph.with_number(ShiftRight, a, (ty.bits() - 1).into());
            a = self.graph.binary(BitXor, a, signs);
        }
        let zeros = self.graph.unary(UnaryOp::Clz, a);
        let zeros = self.graph.cast(zeros, U32);
        if !parts.take("shiftamt") {
            return Some(self.subtracted_from(ty.bits() - 1, zeros));
        }
        let (is_zero, none) =
            (self.graph.with_number(Equal, a, 0), self.graph.constant(u64::MAX, U32));
        Some(self.graph.select(is_zero, none, zeros))
    }

    /// The instructions whose amounts are clamped or wrapped to 32 bits.
    fn bounded(&mut self, parts: &mut Parts<'_>, ty: Scalar) -> Option<NodeId> {
        let (op, limit) =
            if parts.take_any(&["clamp", "wrap"])? == "clamp" { (Min, 32) } else { (BitAnd, 31) };
        let bound = |this: &mut Self, amount| this.graph.with_number(op, amount, limit);
        Some(match parts.opcode {
            "szext" => {
                let [a, length] = self.sources(parts.operands, [ty, U32])?;
                let (start, length) = (self.graph.constant(0, U32), bound(self, length));
                self.field(a, start, length)
            }
            "bmsk" => {
                let [start, length] =
                    self.sources(parts.operands, [U32; 2])?.map(|it| bound(self, it));
                let mask = self.low_mask(length, U32);
                self.shifted(ShiftLeft, mask, start)
            }
            _ => {
                let [low, high, amount] = self.sources(parts.operands, [U32; 3])?;
                let amount = bound(self, amount);
                let rest = self.subtracted_from(32, amount);
                let (up, down) = if parts.take_any(&["l", "r"])? == "l" {
                    (amount, rest)
                } else {
                    (rest, amount)
                };
                let (high, low) =
                    (self.shifted(ShiftLeft, high, up), self.shifted(ShiftRight, low, down));
                self.graph.binary(BitOr, high, low)
            }
        })
    }

    /// `lop3`, as an xor of ands, which is the shortest form of the usual swizzles.
    fn truth_table(&mut self, operands: &[Operand], ty: Scalar) -> Option<NodeId> {
        let [a, b, c, table] = self.sources(operands, [ty; 4])?;
        let mut terms = self.graph.as_constant(table)?;
        for (without, distance) in [(0x55, 1), (0x33, 2), (0x0f, 4)] {
            terms ^= (terms & without) << distance;
        }
        let mut total = self.graph.constant(0, ty);
        for term in (0..8).filter(|term| terms >> term & 1 == 1) {
            let factors = [(4, a), (2, b), (1, c)].into_iter().filter(|(bit, _)| term & bit != 0);
            let ones = self.graph.constant(u64::MAX, ty);
            let product = factors.fold(ones, |all, (_, it)| self.graph.binary(BitAnd, all, it));
            total = self.graph.binary(BitXor, total, product);
        }
        Some(total)
    }

    fn permuted(&mut self, parts: &mut Parts<'_>) -> Option<NodeId> {
        let [a, b, mut selectors] = self.sources(parts.operands, [U32; 3])?;
        if let Some(&(_, table)) =
            parts.take_with(|word| PERMUTATIONS.iter().find(|it| it.0 == word))
        {
            let row = self.graph.with_number(BitAnd, selectors, 3);
            let (table, start) = (
                self.graph.constant(table, Scalar::U64),
                self.graph.with_number(Multiply, row, 16),
            );
            let row = self.graph.binary(ShiftRight, table, start);
            selectors = self.graph.cast(row, U32);
        }
        let mut total = self.graph.constant(0, U32);
        for position in 0..4 {
            let selector = self.graph.with_number(ShiftRight, selectors, 4 * position);
            let [index, side, sign] =
                [3, 4, 8].map(|mask| self.graph.with_number(BitAnd, selector, mask));
            let [is_first, is_plain] = [side, sign].map(|it| self.graph.with_number(Equal, it, 0));
            let (word, start) =
                (self.graph.select(is_first, a, b), self.graph.with_number(Multiply, index, 8));
            let byte = self.graph.binary(ShiftRight, word, start);
            let byte = self.graph.with_number(BitAnd, byte, 0xff);
            let sign = self.graph.with_number(ShiftRight, byte, 7);
            let signs = self.graph.with_number(Multiply, sign, 0xff);
            let byte = self.graph.select(is_plain, byte, signs);
            let placed = self.graph.with_number(ShiftLeft, byte, 8 * position);
            total = self.graph.binary(BitOr, total, placed);
        }
        Some(total)
    }
}

/// The operator that an opcode or a modifier names.
pub(super) fn logic(word: &str) -> Option<BinaryOp> {
    match word {
        "and" => Some(BitAnd),
        "or" => Some(BitOr),
        "xor" => Some(BitXor),
        _ => None,
    }
}
