//! Looks for data with which both threads of a meeting make their accesses.
//!
//! A test of data need not be able to pass: `start[t] < i` cannot in the first iteration, and nor can
//! `id[i] != id[0]`. So each element that the guards read is given a value, until they hold.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpsight_syntax::descriptor::{BinaryOp, BindingId, OpKind, Scalar};

use super::arguments::set_near;
use super::data::Data;
use super::meeting::Meeting;
use super::replay::Touch;
use super::stores::Holding;
use crate::engine::arithmetic::{self, Operator};
use crate::engine::budget::MOST_TERMS;
use crate::engine::moment::Moment;
use crate::engine::term::{Node, Origin, SymbolId, TermId, Terms, Traits};

/// For one meeting.
const MOST_STEPS: u64 = 20_000;
/// For all those of a run, once it has spent its own steps on finding them.
pub(super) const ALLOWANCE: u64 = 5 * MOST_STEPS;
/// Tried for each element, as are the values that a test compares with.
const NUMBERS: [i32; 6] = [0, 1, 2, -1, 1 << 20, -(1 << 20)];

/// What has one value, however often it is read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    /// With the position in the timeline of the store that filled it.
    Element(BindingId, u64, Scalar, Option<usize>),
    /// A value of which nothing is kept, or a part of a vector.
    Other(SymbolId),
}

struct Input {
    cell: Cell,
    ty: Scalar,
    bits: u64,
    /// The launch has given it its value.
    is_fixed: bool,
}

struct Trial<'a, 'r> {
    data: &'r Data<'a>,
    moment: &'r mut Moment<'a>,
    touch: &'r Touch<'a>,
    thread: usize,
    inputs: Vec<Input>,
    /// A new input is this times its position, so that either all differ or none does.
    spacing: i32,
    known: FxHashMap<TermId, Option<u64>>,
    /// What the data was compared or combined with, in the last test.
    partners: Vec<u64>,
}

/// One of the two accesses at most may be conditional.
pub(super) fn find<'a>(
    data: &Data<'a>,
    moment: &mut Moment<'a>,
    meeting: &mut Meeting<'a>,
) -> bool {
    if exist(data, moment, meeting) {
        return true;
    }
    // `(a > b) == ascending` holds for no data until its argument is 0 or 1.
    let switches = switches(moment.terms, meeting);
    let before: Vec<_> = switches.iter().map(|&it| (it, moment.value(it))).collect();
    let is_found = [1, 0].into_iter().filter(|_| !switches.is_empty()).any(|value| {
        switches.iter().for_each(|&it| set_near(moment, it, value));
        meeting.switches = switches.iter().map(|&it| (it, moment.value(it))).collect();
        exist(data, moment, meeting)
    });
    before.into_iter().for_each(|(symbol, value)| moment.set(symbol, value));
    is_found
}

/// The arguments that only the tests of a conditional thread's own data have.
fn switches(terms: &Terms, meeting: &Meeting<'_>) -> Vec<SymbolId> {
    let (mut tests, mut others) = (Vec::new(), Vec::new());
    for (touch, thread) in &meeting.ends {
        others.push(touch.site.places[0].index);
        for part in touch.site.guard.parts() {
            let is_own = terms.has(part, Traits::OPAQUE_DATA) && !touch.sure.contains(*thread);
            if is_own { &mut tests } else { &mut others }.push(part);
        }
    }
    // An argument in the address of the data is not compared with it.
    let is_open = |it: TermId| terms.has(it, Traits::UNDECLARED);
    let mut found = terms
        .reachable_from(&tests, |it| is_open(it) && !matches!(terms[it].node, Node::Loaded { .. }));
    let others = terms.reachable_from(&others, is_open);
    found.retain(|it| others.binary_search(it).is_err());
    found.into_iter().filter_map(|it| terms[it].node.symbol()).collect()
}

fn exist<'a>(data: &Data<'a>, moment: &mut Moment<'a>, meeting: &Meeting<'a>) -> bool {
    let mut ends = meeting.ends.each_ref();
    ends.sort_by_key(|(touch, thread)| !touch.sure.contains(*thread));
    let deadline = moment.steps + MOST_STEPS;
    [1, 0].into_iter().any(|spacing| {
        let mut inputs = Vec::new();
        ends.iter().all(|&&(ref touch, thread)| {
            touch.values.iter().for_each(|&(symbol, value)| moment.set(symbol, value));
            let (known, partners, own) =
                (FxHashMap::default(), Vec::new(), std::mem::take(&mut inputs));
            let mut trial =
                Trial { data, moment, touch, thread, inputs: own, spacing, known, partners };
            let passes = trial.fix_scalars().is_some()
                && (touch.sure.contains(thread) || trial.pass_tests(deadline));
            inputs = trial.inputs;
            passes
        })
    })
}

fn number(ty: Scalar, value: i32) -> u64 {
    if ty.is_float() { ty.encode_float(value.into()) } else { i64::from(value) as u64 & ty.mask() }
}

impl Trial<'_, '_> {
    /// `None` if the launch has given one element two values.
    fn fix_scalars(&mut self) -> Option<()> {
        for &(symbol, _) in &self.data.tested(self.touch).scalars {
            let (ty, bits) = (self.moment.terms.symbols[symbol].ty, self.moment.value(symbol));
            let (cell, _) = self.cell(symbol, None)?;
            match self.inputs.iter().find(|it| it.cell == cell) {
                Some(other) => (other.bits == bits).then_some(())?,
                None => self.inputs.push(Input { cell, ty, bits, is_fixed: true }),
            }
        }
        Some(())
    }

