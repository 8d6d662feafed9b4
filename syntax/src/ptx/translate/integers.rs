//! Integer arithmetic.

use super::{Parts, Translator};
use crate::descriptor::BinaryOp::{self, *};
use crate::descriptor::{Scalar, UnaryOp};
use crate::ptx::graph::{Kind, NodeId};
use crate::ptx::tree::{raw, signed, unsigned};

impl Translator<'_> {
    pub(super) fn integer(&mut self, parts: &mut Parts<'_>, ty: Scalar) -> Option<NodeId> {
        ty.is_integer().then_some(())?;
        let (opcode, operands, bits) = (parts.opcode, parts.operands, raw(ty));
        Some(match opcode {
            "add" | "sub" if parts.take("sat") => {
                let [a, b] = self.sources(operands, [ty; 2])?;
                self.graph.binary(
                    if parts.opcode == "add" { SaturatingAdd } else { SaturatingSub },
                    a,
                    b,
                )
            }
            "add" | "addc" | "sub" | "subc" => {
                let [a, b] = self.sources(operands, [bits; 2])?;
                self.carrying(
                    parts,
                    if parts.opcode.starts_with("add") { Add } else { Subtract },
                    a,
                    b,
                )
            }
            "mul" | "mul24" => {
                let [a, b] = self.sources(operands, [ty; 2])?;
                self.product(parts, a, b)?
            }
            "mad" | "madc" | "mad24" => {
                let [a, b] = self.sources(operands.get(..3)?, [ty; 2])?;
                let product = self.product(parts, a, b)?;
                let [c] = self.sources(&operands[2..], [self.graph[product].ty])?;
                if parts.take("sat") {
                    let [product, c] = [product, c].map(|it| self.graph.cast(it, ty));
                    return Some(self.graph.binary(SaturatingAdd, product, c));
                }
                self.carrying(parts, Add, product, c)
            }
            "sad" => {
                let [a, b, c] = self.sources(operands, [ty, ty, bits])?;
                let [high, low] = [Max, Min].map(|op| self.graph.binary(op, a, b));
                let difference = self.graph.binary(Subtract, high, low);
                let difference = self.graph.cast(difference, bits);
                self.graph.binary(Add, c, difference)
            }
            "div" | "rem" => {
                let [a, b] = self.sources(operands, [ty; 2])?;
                self.graph.binary(if parts.opcode == "div" { Divide } else { Remainder }, a, b)
            }
            "min" | "max" => {
                let [a, b] = self.sources(operands, [ty; 2])?;
                let chosen = self.graph.binary(if parts.opcode == "min" { Min } else { Max }, a, b);
                if parts.take("relu") { self.graph.with_number(Max, chosen, 0) } else { chosen }
            }
            "abs" => {
                let [a] = self.sources(operands, [signed(ty)])?;
                self.graph.unary(UnaryOp::Abs, a)
            }
            "neg" => {
                let ([a], zero) = (self.sources(operands, [bits])?, self.graph.constant(0, bits));
                self.graph.binary(Subtract, zero, a)
            }
            _ => return None,
        })
    }

    /// `a + b` or `a - b`, with the carry in and out that the instruction asks for.
    fn carrying(&mut self, parts: &mut Parts<'_>, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        let mut terms = smallvec::SmallVec::<[NodeId; 2]>::from_slice(&[b]);
        if matches!(parts.opcode, "addc" | "subc" | "madc") {
            let carry = self.get(self.carry);
            terms.push(self.graph.cast(carry, self.graph[a].ty));
        }
        let mut carry = parts.take("cc").then(|| self.graph.constant(0, Scalar::Bool));
        let mut total = a;
        for term in terms {
            let next = self.graph.binary(op, total, term);
            carry = carry.map(|carry| {
                let wraps = self.graph.binary(if op == Add { Less } else { Greater }, next, total);
                self.graph.binary(BitOr, carry, wraps)
            });
            total = next;
        }
        carry.into_iter().for_each(|carry| self.set(self.carry, carry));
        total
    }

    /// The part of `a * b` that the instruction asks for, unsigned.
    fn product(&mut self, parts: &mut Parts<'_>, a: NodeId, b: NodeId) -> Option<NodeId> {
        let ty = self.graph[a].ty;
        let multiply = |this: &mut Self, factors: [NodeId; 2], ty| {
            let [a, b] = factors.map(|factor| this.graph.cast(factor, ty));
            this.graph.binary(Multiply, a, b)
        };
        let product = match parts.take_any(&["lo", "hi", "wide"])? {
            part @ ("lo" | "hi") if parts.opcode.ends_with("24") => {
                let [start, length] = [0, 24].map(|it| self.graph.constant(it, Scalar::U32));
                let factors = [a, b].map(|factor| self.field(factor, start, length));
                let whole = multiply(self, factors, Scalar::U64);
                self.graph.with_number(ShiftRight, whole, if part == "hi" { 16 } else { 0 })
            }
            "lo" => multiply(self, [a, b], raw(ty)),
            "hi" => self.graph.binary(MulHigh, a, b),
            _ => return (ty.bits() < 64).then(|| multiply(self, [a, b], unsigned(2 * ty.bytes()))),
        };
        Some(self.graph.cast(product, raw(ty)))
    }

    /// `dp4a` and `dp2a`.
    pub(super) fn dot_product(&mut self, parts: &mut Parts<'_>) -> Option<NodeId> {
        let (count, first_byte) = match parts.opcode {
            "dp4a" => (4, 0),
            _ => (2, if parts.take_any(&["lo", "hi"])? == "hi" { 2 } else { 0 }),
        };
        let are_signed = [parts.take_type()?.is_signed(), parts.take_type()?.is_signed()];
        let [a, b, mut total] = self.sources(parts.operands, [Scalar::U32; 3])?;
        for term in 0..count {
            let places = [(a, term * 4 / count, 4 / count), (b, first_byte + term, 1)];
            let [a, b] = [0, 1].map(|side| {
                let (word, start, bytes) = places[side];
                let part = self.graph.add(Kind::Extract(start), unsigned(bytes), &[word]);
                let ty = if are_signed[side] { signed(unsigned(bytes)) } else { unsigned(bytes) };
                let part = self.graph.cast(part, ty);
                self.graph.cast(part, Scalar::U32)
            });
            let product = self.graph.binary(Multiply, a, b);
            total = self.graph.binary(Add, total, product);
        }
        Some(total)
    }
}
