//! Helpers for tools that edit the text of expressions.

use std::borrow::Cow;

use super::lexer::{Token, TokenKind, tokenize};
use super::literals::{Number, parse_number};
use super::tree::precedence;
use crate::descriptor::BinaryOp;
use crate::{Span, TextEdit};

/// The tokens of an expression that stand outside all of its parentheses, and the outermost of those.
fn outer_tokens(text: &str) -> Vec<Token> {
    let mut depth = 0;
    let is_outer = |token: &Token| {
        depth -= i32::from(token.kind == TokenKind::CloseParenthesis);
        let is_outer = depth == 0;
        depth += i32::from(token.kind == TokenKind::OpenParenthesis);
        is_outer
    };
    tokenize(text).filter(|token| !token.is_trivia()).filter(is_outer).collect()
}

/// An expression as an operand of any operator: in parentheses, unless it needs none.
pub fn grouped(text: &str) -> Cow<'_, str> {
    let is_operator = |(position, token): (usize, &Token)| {
        token.kind == TokenKind::Operator || position > 0 && token.kind == TokenKind::Percent
    };
    if outer_tokens(text).iter().enumerate().any(is_operator) {
        format!("({text})").into()
    } else {
        text.into()
    }
}

/// An expression without the parentheses around the whole of it.
pub fn ungrouped(text: &str) -> &str {
    match outer_tokens(text)[..] {
        [open, close] if open.kind == TokenKind::OpenParenthesis => {
            &text[open.span.end..close.span.start]
        }
        _ => text,
    }
}

/// The edit that adds `amount` to the constant written as `text` at `span`, the way a person would:
/// `32` becomes `33`, `TILE` becomes `TILE + 1`, and `TILE + 1` becomes `TILE + 2`.
pub fn grow_extent(text: &str, span: Span, amount: u64) -> TextEdit {
    let tokens = outer_tokens(text);
    let spelling = |token: &Token| &text[token.span.range()];
    let binds_loosely = tokens.iter().any(|token| {
        let own = spelling(token).parse().ok().and_then(precedence);
        own.is_some() && own < precedence(BinaryOp::Add)
    });
    if binds_loosely {
        return TextEdit { span, text: format!("({text}) + {amount}") };
    }
    if let Some((last, before)) = tokens.split_last()
        && last.kind == TokenKind::Number
        && before.last().is_none_or(|token| spelling(token) == "+")
        && let Ok(constant) = parse_number(spelling(last))
        && let Number::Integer(number) = constant.number
    {
        let suffix = constant.ty.map(|ty| ty.to_string()).unwrap_or_default();
        return TextEdit {
            span: last.span.shifted(span.start),
            text: format!("{}{suffix}", number + i128::from(amount)),
        };
    }
    TextEdit { span: Span::new(span.end, span.end), text: format!(" + {amount}") }
}
