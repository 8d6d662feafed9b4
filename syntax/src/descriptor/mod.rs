//! The one form that every input format becomes and every analysis reads.
//!
//! A body is structured and in SSA form, apart from explicit mutable variables. Ops, values and
//! blocks live in flat tables, so analyses keep their facts in side tables. Readers make a kernel
//! with `builder`, and `verifier` lists and checks its invariants.

mod barrier;
mod builder;
mod effect;
mod op;
mod operators;
mod types;
mod verifier;

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

pub use barrier::{Barrier, BarrierAction, BarrierScope};
pub(crate) use builder::Builder;
#[doc(hidden)]
pub use effect::CallEffect;
pub use op::{Access, Callee, MatrixMultiply, Mystery, Op, OpKind, Values};
pub use operators::{
    AtomicOp, Axis, BinaryOp, Builtin, MatrixElement, MatrixLayout, MemoryOrdering, Operands,
    SubgroupOp, UnaryOp,
};
pub use types::{Scalar, Type};

define_index_type! { pub struct OpId = u32; }
define_index_type! { pub struct ValueId = u32; }
define_index_type! { pub struct BlockId = u32; }
define_index_type! { pub struct BindingId = u32; }
define_index_type! { pub struct ParameterId = u32; }
define_index_type! { pub struct VariableId = u32; }

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct KernelDescriptor {
    pub name: String,
    /// `ns::flip<16>(float*)`, by which settings can tell the instances of a template apart.
    pub signature: Option<String>,
    pub dispatch: Dispatch,
    /// Its compiler will merge neighbouring accesses to shared memory into wide ones, as ptxas does.
    pub merges_shared: bool,
    /// Its compiler will have the lanes of a shared atomic combine their values where it can, as
    /// ptxas does. `merges_shared` implies it.
    pub combines_atomics: bool,
    pub parameters: IndexVec<ParameterId, Parameter>,
    pub bindings: IndexVec<BindingId, Binding>,
    pub variables: IndexVec<VariableId, Variable>,
    pub values: IndexVec<ValueId, Value>,
    pub ops: IndexVec<OpId, Op>,
    pub blocks: IndexVec<BlockId, Vec<OpId>>,
    /// The [`OpKind::Barrier`] ops that are not [`Barrier::PLAIN`]. A copy of an op needs its row.
    pub barriers: FxHashMap<OpId, Barrier>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dispatch {
    /// Threads in a block along x, y and z.
    pub workgroup: [u32; 3],
    /// Blocks along x, y and z, if declared.
    pub grid: Option<[u32; 3]>,
}

/// A run-time value that is the same in every thread.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    pub name: String,
    pub ty: Scalar,
    pub multiple_of: u64,
    /// The bits of the value to audit with. A fix must stay right for any other.
    pub value: Option<u64>,
    /// Another name that flags and settings may use: `param_2`, for one that its source calls `n`.
    pub alias: Option<String>,
}

impl Parameter {
    /// For a parameter of PTX, which keeps no sign.
    #[doc(hidden)]
    pub fn signed_value(&self) -> Option<i64> {
        let shift = 64 - self.ty.bits();
        Some((self.value? << shift) as i64 >> shift)
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.alias.as_deref() == Some(name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    pub name: String,
    pub space: Space,
    pub visibility: Visibility,
    pub element: Type,
    /// The first extent, or `None` for a run-time size.
    pub rows: Option<u64>,
    /// The extents after the first, row-major. Empty for a flat buffer.
    pub inner_extents: Vec<u64>,
    pub slot: u32,
    /// All that is known of the base address, in bytes. Without it the base is 256-byte aligned.
    pub alignment: Option<u32>,
    /// An index past the end reads or writes the last element, so it is no fault.
    pub clamped: bool,
    /// vyre's JSON for an element type that `element` only approximates.
    pub vyre_type: Option<String>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum Space {
    Global,
    /// Read-only global memory.
    Constant,
    Shared,
    /// The constant bank.
    Uniform,
    /// Private to each thread.
    Scratch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Visibility {
    Read,
    Write,
    ReadWrite,
}

/// A mutable per-thread cell. It holds zero until it is written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Value {
    pub ty: Type,
    /// The name in the source, without its sigil.
    pub name: Option<String>,
    pub op: OpId,
}

impl KernelDescriptor {
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

    /// Makes an op that is in no block yet, with a new value for each of `result_types`.
    pub fn add_op(&mut self, kind: OpKind, result_types: &[Type]) -> OpId {
        let op = self.ops.next_idx();
        let mut results = Values::new();
        for &ty in result_types {
            results.push(self.values.push(Value { ty, name: None, op }));
        }
        self.ops.push(Op { kind, results })
    }

    /// What `op` waits for or orders, if it is a barrier or a fence.
    pub fn barrier(&self, op: OpId) -> Option<Barrier> {
        let is_barrier = matches!(self.ops[op].kind, OpKind::Barrier(_));
        is_barrier.then(|| self.barriers.get(&op).copied().unwrap_or(Barrier::PLAIN))
    }

    /// Every value that `op` reads. Unlike [`OpKind::operands`], it has those of a barrier.
    #[inline]
    pub fn operands(&self, op: OpId) -> Values {
        match self.barrier(op) {
            Some(barrier) => barrier.operands().collect(),
            None => self.ops[op].kind.operands(),
        }
    }

    /// Whether it has a fence, and so may be waiting for a write from outside the kernel.
    pub fn has_fence(&self) -> bool {
        self.barriers.values().any(Barrier::is_fence)
    }

    /// The ops of `block` and of the blocks within it, in program order.
    pub fn walk(&self, block: BlockId) -> impl Iterator<Item = OpId> + '_ {
        let mut stack = vec![self.blocks[block].iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(&op) = stack.last_mut()?.next() else {
                    stack.pop();
                    continue;
                };
                let children = self.ops[op].kind.blocks();
                children.iter().rev().for_each(|&child| stack.push(self.blocks[child].iter()));
                return Some(op);
            }
        })
    }

