//! Judges the threads that meet on a byte between two cuts of a run.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{BindingId, OpId};

use super::branches::Branches;
use super::data::Scalars;
use super::meeting::{Gravity, Meeting, Pair, pair};
use super::order::{self, Order};
use super::replay::{Run, Script, Shortfalls, Touch};
use super::shadow::{Shadow, Visit};
use super::values::{self, Content, Likeness, Stored};
use super::{Buffers, inputs, manner};
use crate::engine::moment::Moment;
use crate::engine::term::{TermId, Traits};

/// Of two accesses on one byte, every pair of threads is tried if there are no more than this.
const MOST_PAIRS: usize = 1024;

#[derive(Default)]
pub(super) struct Judgement<'a> {
    /// The worst of each pair.
    pub meetings: BTreeMap<Pair, Meeting<'a>>,
    pub undecided: Buffers,
    /// Scalars whose values may show a race, each with the access that tests them all.
    pub leads: BTreeMap<Scalars, OpId>,
    /// The ops that some thread runs, for some data.
    pub reached: FxHashSet<OpId>,
    /// Those of the suspected meetings whose accesses came together in the same way, racing or not.
    pub adjacent: FxHashSet<Pair>,
    pub shortfalls: Shortfalls,
    pub is_cut_short: bool,
}

enum Outcome {
    Harmless,
    Unsure,
    /// It is one if both threads make their accesses, as each does for some data.
    Race(Gravity),
}

struct Judge<'a, 'r> {
    script: Script<'a, 'r>,
    moment: &'r mut Moment<'a>,
    run: &'r Run<'a>,
    /// Worked out when it is first needed.
    order: Option<Order>,
    /// Whether the accesses at hand have syncs between them that cut nothing.
    has_syncs: bool,
    /// How many bytes one of their visits stands for.
    run_bytes: usize,
    /// By their touches' positions.
    contents: FxHashMap<usize, Rc<Content>>,
    branches: Branches<'a>,
    /// The races have been found, and it is enough that they can happen in this launch too.
    is_confirming: bool,
    judgement: Judgement<'a>,
}

pub(super) fn judge<'a>(
    script: Script<'a, '_>,
    moment: &mut Moment<'a>,
    mut run: Run<'a>,
    suspected: &[&Meeting<'a>],
) -> Judgement<'a> {
    let cuts = order::cut(&mut run, moment.everyone);
    let span = |syncs: usize| cuts.partition_point(|&it| it < syncs);
    let mut groups: BTreeMap<(usize, BindingId), Vec<usize>> = BTreeMap::new();
    let mut judgement = Judgement {
        undecided: run.undecided.clone(),
        shortfalls: std::mem::take(&mut run.shortfalls),
        is_cut_short: run.is_cut_short,
        ..Judgement::default()
    };
    for (position, touch) in run.touches.iter().enumerate() {
        judgement.reached.extend((!touch.possible.is_empty()).then_some(touch.op));
        for interval in span(touch.start.syncs)..=span(touch.end.syncs) {
            groups.entry((interval, touch.footprint.manner.binding)).or_default().push(position);
        }
    }
    let (order, contents, mut shadow) = (None, FxHashMap::default(), Shadow::default());
    let mut judge = Judge {
        script,
        moment,
        run: &run,
        order,
        has_syncs: false,
        run_bytes: 1,
        contents,
        branches: Branches::default(),
        is_confirming: !suspected.is_empty(),
        judgement,
    };
    for ((interval, binding), mut members) in groups {
        let first = interval.checked_sub(1).map_or(0, |it| cuts[it] + 1);
        judge.has_syncs = first < cuts.get(interval).copied().unwrap_or(run.syncs.len());
        judge.note_adjacent(&members, suspected);
        judge.drop_settled_reads(&mut members);
        if !judge.group(&members, &mut shadow) {
            judge.judgement.undecided.insert(binding);
        }
        let branches = std::mem::take(&mut judge.branches);
        for meeting in branches.unavoidable(&script, &run.touches, &members) {
            judge.keep_if_possible(meeting);
        }
    }
    judge.judgement
}

