//! What a kernel's memory accesses cost, and how to make them cheaper.
//!
//! [`audit`] works on one descriptor. [`Document`] follows a source text through edits and answers
//! an editor's questions with byte ranges. This crate knows nothing of LSP, files or async.

pub mod reference;

mod audit;
mod compiled;
mod cost;
mod dataflow;
mod document;
mod engine;
mod fix;
mod language;
mod mask;
mod merging;
mod opportunities;
mod optimizer;
mod picture;
mod review;
mod rewrite;
mod settings;
mod target;
mod wording;

pub use audit::{
    AccessKind, AccessReport, Anchor, Certainty, Code, Figures, Finding, KernelAudit, Note,
    Severity, Totals, Unit, Witness, audit,
};
pub use compiled::{Compiled, SourceLocation};
pub use cost::Cost;
pub use document::Optimization;
pub use document::{AuditedKernel, Description, Diagnostic, Document, Format, Hover, Label};
pub use fix::{Fix, FixKind};
pub use language::{
    Completion, CompletionKind, Fold, FoldKind, Highlight, HighlightKind, NameKind, Reference,
    Signature, Symbol, Usage, WordKind,
};
pub use optimizer::{
    Boundary, Catalog, CatalogEntry, Decision, Gate, Measures, Phase, Refusal, Step,
};
pub use picture::{Bank, Banks, Picture, Sector, Sectors};
pub use review::{Category, Recommendation, Review, Score};
pub use settings::{Defaults, Launch, Settings, parse_extents, spell_extents};
pub use target::Target;

/// The stack that a thread needs for the deepest nesting that the readers accept.
pub const STACK_BYTES: usize = 64 << 20;
