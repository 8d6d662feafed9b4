//! From a name to its definition and its uses, and renaming it.

use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{
    DocumentHighlight, DocumentHighlightKind, Location, Position, Range, WorkspaceEdit,
};
use warpsight_analysis::{Reference, Usage};

use super::{Context, refusal};
use crate::lsp::documents::OpenDocument;
use crate::lsp::to_protocol;

pub(in crate::lsp) fn definition(context: Context<'_>, position: Position) -> Option<Location> {
    let offset = context.document.offset(position);
    let span = context.document.analyse(|analysis| analysis.definition(offset))?;
    Some(context.document.location(span))
}

fn uses(document: &mut OpenDocument, position: Position) -> Vec<Reference> {
    let offset = document.offset(position);
    document.analyse(|analysis| analysis.references(offset))
}

pub(in crate::lsp) fn references(
    context: Context<'_>,
    position: Position,
    with_definition: bool,
) -> Vec<Location> {
    let uses = uses(context.document, position).into_iter();
    let wanted = uses.filter(|it| with_definition || it.usage != Usage::Definition);
    wanted.map(|it| context.document.location(it.span)).collect()
}

pub(in crate::lsp) fn highlights(
    context: Context<'_>,
    position: Position,
) -> Vec<DocumentHighlight> {
    let highlights = uses(context.document, position).into_iter().map(|it| DocumentHighlight {
        range: context.document.range(it.span),
        kind: Some(match it.usage {
            Usage::Read => DocumentHighlightKind::READ,
            Usage::Write => DocumentHighlightKind::WRITE,
            _ => DocumentHighlightKind::TEXT,
        }),
    });
    highlights.collect()
}

pub(in crate::lsp) fn prepare_rename(context: Context<'_>, position: Position) -> Result<Range> {
    let offset = context.document.offset(position);
    let span = context.document.analyse(|it| it.prepare_rename(offset)).map_err(refusal)?;
    Ok(context.document.range(span))
}

pub(in crate::lsp) fn rename(
    context: Context<'_>,
    position: Position,
    name: &str,
) -> Result<WorkspaceEdit> {
    let Context { client, document, .. } = context;
    let offset = document.offset(position);
    let edits = document.analyse(|analysis| analysis.rename(offset, name)).map_err(refusal)?;
    Ok(to_protocol::workspace_edit(client, document, &edits))
}
