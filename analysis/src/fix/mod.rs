//! Quick fixes. A plan is made from the descriptor, written into a copy of the text, and offered
//! only if an audit of that copy is better.

pub(crate) mod advice;
pub(crate) mod allow;
pub(crate) mod barrier;
pub(crate) mod cuda;
mod diff;
mod draft;
pub(crate) mod foreign;
mod fragments;
pub(crate) mod fusion;
pub(crate) mod layout;
mod medium;
pub(crate) mod promote;
pub(crate) mod proof;
pub(crate) mod rewrite;

use warpsight_syntax::TextEdit;

pub(crate) use diff::edits_between;
pub(crate) use draft::Draft;
pub(crate) use medium::Medium;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fix {
    pub kind: FixKind,
    /// Says the outcome and the price.
    pub title: String,
    /// The one to take among those for the same findings.
    pub is_preferred: bool,
    /// In order, and not overlapping.
    pub edits: Vec<TextEdit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FixKind {
    /// Pads or swizzles a shared buffer.
    Layout,
    /// Stages a global buffer through shared memory.
    Promotion,
    /// Silences a finding.
    Allow,
    /// Replaces accesses to consecutive elements with one vector access.
    Fusion,
    /// Inserts the barrier that a race lacks.
    Barrier,
}

/// Fixes with the preferred one first, or why there is none.
pub(crate) type Offer = Result<Vec<Fix>, String>;

/// An action, with its outcome and its price: its bytes, and the blocks on a multiprocessor before
/// and after if those are fewer.
fn title(action: &str, outcome: &str, bytes: u64, occupancy: Option<(u64, u64)>) -> String {
    let occupancy = occupancy
        .map(|(before, after)| format!(", {before} -> {after} blocks on a multiprocessor"));
    format!("{action} ({outcome}, +{bytes} B{})", occupancy.unwrap_or_default())
}

impl Fix {
    pub(crate) fn shifted(&self, offset: usize) -> Self {
        let edits = self
            .edits
            .iter()
            .map(|edit| TextEdit { span: edit.span.shifted(offset), text: edit.text.clone() });
        Self { edits: edits.collect(), ..self.clone() }
    }
}
