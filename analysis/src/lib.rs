//! What a kernel's memory accesses cost, and how to make them cheaper.
//!
//! [`audit`] works on one descriptor. [`Document`] follows a source text through edits and answers
//! an editor's questions with byte ranges. This crate knows nothing of LSP, files or async.

pub mod reference;

mod analyse;
mod audit;
mod editor;
mod engine;
mod facts;
mod fix;
mod machine;
mod optimizer;
mod settings;
mod wording;

pub use audit::{
    AccessKind, AccessReport, Anchor, Certainty, Code, Figures, Finding, KernelAudit, Note,
    Severity, Totals, Unit, Witness, audit,
};
pub use editor::diagnostic::Diagnostic;
pub use editor::document::{Document, Optimization};
pub use editor::kernel::AuditedKernel;
pub use editor::language::{
    Completion, CompletionKind, Fold, FoldKind, Highlight, HighlightKind, NameKind, Reference,
    Signature, Symbol, Usage, WordKind,
};
pub use editor::picture::{Bank, Banks, Picture, Sector, Sectors};
pub use editor::review::{Category, Recommendation, Review, Score};
pub use editor::view::{Description, Hover, Label, View};
pub use fix::{Fix, FixKind};
pub use machine::cost::Cost;
pub use machine::target::Target;
pub use optimizer::{
    Boundary, Catalog, CatalogEntry, Decision, Gate, Measures, Phase, Refusal, Step,
};
pub use settings::{Defaults, Launch, Settings, parse_extents, spell_extents};
#[doc(inline)]
pub use warpsight_syntax::reading::{Compiled, Format, SourceLocation};

// For the server alone. They may change in any release.
#[doc(hidden)]
pub use {
    audit::{Race, RaceEnd, RaceVerdict},
    editor::digest::{Instance, Spot, Topic, digest},
    editor::picture::Meeting,
    editor::source_fixes::{Remedy, Repair, Repaired, Setback, Workshop},
    editor::source_view::{Build, Moves, SourceDiagnostic, SourceView},
    settings::Libraries,
};

/// The stack that a thread needs for the deepest nesting that the readers accept.
pub const STACK_BYTES: usize = 64 << 20;
