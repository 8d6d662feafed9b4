//! Clears most buffers without running the kernel in order.
//!
//! A *region* is all the code that is connected without passing a barrier of the whole block. Two
//! accesses can race only within one. A guard on anything open is taken to pass, so what is shown
//! here holds for every launch.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{BlockId, KernelDescriptor, OpId, OpKind};

use super::shadow::{Footprint, Shadow};
use super::{Buffers, Kernel, manner};
use crate::engine::moment::Moment;
use crate::engine::term::{TermId, Traits};
use crate::engine::trace::Site;

/// A site whose address takes more values than this is left to the replay.
const MOST_POINTS: u64 = 256;
const MOST_STEPS: u64 = 400_000;

/// The accesses that may race.
pub(super) fn suspects(kernel: &Kernel<'_>) -> FxHashSet<OpId> {
    let mut regions = Regions {
        kernel,
        parents: vec![0, 1],
        targets: FxHashMap::default(),
        accesses: Vec::new(),
    };
    regions.block(KernelDescriptor::ENTRY, 0);
    let manners = &kernel.manners;
    let copied: Buffers = manners.values().filter(|it| it.is_copy).map(|it| it.binding).collect();
    let mut groups: BTreeMap<_, Vec<OpId>> = BTreeMap::new();
    for (op, region) in std::mem::take(&mut regions.accesses) {
        // A copy goes on across barriers.
        let binding = manners[&op].binding;
        let region = (!copied.contains(&binding)).then(|| regions.root(region));
        groups.entry((binding, region)).or_default().push(op);
    }
    let (mut moment, mut shadow) = (Moment::new(&kernel.trace.terms), Shadow::default());
    let mut may_race = |ops: &Vec<OpId>| {
        let mut footprints = Vec::new();
        let mut sites =
            ops.iter().flat_map(|op| kernel.trace.sites[op].iter().map(move |it| (*op, it)));
        !sites.all(|(op, site)| spread(kernel, &mut moment, op, site, &mut footprints))
            || shadow.mark(&Vec::from_iter(&footprints))
    };
    let conflicting =
        groups.into_values().filter(|ops| manner::any_conflict(ops.iter().map(|it| &manners[it])));
    conflicting.filter(|ops| may_race(ops)).flatten().collect()
}

/// Adds the site's footprint at each iteration that its address depends on, if that can be done.
fn spread(
    kernel: &Kernel<'_>,
    moment: &mut Moment<'_>,
    op: OpId,
    site: &Site,
    footprints: &mut Vec<Footprint>,
) -> bool {
    let (terms, index) = (moment.terms, site.places[0].index);
    let symbols = site.iterations.iter().filter_map(|it| it.symbol);
    let symbols: Vec<_> =
        symbols.filter(|&it| terms.may_have(terms[index].symbol_bits, it)).collect();
    let bits = symbols.iter().fold(0, |all, &it| all | terms.bit_of(it));
    let is_fixed = |term: TermId| {
        terms[term].symbol_bits & !bits == 0 && !terms.has(term, Traits::OPEN | Traits::GUESSED)
    };
    let counts = || symbols.iter().map(|&it| terms.symbols[it].values.count);
    let points = counts().fold(1, u64::saturating_mul);
    if !is_fixed(index) || points > MOST_POINTS {
        return false;
    }
    for mut point in 0..points {
        for (&symbol, count) in symbols.iter().zip(counts()) {
            moment.set(symbol, point % count);
            point /= count;
        }
        let threads = moment.passing(site.guard.parts().filter(|&it| is_fixed(it))).possibly;
        let footprint =
            Footprint::new(kernel, kernel.manners[&op], (index, moment.column(index)), threads);
        moment.steps += footprint.cost(terms.warps());
        if !footprint.is_measurable() || moment.steps > MOST_STEPS {
            return false;
        }
        footprints.push(footprint);
    }
    true
}

/// Joins the stretches between barriers as control flow does.
struct Regions<'a> {
    kernel: &'a Kernel<'a>,
    /// A forest with a tree for each region.
    parents: Vec<usize>,
    /// Where a `continue` (with `true`) or a `break` leads.
    targets: FxHashMap<(OpId, bool), usize>,
    accesses: Vec<(OpId, usize)>,
}

impl Regions<'_> {
    /// Threads may meet at different lenient barriers, so the code after all of those is one region.
    const AFTER_LENIENT: usize = 1;

    /// Returns the region at its end, unless no thread gets there.
    fn block(&mut self, block: BlockId, mut region: usize) -> Option<usize> {
        let descriptor = self.kernel.descriptor;
        for &op in &descriptor.blocks[block] {
            region = match descriptor.ops[op].kind {
                OpKind::Barrier(_) => match descriptor.barrier(op).filter(|it| it.joins_block()) {
                    Some(barrier) if barrier.is_lenient => Self::AFTER_LENIENT,
                    Some(_) => {
                        self.parents.push(self.parents.len());
                        self.parents.len() - 1
                    }
                    None => region,
                },
                OpKind::If { then, otherwise, .. } => {
                    let ends = [
                        self.block(then, region),
                        otherwise.map_or(Some(region), |it| self.block(it, region)),
                    ];
                    self.join(ends)?
                }
                OpKind::Block { body, .. } => {
                    let ends = [self.block(body, region), self.targets.remove(&(op, false))];
                    self.join(ends)?
                }
                ref kind @ (OpKind::For { body, .. } | OpKind::Loop(body)) => {
                    let end = self.block(body, region);
                    let [again, left] = [true, false].map(|it| self.targets.remove(&(op, it)));
                    let head = self.join([Some(region), end, again]);
                    self.join([head.filter(|_| matches!(kind, OpKind::For { .. })), left])?
                }
                ref kind @ (OpKind::Break(target) | OpKind::Continue(target)) => {
                    let earlier =
                        self.targets.insert((target, matches!(kind, OpKind::Continue(_))), region);
                    self.join([earlier, Some(region)]);
                    return None;
                }
                OpKind::Return | OpKind::Trap { .. } => return None,
                ref kind => {
                    if !kind.accesses().is_empty()
                        && self.kernel.manners.contains_key(&op)
                        && self.kernel.trace.sites.contains_key(&op)
                    {
                        self.accesses.push((op, region));
                    }
                    region
                }
            };
        }
        Some(region)
    }

    fn join<const N: usize>(&mut self, regions: [Option<usize>; N]) -> Option<usize> {
        regions.into_iter().flatten().reduce(|a, b| {
            let (a, b) = (self.root(a), self.root(b));
            self.parents[a.max(b)] = a.min(b);
            a.min(b)
        })
    }

    fn root(&mut self, mut region: usize) -> usize {
        while self.parents[region] != region {
            self.parents[region] = self.parents[self.parents[region]];
            region = self.parents[region];
        }
        region
    }
}
