//! Gives values to the arguments that the launch leaves open, and to the data that is given any.

use warpsight_syntax::descriptor::{BinaryOp, OpId};

use super::Kernel;
use super::data::Scalars;
use crate::engine::moment::Moment;
use crate::engine::scenario::{NOMINAL, Scenario, UNLIKE};
use crate::engine::term::{Origin, SymbolId, TermId, Terms, Traits, Undeclared};
use crate::engine::trace::{Event, Guard, Trace};

/// For one try at getting to a site.
const STEERING_STEPS: u64 = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Values {
    All(u64),
    /// Each is far above the one before, so that a range between two of them is not empty.
    Rising,
}

/// What the values are steered to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Aim {
    /// In its first iteration.
    Access(OpId),
    /// By the position in the timeline of its loop, or of a barrier in it if that was walked or unrolled.
    SecondIteration(usize),
}

impl Aim {
    /// Sets the iterations, and gives what has to hold in them.
    fn guard<'a>(self, trace: &'a Trace, moment: &mut Moment<'_>) -> Option<&'a Guard> {
        let symbols = trace.terms.symbols.iter_enumerated();
        let iterations = symbols.filter(|it| matches!(it.1.origin, Origin::Iteration { .. }));
        iterations.for_each(|it| moment.set(it.0, 0));
        match self {
            Self::Access(op) => Some(&trace.sites[&op][0].guard),
            Self::SecondIteration(position) => match &trace.timeline[position] {
                Event::Loop { iteration, guard, .. } => {
                    moment.set(*iteration, 1);
                    Some(guard)
                }
                Event::Signal { guard, .. } => Some(guard),
                Event::Access { .. } | Event::Convergence => None,
            },
        }
    }
}

/// Those with more than one possible value.
pub(super) struct Arguments {
    symbols: Vec<SymbolId>,
    pub bits: u64,
    /// The scalars that may have any value, in the launch that was last taken.
    free: Vec<SymbolId>,
    /// A launch is in sight, and may size its grid by the arguments.
    is_grid_tied: bool,
}

impl Arguments {
    pub(super) fn new(kernel: &Kernel<'_>) -> Self {
        let terms = &kernel.trace.terms;
        let open = terms
            .symbols
            .iter_enumerated()
            .filter(|it| matches!(it.1.origin, Origin::Undeclared(_)) && it.1.values.count > 1);
        let symbols: Vec<_> = open.map(|it| it.0).collect();
        Self {
            bits: symbols.iter().fold(0, |all, &it| all | terms.bit_of(it)),
            symbols,
            free: Vec::new(),
            is_grid_tied: kernel.compiled.is_some_and(|it| it.launch().origin.is_some()),
        }
    }

    pub(super) fn take(&mut self, moment: &mut Moment<'_>, values: Values, scalars: Scalars) {
        for (rank, &symbol) in (0..).zip(&self.symbols) {
            match values {
                Values::All(value) => set_near(moment, symbol, value),
                Values::Rising => set_near(moment, symbol, UNLIKE + 2 * NOMINAL * rank),
            }
        }
        moment.give(scalars.into_iter().flatten().map(|it| it.0));
        self.free.clear();
        for (symbol, bits) in scalars.into_iter().flatten() {
            match bits {
                Some(bits) => moment.set(symbol, bits),
                None => self.free.push(symbol),
            }
        }
        // A step apart, since two are often the ends of a range. Either may have been loaded first.
        let step = if let Values::All(value) = values { value } else { UNLIKE };
        if step % 2 == 1 {
            self.free.reverse();
        }
        (1..).zip(&self.free).for_each(|(rank, &symbol)| set_near(moment, symbol, rank * step));
    }

    /// Changes one argument for each test that keeps all threads from `aim`, to the least
    /// power of two that does not. Returns whether that was needed, and was enough.
    pub(super) fn steer(&self, moment: &mut Moment<'_>, trace: &Trace, aim: Aim) -> bool {
        let Some(guard) = aim.guard(trace, moment) else { return false };
        let (terms, deadline, mut has_changed) =
            (moment.terms, moment.steps + STEERING_STEPS, false);
        // One block for each row takes a grid-stride loop round no more than once.
        let is_grid = |it: TermId| {
            let origin = terms[it].node.symbol().map(|it| terms.symbols[it].origin);
            matches!(origin, Some(Origin::Undeclared(Undeclared::GroupCount(_))))
        };
        let open =
            || terms.reachable_from(&guard.conditions, |it| terms.has(it, Traits::UNDECLARED));
        if self.is_grid_tied
            && matches!(aim, Aim::SecondIteration(_))
            && open().into_iter().any(is_grid)
        {
            return false;
        }
        let symbols = [&self.free[..], &self.symbols].concat();
        for (passed, condition) in guard.parts().enumerate() {
            let passes = |moment: &mut Moment<'_>| {
                !moment.passing(guard.parts().take(passed + 1)).possibly.is_empty()
            };
            if passes(moment) {
                continue;
            }
            let equality =
                terms.as_binary(condition, BinaryOp::Equal).and_then(|it| number_in(terms, it));
            let values = equality.into_iter().chain((0..31).map(|it| 1 << it)).chain([0]);
            let own =
                || symbols.iter().filter(|&&it| terms.may_have(terms[condition].symbol_bits, it));
            let mut tries = values.flat_map(|value| own().map(move |&it| (it, value)));
            let is_met = tries.any(|(symbol, value)| {
                let before = moment.value(symbol);
                set_near(moment, symbol, value);
                let is_met = moment.steps < deadline && passes(moment);
                if !is_met {
                    moment.set(symbol, before);
                }
                is_met
            });
            if !is_met {
                return false;
            }
            has_changed = true;
        }
        has_changed
    }
}

fn number_in(terms: &Terms, (a, b): (TermId, TermId)) -> Option<u64> {
    terms.as_constant(a).or(terms.as_constant(b))
}

pub(super) fn set_near(moment: &mut Moment<'_>, symbol: SymbolId, value: u64) {
    let permitted = Scenario::near(value).root(&[moment.terms.symbols[symbol]]);
    moment.set(symbol, permitted[0].first);
}
