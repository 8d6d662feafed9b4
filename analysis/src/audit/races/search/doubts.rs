//! Drops the races that a compiler, or the values that were taken, may have made.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Candidate, Route, Search};
use crate::audit::races::arguments::Values;
use crate::audit::races::discarding::{self, Uses};
use crate::audit::races::meeting::{Gravity, Meeting, Pair};
use crate::audit::races::replay::Touch;
use crate::audit::races::{Kernel, Nesting};
use crate::engine::scenario::{LARGE, NOMINAL};

/// Those with which a race has to happen too, if its lines come together.
fn to_confirm(kernel: &Kernel<'_>, meeting: &Meeting<'_>) -> BTreeSet<Values> {
    let dispatch = kernel.descriptor.dispatch;
    let threads = u64::from(dispatch.threads());
    // One more than the threads just takes a loop that they share into its second iteration.
    let mut values = vec![2, 5, 16, 65, threads + 1, NOMINAL];
    let both_write = meeting.ends.iter().all(|it| it.0.footprint.manner.writes);
    // A race between a read and a write needs two of something.
    values.extend(both_write.then_some(1));
    if both_write || meeting.has_chosen_thread(&kernel.trace.terms) {
        // What is left to the last thread may count on `n` filling the block.
        values.extend(
            dispatch.workgroup.map(u64::from).into_iter().chain([threads]).filter(|&it| it > 1),
        );
    }
    if meeting.is_lopsided(kernel) {
        // An offset may well be 0, or past all of the other's bytes.
        values.extend([0, 1, LARGE]);
    }
    values.into_iter().map(Values::All).chain([Values::Rising]).collect()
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
        let (kernel, has_arguments) = (self.kernel, self.has_read(self.arguments.bits));
        let mut trials: BTreeMap<(Route, Values), Vec<Pair>> = BTreeMap::new();
        for (&pair, Candidate { meeting, route, values: own }) in &self.candidates {
            if route.has_data() || has_arguments && meeting.may_rest_on_arguments(kernel) {
                let values = to_confirm(kernel, meeting).into_iter();
                let others = values.filter(|it| it != own || route.aim.is_some());
                others.for_each(|it| trials.entry((*route, it)).or_default().push(pair));
            }
        }
        for ((route, values), mut pairs) in trials {
            // Steering to one copy of an unrolled line would undo a value that gets to another.
            pairs.retain(|it| self.candidates.contains_key(it));
            self.launch(values, Route { aim: None, ..route });
            self.refute(&mut pairs);
            pairs.retain(|it| self.candidates[it].values != values);
            if !pairs.is_empty() && route.aim.is_some() && self.launch(values, route) {
                self.refute(&mut pairs);
            }
        }
    }

    /// Plays the launch that has been set. It leaves those `pairs` of which that says nothing.
    fn refute(&mut self, pairs: &mut Vec<Pair>) {
        if pairs.is_empty() {
            return;
        }
        let (kernel, mut candidates) = (self.kernel, std::mem::take(&mut self.candidates));
        let asked: Vec<_> = pairs.iter().map(|it| &candidates[it].meeting).collect();
        let judgement = self.play(&self.beside(pairs.iter().map(|it| it.0)), &asked, self.steps);
        pairs.retain(|pair| {
            let meeting = &candidates[pair].meeting;
            let (least, lines) = (meeting.gravity.min(Gravity::WithinWarp), meeting.lines(kernel));
            let races = judgement
                .meetings
                .values()
                .any(|it| it.gravity >= least && it.lines(kernel) == lines);
            let is_tried = judgement.adjacent.contains(pair) || judgement.is_cut_short;
            if is_tried && !races {
                candidates.remove(pair);
            }
            !is_tried && !races
        });
        self.candidates = candidates;
    }
}
