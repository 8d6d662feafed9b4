//! Data that every thread of a block loads from one place, such as the length of its row.

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::{BindingId, KernelDescriptor, OpKind};

use super::Trace;
use crate::engine::term::{Origin, TermId, Traits};

impl Trace {
    /// The buffers that `term` is worked out from, if it is the same in every thread of a block for
    /// as long as those do not change.
    pub(crate) fn block_wide_sources(
        &self,
        descriptor: &KernelDescriptor,
        term: TermId,
    ) -> Option<Vec<BindingId>> {
        let parting =
            Traits::THREADED | Traits::OPAQUE_DATA | Traits::GUESSED | Traits::APPROXIMATE;
        let (terms, mut pending) = (&self.terms, vec![term]);
        let (mut seen, mut sources) = (FxHashSet::default(), Vec::new());
        while let Some(term) = pending.pop() {
            if terms.has(term, parting) {
                return None;
            }
            for part in terms.reachable(term, |it| terms.has(it, Traits::DATA)) {
                if let Some(Origin::Data(op)) =
                    terms[part].node.symbol().map(|it| terms.symbols[it].origin)
                    && seen.insert(op)
                {
                    // The lanes of a warp agree on the value. Whether warps do is up to the address.
                    let OpKind::Load(access) = &descriptor.ops[op].kind else { return None };
                    sources.push(access.binding);
                    pending.extend(self.sites.get(&op)?.iter().map(|it| it.places[0].index));
                }
            }
        }
        Some(sources)
    }
}
