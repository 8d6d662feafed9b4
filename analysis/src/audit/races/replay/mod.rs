//! Plays a trace's timeline for one block of one launch.
//!
//! It gives the accesses and the barriers as each thread meets them. Of an access it knows who
//! *surely* makes it in this launch, which a witness needs, and who *may* in any launch, which a
//! proof does. Wherever it cannot tell what orders the threads, it errs towards more order.

mod loops;
mod signals;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warpsight_syntax::descriptor::{BindingId, OpId};

use super::copies::Copies;
use super::data::Data;
use super::flags::Flags;
use super::order::{Action, Sync};
use super::shadow::Footprint;
use super::{Buffers, Kernel};
use crate::engine::moment::{Moment, Passing};
use crate::engine::term::{SymbolId, TermId, Traits};
use crate::engine::threads::Threads;
use crate::engine::trace::{Event, Guard, Site};

/// What had happened in the run by some point of it.
#[derive(Clone, Copy, Default)]
pub(super) struct Time {
    pub syncs: usize,
    /// Accesses and waits for copies.
    pub ticks: u32,
    /// Ops that the lanes of a warp run together.
    pub convergences: u32,
    /// Barriers of a warp that may or may not have been met.
    pub warp_doubts: u32,
}

/// One access, in one iteration.
#[derive(Clone)]
pub(super) struct Touch<'a> {
    pub op: OpId,
    pub site: &'a Site,
    /// Its position in the timeline.
    pub event: usize,
    /// The value of each of the site's iteration symbols.
    pub values: SmallVec<[(SymbolId, u64); 2]>,
    /// With the threads that may make it.
    pub footprint: Footprint,
    /// Its address is data in some thread that is left out of the footprint, or differs in another launch.
    pub is_unplaced: bool,
    pub sure: Threads,
    /// Those that make it in this launch, for some data.
    pub possible: Threads,
    pub start: Time,
    /// Later only for a copy.
    pub end: Time,
}

impl Touch<'_> {
    /// Of each enclosing loop, outermost first.
    pub(super) fn iterations(&self) -> impl Iterator<Item = u64> + '_ {
        let mut values = self.values.iter();
        let each = self.site.iterations.iter();
        each.map(move |it| it.walked + it.symbol.and_then(|_| values.next()).map_or(0, |it| it.1))
    }

    /// How many loops are in the same iteration for both, if the next one in is in another.
    pub(super) fn first_difference(&self, other: &Touch<'_>) -> Option<usize> {
        self.iterations().zip(other.iterations()).position(|(a, b)| a != b)
    }
}

/// What to play.
#[derive(Clone, Copy)]
pub(super) struct Script<'a, 's> {
    pub kernel: &'a Kernel<'a>,
    pub flags: &'a Flags,
    pub data: &'a Data<'a>,
    pub suspects: &'s FxHashSet<OpId>,
    /// The symbol bits of the open arguments.
    pub argument_bits: u64,
    /// Those of the block's id, unless every block is going to be played.
    pub open_bits: u64,
    /// The moment's steps may not go past this.
    pub deadline: u64,
}

/// What other values of the arguments may let a run see.
#[derive(Default)]
pub(super) struct Shortfalls {
    /// Where the timeline has the second iteration of a loop with a barrier, which was not made.
    pub second_iterations: Vec<usize>,
    /// A loop with a barrier went further than it has been traced, or an address had an argument in
    /// it, as those of an unrolled loop do but for its first iterations.
    pub wants_short_loops: bool,
}

#[derive(Default)]
pub(super) struct Run<'a> {
    pub touches: Vec<Touch<'a>>,
    pub syncs: Vec<Sync>,
    /// The buffers for which it does not stand for every launch.
    pub undecided: Buffers,
    pub shortfalls: Shortfalls,
    /// Some iterations were left out.
    pub has_gaps: bool,
    /// The steps ran out before its end.
    pub is_cut_short: bool,
}

struct Player<'a, 'm> {
    script: Script<'a, 'm>,
    moment: &'m mut Moment<'a>,
    run: Run<'a>,
    now: Time,
    copies: Copies,
    /// For each buffer, the open conditions that all of its accesses are under.
    common: FxHashMap<BindingId, Vec<TermId>>,
    /// The loops that are being played.
    loops: Vec<(SymbolId, &'a Guard)>,
    outlines: FxHashMap<usize, loops::Outline>,
    /// How often some thread has surely got to the line of a barrier or a wait.
    met: FxHashMap<OpId, u32>,
}

impl Script<'_, '_> {
    /// Whether a term may be something else in another launch or block.
    pub(super) fn is_open(&self, term: TermId) -> bool {
        let terms = &self.kernel.trace.terms;
        terms.has(term, Traits::OPEN | Traits::GUESSED)
            || terms[term].symbol_bits & self.open_bits != 0
    }
}

pub(super) fn play<'a>(script: Script<'a, '_>, moment: &mut Moment<'a>) -> Run<'a> {
    let mut common: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for op in script.suspects {
        for Site { guard, .. } in &script.kernel.trace.sites[op] {
            let open = || guard.parts().filter(|&it| script.is_open(it)).collect();
            let shared = common.entry(script.kernel.manners[op].binding).or_insert_with(open);
            shared.retain(|it| guard.conditions.contains(it));
        }
    }
    let (run, now, copies, loops, outlines, met) = Default::default();
    let mut player = Player { script, moment, run, now, copies, common, loops, outlines, met };
    player.events(0..script.kernel.trace.timeline.len());
    let everyone = player.moment.everyone;
    if player.is_spent() {
        player.run.is_cut_short = true;
        player.doubt_all();
        player.sync(everyone, Action::Loss);
    }
    player.finish_copies(everyone, 0);
    player.run.touches.retain(|it| !it.footprint.threads.is_empty() || it.is_unplaced);
    player.run.touches.sort_by_cached_key(|it| it.start.ticks);
    player.run
}

