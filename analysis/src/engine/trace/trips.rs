//! Counts a loop's iterations from its condition: `i < n` with `i += 32` from 0 holds `ceil(n / 32)`
//! times. Counts are `u64` terms.

use warpsight_syntax::descriptor::{BinaryOp, Scalar};

use super::recurrence::Recurrences;
use crate::engine::cell::Progression;
use crate::engine::term::{Node, Operator, Origin, Symbol, SymbolId, TermId, Terms, Traits};

/// Holds for iteration `k` while `k * stride < distance`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Trips {
    stride: TermId,
    distance: TermId,
    /// A bound on the distance. That of `k < min(n, 32)` is 32, though `min(n, 32) - k` may wrap.
    farthest: i128,
}

impl Trips {
    /// Of `for start..end step step`.
    pub(super) fn of_range(terms: &mut Terms, start: TermId, end: TermId, step: TermId) -> Self {
        let ascends = terms.binary(BinaryOp::Less, start, end);
        let advances = terms.with_number(BinaryOp::Greater, step, 0);
        let starts = terms.and(ascends, advances);
        let farthest = terms[end].range.1 - terms[start].range.0;
        Self {
            stride: magnitude(terms, step),
            distance: distance(terms, starts, start, end, 0),
            farthest,
        }
    }

    /// Of a comparison between a counter and an invariant, unless the counter could wrap past it.
    /// With whether that is proved, and not only taken for granted.
    pub(super) fn of_condition(
        terms: &mut Terms,
        recurrences: &Recurrences,
        condition: TermId,
    ) -> Option<(Self, bool)> {
        let negated = terms.negated(condition);
        let (low, high, test) = match negated {
            None => terms.as_binary(condition, BinaryOp::Less).map(|(a, b)| (a, b, BinaryOp::Less)),
            Some(inner) => (terms
                .as_binary(inner, BinaryOp::Less)
                .map(|(a, b)| (b, a, BinaryOp::LessOrEqual)))
            .or(terms.as_binary(inner, BinaryOp::Equal).map(|(a, b)| (a, b, BinaryOp::NotEqual))),
        }?;
        let ty = terms[low].ty;
        let zero = terms.constant(0, Scalar::U64);
        let mut is_widened = false;
        let mut line = |term| {
            let slope = terms.slope(term, recurrences.iteration).or_else(|| {
                is_widened = true;
                widened_slope(terms, term, recurrences.iteration)
            });
            let line = (terms.with_value(term, recurrences.iteration, zero), slope?);
            (recurrences.is_invariant(terms, line.0) && recurrences.is_invariant(terms, line.1))
                .then_some(line)
        };
        let (mut low, mut high) = (line(low)?, line(high)?);
        let mut closing = terms.binary(BinaryOp::Subtract, low.1, high.1);
        if test == BinaryOp::NotEqual && terms.as_constant(closing)? > ty.mask() / 2 {
            std::mem::swap(&mut low, &mut high);
            closing = terms.binary(BinaryOp::Subtract, low.1, high.1);
        }
        let slack = u64::from(test == BinaryOp::LessOrEqual);
        let holds = terms.binary(test, low.0, high.0);
        let trips = Self {
            stride: magnitude(terms, closing),
            distance: distance(terms, holds, low.0, high.0, slack),
            farthest: match test {
                BinaryOp::NotEqual => u64::MAX.into(),
                _ => terms[high.0].range.1 - terms[low.0].range.0 + i128::from(slack),
            },
        };

        // With an open bound or stride, a launch that would wrap the counter is taken not to happen.
        let is_open = |terms: &Terms, term| terms.has(term, Traits::OPEN);
        let (slowest, fastest) = terms[trips.stride].range;
        let advances = slowest >= 1 && fastest <= (ty.mask() / 2).into();
        if !is_open(terms, closing) && !advances {
            return None;
        }
        if is_widened && !trips.is_open(terms) {
            return None;
        }
        let remainder = terms.binary(BinaryOp::Remainder, trips.distance, trips.stride);
        let lands_exactly = terms.as_constant(remainder) == Some(0);
        let overshoot = i128::from(slack) + if lands_exactly { 0 } else { fastest - 1 };
        let (bound, rises) = match (terms.as_constant(low.1), terms.as_constant(high.1)) {
            _ if test == BinaryOp::NotEqual => {
                let is_plausible = lands_exactly || is_open(terms, trips.distance);
                return is_plausible.then_some((trips, lands_exactly && !is_widened));
            }
            (_, Some(0)) => (high.0, true),
            (Some(0), _) => (low.0, false),
            _ => return None,
        };
        let fits = |(least, greatest): (i128, i128)| {
            ty.holds(if rises { greatest + overshoot } else { least - overshoot })
        };
        let stays_in_type = fits(terms[bound].range);
        let is_plausible = stays_in_type
            || is_open(terms, bound)
            || is_open(terms, closing)
            || fits(usual_range(terms, bound));
        is_plausible.then_some((trips, stays_in_type && advances && !is_widened))
    }

