//! Writes a layout into a descriptor.

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use warpsight_syntax::descriptor::{Access, BinaryOp, BindingId, OpId, OpKind, Type, ValueId};

use super::{Layout, Relay, Safety, uses};
use crate::fix::rewrite::{Builder, Program, accesses_mut, is_leaf};
use crate::wording::code;

impl Relay for Program {
    fn relaid(&self, safety: &Safety, layout: Layout) -> Option<(Self, String)> {
        let id = safety.binding;
        let (binding, mut program) = (&self.bindings[id], self.clone());
        let mut size = binding.element_count();
        if let Layout::Pad { every, by } = layout {
            let length = size?;
            let ops = program.descriptor.ops.iter_mut();
            for op in ops.filter(|op| op.kind == OpKind::Length(id)) {
                op.kind = OpKind::Literal(u64::from(length as u32));
            }
            if safety.widens_rows(binding, every) {
                *program.descriptor.bindings[id].inner_extents.last_mut()? += by;
                let action = format!("Pad rows of {} to {}", code(&binding.name), every + by);
                program.tidy();
                return Some((program, action));
            }
            size = Some(length + length.div_ceil(every) * by);
        }
        remap_all(self, &mut program, id, layout);
        let flat = &mut program.descriptor.bindings[id];
        (flat.rows, flat.inner_extents) = (size, Vec::new());
        program.tidy();
        Some((program, layout.action(&binding.name)))
    }

    fn distance(&self, relaid: &Self) -> usize {
        let work = |it: &Self| it.ops.iter().filter(|op| !is_leaf(&op.kind)).count();
        work(relaid).saturating_sub(work(self))
    }
}

fn remap_all(original: &Program, program: &mut Program, id: BindingId, layout: Layout) {
    let mut runs: FxHashMap<OpId, Vec<OpId>> = FxHashMap::default();
    for (op, position, access) in uses(original, id) {
        let mut builder = Builder::new(program, op);
        let index = flat_index(&mut builder, access);
        let moved = match layout {
            Layout::Pad { every, by } => {
                let rows = builder.with_number(BinaryOp::Divide, index, every);
                let padding = builder.with_number(BinaryOp::Multiply, rows, by);
                builder.binary(BinaryOp::Add, index, padding)
            }
            Layout::Swizzle { every, mask } => {
                let high = match every.is_power_of_two() {
                    true => builder.with_number(BinaryOp::ShiftRight, index, every.ilog2().into()),
                    false => builder.with_number(BinaryOp::Divide, index, every),
                };
                let key = builder.with_number(BinaryOp::BitAnd, high, mask);
                builder.binary(BinaryOp::BitXor, index, key)
            }
        };
        runs.entry(op).or_default().extend(builder.finish());
        accesses_mut(&mut program.descriptor.ops[op].kind)[position].subscripts = smallvec![moved];
    }
    program.insert_before(runs);
}

fn flat_index(builder: &mut Builder<'_>, access: &Access) -> ValueId {
    let ty = Type::Scalar(builder.program.index_type(access));
    let extents = builder.program.bindings[access.binding].inner_extents.clone();
    let first = builder.cast(access.subscripts[0], ty);
    extents.into_iter().zip(&access.subscripts[1..]).fold(first, |index, (extent, &subscript)| {
        let row = builder.with_number(BinaryOp::Multiply, index, extent);
        let column = builder.cast(subscript, ty);
        builder.binary(BinaryOp::Add, row, column)
    })
}
