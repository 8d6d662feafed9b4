//! Operands, and the constant expressions in them.

use super::cursor::Cursor;
use crate::descriptor::Scalar;
use crate::problem::Checked;
use crate::ptx::lexer::Token;
use crate::ptx::tree::Operand;
use crate::{Problem, ProblemCode};

/// Compilers nest operands two deep.
const MAX_NESTING: usize = 64;

/// Loosest first.
const OPERATORS: [&[&str]; 6] =
    [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

impl Cursor<'_> {
    /// Operands with commas between them, up to and including `close`.
    pub(super) fn operands(&mut self, close: &str, depth: usize) -> Checked<Box<[Operand]>> {
        let mut operands = Vec::new();
        while !self.eat(close) {
            if !operands.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            operands.push(self.expression(0, depth)?);
        }
        Ok(operands.into())
    }

    fn expression(&mut self, loosest: usize, depth: usize) -> Checked<Operand> {
        let start = self.span;
        let mut left = self.term(depth)?;
        while self.token == Token::Symbol {
            let operator = self.text();
            let rank = OPERATORS.iter().position(|level| level.contains(&operator));
            let Some(rank) = rank.filter(|&rank| rank >= loosest) else { break };
            self.advance();
            let right = self.expression(rank + 1, depth + 1)?;
            left = combine(operator, ungrouped(left), ungrouped(right)).ok_or_else(|| {
                let message = format!("`{operator}` cannot be applied to these operands");
                Problem::new(ProblemCode::Syntax, start.to(self.previous), message)
            })?;
        }
        Ok(left)
    }

    pub(super) fn term(&mut self, depth: usize) -> Checked<Operand> {
        if depth > MAX_NESTING {
            let message = format!("an operand is nested more than {MAX_NESTING} levels deep");
            return Err(Problem::new(ProblemCode::LimitExceeded, self.span, message));
        }
        let text = self.text();
        match (self.token, text) {
            (Token::Number, _) => return self.number(),
            (Token::Name, "_") => {
                self.advance();
                return Ok(Operand::Sink);
            }
            (Token::Name, _) => return self.name(depth),
            (_, "{" | "(" | "[" | "!" | "-" | "+" | "~") => self.advance(),
            _ => return Err(self.expected("an operand")),
        };
        Ok(match text {
            "{" => Operand::Group(self.operands("}", depth + 1)?),
            "(" => Operand::Group(self.operands(")", depth + 1)?),
            "[" => Operand::Address(self.operands("]", depth + 1)?),
            _ => match (text, ungrouped(self.term(depth + 1)?)) {
                ("-", Operand::Integer(bits)) => Operand::Integer(bits.wrapping_neg()),
                ("-", Operand::Float(ty, bits)) => Operand::Float(ty, bits ^ 1 << (ty.bits() - 1)),
                ("~", Operand::Integer(bits)) => Operand::Integer(!bits),
                ("!", Operand::Integer(bits)) => Operand::Integer((bits == 0).into()),
                ("+", operand) => operand,
                // Only a video instruction negates a register, and those are not modelled.
                (_, operand) => Operand::Not(Box::new(operand)),
            },
        })
    }

    fn name(&mut self, depth: usize) -> Checked<Operand> {
        let span = self.dotted_name("a name")?;
        Ok(match self.slice(span) {
            "WARP_SZ" => Operand::Integer(32),
            // An element is a pair of an array and its subscript, until the array is known.
            _ if self.eat("[") => {
                let subscript = Operand::Address(self.operands("]", depth + 1)?);
                Operand::Group([Operand::Name(span), subscript].into())
            }
            _ => Operand::Name(span),
        })
    }

    fn number(&mut self) -> Checked<Operand> {
        let text = self.text();
        let exact = |ty: Scalar| {
            let bits = u64::from_str_radix(&text[2..], 16).ok().filter(|&bits| bits <= ty.mask());
            bits.map(|bits| Operand::Float(ty, bits))
        };
        let float = match text.as_bytes() {
            [b'0', b'f' | b'F', ..] => exact(Scalar::F32),
            [b'0', b'd' | b'D', ..] => exact(Scalar::F64),
            [b'0', b'x' | b'X', ..] => return self.integer().map(Operand::Integer),
            _ if text.contains(['.', 'e', 'E']) => {
                text.parse().ok().map(|number: f64| Operand::Float(Scalar::F64, number.to_bits()))
            }
            _ => return self.integer().map(Operand::Integer),
        };
        let float = float.ok_or_else(|| self.expected("a number"))?;
        self.advance();
        Ok(float)
    }
}

/// `(4)` is a number wherever it is computed with.
fn ungrouped(operand: Operand) -> Operand {
    match operand.parts() {
        &[Operand::Integer(bits)] => Operand::Integer(bits),
        _ => operand,
    }
}

fn combine(operator: &str, left: Operand, right: Operand) -> Option<Operand> {
    Some(match (operator, left, right) {
        (_, Operand::Integer(a), Operand::Integer(b)) => Operand::Integer(match operator {
            "|" => a | b,
            "^" => a ^ b,
            "&" => a & b,
            "<<" => a.checked_shl(b.try_into().ok()?)?,
            ">>" => (a as i64).checked_shr(b.try_into().ok()?)? as u64,
            "+" => a.wrapping_add(b),
            "-" => a.wrapping_sub(b),
            "*" => a.wrapping_mul(b),
            "/" => (a as i64).checked_div(b as i64)? as u64,
            _ => a.checked_rem(b)?,
        }),
        ("+" | "-", left, Operand::Integer(amount)) => {
            let amount = if operator == "-" { amount.wrapping_neg() } else { amount };
            match left {
                Operand::Offset(base, offset) => Operand::Offset(base, offset.wrapping_add(amount)),
                Operand::Name(_) => Operand::Offset(Box::new(left), amount),
                _ => return None,
            }
        }
        // Two destinations, as of `setp` and `shfl`.
        ("|", left, right @ (Operand::Name(_) | Operand::Sink)) => {
            let mut parts = left.parts().to_vec();
            (parts.len() <= MAX_NESTING).then_some(())?;
            parts.push(right);
            Operand::Group(parts.into())
        }
        _ => return None,
    })
}
