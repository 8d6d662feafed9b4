//! `// warpsight: allow(code, ...)` comments.

use super::lexer::{Token, TokenKind};
use crate::Span;

/// One code of one comment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allowance {
    pub code: String,
    pub comment: Span,
    /// The code that it applies to: that on its own line, or else on the next line that has any.
    pub line: Span,
}

impl Allowance {
    pub(super) fn shifted(&self, offset: usize) -> Self {
        Self {
            code: self.code.clone(),
            comment: self.comment.shifted(offset),
            line: self.line.shifted(offset),
        }
    }
}

/// A comment with no code after it applies to the end of `text`, where the next kernel starts.
pub(super) fn find(text: &str, tokens: &[Token]) -> Vec<Allowance> {
    let mut found = Vec::new();
    let mut settled = 0;
    for line in tokens.split(|token| token.kind == TokenKind::LineEnd) {
        if let Some(comment) = line.last().filter(|token| token.kind == TokenKind::Comment) {
            let codes =
                codes(&text[comment.span.range()]).into_iter().flat_map(|list| list.split(','));
            let line = Span::new(text.len(), text.len());
            found.extend(codes.map(|code| Allowance {
                code: code.trim().to_owned(),
                comment: comment.span,
                line,
            }));
        }
        if line.iter().any(|token| !token.is_trivia()) {
            found[settled..]
                .iter_mut()
                .for_each(|it| it.line = line[0].span.to(line[line.len() - 1].span));
            settled = found.len();
        }
    }
    found
}

/// What stands between the parentheses. Other words may come before and after.
fn codes(comment: &str) -> Option<&str> {
    Some(behind_opening(comment)?.split_once(')')?.0)
}

/// As much of a code as has been typed, if `comment` stops within its list.
pub(super) fn unfinished_code(comment: &str) -> Option<&str> {
    let list = behind_opening(comment).filter(|list| !list.contains(')'))?;
    list.rsplit(',').next().map(str::trim_start)
}

fn behind_opening(comment: &str) -> Option<&str> {
    let (_, directive) = comment.split_once("warpsight:")?;
    directive.trim_start().strip_prefix("allow")?.trim_start().strip_prefix('(')
}
