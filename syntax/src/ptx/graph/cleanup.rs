//! Folds what SSA form lays bare, and drops what nothing uses.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::{BlockId, Flow, Graph, Kind, Node, NodeId};
use crate::problem::Checked;

/// Another pass is made while a branch turns out to have only one way, or a phi only one value.
const MAX_PASSES: usize = 8;

pub(super) fn simplify(graph: &mut Graph, flow: &mut Flow) -> Checked<()> {
    for _ in 0..MAX_PASSES {
        fold_all(graph, flow);
        if !(settle_branches(graph, flow)? | resolve_phis(graph, flow)) {
            break;
        }
    }
    remove_unused(graph, flow);
    Ok(())
}

/// Drops the way that a constant rules out. Returns whether there was any.
fn settle_branches(graph: &mut Graph, flow: &mut Flow) -> Checked<bool> {
    let mut is_changed = false;
    for &block in &flow.order {
        if let Some(&last) = graph.blocks[block].nodes.last()
            && graph[last].kind == Kind::Branch
            && let Some(truth) = graph.as_constant(graph[last].operands[0])
        {
            graph.blocks[block].nodes.pop();
            graph.blocks[block].successors.remove(truth as usize);
            is_changed = true;
        }
    }
    if !is_changed {
        return Ok(false);
    }
    let old: IndexVec<BlockId, _> = graph.blocks.iter().map(|it| it.predecessors.clone()).collect();
    *flow = Flow::new(graph)?;
    for &id in flow.order.iter().filter(|&&it| old[it].len() > 1) {
        let edges: FxHashMap<BlockId, usize> = old[id].iter().copied().zip(0..).collect();
        let block = &graph.blocks[id];
        for &node in &block.nodes {
            let Node { kind: Kind::Phi, operands, .. } = &mut graph.nodes[node] else { continue };
            *operands = block.predecessors.iter().map(|it| operands[edges[it]]).collect();
        }
    }
    Ok(true)
}

fn resolve_operands(graph: &mut Graph, node: NodeId) {
    for position in 0..graph[node].operands.len() {
        let first = graph[node].operands[position];
        let mut value = first;
        while graph[value].kind == Kind::Copy {
            value = graph[value].operands[0];
        }
        if value != first {
            graph.nodes[first].operands[0] = value;
            graph.nodes[node].operands[position] = value;
        }
    }
}

/// The value that a phi has on every edge, unless it keeps its own there.
fn only_value(graph: &Graph, phi: NodeId) -> Option<NodeId> {
    let mut values = graph[phi].operands.iter().copied().filter(|&it| it != phi);
    values.next().filter(|&first| values.all(|it| it == first))
}

fn fold_all(graph: &mut Graph, flow: &Flow) {
    for &block in &flow.order {
        for node in graph.reopen(block) {
            resolve_operands(graph, node);
            graph.site = graph[node].site;
            let simpler = match graph[node].kind {
                Kind::Copy => continue,
                Kind::Phi => only_value(graph, node),
                kind => graph.fold(kind, graph[node].ty, &graph[node].operands.clone()),
            };
            match simpler {
                Some(simpler) => graph.replace(node, simpler),
                None => graph.keep(node),
            }
        }
    }
}

/// A loop's phis are met before what they get from its end. Returns whether any was replaced.
fn resolve_phis(graph: &mut Graph, flow: &Flow) -> bool {
    let mut is_changed = false;
    for node in graph.in_order(flow) {
        if graph[node].kind == Kind::Phi {
            resolve_operands(graph, node);
            if let Some(value) = only_value(graph, node) {
                graph.replace(node, value);
                is_changed = true;
            }
        }
    }
    is_changed
}

fn remove_unused(graph: &mut Graph, flow: &Flow) {
    let mut is_used: IndexVec<NodeId, bool> = index_vec![false; graph.nodes.len()];
    let mut pending = graph.in_order(flow);
    pending.retain(|&node| graph[node].kind.has_effect());
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_used[node], true) {
            resolve_operands(graph, node);
            pending.extend(&graph[node].operands);
        }
    }
    for &block in &flow.order {
        graph.blocks[block].nodes.retain(|&node| is_used[node]);
    }
}