    /// One more: a condition tested at the end of an iteration lets the next one start.
    pub(super) fn plus_one(self, terms: &mut Terms) -> Self {
        let farthest = self.farthest.max(0) + terms[self.stride].range.1;
        Self { distance: sum(terms, self.distance, self.stride), farthest, ..self }
    }

    pub(super) fn holds(self, terms: &mut Terms, iteration: TermId) -> TermId {
        let covered = terms.binary(BinaryOp::Multiply, iteration, self.stride);
        terms.binary(BinaryOp::Less, covered, self.distance)
    }

    pub(super) fn count(self, terms: &mut Terms) -> TermId {
        let rounding = terms.with_number(BinaryOp::Subtract, self.stride, 1);
        let padded = sum(terms, self.distance, rounding);
        // A stride of zero goes with a distance of zero, and must not count as endless.
        let stride = terms.with_number(BinaryOp::Max, self.stride, 1);
        let count = terms.binary(BinaryOp::Divide, padded, stride);
        let is_empty = terms.with_number(BinaryOp::Equal, self.distance, 0);
        let zero = terms.constant(0, Scalar::U64);
        if terms[self.stride].range.0 > 0 { count } else { terms.select(is_empty, zero, count) }
    }

    /// No thread counts more.
    pub(super) fn most(self, terms: &Terms) -> u64 {
        (terms[self.distance].range.1.min(self.farthest.max(0)) as u64)
            .div_ceil(terms[self.stride].range.0.max(1) as u64)
    }

    /// Whether the count rests on something that the launch does not declare.
    pub(super) fn is_open(self, terms: &Terms) -> bool {
        terms.has(self.distance, Traits::OPEN) || terms.has(self.stride, Traits::OPEN)
    }
}

/// The range of `term` in a grid of ordinary size. One so large that it would wrap a counter is
/// taken not to be launched.
fn usual_range(terms: &mut Terms, term: TermId) -> (i128, i128) {
    const USUAL_BLOCKS: u64 = 1 << 20;
    let usual = terms.substitute(term, SymbolId::new(0), |terms, term, _| {
        let Symbol { origin, ty, values } = terms.symbols[terms[term].node.symbol()?];
        let fewer = Progression::below(values.count.min(USUAL_BLOCKS));
        matches!(origin, Origin::Group { open_ended: true, .. })
            .then(|| terms.fresh(origin, ty, fewer))
    });
    terms[usual].range
}

/// The slope of a narrow counter that is compared in a wider type, for as long as it does not wrap.
fn widened_slope(terms: &mut Terms, term: TermId, iteration: SymbolId) -> Option<TermId> {
    let (ty, mut narrow) = (terms[term].ty, term);
    while terms[narrow].ty.bits() == ty.bits() {
        let Node::Apply(Operator::Cast, operands) = &terms[narrow].node else { return None };
        narrow = operands[0];
    }
    // A narrower one wraps in launches that do happen.
    let slope = terms.slope(narrow, iteration).filter(|&it| terms[it].ty.bits() == 32)?;
    let signed = terms.cast(slope, Scalar::I32);
    ty.is_integer().then(|| terms.cast(signed, ty))
}

/// The bits of `term` as an unsigned number.
fn magnitude(terms: &mut Terms, term: TermId) -> TermId {
    let unsigned = match terms[term].ty.bits() {
        8 => Scalar::U8,
        16 => Scalar::U16,
        32 => Scalar::U32,
        _ => Scalar::U64,
    };
    let term = terms.cast(term, unsigned);
    terms.cast(term, Scalar::U64)
}

/// `high - low + slack` where `holds`, and zero elsewhere.
fn distance(terms: &mut Terms, holds: TermId, low: TermId, high: TermId, slack: u64) -> TermId {
    let difference = terms.binary(BinaryOp::Subtract, high, low);
    let difference = magnitude(terms, difference);
    let slack = terms.constant(slack, Scalar::U64);
    let distance = sum(terms, difference, slack);
    let zero = terms.constant(0, Scalar::U64);
    terms.select(holds, distance, zero)
}

/// Saturates, but is spelt as a plain sum where it cannot overflow, since those are easier to follow.
fn sum(terms: &mut Terms, a: TermId, b: TermId) -> TermId {
    let fits = Scalar::U64.holds(terms[a].range.1 + terms[b].range.1);
    terms.binary(if fits { BinaryOp::Add } else { BinaryOp::SaturatingAdd }, a, b)
}
