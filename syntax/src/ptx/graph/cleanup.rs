//! Folds what SSA form lays bare, and drops what nothing uses.

use index_vec::{IndexVec, index_vec};

use super::{Flow, Graph, Kind, NodeId};

/// Another pass is made while a phi turns out to have only one value.
const MAX_PASSES: usize = 4;

pub(super) fn simplify(graph: &mut Graph, flow: &Flow) {
    for _ in 0..MAX_PASSES {
        fold_all(graph, flow);
        if !resolve_phis(graph, flow) {
            break;
        }
    }
    remove_unused(graph, flow);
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
