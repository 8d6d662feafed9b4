//! Chooses the blocks and the launches to play, and keeps the races that hold.

mod doubts;
mod leads;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::OpId;

use super::arguments::{Aim, Arguments, Values};
use super::data::{Data, Scalars};
use super::flags::Flags;
use super::meeting::{Meeting, Pair};
use super::pairs::{self, Judgement};
use super::replay::{self, Script};
use super::{Buffers, Kernel, Nesting, Race};
use crate::engine::moment::Moment;
use crate::engine::scenario::NOMINAL;
use crate::engine::term::{Origin, SymbolId};
use leads::Lead;

/// For the blocks of one launch together: at least, and more for each warp at each site.
const LEAST_STEPS: u64 = 400_000;
const STEPS_FOR_A_REQUEST: u64 = 64;
/// A grid of more blocks has only its first two and its last played.
const MOST_BLOCKS: u64 = 64;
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
    leads: Vec<(Lead, Values, Route)>,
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
    search.follow_leads(&undecided);
    undecided.extend(search.candidates.keys().map(|it| kernel.manners[&it.0].binding));
    search.drop_discarded(&nesting);
    search.confirm();

    let races = std::mem::take(&mut search.candidates).into_values().map(|it| {
        search.launch(it.values, it.route);
        it.meeting.switches.iter().for_each(|&(symbol, bits)| search.moment.set(symbol, bits));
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
            arguments: Arguments::new(kernel),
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
            leads: Vec::new(),
        }
    }

    fn has_read(&self, symbol_bits: u64) -> bool {
        self.moment.read & symbol_bits != 0
    }

    /// Returns whether the steering, if there is any, got there.
    fn launch(&mut self, values: Values, Route { block, scalars, aim }: Route) -> bool {
        self.block_ids
            .iter()
            .for_each(|&(symbol, axis)| self.moment.set(symbol, block[axis].into()));
        self.arguments.take(&mut self.moment, values, scalars);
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
        self.note_leads(&judgement, (values, route));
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
}
