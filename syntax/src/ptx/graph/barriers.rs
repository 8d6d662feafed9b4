//! Finds the barriers that not every thread of the block has to reach.
//!
//! PTX asks less than the descriptor's `barrier` does: a thread that has exited is not waited for,
//! and threads may meet at different instructions. A barrier that may rely on either becomes a fence.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::dominators::Dominators;
use super::{BlockId, Flow, Graph, Kind, Leaf, NodeId, Opaque, Operation};
use crate::descriptor::{Builtin, Space};

/// Past this many, every barrier is excused.
const MAX_STEPS: usize = 4_000_000;

pub(super) fn excuse(graph: &mut Graph, flow: &Flow) {
    let nodes = graph.in_order(flow);
    if !nodes.iter().any(|&node| graph[node].kind == Kind::Barrier) {
        return;
    }
    let is_excused = excused_blocks(graph, flow, &nodes);
    for &block in flow.order.iter().filter(|&&it| is_excused.as_ref().is_none_or(|all| all[it])) {
        for &node in &graph.blocks[block].nodes {
            if graph.nodes[node].kind == Kind::Barrier {
                graph.nodes[node].kind = Kind::Opaque(Opaque::Fence);
            }
        }
    }
}

fn excused_blocks(graph: &Graph, flow: &Flow, nodes: &[NodeId]) -> Option<IndexVec<BlockId, bool>> {
    let differs = differing_values(graph, nodes);
    let (meeting, end) = post_dominators(graph, flow);
    let has = |block: BlockId, test: fn(Kind) -> bool| {
        graph.blocks[block].nodes.iter().any(|&node| test(graph[node].kind))
    };
    // Whether a thread that gets here has nothing left to do, and whether it waits in the block.
    let mut is_over: IndexVec<BlockId, bool> = index_vec![false; graph.blocks.len()];
    let mut waits = is_over.clone();
    is_over.push(true);
    for &block in flow.order.iter().rev() {
        is_over[block] = !has(block, |kind| kind.has_effect() && kind != Kind::Branch)
            && graph.blocks[block].successors.iter().all(|&next| is_over[next]);
        waits[block] =
            has(block, |kind| matches!(kind, Kind::Barrier | Kind::Opaque(Opaque::Fence)));
    }
    let mut is_excused = index_vec![false; graph.blocks.len()];
    let mut visitor: IndexVec<BlockId, Option<(BlockId, usize)>> =
        index_vec![None; graph.blocks.len()];
    let mut steps_left = MAX_STEPS;
    for &block in &flow.order {
        let branch = graph.blocks[block].nodes.last().filter(|&&it| graph[it].kind == Kind::Branch);
        if is_excused[block] || !branch.is_some_and(|&branch| differs[branch]) {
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
        if is_over[meeting] || sides.iter().all(|passed| passed.iter().any(|&it| waits[it])) {
            sides.iter().flatten().for_each(|&passed| is_excused[passed] = true);
        }
    }
    Some(is_excused)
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
