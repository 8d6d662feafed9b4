//! One kernel as a graph of blocks, between PTX's instructions and the descriptor.
//!
//! Registers start as slots that are set and read, and end as SSA values. Integers are held
//! unsigned, and are cast where an operator needs a sign.

mod barriers;
mod buffers;
mod cleanup;
mod dominators;
mod flow;
mod fold;
mod frames;
mod offsets;
mod passes;
mod pointers;
mod ssa;

use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::lowered::Part;
use super::tree::{LocationId, StateSpace, VariableId};
use crate::Span;
use crate::descriptor::{
    AtomicOp, Axis, Barrier, BinaryOp, Builtin, MemoryOrdering, Scalar, Space, SubgroupOp, UnaryOp,
};
pub(super) use buffers::ALIGNMENT_BITS;
pub(super) use flow::{Flow, too_deep};

define_index_type! { pub(super) struct NodeId = u32; }
define_index_type! { pub(super) struct BlockId = u32; }
define_index_type! { pub(super) struct SlotId = u32; }
define_index_type! { pub(super) struct SiteId = u32; }
define_index_type! { pub(super) struct ObjectId = u32; }
define_index_type! { pub(super) struct BufferId = u32; }
define_index_type! { pub(super) struct BarrierId = u32; }

pub(super) type Operands = SmallVec<[NodeId; 4]>;

