//! `textDocument/semanticTokens`

use strum::VariantNames;
use tower_lsp::lsp_types::{
    Position, Range, SemanticToken, SemanticTokenModifier, SemanticTokens, SemanticTokensLegend,
};
use warpsight_analysis::HighlightKind;
use warpsight_syntax::Span;

use super::Context;
use crate::text::Encoding;

pub(in crate::lsp) fn legend() -> SemanticTokensLegend {
    SemanticTokensLegend {
        token_types: HighlightKind::VARIANTS.iter().map(|&name| name.into()).collect(),
        token_modifiers: vec![
            SemanticTokenModifier::DECLARATION,
            SemanticTokenModifier::READONLY,
            SemanticTokenModifier::DEFAULT_LIBRARY,
        ],
    }
}

/// Without a range, those of the whole document.
pub(in crate::lsp) fn tokens(context: Context<'_>, range: Option<Range>) -> SemanticTokens {
    let document = context.document;
    let span = range.map_or(document.text.whole(), |range| document.span(range));
    let highlights = document.analyse(|analysis| analysis.highlights(span));
    // One pass over the text is much quicker than looking up each token's position.
    let start = highlights.first().map_or(0, |first| first.span.start);
    let text = document.text.slice(Span::new(start, highlights.last().map_or(0, |it| it.span.end)));
    let (encoding, mut previous) = (document.text.encoding(), start);
    let mut first = Some(document.range(Span::new(start, start)).start);
    let distance = |from: usize, to: usize| extent(&text[from - start..to - start], encoding);
    let tokens = highlights.iter().map(|token| {
        let from = std::mem::replace(&mut previous, token.span.start);
        let delta = first.take().unwrap_or_else(|| distance(from, token.span.start));
        let modifiers = [token.is_definition, token.is_read_only, token.is_built_in];
        SemanticToken {
            delta_line: delta.line,
            delta_start: delta.character,
            length: distance(token.span.start, token.span.end).character,
            token_type: token.kind as u32,
            token_modifiers_bitset: modifiers
                .iter()
                .rfold(0, |bits, &is_set| bits << 1 | u32::from(is_set)),
        }
    });
    SemanticTokens { result_id: None, data: tokens.collect() }
}

/// The position of the end of `text`.
fn extent(text: &str, encoding: Encoding) -> Position {
    let breaks = text.matches(['\n', '\r']).count() - text.matches("\r\n").count();
    let last_line = text.rsplit(['\n', '\r']).next().unwrap_or_default();
    let units = match encoding {
        Encoding::Utf8 => last_line.len(),
        Encoding::Utf16 => last_line.encode_utf16().count(),
        Encoding::Characters => last_line.chars().count(),
    };
    Position::new(breaks as u32, units as u32)
}
