//! Nests pieces into blocks. Braces decide; only when they do not balance is indentation asked
//! which one is missing or extra, so that the error lands on the line being typed.

use std::iter::Peekable;

use super::{Opening, Piece, PieceKind};
use crate::kir::tree::{Block, Statement, StatementKind};
use crate::{MAX_DEPTH, Problem, ProblemCode, Span};

impl Piece {
    pub(super) fn opening(&mut self) -> Option<&mut Opening> {
        match &mut self.kind {
            PieceKind::Statement(_, opening) | PieceKind::Else(_, opening) => Some(opening),
            PieceKind::Close => None,
        }
    }

    fn opens(&self) -> bool {
        matches!(
            self.kind,
            PieceKind::Statement(_, Opening::Brace) | PieceKind::Else(_, Opening::Brace)
        )
    }

    fn closes(&self) -> bool {
        matches!(self.kind, PieceKind::Close)
    }

    fn close_at(offset: usize) -> Self {
        Self { kind: PieceKind::Close, indent: None, span: Span::new(offset, offset) }
    }
}

pub(super) fn nest(mut pieces: Vec<Piece>, problems: &mut Vec<Problem>) -> Vec<Statement> {
    settle_doubts(&mut pieces);
    let pieces = balance(pieces, problems).into_iter().peekable();
    Nester { pieces, problems }.block(0).statements
}

/// Opening braces less closing ones.
fn surplus(pieces: &[Piece]) -> isize {
    pieces.iter().map(|piece| isize::from(piece.opens()) - isize::from(piece.closes())).sum()
}

/// A broken line opens a block if a closing brace is left over for it, or if it heads a kernel.
fn settle_doubts(pieces: &mut [Piece]) {
    let mut spare_closes = -surplus(pieces);
    for trust_indentation in [true, false] {
        let mut indent = 0;
        for index in 0..pieces.len() {
            indent = pieces[index].indent.unwrap_or(indent);
            let next = pieces.get(index + 1);
            let has_body = next.is_some_and(|next| {
                next.indent > Some(indent) || next.closes() && next.indent == Some(indent)
            });
            let is_kernel = matches!(
                pieces[index].kind,
                PieceKind::Statement(Statement { kind: StatementKind::Kernel(_), .. }, _)
            );
            let opens = match trust_indentation {
                true => has_body && (is_kernel || spare_closes > 0),
                false => spare_closes > 0,
            };
            if opens && let Some(opening @ Opening::Doubtful) = pieces[index].opening() {
                *opening = Opening::Brace;
                spare_closes -= 1;
            }
        }
    }
}

/// Adds and drops closing braces until every block is closed exactly once.
fn balance(pieces: Vec<Piece>, problems: &mut Vec<Problem>) -> Vec<Piece> {
    let mut surplus = surplus(&pieces);
    let mut balanced: Vec<Piece> = Vec::with_capacity(pieces.len());
    let mut open: Vec<(usize, Span)> = Vec::new();
    let mut indent = 0;
    for piece in pieces {
        if let Some(line_indent) = piece.indent {
            indent = line_indent;
            let is_outside = |header: usize| indent < header || indent == header && !piece.closes();
            // A kernel's body need not be indented, so only inner blocks are closed this way.
            while surplus > 0
                && let [_, .., (header_indent, header)] = open[..]
                && is_outside(header_indent)
            {
                open.pop();
                surplus -= 1;
                close_unclosed(header, &mut balanced, problems);
            }
        }
        if piece.closes() {
            let is_too_deep =
                |&(header, _): &(usize, Span)| surplus < 0 && piece.indent > Some(header);
            if open.last().is_none_or(is_too_deep) {
                surplus += 1;
                problems.push(Problem::new(
                    ProblemCode::Syntax,
                    piece.span,
                    "this `}` closes nothing",
                ));
                continue;
            }
            open.pop();
        } else if piece.opens() {
            open.push((indent, piece.span));
        }
        balanced.push(piece);
    }
    for (_, header) in open.into_iter().rev() {
        close_unclosed(header, &mut balanced, problems);
    }
    balanced
}

fn close_unclosed(header: Span, pieces: &mut Vec<Piece>, problems: &mut Vec<Problem>) {
    let message = "this block is not closed; expected a `}` after its last line";
    problems.push(Problem::new(ProblemCode::Syntax, header, message));
    pieces.push(Piece::close_at(pieces.last().map_or(header.end, |piece| piece.span.end)));
}

struct Nester<'a> {
    pieces: Peekable<std::vec::IntoIter<Piece>>,
    problems: &'a mut Vec<Problem>,
}

impl Nester<'_> {
    fn block(&mut self, depth: usize) -> Block {
        let mut block = Block { statements: Vec::new(), end: 0 };
        while let Some(piece) = self.pieces.next() {
            block.end = piece.span.end;
            let (statement, opening) = match piece.kind {
                PieceKind::Close => break,
                PieceKind::Statement(statement, opening) => (statement, opening),
                PieceKind::Else(_, opening) => {
                    let message = "this `else` follows no `if` block";
                    self.problems.push(Problem::new(ProblemCode::Syntax, piece.span, message));
                    let kind = StatementKind::Broken(Vec::new());
                    let span = piece.span;
                    (Statement { kind, span, label: None, body: None, otherwise: None }, opening)
                }
            };
            block.statements.push(self.complete(statement, opening, depth));
        }
        block
    }

    /// Gives `statement` its block and its `else`.
    fn complete(&mut self, mut statement: Statement, opening: Opening, depth: usize) -> Statement {
        if opening != Opening::Brace {
            return statement;
        }
        if depth >= MAX_DEPTH {
            let message = format!("blocks nest over the limit of {MAX_DEPTH} deep here");
            self.problems.push(Problem::new(ProblemCode::LimitExceeded, statement.span, message));
            self.skip_blocks();
            return Statement { kind: StatementKind::Broken(Vec::new()), ..statement };
        }
        statement.body = Some(self.block(depth + 1));
        if matches!(statement.kind, StatementKind::If(_) | StatementKind::Broken(_))
            && let Some(Piece { kind: PieceKind::Else(chained, opening), span, .. }) =
                self.next_else()
        {
            statement.otherwise = Some(match chained {
                None => self.block(depth + 1),
                Some(chained) => Block {
                    statements: vec![self.complete(chained, opening, depth + 1)],
                    end: span.end,
                },
            });
        }
        statement
    }

    fn next_else(&mut self) -> Option<Piece> {
        self.pieces.next_if(|piece| matches!(piece.kind, PieceKind::Else(..)))
    }

    /// Skips to the end of the open block and of the `else` blocks behind it.
    fn skip_blocks(&mut self) {
        let mut open = 1;
        while open > 0
            && let Some(piece) = self.pieces.next()
        {
            open += isize::from(piece.opens()) - isize::from(piece.closes());
            if open == 0 && self.next_else().is_some_and(|piece| piece.opens()) {
                open = 1;
            }
        }
    }
}
