//! Chooses the blocks and the values of open arguments to play, and keeps the races that hold.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::OpId;

use super::discarding::{self, Uses};
use super::flags::Flags;
use super::pairs::{self, Gravity, Judgement, Meeting, Pair};
use super::replay::{self, Script};
use super::{Buffers, Kernel, Nesting, Race};
use crate::engine::moment::Moment;
use crate::engine::scenario::{NOMINAL, Scenario, UNLIKE};
use crate::engine::term::{Origin, SymbolId};

/// For the blocks of the first launch together, and for each other launch.
const FIRST_STEPS: u64 = 600_000;
const LATER_STEPS: u64 = 100_000;
/// A grid of more blocks has only its first two and its last played.
const MOST_BLOCKS: u64 = 64;

/// What the open arguments are taken for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arguments {
    All(u64),
    /// Each is far above the one before, so that a range between two of them is not empty.
    Rising,
}

/// A later one is played only for the accesses that those before did not reach.
const TO_FIND: [Arguments; 3] = [Arguments::All(NOMINAL), Arguments::Rising, Arguments::All(2)];

/// A race between a read and a write needs two of something, so 1 says nothing against it.
const TO_CONFIRM: [Arguments; 7] = {
    use Arguments::{All, Rising};
    [All(1), All(2), All(5), All(17), All(65), All(NOMINAL), Rising]
};

struct Candidate<'a> {
    meeting: Meeting<'a>,
    block: [u32; 3],
    arguments: Arguments,
}

struct Search<'a> {
    kernel: &'a Kernel<'a>,
    flags: &'a Flags,
    moment: Moment<'a>,
    /// Those with more than one possible value.
    arguments: Vec<SymbolId>,
    block_ids: Vec<(SymbolId, usize)>,
    blocks: Vec<[u32; 3]>,
    has_all_blocks: bool,
}

/// The races among `suspects`, and the buffers that may have others.
pub(super) fn run(kernel: &Kernel<'_>, suspects: FxHashSet<OpId>) -> (Vec<Race>, Buffers) {
    if suspects.is_empty() {
        return Default::default();
    }
    let nesting = Nesting::new(kernel.descriptor);
    let flags = Flags::new(kernel, &nesting);
    let mut search = Search::new(kernel, &flags);
    let (mut candidates, mut undecided) = search.find(&suspects);
    undecided.extend(candidates.keys().map(|it| kernel.manners[&it.0].binding));

    let mut uses = None;
    let mut may_discard = |op: OpId| {
        discarding::may_be_hoisted(kernel.descriptor, op)
            && !kernel.manners[&op].is_volatile
            && uses.get_or_insert_with(|| Uses::new(kernel.descriptor)).may_discard(&nesting, op)
    };
    let ops: FxHashSet<OpId> = candidates.keys().flat_map(|it| [it.0, it.1]).collect();
    let discarded: FxHashSet<OpId> = ops.into_iter().filter(|&it| may_discard(it)).collect();
    candidates.retain(|pair, _| !discarded.contains(&pair.0) && !discarded.contains(&pair.1));
    search.confirm(&mut candidates, &suspects);

    let races = candidates.into_values().map(|it| {
        search.take(it.arguments);
        Race::new(kernel, &nesting, &search.moment, &it.meeting, it.block)
    });
    (races.collect(), undecided)
}

impl<'a> Search<'a> {
    fn new(kernel: &'a Kernel<'a>, flags: &'a Flags) -> Self {
        let (terms, mut arguments, mut block_ids) = (&kernel.trace.terms, Vec::new(), Vec::new());
        for (id, symbol) in terms.symbols.iter_enumerated().filter(|it| it.1.values.count > 1) {
            match symbol.origin {
                Origin::Undeclared(_) => arguments.push(id),
                Origin::Group { axis, .. } => block_ids.push((id, axis as usize)),
                _ => {}
            }
        }
        // Without a grid, only block 0 is sure to exist.
        let grid = kernel.descriptor.dispatch.grid;
        let [x, y, z] = grid.unwrap_or([1; 3]);
        let count = u64::from(x).saturating_mul(u64::from(y) * u64::from(z));
        let nth = |it: u32| [it % x, it / x % y, it / x / y];
        let blocks = match count {
            ..=MOST_BLOCKS => (0..count as u32).map(nth).collect(),
            _ => vec![nth(0), nth(1), [x - 1, y - 1, z - 1]],
        };
        let has_all_blocks = grid.is_some() && count <= MOST_BLOCKS;
        Self {
            kernel,
            flags,
            moment: Moment::new(terms),
            arguments,
            block_ids,
            blocks,
            has_all_blocks,
        }
    }

    fn bits(&self, symbols: impl Iterator<Item = SymbolId>) -> u64 {
        symbols.fold(0, |all, it| all | self.moment.terms.bit_of(it))
    }

    fn has_read_arguments(&self) -> bool {
        self.moment.read & self.bits(self.arguments.iter().copied()) != 0
    }

