//! Parses `.kir`. It always returns a tree, with at most one error for each line.
//!
//! Lines are parsed one at a time into a flat list of pieces, so a broken line cannot disturb
//! the next. The pieces are then nested into blocks.

mod blocks;
mod cursor;
mod declarations;
mod expressions;
mod recovery;
mod statements;

use rustc_hash::FxHashMap;

use super::lexer::{Token, TokenKind, tokenize};
use super::tree::{Statement, SyntaxTree};
use crate::Span;
use cursor::Cursor;
#[cfg(test)]
pub(super) use {
    declarations::{BARE_ATTRIBUTES, VALUED_ATTRIBUTES},
    statements::{BLOCK_KEYWORDS, LINE_KEYWORDS},
};

/// What the parser took a token for, or wanted in its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Keyword,
    Mnemonic,
    Modifier,
    Attribute,
    Type,
    Target,
    Definition,
    /// The name before a plain `=`.
    Assignee,
    /// The first token of an operand, which may be a prefix operator.
    Operand,
    Infix,
}

/// By the token's offset. The tokens behind a line's error have none.
pub(super) type Roles = FxHashMap<usize, Role>;

/// A part of a line.
struct Piece {
    kind: PieceKind,
    /// The indentation of its line, if it is the first thing there.
    indent: Option<usize>,
    span: Span,
}

enum PieceKind {
    Statement(Statement, Opening),
    /// `else`, with the `if` that follows it, if one does.
    Else(Option<Statement>, Opening),
    Close,
    /// A `}` that ends a broken line, and may be a slip for `]` or `)`.
    DoubtfulClose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    None,
    Brace,
    /// A broken header that may have lost its brace.
    Doubtful,
    /// A brace at the end of a broken line that does not look like a header.
    Stray,
}

pub(super) fn parse(text: &str) -> SyntaxTree {
    parse_noting(text, None)
}

/// Roles are found only on request, since following an edit has no use for them.
pub(super) fn parse_with_roles(text: &str) -> (SyntaxTree, Roles) {
    let mut roles = Roles::default();
    (parse_noting(text, Some(&mut roles)), roles)
}

fn parse_noting(text: &str, mut roles: Option<&mut Roles>) -> SyntaxTree {
    let tokens: Vec<Token> = tokenize(text).collect();
    let mut tree = SyntaxTree::default();
    let mut pieces = Vec::new();
    let mut significant: Vec<Token> = Vec::new();
    for line in tokens.split(|token| token.kind == TokenKind::LineEnd) {
        significant.clear();
        significant.extend(line.iter().filter(|token| !token.is_trivia()));
        if let Some(first) = significant.first() {
            let indent = indentation(&text[line[0].span.start..first.span.start]);
            let first_piece = pieces.len();
            Cursor::new(text, &significant, &mut tree, roles.as_deref_mut()).line(&mut pieces);
            if let Some(piece) = pieces.get_mut(first_piece) {
                piece.indent = Some(indent);
            }
        }
    }
    blocks::nest(pieces, &mut tree);
    tree.tokens = tokens;
    tree
}

fn indentation(space: &str) -> usize {
    const TAB_WIDTH: usize = 4;
    space.matches(' ').count() + TAB_WIDTH * space.matches('\t').count()
}
