//! Finds the barriers that every thread of the block has to reach.
//!
//! A barrier of PTX does not wait for a thread that has exited. Unless it is `.aligned`, as `bar` and
//! `__syncthreads()` are, threads may also meet at different instructions. Only a branch that parts
//! the threads lets them make use of either: if its sides never join again for more work, or if each
//! has a barrier.
//!
//! ```text
//! if (tid >= n) return;        if (tid < n) __syncthreads();
//! __syncthreads(); // lenient  work();  // so the barrier needs every thread
//! ```

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::dominators::Dominators;
use super::{BlockId, Flow, Graph, Kind, Leaf, NodeId, Operation};
use crate::descriptor::{BarrierScope, Builtin, Space};

/// Past this many, every barrier stays lenient.
const MAX_STEPS: usize = 4_000_000;

/// Why a thread may stay away from a barrier, from the weakest reason to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Excuse {
    /// It waits at another, which an aligned barrier does not allow.
    Elsewhere,
    /// It has exited, or has another excuse that every barrier accepts.
    Any,
}

pub(super) fn tighten(graph: &mut Graph, flow: &Flow) {
    if graph.barriers.iter().all(|(barrier, _)| !barrier.joins_block()) {
        return;
    }
    let Some(excuses) = excused_blocks(graph, flow, &graph.in_order(flow)) else { return };
    for &block in &flow.order {
        for &node in &graph.blocks[block].nodes {
            // A second operand counts the threads that take part.
            if let (Kind::Barrier(id), [_]) =
                (graph.nodes[node].kind, &graph.nodes[node].operands[..])
            {
                let (barrier, _) = &mut graph.barriers[id];
                let least = if barrier.is_aligned { Excuse::Any } else { Excuse::Elsewhere };
                barrier.is_lenient = !barrier.joins_block() || excuses[block] >= Some(least);
            }
        }
    }
}

/// The blocks whose barriers a thread may stay away from.
fn excused_blocks(
    graph: &Graph,
    flow: &Flow,
    nodes: &[NodeId],
) -> Option<IndexVec<BlockId, Option<Excuse>>> {
    let differs = differing_values(graph, nodes);
    let (meeting, end) = post_dominators(graph, flow);
    let has = |block: BlockId, test: &dyn Fn(NodeId) -> bool| {
        graph.blocks[block].nodes.iter().any(|&node| test(node))
    };
    let is_work = |node: NodeId| graph[node].kind.has_effect() && graph[node].kind != Kind::Branch;
    let is_meeting = |node| {
        graph.barrier(node).is_some_and(|it| !it.is_fence() && it.scope == BarrierScope::Block)
    };
    // Whether a thread that gets here has nothing left to do, and whether it waits in the block.
    let mut is_over: IndexVec<BlockId, bool> = index_vec![false; graph.blocks.len()];
    let mut waits = is_over.clone();
    is_over.push(true);
    for &block in flow.order.iter().rev() {
        is_over[block] = !has(block, &is_work)
            && graph.blocks[block].successors.iter().all(|&next| is_over[next]);
        waits[block] = has(block, &is_meeting);
    }
    let mut excuses = index_vec![None; graph.blocks.len()];
    let mut visitor: IndexVec<BlockId, Option<(BlockId, usize)>> =
        index_vec![None; graph.blocks.len()];
    let mut steps_left = MAX_STEPS;
    for &block in &flow.order {
        let branch = graph.blocks[block].nodes.last().filter(|&&it| graph[it].kind == Kind::Branch);
        if excuses[block] == Some(Excuse::Any) || !branch.is_some_and(|&branch| differs[branch]) {
            continue;
        }
        let meeting = if meeting[block] == block { end } else { meeting[block] };
        // The blocks that each side passes before the two meet.
        let mut sides = [Vec::new(), Vec::new()];
        for (side, passed) in sides.iter_mut().enumerate() {
            let mut pending = vec![graph.blocks[block].successors[side]];
            while let Some(next) = pending.pop() {
                steps_left = steps_left.checked_sub(1)?;
                if next != meeting && visitor[next].replace((block, side)) != Some((block, side)) {
                    passed.push(next);
                    pending.extend(&graph.blocks[next].successors);
                }
            }
        }
        let [first, second] = sides
            .each_ref()
            .map(|passed| FxHashSet::from_iter(passed.iter().copied().filter(|&it| waits[it])));
        let both_wait = !first.is_empty() && !second.is_empty();
        // Warps may run different forms of one barrier, as long as they give it a count.
        let has_count =
            |&block: &BlockId| has(block, &|it| is_meeting(it) && graph[it].operands.len() > 1);
        let is_specialised = both_wait && first.union(&second).any(has_count);
        for &passed in sides.iter().flatten() {
            // The other side cannot get here, and has a barrier of its own.
            let is_apart = both_wait && !(first.contains(&passed) && second.contains(&passed));
            let excuse = match is_over[meeting] {
                _ if is_specialised => Some(Excuse::Any),
                true if !is_apart => Some(Excuse::Any),
                _ => both_wait.then_some(Excuse::Elsewhere),
            };
            excuses[passed] = excuses[passed].max(excuse);
        }
    }
    Some(excuses)
}

/// Each block's immediate post-dominator, and the block that stands for the end of the kernel.
fn post_dominators(graph: &Graph, flow: &Flow) -> (IndexVec<BlockId, BlockId>, BlockId) {
    let mut reversed: IndexVec<BlockId, SmallVec<[BlockId; 2]>> =
        graph.blocks.iter().map(|block| block.predecessors.clone()).collect();
    let last = flow.order.iter().copied().filter(|&it| graph.blocks[it].successors.is_empty());
    let end = reversed.push(last.collect());
    (Dominators::new(end, &reversed).parent, end)
}

/// Whether each node may differ between the threads of a block. Any phi may.
fn differing_values(graph: &Graph, nodes: &[NodeId]) -> IndexVec<NodeId, bool> {
    let is_own = |node: NodeId| match graph[node].kind {
        Kind::Leaf(Leaf::Builtin(builtin)) => {
            matches!(builtin, Builtin::LocalId(_) | Builtin::LaneId)
        }
        Kind::Access(access) => {
            access.operation != Operation::Load
                || graph.buffers[access.buffers[0]].space == Space::Scratch
        }
        kind => matches!(kind, Kind::Phi | Kind::IsIn(_) | Kind::Opaque(_) | Kind::Subgroup(_)),
    };
    let mut differs: IndexVec<NodeId, bool> = index_vec![false; graph.nodes.len()];
    for &node in graph.leaves.values().chain(nodes) {
        differs[node] =
            is_own(node) || graph[node].operands.iter().any(|&operand| differs[operand]);
    }
    differs
}
