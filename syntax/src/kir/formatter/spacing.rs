//! Which neighbouring tokens have a space between them.

use crate::kir::lexer::{Token, TokenKind};
use crate::kir::parser::{Role, Roles};
use crate::kir::{Word, WordKind};

pub(super) fn is_spaced(text: &str, roles: &Roles, left: &Token, right: &Token) -> bool {
    use TokenKind::*;
    let role = roles.get(&left.span.start).copied();
    match (left.kind, right.kind) {
        (_, Comment) => true,
        // A prefix operator, or a value's `%`.
        (Operator | Percent, _) => role == Some(Role::Infix),
        (OpenParenthesis | OpenBracket | Dot | Range, _) => false,
        (_, CloseParenthesis | OpenBracket | CloseBracket | Comma | Colon | Dot | Range) => false,
        (Word | QuotedName, OpenParenthesis) => match role {
            Some(Role::Operand) => false,
            Some(Role::Keyword) => !is_called(&text[left.span.range()]),
            _ => true,
        },
        _ => true,
    }
}

/// `workgroup(32)`, but `if (a || b) && c`.
fn is_called(keyword: &str) -> bool {
    Word::find(&[WordKind::Clause], keyword).is_some_and(Word::is_called)
}
