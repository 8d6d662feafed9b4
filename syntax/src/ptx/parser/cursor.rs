//! The stream of tokens.

use logos::Logos;

use crate::problem::Checked;
use crate::ptx::lexer::Token;
use crate::{Problem, ProblemCode, Span};

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    lexer: logos::Lexer<'a, Token>,
    pub token: Token,
    pub span: Span,
    pub previous: Span,
    /// Whether the token lies between the comments that compilers put around inline assembly.
    pub is_in_assembly: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let (lexer, span) = (Token::lexer(text), Span::default());
        let mut cursor =
            Self { lexer, token: Token::End, span, previous: span, is_in_assembly: false };
        cursor.advance();
        cursor
    }

    pub(super) fn slice(&self, span: Span) -> &'a str {
        &self.lexer.source()[span.range()]
    }

    pub(super) fn text(&self) -> &'a str {
        self.slice(self.span)
    }

    /// Returns the span of the token that it leaves.
    pub(super) fn advance(&mut self) -> Span {
        self.previous = self.span;
        loop {
            self.token = self.lexer.next().map_or(Token::End, |it| it.unwrap_or(Token::Invalid));
            self.span = match self.token {
                Token::End => Span::new(self.previous.end, self.previous.end),
                _ => Span::new(self.lexer.span().start, self.lexer.span().end),
            };
            match self.text().trim_end() {
                _ if self.token != Token::Comment => return self.previous,
                "// begin inline asm" => self.is_in_assembly = true,
                "// end inline asm" => self.is_in_assembly = false,
                _ => {}
            }
        }
    }

    /// The cursor as it will be at the next token.
    pub(super) fn peek(&self) -> Self {
        let mut next = self.clone();
        next.advance();
        next
    }

    pub(super) fn at(&self, text: &str) -> bool {
        self.text() == text
    }

    pub(super) fn at_end(&self) -> bool {
        self.token == Token::End
    }

    pub(super) fn starts_line(&self) -> bool {
        self.slice(Span::new(self.previous.end, self.span.start)).contains(['\n', '\r'])
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_there = self.at(text);
        if is_there {
            self.advance();
        }
        is_there
    }

    pub(super) fn expect(&mut self, text: &str) -> Checked<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn take(&mut self, token: Token, what: &str) -> Checked<Span> {
        if self.token == token { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// A name with the dotted words that are joined to it.
    pub(super) fn dotted_name(&mut self, what: &str) -> Checked<Span> {
        let mut span = self.take(Token::Name, what)?;
        while self.token == Token::Dotted && self.span.start == span.end {
            span = span.to(self.advance());
        }
        Ok(span)
    }

    pub(super) fn integer<T: TryFrom<u64>>(&mut self) -> Checked<T> {
        let text = self.text().strip_suffix('U').unwrap_or(self.text());
        let (radix, digits) = match text.as_bytes() {
            _ if self.token != Token::Number => return Err(self.expected("a number")),
            [b'0', b'x' | b'X', ..] => (16, &text[2..]),
            [b'0', b'b' | b'B', ..] => (2, &text[2..]),
            [b'0', ..] => (8, text),
            _ => (10, text),
        };
        let number = u64::from_str_radix(digits, radix).ok().and_then(|it| it.try_into().ok());
        let wanted = || format!("an integer of at most {} bits", 8 * size_of::<T>());
        let number = number.ok_or_else(|| self.expected(&wanted()))?;
        self.advance();
        Ok(number)
    }

    /// What is missing at the end of a line is reported there, and not on the next.
    pub(super) fn expected(&self, what: &str) -> Problem {
        let (span, found) = match self.token {
            Token::End => (self.previous, "the end of the file".into()),
            _ if self.starts_line() && self.previous.end > 0 => {
                (self.previous, "the end of the line".into())
            }
            _ => (self.span, format!("`{:.40}`", self.text().escape_debug().to_string())),
        };
        Problem::new(ProblemCode::Syntax, span, format!("expected {what}, found {found}"))
    }

    pub(super) fn skip_line(&mut self) {
        while !self.at_end() && !self.starts_line() {
            self.advance();
        }
    }

    /// Passes the next `;`.
    pub(super) fn skip_statement(&mut self) {
        while !self.at_end() && !self.eat(";") {
            self.advance();
        }
    }
}
