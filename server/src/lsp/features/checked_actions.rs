//! The fixes in CUDA, which take some compiles to check, and `codeAction/resolve`.
//!
//! One that has passed comes with its edit. Until then an action stands in for it, which waits for
//! the check when it is resolved.

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{CodeAction, CodeActionKind, Diagnostic, NumberOrString, Url};
use warpsight_analysis::{Code, Remedy, Repaired};
use warpsight_syntax::{Span, TextEdit};

use super::actions;
use crate::lsp::client::Client;
use crate::lsp::documents::OpenDocument;
use crate::lsp::to_protocol;
use crate::lsp::worker::Worker;

/// The `data` of an action that has no edit yet.
#[derive(Serialize, Deserialize)]
struct Pending {
    uri: Url,
    version: i32,
    /// The code and the bytes of its finding, unless it is for the whole file.
    finding: Option<(String, usize, usize)>,
}

/// The edits and their titles, or why there are none.
type Answer = std::result::Result<(Vec<TextEdit>, Vec<String>), String>;

fn pending(
    document: &OpenDocument,
    action: CodeAction,
    finding: Option<(Code, Span)>,
) -> CodeAction {
    let (uri, version) = (document.uri.clone(), document.version);
    let finding = finding.map(|(code, it)| (<&str>::from(code).into(), it.start, it.end));
    let data = Pending { uri, version, finding };
    CodeAction { edit: None, data: serde_json::to_value(data).ok(), ..action }
}

/// Those that `is_cured` picks by their code and their span.
fn diagnostics(
    document: &mut OpenDocument,
    is_cured: impl Fn(Code, Span) -> bool,
) -> Vec<Diagnostic> {
    let mut all = document.source.diagnostics(&document.uri, &document.text);
    all.retain(|it| match &it.code {
        Some(NumberOrString::String(code)) => {
            code.parse().is_ok_and(|code| is_cured(code, document.span(it.range)))
        }
        _ => false,
    });
    all
}

pub(super) fn quick_fixes(
    client: Client,
    document: &mut OpenDocument,
    span: Span,
) -> Vec<CodeAction> {
    let Some(progress) = document.check_fixes() else { return Vec::new() };
    let (progress, mut actions) = (progress.borrow(), Vec::new());
    for Remedy { code, places, fixes } in progress.at(span) {
        let cured = diagnostics(document, |own, it| own == *code && places.contains(&it));
        actions.extend(
            fixes
                .iter()
                .flatten()
                .map(|it| actions::quick_fix(client, document, it, cured.clone())),
        );
    }
    let is_open = |&(code, place): &(Code, Span)| {
        place.touches(span) && !progress.is_done && progress.of(code, place).is_none()
    };
    let mut open: Vec<_> = document.fixable().into_iter().filter(is_open).collect();
    open.sort_by_key(|it| it.0 == Code::BankConflict);
    open.dedup_by_key(|it| it.0 == Code::BankConflict);
    for (code, place) in open {
        let action = CodeAction {
            title: match code {
                Code::BankConflict => "Pad or swizzle this array (being checked)".into(),
                _ => "Insert a barrier (being checked)".into(),
            },
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(diagnostics(document, |own, it| (own, it) == (code, place))),
            ..Default::default()
        };
        actions.push(pending(document, action, Some((code, place))));
    }
    // One barrier may mend several races.
    actions.dedup_by(|a, b| a.edit.is_some() && a.edit == b.edit);
    actions
}

pub(super) fn fix_all(client: Client, document: &mut OpenDocument) -> Option<CodeAction> {
    document.fixable().iter().find(|it| it.0 == Code::BankConflict)?;
    let progress = document.check_fixes()?;
    let progress = progress.borrow();
    let layouts = progress.remedies.iter().filter(|it| it.code == Code::BankConflict);
    match layouts.filter_map(|it| it.fixes.as_ref().ok()?.first()).collect::<Vec<_>>()[..] {
        [] if progress.is_done => None,
        [only] if progress.is_done => Some(actions::fix_all(client, document, &only.edits)),
        // Each has to be checked with the others in place.
        _ => Some(pending(document, actions::fix_all(client, document, &[]), None)),
    }
}

fn answer(
    document: &mut OpenDocument,
    finding: Option<(Code, Span)>,
) -> Option<BoxFuture<'static, Answer>> {
    let Some((code, place)) = finding else {
        let task = document.fix_task()?;
        let old = task.text.clone();
        return Some(
            task.fix_all()
                .map(move |repaired| {
                    let repaired: Repaired = repaired?;
                    match repaired.declined.first() {
                        _ if !repaired.titles.is_empty() => {
                            Ok((repaired.edits(&old), repaired.titles))
                        }
                        first => {
                            Err(first.map_or("nothing is left to fix".into(), |it| it.1.clone()))
                        }
                    }
                })
                .boxed(),
        );
    };
    let mut progress = document.check_fixes()?;
    Some(
        async move {
            let progress = progress.wait_for(|it| it.is_done || it.of(code, place).is_some()).await;
            let progress =
                progress.map_err(|_| "internal error; the details are on standard error")?;
            let remedy = progress
                .of(code, place)
                .ok_or_else(|| progress.failure.clone().unwrap_or("none was found".into()))?;
            let fix = remedy.fixes.clone()?.swap_remove(0);
            Ok((fix.edits, vec![fix.title]))
        }
        .boxed(),
    )
}

/// The action, with its edit if the check has passed. For one that was pending, also what to tell
/// the user: what it gains and costs, or why it does nothing.
pub(in crate::lsp) async fn resolve(
    worker: &Worker,
    action: CodeAction,
) -> Result<(CodeAction, Option<String>)> {
    let Some(Pending { uri, version, finding }) =
        action.data.as_ref().and_then(|it| Pending::deserialize(it).ok())
    else {
        return Ok((action, None));
    };
    let finding =
        finding.and_then(|(code, start, end)| Some((code.parse().ok()?, Span::new(start, end))));
    let answer = worker.ask_document(uri.clone(), move |it| {
        (it.document.version == version).then(|| answer(it.document, finding))?
    });
    let answer = answer.await?.ok_or_else(Error::content_modified)?.await;
    let resolved = worker.ask_document(uri, move |it| {
        (it.document.version == version).then(|| match answer {
            Ok((edits, titles)) => {
                let edit = Some(to_protocol::workspace_edit(it.client, it.document, &edits));
                let title =
                    titles.first().filter(|_| finding.is_some()).unwrap_or(&action.title).clone();
                (CodeAction { title, edit, data: None, ..action }, Some(titles.join("; ")))
            }
            Err(reason) => (action, Some(format!("No quick fix: {reason}."))),
        })
    });
    resolved.await?.ok_or_else(Error::content_modified)
}
