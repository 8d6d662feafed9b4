//! Expressions, by precedence climbing.

use super::Role;
use super::cursor::Cursor;
use crate::descriptor::{BinaryOp, UnaryOp};
use crate::kir::lexer::TokenKind;
use crate::kir::literals::parse_number;
use crate::kir::tree::{Expression, ExpressionId, ExpressionKind, UNARY_PRECEDENCE, precedence};
use crate::problem::Checked;
use crate::{MAX_DEPTH, Problem, ProblemCode, Span};

/// An expression and the height of its tree.
type Measured = (ExpressionId, usize);

impl Cursor<'_> {
    pub(super) fn expression(&mut self) -> Checked<ExpressionId> {
        Ok(self.binary(0, 0)?.0)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    fn binary(&mut self, least: u8, depth: usize) -> Checked<Measured> {
        let start = self.span();
        let (mut left, mut height) = self.operand(depth)?;
        let mut after_comparison = false;
        while let Some((op, binding)) = self.binary_operator().filter(|&(_, it)| it >= least) {
            if op.is_comparison() && after_comparison {
                return Err(self.error("comparisons cannot be chained; join them with `&&`"));
            }
            after_comparison = op.is_comparison();
            self.role(Role::Infix).position += 1;
            let (right, right_height) = self.binary(binding + 1, depth + 1)?;
            height = height.max(right_height) + 1;
            self.check_depth(depth + height)?;
            left = self.push(ExpressionKind::Binary(op, left, right), start);
        }
        Ok((left, height))
    }

    fn binary_operator(&self) -> Option<(BinaryOp, u8)> {
        if !matches!(self.kind(0)?, TokenKind::Operator | TokenKind::Percent) {
            return None;
        }
        let op = self.text().parse().ok()?;
        Some((op, precedence(op)?))
    }

    fn operand(&mut self, depth: usize) -> Checked<Measured> {
        self.check_depth(depth)?;
        let start = self.role(Role::Operand).span();
        let mut height = 0;
        let mut child = |cursor: &mut Self, least: u8| -> Checked<ExpressionId> {
            let (child, child_height) = cursor.binary(least, depth + 1)?;
            height = height.max(child_height + 1);
            Ok(child)
        };
        let kind = match self.kind(0) {
            Some(TokenKind::Percent) if self.at_value() => ExpressionKind::Name(self.value_name()?),
            Some(TokenKind::Number) => {
                let number = parse_number(self.text()).map_err(|message| self.error(message))?;
                number
                    .check_suffix()
                    .map_err(|message| Problem::new(ProblemCode::TypeMismatch, start, message))?;
                self.position += 1;
                ExpressionKind::Number(number)
            }
            Some(TokenKind::String) => ExpressionKind::String(self.quoted()?.text),
            Some(TokenKind::Operator) => {
                let op: UnaryOp = self.text().parse().map_err(|_| self.expected("a value"))?;
                self.position += 1;
                ExpressionKind::Unary(op, child(self, UNARY_PRECEDENCE)?)
            }
            Some(TokenKind::OpenParenthesis) => {
                self.position += 1;
                let inner = child(self, 0)?;
                self.expect(TokenKind::CloseParenthesis, "`)`")?;
                ExpressionKind::Parenthesized(inner)
            }
            Some(TokenKind::Word) if self.at_misplaced_access() => {
                let message = "an access is a statement of its own: write `%v = load b[i]` first";
                return Err(self.error(message));
            }
            _ => {
                let name = self.name("a value")?;
                let mut children = Vec::new();
                if self.eat(TokenKind::Dot) {
                    ExpressionKind::Member(name, self.word("`x`, `y` or `z`")?)
                } else if self.eat(TokenKind::OpenParenthesis) {
                    while !self.eat(TokenKind::CloseParenthesis) {
                        if !children.is_empty() {
                            self.expect(TokenKind::Comma, "`,` or `)`")?;
                        }
                        children.push(child(self, 0)?);
                    }
                    ExpressionKind::Call(name, children)
                } else if self.at(TokenKind::OpenBracket) {
                    while self.eat(TokenKind::OpenBracket) {
                        children.push(child(self, 0)?);
                        self.expect(TokenKind::CloseBracket, "`]`")?;
                    }
                    ExpressionKind::Element(name, children)
                } else {
                    ExpressionKind::Name(name)
                }
            }
        };
        Ok((self.push(kind, start), height))
    }

    fn at_misplaced_access(&self) -> bool {
        matches!(self.text(), "load" | "atomic")
            && (self.kind(1) == Some(TokenKind::Dot)
                || self.kind(2) == Some(TokenKind::OpenBracket)
                    && self.kind(1) == Some(TokenKind::Word))
    }

    fn check_depth(&self, depth: usize) -> Checked<()> {
        if depth <= MAX_DEPTH {
            return Ok(());
        }
        let message = format!("this expression is over the limit of {MAX_DEPTH} operators deep");
        Err(Problem::new(ProblemCode::LimitExceeded, self.span(), message))
    }

    fn push(&mut self, kind: ExpressionKind, start: Span) -> ExpressionId {
        let span = self.span_from(start);
        self.tree.expressions.push(Expression { kind, span })
    }
}
