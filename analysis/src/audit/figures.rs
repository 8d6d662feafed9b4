//! The report on one access: the verdict on its pattern, with its own assumptions and witness.

use std::cell::OnceCell;
use std::rc::Rc;

use warpsight_syntax::descriptor::{BinaryOp, OpKind};
use warpsight_syntax::reading::Part;

use super::advice::Advice;
use super::certainty::{self, Judgement};
use super::model::{self, Choice};
use super::pattern::Pattern;
use super::report::Grade;
use super::scatter::Wasteful;
use super::tally::Tally;
use super::{
    AccessKind, AccessReport, Certainty, Context, Figures, Remark, Scope, Subject, Totals, Unit,
    Witness, evidence,
};
use crate::engine::lanes::Lanes;
use crate::engine::point::Evaluator;
use crate::engine::term::{TermId, Traits};
use crate::machine::cost::{Model, Rule};
use crate::machine::{Assembled, Basis};

pub(super) fn report(context: &mut Context<'_>, subject: &Subject<'_>) -> AccessReport {
    let report = |certainty, figures, remarks| AccessReport {
        op: subject.op,
        kind: subject.access_kind(),
        binding: subject.access.binding,
        bytes: subject.bytes(),
        merged_into: subject.merged_into(),
        certainty,
        figures,
        notes: Vec::new(),
        remarks,
        race_verdict: super::RaceVerdict::Undecided,
    };
    let premise = context.premise();
    let (model, mut remarks) = match model::choose(context, subject) {
        _ if subject.sites.is_empty() && premise.is_some() => {
            return report(
                Certainty::Unknown,
                None,
                [Remark::NotReached].into_iter().chain(premise).collect(),
            );
        }
        _ if subject.sites.is_empty() => return report(Certainty::Unreachable, None, Vec::new()),
        Choice::Counted(model, assumptions) => (model, assumptions),
        Choice::Uncounted => return report(Certainty::Exact, None, Vec::new()),
        Choice::Impossible(reason) => return report(Certainty::Unknown, None, vec![reason]),
    };
    let pattern = Pattern::new(context.terms, subject, model);
    let verdict = context.verdicts.get(&pattern).cloned().unwrap_or_else(|| {
        let verdict = Rc::new(certainty::judge(context, &pattern));
        context.verdicts.insert(pattern, verdict.clone());
        verdict
    });
    let (tally, mut grade) = match &*verdict {
        Judgement::Unknown(reasons) => return report(Certainty::Unknown, None, reasons.clone()),
        Judgement::Counted { tally, grade, assumptions } => {
            remarks.retain(|_| tally.is_reached());
            remarks.extend(premise.into_iter().chain(assumptions.iter().copied()));
            (tally, *grade)
        }
    };
    remarks.extend(tally.doubt.map(Remark::DataGuard));
    if tally.doubt.is_some() && grade > Grade::Clean && elects_a_lane(context, subject) {
        grade = Grade::Clean;
        remarks.push(Remark::ElectsOneLane);
    }
    if subject.assembled == Assembled::Absent {
        grade = Grade::Clean;
    }
    if !tally.is_complete() {
        remarks.push(Remark::Sample);
    }
    let mut figures = figures(context, subject, &model, tally, grade);
    if subject.access_kind() == AccessKind::Copy && figures.as_ref().is_some_and(spans_lines) {
        remarks.push(Remark::CopySpansLines);
    }
    let certainty = match (&figures, remarks.is_empty()) {
        (Some(_), true) => Certainty::Exact,
        (Some(_), false) => Certainty::Assumed,
        (None, true) => Certainty::Unreachable,
        (None, false) => {
            remarks.insert(0, Remark::NotReached);
            Certainty::Unknown
        }
    };
    if let (Some(figures), Some(worst), Rule::Sectors { unit }) =
        (&mut figures, &tally.worst, model.rule)
        && figures.is_wasteful()
        && matches!(context.scope, Scope::Whole | Scope::Guessed)
    {
        let (site, point, drift) = (worst.site, worst.point.clone(), worst.drift);
        let is_fragment = matches!(subject.assembled, Assembled::Part(Part::Fragment { .. }));
        let (scenario, request) = (tally.scenario, figures.request());
        match (Wasteful {
            subject,
            model,
            unit,
            site,
            point,
            scenario,
            drift,
            request,
            neighbours: OnceCell::new(),
        })
        .assess(context)
        {
            Ok(_) if is_fragment => figures.advice = Some(Advice::Fragment),
            Ok(advice) => figures.advice = Some(advice),
            Err(excuses) => {
                figures.excuse();
                // A fragment's pitch is never 1, and whatever it is, the lanes stay as they are.
                remarks.extend(
                    excuses
                        .into_iter()
                        .filter(|it| !is_fragment || !matches!(it, Remark::MayBeOne(_))),
                );
            }
        }
    }
    report(certainty, figures, remarks)
}

