//! Writes down what each thread does to shared memory and at barriers, for [`super::races`].

use warpsight_syntax::descriptor::{
    Barrier, BarrierAction, BarrierScope, BindingId, CallEffect, OpId, OpKind, Space,
};

use super::Fault;
use super::block::ThreadBlock;
use super::hazards::Effect;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Use {
    pub(super) op: OpId,
    /// Which run of an op it is. Threads that run one together have the same.
    pub(super) step: u64,
    pub(super) byte: (BindingId, u64),
    pub(super) effect: Effect,
    pub(super) value: u8,
    pub(super) is_copy: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Deed {
    Use(Use),
    WarpBarrier {
        lanes: u64,
    },
    BlockBarrier {
        id: u64,
        count: Option<u64>,
        waits: bool,
    },
    Commit,
    /// For all of its groups of copies but so many, or else for all of its copies.
    Wait(Option<u64>),
}

impl ThreadBlock<'_> {
    pub(super) fn note_use(
        &mut self,
        op: OpId,
        thread: usize,
        byte: (BindingId, u64),
        effect: Effect,
        value: u8,
    ) {
        if let Some(diaries) = &mut self.diaries
            && self.kernel.bindings[byte.0].space == Space::Shared
        {
            let is_copy = matches!(self.kernel.ops[op].kind, OpKind::AsyncCopy { .. });
            diaries[thread].push(Deed::Use(Use {
                op,
                step: self.trace.steps,
                byte,
                effect,
                value,
                is_copy,
            }));
        }
    }

    pub(super) fn note_barrier(
        &mut self,
        op: OpId,
        barrier: Barrier,
        threads: &[usize],
    ) -> Result<(), Fault> {
        for &thread in threads {
            let [id, count, lanes] =
                [barrier.id, barrier.threads, barrier.lanes].map(|it| Some(self.bits(it?, thread)));
            let deed = match (barrier.action, barrier.scope) {
                (BarrierAction::Fence, _) => break,
                (_, BarrierScope::Warp) => Deed::WarpBarrier { lanes: lanes.unwrap_or(u64::MAX) },
                (action, BarrierScope::Block) => Deed::BlockBarrier {
                    id: id.unwrap_or(0),
                    count,
                    waits: action == BarrierAction::Sync,
                },
                _ => return Err(Fault::Undefined { op, what: "a barrier of a cluster" }),
            };
            self.diaries.iter_mut().for_each(|it| it[thread].push(deed));
        }
        Ok(())
    }

    /// Returns whether `op` commits copies or waits for them, which is all that it then does.
    pub(super) fn note_wait(&mut self, op: OpId, threads: &[usize]) -> bool {
        for &thread in threads {
            let deed = match &self.kernel.ops[op].kind {
                OpKind::AsyncWait { .. } => Deed::Wait(None),
                OpKind::Call(callee, operands) => match (callee.effect(), &operands[..]) {
                    (CallEffect::CommitsCopies, _) => Deed::Commit,
                    (CallEffect::AwaitsGroups, &[count]) => {
                        Deed::Wait(Some(self.bits(count, thread)))
                    }
                    (CallEffect::AwaitsCopies, _) => Deed::Wait(None),
                    _ => return false,
                },
                _ => return false,
            };
            self.diaries.iter_mut().for_each(|it| it[thread].push(deed));
        }
        true
    }
}