    /// The bits of `value`, if it is a literal.
    pub fn literal(&self, value: ValueId) -> Option<u64> {
        match self.ops[self.values[value].op].kind {
            OpKind::Literal(bits) => Some(bits),
            _ => None,
        }
    }

    /// The type in which an access's subscripts are combined into one element index. As in a
    /// hand-written `row * pitch + column`, the arithmetic wraps at that type's width.
    pub fn index_type(&self, access: &Access) -> Scalar {
        let types = || access.subscripts.iter().filter_map(|&value| self.values[value].ty.scalar());
        let binding = &self.bindings[access.binding];
        let size = binding.element_count().unwrap_or(binding.row_elements());
        let signed = types().any(Scalar::is_signed);
        let narrow = if signed { Scalar::I32 } else { Scalar::U32 };
        let outgrown = access.subscripts.len() > 1 && !narrow.holds(size.into());
        match (outgrown || types().any(|ty| ty.bits() > 32), signed) {
            (false, _) => narrow,
            (true, false) => Scalar::U64,
            (true, true) => Scalar::I64,
        }
    }
}

impl Dispatch {
    /// `32,8` as `[32, 8, 1]`. The error says what was expected.
    pub fn parse_extents(text: &str) -> Result<[u32; 3], String> {
        let mut extents = [1; 3];
        for (axis, part) in text.split(',').enumerate() {
            match (extents.get_mut(axis), part.trim().parse()) {
                (Some(extent), Ok(number @ 1..)) => *extent = number,
                _ => return Err("expected one to three positive numbers, such as `32,8`".into()),
            }
        }
        Ok(extents)
    }

    pub fn threads(&self) -> u32 {
        self.workgroup.iter().product()
    }

    /// Says what is wrong with a workgroup's extents, if anything.
    pub fn check_workgroup(extents: [u32; 3]) -> Result<(), String> {
        let threads: u128 = extents.iter().map(|&extent| u128::from(extent)).product();
        let limit = crate::MAX_WORKGROUP_THREADS;
        match threads {
            0 => Err("a workgroup needs at least one thread along each axis".into()),
            _ if threads > limit.into() => {
                Err(format!("a workgroup of {threads} threads is over the limit of {limit}"))
            }
            _ => Ok(()),
        }
    }
}

impl Binding {
    /// The elements under one value of the first subscript.
    pub fn row_elements(&self) -> u64 {
        self.inner_extents.iter().fold(1, |product, &extent| product.saturating_mul(extent))
    }

    pub fn element_count(&self) -> Option<u64> {
        Some(self.rows?.saturating_mul(self.row_elements()))
    }

    pub fn bytes(&self) -> Option<u64> {
        Some(self.element_count()?.saturating_mul(self.element.bytes()?.into()))
    }

    /// The slot of a binding in `space` that names none and follows `earlier`. As in vyre, the
    /// buffers that the host does not bind are numbered apart.
    pub fn next_slot(earlier: &[Binding], space: Space) -> u32 {
        const FIRST_LOCAL_SLOT: u32 = 1 << 24;
        let is_local = |space| matches!(space, Space::Shared | Space::Scratch);
        match earlier.iter().rfind(|binding| is_local(binding.space) == is_local(space)) {
            Some(previous) => previous.slot.wrapping_add(1),
            None if is_local(space) => FIRST_LOCAL_SLOT,
            None => 0,
        }
    }
}

impl Space {
    pub(crate) fn default_visibility(self) -> Visibility {
        match self {
            Self::Constant | Self::Uniform => Visibility::Read,
            Self::Global | Self::Shared | Self::Scratch => Visibility::ReadWrite,
        }
    }
}
