//! Plays a summarised loop: all of it if need be, and else its first and last iterations.

use std::collections::BTreeSet;
use std::ops::Range;

use warpsight_syntax::descriptor::{BindingId, OpId};

use super::Player;
use super::signals::Doubt;
use crate::engine::term::{Period, SymbolId, TermId, Traits};
use crate::engine::trace::{Event, Guard};

/// Played at each end of a loop that never repeats itself, if not all of it is.
const FEW_ITERATIONS: u64 = 3;
/// As many more where copies are in flight from one iteration to a later one.
const PIPELINE_STAGES: u64 = 4;
/// Copies are taken to end in the iterations that are left out, so none is of a loop this short.
const SHORT_PIPELINE: u64 = 32;
const MOST_ITERATIONS: u64 = 1 << 32;

/// What a loop's body holds.
#[derive(Clone, Default)]
pub(super) struct Outline {
    buffers: BTreeSet<BindingId>,
    doubts: BTreeSet<Doubt>,
    /// The lines of its barriers and waits.
    signals: BTreeSet<OpId>,
    converges: bool,
    /// After so many iterations, the same threads touch the same bytes and meet the same barriers.
    period: Option<u64>,
}

impl<'a> Player<'a, '_> {
    pub(super) fn repeat(&mut self, iteration: SymbolId, guard: &'a Guard, body: Range<usize>) {
        let outline = self.outline(iteration, guard, body.clone());
        if outline.buffers.is_empty() && outline.doubts.is_empty() {
            self.now.convergences += u32::from(outline.converges);
            return;
        }
        self.moment.set(iteration, 0);
        let ever = self.in_any_launch(guard);
        if ever.is_empty() {
            return;
        }
        let (terms, script, trips) = (self.moment.terms, self.script, self.trips(iteration, guard));
        let is_open = guard
            .parts()
            .any(|it| script.is_open(it) && terms.may_have(terms[it].symbol_bits, iteration));
        let has_copies = outline.doubts.contains(&Doubt::Copies);
        let span = outline.period.map_or(FEW_ITERATIONS, |it| it + 1)
            + if has_copies { PIPELINE_STAGES } else { 0 };
        let is_steady = outline.period.is_some();
        if is_open && is_steady && trips == Some(1) && outline.doubts.contains(&Doubt::Block) {
            self.run.shortfalls.second_iterations.push(body.start - 1);
        }
        let is_short = has_copies && trips.is_some_and(|it| it <= SHORT_PIPELINE);
        let head = if is_steady && !is_short || is_open { span } else { u64::MAX }
            .min(trips.unwrap_or(span));
        // Half of what is left, so that one long loop does not starve what follows.
        let deadline = self.moment.steps + script.deadline.saturating_sub(self.moment.steps) / 2;

        self.loops.push((iteration, guard));
        let mut next = 0;
        while next < head && (next < span || self.moment.steps < deadline) {
            self.iterate(iteration, next, &body);
            next += 1;
        }
        let tail = match trips {
            Some(trips) if is_steady && outline.doubts.is_empty() => trips..trips,
            Some(trips) => trips.saturating_sub(span).max(next)..trips,
            None => u64::MAX..u64::MAX,
        };
        let has_gap = tail.start > next;
        // An open loop may stop in any phase, and what follows it then starts in another.
        let may_stop_anywhere = is_open && outline.period != Some(1) && self.loops.len() > 1;
        let is_covered = is_steady && next >= span && !has_copies && !may_stop_anywhere;
        if !is_covered
            && (has_gap || is_open || next == 0 && guard.parts().any(|it| script.is_open(it)))
        {
            match outline.doubts.is_empty() {
                true => self.run.undecided.extend(&outline.buffers),
                false => self.doubt_all(),
            }
        }
        self.loops.pop();
        self.moment.set(iteration, 0);
        // It may be what is left over from an unrolled loop that has run.
        let is_repeat = !outline.signals.is_empty()
            && outline.signals.iter().all(|it| self.met.contains_key(it));
        if has_gap || next == 0 && !is_repeat && self.is_kept_by_arguments(guard) {
            self.run.has_gaps = true;
            outline.doubts.iter().for_each(|&doubt| self.stand_in(doubt, ever));
        }
        self.loops.push((iteration, guard));
        tail.for_each(|it| self.iterate(iteration, it, &body));
        self.loops.pop();
    }

    fn iterate(&mut self, iteration: SymbolId, value: u64, body: &Range<usize>) {
        self.moment.set(iteration, value);
        self.events(body.clone());
    }

    /// How many iterations some thread may make in this launch, unless there is no telling.
    fn trips(&mut self, iteration: SymbolId, guard: &Guard) -> Option<u64> {
        let most = self.moment.terms.symbols[iteration].values.count;
        let mut has = |number: u64| {
            self.moment.set(iteration, number);
            number < most && !self.moment.passing(guard.parts()).possibly.is_empty()
        };
        if most <= MOST_ITERATIONS && has(most - 1) {
            return Some(most);
        }
        let (mut low, mut high) = (0, 0);
        while has(high) {
            (low, high) = (high + 1, Some(4 * high + 3).filter(|&it| it <= MOST_ITERATIONS)?);
        }
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if has(middle) { (middle + 1, high) } else { (low, middle) };
        }
        Some(low)
    }

    fn outline(&mut self, iteration: SymbolId, guard: &Guard, body: Range<usize>) -> Outline {
        if let Some(known) = self.outlines.get(&body.start) {
            return known.clone();
        }
        let (script, terms) = (self.script, self.moment.terms);
        let (kernel, mut outline, mut period) =
            (script.kernel, Outline::default(), Period::new(terms, iteration));
        // The loop's own bound only takes threads away, and an open test of an access is taken to pass.
        let is_inner = |it: &TermId| !guard.conditions.contains(it);
        let steers = |it: &TermId| is_inner(it) && !terms.has(*it, Traits::OPEN);
        self.moment.steps += body.len() as u64;
        for event in &kernel.trace.timeline[body.clone()] {
            match event {
                Event::Access { op, site } => {
                    outline
                        .doubts
                        .extend(script.flags.awaited.contains(op).then_some(Doubt::Unknown));
                    if script.suspects.contains(op) {
                        let (site, manner) = (&kernel.trace.sites[op][*site], kernel.manners[op]);
                        outline.buffers.insert(manner.binding);
                        outline.doubts.extend(manner.is_copy.then_some(Doubt::Copies));
                        site.guard.parts().filter(steers).for_each(|it| period.include(it));
                        period.include(site.places[0].index);
                    }
                }
                Event::Signal { op, guard, operands } => {
                    outline.doubts.insert(Doubt::of(kernel.descriptor, *op));
                    outline.signals.insert(kernel.line_of(*op));
                    let parts =
                        guard.parts().filter(|it| is_inner(it) || terms.has(*it, Traits::THREADED));
                    parts.chain(operands.iter().copied()).for_each(|it| period.include(it));
                }
                Event::Convergence => outline.converges = true,
                Event::Loop { .. } => {}
            }
        }
        // Nothing can be played after a gap in those, so such a loop is played in full.
        outline.period = period.length().filter(|_| !outline.doubts.contains(&Doubt::Counted));
        self.outlines.insert(body.start, outline.clone());
        outline
    }
}
