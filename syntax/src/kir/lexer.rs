//! Splits text into tokens. Every byte belongs to exactly one token.

use logos::Logos;

use crate::Span;

/// No word is reserved: the parser knows keywords by their place. `%` is a token of its own
/// because only the parser can tell `%16`, the value, from `%16`, the remainder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Logos)]
pub(super) enum TokenKind {
    #[regex(r"[ \t\u{feff}]+")]
    Space,
    #[regex(r"\r\n|\n|\r")]
    LineEnd,
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    Comment,

    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"`([^`\\\r\n]|\\[^\r\n])*`")]
    QuotedName,
    #[regex(r"'[A-Za-z_][A-Za-z0-9_]*")]
    Label,
    #[regex(r"[0-9][0-9A-Za-z_]*")]
    #[regex(r"[0-9][0-9_]*\.[0-9][0-9A-Za-z_]*")]
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?[eE][+-][0-9][0-9A-Za-z_]*")]
    Number,
    #[regex(r#""([^"\\\r\n]|\\[^\r\n])*""#)]
    String,

    #[regex(r"[-+*/&|^<>!~]|<<|>>|<=|>=|==|!=|&&|\|\|")]
    Operator,
    #[token("%")]
    Percent,
    #[token("=")]
    Equals,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(".")]
    Dot,
    #[token("..")]
    Range,
    #[token("(")]
    OpenParenthesis,
    #[token(")")]
    CloseParenthesis,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,

    Invalid,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

impl Token {
    pub(super) fn is_trivia(&self) -> bool {
        matches!(self.kind, TokenKind::Space | TokenKind::Comment | TokenKind::LineEnd)
    }

    /// Code or a comment.
    pub(super) fn is_visible(&self) -> bool {
        !matches!(self.kind, TokenKind::Space | TokenKind::LineEnd)
    }

    /// Its part of `text`, without the spaces that end a comment.
    pub(super) fn visible_text<'a>(&self, text: &'a str) -> &'a str {
        text[self.span.range()].trim_end_matches([' ', '\t'])
    }
}

pub(super) fn tokenize(text: &str) -> impl Iterator<Item = Token> {
    TokenKind::lexer(text).spanned().map(|(kind, range)| Token {
        kind: kind.unwrap_or(TokenKind::Invalid),
        span: Span::new(range.start, range.end),
    })
}

/// Whether `name` can be written without backticks.
pub(super) fn is_word(name: &str) -> bool {
    let whole = Token { kind: TokenKind::Word, span: Span::new(0, name.len()) };
    tokenize(name).next() == Some(whole)
}
