//! Which loads and stores are volatile or atomic. A `fence.thread` after one marks it so.

use warpsight_syntax::descriptor::{BarrierScope, KernelDescriptor, MemoryOrdering, OpId, OpKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Volatile,
    Atomic,
}

impl Mark {
    /// Of the access that `rest` follows in its block.
    pub(super) fn before(descriptor: &KernelDescriptor, rest: &[OpId]) -> Option<Self> {
        for &op in rest {
            match descriptor.ops[op].kind {
                OpKind::Barrier(_) if descriptor.barrier(op)?.scope != BarrierScope::Thread => {
                    break;
                }
                OpKind::Barrier(it) if it == MemoryOrdering::default() => {
                    return Some(Self::Volatile);
                }
                OpKind::Barrier(_) => return Some(Self::Atomic),
                ref kind if !kind.accesses().is_empty() || !kind.blocks().is_empty() => break,
                _ => {}
            }
        }
        None
    }

    pub(super) fn of(descriptor: &KernelDescriptor, access: OpId) -> Option<Self> {
        let mut rests =
            descriptor.blocks.iter().filter_map(|ops| ops.split(|&it| it == access).nth(1));
        Self::before(descriptor, rests.next()?)
    }
}
