//! A sample of a buffer's requests, on which hundreds of layouts can be ranked quickly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{KernelDescriptor, OpId};

use super::Layout;
use crate::audit::{AccessKind, KernelAudit, request};
use crate::engine::budget::{Budget, Proving};
use crate::engine::scenario::{NOMINAL, Pin, Scenario, UNLIKE};
use crate::engine::search::{Query, Verdict, View, search};
use crate::engine::term::Traits;
use crate::engine::trace::Trace;
use crate::machine::cost::{Cost, Model, Request, Rule};
use crate::machine::mask::lanes_of;

const REQUESTS_PER_ACCESS: usize = 1024;

/// So many requests rank the layouts. The best are then held against all.
const MOST_RANKED: usize = 48;
/// Of the iterations of a loop that was walked.
const MOST_SITES: usize = 64;

const UNCHANGED: Layout = Layout::Swizzle { every: 1, mask: 0 };

pub(super) struct Sample {
    /// The most wasteful first, since those tell layouts apart soonest.
    entries: Vec<Entry>,
    /// Their excess wavefronts as the buffer is.
    pub excess: f64,
    element_bytes: i64,
}

struct Entry {
    model: Model,
    /// Its addresses are in elements.
    request: Request,
    /// How many requests it stands for.
    weight: f64,
    /// A layout under which it costs more would be refused.
    ceiling: u32,
}

/// Where requests are taken from.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub descriptor: &'a KernelDescriptor,
    pub trace: &'a Trace,
    /// Its own op for one of the audit's.
    pub op: &'a dyn Fn(OpId) -> OpId,
}

/// How the accesses that the assembler merges are costed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Width {
    Merged,
    /// For a layout that parts them.
    AsWritten,
}

impl Source<'_> {
    /// Some requests of an access, each with how often it was seen.
    fn requests(&self, op: OpId, position: usize, budget: &Budget) -> FxHashMap<Request, usize> {
        let (terms, mut counts) = (&self.trace.terms, FxHashMap::default());
        let sites = self.trace.sites.get(&op).map_or(&[][..], Vec::as_slice);
        budget.admit_access();
        for site in sites.iter().step_by(sites.len().div_ceil(MOST_SITES).max(1)) {
            let watched = &[site.places[position].index];
            // Lanes on one address stay together under every layout.
            if !terms.has(watched[0], Traits::VARYING) {
                continue;
            }
            // The access is reached, so the conditions that leave its lanes alone can hold.
            let factors = (sites.len() == 1).then(|| site.guard.factors(terms, watched[0]));
            let guard = factors.as_ref().map_or(&site.guard, |[own, _]| own);
            // A layout must not rest on data that is a round number.
            let data = if terms.has(watched[0], Traits::DATA) {
                &[NOMINAL, UNLIKE][..]
            } else {
                &[NOMINAL]
            };
            for &data in data {
                let scenario =
                    Scenario::Possible { undeclared: Pin::Near(NOMINAL), data: Pin::Near(data) };
                let query = Query { terms, guard, watched, scenario, siblings: sites.len() };
                let mut room = (REQUESTS_PER_ACCESS / sites.len()).max(terms.warps());
                search(&query, budget, &mut |view: &View<'_>| {
                    if view.watched(0).unknown & view.active != 0 {
                        return Verdict::Stop;
                    }
                    if let Some(split) = view.frame().enumerate(&view.watched(0).motion) {
                        return Verdict::Split(split);
                    }
                    *counts.entry(request(view.watched(0), view.active, 0, 1)).or_default() +=
                        view.copies as usize;
                    room -= 1;
                    if room == 0 { Verdict::Stop } else { Verdict::Settled }
                });
            }
        }
        counts
    }
}

