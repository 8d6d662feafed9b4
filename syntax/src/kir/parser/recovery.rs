//! Guesses what a broken statement was meant to be, so that its error stays on its line.

use super::Opening;
use super::cursor::Cursor;
use super::statements::BLOCK_KEYWORDS;
use crate::kir::lexer::TokenKind;
use crate::kir::tree::{Name, Remnant};
use crate::suggest;

const DECLARING_KEYWORDS: [&str; 8] =
    ["const", "param", "var", "global", "constant", "shared", "uniform", "scratch"];

impl Cursor<'_> {
    /// Whether the current word is `keyword`, a misspelling of it, or as much as has been typed.
    fn resembles(&self, keyword: &str) -> bool {
        let word = self.text();
        self.at(TokenKind::Word)
            && self.kind(1) != Some(TokenKind::Equals)
            && (self.kind(1).is_none() && keyword.starts_with(word)
                || suggest::nearest(word, [keyword]).is_some())
    }

    pub(super) fn resembles_header(&self) -> bool {
        self.at(TokenKind::Label)
            || self.text().starts_with('\'')
            || BLOCK_KEYWORDS.iter().any(|keyword| self.resembles(keyword))
    }

    /// Steps over characters that belong to no token, such as a pasted no-break space.
    pub(super) fn skip_stray_characters(&mut self) {
        while self.kind(1).is_some() && self.eat(TokenKind::Invalid) {}
    }

    pub(super) fn remnant(&mut self) -> Remnant {
        let is_labelled = self.text().starts_with('\'');
        if is_labelled {
            self.position += 1;
            self.eat(TokenKind::Colon);
        }
        let is_constant = self.resembles("const");
        let counts = self.resembles("for") || is_labelled && self.kind(0).is_none();
        let declares = DECLARING_KEYWORDS.iter().any(|keyword| self.resembles(keyword));
        let names_results = self.at(TokenKind::Percent);

        let mut names = Vec::new();
        if let Ok(first) = self.name("") {
            let is_defined = |kind| matches!(kind, Some(TokenKind::Colon | TokenKind::Equals));
            if counts && self.text() == "in" {
                self.position = self.tokens.len();
            } else if counts {
                names.extend(self.name("").into_iter().flat_map(with_and_without_sigil));
            } else if declares || is_defined(self.kind(1)) {
                // Several words in a row are a declaration in another language's order.
                names.extend(std::iter::from_fn(|| self.name("").ok()));
            }
            let is_assigned = is_defined(self.kind(0)) || self.kind(1) == Some(TokenKind::Equals);
            let is_keyword = declares && DECLARING_KEYWORDS.contains(&first.text.as_str());
            if names.is_empty() && is_assigned && !is_keyword {
                names.extend(with_and_without_sigil(first));
            }
        }
        let mut is_list = false;
        while let Ok(name) = self.value_name() {
            names.push(name);
            is_list |= self.eat(TokenKind::Comma);
        }

        self.eat(TokenKind::Percent);
        let in_quotes = self.at(TokenKind::Invalid) && self.text().starts_with('`');
        let unfinished = match names.last() {
            None if counts || names_results => Some("%".into()),
            None if declares => Some(String::new()),
            _ if self.kind(0).is_some() && !in_quotes => None,
            // More results may have been meant to follow.
            _ if is_list => Some("%".into()),
            Some(name) if counts || declares || names_results => Some(name.text.clone()),
            _ => None,
        };
        Remnant { names, unfinished, is_constant }
    }

    /// Skips the rest of a broken statement, up to a `}` that may close a block.
    pub(super) fn skip_broken(&mut self, is_header: bool, opened_here: usize) -> Opening {
        let mut unclosed = 0usize;
        while let Some(kind) = self.kind(0) {
            match kind {
                TokenKind::OpenBrace => unclosed += 1,
                TokenKind::CloseBrace if unclosed > 0 => unclosed -= 1,
                TokenKind::CloseBrace if opened_here > 0 => break,
                TokenKind::CloseBrace if !is_header && self.kind(1).is_none() => break,
                _ => {}
            }
            self.position += 1;
        }
        let ends_in_brace = self.tokens[self.position - 1].kind == TokenKind::OpenBrace;
        match (is_header, unclosed > 0) {
            (true, true) => Opening::Brace,
            (true, false) => Opening::Doubtful,
            (false, _) if ends_in_brace => Opening::Stray,
            (false, _) => Opening::None,
        }
    }
}

fn with_and_without_sigil(name: Name) -> [Name; 2] {
    let value = Name { text: format!("%{}", name.text), span: name.span };
    [name, value]
}
