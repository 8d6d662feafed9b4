//! Proves that an access never does something, for all data and every value of the parameters.
//!
//! Unlike the table of facts, it has the engine run the lanes, so it sees what a guard rules out.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{
    Access, BinaryOp, Builtin, KernelDescriptor, OpId, OpKind, ValueId,
};

use super::Medium;
use crate::engine::budget::Budget;
use crate::engine::cell::Progression;
use crate::engine::scenario::Scenario;
use crate::engine::search::{Coverage, Query, Verdict, View, search};
use crate::engine::term::{Node, Operator, Origin, SymbolId, TermId, Terms, Traits};
use crate::engine::trace::{Guard, Purpose, Site, Trace};

/// How many choices on open values may be taken apart, one within the other.
const MAX_CASES: u32 = 3;
/// How far past a thread's own element a clamp on an open bound may reach.
const MAX_HALO: u64 = 64;

/// The values whose terms the sites of each op get.
type Watched = FxHashMap<OpId, Vec<ValueId>>;

pub(crate) struct Prover {
    /// One for each launch and warp size that a proof must hold for.
    traces: Vec<(Trace, Budget)>,
}

impl Prover {
    pub(crate) fn new(medium: &impl Medium) -> Self {
        Self::watching(medium, &Watched::default())
    }

    pub(crate) fn watching(medium: &impl Medium, watched: &Watched) -> Self {
        let sees_warps = medium.declared().ops.iter().any(|op| {
            use Builtin::{LaneId, SubgroupSize};
            matches!(op.kind, OpKind::Builtin(LaneId | SubgroupSize) | OpKind::Subgroup { .. })
        });
        let targets = if sees_warps { medium.targets() } else { vec![medium.target()] };
        let warp_sizes: BTreeSet<u32> = targets.iter().map(|it| it.warp_size).collect();
        let mut traces = Vec::new();
        for launch in medium.launches() {
            let mut general = launch.into_owned();
            general.parameters.iter_mut().for_each(|parameter| parameter.value = None);
            traces.extend(warp_sizes.iter().map(|&warp_size| {
                let purpose =
                    Purpose { watched: watched.clone(), is_for_proofs: true, ..Purpose::default() };
                (Trace::new(&general, warp_size, purpose), Budget::default())
            }));
        }
        Self { traces }
    }

    /// Whether no lane that reaches `op` meets any of the conditions that `violations` makes.
    pub(crate) fn never<const N: usize>(
        &mut self,
        op: OpId,
        violations: impl Fn(&mut Terms, &Site) -> [TermId; N],
    ) -> bool {
        self.traces.iter_mut().all(|(Trace { terms, sites, .. }, budget)| {
            let sites = sites.get(&op).map_or(&[][..], Vec::as_slice);
            let mut refuter = Refuter { terms, budget, siblings: sites.len() };
            sites.iter().all(|site| {
                violations(refuter.terms, site)
                    .into_iter()
                    .all(|violation| refuter.refutes(&site.guard, violation, MAX_CASES))
            })
        })
    }

    /// Whether the access at `position` of `op` stays within its buffer.
    pub(crate) fn stays_inside(
        &mut self,
        descriptor: &KernelDescriptor,
        op: OpId,
        position: usize,
    ) -> bool {
        let access = descriptor.ops[op].kind.accesses()[position];
        let size = descriptor.bindings[access.binding].element_count();
        let starts = size.map(|size| (size + 1).saturating_sub(width(descriptor, access)));
        self.never(op, |terms, site| terms.outside(site.places[position].index, starts))
    }

    /// Whether one subscript of that access stays within its own extent, as `x` must for
    /// `tile[y][x]` to stay in row `y`.
    pub(crate) fn subscript_stays_inside(
        &mut self,
        descriptor: &KernelDescriptor,
        (op, position): (OpId, usize),
        subscript: usize,
    ) -> bool {
        let access = descriptor.ops[op].kind.accesses()[position];
        let binding = &descriptor.bindings[access.binding];
        let extent = subscript.checked_sub(1).map(|it| binding.inner_extents[it]).or(binding.rows);
        let is_last = subscript == binding.inner_extents.len();
        let width = if is_last { width(descriptor, access) } else { 1 };
        let starts = extent.map(|extent| (extent + 1).saturating_sub(width));
        self.never(op, |terms, site| {
            terms.outside(site.places[position].subscripts[subscript], starts)
        })
    }

