//! Decides the width of every gap in a chunk: indentation, spacing and blank lines.

use super::comments::{self, Comment};
use super::spacing;
use crate::kir::file::Chunk;
use crate::kir::lexer::{Token, TokenKind};
use crate::kir::parser::{self, Roles};
use crate::{ProblemCode, Span, TextEdit};

const INDENT: usize = 2;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// White space that is to become `width` spaces.
pub(super) struct Gap {
    span: Span,
    pub width: usize,
}

struct Line {
    /// Without its end.
    span: Span,
    /// Where the next line starts.
    next: usize,
    /// Without spaces.
    tokens: Vec<Token>,
}

struct Layout<'a> {
    text: &'a str,
    roles: Roles,
    gaps: Vec<Gap>,
    comments: Vec<Comment>,
}

/// `final_line_end` is given for the last chunk of a file. The chunk's braces must balance.
pub(super) fn edits(chunk: &Chunk, final_line_end: Option<&str>) -> Vec<TextEdit> {
    let (_, roles) = parser::parse_with_roles(&chunk.text);
    let mut layout = Layout { text: &chunk.text, roles, gaps: Vec::new(), comments: Vec::new() };
    let lines = lines(chunk);
    let errors = syntax_errors(chunk);
    let is_broken = |line: &Line| {
        let first = errors.partition_point(|&error| error < line.span.start);
        errors.get(first).is_some_and(|&error| error <= line.span.end)
    };

    let mut depth = 0;
    let mut rest = &lines[..];
    let mut previous: Option<&Line> = None;
    while let Some(line) = rest.first() {
        let blanks = rest.iter().take_while(|line| line.tokens.is_empty()).count();
        if blanks > 0 {
            let next = rest.get(blanks);
            let follows_code = previous.map_or(chunk.offset > 0, |it| !it.opens_block());
            let precedes_code =
                next.map_or(final_line_end.is_none(), |it| it.closing_braces() == 0);
            layout.blank_lines(&rest[..blanks], follows_code && precedes_code);
        } else {
            if !is_broken(line) {
                layout.line(
                    line,
                    INDENT * (depth - line.closing_braces()),
                    lines.len() - rest.len(),
                );
            }
            depth = depth + line.count(TokenKind::OpenBrace) - line.count(TokenKind::CloseBrace);
            previous = Some(line);
        }
        rest = &rest[blanks.max(1)..];
    }
    comments::align(&layout.comments, &mut layout.gaps);

    let mut edits: Vec<_> = layout.gaps.iter().filter_map(|gap| gap.edit(&chunk.text)).collect();
    if let Some((last, line_end)) = previous.zip(final_line_end)
        && last.span.end == last.next
        && !is_broken(last)
    {
        edits.push(TextEdit { span: Span::new(last.next, last.next), text: line_end.into() });
    }
    edits
}

fn lines(chunk: &Chunk) -> Vec<Line> {
    let is_marked = chunk.offset == 0 && chunk.text.starts_with(BYTE_ORDER_MARK);
    let mut start = if is_marked { BYTE_ORDER_MARK.len() } else { 0 };
    let lines = chunk.tree.tokens.split_inclusive(|token| token.kind == TokenKind::LineEnd);
    let lines = lines.map(|tokens| {
        let last = tokens[tokens.len() - 1];
        let end = if last.kind == TokenKind::LineEnd { last.span.start } else { last.span.end };
        let span = Span::new(std::mem::replace(&mut start, last.span.end), end);
        Line {
            span,
            next: start,
            tokens: tokens.iter().copied().filter(Token::is_visible).collect(),
        }
    });
    lines.collect()
}

/// Their offsets, in order.
fn syntax_errors(chunk: &Chunk) -> Vec<usize> {
    let malformed = chunk.problems().filter(|problem| problem.code == ProblemCode::Syntax);
    let mut offsets: Vec<_> =
        malformed.chain(&chunk.tree.problems).map(|it| it.span.start).collect();
    offsets.sort_unstable();
    offsets
}

impl Line {
    fn count(&self, kind: TokenKind) -> usize {
        self.tokens.iter().filter(|token| token.kind == kind).count()
    }

    /// How many it starts with.
    fn closing_braces(&self) -> usize {
        self.tokens.iter().take_while(|token| token.kind == TokenKind::CloseBrace).count()
    }

    fn opens_block(&self) -> bool {
        let last = self.tokens.iter().rfind(|token| token.kind != TokenKind::Comment);
        last.is_some_and(|token| token.kind == TokenKind::OpenBrace)
    }
}

impl Layout<'_> {
    fn blank_lines(&mut self, lines: &[Line], keeps_one: bool) {
        for (position, line) in lines.iter().enumerate() {
            let end = if keeps_one && position == 0 { line.span.end } else { line.next };
            self.gaps.push(Gap { span: Span::new(line.span.start, end), width: 0 });
        }
    }

    fn line(&mut self, line: &Line, indentation: usize, number: usize) {
        let (mut end, mut column) = (line.span.start, 0);
        let mut previous = None;
        for token in &line.tokens {
            let width = previous.map_or(indentation, |previous| {
                usize::from(spacing::is_spaced(self.text, &self.roles, previous, token))
            });
            if token.kind == TokenKind::Comment {
                self.comments.push(Comment {
                    line: number,
                    gap: self.gaps.len(),
                    column: comments::columns(&self.text[line.span.start..token.span.start]),
                    was_padded: &self.text[end..token.span.start] != " ",
                    code_end: previous.map(|_| column),
                });
            }
            self.gaps.push(Gap { span: Span::new(end, token.span.start), width });
            let spelling = token.visible_text(self.text);
            end = token.span.start + spelling.len();
            column += width + spelling.chars().count();
            previous = Some(token);
        }
        self.gaps.push(Gap { span: Span::new(end, line.span.end), width: 0 });
    }
}

impl Gap {
    /// Keeps the spaces that are right, so that a cursor among them stays.
    fn edit(&self, text: &str) -> Option<TextEdit> {
        let kept =
            text[self.span.range()].bytes().take(self.width).take_while(|&it| it == b' ').count();
        let span = Span::new(self.span.start + kept, self.span.end);
        (span.start < span.end || kept < self.width)
            .then(|| TextEdit { span, text: " ".repeat(self.width - kept) })
    }
}
