//! Turns each of vyre's ops into the descriptor's.

use smallvec::smallvec;

use super::{Placed, Reader};
use crate::descriptor::{
    Access, AtomicOp, Axis, BinaryOp, Builtin, Callee, MatrixMultiply, Mystery, OpKind, Operands,
    Scalar, SubgroupOp, Type, ValueId, Values,
};
use crate::problem::Checked;
use crate::vyre::vocabulary::{
    ATOMIC, BINARY, BINARY_SUBGROUP, REDUCTIONS, Table, UNARY, read_type,
};
use crate::vyre::wire::{self, Kind, Literal, Operator};
use crate::{Problem, ProblemCode};

/// The child bodies that no op has claimed yet.
type Children<Op> = [Option<wire::Body<Op>>];

type Typed = (OpKind, Type);

impl Reader<'_> {
    pub(super) fn op(
        &mut self,
        op: wire::Op,
        literals: &[Literal],
        children: &mut Children<impl Placed>,
    ) -> Checked<()> {
        let operands = &op.operands[..];
        let (kind, ty) = match op.kind {
            Kind::StructuredIfThen
            | Kind::StructuredIfThenElse
            | Kind::StructuredForLoop { .. }
            | Kind::StructuredBlock
            | Kind::Region { .. } => return self.structured(op.kind, operands, children),
            Kind::LoopIndex { loop_var } => {
                let Some(&(_, counter)) = self.counters.iter().rfind(|(name, _)| *name == loop_var)
                else {
                    return Err(self.invalid(format!("no enclosing loop counts `{loop_var}`")));
                };
                op.result.into_iter().for_each(|id| self.define((id, None), counter));
                return Ok(());
            }
            Kind::VectorLoadGlobal { width } => {
                let [slot, index] = self.fixed(operands)?;
                let access = self.vector_access(slot, index, width)?;
                let types = vec![access.ty; width.into()];
                let load = self.emit(OpKind::Load(access), &types);
                for (lane, value) in (0..).zip(self.builder.ops[load].results.clone()) {
                    op.result.into_iter().for_each(|id| self.define((id, Some(lane)), value));
                }
                return Ok(());
            }
            Kind::Literal => self.literal(operands, literals)?,
            kind => self.simple(kind, operands)?,
        };
        let count = match &kind {
            OpKind::MatrixMultiply(..) => MatrixMultiply::RESULTS,
            OpKind::Call(callee, _) => match **callee {
                Callee::Function(_) => op.result.is_some().into(),
                Callee::Opaque { id, .. } => id.is_some().into(),
                Callee::Operator(_) => 1,
            },
            OpKind::WriteVariable(..)
            | OpKind::Store(..)
            | OpKind::BulkCopy { .. }
            | OpKind::AsyncWait { .. }
            | OpKind::Barrier(_)
            | OpKind::Return
            | OpKind::Trap { .. }
            | OpKind::Resume { .. }
            | OpKind::IndirectDispatch { .. } => 0,
            _ => 1,
        };
        let emitted = self.emit(kind, &[ty; MatrixMultiply::RESULTS][..count]);
        let ids = op.result.into_iter().flat_map(|first| first..=u32::MAX);
        for (id, value) in ids.zip(self.builder.ops[emitted].results.clone()) {
            self.define((id, None), value);
        }
        Ok(())
    }

    fn fixed<const N: usize>(&self, operands: &[u32]) -> Checked<[u32; N]> {
        operands.try_into().map_err(|_| {
            let noun = if N == 1 { "operand" } else { "operands" };
            self.invalid(format!("this op takes {N} {noun}, not {}", operands.len()))
        })
    }

    fn named<T: Copy + PartialEq>(&self, table: &Table<T>, name: &str) -> Checked<T> {
        table.meaning(name).ok_or_else(|| self.invalid(format!("unknown operator `{name}`")))
    }

    fn structured(
        &mut self,
        kind: Kind,
        operands: &[u32],
        children: &mut Children<impl Placed>,
    ) -> Checked<()> {
        let body = self.new_block();
        let counters = self.counters.len();
        let nested = match kind {
            Kind::StructuredIfThen => {
                let [condition, child] = self.fixed(operands)?;
                let condition = self.value_as(condition, Type::BOOL)?;
                self.emit(OpKind::If { condition, then: body, otherwise: None }, &[]);
                vec![(child, body)]
            }
            Kind::StructuredIfThenElse => {
                let [condition, first, second] = self.fixed(operands)?;
                let condition = self.value_as(condition, Type::BOOL)?;
                let otherwise = self.new_block();
                self.emit(OpKind::If { condition, then: body, otherwise: Some(otherwise) }, &[]);
                vec![(first, body), (second, otherwise)]
            }
            Kind::StructuredForLoop { loop_var } => {
                let [start, end, child] = self.fixed(operands)?;
                let [start, end] = self.unified([start, end], Operands::Integers)?;
                let ty = self.builder.type_of(start);
                let step = self.emit_value(OpKind::Literal(1), ty);
                let counter = self.emit_value(OpKind::For { start, end, step, body }, ty);
                self.builder.name_value(counter, loop_var.clone());
                self.counters.push((loop_var, counter));
                vec![(child, body)]
            }
            other => {
                let [child] = self.fixed(operands)?;
                let region =
                    if let Kind::Region { generator } = other { Some(generator) } else { None };
                self.emit(OpKind::Block { region, body }, &[]);
                vec![(child, body)]
            }
        };
        let span = self.span;
        for (child, block) in nested {
            self.span = span;
            match children.get_mut(child as usize).map(Option::take) {
                Some(Some(source)) => self.body(source, block)?,
                Some(None) => return Err(self.invalid(format!("child body {child} is used twice"))),
                None => return Err(self.invalid(format!("there is no child body {child}"))),
            }
        }
        self.counters.truncate(counters);
        Ok(())
    }

    fn literal(&mut self, operands: &[u32], literals: &[Literal]) -> Checked<Typed> {
        let [index] = self.fixed(operands)?;
        let (bits, scalar) = match literals.get(index as usize) {
            None => return Err(self.invalid(format!("this body has no literal {index}"))),
            Some(&Literal::U32(number)) => (number, Scalar::U32),
            Some(&Literal::I32(number)) => (number.cast_unsigned(), Scalar::I32),
            Some(&Literal::Bool(truth)) => (truth.into(), Scalar::Bool),
            Some(&Literal::F32(Some(number))) => (number.to_bits(), Scalar::F32),
            Some(Literal::F32(None)) => {
                let message =
                    "this literal's value was lost: vyre writes infinities and NaN as `null`";
                self.notes.push(Problem::new(ProblemCode::LostValue, self.span, message));
                return Ok((OpKind::Unknown(Mystery::NonFinite), Type::F32));
            }
        };
        Ok((OpKind::Literal(bits.into()), Type::Scalar(scalar)))
    }

    /// An op without a body. The type is its results', and means nothing if it has none.
    fn simple(&mut self, kind: Kind, operands: &[u32]) -> Checked<Typed> {
        let is_store = matches!(kind, Kind::AsyncStore { .. });
        let is_init = matches!(kind, Kind::LoopCarrierInit { .. });
        let kind = match kind {
            Kind::LocalInvocationId => OpKind::Builtin(Builtin::LocalId(self.axis(operands)?)),
            Kind::GlobalInvocationId => OpKind::Builtin(Builtin::GlobalId(self.axis(operands)?)),
            Kind::WorkgroupId => OpKind::Builtin(Builtin::GroupId(self.axis(operands)?)),
            Kind::SubgroupLocalId => OpKind::Builtin(Builtin::LaneId),
            Kind::SubgroupSize => OpKind::Builtin(Builtin::SubgroupSize),
            Kind::BufferLength => OpKind::Length(self.slot(self.fixed::<1>(operands)?[0])?),
            Kind::LoopCarrierInit { name } | Kind::LoopCarrierEnd { name } => {
                self.carry(name, is_init, operands)?
            }
            Kind::StoreGlobal | Kind::StoreShared => {
                let [slot, index, value] = self.fixed(operands)?;
                let access = self.access(slot, index)?;
                let value = self.value_as(value, access.ty)?;
                OpKind::Store(access, smallvec![value])
            }
            Kind::VectorStoreGlobal { width } => {
                if width == 2 {
                    self.fixed::<4>(operands).map(drop)
                } else {
                    self.fixed::<6>(operands).map(drop)
                }?;
                let access = self.vector_access(operands[0], operands[1], width)?;
                let values = operands[2..].iter().map(|&id| self.value_as(id, access.ty));
                let values = values.collect::<Checked<_>>()?;
                OpKind::Store(access, values)
            }
            Kind::AsyncLoad { tag } | Kind::AsyncStore { tag } => {
                let [source, destination, offset, size] = self.fixed(operands)?;
                OpKind::BulkCopy {
                    is_store,
                    tag,
                    destination: self.slot(destination)?,
                    source: self.slot(source)?,
                    offset: self.value_as(offset, Type::U32)?,
                    size: self.value_as(size, Type::U32)?,
                }
            }
            Kind::AsyncWait { tag } => OpKind::AsyncWait { tag },
            Kind::Barrier { ordering } => OpKind::Barrier(ordering),
            Kind::Return => OpKind::Return,
            Kind::Trap { tag } => OpKind::Trap {
                tag,
                address: self.value_as(self.fixed::<1>(operands)?[0], Type::U32)?,
            },
            Kind::Resume { tag } => OpKind::Resume { tag },
            Kind::IndirectDispatch { count_offset } => OpKind::IndirectDispatch {
                binding: self.slot(self.fixed::<1>(operands)?[0])?,
                offset: count_offset,
            },
            // The format does not record what these return.
            Kind::Call { op_id } => self.call(Callee::Function(op_id), operands)?,
            Kind::OpaqueExpr { extension_id, extension_kind: kind, payload } => {
                self.call(Callee::Opaque { kind, id: Some(extension_id), payload }, operands)?
            }
            Kind::OpaqueNode { extension_kind: kind, payload } => {
                self.call(Callee::Opaque { kind, id: None, payload }, operands)?
            }
            typed => return self.typed(typed, operands),
        };
        Ok((kind, Type::U32))
    }

    /// An op whose result's type depends on its operands.
    fn typed(&mut self, kind: Kind, operands: &[u32]) -> Checked<Typed> {
        Ok(match kind {
            Kind::Copy => {
                let value = self.value(self.fixed::<1>(operands)?[0])?;
                (OpKind::Copy(value), self.builder.type_of(value))
            }
            Kind::ExtractLane { lane } => {
                let value = self.element((self.fixed::<1>(operands)?[0], Some(lane)))?;
                (OpKind::Copy(value), self.builder.type_of(value))
            }
            Kind::Cast { target } => {
                let value = self.value(self.fixed::<1>(operands)?[0])?;
                (OpKind::Cast(value), read_type(&target).map_err(|message| self.invalid(message))?)
            }
            Kind::LoopCarrier { name } => match self.carriers.get(&name) {
                Some(&variable) => {
                    (OpKind::ReadVariable(variable), self.builder.variables[variable].ty)
                }
                None => {
                    return Err(
                        self.invalid(format!("the carrier `{name}` is read before it is set"))
                    );
                }
            },
            Kind::LoadGlobal | Kind::LoadShared | Kind::LoadConstant => {
                let [slot, index] = self.fixed(operands)?;
                let access = self.access(slot, index)?;
                let ty = access.ty;
                (OpKind::Load(access), ty)
            }
            Kind::Atomic { op, ordering } => {
                let op = match op {
                    Operator::Named(name) => self.named(&ATOMIC, &name)?,
                    Operator::Extension { id } => AtomicOp::Extension(id),
                };
                if op.compares() {
                    self.fixed::<4>(operands).map(drop)
                } else {
                    self.fixed::<3>(operands).map(drop)
                }?;
                let access = self.access(operands[0], operands[1])?;
                let ty = access.ty;
                let operands = operands[2..]
                    .iter()
                    .map(|&id| self.value_as(id, ty))
                    .collect::<Checked<_>>()?;
                (OpKind::Atomic { op, ordering, access, operands }, ty)
            }
            Kind::Unary(Operator::Named(name)) => {
                let op = self.named(&UNARY, &name)?;
                let [value] = self.unified(self.fixed(operands)?, op.operands())?;
                (
                    OpKind::Unary(op, value),
                    if op.is_test() { Type::BOOL } else { self.builder.type_of(value) },
                )
            }
            Kind::Binary(Operator::Named(name)) => {
                let [left, right] = self.fixed(operands)?;
                match BINARY_SUBGROUP.meaning(&name) {
                    Some(op) => self.subgroup(op, &operands[..1 + usize::from(op.takes_lane())])?,
                    None => self.binary(self.named(&BINARY, &name)?, left, right)?,
                }
            }
            Kind::Unary(Operator::Extension { id }) => {
                self.extension(id, &self.fixed::<1>(operands)?)?
            }
            Kind::Binary(Operator::Extension { id }) => {
                self.extension(id, &self.fixed::<2>(operands)?)?
            }
            Kind::Fma => {
                let [a, b, c] = self.unified(self.fixed(operands)?, Operands::Numbers)?;
                (OpKind::Fma(a, b, c), self.builder.type_of(a))
            }
            Kind::Select => {
                let [condition, then, otherwise] = self.fixed(operands)?;
                let (condition, then) = (self.value_as(condition, Type::BOOL)?, self.value(then)?);
                let otherwise = self.value(otherwise)?;
                let ty = self.common_type(&[then, otherwise]);
                (
                    OpKind::Select(
                        condition,
                        self.converted(then, ty),
                        self.converted(otherwise, ty),
                    ),
                    ty,
                )
            }
            Kind::MatrixMma { a_layout, b_layout, a_type, b_type, accum_type, .. } => {
                let values = self.values(&self.fixed::<{ MatrixMultiply::OPERANDS }>(operands)?)?;
                let ty = self.builder.type_of(values[MatrixMultiply::OPERANDS - 1]);
                let multiply = MatrixMultiply {
                    a_layout,
                    b_layout,
                    a_type,
                    b_type,
                    accumulator_type: accum_type,
                };
                (OpKind::MatrixMultiply(multiply, values), ty)
            }
            Kind::SubgroupBallot => self.subgroup(SubgroupOp::Ballot, operands)?,
            Kind::SubgroupShuffle => self.subgroup(SubgroupOp::Shuffle, operands)?,
            Kind::SubgroupBroadcast => self.subgroup(SubgroupOp::Broadcast, operands)?,
            Kind::SubgroupReduce { op } => {
                self.subgroup(self.named(&REDUCTIONS, &op)?, operands)?
            }
            _ => unreachable!("`op` and `simple` take every other kind"),
        })
    }

    fn axis(&self, operands: &[u32]) -> Checked<Axis> {
        let index = operands.first().copied().unwrap_or(0);
        Axis::ALL
            .get(index as usize)
            .copied()
            .ok_or_else(|| self.invalid(format!("an axis is 0, 1 or 2, not {index}")))
    }

    fn access(&mut self, slot: u32, index: u32) -> Checked<Access> {
        let binding = self.slot(slot)?;
        let [index] = self.unified([index], Operands::Integers)?;
        Ok(Access {
            binding,
            subscripts: smallvec![index],
            ty: self.builder.bindings[binding].element,
            count: 1,
        })
    }

    fn vector_access(&mut self, slot: u32, index: u32, width: u8) -> Checked<Access> {
        let access = Access { count: width, ..self.access(slot, index)? };
        match width {
            _ if access.ty.scalar().is_none() => {
                Err(self.invalid("a vector access needs a buffer of scalars"))
            }
            2 | 4 => Ok(access),
            _ => Err(self.invalid(format!("a vector's width is 2 or 4, not {width}"))),
        }
    }

    /// Carriers are known by name throughout the kernel, and a name may return with another type.
    fn carry(&mut self, name: String, is_init: bool, operands: &[u32]) -> Checked<OpKind> {
        let value = self.value(self.fixed::<1>(operands)?[0])?;
        let ty = self.builder.type_of(value);
        let variable = match self.carriers.get(&name) {
            Some(&variable) if !is_init || self.builder.variables[variable].ty == ty => variable,
            _ => {
                let variable = self.builder.variable(name.clone(), ty);
                self.carriers.insert(name, variable);
                variable
            }
        };
        Ok(OpKind::WriteVariable(
            variable,
            self.converted(value, self.builder.variables[variable].ty),
        ))
    }

    fn binary(&mut self, op: BinaryOp, left: u32, right: u32) -> Checked<Typed> {
        let [left, right] = if op.is_shift() {
            [self.unified([left], op.operands())?[0], self.unified([right], op.operands())?[0]]
        } else {
            self.unified([left, right], op.operands())?
        };
        Ok((
            OpKind::Binary(op, left, right),
            if op.is_comparison() { Type::BOOL } else { self.builder.type_of(left) },
        ))
    }

    fn subgroup(&mut self, op: SubgroupOp, operands: &[u32]) -> Checked<Typed> {
        let (value, lane) = if op.takes_lane() {
            let [value, lane] = self.fixed(operands)?;
            (value, Some(self.value_as(lane, Type::U32)?))
        } else {
            (self.fixed::<1>(operands)?[0], None)
        };
        let [value] = self.unified([value], op.operands())?;
        let ty = if op == SubgroupOp::Ballot { Type::U32 } else { self.builder.type_of(value) };
        Ok((OpKind::Subgroup { op, value, lane }, ty))
    }

    fn extension(&mut self, id: u32, operands: &[u32]) -> Checked<Typed> {
        let values = self.values(operands)?;
        let ty = self.builder.type_of(values[0]);
        Ok((OpKind::Call(Box::new(Callee::Operator(id)), values), ty))
    }

    fn call(&mut self, callee: Callee, operands: &[u32]) -> Checked<OpKind> {
        Ok(OpKind::Call(Box::new(callee), self.values(operands)?))
    }

    fn values(&mut self, ids: &[u32]) -> Checked<Values> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// The first float's type, else the first integer's, else the first value's.
    fn common_type(&self, values: &[ValueId]) -> Type {
        let mut types = values.iter().map(|&value| self.builder.type_of(value));
        let number =
            types.clone().find(|ty| ty.is_float()).or_else(|| types.find(|ty| ty.is_integer()));
        number.unwrap_or(self.builder.type_of(values[0]))
    }

    /// The values of `ids`, converted to one type that `operands` accepts.
    fn unified<const N: usize>(
        &mut self,
        ids: [u32; N],
        operands: Operands,
    ) -> Checked<[ValueId; N]> {
        let values = self.values(&ids)?;
        let ty = match (self.common_type(&values), operands) {
            (ty, _) if operands.accept(ty) => ty,
            (_, Operands::Bool) => Type::BOOL,
            (_, Operands::Floats) => Type::F32,
            _ => Type::U32,
        };
        Ok(std::array::from_fn(|index| self.converted(values[index], ty)))
    }
}
