//! The operands of an instruction.

use super::constants::{Constant, WARP_SIZE};
use super::cursor::Cursor;
use crate::problem::Checked;
use crate::ptx::lexer::Token;
use crate::ptx::tree::Operand;
use crate::{Problem, ProblemCode};

/// Compilers nest operands two deep.
const MAX_NESTING: usize = 64;

impl Cursor<'_> {
    /// Operands with commas between them, up to and including `close`.
    pub(super) fn operands(&mut self, close: &str, depth: usize) -> Checked<Box<[Operand]>> {
        self.list(close, |cursor| cursor.operand(depth))
    }

    /// Only in a `call` do parentheses hold a list.
    pub(super) fn call_operands(&mut self) -> Checked<Box<[Operand]>> {
        self.list(";", |cursor| match cursor.eat("(") {
            true => cursor.operands(")", 0).map(Operand::Group),
            false => cursor.operand(0),
        })
    }

    pub(super) fn branch_targets(&mut self) -> Checked<Box<[Operand]>> {
        self.list(";", |cursor| {
            let name = cursor.take(Token::Name, "a label")?;
            Ok(cursor.count()?.map_or(Operand::Name(name), |count| Operand::Numbered(name, count)))
        })
    }

    /// The `<9>` that makes nine names of one.
    pub(super) fn count(&mut self) -> Checked<Option<u64>> {
        if !self.eat("<") {
            return Ok(None);
        }
        let count = self.integer()?;
        self.expect(">").map(|()| Some(count))
    }

    fn list(
        &mut self,
        close: &str,
        member: impl Fn(&mut Self) -> Checked<Operand>,
    ) -> Checked<Box<[Operand]>> {
        let mut operands = Vec::new();
        while !self.eat(close) {
            if !operands.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            operands.push(member(self)?);
        }
        Ok(operands.into())
    }

    pub(super) fn check_depth(&self, depth: usize) -> Checked<()> {
        if depth > MAX_NESTING {
            let message = format!("an operand is nested more than {MAX_NESTING} levels deep");
            return Err(Problem::new(ProblemCode::LimitExceeded, self.span, message));
        }
        Ok(())
    }

    pub(super) fn operand(&mut self, depth: usize) -> Checked<Operand> {
        self.check_depth(depth)?;
        let first = if self.at_name() {
            self.named(depth)?
        } else if self.eat("{") {
            Operand::Group(self.operands("}", depth + 1)?)
        } else if self.eat("[") {
            let parts = self.operands("]", depth + 1)?;
            self.eat(".unified");
            return Ok(Operand::Address(parts));
        } else if matches!(self.text(), "!" | "-") && self.peek().at_name() {
            // Only a video instruction negates a register, and those are not modelled.
            self.advance();
            return Ok(Operand::Not(Box::new(self.named(depth)?)));
        } else {
            return self.constant(depth).map(Operand::from);
        };
        // Two destinations, as of `setp` and `shfl`.
        if !self.eat("|") {
            return Ok(first);
        }
        Ok(Operand::Group([first.parts(), &[self.named(depth)?]].concat().into()))
    }

    fn at_name(&self) -> bool {
        self.token == Token::Name && !self.at(WARP_SIZE)
    }

    /// A name, with its subscript or its offset.
    fn named(&mut self, depth: usize) -> Checked<Operand> {
        let span = self.dotted_name("a name")?;
        let name = Operand::Name(span);
        Ok(match self.text() {
            _ if self.slice(span) == "_" => Operand::Sink,
            "[" => {
                self.advance();
                let index = self.operand(depth + 1)?;
                self.expect("]")?;
                Operand::Element(Box::new([name, index]))
            }
            // All the rest is the offset: `name + 1 << 2` is 4 bytes on.
            sign @ ("+" | "-") => match self.constant(depth)? {
                Constant::Integer { bits, .. } => Operand::Offset(Box::new(name), bits),
                _ => return Err(self.misuse(span, sign)),
            },
            _ => name,
        })
    }
}
