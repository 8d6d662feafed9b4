//! Who takes part in a barrier, and how far a fence reaches.
//!
//! Both are an [`OpKind::Barrier`](super::OpKind::Barrier). The rest is in a table beside the ops,
//! which [`KernelDescriptor::barrier`](super::KernelDescriptor::barrier) reads.

use strum::{Display, EnumString, VariantNames};

use super::ValueId;

/// | CUDA or PTX | `action` | `scope` | Operands |
/// |---|---|---|---|
/// | `__syncthreads()`, `__syncthreads_or(c)` | `Sync` | `Block` | |
/// | `bar.sync 1, 64` | `Sync` | `Block` | `id`, `threads` |
/// | `bar.arrive 1, 64` | `Arrive` | `Block` | `id`, `threads` |
/// | `__syncwarp(mask)` | `Sync` | `Warp` | `lanes` |
/// | `cluster.sync()` | `Arrive`, then `Wait` | `Cluster` | |
/// | `__threadfence()` | `Fence` | `Device` | |
/// | After a `volatile` access to shared memory | `Fence` | `Thread` | |
/// | After an atomic load or store, with its ordering | `Fence` | `Thread` | |
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Barrier {
    pub action: BarrierAction,
    pub scope: BarrierScope,
    /// Which of a block's barriers it is. `None` is barrier 0.
    pub id: Option<ValueId>,
    /// How many threads of the block meet at barrier `id`. `None` is all of them.
    pub threads: Option<ValueId>,
    /// A bit for each lane of the warp that takes part. `None` is all of them.
    pub lanes: Option<ValueId>,
    /// The lanes of a warp promise to come to this op together, as PTX's `.aligned` says.
    pub is_aligned: bool,
    /// A thread need not come to this op. It also counts as arrived if it has exited, or is at
    /// another op of the same barrier.
    ///
    /// PTX allows that of every barrier. Its reader leaves it out of a barrier of the whole block
    /// where the control flow shows that no thread can make use of it.
    pub is_lenient: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum BarrierAction {
    /// Arrives, and waits until the others have.
    Sync,
    /// Arrives and goes on.
    Arrive,
    /// Waits until the others have arrived, after an `Arrive` of its own.
    Wait,
    /// Orders the thread's own accesses as the others see them, and waits for nobody.
    Fence,
}

/// The threads that a barrier joins, or that see the order that a fence gives. Each scope holds
/// those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum BarrierScope {
    /// It only keeps the compiler from moving or merging accesses.
    Thread,
    Warp,
    Block,
    Cluster,
    Device,
    /// Other devices and the host too.
    System,
}

impl Barrier {
    /// What an op without a row in the table is: every thread of the block comes here and waits.
    pub const PLAIN: Self = Self {
        action: BarrierAction::Sync,
        scope: BarrierScope::Block,
        id: None,
        threads: None,
        lanes: None,
        is_aligned: true,
        is_lenient: false,
    };

    pub(crate) fn fence(scope: BarrierScope) -> Self {
        Self { action: BarrierAction::Fence, scope, ..Self::PLAIN }
    }

    pub fn is_fence(&self) -> bool {
        self.action == BarrierAction::Fence
    }

    /// Whether no thread passes it until every running thread of the block has arrived.
    pub fn joins_block(&self) -> bool {
        self.action == BarrierAction::Sync
            && self.scope >= BarrierScope::Block
            && self.threads.is_none()
    }

    /// Whether it is a fault for some threads of a block to reach this op without the others.
    pub fn needs_every_thread(&self) -> bool {
        self.joins_block() && !self.is_lenient
    }

    /// In the order that `.kir` writes them. Each is a `u32`.
    pub fn operands(&self) -> impl Iterator<Item = ValueId> + use<> {
        [self.id, self.threads, self.lanes].into_iter().flatten()
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut ValueId> {
        [&mut self.id, &mut self.threads, &mut self.lanes].into_iter().flatten()
    }

    /// Says why no GPU has such a barrier, if none does.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        use BarrierAction::{Arrive, Fence, Sync, Wait};
        use BarrierScope::{Block, Cluster, Warp};
        Err(match (self.action, self.scope) {
            (Fence, scope) if *self == Self::fence(scope) => return Ok(()),
            (Fence, _) => "a fence has a scope and nothing else",
            (_, scope) if !matches!(scope, Warp | Block | Cluster) => {
                "a barrier joins a warp, a block or a cluster"
            }
            (_, Warp | Cluster) if self.id.or(self.threads).is_some() => {
                "only a block's barrier has an id or a count of threads"
            }
            (_, Block | Cluster) if self.lanes.is_some() => "only a warp's barrier has a lane mask",
            _ if self.threads.is_some() && self.id.is_none() => "a count of threads needs an id",
            (Sync, _) | (_, Cluster) => return Ok(()),
            (Arrive, _) if self.threads.is_some() => return Ok(()),
            (Arrive, _) => "`arrive` needs an id and a count of threads, or a cluster",
            (Wait, _) => "only a cluster's barrier can `wait` without arriving",
        })
    }
}
