//! Plays further launches, for what the first could not show.

use super::{Route, Search};
use crate::audit::races::Buffers;
use crate::audit::races::arguments::{Aim, Values};
use crate::audit::races::data::Scalars;
use crate::audit::races::pairs::Judgement;
use crate::engine::scenario::NOMINAL;

/// How many accesses that the first launch does not reach are steered to, and how many of those are played.
const MOST_AIMS: usize = 8;
const MOST_DETOURS: usize = 2;
const MOST_LEADS: usize = 4;
/// For a loop to end within what has been traced of it. A host that has a rule keeps to powers of two.
const SHORT: u64 = 4;

/// Why another launch may show more than those that have been played.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lead {
    /// Tests of these kept a race in doubt.
    Scalars(Scalars),
    SecondIteration(usize, Scalars),
    ShortLoops(Scalars),
}

impl Search<'_> {
    /// Plays other launches, for the accesses that the first did not reach.
    pub(super) fn detours(&mut self, undecided: &Buffers) {
        let manners = &self.kernel.manners;
        let mut aims: Vec<_> = self
            .unreached
            .iter()
            .copied()
            .filter(|it| undecided.contains(&manners[it].binding))
            .collect();
        if !self.has_read(self.arguments.bits) {
            return;
        }
        aims.sort_unstable();
        aims.dedup_by_key(|it| &self.kernel.trace.sites[it][0].guard);
        let mut detours = 0;
        for aim in aims.into_iter().take(MOST_AIMS) {
            let (values, route) =
                (Values::All(NOMINAL), Route { aim: Some(Aim::Access(aim)), ..Route::default() });
            if detours < MOST_DETOURS && self.unreached.contains(&aim) && self.launch(values, route)
            {
                self.explore(&self.beside([aim].into_iter()), (values, route), self.steps);
                detours += 1;
            }
        }
    }

    pub(super) fn note_leads(
        &mut self,
        judgement: &Judgement<'_>,
        (values, route): (Values, Route),
    ) {
        let is_open = route.has_data() || self.has_read(self.arguments.bits);
        let mut note = |lead: Lead, values: Values, route: Route| {
            if !self.leads.iter().any(|it| it.0 == lead) {
                self.leads.push((lead, values, route));
            }
        };
        for (&scalars, &op) in &judgement.leads {
            note(
                Lead::Scalars(scalars),
                values,
                Route { scalars, aim: Some(Aim::Access(op)), ..route },
            );
        }
        for &position in &judgement.shortfalls.second_iterations {
            let aim = Some(Aim::SecondIteration(position));
            note(Lead::SecondIteration(position, route.scalars), values, Route { aim, ..route });
        }
        if judgement.shortfalls.wants_short_loops && is_open {
            note(Lead::ShortLoops(route.scalars), Values::All(SHORT), route);
        }
    }

    /// Each may give further leads.
    pub(super) fn follow_leads(&mut self, undecided: &Buffers) {
        let mut suspects = self.suspects.clone();
        suspects.retain(|it| undecided.contains(&self.kernel.manners[it].binding));
        if suspects.is_empty() {
            return;
        }
        let (mut next, mut played) = (0, 0);
        while let Some(&(lead, values, route)) =
            self.leads.get(next).filter(|_| played < MOST_LEADS)
        {
            next += 1;
            let is_steered = self.launch(values, route);
            if is_steered || !matches!(lead, Lead::SecondIteration(..)) {
                self.explore(&suspects, (values, route), self.steps);
                played += 1;
            }
        }
    }
}
