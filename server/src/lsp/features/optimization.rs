//! `warpsight/optimize`: what remains of a document's kernels after the passes, and why.

use serde::Serialize;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::Position;
use warpsight_analysis::Catalog;

use super::kernels::picked;
use super::{Context, refusal};
use crate::files::input::NOT_A_DESCRIPTOR;
use crate::render::{explanation, printed};

#[derive(Serialize)]
pub(in crate::lsp) struct Answer {
    kir: String,
    explanation: String,
}

/// The answer where there is no such document.
pub(in crate::lsp) fn not_open() -> Result<Answer> {
    Err(refusal("the document is not open".into()))
}

pub(in crate::lsp) fn optimize(context: Context<'_>, position: Option<Position>) -> Result<Answer> {
    let document = context.document;
    if document.is_foreign() {
        return Err(refusal(NOT_A_DESCRIPTOR.into()));
    }
    let cursor = position.map(|it| document.offset(it));
    let (mut errors, mut kernels) =
        document.analyse(|analysis| (analysis.errors(), analysis.kernels()));
    if let Some(kernel) = picked(&kernels, cursor) {
        // Another kernel's errors do not matter, unless they broke a constant that this one uses.
        let is_own = |span| kernel.extent().touches(span);
        if !kernel.kernel.has_errors || errors.iter().any(|error| is_own(error.span)) {
            errors.retain(|error| is_own(error.span));
        }
        kernels = vec![kernel.clone()];
    }
    if let Some(error) = errors.first() {
        let (line, _) = document.text.position(error.span.start);
        return Err(refusal(format!("line {}: {}", line + 1, error.message)));
    }
    if kernels.is_empty() {
        return Err(refusal(printed::NO_KERNEL.into()));
    }
    Ok(document.analyse(|analysis| {
        let runs: Vec<_> = kernels.iter().map(|kernel| analysis.optimize(kernel)).collect();
        let (target, declaration) = analysis.target();
        Answer {
            kir: printed::optimized(declaration.map(|_| target), &runs),
            explanation: explanation::table(&runs, &Catalog::standard()),
        }
    }))
}
