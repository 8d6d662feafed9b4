//! Finds the roots that each value points into: variables, and pointers that are passed or loaded.
//!
//! PTX does not say which integers are pointers. So each address is first followed backwards, at a
//! sum through the likelier operand, to learn which parameters and loads are roots. Those are then
//! followed forwards.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Flow, Graph, Kind, Leaf, NodeId, Operation};
use crate::descriptor::{BinaryOp, SubgroupOp};
use crate::ptx::tree::{StateSpace, Tree};

/// A pointer that may have more roots than this is not traced.
const MAX_ROOTS: usize = 4;

/// Each pass carries a root over one more phi of a loop.
const MAX_PASSES: usize = 32;

/// In order. A number has none.
pub(super) type Roots = SmallVec<[NodeId; MAX_ROOTS]>;

pub(super) struct Pointers {
    /// `None` for what cannot be traced.
    pub roots: IndexVec<NodeId, Option<Roots>>,
    /// Of each root that is no variable, the space that an instruction has said it is in.
    pub spaces: FxHashMap<NodeId, Option<StateSpace>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    Number,
    /// A wide parameter or load that is also multiplied, or the like.
    Doubtful,
    Loaded,
    Passed,
    Certain,
}

/// How a node passes on a pointer.
pub(super) enum Role<'a> {
    /// It is any one of these.
    Choice(&'a [NodeId]),
    /// One of the two may be a pointer, which the other moves.
    Sum(NodeId, NodeId),
    Difference(NodeId, NodeId),
    None,
}

pub(super) fn role(graph: &Graph, node: NodeId) -> Role<'_> {
    let (ty, operands) = (graph[node].ty, &graph[node].operands[..]);
    // Rounding an address down keeps its high bits.
    let is_rounding = |mask| graph.as_constant(mask).is_some_and(|bits| bits >> 16 & 0xff == 0xff);
    match (graph[node].kind, operands) {
        _ if !ty.is_integer() || ty.bits() < 32 => Role::None,
        (Kind::Phi | Kind::Convert(_) | Kind::Cast | Kind::Extract(0), _) => Role::Choice(operands),
        (Kind::Binary(BinaryOp::Min | BinaryOp::Max), _) => Role::Choice(operands),
        (Kind::Select, _) => Role::Choice(&operands[1..]),
        (Kind::Subgroup(SubgroupOp::Shuffle), _) => Role::Choice(&operands[..1]),
        (Kind::Binary(BinaryOp::BitAnd), &[_, mask]) if is_rounding(mask) => {
            Role::Choice(&operands[..1])
        }
        (Kind::Binary(BinaryOp::Add | BinaryOp::BitOr | BinaryOp::BitXor), &[a, b]) => {
            Role::Sum(a, b)
        }
        (Kind::Binary(BinaryOp::Subtract), &[a, b]) => Role::Difference(a, b),
        _ => Role::None,
    }
}

pub(super) fn trace(graph: &Graph, tree: &Tree, flow: &Flow) -> Pointers {
    let nodes = graph.in_order(flow);
    let spaces = find_roots(graph, &nodes, &likelihoods(graph, tree, &nodes));
    let mut roots: IndexVec<NodeId, Option<Roots>> =
        index_vec![Some(Roots::new()); graph.nodes.len()];
    let variables = graph.leaves.iter().filter(|((leaf, _), _)| matches!(leaf, Leaf::Address(_)));
    for &root in spaces.keys().chain(variables.map(|(_, node)| node)) {
        roots[root] = Some(Roots::from_slice(&[root]));
    }
    for pass in 0..=MAX_PASSES {
        let mut is_changed = false;
        for &node in &nodes {
            let is_phi = graph[node].kind == Kind::Phi;
            let found = match role(graph, node) {
                Role::None => continue,
                _ if is_phi && pass == MAX_PASSES => None,
                // A phi only ever gains roots, so that the passes come to rest.
                Role::Choice(choices) => {
                    union(&roots, choices.iter().chain(is_phi.then_some(&node)))
                }
                Role::Sum(a, b) => match (&roots[a], &roots[b]) {
                    (Some(none), other) | (other, Some(none)) if none.is_empty() => other.clone(),
                    _ => None,
                },
                Role::Difference(a, b) => match &roots[b] {
                    Some(none) if none.is_empty() => roots[a].clone(),
                    _ => Some(Roots::new()),
                },
            };
            is_changed |= roots[node] != found;
            roots[node] = found;
        }
        if !is_changed {
            break;
        }
    }
    Pointers { roots, spaces }
}

