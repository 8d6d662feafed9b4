//! What terms hold in every thread of one block, at one value of each symbol.
//!
//! A search looks at one warp over many points. A race is between warps, so it needs the opposite.
//! Data has no value here unless it is given one. From one moment to the next, only what changed is computed.

use std::cell::OnceCell;
use std::rc::Rc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpsight_syntax::descriptor::{BinaryOp, Scalar};

use super::arithmetic::{self, Operator};
use super::budget::MOST_TERMS;
use super::term::{Node, SymbolId, TermId, Terms, Traits};
use super::threads::Threads;
use crate::machine::mask::lanes_of;

pub(crate) struct Column {
    /// One for each thread, or one for all.
    bits: Vec<u64>,
    truths: OnceCell<Threads>,
    /// The threads whose value is data or a guess. Their `bits` mean nothing.
    pub unknown: Threads,
}

impl Column {
    fn new(bits: Vec<u64>, unknown: Threads) -> Self {
        Self { bits, truths: OnceCell::new(), unknown }
    }

    pub(crate) fn at(&self, thread: usize) -> u64 {
        arithmetic::at(&self.bits, thread)
    }

    /// Those of `threads` in which a `bool` is known to be true.
    pub(crate) fn truths(&self, threads: Threads) -> Threads {
        threads & *self.truths.get_or_init(|| Threads::holding(&self.bits) - self.unknown)
    }

    fn falsehoods(&self, threads: Threads) -> Threads {
        threads - self.truths(threads) - self.unknown
    }
}

pub(crate) struct Passing {
    pub surely: Threads,
    /// With the threads for which it depends on data.
    pub possibly: Threads,
}

pub(crate) struct Moment<'a> {
    pub terms: &'a Terms,
    pub everyone: Threads,
    /// Work done so far. A step is one term in one warp.
    pub steps: u64,
    /// The [`super::term::Term::symbol_bits`] of the symbols that have been read.
    pub read: u64,
    values: IndexVec<SymbolId, u64>,
    /// The data that has values.
    given: SmallVec<[SymbolId; 4]>,
    /// Each with the time at which it was computed.
    columns: FxHashMap<TermId, (u64, Rc<Column>)>,
    /// When a symbol last changed, by its bit.
    changes: [u64; 64],
    time: u64,
}

impl<'a> Moment<'a> {
    /// Each symbol starts at its first value.
    pub(crate) fn new(terms: &'a Terms) -> Self {
        Self {
            terms,
            everyone: Threads::first(terms.threads),
            steps: 0,
            read: 0,
            values: terms.symbols.iter().map(|it| it.values.first).collect(),
            given: SmallVec::new(),
            columns: FxHashMap::default(),
            changes: [0; 64],
            time: 0,
        }
    }

    pub(crate) fn value(&self, symbol: SymbolId) -> u64 {
        self.values[symbol]
    }

    pub(crate) fn set(&mut self, symbol: SymbolId, value: u64) {
        if std::mem::replace(&mut self.values[symbol], value) != value {
            self.note_change(symbol);
        }
    }

    pub(crate) fn given(&self) -> &[SymbolId] {
        &self.given
    }

    /// From here on this data has the values that are set, and no other data has any.
    pub(crate) fn give(&mut self, data: impl Iterator<Item = SymbolId>) {
        let before = std::mem::replace(&mut self.given, data.collect());
        if before != self.given {
            before.into_iter().chain(self.given.clone()).for_each(|it| self.note_change(it));
        }
    }

    fn note_change(&mut self, symbol: SymbolId) {
        self.time += 1;
        self.changes[self.terms.bit_of(symbol).trailing_zeros() as usize] = self.time;
    }

    pub(crate) fn column(&mut self, term: TermId) -> Rc<Column> {
        let bits = self.terms[term].symbol_bits;
        self.read |= bits;
        if let Some((time, column)) = self.columns.get(&term)
            && lanes_of(bits).all(|bit| self.changes[bit] <= *time)
        {
            return column.clone();
        }
        let column = Rc::new(self.compute(term));
        self.steps += 1 + (column.bits.len() / self.terms.warp_size) as u64;
        self.columns.insert(term, (self.time, column.clone()));
        column
    }

    /// The threads that meet all of `conditions`.
    pub(crate) fn passing(&mut self, conditions: impl Iterator<Item = TermId>) -> Passing {
        let (mut surely, mut possibly) = (self.everyone, self.everyone);
        for condition in conditions.filter(|&it| it != Terms::TRUE) {
            if possibly.is_empty() {
                break;
            }
            let column = self.column(condition);
            let truths = column.truths(possibly);
            (surely, possibly) = (surely & truths, truths | possibly & column.unknown);
            self.steps += 1;
        }
        Passing { surely, possibly }
    }

    fn compute(&mut self, id: TermId) -> Column {
        let (terms, known) = (self.terms, |bits| Column::new(bits, Threads::NONE));
        match &terms[id].node {
            Node::Constant(bits) => known(vec![*bits]),
            Node::Table(table) => known(table.to_vec()),
            Node::Symbol(symbol) if !terms.has(id, Traits::DATA) || self.given.contains(symbol) => {
                known(vec![self.values[*symbol]])
            }
            Node::Apply(operator, operands)
                if usize::from(terms[id].depth) <= MOST_TERMS && !terms.is_lost(id) =>
            {
                let columns: SmallVec<[_; 3]> =
                    operands.iter().map(|&it| self.column(it)).collect();
                self.apply(*operator, &columns, [terms[operands[0]].ty, terms[id].ty])
            }
            _ => Column::new(vec![0], self.everyone),
        }
    }

    fn apply(&self, operator: Operator, operands: &[Rc<Column>], types: [Scalar; 2]) -> Column {
        let (all, [input, output]) = (self.everyone, types);
        let mut unknown = operands.iter().fold(Threads::NONE, |any, it| any | it.unknown);
        // One operand may decide, whatever the data in the others.
        match (operator, operands) {
            _ if unknown.is_empty() => {}
            (Operator::Binary(BinaryOp::And | BinaryOp::BitAnd), [a, b])
                if input == Scalar::Bool =>
            {
                unknown = unknown - a.falsehoods(all) - b.falsehoods(all);
            }
            (Operator::Binary(BinaryOp::Or | BinaryOp::BitOr), [a, b]) if input == Scalar::Bool => {
                unknown = unknown - a.truths(all) - b.truths(all);
            }
            (Operator::Select, [choice, a, b]) => {
                unknown = choice.unknown
                    | choice.truths(all) & a.unknown
                    | choice.falsehoods(all) & b.unknown;
            }
            (Operator::Subgroup(_), _) => unknown = all,
            _ => {}
        }
        let mut bits = Vec::new();
        match (operator, operands) {
            _ if unknown == all => bits.push(0),
            (Operator::Subgroup(op), [a, b]) => {
                let size = self.terms.warp_size;
                for warp in 0..self.terms.warps() {
                    let lanes = [a, b].map(|it| match &it.bits[..] {
                        shared @ [_] => shared,
                        own => &own[warp * size..][..size],
                    });
                    arithmetic::across(op, input, lanes, self.terms.present(warp), size, &mut bits);
                }
            }
            _ => {
                let vectors: SmallVec<[_; 3]> = operands.iter().map(|it| &it.bits[..]).collect();
                arithmetic::apply(operator, input, output, &vectors, &mut bits);
            }
        }
        Column::new(bits, unknown)
    }
}
