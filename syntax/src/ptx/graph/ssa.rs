//! Turns slots into SSA values, with phis at the dominance frontiers as Cytron and others place them.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::{BlockId, Flow, Graph, Kind, NodeId, SlotId};

/// Bounds the frontiers and the operands of phis, either of which can grow quadratically.
const MAX_STEPS: usize = 8_000_000;

type Blocks = SmallVec<[BlockId; 2]>;
type Phis = IndexVec<BlockId, Vec<(SlotId, NodeId)>>;

/// Leaves no slot. One that is read before it is set holds zero. Fails if the work is too much.
pub(super) fn construct(graph: &mut Graph, flow: &Flow) -> Option<()> {
    let phis = place_phis(graph, flow)?;
    rename(graph, flow, &phis);
    graph.slots.clear();
    Some(())
}

/// For each slot, the blocks that set it. It has none if it needs no phi: each read follows a
/// write in its own block, or the only block that writes dominates the reads.
fn contested_writes(graph: &Graph, flow: &Flow) -> IndexVec<SlotId, Blocks> {
    let mut writes: IndexVec<SlotId, Blocks> = index_vec![Blocks::new(); graph.slots.len()];
    // Whether a block reads it from outside, and whether the first write may not have happened.
    let mut reads: IndexVec<SlotId, (bool, bool)> = index_vec![(false, false); graph.slots.len()];
    for &block in &flow.order {
        for &node in &graph.blocks[block].nodes {
            match graph[node].kind {
                Kind::Set(slot) if writes[slot].last() != Some(&block) => writes[slot].push(block),
                Kind::Get(slot) if writes[slot].last() != Some(&block) => {
                    let is_set = writes[slot].first().is_some_and(|&it| flow.dominates(it, block));
                    reads[slot] = (true, reads[slot].1 || !is_set);
                }
                _ => {}
            }
        }
    }
    for (blocks, (is_read, may_be_unset)) in writes.iter_mut().zip(reads) {
        if !is_read || blocks.len() == 1 && !may_be_unset {
            blocks.clear();
        }
    }
    writes
}

fn place_phis(graph: &mut Graph, flow: &Flow) -> Option<Phis> {
    let mut steps_left = MAX_STEPS;
    let mut frontiers: IndexVec<BlockId, Blocks> = index_vec![Blocks::new(); graph.blocks.len()];
    for &block in &flow.order {
        for mut runner in graph.blocks[block].predecessors.iter().copied() {
            while runner != flow.parent[block] && frontiers[runner].last() != Some(&block) {
                steps_left = steps_left.checked_sub(1)?;
                frontiers[runner].push(block);
                runner = flow.parent[runner];
            }
        }
    }
    let mut phis: Phis = index_vec![Vec::new(); graph.blocks.len()];
    for (slot, mut pending) in contested_writes(graph, flow).into_iter_enumerated() {
        while let Some(block) = pending.pop() {
            steps_left = steps_left.checked_sub(frontiers[block].len())?;
            for &join in &frontiers[block] {
                if phis[join].last().is_none_or(|&(last, _)| last != slot) {
                    let (ty, count) = (graph.slots[slot], graph.blocks[join].predecessors.len());
                    steps_left = steps_left.checked_sub(count)?;
                    let operands = vec![graph.constant(0, ty); count];
                    phis[join].push((slot, graph.make(Kind::Phi, ty, &operands)));
                    pending.push(join);
                }
            }
        }
    }
    Some(phis)
}

fn rename(graph: &mut Graph, flow: &Flow, phis: &Phis) {
    let mut current: IndexVec<SlotId, Option<NodeId>> = index_vec![None; graph.slots.len()];
    let mut history: Vec<(SlotId, Option<NodeId>)> = Vec::new();
    // Each block waits with the length that the history had at the end of its dominator.
    let mut pending = vec![(Graph::ENTRY, 0)];
    while let Some((block, length)) = pending.pop() {
        history.drain(length..).rev().for_each(|(slot, value)| current[slot] = value);
        let nodes = graph.reopen(block);
        for &(slot, phi) in &phis[block] {
            history.push((slot, current[slot].replace(phi)));
            graph.keep(phi);
        }
        for node in nodes {
            match graph[node].kind {
                Kind::Set(slot) => {
                    history.push((slot, current[slot].replace(graph[node].operands[0])))
                }
                Kind::Get(slot) => {
                    let value = current[slot].unwrap_or_else(|| graph.constant(0, graph[node].ty));
                    graph.replace(node, value);
                }
                _ => graph.keep(node),
            }
        }
        for next in graph.blocks[block].successors.clone() {
            for edge in graph.edges(block, next).filter(|_| !phis[next].is_empty()) {
                for &(slot, phi) in &phis[next] {
                    let operand = &mut graph.nodes[phi].operands[edge];
                    *operand = current[slot].unwrap_or(*operand);
                }
            }
        }
        pending.extend(flow.children[block].iter().map(|&child| (child, history.len())));
    }
}

impl Graph {
    /// Where `from` stands among the predecessors of `to`: twice, if both ways of a branch go there.
    pub(in crate::ptx) fn edges(&self, from: BlockId, to: BlockId) -> std::ops::Range<usize> {
        let predecessors = &self.blocks[to].predecessors;
        let first = predecessors.iter().position(|&it| it == from).unwrap_or_default();
        first..first + predecessors[first..].iter().take_while(|&&it| it == from).count()
    }
}
