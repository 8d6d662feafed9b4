//! Chooses the blocks and the launches to play, and keeps the races that hold.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::OpId;

use super::arguments::{Aim, Arguments, Values};
use super::data::{Data, Scalars};
use super::discarding::{self, Uses};
use super::flags::Flags;
use super::pairs::{self, Gravity, Judgement, Meeting, Pair};
use super::replay::{self, Script, Touch};
use super::{Buffers, Kernel, Nesting, Race};
use crate::engine::moment::Moment;
use crate::engine::scenario::NOMINAL;
use crate::engine::term::{Origin, SymbolId};

/// For the blocks of one launch together: at least, and more for each warp at each site.
const LEAST_STEPS: u64 = 400_000;
const STEPS_FOR_A_REQUEST: u64 = 64;
/// A grid of more blocks has only its first two and its last played.
const MOST_BLOCKS: u64 = 64;
/// How many accesses that the first launch does not reach are steered to, and how many of those are played.
const MOST_AIMS: usize = 8;
const MOST_DETOURS: usize = 2;
const MOST_LEADS: usize = 4;

/// A race between a read and a write needs two of something, so 1 says nothing against it. One more
/// than the block's `threads` just takes a loop that they share into its second iteration.
fn to_confirm(threads: usize) -> impl Iterator<Item = Values> {
    let values = BTreeSet::from([1, 2, 5, 17, 65, threads as u64 + 1, NOMINAL]);
    values.into_iter().map(Values::All).chain([Values::Rising])
}

/// A block, the data that has values, and what those and the arguments are steered to.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Route {
    block: [u32; 3],
    scalars: Scalars,
    aim: Option<Aim>,
}

impl Route {
    fn has_data(&self) -> bool {
        self.scalars != Scalars::default()
    }
}

struct Candidate<'a> {
    meeting: Meeting<'a>,
    route: Route,
    values: Values,
}

struct Search<'a> {
    kernel: &'a Kernel<'a>,
    flags: &'a Flags,
    data: &'a Data<'a>,
    suspects: &'a FxHashSet<OpId>,
    moment: Moment<'a>,
    arguments: Arguments,
    /// Each with its axis.
    block_ids: Vec<(SymbolId, usize)>,
    block_bits: u64,
    blocks: Vec<[u32; 3]>,
    has_all_blocks: bool,
    /// For one launch.
    steps: u64,
    candidates: BTreeMap<Pair, Candidate<'a>>,
    unreached: FxHashSet<OpId>,
    /// Launches that may show more than those played have.
    leads: BTreeMap<(Scalars, Option<usize>), Route>,
}

/// The races among `suspects`, and the buffers that may have others.
pub(super) fn run(kernel: &Kernel<'_>, suspects: FxHashSet<OpId>) -> (Vec<Race>, Buffers) {
    if suspects.is_empty() {
        return Default::default();
    }
    let nesting = Nesting::new(kernel.descriptor);
    let (flags, data) = (Flags::new(kernel, &nesting), Data::new(kernel, &nesting));
    let mut search = Search::new(kernel, &flags, &data, &suspects);
    let mut undecided = search.first_launch();
    search.detours(&undecided);
    search.follow_leads();
    undecided.extend(search.candidates.keys().map(|it| kernel.manners[&it.0].binding));
    search.drop_discarded(&nesting);
    search.confirm();

    let races = std::mem::take(&mut search.candidates).into_values().map(|it| {
        search.launch(it.values, it.route);
        Race::new(kernel, &nesting, &search.moment, &it.meeting, it.route.block)
    });
    (races.collect(), undecided)
}

