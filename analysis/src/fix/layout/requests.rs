//! A sample of a buffer's requests, on which hundreds of layouts can be ranked quickly.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::KernelDescriptor;

use super::{Layout, uses};
use crate::Target;
use crate::audit::{KernelAudit, request};
use crate::cost::{Cost, Model, Request};
use crate::engine::scenario::{NOMINAL, Scenario};
use crate::engine::search::{Budget, Query, Verdict, View, search};
use crate::engine::term::Traits;
use crate::engine::trace::Trace;
use crate::mask::lanes_of;

const REQUESTS_PER_ACCESS: usize = 1024;

pub(super) struct Sample {
    /// Each with how often it stands for, and with its addresses in elements.
    requests: Vec<(Model, Request, f64)>,
    element_bytes: i64,
}

impl Sample {
    /// `audit` is of one buffer. Its accesses without figures have no say.
    pub(super) fn new(descriptor: &KernelDescriptor, target: Target, audit: &KernelAudit) -> Self {
        let mut sample = Self { requests: Vec::new(), element_bytes: 1 };
        let Some(binding) = audit.accesses.first().map(|access| access.binding) else {
            return sample;
        };
        sample.element_bytes = descriptor.bindings[binding].element.bytes().unwrap_or(1).into();
        let Trace { terms, sites } = &Trace::new(descriptor, target.warp_size);
        let mut budget = Budget::default();
        for ((op, position, _), report) in
            uses(descriptor, binding).into_iter().zip(&audit.accesses)
        {
            let (Some(figures), Some(sites)) = (&report.figures, sites.get(&op)) else { continue };
            // Lanes on one address stay together under every layout.
            if !sites.iter().any(|it| terms.has(it.places[position].index, Traits::VARYING)) {
                continue;
            }
            let mut counts: FxHashMap<Request, usize> = FxHashMap::default();
            for site in sites {
                let mut room = (REQUESTS_PER_ACCESS / sites.len()).max(terms.warps());
                let watched = &[site.places[position].index];
                // The access is reached, so the conditions that leave its lanes alone can hold.
                let [own, _] = site.guard.factors(terms, watched[0]);
                let query = Query {
                    terms,
                    guard: if sites.len() == 1 { &own } else { &site.guard },
                    watched,
                    scenario: Scenario::near(NOMINAL),
                    siblings: sites.len(),
                };
                search(&query, &mut budget, &mut |view: &View<'_>| {
                    if let Some(split) = view.frame().enumerate(&view.watched(0).motion) {
                        return Verdict::Split(split);
                    }
                    *counts.entry(request(view.watched(0), view.active, 0, 1)).or_default() +=
                        view.copies as usize;
                    room -= 1;
                    if room == 0 { Verdict::Stop } else { Verdict::Settled }
                });
            }
            let seen = counts.values().sum::<usize>() as f64;
            let share = figures
                .estimate
                .map_or(1.0, |totals| totals.requests.max(f64::MIN_POSITIVE) / seen);
            sample.requests.extend(
                counts
                    .into_iter()
                    .map(|(request, count)| (figures.model, request, count as f64 * share)),
            );
        }
        sample
    }

    /// The cost of each request under `layout`, and how often it is made.
    fn costs(&self, layout: Layout) -> impl Iterator<Item = (Cost, f64)> {
        self.requests.iter().map(move |(model, request, weight)| {
            let mut moved = request.clone();
            for lane in lanes_of(request.active) {
                moved.addresses[lane] = (layout.place(request.addresses[lane] as u64) as i64)
                    .wrapping_mul(self.element_bytes);
            }
            (model.cost(&moved), *weight)
        })
    }

    /// The excess wavefronts under `layout`, unless they reach `bound`.
    fn excess(&self, layout: Layout, bound: f64) -> Option<f64> {
        self.costs(layout).try_fold(0.0, |excess, (cost, weight)| {
            Some(excess + weight * f64::from(cost.actual - cost.ideal))
                .filter(|&excess| excess < bound)
        })
    }

    /// The sampled requests do happen, so an audit will find at least this many ways.
    pub(super) fn ways(&self, layout: Layout) -> u32 {
        self.costs(layout).map(|(cost, _)| cost.ways()).max().unwrap_or(1)
    }

    /// Whether an audit might find that `layout` is worth having.
    pub(super) fn is_promising(&self, layout: Layout, ways_before: u32) -> bool {
        const UNCHANGED: Layout = Layout::Swizzle { shift: 0, mask: 0 };
        // Half would do, but this is only a sample.
        let bound = self.excess(UNCHANGED, f64::INFINITY).unwrap_or(0.0) * 0.75;
        match self.ways(layout).cmp(&ways_before) {
            Ordering::Less => true,
            Ordering::Equal => self.excess(layout, bound).is_some(),
            Ordering::Greater => false,
        }
    }

    /// The `count` layouts with the least excess. Among equals, the earlier wins.
    pub(super) fn best(&self, layouts: Vec<Layout>, count: usize) -> Vec<Layout> {
        let mut best: Vec<(f64, Layout)> = Vec::new();
        for layout in layouts {
            let bound = best.get(count - 1).map_or(f64::INFINITY, |it| it.0);
            if let Some(excess) = self.excess(layout, bound) {
                // Rounding must not put a later layout ahead of its equal.
                best.insert(
                    best.partition_point(|it| it.0 <= excess * (1.0 + 1e-9)),
                    (excess, layout),
                );
                best.truncate(count);
            }
        }
        best.into_iter().map(|(_, layout)| layout).collect()
    }
}
