//! Makes atoms, with bounds, of what does not distribute over a sum.

use warpsight_syntax::descriptor::{BinaryOp, Scalar, ValueId};
use warpsight_syntax::kir;

use super::polynomial::{Extent, Formula, Polynomial};

pub(super) const MAX_ATOM_TEXT: usize = 200;

/// A value, and how it is written.
type Written<'a> = (&'a str, ValueId);

/// The value as a uniform `origin` plus a local distance from it.
pub(super) fn relative(
    (text, value): Written<'_>,
    origin: &Polynomial,
    extent: Extent,
) -> Polynomial {
    let distance = if origin.size() == 0 {
        text.to_owned()
    } else {
        format!("({text} - {})", kir::grouped(&origin.to_string()))
    };
    origin.plus(1, &Polynomial::atom(&distance, extent, Formula::Offset(value, origin.clone())))
}

/// A choice between `arms`, hoped to lie between the arm that moves and that arm without its constant.
pub(super) fn near_own_element(choice: Written<'_>, arms: [&Polynomial; 2]) -> Option<Polynomial> {
    let origin = arms.iter().find(|arm| arm.is_mixed())?.group_part();
    let ranges = arms.iter().filter(|arm| arm.is_mixed()).map(|arm| {
        let (least, greatest) = arm.plus(-1, &origin).range()?;
        Some((least.min(least - arm.constant()), greatest.max(greatest - arm.constant())))
    });
    let (least, greatest) =
        ranges.reduce(|a, b| a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))))??;
    Some(relative(choice, &origin, Extent::Local(least, greatest)))
}

/// A counter whose bounds are a known distance apart is their common part plus a bounded one.
pub(super) fn counter(
    name: Written<'_>,
    start: &Polynomial,
    end: &Polynomial,
    step: Option<i64>,
) -> Option<Polynomial> {
    let origin = start.group_part();
    let ((least, latest_start), (earliest_end, limit)) =
        (start.plus(-1, &origin).range()?, end.plus(-1, &origin).range()?);
    // An end that could be negative would wrap, and let a loop that starts above it run on.
    (least < limit && earliest_end >= latest_start.min(0)).then_some(())?;
    let step = step.filter(|&step| step > 0 && least == latest_start).unwrap_or(1);
    let extent = Extent::Local(least, least + (limit - 1 - least) / step * step);
    Some(relative(name, &origin, extent))
}

/// An operator that does not distribute is one atom, if it is uniform or has known bounds.
pub(super) fn opaque(
    op: BinaryOp,
    ty: Scalar,
    a: &Polynomial,
    b: &Polynomial,
    name: Option<String>,
) -> Option<Polynomial> {
    let natural = |it: &Polynomial| it.range().filter(|range| range.0 >= 0);
    let [left, right] = [a, b].map(|it| kir::grouped(&it.to_string()).into_owned());
    let text = match op {
        BinaryOp::Min | BinaryOp::Max => format!("{op}({a}, {b})"),
        BinaryOp::Divide
        | BinaryOp::Remainder
        | BinaryOp::ShiftRight
        | BinaryOp::BitAnd
        | BinaryOp::BitOr
        | BinaryOp::BitXor => {
            format!("({left} {op} {right})")
        }
        _ => return None,
    };
    // The text is unsigned, which is the same only for operands that are not negative.
    (text.len() < MAX_ATOM_TEXT && (ty == Scalar::U32 || natural(a).and(natural(b)).is_some()))
        .then_some(())?;
    let divisor = b.as_number().filter(|&it| it > 0);
    let is_uniform = a.is_uniform() && b.is_uniform();
    let range = match (op, natural(a), natural(b)) {
        (BinaryOp::Divide, Some(a), _) => divisor.map(|it| (a.0 / it, a.1 / it)),
        (BinaryOp::ShiftRight, Some(a), _) => {
            b.as_number().map(|it| (a.0 >> (it & 31), a.1 >> (it & 31)))
        }
        (BinaryOp::Min, Some(a), Some(b)) => Some((a.0.min(b.0), a.1.min(b.1))),
        (BinaryOp::Max, Some(a), Some(b)) => Some((a.0.max(b.0), a.1.max(b.1))),
        (BinaryOp::Remainder, Some(a), _) if a.0 == a.1 => divisor.map(|it| (a.0 % it, a.0 % it)),
        _ if is_uniform => None,
        (BinaryOp::Remainder, a, _) => divisor.map(|it| (0, a.map_or(it - 1, |a| a.1.min(it - 1)))),
        (BinaryOp::BitAnd, a, b) => a.into_iter().chain(b).map(|it| (0, it.1)).min(),
        (BinaryOp::BitOr | BinaryOp::BitXor, Some(a), Some(b)) => {
            Some((0, ((a.1 | b.1) as u64 + 1).next_power_of_two() as i64 - 1))
        }
        _ => None,
    };
    let formula = Formula::binary(op, Scalar::U32, a, b);
    match range {
        Some((least, greatest)) => {
            Some(Polynomial::atom(&name.unwrap_or(text), Extent::Local(least, greatest), formula))
        }
        None => is_uniform.then(|| Polynomial::atom(&text, Extent::Uniform(1), formula)),
    }
}
