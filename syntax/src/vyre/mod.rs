//! The JSON form of the `KernelDescriptor` of the vyre compiler, version 0.6.5.
//! `docs/vyre.md` says how the two descriptors differ.

mod reader;
mod recognition;
mod vocabulary;
mod wire;
mod writer;

pub use reader::{Reading, read};
pub use recognition::is_descriptor;
pub use writer::write;
