//! Drops the races that a compiler, or the values that were taken, may have made.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Candidate, Search};
use crate::audit::races::Nesting;
use crate::audit::races::arguments::Values;
use crate::audit::races::discarding::{self, Uses};
use crate::audit::races::meeting::Gravity;
use crate::audit::races::replay::Touch;
use crate::engine::scenario::{LARGE, NOMINAL};

/// One more than the block's `threads` just takes a loop that they share into its second iteration.
fn to_confirm(threads: usize) -> impl Iterator<Item = Values> {
    let values = BTreeSet::from([0, 1, 2, 5, 17, 65, threads as u64 + 1, NOMINAL, LARGE]);
    values.into_iter().map(Values::All).chain([Values::Rising])
}

impl Search<'_> {
    pub(super) fn drop_discarded(&mut self, nesting: &Nesting<'_>) {
        let (kernel, mut uses, mut known) = (self.kernel, None, FxHashMap::default());
        self.candidates.retain(|_, it| {
            // The load may be wanted only when the data keeps the store away.
            let rests_on_data = it.meeting.is_conditional() || it.route.has_data();
            !it.meeting.ends.iter().any(|(Touch { op, footprint, .. }, _)| {
                // A load that one thread alone makes is already behind the branch that picks that thread.
                (rests_on_data || footprint.threads.iter().nth(1).is_some())
                    && discarding::may_be_hoisted(kernel.descriptor, *op)
                    && !footprint.manner.is_volatile
                    && *known.entry((*op, rests_on_data)).or_insert_with(|| {
                        let uses = uses.get_or_insert_with(|| Uses::new(kernel.descriptor));
                        uses.may_discard(nesting, *op, rests_on_data)
                    })
            })
        });
    }

    /// Drops the races whose accesses come together, for some values of the arguments, and do not race.
    pub(super) fn confirm(&mut self) {
        let has_arguments = self.has_read(self.arguments.bits);
        let (kernel, mut candidates) = (self.kernel, std::mem::take(&mut self.candidates));
        let routes = BTreeSet::from_iter(candidates.values().map(|it| it.route));
        for (route, values) in routes
            .into_iter()
            .flat_map(|route| to_confirm(kernel.trace.terms.threads).map(move |it| (route, it)))
        {
            let is_asked = |it: &Candidate<'_>| {
                let both_write = it.meeting.ends.iter().all(|it| it.0.footprint.manner.writes);
                let is_telling = match values {
                    // An offset may well be 0, or past all of the other's bytes.
                    Values::All(0 | LARGE) => it.meeting.is_lopsided(kernel),
                    // A race between a read and a write needs two of something.
                    Values::All(1) => both_write || it.meeting.is_lopsided(kernel),
                    _ => true,
                };
                it.route == route
                    && it.values != values
                    && is_telling
                    && (route.has_data()
                        || has_arguments && it.meeting.may_rest_on_arguments(kernel))
            };
            let asked: Vec<_> =
                candidates.values().filter(|it| is_asked(it)).map(|it| &it.meeting).collect();
            if asked.is_empty() {
                continue;
            }
            self.launch(values, route);
            let judgement =
                self.play(&self.beside(asked.iter().map(|it| it.pair().0)), &asked, self.steps);
            candidates.retain(|pair, it| {
                let least = it.meeting.gravity.min(Gravity::WithinWarp);
                !is_asked(it)
                    || !judgement.adjacent.contains(pair) && !judgement.is_cut_short
                    || judgement.meetings.values().any(|other| {
                        other.gravity >= least && other.lines(kernel) == it.meeting.lines(kernel)
                    })
            });
        }
        self.candidates = candidates;
    }
}
