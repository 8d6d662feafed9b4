//! How the requests about whole kernels say which ones they mean.

use serde::Deserialize;
use tower_lsp::lsp_types::{Position, TextDocumentIdentifier};
use warpsight_analysis::AuditedKernel;
use warpsight_syntax::Span;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::lsp) struct Params {
    pub text_document: TextDocumentIdentifier,
    /// Picks the kernel there. Outside any kernel, or without it, all are meant.
    pub position: Option<Position>,
}

pub(super) fn picked(kernels: &[AuditedKernel], cursor: Option<usize>) -> Option<&AuditedKernel> {
    let cursor = cursor.map(|offset| Span::new(offset, offset))?;
    kernels.iter().find(|kernel| kernel.extent().touches(cursor))
}