impl<'a> Search<'a> {
    fn new(
        kernel: &'a Kernel<'a>,
        flags: &'a Flags,
        data: &'a Data<'a>,
        suspects: &'a FxHashSet<OpId>,
    ) -> Self {
        let terms = &kernel.trace.terms;
        let block_ids = terms.symbols.iter_enumerated().filter_map(|(id, it)| match it.origin {
            Origin::Group { axis, .. } if it.values.count > 1 => Some((id, axis as usize)),
            _ => None,
        });
        let block_ids: Vec<_> = block_ids.collect();
        // Without a grid, only block 0 is sure to exist.
        let grid = kernel.descriptor.dispatch.grid;
        let [x, y, z] = grid.unwrap_or([1; 3]);
        let count = u64::from(x).saturating_mul(u64::from(y) * u64::from(z));
        let nth = |it: u32| [it % x, it / x % y, it / x / y];
        let requests = suspects.iter().map(|it| kernel.trace.sites[it].len() * terms.warps());
        Self {
            kernel,
            flags,
            data,
            suspects,
            moment: Moment::new(terms),
            arguments: Arguments::new(terms),
            block_bits: block_ids.iter().fold(0, |all, it| all | terms.bit_of(it.0)),
            block_ids,
            blocks: match count {
                ..=MOST_BLOCKS => (0..count as u32).map(nth).collect(),
                _ => vec![nth(0), nth(1), [x - 1, y - 1, z - 1]],
            },
            has_all_blocks: grid.is_some() && count <= MOST_BLOCKS,
            steps: LEAST_STEPS + STEPS_FOR_A_REQUEST * requests.sum::<usize>() as u64,
            candidates: BTreeMap::new(),
            unreached: suspects.clone(),
            leads: BTreeMap::new(),
        }
    }

    fn has_read(&self, symbol_bits: u64) -> bool {
        self.moment.read & symbol_bits != 0
    }

    /// Returns whether the steering, if there is any, got there.
    fn launch(&mut self, values: Values, Route { block, scalars, aim }: Route) -> bool {
        self.moment.give(scalars.into_iter().flatten());
        self.block_ids
            .iter()
            .for_each(|&(symbol, axis)| self.moment.set(symbol, block[axis].into()));
        self.arguments.take(&mut self.moment, values);
        aim.is_none_or(|it| self.arguments.steer(&mut self.moment, self.kernel.trace, it))
    }

    fn play(
        &mut self,
        suspects: &FxHashSet<OpId>,
        suspected: &[&Meeting<'a>],
        steps: u64,
    ) -> Judgement<'a> {
        let script = Script {
            kernel: self.kernel,
            flags: self.flags,
            data: self.data,
            suspects,
            argument_bits: self.arguments.bits,
            open_bits: if self.has_all_blocks { 0 } else { self.block_bits },
            // Half is for the playing, and half for judging that.
            deadline: self.moment.steps + steps / 2,
        };
        let run = replay::play(script, &mut self.moment);
        let script = Script { deadline: self.moment.steps + steps / 2, ..script };
        pairs::judge(script, &mut self.moment, run, suspected)
    }

