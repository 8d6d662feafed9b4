//! Barriers and fences.

use super::{Parts, Translator};
use crate::descriptor::{Barrier, BarrierAction, BarrierScope, MemoryOrdering, Scalar};
use crate::ptx::graph::{NodeId, Opaque};

impl<'a> Translator<'a> {
    /// `bar` and `barrier`. The operands are an id and perhaps a count of threads, or a lane mask.
    pub(super) fn barrier(&mut self, whole: &Parts<'a>) -> Option<()> {
        let mut parts = whole.clone();
        let scope = parts.take_with(scope).unwrap_or(BarrierScope::Block);
        let word = parts.take_any(&["sync", "red", "arrive", "wait"])?;
        let (action, default_ordering) = match word {
            "arrive" => (BarrierAction::Arrive, MemoryOrdering::Release),
            "wait" => (BarrierAction::Wait, MemoryOrdering::Acquire),
            _ => (BarrierAction::Sync, MemoryOrdering::default()),
        };
        let ordering = parts.take_with(ordering).unwrap_or(default_ordering);
        let is_aligned =
            parts.take("aligned") || parts.opcode == "bar" && scope != BarrierScope::Warp;
        let operands = match (word, parts.operands) {
            ("red", [_, operands @ .., _]) => {
                parts.take_any(&["popc", "and", "or"]).and(parts.take_type())?;
                operands
            }
            ("red", _) => return None,
            (_, operands) => operands,
        };
        let is_known = match (scope, action) {
            (BarrierScope::Warp, BarrierAction::Sync) => operands.len() == 1,
            (BarrierScope::Block, BarrierAction::Sync) => matches!(operands.len(), 1 | 2),
            (BarrierScope::Block, BarrierAction::Arrive) => operands.len() == 2,
            (BarrierScope::Cluster, BarrierAction::Arrive | BarrierAction::Wait) => {
                operands.is_empty()
            }
            _ => false,
        };
        (is_known && parts.is_spent()).then_some(())?;
        let operands: Vec<NodeId> =
            operands.iter().map(|it| self.read_or_unknown(it, Scalar::U32)).collect();
        let barrier = Barrier { action, scope, is_aligned, is_lenient: true, ..Barrier::PLAIN };
        self.graph.add_barrier(barrier, ordering, &operands);
        if word == "red" {
            // The barrier is modelled, and what the threads' votes come to is not.
            self.opaque(whole, Opaque::Pure);
        }
        Some(())
    }

    /// `membar` and `fence`. One that orders only some accesses, as `fence.proxy` does, is left out.
    pub(super) fn fence(&mut self, parts: &mut Parts<'_>) -> Option<()> {
        let scope = parts.take_with(scope)?;
        let default_ordering =
            if parts.opcode == "membar" { MemoryOrdering::SeqCst } else { MemoryOrdering::AcqRel };
        let ordering = parts.take_with(ordering).unwrap_or(default_ordering);
        parts.is_spent().then(|| self.graph.add_barrier(Barrier::fence(scope), ordering, &[]))
    }
}

fn scope(word: &str) -> Option<BarrierScope> {
    Some(match word {
        "warp" => BarrierScope::Warp,
        "cta" => BarrierScope::Block,
        "cluster" => BarrierScope::Cluster,
        "gl" | "gpu" => BarrierScope::Device,
        "sys" => BarrierScope::System,
        _ => return None,
    })
}

pub(super) fn ordering(word: &str) -> Option<MemoryOrdering> {
    match word {
        "sc" => Some(MemoryOrdering::SeqCst),
        "relaxed" | "acquire" | "release" | "acq_rel" => word.parse().ok(),
        _ => None,
    }
}
