//! `textDocument/semanticTokens`

use strum::VariantNames;
use tower_lsp::lsp_types::{
    Position, Range, SemanticToken, SemanticTokenModifier, SemanticTokens, SemanticTokensLegend,
};
use warpsight_analysis::HighlightKind;

use super::Context;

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
    let mut previous = Position::default();
    let tokens = document.analyse(|analysis| analysis.highlights(span)).into_iter().map(|token| {
        let Range { start, end } = document.range(token.span);
        let before = std::mem::replace(&mut previous, start);
        let modifiers = [token.is_definition, token.is_read_only, token.is_built_in];
        SemanticToken {
            delta_line: start.line - before.line,
            delta_start: start.character
                - if start.line == before.line { before.character } else { 0 },
            length: end.character - start.character,
            token_type: token.kind as u32,
            token_modifiers_bitset: modifiers
                .iter()
                .rfold(0, |bits, &is_set| bits << 1 | u32::from(is_set)),
        }
    });
    SemanticTokens { result_id: None, data: tokens.collect() }
}
