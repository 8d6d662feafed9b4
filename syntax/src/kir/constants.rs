//! Evaluates the expressions that must be known before the kernel runs: `const` values and extents.
//!
//! Integers without a type are exact. They meet a type's limits only where they are used.

use std::cmp::Ordering;

use strum::VariantNames;

use super::literals::{Constant, Number};
use super::scope::{Entity, Fault, Lowered, Scope, fault};
use super::tree::{Definition, ExpressionId, ExpressionKind, Name, SyntaxTree};
use crate::descriptor::{BinaryOp, Scalar, Type, UnaryOp};
use crate::{ProblemCode, Span, suggest};

pub(super) fn resolve_type(name: &Name) -> Lowered<Type> {
    name.text.parse().or_else(|_| {
        let message = suggest::unknown_choice("type", &name.text, Scalar::VARIANTS);
        fault(ProblemCode::UnknownName, name.span, message)
    })
}

pub(super) fn resolve_computable_type(name: &Name) -> Lowered<Scalar> {
    resolve_type(name)?.scalar().filter(|scalar| scalar.is_computable()).ok_or(()).or_else(|()| {
        let message = format!("expected an integer, float or `bool` type, found `{}`", name.text);
        fault(ProblemCode::TypeMismatch, name.span, message)
    })
}

pub(super) fn encode(constant: &Constant, ty: Scalar, span: Span) -> Lowered<u64> {
    match constant.ty {
        Some(own) if own != ty => {
            fault(ProblemCode::TypeMismatch, span, format!("expected `{ty}`, found `{own}`"))
        }
        _ => constant.encode(ty).or_else(|message| fault(ProblemCode::TypeMismatch, span, message)),
    }
}

pub(super) struct Evaluator<'a> {
    pub tree: &'a SyntaxTree,
    pub scope: &'a Scope<'a>,
}

impl Evaluator<'_> {
    pub(super) fn definition(&self, definition: &Definition) -> Lowered<Entity> {
        let constant = self.evaluate(definition.value)?;
        let Some(ty) = &definition.ty else { return Ok(Entity::Constant(constant)) };
        let ty = resolve_computable_type(ty)?;
        encode(&constant, ty, self.tree.expressions[definition.value].span)?;
        Ok(Entity::Constant(convert(constant.number, ty)))
    }

    /// A whole number from `least` to `greatest`. `what` names it in the message.
    pub(super) fn bounded(
        &self,
        expression: ExpressionId,
        what: &str,
        least: u64,
        greatest: u64,
    ) -> Lowered<u64> {
        let found = match self.evaluate(expression)?.number {
            Number::Integer(number) if (least.into()..=greatest.into()).contains(&number) => {
                return Ok(number as u64);
            }
            Number::Integer(number) => number.to_string(),
            Number::Float(number) => format!("{number:?}"),
            Number::Bool(truth) => truth.to_string(),
        };
        let message =
            format!("{what} must be a whole number from {least} to {greatest}, not {found}");
        fault(ProblemCode::InvalidValue, self.tree.expressions[expression].span, message)
    }

    pub(super) fn evaluate(&self, expression: ExpressionId) -> Lowered<Constant> {
        let expression = &self.tree.expressions[expression];
        let result = match &expression.kind {
            ExpressionKind::Number(constant) => Ok(*constant),
            ExpressionKind::Parenthesized(inner) => return self.evaluate(*inner),
            ExpressionKind::Name(name) => return self.named(name),
            ExpressionKind::Unary(op, operand) => unary(*op, self.evaluate(*operand)?),
            ExpressionKind::Binary(op, left, right) => {
                binary(*op, self.evaluate(*left)?, self.evaluate(*right)?)
            }
            ExpressionKind::Call(name, arguments) => {
                let arguments = arguments.iter().map(|&argument| self.evaluate(argument));
                call(&name.text, &arguments.collect::<Lowered<Vec<_>>>()?)
            }
            _ => Err("expected a constant".into()),
        };
        result.or_else(|message| fault(ProblemCode::InvalidValue, expression.span, message))
    }

    fn named(&self, name: &Name) -> Lowered<Constant> {
        match self.scope.get(&name.text) {
            Some(Entity::Constant(constant)) => Ok(constant),
            Some(Entity::Poisoned) => Err(Fault::Inherited),
            Some(other) => {
                let message =
                    format!("expected a constant, but `{}` is a {}", name.text, other.noun());
                fault(ProblemCode::InvalidValue, name.span, message)
            }
            None => Constant::from_word(&name.text).ok_or(()).or_else(|()| {
                let is_constant = |entity: &Entity| matches!(entity, Entity::Constant(_));
                self.scope.unknown("constant", name, is_constant, &[])
            }),
        }
    }
}

/// What a cast to `ty` makes of `number`.
fn convert(number: Number, ty: Scalar) -> Constant {
    let (whole, real) = match number {
        Number::Integer(whole) => (whole, whole as f64),
        Number::Float(real) => ((real as i128).clamp(ty.limits().0, ty.limits().1), real),
        Number::Bool(truth) => (truth.into(), f64::from(truth)),
    };
    let number = match ty {
        Scalar::Bool => Number::Bool(real != 0.0),
        _ if ty.is_float() => Number::Float(ty.decode_float(ty.encode_float(real))),
        _ => Number::Integer(ty.decode_integer(ty.encode_integer(whole))),
    };
    Constant { number, ty: Some(ty), is_bit_pattern: false }
}

fn with_type(number: Number, ty: Option<Scalar>) -> Constant {
    match ty {
        Some(ty) if !matches!(number, Number::Bool(_)) => convert(number, ty),
        _ => Constant::untyped(number),
    }
}