    /// Whether that access always starts at a multiple of its own width.
    pub(crate) fn stays_aligned(
        &mut self,
        descriptor: &KernelDescriptor,
        op: OpId,
        position: usize,
    ) -> bool {
        let width = width(descriptor, descriptor.ops[op].kind.accesses()[position]);
        self.never(op, |terms, site| {
            let excess = terms.with_number(BinaryOp::Remainder, site.places[position].index, width);
            [terms.with_number(BinaryOp::NotEqual, excess, 0)]
        })
    }
}

/// In its buffer's elements.
fn width(descriptor: &KernelDescriptor, access: &Access) -> u64 {
    access.elements(descriptor.bindings[access.binding].element).unwrap_or(1).into()
}

struct Refuter<'a> {
    terms: &'a mut Terms,
    budget: &'a Budget,
    siblings: usize,
}

impl Refuter<'_> {
    fn refutes(&mut self, guard: &Guard, violation: TermId, cases: u32) -> bool {
        let mut narrowed = guard.clone();
        narrowed.require(self.terms, violation);
        let query = Query {
            terms: self.terms,
            guard: &narrowed,
            watched: &[],
            scenario: Scenario::FREE,
            siblings: self.siblings,
        };
        narrowed.is_dead()
            || !narrowed.has(self.terms, Traits::GUESSED)
                && search(&query, self.budget, &mut |_: &View<'_>| Verdict::Stop).coverage
                    == Coverage::Full
            || cases > 0 && self.by_cases(guard, violation, cases - 1).is_some()
    }

    /// A search cannot relate a thread's index to an open bound, so a choice between the two is
    /// refuted one arm at a time.
    fn by_cases(&mut self, guard: &Guard, violation: TermId, cases: u32) -> Option<()> {
        let terms = &mut *self.terms;
        let open = terms.reachable(violation, |term| terms.has(term, Traits::UNDECLARED));
        let (choice, operator, operands) =
            open.into_iter().find_map(|term| match &terms[term].node {
                Node::Apply(
                    operator @ (Operator::Select | Operator::Binary(BinaryOp::Min)),
                    operands,
                ) => Some((term, *operator, operands.clone())),
                _ => None,
            })?;
        let with = |terms: &mut Terms, arm| {
            terms.substitute(violation, SymbolId::new(0), |_, term, _| {
                (term == choice).then_some(arm)
            })
        };
        let mut arms = match operands[..] {
            [_, a, b] | [a, b] => [a, b],
            _ => return None,
        };
        arms.sort_by_key(|&arm| terms.has(arm, Traits::UNDECLARED));
        let mut goals = vec![with(terms, arms[0])];
        // A clamp's bound wins only when it is no more than the other arm, and the guard keeps it from
        // being much less. (An `n - 1` cannot wrap there, since the guard has something below `n`.)
        let is_clamp = operator != Operator::Select
            || arms[0] == operands[1] && floor_of(terms, operands[0], arms[1]) == Some(arms[0]);
        match guard
            .conditions
            .iter()
            .find_map(|&it| floor_of(terms, it, arms[1]))
            .filter(|_| is_clamp)
        {
            Some(floor) => {
                let step = terms.fresh(
                    Origin::Iteration { open_ended: false },
                    terms[floor].ty,
                    Progression::below(MAX_HALO),
                );
                let bound = terms.binary(BinaryOp::Add, floor, step);
                let (wins, broken) =
                    (terms.binary(BinaryOp::LessOrEqual, bound, arms[0]), with(terms, bound));
                let farthest = terms.with_number(BinaryOp::Add, floor, MAX_HALO - 1);
                goals.extend([
                    terms.and(wins, broken),
                    terms.binary(BinaryOp::Less, farthest, arms[0]),
                ]);
            }
            None => goals.push(with(terms, arms[1])),
        }
        goals.into_iter().all(|goal| self.refutes(guard, goal, cases)).then_some(())
    }
}

/// The `x` of a condition that says exactly `x <= bound` or `x < bound`, in whatever spelling.
fn floor_of(terms: &mut Terms, condition: TermId, bound: TermId) -> Option<TermId> {
    let opposite = terms.negated(condition);
    let (low, high) = terms
        .as_binary(opposite.unwrap_or(condition), BinaryOp::Less)
        .filter(|it| terms[it.0].ty.is_integer())?;
    match opposite {
        Some(_) => (low == bound).then_some(high),
        None => (high == bound || terms.with_number(BinaryOp::Subtract, high, 1) == bound)
            .then_some(low),
    }
}
