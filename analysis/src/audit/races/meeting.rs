//! Two threads that race, as one run shows them.

use warpsight_syntax::descriptor::{BinaryOp, OpId};

use super::Kernel;
use super::replay::Touch;
use crate::engine::term::{Period, SymbolId, TermId, Terms, Traits};

/// What two threads that meet amount to, from the least to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gravity {
    /// They are lanes of one warp, in code that counts on those keeping in step.
    InStep,
    WithinWarp,
    AcrossWarps,
}

/// Two threads that race. The first access starts earlier in the run.
#[derive(Clone)]
pub(super) struct Meeting<'a> {
    pub ends: [(Touch<'a>, usize); 2],
    pub byte: u64,
    pub gravity: Gravity,
    /// Arguments that only a test of data has, with the bits that let it pass.
    pub switches: Vec<(SymbolId, u64)>,
}

/// The lesser op first.
pub(super) type Pair = (OpId, OpId);

impl Meeting<'_> {
    pub(super) fn pair(&self) -> Pair {
        pair(&self.ends[0].0, &self.ends[1].0)
    }

    pub(super) fn lines(&self, kernel: &Kernel<'_>) -> Pair {
        let [a, b] = self.ends.each_ref().map(|it| kernel.line_of(it.0.op));
        (a.min(b), a.max(b))
    }

    /// Whether one of its threads makes its access only for some data.
    pub(super) fn is_conditional(&self) -> bool {
        self.ends.iter().any(|(touch, thread)| !touch.sure.contains(*thread))
    }

    /// The depth of the loop that has to go round for its lines to meet as they do. None has to if
    /// an address moves on with it: `rows[warp][k]` then meets the next row by going too far.
    pub(super) fn needed_loop(&self, terms: &Terms) -> Option<usize> {
        let [a, b] = self.ends.each_ref().map(|it| &it.0);
        let repeats = |depth: usize, Touch { site, .. }: &Touch<'_>| {
            site.iterations[depth].symbol.is_none_or(|symbol| {
                let mut period = Period::new(terms, symbol);
                period.include(site.places[0].index);
                period.length().is_some()
            })
        };
        a.first_difference(b).filter(|&depth| repeats(depth, a) && repeats(depth, b))
    }

    /// Whether an argument is in one address and not in the other, as in `s[t]` and `s[t + n / 2]`.
    pub(super) fn is_lopsided(&self, kernel: &Kernel<'_>) -> bool {
        let [a, b] = self.ends.each_ref().map(|it| it.0.site.places[0].index);
        let terms = &kernel.trace.terms;
        terms.has(a, Traits::UNDECLARED) != terms.has(b, Traits::UNDECLARED)
    }

    /// Whether an argument says which thread makes an access, as in `if (t == n - 1)`.
    pub(super) fn has_chosen_thread(&self, terms: &Terms) -> bool {
        let tests: Vec<_> = self.ends.iter().flat_map(|it| it.0.site.guard.parts()).collect();
        let is_mixed =
            |it: TermId| terms[it].traits.contains(Traits::THREADED | Traits::UNDECLARED);
        let is_equality = |it: TermId| {
            [BinaryOp::Equal, BinaryOp::NotEqual]
                .iter()
                .any(|&op| terms.as_binary(it, op).is_some())
        };
        terms.reachable_from(&tests, is_mixed).into_iter().any(is_equality)
    }

    /// Whether an open argument may decide more than that its two lines run.
    pub(super) fn may_rest_on_arguments(&self, kernel: &Kernel<'_>) -> bool {
        let terms = &kernel.trace.terms;
        let is_steered = |Touch { op, site, footprint, .. }: &Touch<'_>| {
            let is_unrolled = || {
                let is_copy = |&it: &OpId| it != *op && kernel.line_of(it) == kernel.line_of(*op);
                site.iterations.iter().any(|it| it.walked > 0) || kernel.manners.keys().any(is_copy)
            };
            let open = || site.guard.parts().filter(|&it| terms.has(it, Traits::UNDECLARED));
            let open_bits = open().fold(0, |all, it| all | terms[it].symbol_bits);
            let placing = site.guard.parts().filter(|&it| terms.has(it, Traits::THREADED));
            footprint.manner.is_copy
                || open().next().is_some() && is_unrolled()
                || placing.chain([site.places[0].index]).any(|it| {
                    terms.has(it, Traits::UNDECLARED) || terms[it].symbol_bits & open_bits != 0
                })
        };
        self.ends.iter().all(|it| it.0.footprint.manner.writes)
            || self.ends.iter().any(|it| is_steered(&it.0))
    }
}

pub(super) fn pair(a: &Touch<'_>, b: &Touch<'_>) -> Pair {
    (a.op.min(b.op), a.op.max(b.op))
}
