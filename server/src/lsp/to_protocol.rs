//! Turns the analysis's answers into the protocol's types, as far as the client can take them.

use tower_lsp::lsp_types as lsp;
use warpsight_analysis::{Diagnostic, Fix, Hover, Severity};
use warpsight_syntax::{Span, TextEdit};

use super::documents::OpenDocument;
use crate::render::Witness;
use crate::text::Encoding;

/// What the client can do.
#[derive(Clone, Copy)]
pub(super) struct Client {
    pub encoding: Encoding,
    shows_markdown: bool,
    takes_versioned_edits: bool,
}

impl Client {
    pub(super) fn new(capabilities: &lsp::ClientCapabilities) -> Self {
        let encodings = capabilities.general.as_ref().and_then(|it| it.position_encodings.as_ref());
        let formats = capabilities
            .text_document
            .as_ref()
            .and_then(|it| it.hover.as_ref()?.content_format.as_ref());
        let edits = capabilities
            .workspace
            .as_ref()
            .and_then(|it| it.workspace_edit.as_ref()?.document_changes);
        Self {
            encoding: match encodings
                .is_some_and(|it| it.contains(&lsp::PositionEncodingKind::UTF8))
            {
                true => Encoding::Utf8,
                false => Encoding::Utf16,
            },
            shows_markdown: formats.is_some_and(|it| it.contains(&lsp::MarkupKind::Markdown)),
            takes_versioned_edits: edits == Some(true),
        }
    }
}

fn range(document: &OpenDocument, span: Span) -> lsp::Range {
    let position = |offset| {
        let (line, column) = document.text.position(offset);
        lsp::Position::new(line as u32, column as u32)
    };
    lsp::Range::new(position(span.start), position(span.end))
}

pub(super) fn diagnostic(document: &OpenDocument, diagnostic: &Diagnostic) -> lsp::Diagnostic {
    let related =
        diagnostic.related.iter().map(|(span, message)| lsp::DiagnosticRelatedInformation {
            location: lsp::Location::new(document.uri.clone(), range(document, *span)),
            message: message.clone(),
        });
    lsp::Diagnostic {
        range: range(document, diagnostic.span),
        severity: Some(match diagnostic.severity {
            Severity::Error => lsp::DiagnosticSeverity::ERROR,
            Severity::Warning => lsp::DiagnosticSeverity::WARNING,
            Severity::Info => lsp::DiagnosticSeverity::INFORMATION,
            Severity::Hint => lsp::DiagnosticSeverity::HINT,
        }),
        code: Some(lsp::NumberOrString::String(diagnostic.code.into())),
        source: Some("warpsight".into()),
        message: [&diagnostic.message]
            .into_iter()
            .chain(&diagnostic.notes)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n"),
        related_information: (!diagnostic.related.is_empty()).then(|| related.collect()),
        data: diagnostic
            .witness
            .as_ref()
            .map(|witness| serde_json::json!({"witness": Witness::from(witness)})),
        ..Default::default()
    }
}

pub(super) fn hover(client: Client, document: &OpenDocument, hover: &Hover) -> lsp::Hover {
    let sections = hover.sections.iter().map(|(headline, details)| {
        if client.shows_markdown {
            let items: String =
                details.iter().map(|detail| format!("\n- {}", markdown(detail))).collect();
            format!("**{}**\n{items}", markdown(headline))
        } else {
            format!("{headline}\n{}", details.join("\n"))
        }
    });
    let kind =
        if client.shows_markdown { lsp::MarkupKind::Markdown } else { lsp::MarkupKind::PlainText };
    let value = sections.collect::<Vec<_>>().join("\n\n");
    lsp::Hover {
        contents: lsp::HoverContents::Markup(lsp::MarkupContent { kind, value }),
        range: Some(range(document, hover.span)),
    }
}

/// A line of the analysis's text as Markdown. Code stays code, and nothing else becomes markup.
fn markdown(line: &str) -> String {
    let parts: Vec<&str> = line.split('`').collect();
    let mut text = String::new();
    for (index, part) in parts.iter().enumerate() {
        if index % 2 == 1 && index + 1 < parts.len() {
            text.extend(["`", if part.is_empty() { " " } else { part }, "`"]);
            continue;
        }
        for (offset, character) in part.char_indices() {
            // Within a word, as in `sm_80`, an underscore is no markup.
            let is_inner = character == '_'
                && part[..offset].ends_with(char::is_alphanumeric)
                && part[offset + 1..].starts_with(char::is_alphanumeric);
            text.extend((r"\*_[]<&#~|!$".contains(character) && !is_inner).then_some('\\'));
            text.push(character);
        }
    }
    text
}

pub(super) fn quick_fix(
    client: Client,
    document: &OpenDocument,
    fix: &Fix,
    cured: &[Diagnostic],
) -> lsp::CodeAction {
    lsp::CodeAction {
        diagnostics: Some(cured.iter().map(|it| diagnostic(document, it)).collect()),
        is_preferred: Some(fix.is_preferred),
        ..action(client, document, lsp::CodeActionKind::QUICKFIX, &fix.title, &fix.edits)
    }
}

pub(super) fn action(
    client: Client,
    document: &OpenDocument,
    kind: lsp::CodeActionKind,
    title: &str,
    edits: &[TextEdit],
) -> lsp::CodeAction {
    let edits =
        edits.iter().map(|edit| lsp::TextEdit::new(range(document, edit.span), edit.text.clone()));
    let uri = document.uri.clone();
    let edit = if client.takes_versioned_edits {
        let text_document =
            lsp::OptionalVersionedTextDocumentIdentifier::new(uri, document.version);
        let change =
            lsp::TextDocumentEdit { text_document, edits: edits.map(lsp::OneOf::Left).collect() };
        lsp::WorkspaceEdit {
            document_changes: Some(lsp::DocumentChanges::Edits(vec![change])),
            ..Default::default()
        }
    } else {
        lsp::WorkspaceEdit::new([(uri, edits.collect())].into())
    };
    lsp::CodeAction {
        title: title.into(),
        kind: Some(kind),
        edit: Some(edit),
        ..Default::default()
    }
}
