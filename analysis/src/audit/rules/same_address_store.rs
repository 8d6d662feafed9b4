//! `same-address-store`

use warpsight_syntax::descriptor::{OpKind, Space};

use super::witnesses::{is_affordable, is_guessed};
use super::{About, Check, Kind, Rule, Severity, page};
use crate::audit::ordering::Mark;
use crate::audit::{Context, Finding, Note, Subject};
use crate::engine::scenario::Scenario;
use crate::engine::search::{Query, Verdict, View, search};
use crate::engine::term::{TermId, Traits};
use crate::machine::mask::{Mask, lanes_of};

page! {
    /// Lanes of one warp store different values to one address.
    ///
    /// Only one of the values survives, and which one is not defined. Storing the same value from every lane is no fault, and nor is an atomic store.
    /// It is reported only with a witness that rests on no assumption.
    ///
    /// ## Example
    ///
    /// ```kir
    /// kernel total workgroup(32) {
    ///   global sum: u32[1]
    ///   store sum[0], local_id.x
    /// }
    /// ```
    ///
    /// ## Remedy
    ///
    /// Give each lane its own element, let only one lane store, or combine the values.
    ///
    /// ```kir
    /// kernel total workgroup(32) {
    ///   global sum: u32[1]
    ///   atomic.add sum[0], local_id.x
    /// }
    /// ```
    pub(crate) struct SameAddressStore;
}

impl Rule for SameAddressStore {
    const KIND: Kind = Kind::Fault;
    const SEVERITY: Severity = Severity::Warning;
    const CHECK: Check = Check::Access(check);

    fn word(&self, about: &About<'_>) -> (String, Vec<Note>) {
        let (witness, buffer) = (about.witness(), about.buffer());
        let evidence = format!(
            "lanes {} and {} both store to byte {}, and either value may stay",
            witness.lanes[0], witness.lanes[1], witness.addresses[0]
        );
        (
            format!("lanes store different values to one address of {buffer}"),
            about.evidence(&evidence),
        )
    }
}

fn check(context: &mut Context<'_>, subject: &Subject<'_>) -> Option<Finding> {
    if !matches!(subject.kind, OpKind::Store(..)) || subject.binding.space == Space::Scratch {
        return None;
    }
    let terms = &context.terms;
    let witness = subject.sites.iter().enumerate().find_map(|(position, site)| {
        is_affordable(context, position, site).then_some(())?;
        let can_differ = |&value: &TermId| {
            terms.has(value, Traits::VARYING) && !terms.has(value, Traits::OPAQUE_DATA)
        };
        let mut watched = vec![site.places[0].index];
        watched.extend(site.watched.iter().copied().filter(can_differ));
        if watched.len() == 1 || is_guessed(terms, &site.guard, &watched) {
            return None;
        }
        let (mut witness, siblings) = (None, subject.sites.len());
        let query = Query {
            terms,
            guard: &site.guard,
            watched: &watched,
            scenario: Scenario::Certain,
            siblings,
        };
        search(&query, &context.budget, &mut |view: &View<'_>| match clash(view, watched.len()) {
            Ok(lanes) => {
                witness = Some(subject.witness(site, view, lanes));
                Verdict::Stop
            }
            Err(verdict) => verdict,
        });
        witness
    })?;
    let is_atomic = Mark::of(context.descriptor, subject.op) == Some(Mark::Atomic);
    (!is_atomic).then(|| subject.finding(SameAddressStore, witness))
}

/// Two lanes with one index and different values throughout the cell.
fn clash(view: &View<'_>, watched: usize) -> Result<Mask, Verdict> {
    let settled = |stage: usize| {
        let value = view.watched(stage);
        match view.frame().enumerate(&value.motion) {
            Some(split) if !value.motion.is_together() => Err(Verdict::Split(split)),
            _ => Ok(value),
        }
    };
    let index = settled(0)?;
    let mut lanes: Vec<usize> = lanes_of(view.active & !view.doubtful & !index.unknown).collect();
    lanes.sort_by_key(|&lane| index.at(lane));
    for pair in lanes.windows(2).filter(|pair| index.at(pair[0]) == index.at(pair[1])) {
        for stage in 1..watched {
            let value = settled(stage)?;
            if value.at(pair[0]) != value.at(pair[1]) {
                return Ok(1 << pair[0] | 1 << pair[1]);
            }
        }
    }
    Err(Verdict::Settled)
}
