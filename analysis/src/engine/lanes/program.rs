//! The terms that one search needs, laid out to be evaluated again and again.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use warpsight_syntax::descriptor::OpId;

use super::motion::wrapped;
use super::{Frame, Lanes, Motion};
use crate::engine::arithmetic;
use crate::engine::cell::{Cell, Split};
use crate::engine::term::{Node, Operator, Symbol, SymbolId, TermId, Terms, Traits};
use crate::mask::Mask;

struct Step {
    term: TermId,
    operands: SmallVec<[usize; 3]>,
    /// The axis of its symbol, if it has one.
    axis: usize,
}

/// Each root is a stage, so that later stages can be evaluated for fewer lanes.
pub(crate) struct Program<'a> {
    terms: &'a Terms,
    steps: Vec<Step>,
    /// The steps that a root adds, and where its own value is.
    stages: Vec<(Range<usize>, usize)>,
    values: Vec<Lanes>,
    pub symbol_ids: Vec<SymbolId>,
    pub symbols: Vec<Symbol>,
    /// A subgroup op reads lanes that are no longer active.
    reads_other_lanes: bool,
    freezes_open: bool,
    /// Whether each symbol has taken part in a value yet.
    pub is_used: Vec<bool>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(
        terms: &'a Terms,
        roots: impl Iterator<Item = TermId>,
        freezes_open: bool,
    ) -> Self {
        let mut slots: FxHashMap<TermId, usize> = FxHashMap::default();
        let (mut order, mut stages) = (Vec::new(), Vec::new());
        for root in roots {
            let first = order.len();
            for term in terms.reachable(root, |term| !slots.contains_key(&term)) {
                slots.insert(term, order.len());
                order.push(term);
            }
            stages.push((first..order.len(), slots[&root]));
        }
        let symbol_of = |term: TermId| match terms[term].node {
            Node::Unknown { .. } => None,
            ref node => node.symbol(),
        };
        let mut symbol_ids: Vec<_> = order.iter().filter_map(|&term| symbol_of(term)).collect();
        symbol_ids.sort_unstable();
        symbol_ids.dedup();
        let step = |&term: &TermId| Step {
            term,
            operands: terms[term].node.operands().iter().map(|operand| slots[operand]).collect(),
            axis: symbol_of(term)
                .and_then(|symbol| symbol_ids.binary_search(&symbol).ok())
                .unwrap_or(0),
        };
        let value = |&term: &TermId| Lanes {
            ty: terms[term].ty,
            range: terms[term].range,
            bits: Vec::new(),
            motion: Motion::STILL,
            moving: 0,
            unknown: 0,
            cause: None,
        };
        Self {
            terms,
            steps: order.iter().map(step).collect(),
            stages,
            values: order.iter().map(value).collect(),
            symbols: symbol_ids.iter().map(|&symbol| terms.symbols[symbol]).collect(),
            is_used: vec![false; symbol_ids.len()],
            symbol_ids,
            reads_other_lanes: order.iter().any(|&term| terms.has(term, Traits::SUBGROUP)),
            freezes_open,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.steps.len()
    }

    pub(crate) fn stages(&self) -> usize {
        self.stages.len()
    }

    pub(crate) fn value(&self, stage: usize) -> &Lanes {
        &self.values[self.stages[stage].1]
    }

    pub(crate) fn frame<'f>(&'f self, cell: &'f Cell, care: Mask) -> Frame<'f> {
        Frame { cell, symbols: &self.symbols, care, freezes_open: self.freezes_open }
    }

    /// The stages before `stage` must have been run for this warp and cell, and for at least `care`.
    pub(crate) fn run(&mut self, stage: usize, warp: usize, cell: &Cell, care: Mask) {
        let terms = self.terms;
        let present = terms.present(warp);
        let care = if self.reads_other_lanes { present } else { care };
        let frame = Frame { cell, symbols: &self.symbols, care, freezes_open: self.freezes_open };
        for slot in self.stages[stage].0.clone() {
            let Step { term, ref operands, axis } = self.steps[slot];
            let (earlier, rest) = self.values.split_at_mut(slot);
            let result = &mut rest[0];
            let operands: SmallVec<[&Lanes; 3]> =
                operands.iter().map(|&operand| &earlier[operand]).collect();
            result.bits.clear();
            match terms[term].node {
                Node::Constant(_) | Node::Table(_) => {
                    let bits = terms.warp_bits(term, warp).unwrap_or_default();
                    result.bits.extend_from_slice(if terms.has(term, Traits::VARYING) {
                        bits
                    } else {
                        &bits[..1]
                    });
                }
                Node::Apply(operator, _) => {
                    let bits: SmallVec<[&[u64]; 3]> =
                        operands.iter().map(|it| &it.bits[..]).collect();
                    let input = operands[0].ty;
                    match operator {
                        Operator::Subgroup(op) => {
                            arithmetic::across(
                                op,
                                input,
                                [bits[0], bits[1]],
                                present,
                                terms.warp_size,
                                &mut result.bits,
                            );
                        }
                        _ => arithmetic::apply(operator, input, result.ty, &bits, &mut result.bits),
                    }
                    frame.follow(operator, &operands, result);
                }
                Node::Guess { .. } => *result = operands[0].clone(),
                Node::Loaded { symbol, .. } if !operands[0].is_uniform(care) => {
                    result.become_unknown(terms.symbols[symbol].origin.data_op());
                    // The lanes agree at the first point, so they may well agree in smaller cells.
                    if let Motion::Irregular { split, .. } = operands[0].motion
                        && split != Split::Never
                        && operands[0].unknown & care == 0
                        && operands[0].shared(care).is_some()
                    {
                        result.motion = Motion::Irregular { zeros: 0, together: false, split };
                        (result.moving, result.unknown) = (Mask::MAX, 0);
                    }
                }
                Node::Unknown { symbol, .. } => {
                    result.become_unknown(terms.symbols[symbol].origin.data_op())
                }
                Node::Symbol(_) | Node::Loaded { .. } => {
                    self.is_used[axis] = true;
                    result.become_axis(&frame, axis);
                }
            }
        }
    }
}

impl Lanes {
    fn become_unknown(&mut self, cause: Option<OpId>) {
        self.bits.push(0);
        (self.motion, self.moving, self.unknown, self.cause) = (Motion::STILL, 0, Mask::MAX, cause);
    }

    fn become_axis(&mut self, frame: &Frame<'_>, axis: usize) {
        let values = frame.cell[axis];
        self.bits.push(values.first);
        self.motion = match values.count {
            1 => Motion::STILL,
            _ if self.ty.is_integer() => {
                Motion::Linear(smallvec![(axis, wrapped(values.stride as i64, self.ty))])
            }
            _ => Motion::Irregular { zeros: 0, together: true, split: frame.each(axis) },
        };
        (self.moving, self.unknown) = (if values.count == 1 { 0 } else { Mask::MAX }, 0);
    }
}
