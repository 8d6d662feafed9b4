//! Constant expressions: C's operators on 64-bit integers and doubles, which never mix.
//!
//! Where ptxas and the PTX ISA differ, this follows ptxas, since its result is the one that runs.

use std::cmp::Ordering;

use super::cursor::Cursor;
use crate::descriptor::Scalar;
use crate::problem::Checked;
use crate::ptx::lexer::Token;
use crate::ptx::tree::Operand;
use crate::{Problem, ProblemCode, Span};
use Constant::{Double, Integer, Single};

pub(super) const WARP_SIZE: &str = "WARP_SZ";

#[derive(Clone, Copy)]
pub(super) enum Constant {
    Integer {
        bits: u64,
        is_signed: bool,
    },
    Double(f64),
    /// `0f3f800000`, which is not computed with.
    Single(u32),
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Self {
        match constant {
            Integer { bits, .. } => Self::Integer(bits),
            Double(number) => Self::Float(Scalar::F64, number.to_bits()),
            Single(bits) => Self::Float(Scalar::F32, bits.into()),
        }
    }
}

impl From<bool> for Constant {
    fn from(truth: bool) -> Self {
        Integer { bits: truth.into(), is_signed: true }
    }
}

impl Cursor<'_> {
    pub(super) fn constant(&mut self, depth: usize) -> Checked<Constant> {
        let start = self.span;
        let first = self.chain(0, depth)?;
        if !self.eat("?") {
            return Ok(first);
        }
        let Integer { bits: condition, .. } = first else { return Err(self.misuse(start, "?")) };
        let chosen = self.constant(depth + 1)?;
        self.expect(":")?;
        let other = self.constant(depth + 1)?;
        // It keeps its own type, where the ISA would convert it as for a sum.
        Ok(if condition != 0 { chosen } else { other })
    }

    /// Terms, with operators of at least the rank `loosest` between them.
    fn chain(&mut self, loosest: u8, depth: usize) -> Checked<Constant> {
        let start = self.span;
        let mut left = self.term(depth)?;
        while let Some(rank) = rank(self.text()).filter(|&rank| rank >= loosest) {
            let operator = self.text();
            self.advance();
            let right = self.chain(rank + 1, depth)?;
            if let ("/" | "%", Integer { bits: 0, .. } | Double(0.0)) = (operator, right) {
                let (span, message) = (start.to(self.previous), "this constant divides by zero");
                return Err(Problem::new(ProblemCode::Syntax, span, message));
            }
            left = binary(operator, left, right).ok_or_else(|| self.misuse(start, operator))?;
        }
        Ok(left)
    }

    fn term(&mut self, depth: usize) -> Checked<Constant> {
        self.check_depth(depth)?;
        let (start, mut operator) = (self.span, self.text());
        match operator {
            _ if self.token == Token::Number => return self.literal(),
            WARP_SIZE | "(" | "!" | "-" | "+" | "~" => self.advance(),
            _ if depth == 0 => return Err(self.expected("an operand")),
            _ => return Err(self.expected("a constant")),
        };
        match (operator, self.text()) {
            (WARP_SIZE, _) => return Ok(Integer { bits: 32, is_signed: true }),
            ("(", cast @ (".s64" | ".u64")) => {
                operator = cast;
                self.advance();
                self.expect(")")?;
            }
            ("(", _) => {
                let inner = self.constant(depth + 1)?;
                return self.expect(")").map(|()| inner);
            }
            _ => {}
        }
        let operand = self.term(depth + 1)?;
        unary(operator, operand).ok_or_else(|| self.misuse(start, operator))
    }

    fn literal(&mut self) -> Checked<Constant> {
        let text = self.text();
        let float = match text.as_bytes() {
            [b'0', b'f' | b'F', ..] => u32::from_str_radix(&text[2..], 16).ok().map(Single),
            [b'0', b'd' | b'D', ..] => {
                u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(Double)
            }
            _ if text.contains(['.', 'e', 'E']) && !text.contains(['x', 'X']) => {
                text.parse().ok().map(Double)
            }
            _ => {
                let bits: u64 = self.integer()?;
                return Ok(Integer { bits, is_signed: bits >> 63 == 0 && !text.ends_with('U') });
            }
        };
        let float = float.ok_or_else(|| self.expected("a number"))?;
        self.advance();
        Ok(float)
    }

    pub(super) fn misuse(&self, start: Span, operator: &str) -> Problem {
        let message = format!("`{operator}` cannot be applied to these operands");
        Problem::new(ProblemCode::Syntax, start.to(self.previous), message)
    }
}

/// The higher, the tighter a binary operator binds.
fn rank(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 0,
        "&&" => 1,
        "|" => 2,
        "^" => 3,
        "&" => 4,
        "==" | "!=" => 5,
        "<" | "<=" | ">" | ">=" => 6,
        "<<" | ">>" => 7,
        "+" | "-" => 8,
        "*" | "/" | "%" => 9,
        _ => return None,
    })
}

fn unary(operator: &str, operand: Constant) -> Option<Constant> {
    Some(match (operator, operand) {
        ("+", _) => operand,
        ("-", Double(number)) => Double(-number),
        ("-", Single(bits)) => Single(bits ^ 1 << 31),
        ("-", Integer { bits, is_signed }) => Integer { bits: bits.wrapping_neg(), is_signed },
        ("!", Integer { bits, .. }) => (bits == 0).into(),
        ("~", Integer { bits, .. }) => Integer { bits: !bits, is_signed: false },
        (cast, Integer { bits, .. }) => Integer { bits, is_signed: cast == ".s64" },
        _ => return None,
    })
}

fn binary(operator: &str, left: Constant, right: Constant) -> Option<Constant> {
    match (left, right) {
        (Double(a), Double(b)) => Some(Double(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return comparison(operator, a.partial_cmp(&b)),
        })),
        (Integer { bits: a, is_signed: a_is_signed }, Integer { bits: b, is_signed }) => {
            let is_signed = match operator {
                "<<" | ">>" => a_is_signed,
                "%" => false,
                _ => a_is_signed && is_signed,
            };
            let number = |bits| if is_signed { i128::from(bits as i64) } else { bits as i128 };
            let bits = match operator {
                "||" => return Some((a != 0 || b != 0).into()),
                "&&" => return Some((a != 0 && b != 0).into()),
                "|" => a | b,
                "^" => a ^ b,
                "&" => a & b,
                "<<" => a << (b % 64),
                ">>" => (number(a) >> (b % 64)) as u64,
                "+" => a.wrapping_add(b),
                "-" => a.wrapping_sub(b),
                "*" => a.wrapping_mul(b),
                "/" => number(a).checked_div(number(b))? as u64,
                "%" => a.checked_rem(b)?,
                _ => return comparison(operator, Some(number(a).cmp(&number(b)))),
            };
            Some(Integer { bits, is_signed })
        }
        _ => None,
    }
}

/// A NaN has no `order`.
fn comparison(operator: &str, order: Option<Ordering>) -> Option<Constant> {
    let holds = match operator {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => order.is_none_or(Ordering::is_ne),
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => return None,
    };
    Some(holds.into())
}
