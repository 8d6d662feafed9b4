//! Folding, selection ranges and formatting.

use tower_lsp::lsp_types::{FoldingRange, FoldingRangeKind, Position, SelectionRange, TextEdit};
use warpsight_analysis::FoldKind;
use warpsight_syntax::Span;

use super::Context;
use crate::lsp::to_protocol;

pub(in crate::lsp) fn folds(context: Context<'_>) -> Vec<FoldingRange> {
    let folds = context.document.analyse(|analysis| analysis.folds()).into_iter().map(|fold| {
        let range = context.document.range(fold.span);
        FoldingRange {
            start_line: range.start.line,
            end_line: range.end.line,
            kind: (fold.kind == FoldKind::Comments).then_some(FoldingRangeKind::Comment),
            ..Default::default()
        }
    });
    folds.collect()
}

pub(in crate::lsp) fn selections(
    context: Context<'_>,
    positions: &[Position],
) -> Vec<SelectionRange> {
    let document = context.document;
    let selections = positions.iter().map(|&position| {
        let offset = document.offset(position);
        let spans = document.analyse(|analysis| analysis.selection(offset));
        let link = |parent: Option<SelectionRange>, span| SelectionRange {
            range: document.range(span),
            parent: parent.map(Box::new),
        };
        // Clients nest these in JSON, and their parsers refuse much depth.
        const DEEPEST: usize = 64;
        let chain =
            spans.into_iter().take(DEEPEST).rev().fold(None, |it, span| Some(link(it, span)));
        // Each position must have an answer.
        chain.unwrap_or_else(|| link(None, Span::new(offset, offset)))
    });
    selections.collect()
}

pub(in crate::lsp) fn formatting(context: Context<'_>) -> Vec<TextEdit> {
    let edits = context.document.analyse(|analysis| analysis.formatted());
    to_protocol::text_edits(context.document, &edits)
}
