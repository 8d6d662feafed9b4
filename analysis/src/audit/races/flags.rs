//! Finds the accesses by which threads may order themselves without a barrier.

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::{BarrierScope, OpId, OpKind, Space};

use super::{Buffers, Kernel, Nesting};

#[derive(Default)]
pub(super) struct Flags {
    /// A loop may spin on what these read. Its thread may then be after anything.
    pub awaited: FxHashSet<OpId>,
    /// Loads that a branch tests, in a kernel with a fence. They may be of a flag.
    pub polled: FxHashSet<OpId>,
    /// Loads that feed an atomic on their buffer, which makes up for an old value.
    pub peeked: FxHashSet<OpId>,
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
