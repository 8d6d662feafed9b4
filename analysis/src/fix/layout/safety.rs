//! Whether a buffer's elements may be moved at all, and what is proved of its subscripts.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{Binding, BindingId, KernelDescriptor, OpKind};

use super::uses;
use crate::audit::{Code, KernelAudit};
use crate::fix::proof::Prover;
use crate::wording::code;

/// Why a buffer keeps its layout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Obstacle {
    CopiedInBulk,
    FaultyAccess,
    ClampedIndex,
    NoGain,
}

impl Obstacle {
    pub(crate) fn describe(self, binding: &Binding) -> String {
        let name = code(&binding.name);
        match self {
            Self::CopiedInBulk => format!("{name} is copied in bulk, which fixes its layout"),
            Self::FaultyAccess => format!("an access to {name} is out of bounds or misaligned"),
            Self::ClampedIndex => format!("{name} is clamped, and an index may run past its end"),
            Self::NoGain => format!("no pad or swizzle that fits helps {name} much"),
        }
    }
}

/// The proof that remapping each whole index keeps the results.
pub(crate) struct Safety {
    pub(super) binding: BindingId,
    /// How many of the last subscripts provably stay within their extents, up to two.
    pub(super) bounded_subscripts: usize,
}

impl Safety {
    /// `audit` is of this buffer alone.
    pub(super) fn prove(
        descriptor: &KernelDescriptor,
        id: BindingId,
        audit: &KernelAudit,
    ) -> Result<Self, Obstacle> {
        let is_seen_whole = descriptor.ops.iter().any(|op| match op.kind {
            OpKind::IndirectDispatch { binding, .. } => binding == id,
            OpKind::BulkCopy { destination, source, .. } => [destination, source].contains(&id),
            _ => false,
        });
        if is_seen_whole {
            return Err(Obstacle::CopiedInBulk);
        }
        let is_fault = |code| matches!(code, Code::OutOfBounds | Code::MisalignedVector);
        if audit.findings.iter().any(|it| is_fault(it.code)) {
            return Err(Obstacle::FaultyAccess);
        }
        let (binding, accesses) = (&descriptor.bindings[id], uses(descriptor, id));
        let mut prover = None;
        // `subscript` counts from the last. Without one, the whole index is meant.
        let mut stays_below = |subscript: Option<usize>, extent: u64| {
            let prover = prover
                .get_or_insert_with(|| Prover::new(descriptor, audit.target, FxHashMap::default()));
            accesses.iter().all(|&(op, position, access)| {
                let width = access.elements(binding.element).filter(|_| subscript != Some(1));
                let starts = (extent + 1).saturating_sub(width.unwrap_or(1).into());
                prover.never(op, |terms, site| {
                    let place = &site.places[position];
                    let own = subscript.map(|it| place.subscripts[place.subscripts.len() - 1 - it]);
                    terms.outside(own.unwrap_or(place.index), Some(starts))
                })
            })
        };
        if binding.clamped && !binding.element_count().is_some_and(|size| stays_below(None, size)) {
            return Err(Obstacle::ClampedIndex);
        }
        let inner = binding.inner_extents.iter().rev().take(2).enumerate();
        let bounded = inner.take_while(|&(position, &extent)| stays_below(Some(position), extent));
        Ok(Self { binding: id, bounded_subscripts: bounded.count() })
    }

    /// Whether a pad after `every` elements is no more than a larger last extent.
    pub(super) fn widens_rows(&self, binding: &Binding, every: u64) -> bool {
        binding.inner_extents.last() == Some(&every) && self.bounded_subscripts > 0
    }
}
