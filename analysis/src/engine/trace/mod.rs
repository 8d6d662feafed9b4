//! Runs a kernel once, on terms, and notes a [`Site`] wherever it accesses memory or meets a barrier.
//!
//! Both sides of a branch are run, each under a guard that says which threads take it. Where they
//! join, a variable becomes a choice between its two values.

mod loops;
mod outline;
mod recurrence;
mod scalars;
mod state;
mod timeline;
mod trips;
mod values;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warpsight_syntax::descriptor::{
    Access, BinaryOp, BindingId, BlockId, Builtin, KernelDescriptor, Op, OpId, OpKind, Scalar,
    Space, ValueId, VariableId,
};

use super::liveness::Liveness;
use super::slice::{Role, Slice};
use super::term::{Origin, SymbolId, TermId, Terms};
pub(crate) use state::Guard;
use state::State;
pub(crate) use timeline::Event;

/// An op as some threads reach it. A loop that had to be walked gives one for each iteration.
#[derive(Debug, Clone)]
pub(crate) struct Site {
    pub guard: Guard,
    /// Of each enclosing loop, outermost first.
    pub iterations: SmallVec<[Iteration; 2]>,
    /// One for each of the op's accesses.
    pub places: SmallVec<[Element; 1]>,
    /// What a store writes, unless the trace was asked to watch other values of the op.
    pub watched: SmallVec<[TermId; 1]>,
}

/// The element of a buffer that each thread accesses.
#[derive(Debug, Clone)]
pub(crate) struct Element {
    pub subscripts: SmallVec<[TermId; 2]>,
    /// Counted from the start of the buffer.
    pub index: TermId,
    /// The same, counted from an aligned address.
    pub address: TermId,
}

/// Iteration number `walked`, plus the symbol's value if there is one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Iteration {
    pub walked: u64,
    pub symbol: Option<SymbolId>,
}

pub(crate) struct Trace {
    pub terms: Terms,
    pub sites: FxHashMap<OpId, Vec<Site>>,
    /// Empty unless the trace is a full one, of a kernel that has shared memory.
    pub timeline: Vec<Event>,
    /// The data that a loop takes from one iteration to the next, with the loop's iteration.
    pub carried: FxHashMap<SymbolId, SymbolId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Break(OpId),
    Continue(OpId),
}

struct Tracer<'a> {
    descriptor: &'a KernelDescriptor,
    slice: Slice,
    liveness: Liveness<'a>,
    watched: FxHashMap<OpId, Vec<ValueId>>,
    observed: Option<ValueId>,
    /// The accesses that get sites, unless all do.
    only: Option<&'a FxHashSet<OpId>>,
    /// Nothing is taken for granted of a loop.
    is_for_proofs: bool,
    terms: Terms,
    values: IndexVec<ValueId, TermId>,
    sites: FxHashMap<OpId, Vec<Site>>,
    timeline: Option<Vec<Event>>,
    carried: FxHashMap<SymbolId, SymbolId>,
    /// Threads that have taken a `break` or a `continue`, and not yet reached its target.
    jumps: Vec<(Jump, State)>,
    returns: usize,
    iterations: SmallVec<[Iteration; 2]>,
    /// The loop whose body is being run only to learn how it changes its variables.
    probing: Option<OpId>,
    /// How many are, one within the other.
    probes: u32,
    outlines: FxHashMap<BlockId, outline::Outline>,
    /// No loop is walked further once this many steps are spent.
    deadline: u64,
    /// What is left for the iterations that only some values of the symbols lead to.
    open_steps: u64,
    launch_symbols: FxHashMap<Origin, TermId>,
    /// Loads from buffers that the kernel never writes give the same value each time.
    loads: FxHashMap<(BindingId, TermId, Scalar, usize), TermId>,
    written: FxHashSet<BindingId>,
    /// The variables that each loop has been seen to make differ between lanes.
    diverging: FxHashSet<(OpId, VariableId)>,
    /// What the data in a probe becomes in a given iteration.
    data_by_iteration: FxHashMap<(TermId, TermId), Option<TermId>>,
    /// Stands for the data that steers nothing, by type.
    ignored: FxHashMap<Scalar, TermId>,
}

/// The steps that one kernel may spend on walking loops.
const WALKING_STEPS: u64 = 1_000_000;
/// Of those, on iterations that depend on a symbol. They multiply with each nested loop, and few of
/// them ever run.
const OPEN_STEPS: u64 = 15_000;
const OPEN_STEPS_FOR_AN_OP: u64 = 8;

/// What a trace is for.
#[derive(Default)]
pub(crate) struct Purpose<'a> {
    /// Each watched value must feed its op's address.
    pub watched: FxHashMap<OpId, Vec<ValueId>>,
    /// Only these accesses get sites, and only what leads to them is followed.
    pub only: Option<&'a FxHashSet<OpId>>,
    /// The sites also cover the launches in which a counter wraps.
    pub is_for_proofs: bool,
    pub effort: Effort,
}

