//! Takes an index apart into what is the same for a whole group and what varies, within bounds.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{
    Access, BinaryOp, Builtin, KernelDescriptor, OpKind, Scalar, ValueId,
};
use warpsight_syntax::kir;

use super::polynomial::{Extent, Polynomial};
use crate::engine::scenario::NOMINAL;
use crate::mask::MAX_LANES;

const MAX_DEPTH: usize = 64;
const MAX_ATOMS: usize = 32;
const MAX_ATOM_TEXT: usize = 200;

pub(super) struct Indices<'a> {
    descriptor: &'a KernelDescriptor,
    known: FxHashMap<ValueId, Option<Polynomial>>,
}

impl<'a> Indices<'a> {
    pub(super) fn new(descriptor: &'a KernelDescriptor) -> Self {
        Self { descriptor, known: FxHashMap::default() }
    }

    pub(super) fn of(&mut self, access: &Access) -> Option<Polynomial> {
        let descriptor = self.descriptor;
        (descriptor.index_type(access).bits() == 32).then_some(())?;
        let mut index = self.value(access.subscripts[0], 0)?;
        for (&extent, &subscript) in
            descriptor.bindings[access.binding].inner_extents.iter().zip(&access.subscripts[1..])
        {
            index = self.value(subscript, 0)?.plus(extent as i64, &index);
        }
        Some(index)
    }

    fn value(&mut self, value: ValueId, depth: usize) -> Option<Polynomial> {
        if !self.known.contains_key(&value) {
            let ty = self.descriptor.values[value]
                .ty
                .scalar()
                .filter(|ty| matches!(ty, Scalar::U32 | Scalar::I32) && depth < MAX_DEPTH);
            let polynomial = ty.and_then(|ty| self.expand(value, ty, depth + 1));
            self.known.insert(value, polynomial.filter(|it| it.size() <= MAX_ATOMS));
        }
        self.known[&value].clone()
    }

    fn expand(&mut self, value: ValueId, ty: Scalar, depth: usize) -> Option<Polynomial> {
        let descriptor = self.descriptor;
        let unsigned = |text: String| if ty == Scalar::U32 { text } else { format!("u32({text})") };
        // A value that an index uses is in scope at its access, so a local atom can go by its name.
        let name = descriptor.values[value].name.as_ref().map(|name| unsigned(format!("%{name}")));
        Some(match descriptor.ops[descriptor.values[value].op].kind {
            OpKind::Literal(bits) => Polynomial::number(bits as i64),
            OpKind::Copy(source) | OpKind::Cast(source) | OpKind::Bitcast(source) => {
                self.value(source, depth)?
            }
            OpKind::Builtin(builtin) => self.builtin(builtin, name),
            OpKind::Parameter(id) => {
                let parameter = &descriptor.parameters[id];
                Polynomial::atom(
                    &unsigned(kir::spell(&parameter.name)),
                    Extent::Uniform(parameter.value.unwrap_or(NOMINAL) as i64),
                )
            }
            OpKind::For { start, end, step, .. } => {
                let step = self.value(step, depth).and_then(|it| it.as_number());
                counter(&name?, &self.value(start, depth)?, &self.value(end, depth)?, step)?
            }
            OpKind::Binary(op, a, b) => {
                let (a, b) = (self.value(a, depth)?, self.value(b, depth)?);
                match (op, b.as_number()) {
                    (BinaryOp::Add, _) => a.plus(1, &b),
                    (BinaryOp::Subtract, _) => a.plus(-1, &b),
                    (BinaryOp::Multiply, _) => a.times(&b),
                    (BinaryOp::ShiftLeft, Some(amount)) => {
                        Polynomial::default().plus(1 << (amount & 31), &a)
                    }
                    _ => opaque(op, ty, &a, &b, name)?,
                }
            }
            _ => return None,
        })
    }

