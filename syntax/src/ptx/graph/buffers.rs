//! The buffer that some roots make up.
//!
//! A pointer that may lead into one of several arrays makes them one buffer, for every access to
//! any of them, so that what is stored one way is loaded the other.

use rustc_hash::FxHashMap;

use super::pointers::{Pointers, Roots};
use super::{Buffer, Flow, Graph, Kind, Leaf, NodeId, ObjectId};
use crate::descriptor::Space;
use crate::ptx::names;
use crate::ptx::tree::{StateSpace, Tree};

/// Every buffer is taken to start at a multiple of `1 << ALIGNMENT_BITS` bytes.
pub(in crate::ptx) const ALIGNMENT_BITS: u64 = 8;

/// The room for a root of unknown size. An address outside global memory may be cut to 32 bits.
const NEAR: u64 = 1 << 24;
const FAR: u64 = 1 << 44;

/// No more arrays than this are made one.
const MAX_PARTNERS: usize = 16;

pub(super) struct Layout<'a> {
    tree: &'a Tree,
    pointers: &'a Pointers,
    /// The variables that share a buffer with each, itself included.
    partners: FxHashMap<NodeId, Roots>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(graph: &Graph, tree: &'a Tree, flow: &Flow, pointers: &'a Pointers) -> Self {
        let mut layout = Self { tree, pointers, partners: FxHashMap::default() };
        for node in graph.in_order(flow) {
            let Kind::Access(access) = graph[node].kind else { continue };
            for (&address, space) in graph[node].operands.iter().zip(access.spaces()) {
                let Some(roots) = pointers.roots[address].as_ref().filter(|it| it.len() > 1) else {
                    continue;
                };
                let mut all = layout.with_partners(roots);
                // The host's pointers may overlap in any case.
                all.retain(|&mut root| matches!(graph[root].kind, Kind::Leaf(Leaf::Address(_))));
                if all.len() <= MAX_PARTNERS && layout.buffer(graph, &all, space).is_some() {
                    layout.partners.extend(all.iter().map(|&root| (root, all.clone())));
                }
            }
        }
        layout
    }

    pub(super) fn with_partners(&self, roots: &Roots) -> Roots {
        let partners = roots.iter().filter_map(|root| self.partners.get(root)).flatten();
        let mut all: Roots = partners.chain(roots).copied().collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Where `root` lies in the buffer of `roots`.
    pub(super) fn start(&self, graph: &Graph, roots: &Roots, root: NodeId) -> u64 {
        let room = |&earlier: &NodeId| match self.root_buffer(graph, earlier, None) {
            Some(Buffer { bytes: Some(bytes), .. }) => bytes.next_multiple_of(1 << ALIGNMENT_BITS),
            Some(Buffer { space: Space::Global, .. }) if graph[root].ty.bits() > 32 => FAR,
            _ => NEAR,
        };
        roots.iter().take_while(|&&it| it != root).map(room).fold(0, u64::wrapping_add)
    }

    /// `None` unless the roots are in one space, and in that which the instruction states.
    pub(super) fn buffer(
        &self,
        graph: &Graph,
        roots: &Roots,
        stated: Option<StateSpace>,
    ) -> Option<Buffer> {
        let parts = roots.iter().map(|&root| self.root_buffer(graph, root, stated));
        let parts: Vec<Buffer> = parts.collect::<Option<_>>()?;
        let first = parts.first().filter(|first| parts.iter().all(|it| it.space == first.space))?;
        let mut names: Vec<&str> = parts.iter().map(|it| it.name.as_str()).collect();
        names.dedup();
        let last = parts.iter().try_fold(0, |_, part| part.bytes);
        let bytes =
            last.and_then(|bytes| self.start(graph, roots, *roots.last()?).checked_add(bytes));
        Some(Buffer { name: names.join(" or "), bytes, ..*first })
    }

    fn root_buffer(
        &self,
        graph: &Graph,
        root: NodeId,
        stated: Option<StateSpace>,
    ) -> Option<Buffer> {
        let tree = self.tree;
        let said = || stated.or(self.pointers.spaces[&root]);
        let mut alignment = 1;
        let (name, space, bytes, declaration) = match graph[root].kind {
            Kind::Leaf(Leaf::Address(object)) => {
                let variable = &tree.variables[graph.objects[object].variable];
                let space = match variable.space {
                    _ if graph.objects[object].is_kernel_parameter => StateSpace::Const,
                    // A function may take the address of its parameter, which is then local.
                    StateSpace::Param => StateSpace::Local,
                    space => space,
                };
                stated.is_none_or(|it| it == space || it == variable.space).then_some(())?;
                alignment = variable.alignment;
                (graph.object_name(tree, object, 0), space, variable.bytes, variable.declaration)
            }
            Kind::Leaf(Leaf::Parameter(object, offset)) => {
                let declaration = tree.variables[graph.objects[object].variable].declaration;
                let space = said().unwrap_or(StateSpace::Global);
                (graph.object_name(tree, object, offset), space, None, declaration)
            }
            _ => {
                let load = &graph[graph[root].operands[0]];
                let Kind::Access(access) = load.kind else { return None };
                let table = graph.buffers.get(access.buffers[0])?;
                // Only the kernel itself can have stored a pointer into shared or local memory.
                let is_from_host = !matches!(table.space, Space::Shared | Space::Scratch);
                let space = said().or(is_from_host.then_some(StateSpace::Global))?;
                let name = format!("*{}", table.name.trim_start_matches('*'));
                (name, space, None, graph.sites[load.site].span)
            }
        };
        Some(Buffer { name, space: space_of(space)?, bytes, alignment, declaration })
    }
}

pub(super) fn space_of(space: StateSpace) -> Option<Space> {
    match space {
        StateSpace::Global => Some(Space::Global),
        StateSpace::Shared => Some(Space::Shared),
        StateSpace::Const => Some(Space::Uniform),
        StateSpace::Local => Some(Space::Scratch),
        _ => None,
    }
}

impl Graph {
    /// What the source calls a variable. A kernel's parameter is `param_2`, and the field at byte 8
    /// of one is `param_2_8`.
    pub(in crate::ptx) fn object_name(&self, tree: &Tree, id: ObjectId, offset: u64) -> String {
        let object = self.objects[id];
        let written = tree.text(tree.variables[object.variable].name);
        let name = match written.rfind("_param_") {
            Some(start) if object.is_kernel_parameter => written[start + 1..].into(),
            _ => names::bare(written),
        };
        if offset == 0 { name } else { format!("{name}_{offset}") }
    }
}