/// How far loops are walked.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    #[default]
    Full,
    /// Nothing that comes of it will be exact.
    Rough,
    /// It is only a second opinion.
    Slight,
}

impl Trace {
    pub(crate) fn new(descriptor: &KernelDescriptor, warp_size: u32, purpose: Purpose<'_>) -> Self {
        Self::run(descriptor, warp_size, purpose, None)
    }

    /// Gives the op that defines `value` sites, which watch that value.
    pub(crate) fn observing(descriptor: &KernelDescriptor, warp_size: u32, value: ValueId) -> Self {
        let watched = [(descriptor.values[value].op, vec![value])].into_iter().collect();
        Self::run(descriptor, warp_size, Purpose { watched, ..Purpose::default() }, Some(value))
    }

    fn run(
        descriptor: &KernelDescriptor,
        warp_size: u32,
        purpose: Purpose<'_>,
        observed: Option<ValueId>,
    ) -> Self {
        let Purpose { watched, only, is_for_proofs, effort } = purpose;
        let open_steps = OPEN_STEPS + OPEN_STEPS_FOR_AN_OP * descriptor.ops.len() as u64;
        let open_steps = if effort == Effort::Slight { open_steps / 4 } else { open_steps };
        let has_timeline = effort == Effort::Full
            && only.is_none()
            && descriptor.bindings.iter().any(|it| it.space == Space::Shared);
        let mut tracer = Tracer {
            descriptor,
            slice: Slice::new(descriptor, observed, only, effort != Effort::Full),
            only,
            liveness: Liveness::new(descriptor),
            watched,
            observed,
            is_for_proofs,
            terms: Terms::new(descriptor.dispatch.threads(), warp_size),
            values: index_vec![Terms::FALSE; descriptor.values.len()],
            sites: FxHashMap::default(),
            timeline: has_timeline.then(Vec::new),
            carried: FxHashMap::default(),
            jumps: Vec::new(),
            returns: 0,
            iterations: SmallVec::new(),
            probing: None,
            probes: 0,
            outlines: FxHashMap::default(),
            deadline: if effort == Effort::Full { WALKING_STEPS } else { 4 * open_steps },
            open_steps,
            launch_symbols: FxHashMap::default(),
            loads: FxHashMap::default(),
            written: descriptor.ops.iter().filter_map(|op| op.kind.written_binding()).collect(),
            diverging: FxHashSet::default(),
            ignored: FxHashMap::default(),
            data_by_iteration: FxHashMap::default(),
        };
        tracer.declare_launch();
        let zeros =
            descriptor.variables.iter().map(|it| tracer.terms.constant(0, values::stand_in(it.ty)));
        let mut state = State { guard: Guard::always(), variables: zeros.collect() };
        tracer.block(KernelDescriptor::ENTRY, &mut state);
        Self {
            terms: tracer.terms,
            sites: tracer.sites,
            timeline: tracer.timeline.unwrap_or_default(),
            carried: tracer.carried,
        }
    }
}

