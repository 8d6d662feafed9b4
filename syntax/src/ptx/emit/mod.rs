//! Writes an analysed graph as a descriptor.

mod control;
mod declarations;
mod nodes;
mod origins;
mod placement;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::graph::{BlockId, Flow, Graph, Kind, Leaf, NodeId, SiteId};
use super::lowered::Part;
use super::tree::Tree;
use super::{Entry, Lowered, Unmodelled};
use crate::Span;
use crate::descriptor::{Axis, Builder, Dispatch, OpId, OpKind, Type, ValueId, VariableId};
use crate::problem::Checked;
use origins::Origins;
use placement::Placement;

/// How a block that is not written in place is reached.
#[derive(Clone, Copy)]
enum Label {
    Unused,
    Break(OpId),
    Continue(OpId),
}

struct Emitter<'a> {
    tree: &'a Tree,
    graph: &'a Graph,
    flow: &'a Flow,
    placement: &'a Placement,
    builder: Builder,
    site: SiteId,
    labels: FxHashMap<BlockId, Label>,
    /// The scopes around the current op, innermost last, as positions in `is_open`.
    scopes: Vec<usize>,
    is_open: Vec<bool>,
    /// Each node's value, and the scope that it is visible in.
    values: IndexVec<NodeId, Option<(ValueId, usize)>>,
    /// The results that are used, of each access and opaque instruction.
    results: FxHashMap<NodeId, Vec<NodeId>>,
    phis: FxHashMap<NodeId, VariableId>,
    /// The variables that carry values out of their scopes.
    carriers: FxHashMap<ValueId, VariableId>,
    unmodelled: Vec<Unmodelled>,
    origins: Origins<'a>,
    op_sites: IndexVec<OpId, SiteId>,
    extents: Vec<(OpId, Axis)>,
    parts: FxHashMap<OpId, Part>,
    read_only: Vec<OpId>,
}

pub(super) fn emit(
    tree: &Tree,
    entry: &Entry,
    graph: &Graph,
    flow: &Flow,
    workgroup: [u32; 3],
) -> Checked<Lowered> {
    let mut emitter = Emitter {
        tree,
        graph,
        flow,
        placement: &Placement::new(graph, flow),
        builder: Builder::new(entry.bare_name.clone(), entry.name_span, entry.span),
        site: Graph::KERNEL,
        labels: FxHashMap::default(),
        scopes: vec![0],
        is_open: vec![true],
        values: index_vec![None; graph.nodes.len()],
        results: FxHashMap::default(),
        phis: FxHashMap::default(),
        carriers: FxHashMap::default(),
        unmodelled: Vec::new(),
        origins: Origins::new(tree, graph, flow),
        op_sites: IndexVec::new(),
        extents: Vec::new(),
        parts: FxHashMap::default(),
        read_only: Vec::new(),
    };
    let nodes = graph.in_order(flow);
    for &node in nodes.iter().filter(|&&node| matches!(graph[node].kind, Kind::Result(_))) {
        emitter.results.entry(graph[node].operands[0]).or_default().push(node);
    }
    emitter.builder.set_dispatch(Dispatch { workgroup, grid: None });
    emitter.declare(&nodes);
    emitter.body()?;
    let Emitter { builder, unmodelled, origins, op_sites, extents, parts, read_only, .. } = emitter;
    let (origins, op_origins) = origins.table(&op_sites);
    let kernel = builder.finish(entry.has_errors);
    let alignments = graph.buffers.iter().map(|it| it.alignment).collect();
    Ok(Lowered { kernel, unmodelled, origins, op_origins, extents, parts, read_only, alignments })
}

impl Emitter<'_> {
    /// Puts the next op at the current instruction, and returns its span.
    fn locate_next_op(&mut self) -> Span {
        self.op_sites.push(self.site);
        self.graph.sites[self.site].span
    }

    fn append(&mut self, kind: OpKind, results: &[Type]) -> OpId {
        let span = self.locate_next_op();
        self.builder.op(kind, results, span)
    }

    fn compute(&mut self, kind: OpKind, ty: Type) -> ValueId {
        let span = self.locate_next_op();
        self.builder.value(kind, ty, span)
    }

    fn define(&mut self, node: NodeId, value: ValueId) {
        self.values[node] = Some((value, self.scopes.last().copied().unwrap_or_default()));
    }

    fn new_variable(&mut self, node: NodeId) -> VariableId {
        let name = format!("v{}", self.builder.variables.len());
        self.builder.variable(name, Type::Scalar(self.graph[node].ty))
    }

    fn phi_variable(&mut self, phi: NodeId) -> VariableId {
        let variable = self.phis.get(&phi).copied().unwrap_or_else(|| self.new_variable(phi));
        self.phis.insert(phi, variable);
        variable
    }

    /// The value of `node` here.
    fn value(&mut self, node: NodeId) -> ValueId {
        let ty = Type::Scalar(self.graph[node].ty);
        let kind = match (self.graph[node].kind, self.values[node]) {
            (Kind::Leaf(Leaf::Constant(bits)), _) => OpKind::Literal(bits),
            (_, Some((value, scope))) if self.is_open[scope] => return value,
            (_, Some((value, _))) => OpKind::ReadVariable(self.carrier(node, value)),
            (_, None) => unreachable!("a node is written before those that it dominates"),
        };
        self.compute(kind, ty)
    }

    fn carrier(&mut self, node: NodeId, value: ValueId) -> VariableId {
        if let Some(&variable) = self.carriers.get(&value) {
            return variable;
        }
        let variable = self.new_variable(node);
        let (definition, span) = (self.builder.values[value].op, self.locate_next_op());
        self.builder.insert_after(definition, OpKind::WriteVariable(variable, value), span);
        self.carriers.insert(value, variable);
        variable
    }
}
