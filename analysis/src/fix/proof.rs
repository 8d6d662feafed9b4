//! Proves facts about a kernel's accesses, for all data and every value of its parameters.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{KernelDescriptor, OpId, ValueId};

use crate::Target;
use crate::engine::scenario::Scenario;
use crate::engine::search::{Budget, Coverage, Query, Verdict, View, search};
use crate::engine::term::{TermId, Terms, Traits};
use crate::engine::trace::{Site, Trace};

pub(super) struct Prover {
    trace: Trace,
    budget: Budget,
}

impl Prover {
    /// The sites of each op in `watched` get the terms of its values.
    pub(super) fn new(
        descriptor: &KernelDescriptor,
        target: Target,
        watched: FxHashMap<OpId, Vec<ValueId>>,
    ) -> Self {
        let mut general = descriptor.clone();
        general.parameters.iter_mut().for_each(|parameter| parameter.value = None);
        Self {
            trace: Trace::watching(&general, target.warp_size, watched),
            budget: Budget::default(),
        }
    }

    /// Whether no lane that reaches `op` meets any of the conditions that `violations` makes.
    pub(super) fn never<const N: usize>(
        &mut self,
        op: OpId,
        violations: impl Fn(&mut Terms, &Site) -> [TermId; N],
    ) -> bool {
        let Trace { terms, sites } = &mut self.trace;
        let sites = sites.get(&op).map_or(&[][..], Vec::as_slice);
        sites.iter().all(|site| {
            violations(terms, site).into_iter().all(|violation| {
                let mut guard = site.guard.clone();
                guard.require(terms, violation);
                let query = Query {
                    terms,
                    guard: &guard,
                    watched: &[],
                    scenario: Scenario::FREE,
                    siblings: sites.len(),
                };
                guard.is_dead()
                    || !guard.has(terms, Traits::GUESSED)
                        && search(&query, &mut self.budget, &mut |_: &View<'_>| Verdict::Stop)
                            .coverage
                            == Coverage::Full
            })
        })
    }
}
