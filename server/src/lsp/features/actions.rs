//! `textDocument/codeAction`

use tower_lsp::lsp_types::{CodeAction, CodeActionKind, CodeActionParams, Diagnostic};
use warpsight_analysis::{Fix, FixKind};
use warpsight_syntax::TextEdit;

use super::{Context, checked_actions, shapes};
use crate::lsp::client::Client;
use crate::lsp::documents::OpenDocument;
use crate::lsp::to_protocol;

pub(in crate::lsp) const FIX_ALL: CodeActionKind = CodeActionKind::SOURCE_FIX_ALL;

pub(in crate::lsp) fn actions(context: Context<'_>, params: &CodeActionParams) -> Vec<CodeAction> {
    let Context { client, document, .. } = context;
    let is_asked_for = |kind: CodeActionKind| {
        let covers = |asked: &CodeActionKind| {
            asked.as_str().is_empty()
                || format!("{}.", kind.as_str()).starts_with(&format!("{}.", asked.as_str()))
        };
        params.context.only.as_ref().map(|only| only.iter().any(covers))
    };
    if !client.takes_actions {
        return Vec::new();
    }
    let mut actions = Vec::new();
    if is_asked_for(CodeActionKind::QUICKFIX) != Some(false) {
        let span = document.span(params.range);
        actions.extend(shapes::actions(client, document, span));
        let fixes = (!document.is_source()).then(|| document.analyse(|it| it.fixes(span)));
        for (fix, cured) in fixes.into_iter().flatten() {
            let cured = cured.iter().map(|it| to_protocol::diagnostic(document, it));
            actions.push(quick_fix(client, document, &fix, cured.collect()));
        }
        actions.extend(checked_actions::quick_fixes(client, document, span));
    }
    // Fixing a whole file is too much work to do each time that the cursor moves.
    if is_asked_for(FIX_ALL) == Some(true) {
        actions.extend(if document.is_source() {
            checked_actions::fix_all(client, document)
        } else {
            let (edits, _) = document.analyse(|analysis| analysis.fix_all(&[FixKind::Layout]));
            (!edits.is_empty()).then(|| fix_all(client, document, &edits))
        });
    }
    let cured = actions.iter_mut().flat_map(|it| &mut it.diagnostics).flatten();
    cured.for_each(|it| client.trim(it));
    actions
}

pub(super) fn quick_fix(
    client: Client,
    document: &OpenDocument,
    fix: &Fix,
    cured: Vec<Diagnostic>,
) -> CodeAction {
    CodeAction {
        title: fix.title.clone(),
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(cured),
        is_preferred: client.takes_preferred_actions.then_some(fix.is_preferred),
        edit: Some(to_protocol::workspace_edit(client, document, &fix.edits)),
        ..Default::default()
    }
}

pub(super) fn fix_all(client: Client, document: &OpenDocument, edits: &[TextEdit]) -> CodeAction {
    CodeAction {
        title: "Fix all bank conflicts".into(),
        kind: Some(FIX_ALL),
        edit: Some(to_protocol::workspace_edit(client, document, edits)),
        ..Default::default()
    }
}