impl<'a> Player<'a, '_> {
    fn is_spent(&self) -> bool {
        self.moment.steps > self.script.deadline
    }

    fn events(&mut self, mut range: std::ops::Range<usize>) {
        let trace = self.script.kernel.trace;
        while let Some(position) = range.next().filter(|_| !self.is_spent()) {
            self.moment.steps += 1;
            match &trace.timeline[position] {
                Event::Access { op, site } => self.access(position, *op, &trace.sites[op][*site]),
                Event::Signal { op, guard, operands } => {
                    self.signal(position, *op, guard, operands)
                }
                Event::Convergence => self.now.convergences += 1,
                Event::Loop { iteration, guard, length } => {
                    self.repeat(*iteration, guard, range.start..range.start + length);
                    range.start += length;
                }
            }
        }
    }

    fn access(&mut self, event: usize, op: OpId, site: &'a Site) {
        let script = self.script;
        if script.flags.awaited.contains(&op) {
            let threads = self.with_any_data(&site.guard);
            self.doubt_all();
            self.sync(threads, Action::Fog);
        }
        if !script.suspects.contains(&op) {
            return;
        }
        let (manner, term) = (script.kernel.manners[&op], site.places[0].index);
        let Passing { surely, possibly } = self.moment.passing(site.guard.parts());
        let threads = if self.run.undecided.contains(&manner.binding) {
            possibly
        } else {
            self.in_any_launch(&site.guard)
        };
        if threads.is_empty() {
            return;
        }
        let index = self.moment.column(term);
        let unknown = index.unknown;
        let mut footprint = Footprint::new(script.kernel, manner, (term, index), threads);
        let is_unplaced = !footprint.is_measurable() || script.is_open(term);
        footprint.threads = threads - unknown;
        if !footprint.is_measurable() {
            footprint.threads = Threads::NONE;
        }
        self.moment.steps += footprint.cost(self.moment.terms.warps());
        let symbols = site.iterations.iter().filter_map(|it| it.symbol);
        let values = symbols.map(|it| (it, self.moment.value(it))).collect();
        self.now.ticks += 1;
        if manner.is_copy {
            self.copies.start(self.run.touches.len(), threads);
        }
        let (start, end) = (self.now, self.now);
        let [sure, possible] = [surely, possibly].map(|it| it & footprint.threads);
        self.run.touches.push(Touch {
            op,
            site,
            event,
            values,
            footprint,
            is_unplaced,
            sure,
            possible,
            start,
            end,
        });
    }

    /// The threads that pass `guard` with some values of what is open.
    fn in_any_launch(&mut self, guard: &Guard) -> Threads {
        let script = self.script;
        self.moment.passing(guard.parts().filter(|&it| !script.is_open(it))).possibly
    }

    /// The threads that may pass `guard` in this launch. The values that data is given keep none
    /// from an op that orders them, since those need not fit the data that other guards test.
    fn with_any_data(&mut self, guard: &Guard) -> Threads {
        let (terms, has_values) = (self.moment.terms, !self.moment.given().is_empty());
        let parts = guard.parts().filter(|&it| !(has_values && terms.has(it, Traits::DATA)));
        self.moment.passing(parts).possibly
    }

    fn sync(&mut self, threads: Threads, action: Action) {
        if !threads.is_empty() {
            self.run.syncs.push(Sync { threads, action });
            self.now.syncs += 1;
        }
    }

    /// The run no longer stands for every launch.
    fn doubt_all(&mut self) {
        self.run.undecided.extend(self.common.keys());
    }

    /// Ends the copies of `threads` that have seen `commits`. Those of each wait become a touch apart.
    fn finish_copies(&mut self, threads: Threads, commits: u64) {
        self.now.ticks += 1;
        self.moment.steps += self.copies.len() as u64;
        for (position, threads, _) in self.copies.take(threads, commits) {
            let whole = &mut self.run.touches[position];
            if (whole.footprint.threads - threads).is_empty() {
                whole.end = self.now;
                continue;
            }
            let [sure, possible] = [whole.sure, whole.possible].map(|it| it & threads);
            let mut part = Touch { end: self.now, sure, possible, ..whole.clone() };
            part.footprint.threads = whole.footprint.threads & threads;
            whole.footprint.threads = whole.footprint.threads - threads;
            self.run.touches.push(part);
        }
    }
}
