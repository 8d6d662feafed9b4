//! `.kir`, the text form of a descriptor. `docs/language.md` is its reference.

mod chunks;
mod constants;
mod file;
mod lexer;
mod literals;
mod lower;
mod parser;
mod printer;
mod scope;
mod tree;

pub use file::SourceFile;
pub use printer::print;

use crate::{Span, TextEdit};
use lexer::TokenKind;
use literals::Number;

/// The edit that adds `amount` to the extent written as `text` at `span`, the way a person would:
/// `32` becomes `33`, `TILE` becomes `TILE + 1`, and `TILE + 1` becomes `TILE + 2`.
pub fn grow_extent(text: &str, span: Span, amount: u64) -> TextEdit {
    let tokens: Vec<_> = lexer::tokenize(text).filter(|token| !token.is_trivia()).collect();
    let spelling = |token: &lexer::Token| &text[token.span.range()];
    let binds_loosely = tokens.iter().any(|token| {
        let precedence = spelling(token).parse().ok().and_then(tree::precedence);
        precedence.is_some() && precedence < tree::precedence(crate::descriptor::BinaryOp::Add)
    });
    if binds_loosely {
        return TextEdit { span, text: format!("({text}) + {amount}") };
    }
    if let Some((last, before)) = tokens.split_last()
        && last.kind == TokenKind::Number
        && before.last().is_none_or(|token| spelling(token) == "+")
        && let Ok(constant) = literals::parse_number(spelling(last))
        && let Number::Integer(number) = constant.number
    {
        let span = last.span.shifted(span.start);
        return TextEdit { span, text: (number + i128::from(amount)).to_string() };
    }
    TextEdit { span: Span::new(span.end, span.end), text: format!(" + {amount}") }
}
