//! Decides an access's figures, and how far they can be trusted.
//!
//! Where the launch leaves something open, the access is costed with it near 1024, near an unlike
//! value, at 1 and at 0. If those agree, a search over all of its values tries to prove the result.

use warpsight_syntax::descriptor::OpId;

use super::model::{self, Choice};
use super::report::Grade;
use super::tally::{self, Tally};
use super::{
    AccessReport, Anchor, Certainty, Context, Figures, Note, Subject, Unit, evidence, naming,
};
use crate::cost::{Model, Rule};
use crate::engine::scenario::{NOMINAL, Pin, Scenario};
use crate::engine::search::Coverage;
use crate::engine::term::{Node, TermId, Traits};
use crate::engine::trace::Site;

/// The first of these that reaches the access gives the figures. The second must confirm a finding.
const ORDINARY_VALUES: [u64; 3] = [NOMINAL, 1001, 1000];
const SMALL_VALUES: [u64; 2] = [1, 0];

enum Verdict<'a> {
    /// The figures are those of `tally`, and may be blamed up to `grade`.
    Counted {
        tally: Box<Tally<'a>>,
        grade: Grade,
        assumptions: Vec<Note>,
    },
    Unknown(Vec<Note>),
}

struct Judge<'a, 'b> {
    context: &'b mut Context<'a>,
    subject: &'b Subject<'b>,
    model: Model,
    sites: Vec<&'b Site>,
}

pub(super) fn judge(context: &mut Context<'_>, subject: &Subject<'_>) -> AccessReport {
    let descriptor = context.descriptor;
    let report = |certainty, figures, notes| AccessReport {
        op: subject.op,
        kind: subject.access_kind(),
        binding: subject.access.binding,
        bytes: subject.access.bytes(),
        certainty,
        figures,
        notes,
    };
    let (model, mut notes) = match model::choose(subject, context.target) {
        _ if subject.sites.is_empty() => return report(Certainty::Unreachable, None, Vec::new()),
        Choice::Counted(model, assumptions) => (model, assumptions),
        Choice::Uncounted => return report(Certainty::Exact, None, Vec::new()),
        Choice::Impossible(reason) => return report(Certainty::Unknown, None, vec![reason]),
    };
    let mut judge = Judge { context, subject, model, sites: subject.sites.iter().collect() };
    let (tally, grade) = match judge.allowing_for_guesses() {
        Verdict::Unknown(reasons) => return report(Certainty::Unknown, None, reasons),
        Verdict::Counted { tally, grade, assumptions } => {
            notes.retain(|_| tally.is_reached());
            notes.extend(assumptions);
            (tally, grade)
        }
    };
    if let Some(cause) = tally.doubt {
        let text = format!(
            "assumes that every lane passes a guard that depends on {}",
            naming::data(descriptor, cause)
        );
        notes.push(Note::new(text, Anchor::Op(cause)));
    }
    if !tally.is_complete() {
        let advice = match descriptor.dispatch.grid {
            None => "; declare a `grid`, or pass `--grid`, to narrow them",
            Some(_) => "",
        };
        let text = format!(
            "rests on a sample: there are too many groups and iterations to try them all{advice}"
        );
        notes.push(Note::new(text, Anchor::Kernel));
    }
    let figures = figures(subject, &model, &tally, grade);
    let certainty = match figures {
        _ if !notes.is_empty() => Certainty::Assumed,
        Some(_) => Certainty::Exact,
        None => Certainty::Unreachable,
    };
    report(certainty, figures, notes)
}

fn figures(
    subject: &Subject<'_>,
    model: &Model,
    tally: &Tally<'_>,
    grade: Grade,
) -> Option<Figures> {
    let worst = tally.worst.as_ref()?;
    Some(Figures {
        unit: match model.rule {
            Rule::Banks { .. } => Unit::Wavefront,
            Rule::Sectors { .. } => Unit::Sector,
            Rule::Addresses => Unit::Address,
        },
        largest: tally.largest,
        ways: tally.ways,
        worst: worst.cost,
        witness: evidence::witness(
            worst.site,
            &worst.point,
            worst.request.active,
            Some(&worst.request.addresses),
        ),
        is_broadcast: matches!(model.rule, Rule::Banks { .. })
            && subject.is_read()
            && worst.grade == Grade::Clean
            && model.shares_a_word(&worst.request),
        totals: tally.totals.filter(|_| !tally.totals_are_assumed),
        estimate: tally.totals,
        model: *model,
        grade,
        evidence: evidence::describe(model, &worst.request, worst.cost),
    })
}

