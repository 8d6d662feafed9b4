//! Decides an access's figures, and how far they can be trusted.
//!
//! Where the launch leaves something open, the access is costed with it near 1024, near an unlike
//! value, at 1 and at 0. If those agree, a search over all of its values tries to prove the result.

use warpsight_syntax::descriptor::OpId;

use super::model::{self, Choice};
use super::report::Grade;
use super::tally::{self, Tally};
use super::{
    AccessReport, Anchor, Certainty, Context, Figures, Note, Subject, Totals, Unit, assembler,
    evidence, naming,
};
use crate::cost::{Model, Rule};
use crate::engine::scenario::{LAST_RESORT, NOMINAL, Pin, Scenario, UNLIKE};
use crate::engine::search::Coverage;
use crate::engine::term::{Node, Origin, TermId, Traits, Undeclared};
use crate::engine::trace::Site;
use crate::mask::lanes_of;

/// The first of these that reaches the access gives the figures. The second must confirm a finding.
/// The last two are for what a compiler puts after an unrolled loop, which a round number skips.
const ORDINARY_VALUES: [u64; 5] = [NOMINAL, UNLIKE, LAST_RESORT, 1023, 1007];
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
    let report = |certainty, figures, notes: Vec<Note>| AccessReport {
        op: subject.op,
        kind: subject.access_kind(),
        binding: subject.access.binding,
        bytes: subject.bytes(),
        merged_into: subject.merged_into(),
        certainty,
        figures,
        // Two loads of one buffer would say the same twice.
        notes: notes.chunk_by(|a, b| a.text == b.text).map(|alike| alike[0].clone()).collect(),
    };
    let premise = context.premise.clone();
    let (model, mut notes) = match model::choose(context, subject) {
        _ if subject.sites.is_empty() && premise.is_some() => {
            return report(Certainty::Assumed, None, Vec::from_iter(premise));
        }
        _ if subject.sites.is_empty() => return report(Certainty::Unreachable, None, Vec::new()),
        Choice::Counted(model, assumptions) => (model, assumptions),
        Choice::Uncounted => return report(Certainty::Exact, None, Vec::new()),
        Choice::Impossible(reason) => return report(Certainty::Unknown, None, vec![reason]),
    };
    let mut judge = Judge { context, subject, model, sites: subject.sites.iter().collect() };
    let verdict = judge.allowing_for_guesses();
    let (tally, mut grade) = match judge.allowing_for_approximations(verdict) {
        Verdict::Unknown(reasons) => return report(Certainty::Unknown, None, reasons),
        Verdict::Counted { tally, grade, assumptions } => {
            notes.retain(|_| tally.is_reached());
            notes.extend(premise.into_iter().chain(assumptions));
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
    if tally.doubt.is_some()
        && grade > Grade::Clean
        && assembler::elects_a_lane(judge.context, subject)
    {
        grade = Grade::Clean;
        notes.push(Note::new("no finding, since such a guard usually lets one lane pass", None));
    }
    if !tally.is_complete() {
        let advice = match descriptor.dispatch.grid {
            None => format!("; {}, or pass `--grid`, to narrow them", naming::DECLARE_GRID),
            Some(_) => String::new(),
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
    let totals =
        tally.totals.map(|it| if subject.merged_into().is_some() { Totals::default() } else { it });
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
        totals: totals.filter(|_| !tally.totals_are_assumed),
        estimate: totals,
        model: *model,
        grade,
        evidence: evidence::describe(model, &worst.request, worst.cost),
    })
}

impl<'b> Judge<'_, 'b> {
    fn count(&mut self, scenario: Scenario) -> Tally<'b> {
        tally::count(self.context, self.subject, &self.sites, self.model, scenario, |_| false)
    }

    /// A value that misaligns the access is in no working launch, so a multiple of it stands in.
    fn count_aligned(&mut self, value: u64) -> Tally<'b> {
        let (first, bytes) = (self.count(Scenario::near(value)), self.model.bytes);
        let is_aligned = |tally: &Tally<'_>| {
            let mut requests = tally.worst.iter().map(|worst| &worst.request);
            requests.all(|it| {
                lanes_of(it.active).all(|lane| it.addresses[lane] % i64::from(bytes) == 0)
            })
        };
        if is_aligned(&first) || !bytes.is_power_of_two() {
            return first;
        }
        let multiples = (1..=bytes.ilog2()).map(|shift| self.count(Scenario::near(value << shift)));
        multiples.into_iter().find(is_aligned).unwrap_or(first)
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

    /// A guard on what a long loop accumulates may hold for fewer lanes than any value would allow.
    fn allowing_for_approximations(&self, mut verdict: Verdict<'b>) -> Verdict<'b> {
        let terms = &self.context.terms;
        let mut guards = self
            .sites
            .iter()
            .flat_map(|site| site.guard.parts())
            .filter(|&part| terms.has(part, Traits::APPROXIMATE));
        let Verdict::Counted { tally, grade, assumptions } = &mut verdict else { return verdict };
        let Some(cause) =
            guards.clone().find_map(|part| terms.data_op(part)).filter(|_| tally.is_reached())
        else {
            return verdict;
        };
        let source = naming::data(self.context.descriptor, cause);
        if *grade == Grade::Wasteful
            && guards.any(|part| {
                terms.has(part, Traits::VARYING) && !terms.has(part, Traits::OPAQUE_DATA)
            })
        {
            let text = format!("which lanes are active depends on what a loop makes of {source}");
            return Verdict::Unknown(vec![Note::new(text, Anchor::Op(cause))]);
        }
        assumptions.push(Note::new(
            format!("assumes that a guard on what a loop makes of {source} can hold"),
            Anchor::Op(cause),
        ));
        verdict
    }

    fn verdict(&mut self) -> Verdict<'b> {
        let nominal = self.count(Scenario::near(NOMINAL));
        if nominal.open.is_empty() || nominal.unknown.is_some() {
            return self.unless_unknown(nominal, Grade::Wasteful, Vec::new());
        }
        // A clean result that is assumed anyway has nothing to confirm.
        let wanted =
            if nominal.grade() == Grade::Clean && nominal.is_reached() && !nominal.is_complete() {
                1
            } else {
                2
            };
        let mut ordinary: Vec<Tally<'b>> =
            Some(nominal).filter(Tally::is_reached).into_iter().collect();
        for value in &ORDINARY_VALUES[1..] {
            if ordinary.len() < wanted {
                ordinary.extend(Some(self.count_aligned(*value)).filter(Tally::is_reached));
            }
        }
        let Some(mut grade) = ordinary.iter().map(Tally::grade).min() else {
            return self.rarely_reached();
        };
        if self.is_independent(&ordinary) {
            return self.unless_unknown(ordinary.swap_remove(0), grade, Vec::new());
        }
        if self.address_has(Traits::DATA) {
            // Data can be anything, so small values count too, unless they only starve the guard.
            if !self.sites.iter().any(|site| site.guard.has(&self.context.terms, Traits::OPEN)) {
                grade = SMALL_VALUES
                    .iter()
                    .map(|&value| self.count(Scenario::near(value)).grade())
                    .fold(grade, Grade::min);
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

    /// Whether the figures of the `ordinary` runs are those of every value of the open symbols.
    fn is_independent(&mut self, ordinary: &[Tally<'_>]) -> bool {
        let confirms = |tally: &Tally<'_>| tally.is_complete() && tally.agrees_with(&ordinary[0]);
        if self.is_constant_wherever_reached(&ordinary[0]) {
            return true;
        }
        ordinary.iter().all(confirms)
            && SMALL_VALUES
                .iter()
                .map(|&value| self.count(Scenario::near(value)))
                .filter(Tally::is_reached)
                .all(|it| confirms(&it))
            && {
                let is_lost =
                    |tally: &Tally<'_>| !tally.is_complete() || tally.largest > ordinary[0].largest;
                let free = tally::count(
                    self.context,
                    self.subject,
                    &self.sites,
                    self.model,
                    Scenario::FREE,
                    is_lost,
                );
                confirms(&free) && free.is_level()
            }
    }

    /// Whether every request costs the same even without the open conditions that all threads share,
    /// such as a loop's bound. Those are often the hard part of a search.
    fn is_constant_wherever_reached(&mut self, nominal: &Tally<'_>) -> bool {
        let terms = &self.context.terms;
        let is_open = |term: &mut TermId| terms.has(*term, Traits::OPEN);
        if nominal.is_varied || self.address_has(Traits::OPEN) {
            return false;
        }
        let mut sites: Vec<Site> = self.sites.iter().map(|&site| site.clone()).collect();
        for conditions in sites.iter_mut().map(|site| &mut site.guard.conditions) {
            conditions.retain(|it| !is_open(it) || terms.has(*it, Traits::THREADED));
            if conditions.iter_mut().any(is_open) {
                return false;
            }
        }
        let is_lost = |tally: &Tally<'_>| !tally.is_complete() || tally.is_varied;
        let sites: Vec<&Site> = sites.iter().collect();
        let all =
            tally::count(self.context, self.subject, &sites, self.model, Scenario::FREE, is_lost);
        !is_lost(&all) && all.agrees_with(nominal)
    }

    /// For an access that only unusual values of the open symbols reach, if any do.
    fn rarely_reached(&mut self) -> Verdict<'b> {
        let mut free = self.count(Scenario::FREE);
        free.totals = None;
        let terms = &self.context.terms;
        let splits_lanes = |part| terms.has(part, Traits::VARYING) && terms.has(part, Traits::OPEN);
        let is_split = self.sites.iter().any(|site| site.guard.parts().any(splits_lanes));
        // The search does not keep a group's id below the count, so such a guard may never hold.
        let counts_groups = free
            .open
            .iter()
            .any(|it| matches!(it.0.origin, Origin::Undeclared(Undeclared::GroupCount(_))));
        let is_unproven =
            counts_groups && free.worst.as_ref().is_some_and(|worst| worst.is_doubtful);
        if is_unproven
            || free.coverage == Coverage::Blocked
            || free.is_varied && self.address_has(Traits::OPEN)
        {
            self.assuming(free, Grade::Clean)
        } else if free.is_reached() && (is_split || !free.is_level()) {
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