    fn builtin(&self, builtin: Builtin, name: Option<String>) -> Polynomial {
        let dispatch = self.descriptor.dispatch;
        let text = builtin.to_string();
        let below = |count: u32| {
            Polynomial::atom(name.as_ref().unwrap_or(&text), Extent::Local(0, i64::from(count) - 1))
        };
        match builtin {
            Builtin::LocalId(axis) => below(dispatch.workgroup[axis as usize]),
            // The fix must hold on any target.
            Builtin::LaneId => below(dispatch.threads().min(MAX_LANES as u32)),
            Builtin::GlobalId(axis) => {
                let group = self.builtin(Builtin::GroupId(axis), None);
                self.builtin(Builtin::LocalId(axis), None)
                    .plus(dispatch.workgroup[axis as usize].into(), &group)
            }
            Builtin::GroupId(_) => Polynomial::atom(&text, Extent::Uniform(1)),
            Builtin::GroupCount(_) | Builtin::SubgroupSize => {
                Polynomial::atom(&text, Extent::Uniform(32))
            }
        }
    }
}

/// A counter whose bounds are a known distance apart is their common part plus a bounded one.
fn counter(
    name: &str,
    start: &Polynomial,
    end: &Polynomial,
    step: Option<i64>,
) -> Option<Polynomial> {
    let origin = start.uniform_part().plus(-1, &Polynomial::number(start.constant()));
    let ((least, latest_start), (earliest_end, limit)) =
        (start.plus(-1, &origin).range()?, end.plus(-1, &origin).range()?);
    // An end that could be negative would wrap, and let the loop run on.
    (least < limit && earliest_end >= least.min(0)).then_some(())?;
    let step = step.filter(|&step| step > 0 && least == latest_start).unwrap_or(1);
    let extent = Extent::Local(least, least + (limit - 1 - least) / step * step);
    let text = if origin.size() == 0 {
        name.to_owned()
    } else {
        format!("({name} - {})", kir::grouped(&origin.to_string()))
    };
    Some(origin.plus(1, &Polynomial::atom(&text, extent)))
}

/// An operator that does not distribute is one atom, if it is uniform or has known bounds.
fn opaque(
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
    let range = match (op, natural(a), natural(b)) {
        (BinaryOp::Divide, Some(a), _) => divisor.map(|it| (a.0 / it, a.1 / it)),
        (BinaryOp::ShiftRight, Some(a), _) => {
            b.as_number().map(|it| (a.0 >> (it & 31), a.1 >> (it & 31)))
        }
        (BinaryOp::Min, Some(a), Some(b)) => Some((a.0.min(b.0), a.1.min(b.1))),
        (BinaryOp::Max, Some(a), Some(b)) => Some((a.0.max(b.0), a.1.max(b.1))),
        (BinaryOp::Remainder, Some(a), _) if a.0 == a.1 => divisor.map(|it| (a.0 % it, a.0 % it)),
        _ if [a, b].iter().all(|it| it.uniform_part() == **it) => {
            return Some(Polynomial::atom(&text, Extent::Uniform(1)));
        }
        (BinaryOp::Remainder, a, _) => divisor.map(|it| (0, a.map_or(it - 1, |a| a.1.min(it - 1)))),
        (BinaryOp::BitAnd, a, b) => a.into_iter().chain(b).map(|it| (0, it.1)).min(),
        (BinaryOp::BitOr | BinaryOp::BitXor, Some(a), Some(b)) => {
            Some((0, ((a.1 | b.1) as u64 + 1).next_power_of_two() as i64 - 1))
        }
        _ => None,
    };
    match range {
        Some((least, greatest)) => {
            Some(Polynomial::atom(&name.unwrap_or(text), Extent::Local(least, greatest)))
        }
        None => [a, b]
            .iter()
            .all(|it| it.uniform_part() == **it)
            .then(|| Polynomial::atom(&text, Extent::Uniform(1))),
    }
}
