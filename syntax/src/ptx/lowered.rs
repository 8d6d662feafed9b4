//! A kernel made from PTX, with the way back to its source.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::Location;
use crate::descriptor::{Axis, BindingId, Dispatch, KernelDescriptor, OpId, OpKind};
use crate::{Kernel, Span};

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Lowered {
    /// Its buffers hold bytes. An op's span is its instruction.
    pub kernel: Kernel,
    /// The instructions that touch memory, or may, and are no access in the kernel.
    pub unmodelled: Vec<Unmodelled>,
    pub(super) origins: Vec<Origin>,
    /// Positions in `origins`.
    pub(super) op_origins: IndexVec<OpId, u32>,
    /// The literals that stand for `%ntid`.
    pub(super) extents: Vec<(OpId, Axis)>,
    pub(super) parts: FxHashMap<OpId, Part>,
    /// The `ld.global.nc`s.
    pub(super) read_only: Vec<OpId>,
    /// What each buffer is declared with.
    pub(super) alignments: IndexVec<BindingId, u64>,
}

/// An op that is only a part of its instruction.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// One of the accesses of a `wmma`, in which `lane` is the first that is further than lane 0 by
    /// whole rows alone, and by so many.
    Fragment {
        lane: u8,
        rows: u8,
    },
    /// Every lane of a `cp.async` writes, if only zeros. That is a store, which the copy follows in
    /// the lanes that read.
    CopyDestination,
    CopySource,
}

/// How an instruction came to be in a kernel.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// Its line, then the call that this is part of, and so on out to the kernel's own function.
    /// It does not matter whether the compiler inlined a call. Empty without line information.
    pub locations: Vec<Location>,
    /// The `call` instructions that were followed to reach it, innermost first.
    pub calls: Vec<Span>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unmodelled {
    pub span: Span,
    pub origin: Origin,
    /// A sentence without its full stop.
    pub reason: String,
}

impl Lowered {
    /// An instruction at line 0 has the nearest line that explains it, such as that of the value
    /// that it stores. Every op of a kernel with line information therefore has a line.
    pub fn origin(&self, op: OpId) -> &Origin {
        &self.origins[self.op_origins[op] as usize]
    }

    /// The kernel for another shape of block, which costs only a copy. Every id stays the same.
    pub fn reshaped(&self, workgroup: [u32; 3]) -> Result<Kernel, String> {
        let descriptor = self.descriptor_in(workgroup)?;
        Ok(Kernel { descriptor, source_map: self.kernel.source_map.clone(), ..self.kernel })
    }

    pub(super) fn descriptor_in(&self, workgroup: [u32; 3]) -> Result<KernelDescriptor, String> {
        Dispatch::check_workgroup(workgroup)?;
        let mut descriptor = self.kernel.descriptor.clone();
        descriptor.dispatch.workgroup = workgroup;
        for &(op, axis) in &self.extents {
            descriptor.ops[op].kind = OpKind::Literal(workgroup[axis as usize].into());
        }
        Ok(descriptor)
    }
}
