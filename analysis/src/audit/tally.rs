//! Costs every request of an access in one scenario, and keeps the worst and the sums.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpsight_syntax::descriptor::OpId;

use super::passage::{self, Passage};
use super::pattern::{Pattern, Way};
use super::report::Grade;
use super::{Context, Totals, evidence, shifts};
use crate::cost::{Cost, Model, Request, Rule};
use crate::engine::cell::{Progression, Split};

use crate::engine::lanes::{Motion, Slopes};
use crate::engine::point::Point;
use crate::engine::scenario::Scenario;
use crate::engine::search::{Coverage, Outcome, Query, Verdict, View, Visitor, search};
use crate::engine::term::{Symbol, SymbolId, Traits};
use crate::mask::{Mask, lanes_of};

pub(super) struct Tally {
    pub scenario: Scenario,
    pub worst: Option<Observed>,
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

pub(super) struct Observed {
    pub grade: Grade,
    pub cost: Cost,
    pub active: Mask,
    /// Its position among the access's sites.
    pub site: usize,
    pub point: Point,
    /// How many elements further than at `point` an open symbol may put the addresses.
    pub drift: u64,
    /// Every address is a multiple of the access's size.
    pub is_aligned: bool,
    /// Some of its lanes are active only because their guard could not be worked out.
    pub is_doubtful: bool,
}

impl Tally {
    fn note(&mut self, outcome: &Outcome) {
        self.coverage = self.coverage.max(outcome.coverage);
        for open in &outcome.open {
            if self.open.iter().all(|known| known.0.origin != open.0.origin) {
                self.open.push(*open);
            }
        }
    }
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

struct Counter<'a> {
    pattern: &'a Pattern,
    model: Model,
    period: u64,
    way: &'a Way,
    passage: &'a Passage,
    /// The way's loops that `passage` does not count, with their numbers of iterations.
    loops: &'a [(SymbolId, u64)],
    tally: &'a mut Tally,
    demand: Demand<'a>,
}

/// When a count is no longer of use. It is then left incomplete.
#[derive(Clone, Copy)]
pub(super) struct Demand<'a> {
    pub coverage: Coverage,
    /// Asked of the tally as far as it has got.
    pub is_useless: &'a dyn Fn(&Tally) -> bool,
}

impl<'a> Demand<'a> {
    pub(super) const ANY: Self = Self { coverage: Coverage::Sampled, is_useless: &|_| false };

    pub(super) fn proof(is_refuted: &'a dyn Fn(&Tally) -> bool) -> Self {
        Self { coverage: Coverage::Bounded, is_useless: is_refuted }
    }
}

pub(super) fn count(
    context: &mut Context<'_>,
    pattern: &Pattern,
    ways: &[&Way],
    scenario: Scenario,
    demand: Demand<'_>,
) -> Tally {
    let mut tally = Tally {
        scenario,
        worst: None,
        largest: 0,
        ways: 0,
        is_varied: false,
        totals: scenario.has_totals().then(Totals::default),
        totals_are_assumed: false,
        coverage: Coverage::Full,
        unknown: None,
        doubt: None,
        open: Vec::new(),
        by_open_values: FxHashMap::default(),
    };
    let (model, period) = (pattern.model, pattern.period());
    for &way in ways {
        let terms = &context.terms;
        let loops = way.loops.iter().copied();
        let is_endless = loops.clone().any(|symbol| terms.symbols[symbol].origin.is_open_ended());
        let is_undeclared = way.guard.has(terms, Traits::UNDECLARED);
        let is_data = way.guard.has(terms, Traits::DATA);
        tally.totals_are_assumed |= is_undeclared || is_data;
        if is_endless && (is_data || !is_undeclared) || way.guard.has(terms, Traits::GUESSED) {
            tally.totals = None;
        }
        let [guard, others] = way.guard.factors(terms, way.address);
        let (watched, siblings) = (&[way.address], ways.len());
        let (passage, outcome) = &*passage::find(context, others, scenario, siblings);
        if passage.first.is_none() {
            tally.note(outcome);
            continue;
        }
        let terms = &context.terms;
        let loops = loops.filter(|symbol| !passage.symbols.contains(symbol));
        let loops: SmallVec<[_; 4]> =
            loops.map(|symbol| (symbol, terms.symbols[symbol].values.count)).collect();
        let (query, loops) = (Query { terms, guard: &guard, watched, scenario, siblings }, &loops);
        let mut counter =
            Counter { pattern, model, period, way, passage, loops, tally: &mut tally, demand };
        let own = search(&query, &mut context.budget, &mut counter);
        tally.note(&own);
        // Where no lane gets here anyway, the other conditions make no difference.
        if tally.is_reached() {
            tally.note(outcome);
        }
        if tally.coverage > demand.coverage {
            break;
        }
    }
    tally.totals.take_if(|_| tally.coverage != Coverage::Full);
    tally
}