impl<'a> Judge<'a, '_> {
    fn note_adjacent(&mut self, members: &[usize], suspected: &[&Meeting<'a>]) {
        let kernel = self.script.kernel;
        // By op too, since a compiler may give a loop's line to what follows the loop.
        let names: [&dyn Fn(OpId) -> OpId; 2] = [&|op| op, &|op| kernel.line_of(op)];
        for name in names.into_iter().filter(|_| !suspected.is_empty()) {
            let mut extremes: FxHashMap<OpId, [&Touch<'_>; 2]> = FxHashMap::default();
            let touches = members.iter().map(|&it| &self.run.touches[it]);
            for touch in touches.filter(|it| !it.possible.is_empty()) {
                extremes.entry(name(touch.op)).or_insert([touch; 2])[1] = touch;
            }
            for meeting in suspected {
                let [a, b] = meeting.ends.each_ref().map(|it| extremes.get(&name(it.0.op)));
                if let (Some([first, _]), Some([_, last])) = (a, b)
                    && first.start.ticks <= last.start.ticks
                    && meeting.needed_loop(self.moment.terms).is_none_or(|depth| {
                        first.first_difference(last).is_some_and(|it| it <= depth)
                    })
                {
                    self.judgement.adjacent.insert(meeting.pair());
                }
            }
        }
    }

    /// A read that is known to race with each of the writes has nothing more to show.
    fn drop_settled_reads(&self, members: &mut Vec<usize>) {
        let (touches, meetings) = (&self.run.touches, &self.judgement.meetings);
        if meetings.is_empty() {
            return;
        }
        let writes: Vec<_> = members
            .iter()
            .map(|&it| &touches[it])
            .filter(|it| it.footprint.manner.writes)
            .collect();
        let is_settled = |read: &Touch<'_>, write: &Touch<'_>| {
            meetings.get(&pair(read, write)).is_some_and(|it| it.gravity == Gravity::AcrossWarps)
        };
        members.retain(|&it| {
            touches[it].footprint.manner.writes
                || !writes.iter().all(|write| is_settled(&touches[it], write))
        });
    }

    /// Judges the touches of one buffer between two cuts. Returns whether nothing is left unsure.
    fn group(&mut self, members: &[usize], shadow: &mut Shadow) -> bool {
        let touches = &self.run.touches;
        let footprints: Vec<_> = members.iter().map(|&it| &touches[it].footprint).collect();
        if !manner::any_conflict(footprints.iter().map(|it| &it.manner)) {
            return true;
        }
        let mut is_sure = members.iter().all(|&it| !touches[it].is_unplaced);
        if !shadow.mark(&footprints) {
            return is_sure;
        }
        if self.has_syncs && self.order.is_none() {
            let left = self.script.deadline.saturating_sub(self.moment.steps);
            let order = Order::new(&self.run.syncs, self.moment.terms, left / 2);
            self.moment.steps += order.cost;
            is_sure &= order.is_complete();
            self.order = Some(order);
        }
        self.run_bytes = shadow.run_bytes();
        let mut visits = shadow.visits(&footprints);
        visits.iter_mut().for_each(|it| it.footprint = members[it.footprint as usize] as u32);
        self.moment.steps += visits.len() as u64 / 4;
        for on_byte in visits.chunk_by(|a, b| a.byte == b.byte) {
            let accesses: Vec<_> = on_byte.chunk_by(|a, b| a.footprint == b.footprint).collect();
            let writes = |it: &[Visit]| touches[it[0].footprint as usize].footprint.manner.writes;
            for (position, write) in accesses.iter().enumerate().filter(|it| writes(it.1)) {
                if self.moment.steps > self.script.deadline {
                    return false;
                }
                self.moment.steps += accesses.len() as u64 / 4;
                for (rank, other) in
                    accesses.iter().enumerate().filter(|it| it.0 >= position || !writes(it.1))
                {
                    is_sure &= if rank < position {
                        self.accesses(other, write, on_byte)
                    } else {
                        self.accesses(write, other, on_byte)
                    };
                }
            }
        }
        is_sure
    }

    /// Judges two accesses on one byte, the earlier first. Returns whether nothing is left unsure.
    fn accesses(&mut self, first: &[Visit], second: &[Visit], on_byte: &[Visit]) -> bool {
        let [a, b] = [first, second].map(|it| &self.run.touches[it[0].footprint as usize]);
        let mut worst = self.judgement.meetings.get(&pair(a, b)).map(|it| it.gravity);
        if !a.footprint.manner.conflicts_with(&b.footprint.manner)
            || worst == Some(Gravity::AcrossWarps)
        {
            return true;
        }
        // Of many threads, the first and the last stand for the rest.
        let is_sampled = first.len() * second.len() > MOST_PAIRS;
        let (mut is_sure, mut grounds) = (!(is_sampled && self.has_syncs), None);
        for (position, &one) in first.iter().enumerate() {
            let is_inner = is_sampled && position > 0 && position + 1 < first.len();
            let stride = if is_inner { (second.len() - 1).max(1) } else { 1 };
            self.moment.steps += second.len().div_ceil(4 * stride) as u64;
            for &other in second.iter().step_by(stride) {
                let gravity = match self.threads([one, other], on_byte) {
                    Outcome::Harmless => continue,
                    Outcome::Unsure => {
                        is_sure = false;
                        continue;
                    }
                    Outcome::Race(gravity) => gravity,
                };
                let ends = [(a, usize::from(one.thread)), (b, usize::from(other.thread))];
                let sure = ends.map(|(touch, thread)| touch.sure.contains(thread));
                let meeting = || {
                    let ends = ends.map(|(touch, thread)| (touch.clone(), thread));
                    Meeting { ends, byte: one.byte.into(), gravity, switches: Vec::new() }
                };
                let is_plain = sure == [true; 2] && self.moment.given().is_empty();
                is_sure &= is_plain;
                if is_plain || self.is_confirming {
                    if Some(gravity) > worst {
                        self.judgement.meetings.insert(pair(a, b), meeting());
                        if worst.insert(gravity) == &Gravity::AcrossWarps {
                            return is_plain;
                        }
                    }
                    continue;
                }
                if !*grounds.get_or_insert_with(|| self.has_grounds(a, b)) {
                    continue;
                }
                let (conditional, visit, certain) = match sure {
                    [true, true] if Some(gravity) > worst => {
                        grounds = Some(self.keep_if_possible(meeting()));
                        worst = Some(gravity);
                        continue;
                    }
                    [false, true] => (a, one, b),
                    [true, false] => (b, other, a),
                    _ => continue,
                };
                if self.script.data.may_depend(conditional, certain) {
                    let chance = self.branches.at(visit.footprint as usize);
                    chance.racing.insert(visit.thread.into());
                    if chance.meetings.get(&pair(a, b)).is_none_or(|it| it.gravity < gravity) {
                        chance.meetings.insert(pair(a, b), meeting());
                    }
                }
            }
        }
        is_sure
    }

    /// Whether the scalars that the guards test have values, if they test any. Else that is a lead.
    fn has_grounds(&mut self, a: &Touch<'_>, b: &Touch<'_>) -> bool {
        let (data, given) = (self.script.data, self.moment.given());
        let Some(scalars) = data.scalars(a, b) else {
            return given.is_empty() && [a, b].iter().all(|it| data.tested(it).scalars.is_empty());
        };
        self.judgement.leads.entry(scalars).or_insert(data.tester(a, b).op);
        scalars.iter().flatten().all(|&(symbol, bits)| {
            given.contains(&symbol) && bits.is_none_or(|it| it == self.moment.value(symbol))
        })
    }

    /// Returns false if no data was found that brings it about.
    fn keep_if_possible(&mut self, mut meeting: Meeting<'a>) -> bool {
        let meetings = &mut self.judgement.meetings;
        if meetings.get(&meeting.pair()).is_some_and(|it| it.gravity >= meeting.gravity) {
            return true;
        }
        let is_possible = self.moment.steps < self.script.deadline + inputs::ALLOWANCE
            && inputs::find(self.script.data, self.moment, &mut meeting);
        meetings.extend(is_possible.then(|| (meeting.pair(), meeting)));
        is_possible
    }

    fn touch(&self, visit: Visit) -> (&'_ Touch<'a>, usize) {
        (&self.run.touches[visit.footprint as usize], visit.thread.into())
    }

    /// Whether the first is over before the second starts, in whatever order the threads run.
    fn precedes(&self, earlier: Visit, later: Visit) -> bool {
        let ((a, one), (b, other)) = (self.touch(earlier), self.touch(later));
        let (target, order) = (self.script.kernel.target, self.order.as_ref());
        let is_one_warp = one / target.warp_size as usize == other / target.warp_size as usize;
        (one == other || is_one_warp && !target.is_nvidia()) && a.end.ticks < b.start.ticks
            || order
                .filter(|_| self.has_syncs)
                .is_some_and(|it| it.precedes((one, a.end), (other, b.start)))
    }

    fn threads(&mut self, visits: [Visit; 2], on_byte: &[Visit]) -> Outcome {
        let run = self.run;
        let [(a, one), (b, other)] =
            visits.map(|it| (&run.touches[it.footprint as usize], usize::from(it.thread)));
        let (manners, script) = ([a, b].map(|it| it.footprint.manner), self.script);
        let both_write = manners.iter().all(|it| it.writes);
        if one == other && both_write
            || self.precedes(visits[0], visits[1])
            || self.precedes(visits[1], visits[0])
        {
            return Outcome::Harmless;
        }
        let likeness = match both_write {
            true if manners.iter().any(|it| it.is_atomic) => Likeness::Different,
            true => self.compare(visits),
            false => self
                .rewrites(if manners[0].writes { visits } else { [visits[1], visits[0]] }, on_byte),
        };
        if likeness == Likeness::Same {
            return Outcome::Harmless;
        }
        let size = script.kernel.target.warp_size as usize;
        let (is_one_warp, is_over) = (one / size == other / size, a.end.ticks < b.start.ticks);
        let order = self.order.as_ref().filter(|_| self.has_syncs);
        let is_certain = |it: &Touch<'_>, thread: usize, other: &manner::Manner| {
            it.possible.contains(thread)
                && order.is_none_or(|order| order.is_clear(thread, it.start))
                && !script.flags.polled.contains(&it.op)
                && !(other.is_atomic && script.flags.peeked.contains(&it.op))
        };
        // `s[i]` and `s[n + i]` meet or not by the value that is taken for `n`. Enough values can be
        // tried for one argument, and not for two that the host relates.
        let terms = self.moment.terms;
        let arguments = |it: TermId| {
            terms.has(it, Traits::UNDECLARED).then(|| terms[it].symbol_bits & script.argument_bits)
        };
        let indices = [a, b].map(|it| it.site.places[0].index);
        let is_even = arguments(indices[0]) == arguments(indices[1]);
        let is_fixed = is_even || self.is_confirming || {
            let tests = [a, b].into_iter().flat_map(|it| it.site.guard.parts());
            let all = tests.filter(|&it| !terms.has(it, Traits::OPAQUE_DATA)).chain(indices);
            all.filter_map(arguments).fold(0, |all, it| all | it).count_ones() == 1
        };
        self.judgement.shortfalls.wants_short_loops |= !is_even
            || !self.moment.given().is_empty()
                && indices.iter().any(|&it| terms.has(it, Traits::DATA));
        let is_certain = likeness == Likeness::Different
            && is_certain(a, one, &manners[1])
            && is_certain(b, other, &manners[0])
            && is_fixed
            && !(is_one_warp && is_over && a.end.warp_doubts != b.start.warp_doubts);
        let counts_on_step = manners.iter().any(|it| it.is_collective)
            || manners.iter().all(|it| it.is_volatile || it.is_atomic)
            || a.end.convergences != b.start.convergences;
        match is_certain {
            false => Outcome::Unsure,
            true if !is_one_warp => Outcome::Race(Gravity::AcrossWarps),
            true if is_over && counts_on_step => Outcome::Race(Gravity::InStep),
            true => Outcome::Race(Gravity::WithinWarp),
        }
    }

    /// Whether a write can change what a read sees. It cannot if the reader's own thread has made
    /// the same store before, with the same value.
    fn rewrites(&mut self, [write, read]: [Visit; 2], on_byte: &[Visit]) -> Likeness {
        let own = Visit { thread: read.thread, ..write };
        let ((store, _), (load, reader)) = (self.touch(write), self.touch(read));
        if on_byte.binary_search(&own).is_err()
            || !self.precedes(own, read)
            || store.footprint.manner.is_atomic
        {
            return Likeness::Different;
        }
        // An open test may let the writer store, and not the reader.
        let may_part = |&it: &TermId| {
            self.moment.terms.has(it, Traits::THREADED | Traits::DATA)
                && self.script.is_open(it)
                && (!load.site.guard.conditions.contains(&it)
                    || store.first_difference(load).is_some())
        };
        match store.site.guard.conditions.iter().any(may_part) {
            false => self.compare([write, own]),
            true if store.sure.contains(reader)
                || store.possible.contains(reader)
                    && !self.script.data.tested(store).has_own_load =>
            {
                self.compare([write, own]).max(Likeness::Unsure)
            }
            true => Likeness::Different,
        }
    }

    fn compare(&mut self, visits: [Visit; 2]) -> Likeness {
        let (run, script) = (self.run, self.script);
        let contents = visits.map(|it| {
            let position = it.footprint as usize;
            let content = || Rc::new(Content::of(&script, self.moment, &run.touches[position]));
            self.contents.entry(position).or_insert_with(content).clone()
        });
        let [a, b] = [0, 1].map(|it| Stored {
            touch: &run.touches[visits[it].footprint as usize],
            content: &contents[it],
            thread: visits[it].thread.into(),
        });
        self.moment.steps += 1;
        let byte = visits[0].byte as usize;
        values::compare(&script, run, &a, &b, byte..byte + self.run_bytes)
    }
}