/// Whether some phase of a 16-byte copy writes to several lines of shared memory. Other readings of
/// the measurements then give more wavefronts, and none gives fewer.
fn spans_lines(figures: &Figures) -> bool {
    if (figures.unit, figures.model.bytes) != (Unit::Wavefront, 16) {
        return false;
    }
    let Witness { lanes, addresses, .. } = &figures.witness;
    let places = Vec::from_iter(lanes.iter().zip(addresses).map(|(lane, it)| (lane / 8, it / 128)));
    places.windows(2).any(|it| it[0].0 == it[1].0 && it[0].1 != it[1].1)
}

/// Whether a guard is of the kind that picks one lane, as `old == 0` after an atomic or `x == best`
/// does. Taking every lane to pass it would blame the access for what it never does.
fn elects_a_lane(context: &Context<'_>, subject: &Subject<'_>) -> bool {
    let Context { descriptor, terms, .. } = context;
    let is_election = |part: TermId| {
        let Some((a, b)) = terms.as_binary(part, BinaryOp::Equal) else { return false };
        let is_loaded = terms
            .data_op(part)
            .is_some_and(|op| matches!(descriptor.ops[op].kind, OpKind::Load(_)));
        let is_flag = is_loaded && [a, b].iter().any(|&side| terms.as_constant(side).is_some());
        terms.has(part, Traits::OPAQUE_DATA) && terms.has(part, Traits::VARYING) && !is_flag
    };
    subject.sites.iter().any(|site| site.guard.parts().any(is_election))
}

fn figures(
    context: &mut Context<'_>,
    subject: &Subject<'_>,
    model: &Model,
    tally: &Tally,
    grade: Grade,
) -> Option<Figures> {
    let worst = tally.worst.as_ref()?;
    let site = &subject.sites[worst.site];
    let (address, moment) = (site.places[subject.position].address, (&worst.point, tally.scenario));
    let read = |index: &Lanes| {
        evidence::request(index, worst.active, worst.drift, subject.element_bytes())
    };
    let Context { terms, snapshots, budget, .. } = context;
    let request = match worst.snapshot {
        Some(position) => read(snapshots.of(terms, tally.scenario)[position].read(terms, address)),
        None => read(&Evaluator::new(address, worst.active).at(terms, moment, budget)),
    };
    debug_assert_eq!(model.cost(&request), worst.cost);
    let is_regrouped = subject.merge().is_some_and(|it| it.basis == Basis::InPart);
    let totals = tally.totals.and_then(tidied).filter(|_| !is_regrouped);
    let totals = totals.map(|it| {
        if subject.merged_into().is_some() || subject.assembled == Assembled::Absent {
            Totals::default()
        } else {
            it
        }
    });
    Some(Figures {
        unit: match model.rule {
            Rule::Banks { .. } => Unit::Wavefront,
            Rule::Sectors { .. } => Unit::Sector,
            Rule::Addresses => Unit::Address,
        },
        largest: tally.largest,
        ways: tally.ways,
        worst: worst.cost,
        witness: evidence::witness(site, &worst.point, worst.active, Some(&request.addresses)),
        is_broadcast: matches!(model.rule, Rule::Banks { .. })
            && subject.is_read()
            && worst.grade == Grade::Clean
            && model.shares_a_word(&request),
        totals: totals.filter(|_| !tally.totals_are_assumed),
        estimate: totals,
        model: *model,
        grade,
        advice: None,
    })
}

/// Shares of a grid add up to a whole number only roughly, and nested loops can outgrow any number.
fn tidied(totals: Totals) -> Option<Totals> {
    let tidy = |sum: f64| match sum.round() {
        whole if (sum - whole).abs() <= whole * 1e-12 => Some(whole),
        _ => sum.is_finite().then_some(sum),
    };
    Some(Totals {
        requests: tidy(totals.requests)?,
        lanes: tidy(totals.lanes)?,
        actual: tidy(totals.actual)?,
        ideal: tidy(totals.ideal)?,
    })
}