impl Tracer<'_> {
    fn block(&mut self, block: BlockId, state: &mut State) {
        // A loop's counter has its value from the start of the body.
        if let Some(op) = self.observed_op()
            && self.descriptor.ops[op].kind.blocks().contains(&block)
            && !state.is_dead()
        {
            self.record(op, SmallVec::new(), state);
        }
        for &op in &self.descriptor.blocks[block] {
            let is_done = |it: &FxHashSet<OpId>| {
                it.len() == self.sites.len() && self.iterations.is_empty() && self.probing.is_none()
            };
            if state.is_dead() || self.only.is_some_and(is_done) {
                return;
            }
            self.terms.steps += 1;
            self.op(op, state);
        }
    }

    fn observed_op(&self) -> Option<OpId> {
        self.observed.map(|value| self.descriptor.values[value].op)
    }

    fn op(&mut self, op: OpId, state: &mut State) {
        match self.descriptor.ops[op].kind {
            OpKind::WriteVariable(variable, value) => {
                if self.slice.variables[variable] != Role::Unused {
                    state.variables[variable] = self.values[value];
                }
            }
            OpKind::If { .. } | OpKind::Block { .. } | OpKind::For { .. } | OpKind::Loop(_)
                if !self.slice.constructs[op] => {}
            OpKind::If { condition, then, otherwise } => self.reconverging(state, |this, state| {
                let mut taken = state.split_off(&mut this.terms, this.values[condition]);
                this.block(then, &mut taken);
                otherwise.into_iter().for_each(|otherwise| this.block(otherwise, state));
                this.join_branches(this.values[condition], taken, state);
            }),
            OpKind::Block { body, .. } => self.reconverging(state, |this, state| {
                this.block(body, state);
                this.land(Jump::Break(op), state);
            }),
            OpKind::For { body, .. } | OpKind::Loop(body) => {
                self.reconverging(state, |this, state| this.run_loop(op, body, state));
            }
            OpKind::Break(target) => self.jump(Jump::Break(target), state),
            OpKind::Continue(target) => self.jump(Jump::Continue(target), state),
            OpKind::Return | OpKind::Trap { .. } => {
                self.returns += 1;
                state.kill();
            }
            _ => {
                let Op { kind, results, .. } = &self.descriptor.ops[op];
                let is_wanted =
                    self.only.is_none_or(|it| it.contains(&op)) && self.probing.is_none();
                if !is_wanted && results.iter().all(|&it| self.slice.values[it] == Role::Unused) {
                    return;
                }
                let places: SmallVec<_> =
                    kind.accesses().iter().map(|it| self.element(it)).collect();
                self.compute(op, places.first(), state);
                if is_wanted {
                    self.record(op, places, state);
                    self.log(op, &state.guard);
                }
            }
        }
    }

    /// Runs a construct. If no thread left through it, those who came in are those who go on.
    fn reconverging(&mut self, state: &mut State, run: impl FnOnce(&mut Self, &mut State)) {
        let entry = state.guard.clone();
        let before = (self.jumps.len(), self.returns);
        run(self, state);
        if before == (self.jumps.len(), self.returns) && !state.is_dead() {
            state.guard = entry;
        }
    }

    /// The branch's own condition picks each variable. That is simpler than the guards, and is
    /// the same in every lane more often.
    fn join_branches(&mut self, condition: TermId, mut taken: State, state: &mut State) {
        if !taken.is_dead() && !state.is_dead() {
            for (then, otherwise) in taken.variables.iter_mut().zip(&mut state.variables) {
                *then = self.terms.select(condition, *then, *otherwise);
                *otherwise = *then;
            }
        }
        state.absorb(&mut self.terms, taken);
    }

    fn jump(&mut self, jump: Jump, state: &mut State) {
        self.jumps.push((jump, state.clone()));
        state.kill();
    }

    /// Brings the threads that took `jump` back into `state`.
    fn land(&mut self, jump: Jump, state: &mut State) {
        let landing: Vec<_> = self.jumps.extract_if(.., |(taken, _)| *taken == jump).collect();
        // Latest first: those share the most with `state`, so their guards cancel.
        for (_, arriving) in landing.into_iter().rev() {
            state.absorb(&mut self.terms, arriving);
        }
    }

    fn element(&mut self, access: &Access) -> Element {
        let binding = &self.descriptor.bindings[access.binding];
        let ty = self.descriptor.index_type(access);
        let subscripts: SmallVec<[TermId; 2]> =
            access.subscripts.iter().map(|&it| self.values[it]).collect();
        let mut index = self.terms.cast(subscripts[0], ty);
        for (&extent, &subscript) in binding.inner_extents.iter().zip(&subscripts[1..]) {
            let rows = self.terms.with_number(BinaryOp::Multiply, index, extent);
            let column = self.terms.cast(subscript, ty);
            index = self.terms.binary(BinaryOp::Add, rows, column);
        }
        let address = match self.launch_symbols.get(&Origin::Base(access.binding)) {
            Some(&base) => {
                let base = self.terms.cast(base, ty);
                self.terms.binary(BinaryOp::Add, index, base)
            }
            None => index,
        };
        Element { subscripts, index, address }
    }

    fn record(&mut self, op: OpId, places: SmallVec<[Element; 1]>, state: &State) {
        let kind = &self.descriptor.ops[op].kind;
        let is_watched = !places.is_empty()
            || matches!(kind, OpKind::BulkCopy { .. })
            || self.descriptor.barrier(op).is_some_and(|it| it.needs_every_thread())
            || self.observed_op() == Some(op);
        if !is_watched || self.probing.is_some() {
            return;
        }
        let watched = match (self.watched.get(&op), kind) {
            (Some(values), _) => &values[..],
            (None, OpKind::Store(_, values)) => values,
            _ => &[],
        };
        let watched = watched.iter().map(|&value| self.values[value]).collect();
        let mut guard = state.guard.clone();
        let matrices = match kind {
            OpKind::LoadMatrix { .. } => Some(self.descriptor.ops[op].results.len()),
            OpKind::StoreMatrix { values, .. } => Some(values.len()),
            _ => None,
        };
        if let Some(matrices) = matrices {
            let lane = self.builtin(Builtin::LaneId);
            let lane = self.terms.with_number(BinaryOp::Remainder, lane, 32);
            let names_a_row = self.terms.with_number(BinaryOp::Less, lane, 8 * matrices as u64);
            guard.require(&mut self.terms, names_a_row);
        }
        // Each site is searched later, warp by warp.
        self.terms.steps += (self.terms.warps() + state.guard.conditions.len()) as u64;
        let site = Site { guard, iterations: self.iterations.clone(), places, watched };
        self.sites.entry(op).or_insert_with(|| Vec::with_capacity(1)).push(site);
    }
}