    fn take(&mut self, arguments: Arguments) {
        for (rank, &symbol) in (0..).zip(&self.arguments) {
            let near = match arguments {
                Arguments::All(value) => value,
                Arguments::Rising => UNLIKE + 2 * NOMINAL * rank,
            };
            let values = Scenario::near(near).root(&[self.moment.terms.symbols[symbol]]);
            self.moment.set(symbol, values[0].first);
        }
    }

    fn play(
        &mut self,
        block: [u32; 3],
        suspects: &FxHashSet<OpId>,
        suspected: &[&Meeting<'a>],
        steps: u64,
    ) -> Judgement<'a> {
        self.block_ids
            .iter()
            .for_each(|&(symbol, axis)| self.moment.set(symbol, block[axis].into()));
        let open_bits =
            if self.has_all_blocks { 0 } else { self.bits(self.block_ids.iter().map(|it| it.0)) };
        // Half is for the playing, and half for judging that.
        let deadline = self.moment.steps + steps / 2;
        let script =
            Script { kernel: self.kernel, flags: self.flags, suspects, open_bits, deadline };
        let run = replay::play(script, &mut self.moment);
        let script = Script { deadline: self.moment.steps + steps / 2, ..script };
        pairs::judge(script, &mut self.moment, run, suspected)
    }

    /// Those of `suspects` that are in the same buffer as one of `ops`.
    fn beside(
        &self,
        suspects: &FxHashSet<OpId>,
        ops: impl Iterator<Item = OpId>,
    ) -> FxHashSet<OpId> {
        let buffer = |op: OpId| self.kernel.manners[&op].binding;
        let buffers: Buffers = ops.map(buffer).collect();
        suspects.iter().copied().filter(|&it| buffers.contains(&buffer(it))).collect()
    }

    fn find(&mut self, suspects: &FxHashSet<OpId>) -> (BTreeMap<Pair, Candidate<'a>>, Buffers) {
        let (mut candidates, mut undecided) =
            (BTreeMap::<Pair, Candidate<'a>>::new(), Buffers::default());
        let (mut unreached, mut wanted) = (suspects.clone(), suspects.clone());
        for arguments in TO_FIND {
            self.take(arguments);
            let is_first = arguments == TO_FIND[0];
            let deadline = self.moment.steps + if is_first { FIRST_STEPS } else { LATER_STEPS };
            for block in self.blocks.clone() {
                let Some(left) = deadline.checked_sub(self.moment.steps) else {
                    undecided.extend(wanted.iter().map(|it| self.kernel.manners[it].binding));
                    break;
                };
                let judgement = self.play(block, &wanted, &[], left);
                unreached.retain(|it| !judgement.reached.contains(it));
                let is_settled = judgement.undecided.is_empty() && !self.has_all_blocks;
                undecided.extend(judgement.undecided.into_iter().filter(|_| is_first));
                for (pair, meeting) in judgement.meetings {
                    if candidates.get(&pair).is_none_or(|it| it.meeting.gravity < meeting.gravity) {
                        candidates.insert(pair, Candidate { meeting, block, arguments });
                    }
                }
                if is_settled
                    || self.moment.read & self.bits(self.block_ids.iter().map(|it| it.0)) == 0
                {
                    break;
                }
            }
            unreached.retain(|it| undecided.contains(&self.kernel.manners[it].binding));
            wanted = self.beside(suspects, unreached.iter().copied());
            if wanted.is_empty() || !self.has_read_arguments() {
                break;
            }
        }
        (candidates, undecided)
    }

    /// Drops the races whose accesses come together, for some values of the arguments, and do not race.
    fn confirm(
        &mut self,
        candidates: &mut BTreeMap<Pair, Candidate<'a>>,
        suspects: &FxHashSet<OpId>,
    ) {
        if !self.has_read_arguments() {
            return;
        }
        let blocks: std::collections::BTreeSet<_> =
            candidates.values().map(|it| it.block).collect();
        for (arguments, &block) in
            TO_CONFIRM.into_iter().flat_map(|it| blocks.iter().map(move |block| (it, block)))
        {
            let is_asked = |it: &&Candidate<'_>| {
                let both_write = it.meeting.ends.iter().all(|it| it.0.footprint.manner.writes);
                it.block == block
                    && it.arguments != arguments
                    && (both_write || arguments != Arguments::All(1))
            };
            let asked: Vec<_> =
                candidates.values().filter(is_asked).map(|it| &it.meeting).collect();
            if asked.is_empty() {
                continue;
            }
            self.take(arguments);
            let wanted = self.beside(suspects, asked.iter().map(|it| it.pair().0));
            let judgement = self.play(block, &wanted, &asked, LATER_STEPS);
            candidates.retain(|pair, it| {
                let least = it.meeting.gravity.min(Gravity::WithinWarp);
                !judgement.adjacent.contains(pair)
                    || judgement.meetings.get(pair).is_some_and(|it| it.gravity >= least)
            });
        }
    }
}