#[derive(Debug, Clone)]
pub(super) struct Node {
    pub kind: Kind,
    pub ty: Scalar,
    pub operands: Operands,
    pub site: SiteId,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It lies in no block, and is made only once.
    Leaf(Leaf),
    /// What is left of a node that its operand has replaced.
    Copy,
    Unary(UnaryOp),
    Binary(BinaryOp),
    Fma,
    Select,
    Cast,
    Bitcast,
    /// The bytes of its operand from this one on.
    Extract(u32),
    /// Its operands side by side, the lowest first.
    Join,
    Subgroup(SubgroupOp),
    /// `cvta`: its operand is an address in this space.
    Convert(StateSpace),
    /// `isspacep`: whether its operand is an address in this space.
    IsIn(StateSpace),
    Get(SlotId),
    Set(SlotId),
    /// It has an operand for each predecessor of its block.
    Phi,
    /// The operands are its addresses, then the values that it writes.
    Access(Access),
    /// An instruction that is not modelled.
    Opaque(Opaque),
    /// Of an access or of an opaque instruction.
    Result(u32),
    /// A barrier or a fence. The operands are an id and perhaps a count of threads, or a lane mask.
    Barrier(BarrierId),
    /// Ends a block. If its operand holds, the first successor is next.
    Branch,
    Trap,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Leaf {
    Constant(u64),
    Builtin(Builtin),
    /// `%ntid`
    Extent(Axis),
    Address(ObjectId),
    /// The bytes of a kernel's parameter from this one on.
    Parameter(ObjectId, u64),
    /// A special register that is the same throughout a block, by the first mention of it.
    Uniform(Span),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Access {
    pub operation: Operation,
    /// `None` for a generic address. A copy's source is always global.
    pub space: Option<StateSpace>,
    /// How many values of the node's type each lane moves, or how many matrices the warp does.
    pub count: u8,
    /// One for each address, once they are traced. The addresses are then offsets.
    pub buffers: [BufferId; 2],
    pub part: Option<Part>,
    /// An `ld.global.nc`.
    pub is_read_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Load,
    Store,
    Atomic(AtomicOp),
    LoadMatrix { transposed: bool },
    StoreMatrix { transposed: bool },
    Copy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Opaque {
    /// It only computes.
    Pure,
    /// It has some effect, but makes no access.
    Effect,
    /// It accesses memory, or may, and this says why there are no figures.
    Memory(&'static str),
    /// A call of `printf`, which writes no buffer and waits for no thread.
    Print,
}

impl Opaque {
    pub(super) const UNDEFINED_CALLEE: &str =
        "it calls a function that this module does not define";
}

/// An instruction, in one expansion of its function.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Site {
    pub span: Span,
    pub mnemonic: Span,
    pub location: Option<LocationId>,
    pub call: Option<SiteId>,
}

/// A variable. One on the stack has an object for each expansion of its function.
#[derive(Debug, Clone, Copy)]
pub(super) struct Object {
    pub variable: VariableId,
    /// It is a parameter of the kernel, and no scalar, so each field is a parameter of its own.
    pub is_struct: bool,
    pub is_kernel_parameter: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Buffer {
    pub name: String,
    pub space: Space,
    pub bytes: Option<u64>,
    /// As it is declared.
    pub alignment: u64,
    pub declaration: Span,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Block {
    /// Phis come first.
    pub nodes: Vec<NodeId>,
    /// A thread ends with a block that has none.
    pub successors: SmallVec<[BlockId; 2]>,
    pub predecessors: SmallVec<[BlockId; 2]>,
}

pub(super) struct Graph {
    pub nodes: IndexVec<NodeId, Node>,
    pub blocks: IndexVec<BlockId, Block>,
    pub slots: IndexVec<SlotId, Scalar>,
    pub sites: IndexVec<SiteId, Site>,
    pub objects: IndexVec<ObjectId, Object>,
    pub buffers: IndexVec<BufferId, Buffer>,
    /// Without their operands, which are their nodes'.
    pub barriers: IndexVec<BarrierId, (Barrier, MemoryOrdering)>,
    /// The parameters and loads that have turned out to be pointers.
    pub roots: FxHashSet<NodeId>,
    /// Where new nodes go, and what they are made for.
    pub block: BlockId,
    pub site: SiteId,
    leaves: FxHashMap<(Leaf, Scalar), NodeId>,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    pub(super) const ENTRY: BlockId = BlockId::from_raw_unchecked(0);
    pub(super) const KERNEL: SiteId = SiteId::from_raw_unchecked(0);

    /// `site` stands for the kernel as a whole.
    pub(super) fn new(site: Site) -> Self {
        Self {
            nodes: IndexVec::new(),
            blocks: index_vec![Block::default()],
            slots: IndexVec::new(),
            sites: index_vec![site],
            objects: IndexVec::new(),
            buffers: IndexVec::new(),
            barriers: IndexVec::new(),
            block: Self::ENTRY,
            site: Self::KERNEL,
            roots: FxHashSet::default(),
            leaves: FxHashMap::default(),
        }
    }

    pub(super) fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default())
    }

    /// A node that is in no block yet.
    fn make(&mut self, kind: Kind, ty: Scalar, operands: &[NodeId]) -> NodeId {
        self.nodes.push(Node { kind, ty, operands: operands.into(), site: self.site })
    }

    /// Appends a node to the current block, unless a simpler one has its value.
    pub(super) fn add(&mut self, kind: Kind, ty: Scalar, operands: &[NodeId]) -> NodeId {
        self.fold(kind, ty, operands).unwrap_or_else(|| {
            let node = self.make(kind, ty, operands);
            self.blocks[self.block].nodes.push(node);
            node
        })
    }

    pub(super) fn add_barrier(
        &mut self,
        barrier: Barrier,
        ordering: MemoryOrdering,
        operands: &[NodeId],
    ) {
        let id = self.barriers.push((barrier, ordering));
        self.add(Kind::Barrier(id), Scalar::Bool, operands);
    }

    pub(super) fn barrier(&self, node: NodeId) -> Option<Barrier> {
        if let Kind::Barrier(id) = self[node].kind { Some(self.barriers[id].0) } else { None }
    }

    pub(super) fn leaf(&mut self, leaf: Leaf, ty: Scalar) -> NodeId {
        if let Some(&node) = self.leaves.get(&(leaf, ty)) {
            return node;
        }
        let node = self.make(Kind::Leaf(leaf), ty, &[]);
        self.leaves.insert((leaf, ty), node);
        node
    }

    pub(super) fn constant(&mut self, bits: u64, ty: Scalar) -> NodeId {
        self.leaf(Leaf::Constant(bits & ty.mask()), ty)
    }

    pub(super) fn as_constant(&self, node: NodeId) -> Option<u64> {
        if let Kind::Leaf(Leaf::Constant(bits)) = self[node].kind { Some(bits) } else { None }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: NodeId) -> NodeId {
        self.add(Kind::Unary(op), if op.is_test() { Scalar::Bool } else { self[a].ty }, &[a])
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        let ty = if op.is_comparison() { Scalar::Bool } else { self[a].ty };
        self.add(Kind::Binary(op), ty, &[a, b])
    }

    /// `a op number`, with the number in `a`'s type.
    pub(super) fn with_number(&mut self, op: BinaryOp, a: NodeId, number: u64) -> NodeId {
        let b = self.constant(number, self[a].ty);
        self.binary(op, a, b)
    }

    pub(super) fn select(&mut self, condition: NodeId, a: NodeId, b: NodeId) -> NodeId {
        self.add(Kind::Select, self[a].ty, &[condition, a, b])
    }

    pub(super) fn cast(&mut self, a: NodeId, ty: Scalar) -> NodeId {
        self.add(Kind::Cast, ty, &[a])
    }

    fn replace(&mut self, node: NodeId, with: NodeId) {
        let node = &mut self.nodes[node];
        (node.kind, node.operands) = (Kind::Copy, Operands::from_slice(&[with]));
    }

    /// Empties `block` and makes it the current one. Returns its nodes.
    fn reopen(&mut self, block: BlockId) -> Vec<NodeId> {
        self.block = block;
        std::mem::take(&mut self.blocks[block].nodes)
    }

    /// Puts `node` back into the current block.
    fn keep(&mut self, node: NodeId) {
        self.blocks[self.block].nodes.push(node);
    }

    /// The nodes of every block, each after its operands unless it is a phi.
    pub(super) fn in_order(&self, flow: &Flow) -> Vec<NodeId> {
        flow.order.iter().flat_map(|&block| &self.blocks[block].nodes).copied().collect()
    }
}

impl Kind {
    /// Whether it must stay even if nothing uses it.
    pub(super) fn has_effect(self) -> bool {
        match self {
            Self::Opaque(opaque) => opaque != Opaque::Pure,
            Self::Set(_) | Self::Access(_) | Self::Barrier(_) | Self::Branch | Self::Trap => true,
            _ => false,
        }
    }
}

impl Access {
    pub(super) fn new(operation: Operation, space: Option<StateSpace>, count: u8) -> Self {
        Self {
            operation,
            space,
            count,
            part: None,
            is_read_only: false,
            buffers: [BufferId::from_raw(u32::MAX); 2],
        }
    }

    /// The space that the instruction states for each of its addresses.
    pub(super) fn spaces(self) -> impl Iterator<Item = Option<StateSpace>> {
        let source = (self.operation == Operation::Copy).then_some(Some(StateSpace::Global));
        std::iter::once(self.space).chain(source)
    }
}
