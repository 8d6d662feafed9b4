//! Finds the loads that a compiler may have made for threads that the source keeps away.
//!
//! It can load a shared scalar in every thread and then choose: `tid == 0 ? total : 0` becomes a load
//! and a `selp`. The other threads race with the store to `total`, and drop what they read.

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{KernelDescriptor, OpId, OpKind, ValueId, VariableId};

use super::Nesting;
use crate::facts::{Facts, Uniformity};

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
    pub(super) fn may_discard(&self, nesting: &Nesting<'_>, load: OpId) -> bool {
        let descriptor = self.facts.descriptor;
        let varies = |value| self.facts.uniformity(value) == Uniformity::Varying;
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