    /// Plays the launch that has been set, and keeps the worst race of each pair.
    fn explore(
        &mut self,
        suspects: &FxHashSet<OpId>,
        (values, route): (Values, Route),
        steps: u64,
    ) -> Buffers {
        let judgement = self.play(suspects, &[], steps);
        self.unreached.retain(|it| !judgement.reached.contains(it));
        for (scalars, aim) in judgement.leads {
            let aim = Some(Aim::Access(aim));
            self.leads.entry((scalars, None)).or_insert(Route { scalars, aim, ..route });
        }
        for position in judgement.single_rounds.into_iter().filter(|_| route.block == [0; 3]) {
            let aim = Some(Aim::SecondIteration(position));
            self.leads.entry((route.scalars, Some(position))).or_insert(Route { aim, ..route });
        }
        // Arguments that were made to take a loop round say nothing of what is within one iteration.
        let is_shown = |Meeting { ends: [(a, _), (b, _)], .. }: &Meeting<'_>| {
            !matches!(route.aim, Some(Aim::SecondIteration(_))) || a.first_difference(b).is_some()
        };
        for (pair, meeting) in judgement.meetings.into_iter().filter(|it| is_shown(&it.1)) {
            if self.candidates.get(&pair).is_none_or(|it| it.meeting.gravity < meeting.gravity) {
                self.candidates.insert(pair, Candidate { meeting, route, values });
            }
        }
        judgement.undecided
    }

    /// The suspects that are in the same buffer as one of `ops`.
    fn beside(&self, ops: impl Iterator<Item = OpId>) -> FxHashSet<OpId> {
        let buffer = |op: OpId| self.kernel.manners[&op].binding;
        let buffers: Buffers = ops.map(buffer).collect();
        self.suspects.iter().copied().filter(|&it| buffers.contains(&buffer(it))).collect()
    }

    /// Returns the buffers for which it does not stand for every launch.
    fn first_launch(&mut self) -> Buffers {
        let (values, deadline, mut undecided) =
            (Values::All(NOMINAL), self.steps, Buffers::default());
        for block in self.blocks.clone() {
            let Some(left) = deadline.checked_sub(self.moment.steps) else {
                return self.suspects.iter().map(|it| self.kernel.manners[it].binding).collect();
            };
            let route = Route { block, ..Route::default() };
            self.launch(values, route);
            undecided.extend(self.explore(self.suspects, (values, route), left));
            if !self.has_read(self.block_bits) || undecided.is_empty() && !self.has_all_blocks {
                break;
            }
        }
        undecided
    }

    /// Plays other launches, for the accesses that the first did not reach.
    fn detours(&mut self, undecided: &Buffers) {
        let manners = &self.kernel.manners;
        let mut aims: Vec<_> = self
            .unreached
            .iter()
            .copied()
            .filter(|it| undecided.contains(&manners[it].binding))
            .collect();
        if !self.has_read(self.arguments.bits) {
            return;
        }
        aims.sort_unstable();
        aims.dedup_by_key(|it| &self.kernel.trace.sites[it][0].guard);
        let mut detours = 0;
        for aim in aims.into_iter().take(MOST_AIMS) {
            let (values, route) =
                (Values::All(NOMINAL), Route { aim: Some(Aim::Access(aim)), ..Route::default() });
            if detours < MOST_DETOURS && self.unreached.contains(&aim) && self.launch(values, route)
            {
                self.explore(&self.beside([aim].into_iter()), (values, route), self.steps);
                detours += 1;
            }
        }
    }

    /// Plays launches in which a loop goes round, or the scalars that kept a race in doubt have values.
    fn follow_leads(&mut self) {
        let mut followed = BTreeSet::new();
        while let Some((key, route)) =
            self.leads.pop_first().filter(|_| followed.len() < MOST_LEADS)
        {
            if !followed.insert(key) {
                continue;
            }
            let (values, suspects) = (Values::All(NOMINAL), self.suspects);
            self.launch(values, route);
            self.explore(suspects, (values, route), self.steps);
        }
    }

    fn drop_discarded(&mut self, nesting: &Nesting<'_>) {
        let (kernel, mut uses, mut known) = (self.kernel, None, FxHashMap::default());
        self.candidates.retain(|_, it| {
            // The load may be wanted only when the data keeps the store away.
            let rests_on_data = it.meeting.is_conditional() || it.route.has_data();
            !it.meeting.ends.iter().any(|(Touch { op, footprint, .. }, _)| {
                // A load that one thread alone makes is already behind the branch that picks that thread.
                (rests_on_data || footprint.threads.iter().nth(1).is_some())
                    && discarding::may_be_hoisted(kernel.descriptor, *op)
                    && !footprint.manner.is_volatile
                    && *known.entry((*op, rests_on_data)).or_insert_with(|| {
                        let uses = uses.get_or_insert_with(|| Uses::new(kernel.descriptor));
                        uses.may_discard(nesting, *op, rests_on_data)
                    })
            })
        });
    }

    /// Drops the races whose accesses come together, for some values of the arguments, and do not race.
    fn confirm(&mut self) {
        let has_arguments = self.has_read(self.arguments.bits);
        let (kernel, mut candidates) = (self.kernel, std::mem::take(&mut self.candidates));
        let routes = BTreeSet::from_iter(candidates.values().map(|it| it.route));
        for (route, values) in routes
            .into_iter()
            .flat_map(|route| to_confirm(kernel.trace.terms.threads).map(move |it| (route, it)))
        {
            let is_asked = |it: &Candidate<'_>| {
                let both_write = it.meeting.ends.iter().all(|it| it.0.footprint.manner.writes);
                it.route == route
                    && it.values != values
                    && (both_write || values != Values::All(1))
                    && (route.has_data()
                        || has_arguments && it.meeting.may_rest_on_arguments(kernel))
            };
            let asked: Vec<_> =
                candidates.values().filter(|it| is_asked(it)).map(|it| &it.meeting).collect();
            if asked.is_empty() {
                continue;
            }
            self.launch(values, route);
            let judgement =
                self.play(&self.beside(asked.iter().map(|it| it.pair().0)), &asked, self.steps);
            candidates.retain(|pair, it| {
                let least = it.meeting.gravity.min(Gravity::WithinWarp);
                !is_asked(it)
                    || !judgement.adjacent.contains(pair) && !judgement.is_cut_short
                    || judgement.meetings.values().any(|other| {
                        other.gravity >= least && other.lines(kernel) == it.meeting.lines(kernel)
                    })
            });
        }
        self.candidates = candidates;
    }
}