    /// Changes one input for each test that fails.
    fn pass_tests(&mut self, deadline: u64) -> bool {
        let (terms, guard) = (self.moment.terms, &self.touch.site.guard);
        let tests: Vec<_> = guard.parts().filter(|&it| terms.has(it, Traits::DATA)).collect();
        (1..=tests.len()).all(|count| {
            self.passes(&tests[..count]) || {
                let others = self.partners.iter().chain(self.inputs.iter().map(|it| &it.bits));
                let mut near: Vec<_> =
                    others.flat_map(|it| [*it, it.wrapping_add(1), it.wrapping_sub(1)]).collect();
                near.sort_unstable();
                near.dedup();
                (0..self.inputs.len())
                    .rev()
                    .any(|it| self.vary(it, &near, &tests[..count], deadline))
            }
        })
    }

    fn vary(&mut self, position: usize, near: &[u64], tests: &[TermId], deadline: u64) -> bool {
        let Input { ty, bits: before, is_fixed, .. } = self.inputs[position];
        let values = NUMBERS.map(|it| number(ty, it)).into_iter().chain(near.iter().copied());
        for bits in values.filter(|_| !is_fixed) {
            self.inputs[position].bits = bits & ty.mask();
            if self.moment.steps < deadline && self.passes(tests) {
                return true;
            }
        }
        self.inputs[position].bits = before;
        false
    }

    fn passes(&mut self, tests: &[TermId]) -> bool {
        self.known.clear();
        self.partners.clear();
        tests.iter().rev().all(|&it| self.value(it) == Some(1))
    }

    /// `None` if it is not known, and not free to be chosen either.
    fn value(&mut self, term: TermId) -> Option<u64> {
        if let Some(&known) = self.known.get(&term) {
            return known;
        }
        // After `p = next[p]`, the load's last address has its own earlier value in it.
        self.known.insert(term, None);
        let terms = self.moment.terms;
        self.moment.steps += 1;
        let value = match terms[term].node {
            _ if !terms.has(term, Traits::DATA) => {
                let column = self.moment.column(term);
                let value = (!column.unknown.contains(self.thread)).then(|| column.at(self.thread));
                self.partners.extend(value);
                value
            }
            _ if usize::from(terms[term].depth) > MOST_TERMS => None,
            Node::Symbol(symbol) if self.moment.given().contains(&symbol) => {
                Some(self.moment.value(symbol))
            }
            Node::Symbol(symbol) => {
                self.cell(symbol, None).and_then(|it| self.input(it, terms[term].ty))
            }
            Node::Loaded { symbol, index } => {
                self.cell(symbol, Some(index)).and_then(|it| self.input(it, terms[term].ty))
            }
            Node::Unknown { symbol, .. } => self.input(self.other(symbol), terms[term].ty),
            Node::Apply(operator, ref operands) => self.apply(operator, operands, terms[term].ty),
            _ => None,
        };
        self.known.insert(term, value);
        value
    }

    fn apply(&mut self, operator: Operator, operands: &[TermId], output: Scalar) -> Option<u64> {
        use BinaryOp::{And, BitAnd, BitOr, Or};
        let input = self.moment.terms[operands[0]].ty;
        let values: SmallVec<[_; 3]> = operands.iter().map(|&it| self.value(it)).collect();
        match (operator, input) {
            (Operator::Subgroup(_), _) => None,
            (Operator::Select, _) => values[if values[0]? == 1 { 1 } else { 2 }],
            (Operator::Binary(And | BitAnd), Scalar::Bool) if values.contains(&Some(0)) => Some(0),
            (Operator::Binary(Or | BitOr), Scalar::Bool) if values.contains(&Some(1)) => Some(1),
            _ => {
                let values: SmallVec<[_; 3]> = values.into_iter().collect::<Option<_>>()?;
                let vectors: SmallVec<[_; 3]> = values.iter().map(std::slice::from_ref).collect();
                let mut result = Vec::new();
                arithmetic::apply(operator, input, output, &vectors, &mut result);
                result.pop()
            }
        }
    }

    fn input(&mut self, source: (Cell, Holding), ty: Scalar) -> Option<u64> {
        let cell = match source {
            (_, Holding::Unclear) => return None,
            (_, Holding::Number(bits)) => return Some(bits),
            (cell, _) => cell,
        };
        if let Some(known) = self.inputs.iter().find(|it| it.cell == cell) {
            return Some(known.bits);
        }
        let bits = number(ty, self.spacing * (1 + self.inputs.len() as i32));
        self.inputs.push(Input { cell, ty, bits, is_fixed: false });
        Some(bits)
    }

    fn cell(&mut self, symbol: SymbolId, index: Option<TermId>) -> Option<(Cell, Holding)> {
        let (descriptor, trace) = (self.data.kernel.descriptor, self.data.kernel.trace);
        let own = trace.terms.symbols[symbol];
        if let Origin::Data(op) = own.origin
            && let OpKind::Load(access) = &descriptor.ops[op].kind
        {
            let load = self.data.load(op, self.touch)?;
            let index = self.value(index.unwrap_or(load.site.places[0].index));
            let element = index.filter(|_| descriptor.ops[op].results.len() == 1);
            let element = element.map(|it| Cell::Element(access.binding, it, own.ty, load.store));
            return Some((element.unwrap_or(Cell::Other(symbol)), load.holding(index)));
        }
        Some(self.other(symbol))
    }

    fn other(&self, symbol: SymbolId) -> (Cell, Holding) {
        // In a loop's first iteration, what it carries is still what it started with.
        let iteration = self.data.kernel.trace.carried.get(&symbol);
        let is_initial = iteration.is_some_and(|&it| self.moment.value(it) == 0);
        (Cell::Other(symbol), if is_initial { Holding::Unclear } else { Holding::Data })
    }
}
