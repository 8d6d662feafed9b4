//! The op, or the few ops, that each node becomes.

use super::Emitter;
use crate::descriptor::{
    self, BarrierScope, BinaryOp, BindingId, Callee, MemoryOrdering, Mystery, OpKind, Scalar, Type,
    ValueId, Values,
};
use crate::ptx::Unmodelled;
use crate::ptx::graph::{Access, BarrierId, Kind, NodeId, Opaque, Operation};

impl Emitter<'_> {
    pub(super) fn node(&mut self, id: NodeId) {
        let node = &self.graph[id];
        let ty = Type::Scalar(node.ty);
        let operands: Values = match node.kind {
            Kind::Result(_) | Kind::Branch => return,
            Kind::Barrier(barrier) => return self.barrier(id, barrier),
            Kind::Phi => Values::new(),
            _ => {
                self.site = node.site;
                node.operands.iter().map(|&operand| self.value(operand)).collect()
            }
        };
        let kind = match (node.kind, &operands[..]) {
            (Kind::Phi, _) => OpKind::ReadVariable(self.phi_variable(id)),
            (Kind::Unary(op), &[a]) => OpKind::Unary(op, a),
            (Kind::Binary(op), &[a, b]) => OpKind::Binary(op, a, b),
            (Kind::Fma, &[a, b, c]) => OpKind::Fma(a, b, c),
            (Kind::Select, &[condition, a, b]) => OpKind::Select(condition, a, b),
            (Kind::Cast, &[a]) => OpKind::Cast(a),
            (Kind::Bitcast, &[a]) => OpKind::Bitcast(a),
            (Kind::IsIn(_), _) => OpKind::Unknown(Mystery::Unmodelled),
            (Kind::Convert(_), &[a]) => return self.define(id, a),
            (Kind::Extract(start), &[a]) => {
                OpKind::Cast(self.shifted(BinaryOp::ShiftRight, a, start))
            }
            (Kind::Join, _) => return self.join(id, &operands),
            (Kind::Subgroup(op), &[value, ..]) => {
                OpKind::Subgroup { op, value, lane: operands.get(1).copied() }
            }
            (Kind::Access(access), _) => return self.access(id, access, &operands),
            (Kind::Opaque(opaque), _) => return self.opaque(id, opaque, operands),
            (Kind::Trap, _) => {
                let address = self.compute(OpKind::Literal(0), Type::U32);
                self.append(OpKind::Trap { tag: "trap".into(), address }, &[]);
                return;
            }
            _ => unreachable!("slots and copies are gone, and leaves are in no block"),
        };
        let value = self.compute(kind, ty);
        self.define(id, value);
    }

    /// Barrier 0 and a mask of all lanes go without saying.
    fn barrier(&mut self, id: NodeId, barrier: BarrierId) {
        let graph = self.graph;
        let (mut barrier, ordering) = graph.barriers[barrier];
        let is = |node: NodeId, number: u32| graph.as_constant(node) == Some(number.into());
        self.site = graph[id].site;
        match (barrier.scope, &graph[id].operands[..]) {
            (BarrierScope::Warp, &[lanes]) if !is(lanes, u32::MAX) => {
                barrier.lanes = Some(self.value(lanes))
            }
            (BarrierScope::Block, &[number]) if !is(number, 0) => {
                barrier.id = Some(self.value(number))
            }
            (_, &[number, threads]) => {
                (barrier.id, barrier.threads) =
                    (Some(self.value(number)), Some(self.value(threads)));
            }
            _ => {}
        }
        let op = self.append(OpKind::Barrier(ordering), &[]);
        self.builder.describe_barrier(op, barrier);
    }

    fn shifted(&mut self, op: BinaryOp, value: ValueId, bytes: u32) -> ValueId {
        if bytes == 0 {
            return value;
        }
        let amount = self.compute(OpKind::Literal((8 * bytes).into()), Type::U32);
        self.compute(OpKind::Binary(op, value, amount), self.builder.values[value].ty)
    }

    fn join(&mut self, id: NodeId, parts: &[ValueId]) {
        let (graph, mut whole) = (self.graph, None);
        let ty = Type::Scalar(graph[id].ty);
        for ((start, _), &part) in graph.with_offsets(&graph[id].operands).zip(parts) {
            let wide = self.compute(OpKind::Cast(part), ty);
            let placed = self.shifted(BinaryOp::ShiftLeft, wide, start);
            let joined =
                whole.map(|low| self.compute(OpKind::Binary(BinaryOp::BitOr, low, placed), ty));
            whole = joined.or(Some(placed));
        }
        whole.into_iter().for_each(|whole| self.define(id, whole));
    }

    fn access(&mut self, id: NodeId, access: Access, operands: &[ValueId]) {
        let (ty, count) = (Type::Scalar(self.graph[id].ty), access.count);
        let place = |position: usize| descriptor::Access {
            binding: BindingId::new(access.buffers[position].index()),
            subscripts: Values::from_slice(&operands[position..=position]),
            ty,
            count,
        };
        let rows = descriptor::Access { ty: Type::Scalar(Scalar::U16), count: 8, ..place(0) };
        let values = Values::from_slice(&operands[1..]);
        let (kind, results) = match access.operation {
            Operation::Load => (OpKind::Load(place(0)), count),
            Operation::Store => (OpKind::Store(place(0), values), 0),
            Operation::Atomic(op) => {
                let ordering = MemoryOrdering::Relaxed;
                (OpKind::Atomic { op, ordering, access: place(0), operands: values }, 1)
            }
            Operation::LoadMatrix { transposed } => {
                (OpKind::LoadMatrix { access: rows, transposed }, count)
            }
            Operation::StoreMatrix { transposed } => {
                (OpKind::StoreMatrix { access: rows, transposed, values }, 0)
            }
            Operation::Copy => (
                OpKind::AsyncCopy { destination: Box::new(place(0)), source: Box::new(place(1)) },
                0,
            ),
        };
        let op = self.append(kind, &vec![ty; results.into()]);
        self.parts.extend(access.part.map(|it| (op, it)));
        self.read_only.extend(access.is_read_only.then_some(op));
        for result in self.results.remove(&id).unwrap_or_default() {
            if let Kind::Result(position) = self.graph[result].kind {
                self.define(result, self.builder.ops[op].results[position as usize]);
            }
        }
    }

    /// It is a call of its own mnemonic, so that what it needs and gives stays in view.
    fn opaque(&mut self, id: NodeId, opaque: Opaque, operands: Values) {
        let site = self.graph.sites[self.site];
        let (name, reason) = match opaque {
            Opaque::Print => (Callee::PRINT, Some(Opaque::UNDEFINED_CALLEE)),
            Opaque::Memory(reason) => (self.tree.text(site.mnemonic), Some(reason)),
            Opaque::Pure | Opaque::Effect => (self.tree.text(site.mnemonic), None),
        };
        if let Some(reason) = reason {
            self.unmodelled.push(Unmodelled {
                span: site.span,
                origin: self.origins.of(self.site),
                reason: reason.into(),
            });
        }
        let results = self.results.remove(&id).unwrap_or_default();
        let types: Vec<Type> = results.iter().map(|&it| Type::Scalar(self.graph[it].ty)).collect();
        let kind = match (opaque, &operands[..], &types[..]) {
            (Opaque::Pure, [], [_]) => OpKind::Unknown(Mystery::Unmodelled),
            _ => OpKind::Call(Box::new(Callee::Function(name.into())), operands),
        };
        let op = self.append(kind, &types);
        for (position, result) in results.into_iter().enumerate() {
            self.define(result, self.builder.ops[op].results[position]);
        }
    }
}
