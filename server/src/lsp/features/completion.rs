//! `textDocument/completion` and `textDocument/signatureHelp`

use tower_lsp::lsp_types::{
    self as lsp, CompletionItem, CompletionItemKind, Documentation, InsertTextFormat,
    ParameterInformation, ParameterLabel, Position, SignatureHelp, SignatureInformation,
};
use warpsight_analysis::{CompletionKind, NameKind, WordKind};
use warpsight_syntax::Span;

use super::Context;
use crate::lsp::markup::Markup;

pub(in crate::lsp) fn completions(context: Context<'_>, position: Position) -> Vec<CompletionItem> {
    let Context { client, document, .. } = context;
    let offset = document.offset(position);
    let completions = document.analyse(|analysis| analysis.completions(offset));
    let items = completions.into_iter().enumerate().map(|(rank, completion)| {
        let snippet = completion.snippet.filter(|_| client.takes_snippets);
        let format = snippet.is_some().then_some(InsertTextFormat::SNIPPET);
        let edit =
            lsp::TextEdit::new(document.range(completion.span), snippet.unwrap_or(completion.text));
        CompletionItem {
            label: completion.label,
            kind: Some(kind(completion.kind, client.takes_newer_completion_kinds)),
            detail: Some(completion.detail).filter(|detail| !detail.is_empty()),
            documentation: documentation(&completion.documentation, client.completes_markdown),
            sort_text: Some(format!("{rank:06}")),
            insert_text_format: format,
            text_edit: Some(edit.into()),
            ..Default::default()
        }
    });
    items.collect()
}

fn kind(kind: CompletionKind, may_be_newer: bool) -> CompletionItemKind {
    use CompletionKind::{Name, Word};
    match kind {
        Name(NameKind::Constant) if may_be_newer => CompletionItemKind::CONSTANT,
        Name(NameKind::Buffer) => CompletionItemKind::FIELD,
        Name(NameKind::Label) => CompletionItemKind::REFERENCE,
        Name(_) | Word(WordKind::Builtin) => CompletionItemKind::VARIABLE,
        Word(WordKind::Function) => CompletionItemKind::FUNCTION,
        Word(WordKind::Type) => CompletionItemKind::CLASS,
        Word(WordKind::Axis | WordKind::Modifier) => CompletionItemKind::PROPERTY,
        Word(_) => CompletionItemKind::KEYWORD,
        _ => CompletionItemKind::VALUE,
    }
}

fn documentation(text: &str, is_markdown: bool) -> Option<Documentation> {
    let mut markup = Markup::new(is_markdown);
    markup.paragraph(text);
    match is_markdown {
        _ if text.is_empty() => None,
        true => Some(Documentation::MarkupContent(markup.finish())),
        false => Some(Documentation::String(markup.finish().value)),
    }
}

pub(in crate::lsp) fn signature(context: Context<'_>, position: Position) -> Option<SignatureHelp> {
    let Context { client, document, .. } = context;
    let offset = document.offset(position);
    let signature = document.analyse(|analysis| analysis.signature(offset))?;
    // The label is ASCII, so its offsets are the same in every encoding.
    let parameter = |span: &Span| ParameterInformation {
        label: match client.takes_parameter_offsets {
            true => ParameterLabel::LabelOffsets([span.start as u32, span.end as u32]),
            false => ParameterLabel::Simple(signature.label[span.range()].to_owned()),
        },
        documentation: None,
    };
    // The protocol cannot say that no parameter is active: the first would be marked. So past the
    // last one, there are none to mark.
    let active_parameter = signature.active.map(|active| active as u32);
    let information = SignatureInformation {
        parameters: signature.active.map(|_| signature.parameters.iter().map(parameter).collect()),
        documentation: documentation(&signature.documentation, client.signs_markdown),
        label: signature.label,
        active_parameter: active_parameter.filter(|_| client.takes_active_parameters),
    };
    Some(SignatureHelp {
        signatures: vec![information],
        active_signature: Some(0),
        active_parameter,
    })
}
