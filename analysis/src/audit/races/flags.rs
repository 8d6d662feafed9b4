//! Finds the accesses by which threads may order themselves without a barrier.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{
    BarrierScope, KernelDescriptor, OpId, OpKind, Space, ValueId, VariableId,
};

use super::{Buffers, Kernel};

#[derive(Default)]
pub(super) struct Flags {
    /// A loop may spin on what these read. Its thread may then be after anything.
    pub awaited: FxHashSet<OpId>,
    /// Loads that are meant to see another thread's write whenever that lands: a flag beside a
    /// fence, or a look at a word before an atomic on it.
    pub polled: FxHashSet<OpId>,
    pub peeked: FxHashSet<OpId>,
}

/// Each op's place in the kernel.
pub(super) struct Nesting<'a> {
    descriptor: &'a KernelDescriptor,
    parents: IndexVec<OpId, Option<OpId>>,
    writes: FxHashMap<VariableId, Vec<OpId>>,
}

impl<'a> Nesting<'a> {
    pub(super) fn new(descriptor: &'a KernelDescriptor) -> Self {
        let mut parents = index_vec![None; descriptor.ops.len()];
        let mut writes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, op) in descriptor.ops.iter_enumerated() {
            let inner = op.kind.blocks().into_iter().flat_map(|it| &descriptor.blocks[it]);
            inner.for_each(|&it| parents[it] = Some(id));
            if let OpKind::WriteVariable(variable, _) = op.kind {
                writes.entry(variable).or_default().push(id);
            }
        }
        Self { descriptor, parents, writes }
    }

    /// Innermost first.
    pub(super) fn around(&self, op: OpId) -> impl Iterator<Item = OpId> + '_ {
        std::iter::successors(self.parents[op], |&it| self.parents[it])
    }

    pub(super) fn loops_around(&self, op: OpId) -> impl Iterator<Item = OpId> + '_ {
        self.around(op).filter(|&it| {
            matches!(self.descriptor.ops[it].kind, OpKind::For { .. } | OpKind::Loop(_))
        })
    }

    pub(super) fn condition(&self, op: OpId) -> Option<ValueId> {
        if let OpKind::If { condition, .. } = self.descriptor.ops[op].kind {
            Some(condition)
        } else {
            None
        }
    }

    /// The branches around `op`, within its innermost loop.
    fn branches_around(&self, op: OpId) -> impl Iterator<Item = OpId> + '_ {
        let innermost = self.loops_around(op).next();
        self.around(op)
            .take_while(move |&it| Some(it) != innermost)
            .filter(|&it| self.condition(it).is_some())
    }

    /// The loads and atomics whose results feed `ops`.
    fn reads_behind(&self, ops: impl Iterator<Item = OpId>) -> Vec<OpId> {
        let descriptor = self.descriptor;
        let sources = |op| descriptor.operands(op).into_iter().map(|it| descriptor.values[it].op);
        let mut pending: Vec<_> = ops.flat_map(sources).collect();
        let (mut seen, mut variables, mut reads) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        while let Some(op) = pending.pop() {
            match &descriptor.ops[op].kind {
                _ if !seen.insert(op) => {}
                OpKind::ReadVariable(variable) if variables.insert(*variable) => {
                    pending.extend(self.writes.get(variable).into_iter().flatten());
                }
                OpKind::WriteVariable(..) => {
                    pending.extend(sources(op).chain(self.branches_around(op)))
                }
                OpKind::Load(_) | OpKind::Atomic { .. } => reads.push(op),
                _ => pending.extend(sources(op)),
            }
        }
        reads
    }
}

impl Flags {
    pub(super) fn new(kernel: &Kernel<'_>, nesting: &Nesting<'_>) -> Self {
        let descriptor = kernel.descriptor;
        let written: Buffers =
            descriptor.ops.iter().filter_map(|it| it.kind.written_binding()).collect();
        // A compiler keeps any other load of a flag in a register.
        let may_change = |op: &OpId| {
            let binding = descriptor.ops[*op].kind.accesses()[0].binding;
            written.contains(&binding)
                && descriptor.bindings[binding].space != Space::Scratch
                && kernel
                    .manners
                    .get(op)
                    .is_none_or(|it| it.is_atomic || it.is_volatile || !descriptor.merges_shared)
        };
        let ops = || descriptor.ops.iter_enumerated();
        let is_loop = |op: OpId| !matches!(descriptor.ops[op].kind, OpKind::Block { .. });
        let exits = ops().filter(|(op, it)| match it.kind {
            OpKind::Break(target) | OpKind::Continue(target) if is_loop(target) => true,
            OpKind::Break(target) => nesting
                .around(*op)
                .take_while(|&it| it != target)
                .any(|it| nesting.loops_around(*op).next() == Some(it)),
            _ => false,
        });
        let tests = exits.flat_map(|(op, _)| nesting.branches_around(op));
        // A plain load in a loop with a barrier, as of a work queue, is ordered by that.
        let with_barriers: FxHashSet<_> = ops()
            .filter(|it| descriptor.barrier(it.0).is_some_and(|it| it.joins_block()))
            .filter_map(|it| nesting.loops_around(it.0).next())
            .collect();
        let spins = |op: &OpId| {
            let is_plain =
                kernel.manners.get(op).is_some_and(|it| !it.is_atomic && !it.is_volatile);
            nesting
                .loops_around(*op)
                .next()
                .is_some_and(|it| !(is_plain && with_barriers.contains(&it)))
        };
        let awaited =
            nesting.reads_behind(tests).into_iter().filter(may_change).filter(spins).collect();

        let mut flags = Self { awaited, ..Self::default() };
        if descriptor.barriers.values().any(|it| it.is_fence() && it.scope > BarrierScope::Thread) {
            let branches = ops().map(|it| it.0).filter(|&it| nesting.condition(it).is_some());
            flags.polled.extend(nesting.reads_behind(branches).into_iter().filter(may_change));
        }
        let atomics = || kernel.manners.iter().filter(|it| it.1.is_atomic && it.1.writes);
        for binding in atomics().map(|it| it.1.binding).collect::<Buffers>() {
            let own = atomics().filter(|it| it.1.binding == binding);
            let behind = nesting
                .reads_behind(own.flat_map(|(&op, _)| nesting.branches_around(op).chain([op])));
            flags.peeked.extend(behind.into_iter().filter(|op| {
                kernel.manners.get(op).is_some_and(|it| it.binding == binding && !it.writes)
            }));
        }
        flags
    }
}
