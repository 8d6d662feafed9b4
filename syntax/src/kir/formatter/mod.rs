//! Formats `.kir` by changing the space between tokens. No line is split, joined or moved, so a
//! comment stays with the code that it is about.

mod comments;
mod guard;
mod layout;
mod spacing;

use super::SourceFile;
use super::file::Chunk;
use super::lexer::TokenKind;
use super::tree::SyntaxTree;
use crate::{MAX_DEPTH, TextEdit};

impl SourceFile {
    /// The edits that format the file, in order. They add and remove only spaces and line ends.
    ///
    /// A line with a syntax error stays as it is. So does a whole kernel where indentation could
    /// decide how it is read, as when its braces do not balance.
    pub fn formatting_edits(&self) -> Vec<TextEdit> {
        let line_end = self.chunks.iter().find_map(Chunk::first_line_end).unwrap_or("\n");
        let mut edits: Vec<TextEdit> = Vec::new();
        let mut is_unbalanced = false;
        for (position, chunk) in self.chunks.iter().enumerate() {
            // The comments and constants below an unclosed kernel may be its own.
            is_unbalanced = is_unbalanced && !chunk.starts_kernel() || !balances(&chunk.tree);
            if is_unbalanced {
                continue;
            }
            let is_last = position + 1 == self.chunks.len();
            let found = layout::edits(chunk, is_last.then_some(line_end));
            if found.is_empty()
                || !guard::reads_alike(&chunk.text, &TextEdit::apply_all(&chunk.text, &found))
            {
                continue;
            }
            for TextEdit { span, text } in found {
                let span = span.shifted(chunk.offset);
                match edits.last_mut() {
                    // Editors need not agree on the order of two edits at one place.
                    Some(last) if last.span.end == span.start => {
                        last.span.end = span.end;
                        last.text += &text;
                    }
                    _ => edits.push(TextEdit { span, text }),
                }
            }
        }
        edits
    }
}

impl Chunk {
    fn first_line_end(&self) -> Option<&str> {
        let token = self.tree.tokens.iter().find(|token| token.kind == TokenKind::LineEnd)?;
        Some(&self.text[token.span.range()])
    }
}

/// Both by count and for the parser, which passes over the braces within a broken line.
fn balances(tree: &SyntaxTree) -> bool {
    let depth = tree.tokens.iter().try_fold(0usize, |depth, token| match token.kind {
        TokenKind::OpenBrace => (depth < MAX_DEPTH).then_some(depth + 1),
        TokenKind::CloseBrace => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0) && !tree.is_unbalanced
}
