//! What an editor or a command asks about a file, answered with byte ranges of that file.
//!
//! A `document` is a file that holds kernels. A `source_view` is a CUDA or Python file, whose
//! kernels are in the documents that were compiled from it. What they say of one kernel is in `kernel`.

pub(crate) mod diagnostic;
pub(crate) mod digest;
pub(crate) mod document;
pub(crate) mod kernel;
pub(crate) mod language;
pub(crate) mod picture;
pub(crate) mod review;
pub(crate) mod source_fixes;
pub(crate) mod source_view;
pub(crate) mod view;