fn union<'a>(
    roots: &IndexVec<NodeId, Option<Roots>>,
    nodes: impl Iterator<Item = &'a NodeId>,
) -> Option<Roots> {
    let mut all = Roots::new();
    for &node in nodes {
        for root in roots[node].as_ref()? {
            if let Err(position) = all.binary_search(root) {
                (all.len() < MAX_ROOTS).then(|| all.insert(position, *root))?;
            }
        }
    }
    Some(all)
}

fn likelihoods(graph: &Graph, tree: &Tree, nodes: &[NodeId]) -> IndexVec<NodeId, Likelihood> {
    use BinaryOp::{Divide, Multiply, Remainder, ShiftLeft};
    let is_scaling = |&&node: &&NodeId| {
        matches!(graph[node].kind, Kind::Binary(Multiply | Divide | Remainder | ShiftLeft))
    };
    let scaled: FxHashSet<NodeId> =
        nodes.iter().filter(is_scaling).flat_map(|&node| &graph[node].operands).copied().collect();
    let own = |node: NodeId| {
        let ty = graph[node].ty;
        let is_wide =
            ty.is_integer() && tree.address_bits.map_or(ty.bits() >= 32, |bits| bits == ty.bits());
        let likelihood = match graph[node].kind {
            Kind::Leaf(Leaf::Address(_)) => return Likelihood::Certain,
            Kind::Leaf(Leaf::Parameter(object, _)) => {
                match tree.variables[graph.objects[object].variable].is_pointer {
                    true => return Likelihood::Certain,
                    false => Likelihood::Passed,
                }
            }
            Kind::Result(_) => match graph[graph[node].operands[0]].kind {
                Kind::Access(access) if access.operation == Operation::Load => Likelihood::Loaded,
                _ => return Likelihood::Number,
            },
            _ => return Likelihood::Number,
        };
        match (is_wide, scaled.contains(&node)) {
            (false, _) => Likelihood::Number,
            (true, true) => Likelihood::Doubtful,
            (true, false) if ty != tree.address_type() => Likelihood::Doubtful,
            (true, false) => likelihood,
        }
    };
    let mut likelihoods: IndexVec<NodeId, Likelihood> = graph.nodes.indices().map(own).collect();
    // Twice, for a pointer that first appears at the end of a loop.
    for &node in nodes.iter().chain(nodes) {
        likelihoods[node] = match role(graph, node) {
            _ if matches!(graph[node].kind, Kind::Convert(_)) => Likelihood::Certain,
            Role::None => continue,
            Role::Choice(choices) => {
                choices.iter().map(|&it| likelihoods[it]).fold(Likelihood::Number, Ord::max)
            }
            Role::Sum(a, b) => likelihoods[a].max(likelihoods[b]),
            Role::Difference(_, b) if likelihoods[b] == Likelihood::Certain => Likelihood::Number,
            Role::Difference(a, _) => likelihoods[a],
        };
    }
    likelihoods
}

fn find_roots(
    graph: &Graph,
    nodes: &[NodeId],
    likelihoods: &IndexVec<NodeId, Likelihood>,
) -> FxHashMap<NodeId, Option<StateSpace>> {
    let mut pending: Vec<(NodeId, Option<StateSpace>)> = Vec::new();
    for &node in nodes {
        if let Kind::Access(access) = graph[node].kind {
            pending.extend(graph[node].operands.iter().copied().zip(access.spaces()));
        }
    }
    let mut seen: FxHashSet<(NodeId, Option<StateSpace>)> = FxHashSet::default();
    let mut roots: FxHashMap<NodeId, Option<StateSpace>> = FxHashMap::default();
    while let Some((node, space)) = pending.pop() {
        if likelihoods[node] == Likelihood::Number || !seen.insert((node, space)) {
            continue;
        }
        let space = if let Kind::Convert(stated) = graph[node].kind { Some(stated) } else { space };
        match role(graph, node) {
            Role::Choice(choices) => pending.extend(choices.iter().map(|&it| (it, space))),
            // Compilers write the pointer first.
            Role::Sum(a, b) if likelihoods[b] > likelihoods[a] => pending.push((b, space)),
            Role::Sum(a, _) | Role::Difference(a, _) => pending.push((a, space)),
            Role::None if matches!(graph[node].kind, Kind::Leaf(Leaf::Address(_))) => {}
            Role::None => {
                let known = roots.entry(node).or_default();
                *known = known.or(space);
            }
        }
    }
    roots
}