pub(super) fn unary(op: UnaryOp, operand: Constant) -> Result<Constant, String> {
    let number = match (op, operand.number) {
        (UnaryOp::Negate, Number::Integer(number)) => Number::Integer(number.saturating_neg()),
        (UnaryOp::Negate, Number::Float(number)) => Number::Float(-number),
        (UnaryOp::Abs, Number::Integer(number)) => Number::Integer(number.saturating_abs()),
        (UnaryOp::Abs, Number::Float(number)) => Number::Float(number.abs()),
        (UnaryOp::BitNot, Number::Integer(number)) => Number::Integer(!number),
        (UnaryOp::Not, Number::Bool(truth)) => Number::Bool(!truth),
        _ => return Err(format!("`{op}` cannot be applied to this constant")),
    };
    Ok(with_type(number, operand.ty))
}

/// Whether a constant may call the function or cast called `name`.
pub(super) fn can_call(name: &str) -> bool {
    let arguments =
        [Number::Bool(true), Number::Integer(1), Number::Integer(1)].map(Constant::untyped);
    (0..arguments.len()).any(|first| call(name, &arguments[first..]).is_ok())
}

fn call(name: &str, arguments: &[Constant]) -> Result<Constant, String> {
    match (name, arguments) {
        ("abs", &[operand]) => unary(UnaryOp::Abs, operand),
        ("min", &[left, right]) => binary(BinaryOp::Min, left, right),
        ("max", &[left, right]) => binary(BinaryOp::Max, left, right),
        ("select", &[Constant { number: Number::Bool(truth), .. }, then, otherwise]) => {
            Ok(if truth { then } else { otherwise })
        }
        _ => match (name.parse::<Scalar>(), arguments) {
            (Ok(ty), [operand]) if ty.is_computable() => Ok(convert(operand.number, ty)),
            _ => Err("a constant can call only `min(a, b)`, `max(a, b)`, `abs(a)`, \
                      `select(c, a, b)` and casts"
                .into()),
        },
    }
}

fn binary(op: BinaryOp, left: Constant, right: Constant) -> Result<Constant, String> {
    let ty = match (left.ty, right.ty) {
        _ if op.is_shift() => left.ty,
        (Some(a), Some(b)) if a != b => return Err(format!("`{op}` mixes `{a}` and `{b}`")),
        (a, b) => a.or(b),
    };
    let number = match (left.number, right.number) {
        (Number::Integer(a), Number::Integer(b)) => Some(integers(op, a, b, ty)?),
        _ if ty.is_some_and(Scalar::is_integer) => None,
        (Number::Float(a), Number::Float(b)) => floats(op, a, b),
        (Number::Float(a), Number::Integer(b)) => floats(op, a, b as f64),
        (Number::Integer(a), Number::Float(b)) => floats(op, a as f64, b),
        (Number::Bool(a), Number::Bool(b)) => match op {
            BinaryOp::And | BinaryOp::BitAnd => Some(Number::Bool(a && b)),
            BinaryOp::Or | BinaryOp::BitOr => Some(Number::Bool(a || b)),
            BinaryOp::BitXor => Some(Number::Bool(a != b)),
            _ => compare(op, Some(a.cmp(&b))),
        },
        _ => None,
    };
    let number = number.ok_or_else(|| format!("`{op}` cannot be applied to these constants"))?;
    Ok(with_type(number, ty))
}

fn integers(op: BinaryOp, a: i128, b: i128, ty: Option<Scalar>) -> Result<Number, String> {
    let amount = u32::try_from(ty.map_or(b, |ty| b.rem_euclid(ty.bits().into()))).ok();
    let power = amount.and_then(|amount| 2i128.checked_pow(amount));
    let result = match op {
        BinaryOp::Divide | BinaryOp::Remainder if b == 0 => {
            return Err("this constant divides by zero".into());
        }
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Subtract => a.checked_sub(b),
        BinaryOp::Multiply if ty.is_some() => Some(a.wrapping_mul(b)),
        BinaryOp::Multiply => a.checked_mul(b),
        BinaryOp::Divide => a.checked_div(b),
        BinaryOp::Remainder => a.checked_rem(b),
        BinaryOp::ShiftLeft => power.and_then(|power| a.checked_mul(power)),
        BinaryOp::ShiftRight => power.map(|power| a.div_euclid(power)),
        BinaryOp::BitAnd => Some(a & b),
        BinaryOp::BitOr => Some(a | b),
        BinaryOp::BitXor => Some(a ^ b),
        BinaryOp::Min => Some(a.min(b)),
        BinaryOp::Max => Some(a.max(b)),
        _ => {
            return compare(op, Some(a.cmp(&b)))
                .ok_or_else(|| format!("`{op}` takes {}", op.operands()));
        }
    };
    result.map(Number::Integer).ok_or_else(|| "this constant is out of range".into())
}

fn floats(op: BinaryOp, a: f64, b: f64) -> Option<Number> {
    Some(Number::Float(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::Remainder => a % b,
        BinaryOp::Min => a.min(b),
        BinaryOp::Max => a.max(b),
        _ => return compare(op, a.partial_cmp(&b)),
    }))
}

fn compare(op: BinaryOp, order: Option<Ordering>) -> Option<Number> {
    Some(Number::Bool(match op {
        BinaryOp::Equal => order.is_some_and(Ordering::is_eq),
        BinaryOp::NotEqual => !order.is_some_and(Ordering::is_eq),
        BinaryOp::Less => order.is_some_and(Ordering::is_lt),
        BinaryOp::LessOrEqual => order.is_some_and(Ordering::is_le),
        BinaryOp::Greater => order.is_some_and(Ordering::is_gt),
        BinaryOp::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        _ => return None,
    }))
}
