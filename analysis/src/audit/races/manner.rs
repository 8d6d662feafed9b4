//! How an op touches shared memory.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{BindingId, KernelDescriptor, OpId, OpKind, Space};
use warpsight_syntax::reading::Part;

use crate::audit::ordering::Mark;
use crate::machine::{Assembled, Machine};

#[derive(Debug, Clone, Copy)]
pub(super) struct Manner {
    pub binding: BindingId,
    /// Each thread touches `bytes`, from `skipped` bytes past its address.
    pub skipped: u32,
    pub bytes: u32,
    /// A bit for each of those that a compiler loads only because it lies between two others.
    pub holes: u32,
    pub writes: bool,
    pub is_atomic: bool,
    pub is_volatile: bool,
    /// It goes on until its thread waits for it.
    pub is_copy: bool,
    /// The zeros that a `cp.async` writes in the lanes that read nothing, as a store by all of them.
    pub is_fill: bool,
    /// The lanes of a warp do it together, as they do an `ldmatrix`.
    pub is_collective: bool,
}

impl Manner {
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && !(self.is_atomic && other.is_atomic)
    }
}

/// Whether some two accesses conflict. One may do so with itself.
pub(super) fn any_conflict<'a>(manners: impl Iterator<Item = &'a Manner> + Clone) -> bool {
    manners.clone().any(|it| it.writes) && manners.clone().any(|it| !it.is_atomic)
}

pub(super) fn of_accesses(
    descriptor: &KernelDescriptor,
    machine: &Machine,
) -> FxHashMap<OpId, Manner> {
    let mut manners = FxHashMap::default();
    // Only a load that a compiler made can be wider than what its author reads.
    let mut used = None;
    for ops in &descriptor.blocks {
        for (position, &op) in ops.iter().enumerate() {
            let (kind, results) = (&descriptor.ops[op].kind, &descriptor.ops[op].results);
            let Some(&access) = kind.accesses().first() else { continue };
            if descriptor.bindings[access.binding].space != Space::Shared {
                continue;
            }
            let (mut skipped, mut bytes, mut holes) = (0, access.bytes().unwrap_or(0), 0);
            let part =
                if let Assembled::Part(it) = machine.assembled(op) { Some(it) } else { None };
            if matches!(kind, OpKind::Load(_)) && results.len() > 1 && descriptor.merges_shared {
                let used = used.get_or_insert_with(|| used_values(descriptor));
                let first = results.iter().position(|it| used[it.index()]).unwrap_or(0);
                let last =
                    results.iter().rposition(|it| used[it.index()]).unwrap_or(results.len() - 1);
                let each = bytes / results.len() as u32;
                (skipped, bytes) = (first as u32 * each, (last + 1 - first) as u32 * each);
                let is_hole = |byte: &u32| !used[results[first + (byte / each) as usize].index()];
                if used[results[first].index()] {
                    holes = (0..bytes.min(32)).filter(is_hole).fold(0, |all, it| all | 1 << it);
                }
            }
            let mark = Mark::before(descriptor, &ops[position + 1..]);
            let manner = Manner {
                binding: access.binding,
                skipped,
                bytes,
                holes,
                writes: !kind.only_reads(0),
                is_atomic: matches!(kind, OpKind::Atomic { .. }) || mark == Some(Mark::Atomic),
                is_volatile: mark == Some(Mark::Volatile),
                is_copy: matches!(kind, OpKind::AsyncCopy { .. }),
                is_fill: part == Some(Part::CopyDestination),
                is_collective: matches!(
                    kind,
                    OpKind::LoadMatrix { .. } | OpKind::StoreMatrix { .. }
                ) || matches!(part, Some(Part::Fragment { .. })),
            };
            manners.insert(op, manner);
        }
    }
    manners
}

fn used_values(descriptor: &KernelDescriptor) -> fixedbitset::FixedBitSet {
    let mut used = fixedbitset::FixedBitSet::with_capacity(descriptor.values.len());
    used.extend(
        descriptor.ops.indices().flat_map(|op| descriptor.operands(op)).map(|it| it.index()),
    );
    used
}
