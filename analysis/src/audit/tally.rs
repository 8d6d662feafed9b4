//! Costs every request of an access in one scenario, and keeps the worst and the sums.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpsight_syntax::descriptor::OpId;

use super::report::Grade;
use super::{Context, Subject, Totals, evidence, shifts};
use crate::cost::{Cost, Model, Request, Rule};
use crate::engine::cell::{Progression, Split};
use crate::engine::greatest_common_divisor;
use crate::engine::lanes::{Motion, Slopes};
use crate::engine::scenario::Scenario;
use crate::engine::search::{Coverage, Point, Query, Verdict, View, Visitor, search};
use crate::engine::term::{Symbol, SymbolId, Traits};
use crate::engine::trace::Site;

pub(super) struct Tally<'a> {
    pub worst: Option<Observed<'a>>,
    pub largest: u32,
    pub ways: u32,
    /// Whether the requests differ in cost.
    pub is_varied: bool,
    pub totals: Option<Totals>,
    /// How often the access runs depends on data, or on something undeclared.
    pub totals_are_assumed: bool,
    pub coverage: Coverage,
    /// The data that an address depends on, lane by lane.
    pub unknown: Option<OpId>,
    /// The data that a guard depends on, lane by lane.
    pub doubt: Option<OpId>,
    /// The open symbols that took part, each with its value if it was pinned.
    pub open: Vec<(Symbol, Option<u64>)>,
    /// The largest cost and way-count within each part that the open symbols' values were cut into.
    by_open_values: FxHashMap<SmallVec<[Progression; 2]>, (u32, u32)>,
}

pub(super) struct Observed<'a> {
    pub grade: Grade,
    pub cost: Cost,
    pub request: Request,
    pub site: &'a Site,
    pub point: Point,
    /// Some of its lanes are active only because their guard could not be worked out.
    pub is_doubtful: bool,
}

impl Tally<'_> {
    pub(super) fn grade(&self) -> Grade {
        self.worst.as_ref().map_or(Grade::Clean, |worst| worst.grade)
    }

    pub(super) fn is_reached(&self) -> bool {
        self.worst.is_some() || self.unknown.is_some()
    }

    pub(super) fn is_complete(&self) -> bool {
        self.coverage <= Coverage::Bounded
    }

    /// Whether no value of the open symbols was seen to make the access cheaper.
    pub(super) fn is_level(&self) -> bool {
        self.by_open_values.values().all(|&part| part == (self.largest, self.ways))
    }

    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        (self.largest, self.ways, self.unknown) == (other.largest, other.ways, other.unknown)
    }
}

struct Counter<'a, 'b> {
    model: Model,
    element_bytes: u32,
    /// After this many elements the costs repeat.
    period: u64,
    site: &'a Site,
    /// The site's loops, with their numbers of iterations.
    loops: &'b [(SymbolId, u64)],
    tally: &'b mut Tally<'a>,
}

/// The remaining sites are left out once `is_enough` says so.
pub(super) fn count<'a>(
    context: &mut Context<'_>,
    subject: &Subject<'_>,
    sites: &[&'a Site],
    model: Model,
    scenario: Scenario,
    is_enough: impl Fn(&Tally<'_>) -> bool,
) -> Tally<'a> {
    let terms = &context.terms;
    let mut tally = Tally {
        worst: None,
        largest: 0,
        ways: 0,
        is_varied: false,
        totals: Some(Totals::default()),
        totals_are_assumed: false,
        coverage: Coverage::Full,
        unknown: None,
        doubt: None,
        open: Vec::new(),
        by_open_values: FxHashMap::default(),
    };
    let element_bytes = subject.element_bytes();
    let period = u128::from(model.period());
    let period = (period / greatest_common_divisor(period, element_bytes.into())) as u64;
    for &site in sites {
        let loops = site.iterations.iter().filter_map(|iteration| iteration.symbol);
        let is_endless = loops.clone().any(|symbol| terms.symbols[symbol].origin.is_open_ended());
        let is_undeclared = site.guard.has(terms, Traits::UNDECLARED);
        let is_data = site.guard.has(terms, Traits::DATA);
        tally.totals_are_assumed |= is_undeclared || is_data;
        if is_endless && (is_data || !is_undeclared) || site.guard.has(terms, Traits::GUESSED) {
            tally.totals = None;
        }
        let loops: SmallVec<[_; 4]> =
            loops.map(|symbol| (symbol, terms.symbols[symbol].values.count)).collect();
        let watched = &[site.places[subject.position].address];
        let query = Query { terms, guard: &site.guard, watched, scenario, siblings: sites.len() };
        let mut counter =
            Counter { model, element_bytes, period, site, loops: &loops, tally: &mut tally };
        let outcome = search(&query, &mut context.budget, &mut counter);
        tally.coverage = tally.coverage.max(outcome.coverage);
        for open in outcome.open {
            if tally.open.iter().all(|known| known.0.origin != open.0.origin) {
                tally.open.push(open);
            }
        }
        if tally.unknown.is_some() || is_enough(&tally) {
            break;
        }
    }
    tally.totals.take_if(|_| tally.coverage != Coverage::Full);
    tally
}

