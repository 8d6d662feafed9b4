//! Where each part of a descriptor was written.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::Span;
use crate::descriptor::{BindingId, KernelDescriptor, OpId, ParameterId};

/// Spans count from the kernel's origin, so an edit above a kernel leaves its map valid.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceMap {
    /// The whole kernel.
    pub kernel: Span,
    pub name: Span,
    pub ops: IndexVec<OpId, Span>,
    pub bindings: IndexVec<BindingId, BindingSpans>,
    pub parameters: IndexVec<ParameterId, Span>,
    /// The rest is for fixes, and is filled only by a format that can be edited.
    pub statements: Vec<Span>,
    /// The text of a binary op's operands, with any parentheses.
    pub operands: FxHashMap<OpId, [Span; 2]>,
    /// One for each of an op's accesses.
    pub elements: FxHashMap<OpId, Vec<ElementSpans>>,
}

/// `buffer[i][j]`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ElementSpans {
    pub whole: Span,
    pub subscripts: Vec<Span>,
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
