//! Proves that a buffer's rows can be moved apart without changing what the kernel computes.

use warpsight_syntax::descriptor::{Access, BindingId, KernelDescriptor, OpKind};

use crate::Target;
use crate::engine::scenario::Scenario;
use crate::engine::search::{Budget, Coverage, Query, Verdict, View, search};
use crate::engine::term::{TermId, Terms, Traits};
use crate::engine::trace::{Guard, Trace};

/// Whether every access keeps within the row that it names, for every value of the parameters,
/// and nothing else depends on the buffer's shape.
pub(super) fn are_separable(
    descriptor: &KernelDescriptor,
    binding: BindingId,
    target: Target,
) -> bool {
    let sees_shape = descriptor.ops.iter().any(|op| match op.kind {
        OpKind::Length(measured) | OpKind::IndirectDispatch { binding: measured, .. } => {
            measured == binding
        }
        OpKind::BulkCopy { destination, source, .. } => [destination, source].contains(&binding),
        _ => false,
    });
    // Which element a clamp lands on depends on the shape too.
    if sees_shape || descriptor.bindings[binding].clamped {
        return false;
    }
    let mut general = descriptor.clone();
    general.parameters.iter_mut().for_each(|parameter| parameter.value = None);
    let Trace { mut terms, sites } = Trace::new(&general, target.warp_size);
    let mut budget = Budget::default();
    general.ops.iter_enumerated().all(|(id, op)| {
        let sites = sites.get(&id).map_or(&[][..], Vec::as_slice);
        let mut accesses =
            op.kind.accesses().into_iter().enumerate().filter(|it| it.1.binding == binding);
        accesses.all(|(position, access)| {
            let Some(starts) = starts_within_row(&general, access) else { return false };
            sites.iter().all(|site| {
                let column = site.places[position].subscripts[access.subscripts.len() - 1];
                is_below(&mut terms, &mut budget, &site.guard, column, starts, sites.len())
            })
        })
    })
}

/// How many columns the access can start at without running into the next row.
fn starts_within_row(descriptor: &KernelDescriptor, access: &Access) -> Option<u64> {
    let binding = &descriptor.bindings[access.binding];
    let width = access.bytes()?.div_ceil(binding.element.bytes()?);
    Some((binding.inner_extents.last()? + 1).saturating_sub(width.into()))
}

/// Whether `0 <= value < limit` wherever `guard` holds.
fn is_below(
    terms: &mut Terms,
    budget: &mut Budget,
    guard: &Guard,
    value: TermId,
    limit: u64,
    siblings: usize,
) -> bool {
    terms.outside(value, Some(limit)).into_iter().all(|violation| {
        let mut guard = guard.clone();
        guard.require(terms, violation);
        let query =
            Query { terms, guard: &guard, watched: &[], scenario: Scenario::FREE, siblings };
        guard.is_dead()
            || !guard.has(terms, Traits::GUESSED)
                && search(&query, budget, &mut |_: &View<'_>| Verdict::Stop).coverage
                    == Coverage::Full
    })
}
