//! Prints values as expressions that read back with the same types.

use super::Printer;
use crate::descriptor::{BinaryOp, Callee, Mystery, OpKind, Scalar, Type, UnaryOp, ValueId};
use crate::kir::literals::format_number;
use crate::kir::tree::{UNARY_PRECEDENCE, precedence};

/// When a number needs its type's suffix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Suffix {
    /// The context gives it the right type.
    Never,
    /// There is no context.
    UnlessDefault,
    /// The context would give it another type.
    Always,
}

impl Printer<'_> {
    pub(super) fn operand(&self, value: ValueId, suffix: Suffix) -> String {
        match self.inlined(value) {
            Some(_) => self.expression(value, suffix),
            None => self.names.values[value].clone(),
        }
    }

    fn inlined(&self, value: ValueId) -> Option<&OpKind> {
        let op = self.descriptor.values[value].op;
        self.plan.hidden[op].then(|| &self.descriptor.ops[op].kind)
    }

    /// Operands of one type. If one of them carries the type, the numbers need not.
    pub(super) fn peers<const N: usize>(
        &self,
        values: [ValueId; N],
        suffix: Suffix,
    ) -> [String; N] {
        let is_number = |value| matches!(self.inlined(value), Some(OpKind::Literal(_)));
        let carrier = values.iter().position(|&value| !is_number(value)).unwrap_or(0);
        std::array::from_fn(|index| {
            self.operand(values[index], if index == carrier { suffix } else { Suffix::Never })
        })
    }

    /// The op that defines `value`, written out.
    pub(super) fn expression(&self, value: ValueId, suffix: Suffix) -> String {
        let ty = self.descriptor.values[value].ty;
        let free = |value: &ValueId| self.operand(*value, Suffix::UnlessDefault);
        match &self.descriptor.ops[self.descriptor.values[value].op].kind {
            OpKind::Literal(bits) => literal(*bits, ty, suffix),
            OpKind::Parameter(parameter) => self.names.parameters[*parameter].clone(),
            OpKind::ReadVariable(variable) => self.names.variables[*variable].clone(),
            OpKind::Builtin(builtin) => builtin.to_string(),
            OpKind::Length(binding) => format!("len({})", self.names.bindings[*binding]),
            OpKind::Unknown(Mystery::NonFinite) => "nonfinite".into(),
            OpKind::Copy(source) => self.operand(*source, suffix),
            OpKind::Unary(op, operand) => self.unary(*op, *operand, suffix),
            OpKind::Binary(op, left, right) => self.binary(*op, *left, *right, suffix),
            OpKind::Fma(a, b, c) => format!("fma({})", self.peers([*a, *b, *c], suffix).join(", ")),
            OpKind::Select(condition, then, otherwise) => {
                format!(
                    "select({}, {})",
                    free(condition),
                    self.peers([*then, *otherwise], suffix).join(", ")
                )
            }
            // These casts lend their type to the plain numbers under them.
            OpKind::Cast(operand)
                if matches!(
                    ty.scalar(),
                    Some(Scalar::I32 | Scalar::U64 | Scalar::I64 | Scalar::F64)
                ) =>
            {
                format!("{ty}({})", self.operand(*operand, Suffix::Always))
            }
            OpKind::Cast(operand) => format!("{ty}({})", free(operand)),
            OpKind::Bitcast(operand) => format!("bitcast({ty}, {})", free(operand)),
            OpKind::Subgroup { op, value, lane } => {
                format!(
                    "{op}({})",
                    std::iter::once(value).chain(lane).map(free).collect::<Vec<_>>().join(", ")
                )
            }
            OpKind::Call(callee, arguments) => match **callee {
                Callee::Operator(id) => {
                    format!(
                        "extension({id}, {})",
                        arguments.iter().map(free).collect::<Vec<_>>().join(", ")
                    )
                }
                _ => format!("unknown({ty})"),
            },
            _ => format!("unknown({ty})"),
        }
    }

    fn unary(&self, op: UnaryOp, operand: ValueId, suffix: Suffix) -> String {
        let suffix = match op {
            _ if op.is_test() => Suffix::UnlessDefault,
            // A bare `-1` can be taken for a signed number.
            UnaryOp::Negate if self.descriptor.values[operand].ty == Type::U32 => Suffix::Always,
            _ => suffix,
        };
        let text = self.operand(operand, suffix);
        match op {
            UnaryOp::Negate | UnaryOp::BitNot | UnaryOp::Not => {
                format!("{op}{}", self.grouped(text, operand, |_, inner| inner < UNARY_PRECEDENCE))
            }
            _ => format!("{op}({text})"),
        }
    }

    fn binary(&self, op: BinaryOp, left: ValueId, right: ValueId, suffix: Suffix) -> String {
        let [left_text, right_text] = match op {
            _ if op.is_shift() => {
                [self.operand(left, suffix), self.operand(right, Suffix::UnlessDefault)]
            }
            _ if op.is_comparison() => self.peers([left, right], Suffix::UnlessDefault),
            _ => self.peers([left, right], suffix),
        };
        let Some(outer) = precedence(op) else { return format!("{op}({left_text}, {right_text})") };
        // Few readers know how the bitwise operators rank, so mixtures get parentheses.
        let is_bitwise = |op: BinaryOp| {
            op.is_shift() || matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor)
        };
        let is_unclear = |inner: BinaryOp| {
            inner != op && (is_bitwise(op) || is_bitwise(inner))
                || op.is_comparison() && inner.is_comparison()
        };
        let left = self.grouped(left_text, left, |op, inner| inner < outer || is_unclear(op));
        let right = self.grouped(right_text, right, |op, inner| inner <= outer || is_unclear(op));
        format!("{left} {op} {right}")
    }

    fn grouped(
        &self,
        text: String,
        value: ValueId,
        needs: impl Fn(BinaryOp, u8) -> bool,
    ) -> String {
        match self.inlined(value) {
            Some(&OpKind::Binary(op, ..)) if precedence(op).is_some_and(|it| needs(op, it)) => {
                format!("({text})")
            }
            _ => text,
        }
    }
}

pub(super) fn literal(bits: u64, ty: Type, suffix: Suffix) -> String {
    let Some(scalar) = ty.component().filter(|scalar| scalar.is_computable()) else {
        return format!("{ty}(0)");
    };
    let number = format_number(bits, scalar);
    let is_default = matches!(scalar, Scalar::U32 | Scalar::F32);
    let is_word =
        scalar == Scalar::Bool || scalar.is_float() && !scalar.decode_float(bits).is_finite();
    match suffix {
        _ if ty.scalar().is_none() => {
            format!("{ty}({})", literal(bits, Type::Scalar(scalar), Suffix::UnlessDefault))
        }
        _ if has_payload(bits, scalar) => {
            let word = match scalar.bytes() {
                2 => Scalar::U16,
                4 => Scalar::U32,
                _ => Scalar::U64,
            };
            format!(
                "bitcast({scalar}, {})",
                literal(bits, Type::Scalar(word), Suffix::UnlessDefault)
            )
        }
        Suffix::Never => number,
        Suffix::UnlessDefault if is_default => number,
        _ if scalar == Scalar::Bool => number,
        _ if is_word => format!("{scalar}({number})"),
        _ => format!("{number}{scalar}"),
    }
}

/// Whether it is a NaN that neither `nan` nor `-nan` spells.
fn has_payload(bits: u64, ty: Scalar) -> bool {
    let unsigned = bits & ty.mask() >> 1;
    ty.is_float() && ty.decode_float(bits).is_nan() && unsigned != ty.encode_float(f64::NAN)
}
