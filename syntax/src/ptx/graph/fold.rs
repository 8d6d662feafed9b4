//! Simplifies nodes as they are made. An instruction can then be spelt for any operands, and
//! shrinks where they turn out to be constants.

use super::{Graph, Kind, Leaf, NodeId};
use crate::descriptor::{BinaryOp, Scalar, UnaryOp};

impl Graph {
    /// A simpler node with the same value. Any new one is appended to the current block.
    pub(super) fn fold(&mut self, kind: Kind, ty: Scalar, operands: &[NodeId]) -> Option<NodeId> {
        match (kind, operands) {
            (Kind::Cast | Kind::Bitcast | Kind::Extract(0) | Kind::Join, &[a])
                if self[a].ty == ty =>
            {
                Some(a)
            }
            (Kind::Cast, &[a]) if !ty.is_float() => self.fold_cast(a, ty),
            (Kind::Bitcast, &[a]) => match self[a].kind {
                Kind::Leaf(Leaf::Constant(bits))
                    if !ty.is_float() || ty.decode_float(bits).is_finite() =>
                {
                    Some(self.constant(bits, ty))
                }
                // LLVM declares a float parameter as bits. It is audited at a likely number.
                Kind::Leaf(leaf @ Leaf::Parameter(..)) if ty.is_float() => {
                    Some(self.leaf(leaf, ty))
                }
                Kind::Bitcast => Some(self.add(Kind::Bitcast, ty, &[self[a].operands[0]])),
                _ => None,
            },
            (Kind::Unary(UnaryOp::Not), &[a]) if self[a].kind == kind => Some(self[a].operands[0]),
            (Kind::Unary(UnaryOp::Not | UnaryOp::BitNot), &[a]) => {
                Some(self.constant(!self.as_constant(a)?, ty))
            }
            (Kind::Binary(op), &[a, b]) if !self[a].ty.is_float() => self.fold_binary(op, a, b, ty),
            (Kind::Select, &[_, a, b]) if a == b => Some(a),
            (Kind::Select, &[condition, a, b]) => {
                Some(if self.as_constant(condition)? == 0 { b } else { a })
            }
            (Kind::Extract(start), &[a]) => self.fold_extract(a, start, ty),
            (Kind::Join, _) => self.fold_join(operands, ty),
            _ => None,
        }
    }

    fn fold_cast(&mut self, a: NodeId, ty: Scalar) -> Option<NodeId> {
        let from = Some(self[a].ty).filter(|from| !from.is_float())?;
        match (self[a].kind, &self[a].operands[..]) {
            (Kind::Leaf(Leaf::Constant(bits)), _) => Some(match ty {
                Scalar::Bool => self.constant((bits != 0).into(), ty),
                _ => self.constant(ty.encode_integer(from.decode_integer(bits)), ty),
            }),
            (Kind::Cast, &[inner])
                if self[inner].ty.is_integer() && ty.is_integer() && from.bits() >= ty.bits() =>
            {
                Some(self.cast(inner, ty))
            }
            _ => None,
        }
    }

    fn fold_binary(&mut self, op: BinaryOp, a: NodeId, b: NodeId, ty: Scalar) -> Option<NodeId> {
        use BinaryOp::*;
        let (left, right) = (self.as_constant(a), self.as_constant(b));
        if let (Some(left), Some(right)) = (left, right) {
            return Some(self.constant(evaluate(op, self[a].ty, left, right)?, ty));
        }
        let ones = Some(ty.mask());
        match op {
            Add | Subtract | BitOr | BitXor | ShiftLeft | ShiftRight if right == Some(0) => Some(a),
            Add | BitOr | BitXor if left == Some(0) => Some(b),
            Multiply | BitAnd | ShiftLeft | ShiftRight if left == Some(0) => Some(a),
            Multiply | BitAnd if right == Some(0) => Some(b),
            Multiply if right == Some(1) => Some(a),
            BitAnd if right == ones => Some(a),
            BitAnd if left == ones => Some(b),
            BitOr if left == ones => Some(a),
            BitOr if right == ones => Some(b),
            Equal | NotEqual if right == Some(0) && self.is_generic_address(a) => {
                Some(self.constant((op == NotEqual).into(), ty))
            }
            _ => None,
        }
    }

