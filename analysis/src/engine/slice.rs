//! Finds the values and variables that feed an address, a guard, a loop's bound or a store.
//!
//! The trace skips all others.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{
    CallEffect, KernelDescriptor, OpId, OpKind, ValueId, Values, VariableId,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Unused,
    /// It is only stored. It matters if lanes store it to one address, and is not worth more work.
    Stored,
    /// It feeds an address, a guard or a loop's bound.
    Steering,
}

pub(super) struct Slice {
    pub values: IndexVec<ValueId, Role>,
    pub variables: IndexVec<VariableId, Role>,
    /// Whether each branch or loop has to be run.
    pub constructs: IndexVec<OpId, bool>,
}

/// What has yet to be taken into a slice.
enum Need {
    Value(ValueId),
    /// Which threads get to an op.
    Reach(OpId),
}

/// The operands that say whom or what an op waits for.
pub(super) fn orders_by(descriptor: &KernelDescriptor, op: OpId) -> Values {
    match &descriptor.ops[op].kind {
        OpKind::Call(callee, _) if callee.effect() != CallEffect::AwaitsGroups => Values::new(),
        _ => descriptor.operands(op),
    }
}

impl Slice {
    /// An `observed` value is followed as an address would be. With `only`, just the addresses of
    /// those accesses matter. With `is_narrow`, it leaves out stored values, and each branch or loop
    /// that nothing else depends on, which is taken to end.
    pub(super) fn new(
        descriptor: &KernelDescriptor,
        observed: Option<ValueId>,
        only: Option<&FxHashSet<OpId>>,
        is_narrow: bool,
    ) -> Self {
        let mut slice = Self {
            values: index_vec![Role::Unused; descriptor.values.len()],
            variables: index_vec![Role::Unused; descriptor.variables.len()],
            constructs: index_vec![false; descriptor.ops.len()],
        };
        let mut writes: IndexVec<VariableId, Vec<(OpId, ValueId)>> =
            index_vec![Vec::new(); descriptor.variables.len()];
        let mut parents: IndexVec<OpId, Option<OpId>> = index_vec![None; descriptor.ops.len()];
        let mut jumps: FxHashMap<OpId, Vec<OpId>> = FxHashMap::default();
        let (mut steering, mut stored) = (Vec::from_iter(observed.map(Need::Value)), Vec::new());
        for (id, op) in descriptor.ops.iter_enumerated() {
            let is_wanted = only.is_none_or(|it| it.contains(&id));
            for access in op.kind.accesses().into_iter().filter(|_| is_wanted) {
                steering.extend(access.subscripts.iter().copied().map(Need::Value));
                steering.push(Need::Reach(id));
            }
            match op.kind {
                OpKind::If { .. } | OpKind::For { .. } | OpKind::Loop(_) | OpKind::Block { .. } => {
                    let inner = op.kind.blocks().into_iter().flat_map(|it| &descriptor.blocks[it]);
                    inner.for_each(|&it| parents[it] = Some(id));
                    steering.extend((!is_narrow).then_some(Need::Reach(id)));
                }
                OpKind::Store(_, ref values) if is_wanted && !is_narrow => {
                    stored.extend(values.iter().copied().map(Need::Value))
                }
                OpKind::Barrier(_) | OpKind::Call(..) if is_wanted && !is_narrow => {
                    stored.extend(orders_by(descriptor, id).into_iter().map(Need::Value))
                }
                OpKind::WriteVariable(variable, value) => writes[variable].push((id, value)),
                OpKind::Break(target) | OpKind::Continue(target) => {
                    jumps.entry(target).or_default().push(id)
                }
                OpKind::Return | OpKind::Trap { .. } | OpKind::BulkCopy { .. } => {
                    steering.push(Need::Reach(id))
                }
                _ => {}
            }
        }
        for (role, mut pending) in [(Role::Steering, steering), (Role::Stored, stored)] {
            while let Some(need) = pending.pop() {
                match need {
                    Need::Reach(op) if !std::mem::replace(&mut slice.constructs[op], true) => {
                        let own = jumps.remove(&op).unwrap_or_default();
                        pending.extend(own.into_iter().chain(parents[op]).map(Need::Reach));
                        if let kind @ (OpKind::If { .. } | OpKind::For { .. }) =
                            &descriptor.ops[op].kind
                        {
                            pending.extend(kind.operands().into_iter().map(Need::Value));
                        }
                    }
                    Need::Value(value) if slice.values[value] < role => {
                        slice.values[value] = role;
                        match descriptor.ops[descriptor.values[value].op].kind {
                            OpKind::ReadVariable(variable) if slice.variables[variable] < role => {
                                slice.variables[variable] = role;
                                let writes = writes[variable].iter();
                                pending.extend(
                                    writes.flat_map(|it| [Need::Reach(it.0), Need::Value(it.1)]),
                                );
                            }
                            OpKind::Call(..)
                            | OpKind::MatrixMultiply(..)
                            | OpKind::Atomic { .. } => {}
                            ref kind => {
                                pending.extend(kind.operands().into_iter().map(Need::Value))
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
        slice
    }
}
