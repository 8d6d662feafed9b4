//! The branches and loops around each op, and the reads that its operands come from.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{KernelDescriptor, OpId, OpKind, ValueId, VariableId};

pub(crate) struct Nesting<'a> {
    descriptor: &'a KernelDescriptor,
    parents: IndexVec<OpId, Option<OpId>>,
    writes: FxHashMap<VariableId, Vec<OpId>>,
}

impl<'a> Nesting<'a> {
    pub(crate) fn new(descriptor: &'a KernelDescriptor) -> Self {
        let mut parents = index_vec![None; descriptor.ops.len()];
        let mut writes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, op) in descriptor.ops.iter_enumerated() {
            let inner = op.kind.blocks().into_iter().flat_map(|it| &descriptor.blocks[it]);
            inner.for_each(|&it| parents[it] = Some(id));
            if let OpKind::WriteVariable(variable, _) = op.kind {
                writes.entry(variable).or_default().push(id);
            }
        }
        Self { descriptor, parents, writes }
    }

    /// Innermost first.
    pub(crate) fn around(&self, op: OpId) -> impl Iterator<Item = OpId> + '_ {
        std::iter::successors(self.parents[op], |&it| self.parents[it])
    }

    pub(super) fn loops_around(&self, op: OpId) -> impl Iterator<Item = OpId> + '_ {
        self.around(op).filter(|&it| {
            matches!(self.descriptor.ops[it].kind, OpKind::For { .. } | OpKind::Loop(_))
        })
    }

    pub(super) fn condition(&self, op: OpId) -> Option<ValueId> {
        if let OpKind::If { condition, .. } = self.descriptor.ops[op].kind {
            Some(condition)
        } else {
            None
        }
    }

    /// The branches around `op`, within its innermost loop.
    pub(super) fn branches_around(&self, op: OpId) -> impl Iterator<Item = OpId> + '_ {
        let innermost = self.loops_around(op).next();
        self.around(op)
            .take_while(move |&it| Some(it) != innermost)
            .filter(|&it| self.condition(it).is_some())
    }

    /// The loads and atomics whose results feed `ops`.
    pub(super) fn reads_behind(&self, ops: impl Iterator<Item = OpId>) -> Vec<OpId> {
        let descriptor = self.descriptor;
        let sources = |op| descriptor.operands(op).into_iter().map(|it| descriptor.values[it].op);
        let mut pending: Vec<_> = ops.flat_map(sources).collect();
        let (mut seen, mut variables, mut reads) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        while let Some(op) = pending.pop() {
            match &descriptor.ops[op].kind {
                _ if !seen.insert(op) => {}
                OpKind::ReadVariable(variable) if variables.insert(*variable) => {
                    pending.extend(self.writes.get(variable).into_iter().flatten());
                }
                OpKind::WriteVariable(..) => {
                    pending.extend(sources(op).chain(self.branches_around(op)))
                }
                OpKind::Load(_) | OpKind::Atomic { .. } => reads.push(op),
                _ => pending.extend(sources(op)),
            }
        }
        reads
    }
}
