//! Where each part of a descriptor was written.

use index_vec::IndexVec;

use crate::Span;
use crate::descriptor::{BindingId, KernelDescriptor, OpId, ParameterId};

/// Spans count from the kernel's origin, so an edit above a kernel leaves its map valid.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SourceMap {
    /// The whole kernel.
    pub kernel: Span,
    pub name: Span,
    pub ops: IndexVec<OpId, Span>,
    pub bindings: IndexVec<BindingId, BindingSpans>,
    pub parameters: IndexVec<ParameterId, Span>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BindingSpans {
    pub declaration: Span,
    /// The text of each extent, where the format has one that can be edited.
    pub extents: Vec<Span>,
}

/// A kernel as a reader delivers it.
#[derive(Debug, Clone, PartialEq)]
pub struct Kernel {
    pub descriptor: KernelDescriptor,
    pub source_map: SourceMap,
    /// Some of the source was broken. Its values are [`crate::descriptor::Mystery::Error`] in the
    /// descriptor and its accesses are left out.
    pub has_errors: bool,
}