impl Counter<'_> {
    fn request(&self, view: &View<'_>, shift: u64) -> Request {
        evidence::request(view.watched(0), view.active, shift, self.pattern.element_bytes)
    }

    /// The shifts within a period that a motion with this many fixed low bits could make.
    fn multiples(&self, zeros: u32) -> impl Iterator<Item = u64> + use<> {
        (0..self.period).step_by(1 << zeros.min(self.period.trailing_zeros()))
    }

    /// Whether the cost could change where the index wraps, as it does if an access that is not
    /// aligned to its size starts in the last element and runs on.
    fn minds_wrapping(&self, view: &View<'_>) -> bool {
        let (index, reach) = (view.watched(0), self.pattern.reach());
        let zeros = || {
            lanes_of(view.active)
                .map(|lane| index.at(lane).trailing_zeros())
                .fold(index.motion.zeros(), u32::min)
        };
        !self.pattern.repeats_after_wrapping()
            || reach > 1 && index.ty.bits() < 64 && zeros() < reach.next_power_of_two().ilog2()
    }

    fn grade(&self, Cost { actual, ideal }: Cost) -> Grade {
        match self.model.rule {
            _ if actual == ideal => Grade::Clean,
            Rule::Addresses => Grade::Clean,
            Rule::Sectors { .. } if actual < 2 * ideal || actual < ideal + 2 => Grade::Slack,
            _ => Grade::Wasteful,
        }
    }

    fn record(&mut self, view: &View<'_>, shift: &shifts::Shift, drift: u64) {
        let request = self.request(view, shift.elements.wrapping_add(drift));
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
            let repeats = idle.map(|&(_, count)| count as f64).product::<f64>();
            let copies = f64::from(view.copies) * f64::from(self.way.sites);
            let weight = shift.weight * self.passage.times * repeats * copies;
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
            let mut point = view.point(|axis| shift.indices[axis]);
            self.passage.first.iter().for_each(|first| point.join(first));
            tally.worst = Some(Observed {
                grade,
                cost,
                active: view.active,
                site: self.way.site,
                point,
                drift,
                is_aligned: lanes_of(view.active)
                    .all(|lane| request.addresses[lane] % i64::from(self.model.bytes) == 0),
                is_doubtful: view.doubtful != 0 || self.passage.is_doubtful,
            });
        }
    }

    fn record_all(&mut self, view: &View<'_>, slopes: &Slopes) {
        shifts::distinct(view, slopes, self.period)
            .iter()
            .for_each(|shift| self.record(view, shift, 0));
    }
}

impl Visitor for Counter<'_> {
    fn visit(&mut self, view: &View<'_>) -> Verdict {
        let address = view.watched(0);
        if address.unknown & view.active != 0 {
            self.tally.unknown = address.cause;
            return Verdict::Stop;
        }
        if self.minds_wrapping(view)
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
                    self.multiples(zeros).for_each(|drift| self.record(view, &first, drift));
                }
            }
        }
        if (self.demand.is_useless)(self.tally) { Verdict::Stop } else { Verdict::Settled }
    }

    fn needs(&self) -> Coverage {
        self.demand.coverage
    }

    fn is_foregone(&mut self, view: &View<'_>) -> bool {
        let (address, tally) = (view.watched(0), &*self.tally);
        let Some(worst) = tally.worst.as_ref().filter(|_| !tally.is_varied) else { return false };
        (tally.totals.is_none() || shifts::weight(view) == 0.0)
            && (view.doubt.is_none() || tally.doubt.is_some())
            && address.unknown & view.active == 0
            && address.motion.is_together()
            && (address.motion.is_still() || !self.minds_wrapping(view))
            && (self.multiples(address.motion.zeros()))
                .all(|shift| self.model.cost(&self.request(view, shift)) == worst.cost)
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
