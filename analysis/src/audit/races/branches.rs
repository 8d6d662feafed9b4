//! Races in which one access is behind a test of its thread's own data.
//!
//! The data may pick threads that race with no one. So it is reported only if the branch races
//! whichever thread takes it. On one address it may spare one, which is the thread that clears a
//! counter. Where it ranks two values, most threads are enough: a sort's data picks none in particular.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::meeting::{Meeting, Pair};
use super::replay::{Script, Touch};
use crate::engine::term::{SymbolId, TermId, Terms, Traits};
use crate::engine::threads::Threads;

/// Of one buffer between two cuts, by the position of the conditional touch.
#[derive(Default)]
pub(super) struct Branches<'a>(BTreeMap<usize, Chance<'a>>);

#[derive(Default)]
pub(super) struct Chance<'a> {
    /// The threads that race if they make the access.
    pub racing: Threads,
    /// The worst of each pair.
    pub meetings: BTreeMap<Pair, Meeting<'a>>,
}

/// Tests of data, and the iterations in which that was loaded. A thread passes those for all the
/// accesses behind them, or for none.
#[derive(PartialEq, Eq, Hash)]
struct Branch(Vec<TermId>, Vec<(SymbolId, u64)>);

impl Branch {
    fn of(terms: &Terms, touch: &Touch<'_>) -> Self {
        let tests: Vec<_> =
            touch.site.guard.parts().filter(|&it| terms.has(it, Traits::DATA)).collect();
        let newest = tests.iter().filter_map(|&it| terms[it].newest).max();
        Self(tests, touch.values.iter().copied().filter(|it| Some(it.0) <= newest).collect())
    }
}

impl<'a> Branches<'a> {
    pub(super) fn at(&mut self, position: usize) -> &mut Chance<'a> {
        self.0.entry(position).or_default()
    }

    /// `members` are the positions of all the touches that were judged, in order.
    pub(super) fn unavoidable(
        mut self,
        script: &Script<'_, '_>,
        touches: &[Touch<'_>],
        members: &[usize],
    ) -> Vec<Meeting<'a>> {
        let terms = &script.kernel.trace.terms;
        let mut racing: FxHashMap<Branch, Threads> = FxHashMap::default();
        for (&position, chance) in &self.0 {
            let all = racing.entry(Branch::of(terms, &touches[position])).or_default();
            *all = *all | chance.racing;
        }
        // How many threads may take the branch of a touch, and how many of those then race.
        let counts = |touch: &Touch<'_>| {
            let racing = racing.get(&Branch::of(terms, touch)).copied().unwrap_or_default();
            [touch.possible, touch.possible & racing].map(|it| it.iter().count())
        };
        let always_races = |touch: &Touch<'_>| {
            let [all, racing] = counts(touch);
            let has_one_address = !terms.has(touch.site.places[0].index, Traits::THREADED);
            all == racing || has_one_address && all == racing + 1 && racing > 1
        };
        let is_unavoidable = |touch: &Touch<'_>| {
            if script.data.tested(touch).ranks_data {
                return matches!(counts(touch), [all, racing] if 2 * racing > all);
            }
            // Of `if (j < length[t])` in a loop, the data may leave out either end.
            let line = script.kernel.line_of(touch.op);
            let mut own = members
                .iter()
                .map(|&it| &touches[it])
                .filter(|it| script.kernel.line_of(it.op) == line && !it.possible.is_empty());
            [own.next(), own.next_back(), Some(touch)].into_iter().flatten().all(always_races)
        };
        self.0.retain(|&position, _| is_unavoidable(&touches[position]));
        self.0.into_values().flat_map(|it| it.meetings.into_values()).collect()
    }
}
