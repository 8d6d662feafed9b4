//! Evaluates the lanes at any op, for the rules whose shape alone does not decide.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{MemoryOrdering, Op, OpId, OpKind, ValueId, Values};

use super::Context;
use crate::engine::budget::Budget;
use crate::engine::scenario::Scenario;
use crate::engine::search::{Coverage, Query, Verdict, View, search};
use crate::engine::term::Terms;
use crate::engine::trace::{Purpose, Site, Trace};

pub(crate) struct Probes {
    pub terms: Terms,
    pub sites: FxHashMap<OpId, Vec<Site>>,
    budget: Budget,
}

impl Probes {
    /// Besides the accesses, each op in `probed` gets sites, which watch its value if it has one.
    pub(crate) fn new(context: &Context<'_>, probed: FxHashMap<OpId, Option<ValueId>>) -> Self {
        // A trace notes who reaches a barrier and is not otherwise changed by one.
        let mut marked = context.descriptor.clone();
        let (mut markers, mut watched) = (Vec::new(), FxHashMap::default());
        for block in &mut marked.blocks {
            for op in std::mem::take(block) {
                if let Some(&value) = probed.get(&op) {
                    let kind = OpKind::Barrier(MemoryOrdering::Relaxed);
                    let marker = marked.ops.push(Op { kind, results: Values::new() });
                    block.push(marker);
                    markers.push((op, marker));
                    watched.insert(marker, Vec::from_iter(value));
                }
                block.push(op);
            }
        }
        let Trace { terms, mut sites, .. } = Trace::new(
            &marked,
            context.target.warp_size,
            Purpose { watched, ..Purpose::default() },
        );
        for (op, marker) in markers {
            let own = sites.remove(&marker).unwrap_or_default();
            sites.insert(op, own);
        }
        Self { terms, sites, budget: Budget::default() }
    }

    /// Shows `visit` the warps that reach `op`, watching an access's address or else the probed
    /// value. Returns the least coverage of any site.
    pub(crate) fn search(
        &mut self,
        op: OpId,
        scenario: Scenario,
        mut visit: impl FnMut(&Terms, &Site, &View<'_>) -> Verdict,
    ) -> Coverage {
        let (terms, sites) = (&self.terms, self.sites.get(&op).map_or(&[][..], Vec::as_slice));
        let mut coverage = Coverage::Full;
        for site in sites {
            let address = site.places.first().map(|place| std::slice::from_ref(&place.address));
            let watched = address.unwrap_or(&site.watched);
            let query =
                Query { terms, guard: &site.guard, watched, scenario, siblings: sites.len() };
            let mut visitor = |view: &View<'_>| visit(terms, site, view);
            coverage = coverage.max(search(&query, &self.budget, &mut visitor).coverage);
            if coverage == Coverage::Stopped {
                break;
            }
        }
        coverage
    }

    pub(crate) fn is_reached(&mut self, op: OpId) -> bool {
        self.search(op, Scenario::FREE, |_, _, _| Verdict::Stop) == Coverage::Stopped
    }
}
