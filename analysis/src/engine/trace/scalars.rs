//! Data that every thread of a block loads from one place, such as the length of its row.

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::{KernelDescriptor, OpId, OpKind};

use super::Trace;
use crate::engine::term::{Origin, TermId, Traits};

impl Trace {
    /// The loads that `term` is worked out from, if it is the same in every thread of a block for
    /// as long as what they read does not change.
    pub(crate) fn block_wide_loads(
        &self,
        descriptor: &KernelDescriptor,
        term: TermId,
    ) -> Option<Vec<OpId>> {
        let parting =
            Traits::THREADED | Traits::OPAQUE_DATA | Traits::GUESSED | Traits::APPROXIMATE;
        let (terms, mut pending) = (&self.terms, vec![term]);
        let mut loads = FxHashSet::default();
        while let Some(term) = pending.pop() {
            if terms.has(term, parting) {
                return None;
            }
            for part in terms.reachable(term, |it| terms.has(it, Traits::DATA)) {
                if let Some(Origin::Data(op)) =
                    terms[part].node.symbol().map(|it| terms.symbols[it].origin)
                    && loads.insert(op)
                {
                    // The lanes of a warp agree on the value. Whether warps do is up to the address.
                    matches!(descriptor.ops[op].kind, OpKind::Load(_)).then_some(())?;
                    pending.extend(self.sites.get(&op)?.iter().map(|it| it.places[0].index));
                }
            }
        }
        Some(loads.into_iter().collect())
    }
}