    /// Whether it is plainly the generic address of a variable, which is never null.
    fn is_generic_address(&self, node: NodeId) -> bool {
        const MAX_STEPS: usize = 16;
        let base = |&node: &NodeId| match (self[node].kind, &self[node].operands[..]) {
            (Kind::Convert(_), &[a]) => Some(a),
            (Kind::Cast, &[a]) if self[node].ty.bits() >= 32 => Some(a),
            (Kind::Binary(BinaryOp::Add), &[a, b]) => self.as_constant(b).map(|_| a),
            _ => None,
        };
        let mut kinds =
            std::iter::successors(Some(node), base).take(MAX_STEPS).map(|it| self[it].kind);
        self[node].ty.bits() == 64
            && kinds.any(|kind| matches!(kind, Kind::Convert(_)))
            && matches!(kinds.last(), Some(Kind::Leaf(Leaf::Address(_))))
    }

    fn fold_extract(&mut self, a: NodeId, start: u32, ty: Scalar) -> Option<NodeId> {
        match self[a].kind {
            Kind::Leaf(Leaf::Constant(bits)) => Some(self.constant(bits >> (8 * start), ty)),
            Kind::Leaf(Leaf::Parameter(object, offset)) if self.objects[object].is_struct => {
                Some(self.leaf(Leaf::Parameter(object, offset + u64::from(start)), ty))
            }
            Kind::Extract(outer) => {
                Some(self.add(Kind::Extract(outer + start), ty, &[self[a].operands[0]]))
            }
            Kind::Join => {
                let (offset, part) =
                    self.with_offsets(&self[a].operands).find(|&(offset, part)| {
                        offset <= start && start + ty.bytes() <= offset + self[part].ty.bytes()
                    })?;
                Some(self.add(Kind::Extract(start - offset), ty, &[part]))
            }
            _ => None,
        }
    }

    /// Parts that were cut from one value make that value again, so a pointer survives a copy.
    fn fold_join(&mut self, parts: &[NodeId], ty: Scalar) -> Option<NodeId> {
        let first = &self[*parts.first()?];
        let mut placed = self.with_offsets(parts);
        match first.kind {
            Kind::Leaf(Leaf::Constant(_)) => {
                let bits = placed.try_fold(0, |all, (offset, part)| {
                    Some(all | self.as_constant(part)? << (8 * offset))
                });
                drop(placed);
                Some(self.constant(bits?, ty))
            }
            Kind::Leaf(Leaf::Parameter(object, start)) => {
                let at = |offset| Leaf::Parameter(object, start + u64::from(offset));
                let is_whole =
                    placed.all(|(offset, part)| self[part].kind == Kind::Leaf(at(offset)));
                drop(placed);
                is_whole.then(|| self.leaf(at(0), ty))
            }
            Kind::Extract(start) => {
                let whole = first.operands[0];
                let is_whole = placed.all(|(offset, part)| {
                    self[part].kind == Kind::Extract(start + offset)
                        && self[part].operands[0] == whole
                });
                drop(placed);
                is_whole.then(|| self.add(Kind::Extract(start), ty, &[whole]))
            }
            _ => None,
        }
    }

    /// Each part of a join, after the byte at which it starts.
    pub(in crate::ptx) fn with_offsets<'a>(
        &'a self,
        parts: &'a [NodeId],
    ) -> impl Iterator<Item = (u32, NodeId)> + 'a {
        parts.iter().scan(0, |next, &part| {
            Some((std::mem::replace(next, *next + self[part].ty.bytes()), part))
        })
    }
}

fn evaluate(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    let (left, right) = (ty.decode_integer(a), ty.decode_integer(b));
    let amount = b % u64::from(ty.bits());
    Some(match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Subtract => a.wrapping_sub(b),
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::ShiftLeft => a << amount,
        BinaryOp::ShiftRight => (left >> amount) as u64,
        BinaryOp::Min => left.min(right) as u64,
        BinaryOp::Max => left.max(right) as u64,
        BinaryOp::Equal => (a == b).into(),
        BinaryOp::NotEqual => (a != b).into(),
        BinaryOp::Less => (left < right).into(),
        BinaryOp::LessOrEqual => (left <= right).into(),
        BinaryOp::Greater => (left > right).into(),
        BinaryOp::GreaterOrEqual => (left >= right).into(),
        _ => return None,
    })
}