impl Counter<'_, '_> {
    fn request(&self, view: &View<'_>, shift: u64) -> Request {
        evidence::request(view.watched(0), view.active, shift, self.element_bytes)
    }

    /// The shifts within a period that a motion with this many fixed low bits could make.
    fn multiples(&self, zeros: u32) -> impl Iterator<Item = u64> + use<> {
        (0..self.period).step_by(1 << zeros.min(self.period.trailing_zeros()))
    }

    fn grade(&self, Cost { actual, ideal }: Cost) -> Grade {
        match self.model.rule {
            _ if actual == ideal => Grade::Clean,
            Rule::Addresses => Grade::Clean,
            Rule::Sectors { .. } if actual < 2 * ideal || actual < ideal + 2 => Grade::Slack,
            _ => Grade::Wasteful,
        }
    }

    fn record(&mut self, view: &View<'_>, shift: &shifts::Shift) {
        let request = self.request(view, shift.elements);
        let cost = self.model.cost(&request);
        let grade = self.grade(cost);
        let tally = &mut *self.tally;
        tally.largest = tally.largest.max(cost.actual);
        tally.ways = tally.ways.max(cost.ways());
        tally.doubt = tally.doubt.or(view.doubt);
        let open = view
            .symbols()
            .zip(view.cell)
            .filter(|((_, symbol), values)| !symbol.origin.is_swept() && **values != symbol.values);
        let part =
            tally.by_open_values.entry(open.map(|(_, &values)| values).collect()).or_default();
        *part = (part.0.max(cost.actual), part.1.max(cost.ways()));
        if let Some(totals) = &mut tally.totals {
            // A loop that makes no difference to the site has no axis, and repeats the request.
            let idle = self
                .loops
                .iter()
                .filter(|(symbol, _)| view.symbols().all(|(axis, _)| axis != *symbol));
            let weight = shift.weight * idle.map(|&(_, count)| count as f64).product::<f64>();
            totals.requests += weight;
            totals.lanes += weight * f64::from(view.active.count_ones());
            totals.actual += weight * f64::from(cost.actual);
            totals.ideal += weight * f64::from(cost.ideal);
        }
        // Slack is a single sector or so, where the size of the request says more than the ratio.
        let rank = |grade, cost: Cost| {
            (
                grade,
                if grade == Grade::Wasteful { cost.ways() } else { 0 },
                cost.actual,
                !cost.ideal,
            )
        };
        tally.is_varied |= tally.worst.as_ref().is_some_and(|worst| worst.cost != cost);
        if tally
            .worst
            .as_ref()
            .is_none_or(|worst| rank(worst.grade, worst.cost) < rank(grade, cost))
        {
            let point = view.point(|axis| shift.indices[axis]);
            tally.worst = Some(Observed {
                grade,
                cost,
                request,
                site: self.site,
                point,
                is_doubtful: view.doubtful != 0,
            });
        }
    }

    fn record_all(&mut self, view: &View<'_>, slopes: &Slopes) {
        shifts::distinct(view, slopes, self.period)
            .iter()
            .for_each(|shift| self.record(view, shift));
    }
}

impl Visitor for Counter<'_, '_> {
    fn visit(&mut self, view: &View<'_>) -> Verdict {
        let address = view.watched(0);
        if address.unknown & view.active != 0 {
            self.tally.unknown = address.cause;
            return Verdict::Stop;
        }
        // An index that wraps moves by a power of two, which other bank counts do not repeat after.
        if matches!(self.model.rule, Rule::Banks { service, .. } if !service.banks.is_power_of_two())
            && let Err(split) = view.frame().unwrapped(address)
            && split != Split::Never
        {
            return Verdict::Split(split);
        }
        match address.motion {
            Motion::Linear(ref slopes) => self.record_all(view, slopes),
            Motion::Irregular { together: false, split, .. } => return Verdict::Split(split),
            Motion::Irregular { zeros, split, .. } => {
                let cost = |shift| self.model.cost(&self.request(view, shift));
                let first = cost(0);
                if self.multiples(zeros).skip(1).all(|shift| cost(shift) == first) {
                    self.record_all(view, &Slopes::new());
                } else if split != Split::Never {
                    return Verdict::Split(split);
                } else {
                    // An open symbol moves the base, so any of these shifts may happen.
                    let first = shifts::distinct(view, &Slopes::new(), self.period).remove(0);
                    for elements in self.multiples(zeros) {
                        self.record(view, &shifts::Shift { elements, ..first.clone() });
                    }
                }
            }
        }
        Verdict::Settled
    }

    fn can_skip(&mut self, view: &View<'_>) -> bool {
        let address = view.watched(0);
        let is_covered = |request: Request| {
            let (cost, ways) = self.model.ceiling(&request);
            cost <= self.tally.largest && ways <= self.tally.ways
        };
        match address.motion.is_together() {
            _ if address.unknown & view.active != 0 => false,
            true => self
                .multiples(address.motion.zeros())
                .all(|shift| is_covered(self.request(view, shift))),
            false => is_covered(self.model.worst_request(view.active)),
        }
    }
}
