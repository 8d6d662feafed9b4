//! After how many steps of a symbol a term repeats: `(k + 1) % 2` does after two.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::BinaryOp::{
    Add, BitAnd, Multiply, Remainder, ShiftLeft, Subtract,
};

use super::{Node, Operator, SymbolId, TermId, Terms};
use crate::engine::greatest_common_divisor;

/// A longer period is of no use, and a deeper term is not looked into.
const LONGEST: u64 = 16;
const DEEPEST: u16 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Course {
    Repeats(u64),
    /// It is a polynomial in the symbol, so its remainders repeat. Its steps leave this many low bits alone.
    Grows(u32),
    Irregular,
}

/// The period that some terms have in common.
pub(crate) struct Period<'a> {
    terms: &'a Terms,
    symbol: SymbolId,
    courses: FxHashMap<TermId, Course>,
    joint: Course,
}

impl<'a> Period<'a> {
    pub(crate) fn new(terms: &'a Terms, symbol: SymbolId) -> Self {
        Self { terms, symbol, courses: FxHashMap::default(), joint: Course::Repeats(1) }
    }

    pub(crate) fn include(&mut self, term: TermId) {
        if self.length().is_some() {
            self.joint = joined(self.course(term), self.joint);
        }
    }

    pub(crate) fn length(&self) -> Option<u64> {
        if let Course::Repeats(length) = self.joint { Some(length) } else { None }
    }

    fn course(&mut self, id: TermId) -> Course {
        let terms = self.terms;
        if !terms.may_have(terms[id].symbol_bits, self.symbol) {
            return Course::Repeats(1);
        }
        if let Some(&known) = self.courses.get(&id) {
            return known;
        }
        let course = match &terms[id].node {
            Node::Symbol(symbol) if *symbol == self.symbol => Course::Grows(0),
            Node::Symbol(_) => Course::Repeats(1),
            Node::Apply(operator, operands) if terms[id].depth <= DEEPEST => {
                let courses: Vec<_> = operands.iter().map(|&it| self.course(it)).collect();
                let number = operands.get(1).and_then(|&it| terms.as_constant(it));
                let is_polynomial = terms[id].ty.is_integer()
                    && courses.iter().all(|it| matches!(it, Course::Grows(_) | Course::Repeats(1)));
                let steady =
                    |it: &Course| if let Course::Grows(bits) = *it { Some(bits) } else { None };
                let steady = courses.iter().filter_map(steady).min().filter(|_| is_polynomial);
                match (operator, number, steady) {
                    (.., None) => courses.into_iter().fold(Course::Repeats(1), joined),
                    (Operator::Binary(Multiply), Some(factor), Some(bits)) => {
                        Course::Grows(bits + factor.trailing_zeros())
                    }
                    (Operator::Binary(ShiftLeft), Some(amount), Some(bits)) => {
                        Course::Grows(bits + amount as u32 % terms[id].ty.bits())
                    }
                    (
                        Operator::Binary(Add | Subtract | Multiply) | Operator::Cast,
                        _,
                        Some(bits),
                    ) => Course::Grows(bits),
                    (Operator::Binary(BitAnd), Some(mask), Some(bits)) => {
                        match mask.checked_shr(bits).unwrap_or(0) {
                            moving @ ..LONGEST => Course::Repeats((moving + 1).next_power_of_two()),
                            _ => Course::Irregular,
                        }
                    }
                    (Operator::Binary(Remainder), Some(modulus @ 1..=LONGEST), _)
                        if self.never_wraps(operands[0], modulus) =>
                    {
                        Course::Repeats(modulus)
                    }
                    _ => Course::Irregular,
                }
            }
            _ => Course::Irregular,
        };
        self.courses.insert(id, course);
        course
    }

    /// Whether its remainders run on undisturbed by a change of sign or an overflow.
    fn never_wraps(&self, id: TermId, modulus: u64) -> bool {
        let term = &self.terms[id];
        term.range.0 >= 0 && (modulus.is_power_of_two() || term.range.1 < term.ty.limits().1)
    }
}

fn joined(a: Course, b: Course) -> Course {
    let (Course::Repeats(a), Course::Repeats(b)) = (a, b) else { return Course::Irregular };
    match a * b / greatest_common_divisor(a.into(), b.into()) as u64 {
        length @ ..=LONGEST => Course::Repeats(length),
        _ => Course::Irregular,
    }
}
