//! Nests pieces into blocks. Braces decide; only when they do not balance is indentation asked
//! which one is missing or extra, so that the error lands on the line being typed.

use std::iter::Peekable;

use super::{Opening, Piece, PieceKind};
use crate::kir::tree::{Block, Remnant, Statement, StatementKind, SyntaxTree};
use crate::{MAX_DEPTH, Problem, ProblemCode, Span};

impl Piece {
    pub(super) fn opening(&mut self) -> Option<&mut Opening> {
        match &mut self.kind {
            PieceKind::Statement(_, opening) | PieceKind::Else(_, opening) => Some(opening),
            PieceKind::Close | PieceKind::DoubtfulClose => None,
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

    /// Whether it has no meaning outside a kernel.
    fn needs_kernel(&self) -> bool {
        use StatementKind::{Broken, Constant, Kernel, Target};
        matches!(&self.kind, PieceKind::Statement(statement, _)
            if !matches!(statement.kind, Broken(_) | Constant(_) | Kernel(_) | Target(_)))
    }

    fn close_at(offset: usize) -> Self {
        Self { kind: PieceKind::Close, indent: None, span: Span::new(offset, offset) }
    }
}

pub(super) fn nest(mut pieces: Vec<Piece>, tree: &mut SyntaxTree) {
    settle_openings(&mut pieces);
    settle_closes(&mut pieces);
    let earlier_problems = tree.problems.len();
    let pieces = balance(pieces, &mut tree.problems).into_iter().peekable();
    tree.is_unbalanced = tree.problems.len() > earlier_problems;
    tree.statements = Nester { pieces, problems: &mut tree.problems }.block(0).statements;
}

/// Opening braces less closing ones.
fn surplus(pieces: &[Piece]) -> isize {
    pieces.iter().map(|piece| isize::from(piece.opens()) - isize::from(piece.closes())).sum()
}

/// A broken line closes a block only if one would otherwise stay open.
fn settle_closes(pieces: &mut Vec<Piece>) {
    let mut unclosed = surplus(pieces);
    pieces.retain_mut(|piece| {
        if !matches!(piece.kind, PieceKind::DoubtfulClose) {
            return true;
        }
        piece.kind = PieceKind::Close;
        unclosed -= 1;
        unclosed >= 0
    });
}

/// A broken header opens a block if an indented body follows, or a closing brace is left for it.
fn settle_openings(pieces: &mut [Piece]) {
    let mut spare_closes = -surplus(pieces);
    for trust_indentation in [true, false] {
        let mut indent = 0;
        for index in 0..pieces.len() {
            indent = pieces[index].indent.unwrap_or(indent);
            let next = pieces.get(index + 1);
            let has_body = next.is_some_and(|next| next.indent > Some(indent));
            let is_closed = next.is_some_and(|next| next.closes() && next.indent == Some(indent));
            let has_close = spare_closes > 0 && (has_body || is_closed || !trust_indentation);
            let Some(opening) = pieces[index].opening() else { continue };
            let opens = match opening {
                Opening::Doubtful => has_body || has_close,
                Opening::Stray => has_close,
                Opening::None | Opening::Brace => false,
            };
            if opens {
                *opening = Opening::Brace;
                spare_closes -= 1;
            }
        }
    }
}

/// Adds and drops closing braces until every block is closed exactly once.
fn balance(pieces: Vec<Piece>, problems: &mut Vec<Problem>) -> Vec<Piece> {
    let mut surplus = surplus(&pieces);
    // So many open blocks are no slip, and are left to nest until they meet the limit.
    let is_too_deep = surplus > MAX_DEPTH as isize;
    let mut balanced: Vec<Piece> = Vec::with_capacity(pieces.len());
    let mut open: Vec<(usize, Span)> = Vec::new();
    let mut indent = 0;
    // Statements outside any kernel are reported as such, which explains the `}` that ends them.
    let mut is_astray = false;
    let mut pieces = pieces.into_iter().peekable();
    while let Some(piece) = pieces.next() {
        is_astray |= open.is_empty() && piece.needs_kernel();
        if let Some(line_indent) = piece.indent {
            let is_outdented = line_indent < indent;
            indent = line_indent;
            let is_outside = |header: usize| indent < header || indent == header && !piece.closes();
            // A kernel's body need not be indented, so it takes more to end the outermost block.
            let leaves_kernel = is_outdented && !piece.needs_kernel();
            while surplus > 0
                && !is_too_deep
                && let Some(&(header_indent, header)) = open.last()
                && (open.len() > 1 || leaves_kernel)
                && is_outside(header_indent)
            {
                open.pop();
                surplus -= 1;
                close_unclosed(header, &mut balanced, problems);
            }
        }
        if piece.closes() {
            let cuts_kernel_short =
                open.len() == 1 && pieces.peek().is_some_and(Piece::needs_kernel);
            let is_extra = |&(header, _): &(usize, Span)| {
                surplus < 0 && (indent > header || cuts_kernel_short)
            };
            if open.last().is_none_or(is_extra) {
                surplus += 1;
                if !std::mem::take(&mut is_astray) {
                    let message = "this `}` closes nothing";
                    problems.push(Problem::new(ProblemCode::Syntax, piece.span, message));
                }
                continue;
            }
            open.pop();
        } else if piece.opens() {
            open.push((indent, piece.span));
        }
        balanced.push(piece);
    }
    for (depth, (_, header)) in open.into_iter().enumerate().rev() {
        close_unclosed(header, &mut balanced, problems);
        if is_too_deep && depth > 0 {
            problems.pop();
        }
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
                PieceKind::Close | PieceKind::DoubtfulClose => break,
                PieceKind::Statement(statement, opening) => (statement, opening),
                PieceKind::Else(_, opening) => {
                    let message = "this `else` follows no `if` block";
                    self.problems.push(Problem::new(ProblemCode::Syntax, piece.span, message));
                    let kind = StatementKind::Broken(Remnant::default());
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
        if let (Opening::Doubtful, StatementKind::Broken(remnant)) = (opening, &mut statement.kind)
        {
            // A header without a block has nowhere for its counter to be used.
            remnant.unfinished = None;
        }
        if opening != Opening::Brace {
            return statement;
        }
        if depth >= MAX_DEPTH {
            let message = format!("blocks nest over the limit of {MAX_DEPTH} deep here");
            self.problems.push(Problem::new(ProblemCode::LimitExceeded, statement.span, message));
            self.skip_blocks();
            return Statement { kind: StatementKind::Broken(Remnant::default()), ..statement };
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