impl<'b> Judge<'_, 'b> {
    fn count(&mut self, scenario: Scenario) -> Tally<'b> {
        tally::count(self.context, self.subject, &self.sites, self.model, scenario)
    }

    fn address(&self, site: &Site) -> TermId {
        site.places[self.subject.position].address
    }

    fn address_has(&self, traits: Traits) -> bool {
        self.sites.iter().any(|site| self.context.terms.has(self.address(site), traits))
    }

    /// The loop that was not followed to its end, if the site depends on one.
    fn unfinished_loop(&self, site: &Site) -> Option<OpId> {
        let terms = &self.context.terms;
        let guess = site
            .guard
            .parts()
            .chain([self.address(site)])
            .find_map(|it| terms.source_of(it, Traits::GUESSED))?;
        if let Node::Guess { loop_op, .. } = terms[guess].node { Some(loop_op) } else { None }
    }

    /// Guessed sites are used only when no other is reached, and are never blamed.
    fn allowing_for_guesses(&mut self) -> Verdict<'b> {
        let Some(unfinished) = self.sites.iter().find_map(|site| self.unfinished_loop(site)) else {
            return self.verdict();
        };
        let (guessed, solid) =
            self.sites.iter().partition(|site| self.unfinished_loop(site).is_some());
        self.sites = solid;
        let mut verdict = self.verdict();
        let is_guessed = matches!(&verdict, Verdict::Counted { tally, .. } if !tally.is_reached());
        if is_guessed {
            self.sites = guessed;
            verdict = self.verdict();
        }
        if let Verdict::Counted { tally, grade, assumptions } = &mut verdict {
            let text =
                "rests on the first iterations of a loop that is too long to follow to its end";
            assumptions.push(Note::new(text, Anchor::Op(unfinished)));
            tally.totals = None;
            *grade = if is_guessed { Grade::Clean } else { *grade };
        }
        verdict
    }

    fn verdict(&mut self) -> Verdict<'b> {
        let nominal = self.count(Scenario::near(NOMINAL));
        if nominal.open.is_empty() || nominal.unknown.is_some() {
            return self.unless_unknown(nominal, Grade::Wasteful, Vec::new());
        }
        let mut ordinary: Vec<Tally<'b>> =
            Some(nominal).filter(Tally::is_reached).into_iter().collect();
        for value in &ORDINARY_VALUES[1..] {
            if ordinary.len() < 2 {
                ordinary.extend(Some(self.count(Scenario::near(*value))).filter(Tally::is_reached));
            }
        }
        let Some(mut grade) = ordinary.iter().map(Tally::grade).min() else {
            return self.rarely_reached();
        };
        let small = SMALL_VALUES.map(|value| self.count(Scenario::near(value)));
        let reached = || ordinary.iter().chain(&small).filter(|tally| tally.is_reached());
        let confirms = |tally: &Tally<'_>| tally.is_complete() && tally.agrees_with(&ordinary[0]);
        if reached().all(confirms) && confirms(&self.count(Scenario::FREE)) {
            return self.unless_unknown(ordinary.swap_remove(0), grade, Vec::new());
        }
        if self.address_has(Traits::DATA) {
            // Data can be anything, so small values count too, unless they only starve the guard.
            if !self.sites.iter().any(|site| site.guard.has(&self.context.terms, Traits::OPEN)) {
                grade = reached().map(Tally::grade).fold(grade, Grade::min);
            }
            let mut any_data =
                self.count(Scenario::Possible { undeclared: Pin::Near(NOMINAL), data: Pin::Free });
            any_data.totals = None;
            if any_data.is_reached() || any_data.coverage == Coverage::Blocked {
                return self.assuming(any_data, grade);
            }
        }
        if ordinary.len() == 1 && self.address_has(Traits::OPEN) {
            grade = Grade::Clean;
        }
        self.assuming(ordinary.swap_remove(0), grade)
    }

    /// For an access that only unusual values of the open symbols reach, if any do.
    fn rarely_reached(&mut self) -> Verdict<'b> {
        let mut free = self.count(Scenario::FREE);
        free.totals = None;
        let terms = &self.context.terms;
        let splits_lanes = |part| terms.has(part, Traits::VARYING) && terms.has(part, Traits::OPEN);
        if free.coverage == Coverage::Blocked || free.is_varied && self.address_has(Traits::OPEN) {
            self.assuming(free, Grade::Clean)
        } else if free.is_reached()
            && self.sites.iter().any(|site| site.guard.parts().any(splits_lanes))
        {
            self.assuming(free, Grade::Wasteful)
        } else {
            self.unless_unknown(free, Grade::Wasteful, Vec::new())
        }
    }

    /// The tally is blamed for no more than `most`.
    fn unless_unknown(&self, tally: Tally<'b>, most: Grade, assumptions: Vec<Note>) -> Verdict<'b> {
        let Some(cause) = tally.unknown else {
            return Verdict::Counted {
                grade: most.min(tally.grade()),
                tally: Box::new(tally),
                assumptions,
            };
        };
        let text = format!(
            "each lane's address depends on {}",
            naming::data(self.context.descriptor, cause)
        );
        Verdict::Unknown(vec![Note::new(text, Anchor::Op(cause))])
    }

    /// Figures that rest on the open symbols. A warning that other values do not confirm is no
    /// result at all.
    fn assuming(&self, tally: Tally<'b>, confirmed: Grade) -> Verdict<'b> {
        let descriptor = self.context.descriptor;
        let is_unconfirmed = tally.grade() == Grade::Wasteful && confirmed != Grade::Wasteful;
        if is_unconfirmed || tally.coverage == Coverage::Blocked {
            return Verdict::Unknown(
                tally.open.iter().map(|(symbol, _)| naming::obstacle(descriptor, symbol)).collect(),
            );
        }
        let notes = tally
            .open
            .iter()
            .map(|(symbol, value)| naming::assumption(descriptor, symbol, *value))
            .collect();
        self.unless_unknown(tally, confirmed, notes)
    }
}
