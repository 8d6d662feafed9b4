//! Moves, conversions, comparisons and selections.

use super::bits::logic;
use super::{Parts, Results, Translator};
use crate::descriptor::BinaryOp::{self, *};
use crate::descriptor::{Scalar, UnaryOp};
use crate::ptx::graph::{Kind, NodeId};
use crate::ptx::tree::{raw, unsigned};

impl Translator<'_> {
    /// `mov`, which also packs and unpacks.
    pub(super) fn moved(&mut self, parts: &mut Parts<'_>) -> Option<Results> {
        let (ty, [destination, source]) = (parts.take_type()?, parts.operands) else { return None };
        let (destinations, sources) = (destination.parts(), source.parts());
        if let Some(count) = parts.take_count('v', &[2, 4]) {
            let fits = [destinations, sources].iter().all(|it| it.len() == usize::from(count));
            return sources.iter().map(|source| self.read(source, ty).filter(|_| fits)).collect();
        }
        let part = |count: usize| {
            let is_even = ty.is_integer() && (ty.bytes() as usize).is_multiple_of(count);
            is_even.then(|| unsigned(ty.bytes() / count as u32))
        };
        match (destinations.len(), sources.len()) {
            (1, 1) => self.read(source, ty).map(|value| Results::from_slice(&[value])),
            (1, count) => {
                let values = sources.iter().map(|source| self.read(source, part(count)?));
                let values: Results = values.collect::<Option<_>>().filter(|_| count > 0)?;
                Some(Results::from_slice(&[self.graph.add(Kind::Join, raw(ty), &values)]))
            }
            (count, 1) => {
                let (whole, part) = (self.read(source, raw(ty))?, part(count)?);
                let starts = (0..count as u32).map(|position| position * part.bytes());
                Some(
                    starts
                        .map(|start| self.graph.add(Kind::Extract(start), part, &[whole]))
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// `cvt`
    pub(super) fn converted(&mut self, parts: &mut Parts<'_>) -> Option<NodeId> {
        let (to, from) = (parts.take_type()?, parts.take_type()?);
        let [mut value] = self.sources(parts.operands, [from])?;
        parts.take("ftz");
        if to.is_float() {
            parts.take("rn");
        } else if parts.take("sat") && from.is_integer() {
            let ((least, greatest), own) = (to.limits(), from.limits());
            for (op, limit) in [(Max, least.max(own.0)), (Min, greatest.min(own.1))] {
                value = self.graph.with_number(op, value, from.encode_integer(limit));
            }
        }
        let rounding = |word| match word {
            _ if !from.is_float() => None,
            "rni" => Some(UnaryOp::Round),
            "rzi" => Some(UnaryOp::Trunc),
            "rmi" => Some(UnaryOp::Floor),
            "rpi" => Some(UnaryOp::Ceil),
            _ => None,
        };
        value = parts.take_with(rounding).map_or(value, |op| self.graph.unary(op, value));
        Some(self.graph.cast(value, to))
    }

    /// `cvta`. An address keeps its offset in any space.
    pub(super) fn converted_address(&mut self, parts: &mut Parts<'_>) -> Option<NodeId> {
        parts.take("to");
        let (space, ty) = (parts.take_space()?, parts.take_type().filter(|ty| ty.is_integer())?);
        let [address] = self.sources(parts.operands, [raw(ty)])?;
        Some(self.graph.add(Kind::Convert(space), raw(ty), &[address]))
    }

    /// `isspacep`
    pub(super) fn space_test(&mut self, parts: &mut Parts<'_>) -> Option<NodeId> {
        let [address] = self.sources(parts.operands, [self.tree.address_type()])?;
        Some(self.graph.add(Kind::IsIn(parts.take_space()?), Scalar::Bool, &[address]))
    }

    /// `setp`
    pub(super) fn predicates(&mut self, parts: &mut Parts<'_>) -> Option<Results> {
        let ty = parts.take_type()?;
        self.compared(parts, ty).map(|both| Results::from_slice(&both))
    }

    /// `set`, `selp` and `slct`.
    pub(super) fn chosen(&mut self, parts: &mut Parts<'_>) -> Option<NodeId> {
        let ty = parts.take_type()?;
        let [a, b, condition] = match parts.opcode {
            "selp" => self.sources(parts.operands, [ty, ty, Scalar::Bool])?,
            "slct" => {
                parts.take("ftz");
                let tested = parts.take_type().filter(|&it| it != Scalar::Bool)?;
                let [a, b, c] = self.sources(parts.operands, [ty, ty, tested])?;
                [a, b, self.graph.with_number(GreaterOrEqual, c, 0)]
            }
            _ => {
                let compared = parts.take_type()?;
                let truth = if ty.is_float() { ty.encode_float(1.0) } else { u64::MAX };
                let [a, b] = [truth, 0].map(|bits| self.graph.constant(bits, ty));
                [a, b, self.compared(parts, compared)?[0]]
            }
        };
        // A choice between bits stays a choice between pointers, and needs no cast.
        let kind = if ty.is_float() { Kind::Bitcast } else { Kind::Cast };
        let [a, b] = [a, b].map(|it| self.graph.add(kind, raw(ty), &[it]));
        Some(self.graph.select(condition, a, b))
    }

    /// A comparison and its opposite, each combined with the predicate that may follow.
    fn compared(&mut self, parts: &mut Parts<'_>, ty: Scalar) -> Option<[NodeId; 2]> {
        parts.take("ftz");
        let (word, operands) =
            (parts.take_with(|word| comparison(word).map(|_| word))?, parts.operands);
        let (op, is_negated) = comparison(word).filter(|_| ty != Scalar::Bool)?;
        let is_signless = matches!(word, "eq" | "ne" | "lo" | "ls" | "hi" | "hs") && !ty.is_float();
        let [a, b] =
            self.sources(operands.get(..3)?, [if is_signless { raw(ty) } else { ty }; 2])?;
        let either = |this: &mut Self, tests: [(BinaryOp, NodeId, NodeId); 2]| {
            let [first, second] = tests.map(|(op, a, b)| this.graph.binary(op, a, b));
            this.graph.binary(BitOr, first, second)
        };
        let test = match op {
            _ if matches!(word, "nan" | "num") => either(self, [(op, a, a), (op, b, b)]),
            // Unlike `!=`, it fails on a NaN.
            NotEqual if ty.is_float() => either(self, [(Less, a, b), (Greater, a, b)]),
            _ => self.graph.binary(op, a, b),
        };
        let mut both = [test, self.graph.unary(UnaryOp::Not, test)];
        both.rotate_left(is_negated.into());
        let Some(op) = parts.take_with(logic) else { return Some(both) };
        let [other] = self.sources(&operands[2..], [Scalar::Bool])?;
        Some(both.map(|it| self.graph.binary(op, it, other)))
    }
}

/// The operator, and whether it is negated. An unordered comparison is the opposite of an ordered one.
fn comparison(word: &str) -> Option<(BinaryOp, bool)> {
    Some(match word {
        "eq" => (Equal, false),
        "ne" | "nan" => (NotEqual, false),
        "lt" | "lo" => (Less, false),
        "le" | "ls" => (LessOrEqual, false),
        "gt" | "hi" => (Greater, false),
        "ge" | "hs" => (GreaterOrEqual, false),
        "equ" | "num" => (NotEqual, true),
        "neu" => (Equal, true),
        "ltu" => (GreaterOrEqual, true),
        "leu" => (Greater, true),
        "gtu" => (LessOrEqual, true),
        "geu" => (Less, true),
        _ => return None,
    })
}
