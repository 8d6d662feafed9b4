//! Loops. The body is first *probed*: run once with a symbol in each variable, to see how it changes.
//!
//! - If the variables and exits have closed forms, as `i += 32` has, the loop is *summarised*. Its body
//!   is run once, with a symbol for the iteration.
//! - Any other loop is *walked*, one iteration at a time.
//! - When a walk runs out of steps, the variables are guessed for the iterations that are left.

use warpsight_syntax::descriptor::{BinaryOp, BlockId, OpId, OpKind, Scalar, VariableId};

use super::outline::Outline;
use super::recurrence::{Carried, Form, Recurrences};
use super::state::{Guard, State};
use super::trips::Trips;
use super::{Iteration, Jump, Tracer, WALKING_STEPS};
use crate::engine::cell::Progression;
use crate::engine::slice::Role;
use crate::engine::term::{Origin, TermId, Traits};

const MAX_WALKED_ITERATIONS: u64 = 4096;

/// A walk whose end depends on a symbol may never end, so it gets this many iterations. Halving
/// or doubling a 64-bit value is over by then.
const MAX_OPEN_ITERATIONS: u64 = 66;

/// A loop this short is walked rather than have the data in its variables approximated.
const FEW_ITERATIONS: u64 = 16;

/// A probe runs the loops within its own this deep. Each is probed again for every loop around it.
const MOST_PROBES: u32 = 6;

/// Stands for "never" in a count of iterations, and leaves room to add to it.
const ENDLESS: u64 = 1 << 62;

struct Loop {
    op: OpId,
    body: BlockId,
    /// A `for` has a range.
    range: Option<Range>,
    written: Vec<VariableId>,
    has_exits: bool,
    /// No thread leaves it for anywhere but its end.
    is_closed: bool,
    /// The iterations that are behind us.
    walked: u64,
}

#[derive(Clone, Copy)]
struct Range {
    start: TermId,
    step: TermId,
    trips: Trips,
}

/// One of the conditions for going round again.
enum Limit {
    Counted(Trips),
    Invariant(TermId),
    Data { cause: OpId, varies: bool },
    Unsolved,
}

struct Summary {
    recurrences: Recurrences,
    limits: Vec<Limit>,
    /// The exits, in terms of the probe's symbols, with guards that start from the loop's top.
    jumps: Vec<(Jump, State)>,
    returns: bool,
    is_solved: bool,
}

