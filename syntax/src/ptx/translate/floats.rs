//! Floating-point arithmetic, where it is rounded to nearest. An approximation is left unknown,
//! and `.ftz` is passed over: no address is made of a subnormal.

use super::{Parts, Translator};
use crate::descriptor::{BinaryOp, Scalar, UnaryOp};
use crate::ptx::graph::{Kind, NodeId};

impl Translator<'_> {
    pub(super) fn float(&mut self, parts: &mut Parts<'_>, ty: Scalar) -> Option<NodeId> {
        parts.take("rn");
        parts.take("ftz");
        let kind = match parts.opcode {
            "add" => Kind::Binary(BinaryOp::Add),
            "sub" => Kind::Binary(BinaryOp::Subtract),
            "mul" => Kind::Binary(BinaryOp::Multiply),
            "div" => Kind::Binary(BinaryOp::Divide),
            "min" => Kind::Binary(BinaryOp::Min),
            "max" => Kind::Binary(BinaryOp::Max),
            "neg" => Kind::Unary(UnaryOp::Negate),
            "abs" => Kind::Unary(UnaryOp::Abs),
            "sqrt" => Kind::Unary(UnaryOp::Sqrt),
            "rcp" => Kind::Unary(UnaryOp::Reciprocal),
            "fma" | "mad" => Kind::Fma,
            _ => return None,
        };
        let operands: &[NodeId] = match kind {
            Kind::Unary(_) => &self.sources(parts.operands, [ty])?,
            Kind::Binary(_) => &self.sources(parts.operands, [ty; 2])?,
            _ => &self.sources(parts.operands, [ty; 3])?,
        };
        Some(self.graph.add(kind, ty, operands))
    }
}