impl Sample {
    /// `audit` is of one buffer. Its accesses without figures have no say.
    pub(super) fn new(source: Source<'_>, audit: &KernelAudit, width: Width) -> Self {
        let mut sample = Self { entries: Vec::new(), excess: 0.0, element_bytes: 1 };
        let Some(binding) = audit.accesses.first().map(|access| access.binding) else {
            return sample;
        };
        let descriptor = source.descriptor;
        sample.element_bytes = descriptor.bindings[binding].element.bytes().unwrap_or(1).into();
        let budget = Budget::new(Proving::None);
        let has_totals = super::total(audit).is_some();
        let is_audited = descriptor.dispatch.workgroup == audit.workgroup;
        for report in &audit.accesses {
            let op = (source.op)(report.op);
            let accesses = descriptor.ops[op].kind.accesses();
            let position = accesses.iter().position(|it| it.binding == binding);
            let (Some(figures), Some(position)) = (&report.figures, position) else { continue };
            let written = accesses[position].bytes().unwrap_or(figures.model.bytes);
            let model = match width {
                Width::Merged if report.merged_into.is_some() => continue,
                Width::AsWritten if written != figures.model.bytes => {
                    let service = audit.target.service(written, report.kind == AccessKind::Load);
                    let rule = Rule::Banks { service, shares_words: true };
                    Model { rule, bytes: written, ..figures.model }
                }
                _ => figures.model,
            };
            let mut counts = source.requests(op, position, &budget);
            if is_audited && model == figures.model {
                // A sample may miss the worst.
                let mut worst = figures.request();
                worst.addresses.iter_mut().for_each(|it| *it /= sample.element_bytes);
                counts.entry(worst).or_insert(1);
            }
            let seen = counts.values().sum::<usize>() as f64;
            // The totals of merged accesses are all with the first.
            let first =
                report.merged_into.and_then(|op| audit.accesses.iter().find(|it| it.op == op));
            let totals = first.unwrap_or(report).figures.as_ref().and_then(|it| it.estimate);
            let share = totals.map_or(1.0, |totals| totals.requests.max(f64::MIN_POSITIVE) / seen);
            // A layout may part a merged access, and then it is costed differently.
            let is_capped = is_audited && !has_totals && written == figures.model.bytes;
            let ceiling = if is_capped { figures.largest } else { u32::MAX };
            // A merged access starts at a multiple of its width, and its first part may not.
            let elements = i64::from(model.bytes) / sample.element_bytes;
            sample.entries.extend(counts.into_iter().map(|(mut request, count)| {
                if model.bytes != written {
                    request.addresses.iter_mut().for_each(|it| *it &= -elements);
                }
                Entry { model, request, weight: count as f64 * share, ceiling }
            }));
        }
        let element_bytes = sample.element_bytes;
        let excess = |it: &Entry| it.excess(it.cost(UNCHANGED, element_bytes));
        sample.entries.sort_by_cached_key(|it| Reverse(excess(it).to_bits()));
        sample.excess = sample.entries.iter().map(excess).sum();
        sample
    }

    /// Whether an audit might find that `layout` is worth having. The sampled requests do happen,
    /// so it will find them to cost as much at least.
    pub(super) fn is_promising(&self, layout: Layout, ways_before: u32) -> bool {
        // It takes a half, but this is only a sample.
        const SHARE_LEFT: f64 = 0.75;
        self.under(layout, ways_before)
            .is_some_and(|(ways, excess)| ways < ways_before || excess < SHARE_LEFT * self.excess)
    }

    /// The most ways and the excess that `layout` leaves, unless it leaves over `most_ways` or
    /// harms an access that nothing makes up for.
    pub(super) fn under(&self, layout: Layout, most_ways: u32) -> Option<(u32, f64)> {
        self.entries.iter().try_fold((1, 0.0), |(ways, excess), entry| {
            let cost = entry.cost(layout, self.element_bytes);
            (cost.ways() <= most_ways && cost.actual <= entry.ceiling)
                .then(|| (cost.ways().max(ways), excess + entry.excess(cost)))
        })
    }

    /// Their wavefronts with no conflict.
    pub(super) fn ideal(&self) -> f64 {
        let ideal =
            |it: &Entry| it.weight * f64::from(it.cost(UNCHANGED, self.element_bytes).ideal);
        self.entries.iter().map(ideal).sum()
    }

    /// As the buffer is.
    pub(super) fn ways(&self) -> u32 {
        let ways = self.entries.iter().map(|it| it.cost(UNCHANGED, self.element_bytes).ways());
        ways.max().unwrap_or(1)
    }

    /// The layouts by rising excess. Among equals, the earlier comes first. Only the one that is
    /// ahead is costed further.
    pub(super) fn ranked(&self, layouts: Vec<Layout>) -> impl Iterator<Item = Layout> {
        // Each layout's excess so far, and how many entries that covers.
        let stride = self.entries.len().div_ceil(MOST_RANKED).max(1);
        let mut progress = vec![(0.0, 0); layouts.len()];
        let mut race: BinaryHeap<_> = (0..layouts.len()).map(|it| Reverse((0, it))).collect();
        std::iter::from_fn(move || {
            loop {
                let mut leader = race.peek_mut()?;
                let Reverse((_, position)) = *leader;
                let (excess, done) = &mut progress[position];
                let Some(entry) = self.entries.get(*done) else {
                    PeekMut::pop(leader);
                    return Some(layouts[position]);
                };
                let cost = entry.cost(layouts[position], self.element_bytes);
                (*excess, *done) = (*excess + entry.excess(cost), *done + stride);
                // The last bits of a sum must not put a later layout ahead of its equal.
                *leader = Reverse(((*excess as f32).to_bits(), position));
            }
        })
    }
}

impl Entry {
    fn cost(&self, layout: Layout, element_bytes: i64) -> Cost {
        let mut moved = self.request.clone();
        for lane in lanes_of(moved.active) {
            let element = layout.apply(moved.addresses[lane] as u64);
            moved.addresses[lane] = (element as i64).wrapping_mul(element_bytes);
        }
        self.model.cost(&moved)
    }

    fn excess(&self, cost: Cost) -> f64 {
        self.weight * f64::from(cost.actual - cost.ideal)
    }
}