impl Tracer<'_> {
    pub(super) fn run_loop(&mut self, op: OpId, body: BlockId, state: &mut State) {
        let mut this_loop = self.describe(op, body);
        let most = if self.terms.steps < WALKING_STEPS { MOST_PROBES } else { 2 };
        if self.probes >= most && this_loop.is_closed {
            return self.pass_over(&this_loop, state);
        }
        let mut summary = self.summarise(&this_loop, state);
        if (!summary.is_solved || self.is_better_walked(&this_loop, &summary))
            && self.probing.is_none()
        {
            let mut finished = self.walk(&mut this_loop, state);
            if !state.is_dead() {
                if this_loop.walked > 0 {
                    summary = self.summarise(&this_loop, state);
                }
                self.run_summary(&this_loop, &summary, state);
            }
            finished.absorb(&mut self.terms, state.clone());
            *state = finished;
        } else {
            self.run_summary(&this_loop, &summary, state);
        }
    }

    /// Within a probe: what the loop writes is not known, and every thread comes out of it.
    fn pass_over(&mut self, this_loop: &Loop, state: &mut State) {
        for &variable in &this_loop.written {
            let old = state.variables[variable];
            state.variables[variable] = match self.slice.variables[variable] {
                Role::Steering => self.terms.guess(old, this_loop.op),
                _ => self.ignored(this_loop.op, self.terms[old].ty),
            };
        }
    }

    fn is_better_walked(&self, this_loop: &Loop, summary: &Summary) -> bool {
        let is_approximate = |carried: &Carried| {
            matches!(carried.form, Form::Drifting { .. } | Form::Data { varies: false })
                && self.slice.variables[carried.variable] == Role::Steering
        };
        // A lone thread's requests all cost the same.
        self.terms.threads > 1
            && self.most_iterations(this_loop) <= FEW_ITERATIONS
            && summary.recurrences.carried.iter().any(is_approximate)
    }

    fn describe(&mut self, op: OpId, body: BlockId) -> Loop {
        let descriptor = self.descriptor;
        let range = match descriptor.ops[op].kind {
            OpKind::For { start, end, step, .. } => {
                let [start, end, step] = [start, end, step].map(|value| self.values[value]);
                Some(Range {
                    start,
                    step,
                    trips: Trips::of_range(&mut self.terms, start, end, step),
                })
            }
            _ => None,
        };
        let Outline { written, has_exits, targets } = self.outline(body);
        let is_closed = targets.iter().all(|&it| it == Some(op));
        let matters = self.liveness.matters(op);
        let written = written.iter().copied().filter(|&it| !is_closed || matters(it)).collect();
        Loop { op, body, range, written, has_exits, is_closed, walked: 0 }
    }

    /// Runs iteration number `iteration` of those that remain. `state` ends as the threads that go round.
    fn run_body(&mut self, this_loop: &Loop, iteration: TermId, state: &mut State) {
        if let Some(range) = this_loop.range {
            let number = self.terms.with_number(BinaryOp::Add, iteration, this_loop.walked);
            let counter = self.descriptor.ops[this_loop.op].results[0];
            self.values[counter] = self.terms.advanced(range.start, range.step, number);
        }
        self.reconverging(state, |this, state| {
            this.block(this_loop.body, state);
            this.land(Jump::Continue(this_loop.op), state);
        });
    }

    /// Whether a `for` has iteration number `iteration` of those that remain.
    fn in_range(&mut self, this_loop: &Loop, iteration: TermId) -> Option<TermId> {
        let number = self.terms.with_number(BinaryOp::Add, iteration, this_loop.walked);
        Some(this_loop.range?.trips.holds(&mut self.terms, number))
    }

    /// Returns the threads that finished. `state` ends as those still in the loop.
    fn walk(&mut self, this_loop: &mut Loop, state: &mut State) -> State {
        // Half of what is left, so that one long loop does not starve those after it.
        let outer_deadline = self.deadline;
        self.deadline = self.terms.steps + outer_deadline.saturating_sub(self.terms.steps) / 2;
        let (mut conditions, mut open_iterations) = (state.guard.conditions.clone(), 0);
        let first = self.terms.constant(0, Scalar::U64);
        let mut departures = Vec::new();
        let mut is_steady = false;
        // The loops within it and those after it get the other half.
        let mut open_steps = self.open_steps / 2;
        let is_within_open_walk =
            open_steps == 0 && !self.iterations.is_empty() && !conditions.is_empty();
        loop {
            if let Some(goes_on) = self.in_range(this_loop, first) {
                let staying = state.split_off(&mut self.terms, goes_on);
                departures.push(std::mem::replace(state, staying));
            }
            if conditions != state.guard.conditions {
                conditions.clone_from(&state.guard.conditions);
                open_iterations += 1;
            }
            if state.is_dead()
                || is_steady
                || this_loop.walked == MAX_WALKED_ITERATIONS
                || self.terms.steps >= self.deadline
                || open_iterations > MAX_OPEN_ITERATIONS
                || open_steps == 0 && (open_iterations > 1 || is_within_open_walk)
            {
                break;
            }
            self.iterations.push(Iteration { walked: this_loop.walked, symbol: None });
            let before = state.variables.clone();
            let (steps, left) = (self.terms.steps, self.open_steps);
            self.run_body(this_loop, first, state);
            if open_iterations > 0 || state.guard.conditions != conditions {
                let spent = self.terms.steps - steps;
                (open_steps, self.open_steps) =
                    (open_steps.saturating_sub(spent), left.saturating_sub(spent));
            }
            // From here on every iteration is the same, which a summary can say.
            is_steady = this_loop.range.is_none() && before == state.variables;
            self.iterations.pop();
            let own = self.jumps.extract_if(.., |(jump, _)| *jump == Jump::Break(this_loop.op));
            departures.extend(own.map(|(_, state)| state));
            this_loop.walked += 1;
        }
        self.deadline = outer_deadline;
        let mut finished = state.clone();
        finished.kill();
        for departure in departures.into_iter().rev() {
            finished.absorb(&mut self.terms, departure);
        }
        finished
    }

    fn most_iterations(&self, this_loop: &Loop) -> u64 {
        this_loop
            .range
            .map_or(ENDLESS, |range| range.trips.most(&self.terms).saturating_sub(this_loop.walked))
    }

    fn summarise(&mut self, this_loop: &Loop, entry: &State) -> Summary {
        let (returns, outer_jumps) = (self.returns, std::mem::take(&mut self.jumps));
        let outer_probe = self.probing.replace(this_loop.op);
        self.probes += 1;
        let (mut recurrences, back) = self.probe(this_loop, entry);
        self.probes -= 1;
        self.probing = outer_probe;
        let jumps = std::mem::replace(&mut self.jumps, outer_jumps);
        let returns = std::mem::replace(&mut self.returns, returns) != returns;

        self.solve(&mut recurrences);
        let iteration = self.terms.symbol(recurrences.iteration);
        let mut goes_round = Guard::always();
        let mut parts: Vec<_> = back.parts().collect();
        self.rewrite(&recurrences, &mut parts, iteration, true);
        parts.into_iter().for_each(|it| goes_round.require(&mut self.terms, it));
        let parts = goes_round.parts().filter(|&part| self.terms.as_constant(part) != Some(1));
        let limits: Vec<_> =
            parts.collect::<Vec<_>>().into_iter().map(|it| self.limit(&recurrences, it)).collect();

        let is_guessed = |term: TermId| self.terms.has(term, Traits::GUESSED);
        let leaves_guess = |(_, state): &(Jump, State)| {
            let mut steering =
                this_loop.written.iter().filter(|&&it| self.slice.variables[it] == Role::Steering);
            state.guard.parts().any(is_guessed)
                || steering.any(|&it| is_guessed(state.variables[it]))
        };
        let is_solved = recurrences.carried.iter().all(|carried| carried.form != Form::Unsolved)
            && !limits.iter().any(|limit| matches!(limit, Limit::Unsolved))
            && !jumps.iter().any(leaves_guess);
        Summary { recurrences, limits, jumps, returns, is_solved }
    }

    /// Runs the body with a symbol in each variable that it writes. Returns those, and who goes round.
    fn probe(&mut self, this_loop: &Loop, entry: &State) -> (Recurrences, Guard) {
        let op = this_loop.op;
        loop {
            // At least two values, or the symbol would be folded away.
            let count = self.most_iterations(this_loop).max(2);
            let origin = Origin::Iteration { open_ended: false };
            let iteration = self.terms.new_symbol(origin, Scalar::U64, Progression::below(count));
            let mut state = State { guard: Guard::always(), variables: entry.variables.clone() };
            let mut carried = Vec::new();
            for &variable in
                this_loop.written.iter().filter(|&&it| self.liveness.is_carried(op, it))
            {
                let initial = entry.variables[variable];
                let varies = self.terms.has(initial, Traits::VARYING)
                    || self.diverging.contains(&(op, variable));
                let ty = self.terms[initial].ty;
                let symbol =
                    self.terms.new_symbol(Origin::Carried { varies }, ty, Progression::all(ty));
                state.variables[variable] = self.terms.symbol(symbol);
                carried.push(Carried {
                    variable,
                    initial,
                    symbol,
                    next: initial,
                    form: Form::Unsolved,
                });
            }
            self.jumps.clear();
            if this_loop.has_exits || !carried.is_empty() {
                let number = self.terms.symbol(iteration);
                self.run_body(this_loop, number, &mut state);
            }
            // A variable taken to be uniform may have let a load pass for uniform too.
            let mut was_right = true;
            for carried in carried.iter_mut().filter(|_| !state.is_dead()) {
                let next = state.variables[carried.variable];
                carried.next = self.terms.given(next, &state.guard.conditions, iteration);
                if self.terms.has(carried.next, Traits::VARYING)
                    && self.diverging.insert((op, carried.variable))
                {
                    was_right &= self.terms.has(carried.initial, Traits::VARYING);
                }
            }
            if was_right {
                return (Recurrences { op, iteration, carried }, state.guard);
            }
        }
    }

    fn limit(&mut self, recurrences: &Recurrences, condition: TermId) -> Limit {
        let terms = &mut self.terms;
        if recurrences.is_invariant(terms, condition) {
            return Limit::Invariant(condition);
        }
        match Trips::of_condition(terms, recurrences, condition) {
            // A counter that wraps may go round any number of times.
            Some((_, false)) if self.is_for_proofs => {
                return Limit::Data {
                    cause: recurrences.op,
                    varies: terms.has(condition, Traits::VARYING),
                };
            }
            Some((trips, _)) => return Limit::Counted(trips),
            None => {}
        }
        match terms.data_op(condition) {
            Some(cause) if !terms.has(condition, Traits::GUESSED) => {
                Limit::Data { cause, varies: terms.has(condition, Traits::VARYING) }
            }
            _ => Limit::Unsolved,
        }
    }

    fn run_summary(&mut self, this_loop: &Loop, summary: &Summary, state: &mut State) {
        if self.probing.is_none() {
            self.run_any_iteration(this_loop, summary, state);
        }
        self.leave(this_loop, summary, state);
    }

    /// Records the sites of every iteration at once.
    fn run_any_iteration(&mut self, this_loop: &Loop, summary: &Summary, entry: &State) {
        let mut counted: Vec<Trips> = this_loop.range.iter().map(|range| range.trips).collect();
        let mut count = self.most_iterations(this_loop);
        for limit in &summary.limits {
            match limit {
                Limit::Counted(trips) => {
                    let trips = trips.plus_one(&mut self.terms);
                    count = count.min(trips.most(&self.terms));
                    counted.push(trips);
                }
                Limit::Invariant(condition) if self.terms.as_constant(*condition) == Some(0) => {
                    count = count.min(1)
                }
                _ => {}
            }
        }
        if count == 0 {
            return;
        }
        let open_ended = count > 1 && counted.iter().all(|trips| trips.is_open(&self.terms));
        let symbol = self.terms.new_symbol(
            Origin::Iteration { open_ended },
            Scalar::U64,
            Progression::below(count),
        );
        let iteration = self.terms.symbol(symbol);

        let mut state = entry.clone();
        let in_range = self.in_range(this_loop, iteration);
        let limits: Vec<_> =
            summary.limits.iter().map(|it| self.allows(this_loop.op, it, iteration)).collect();
        for condition in in_range.into_iter().chain(limits) {
            state.guard.require(&mut self.terms, condition);
        }
        for carried in &summary.recurrences.carried {
            state.variables[carried.variable] =
                self.value_at(&summary.recurrences, carried, iteration);
        }
        if self.timeline.is_some() {
            let since = self.terms.symbols.indices().skip(symbol.index() + 1);
            self.carried.extend(since.map(|it| (it, symbol)));
        }
        // The exits are taken from the summary instead.
        let (returns, jumps) = (self.returns, std::mem::take(&mut self.jumps));
        self.iterations.push(Iteration { walked: this_loop.walked, symbol: Some(symbol) });
        let guard = state.guard.clone();
        self.log_loop(symbol, guard, |this| this.run_body(this_loop, iteration, &mut state));
        self.iterations.pop();
        (self.returns, self.jumps) = (returns, jumps);
    }

    /// Whether `limit` let every iteration before `iteration` go round.
    fn allows(&mut self, op: OpId, limit: &Limit, iteration: TermId) -> TermId {
        let terms = &mut self.terms;
        let went_round = match *limit {
            Limit::Counted(trips) => return trips.plus_one(terms).holds(terms, iteration),
            Limit::Invariant(condition) => condition,
            Limit::Data { cause, varies } => terms.unknown(cause, Scalar::Bool, varies),
            Limit::Unsolved => {
                let truth = terms.constant(1, Scalar::Bool);
                terms.guess(truth, op)
            }
        };
        let is_first = terms.with_number(BinaryOp::Equal, iteration, 0);
        terms.or(is_first, went_round)
    }

    /// How many times `limit` lets a thread go round.
    fn rounds(&mut self, op: OpId, limit: &Limit) -> TermId {
        let terms = &mut self.terms;
        let [zero, endless] = [0, ENDLESS].map(|count| terms.constant(count, Scalar::U64));
        match *limit {
            Limit::Counted(trips) => trips.count(terms),
            Limit::Invariant(condition) => terms.select(condition, endless, zero),
            Limit::Data { cause, varies } => terms.accumulated(cause, Scalar::U64, 0, varies),
            Limit::Unsolved => terms.guess(zero, op),
        }
    }

    /// Turns `state` into the threads that come out at the loop's end.
    fn leave(&mut self, this_loop: &Loop, summary: &Summary, state: &mut State) {
        let recurrences = &summary.recurrences;
        let rounds: Vec<_> =
            summary.limits.iter().map(|limit| self.rounds(this_loop.op, limit)).collect();
        // The iteration in which a thread leaves by a jump.
        let last = rounds.into_iter().reduce(|a, b| self.terms.binary(BinaryOp::Min, a, b));
        let mut leaving = state.clone();
        match this_loop.range {
            Some(range) => {
                let all = range.trips.count(&mut self.terms);
                let remaining = self.terms.with_number(BinaryOp::Subtract, all, this_loop.walked);
                if let Some(last) = last {
                    let is_early = self.terms.binary(BinaryOp::Less, last, remaining);
                    leaving = state.split_off(&mut self.terms, is_early);
                }
                for carried in &recurrences.carried {
                    state.variables[carried.variable] =
                        self.value_at(recurrences, carried, remaining);
                }
            }
            None => state.kill(),
        }
        let Some(last) = last.filter(|_| !leaving.is_dead()) else {
            // An endless loop keeps its threads as surely as `return` does.
            self.returns += usize::from(this_loop.range.is_none());
            return;
        };
        self.returns += usize::from(summary.returns);
        let is_only_way = summary.jumps.len() == 1 && !summary.returns;
        let conditions = |it: &State| it.guard.parts().filter(|_| !is_only_way).collect::<Vec<_>>();
        let exits = summary.jumps.iter().flat_map(|(_, it)| {
            conditions(it).into_iter().chain(this_loop.written.iter().map(|&own| it.variables[own]))
        });
        let mut exits: Vec<_> = exits.collect();
        self.rewrite(recurrences, &mut exits, last, true);
        let mut exits = exits.into_iter();
        for (jump, relative) in &summary.jumps {
            let mut taken = leaving.clone();
            exits
                .by_ref()
                .take(conditions(relative).len())
                .for_each(|it| taken.guard.require(&mut self.terms, it));
            this_loop
                .written
                .iter()
                .zip(exits.by_ref())
                .for_each(|(&own, it)| taken.variables[own] = it);
            if !taken.is_dead() {
                self.jumps.push((*jump, taken));
            }
        }
        self.land(Jump::Break(this_loop.op), state);
    }
}
