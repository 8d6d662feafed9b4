//! Finds the loads that a compiler may have made for threads that the source keeps away.
//!
//! It can load a shared scalar in every thread and then choose: `tid == 0 ? total : 0` becomes a load
//! and a `selp`. The other threads race with the store to `total`, and drop what they read.

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{BinaryOp, KernelDescriptor, OpId, OpKind, ValueId, VariableId};

use super::Nesting;
use crate::facts::{Facts, Uniformity};

/// How many ops are followed back from a condition.
const DEEPEST: u32 = 4;

pub(super) struct Uses<'a> {
    facts: Facts<'a>,
    users: FxHashMap<ValueId, Vec<OpId>>,
    readers: FxHashMap<VariableId, Vec<OpId>>,
}

/// A compiler moves a load out of its branch only if it knows the address to be valid.
pub(super) fn may_be_hoisted(descriptor: &KernelDescriptor, op: OpId) -> bool {
    let OpKind::Load(access) = &descriptor.ops[op].kind else { return false };
    descriptor.merges_shared && access.subscripts.iter().all(|&it| descriptor.literal(it).is_some())
}

fn has_parameter(descriptor: &KernelDescriptor, value: ValueId, depth: u32) -> bool {
    match descriptor.ops[descriptor.values[value].op].kind {
        OpKind::Parameter(_) => true,
        OpKind::Copy(a) | OpKind::Cast(a) | OpKind::Unary(_, a) => {
            depth > 0 && has_parameter(descriptor, a, depth - 1)
        }
        // Of `t == 0 && n > 1`, the first part still keeps threads away.
        OpKind::Binary(op, a, b)
            if op.is_comparison() && !matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) =>
        {
            depth > 0 && [a, b].into_iter().any(|it| has_parameter(descriptor, it, depth - 1))
        }
        _ => false,
    }
}

impl<'a> Uses<'a> {
    pub(super) fn new(descriptor: &'a KernelDescriptor) -> Self {
        let (users, readers) = Default::default();
        let mut uses = Self { facts: Facts::new(descriptor), users, readers };
        for op in descriptor.walk(KernelDescriptor::ENTRY) {
            descriptor
                .operands(op)
                .into_iter()
                .for_each(|it| uses.users.entry(it).or_default().push(op));
            if let OpKind::ReadVariable(variable) = descriptor.ops[op].kind {
                uses.readers.entry(variable).or_default().push(op);
            }
        }
        uses
    }

    /// Whether each use of what `load` reads is behind a condition that only some threads meet.
    /// With `any_test`, a condition that they all meet or fail together will do.
    pub(super) fn may_discard(&self, nesting: &Nesting<'_>, load: OpId, any_test: bool) -> bool {
        let descriptor = self.facts.descriptor;
        // A test against an argument is a bounds check, which most threads pass.
        let varies = |value| {
            any_test
                || self.facts.uniformity(value) == Uniformity::Varying
                    && !has_parameter(descriptor, value, DEEPEST)
        };
        let outer: FxHashSet<_> = nesting.around(load).collect();
        let is_behind_branch = |op| {
            let own = nesting.around(op).take_while(|it| !outer.contains(it));
            own.filter_map(|it| nesting.condition(it)).any(varies)
        };
        let (mut pending, mut seen) = (vec![load], FxHashSet::default());
        while let Some(source) = pending.pop() {
            for &value in &descriptor.ops[source].results {
                for &op in self.users.get(&value).into_iter().flatten() {
                    match &descriptor.ops[op].kind {
                        &OpKind::Select(choice, ..) if choice != value && varies(choice) => {}
                        _ if !seen.insert(op) || is_behind_branch(op) => {}
                        OpKind::WriteVariable(it, _) => {
                            pending.extend(self.readers.get(it).into_iter().flatten())
                        }
                        kind if descriptor.ops[op].results.is_empty()
                            || !kind.accesses().is_empty() =>
                        {
                            return false;
                        }
                        OpKind::Subgroup { .. } | OpKind::For { .. } => return false,
                        _ => pending.push(op),
                    }
                }
            }
        }
        !descriptor.ops[load].results.iter().all(|it| !self.users.contains_key(it))
    }
}
