//! Layout fixes: a one-to-one remapping of a shared buffer's indices, applied to every access of
//! that buffer and to nothing else.

mod candidates;
mod pitch;
mod requests;
mod spelling;

use warpsight_syntax::descriptor::{Access, BindingId, KernelDescriptor, OpId, OpKind};

use super::{Draft, FixKind, Offer};
use crate::audit::{Code, Figures, KernelAudit};
use crate::wording::code;
use spelling::Speller;

/// How many of the most promising layouts of one kind are written out and audited.
const TRIALS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// `by` unused elements after every `every`.
    Pad { every: u64, by: u64 },
    /// `index ^ (index >> shift & mask)`
    Swizzle { shift: u32, mask: u64 },
}

impl Layout {
    fn place(self, index: u64) -> u64 {
        match self {
            Self::Pad { every, by } => index.wrapping_add((index / every).wrapping_mul(by)),
            Self::Swizzle { shift, mask } => index ^ (index >> shift & mask),
        }
    }
}

/// One access of the buffer: its op, its position among the op's accesses, and itself.
type Use<'a> = (OpId, usize, &'a Access);

fn uses(descriptor: &KernelDescriptor, binding: BindingId) -> Vec<Use<'_>> {
    let of_op = |op: OpId| {
        descriptor.ops[op]
            .kind
            .accesses()
            .into_iter()
            .enumerate()
            .map(move |(position, it)| (op, position, it))
    };
    descriptor
        .walk(KernelDescriptor::ENTRY)
        .flat_map(of_op)
        .filter(|it| it.2.binding == binding)
        .collect()
}

/// A layout that has been written out and found better.
pub(super) struct Relayout<'a> {
    pub draft: Draft<'a>,
    pub audit: KernelAudit,
    action: String,
}

pub(crate) fn offer(draft: &Draft<'_>, binding: BindingId) -> Offer {
    // Past the default limit, a kernel launches only if the host asks for more.
    let limits = [draft.target.default_shared_bytes, draft.target.max_shared_bytes];
    let limit = limits
        .into_iter()
        .find(|&limit| draft.shared_bytes() <= limit)
        .unwrap_or(draft.shared_bytes());
    let before = draft.audit(binding);
    let fixes = search(draft, binding, &before, limit)?.into_iter().map(|found| {
        let outcome = match worst_ways(&found.audit) < worst_ways(&before) {
            true => format!("{} -> {}", outcome(&before), outcome(&found.audit)),
            false => format!(
                "still {}, {:.0} -> {:.0} excess wavefronts",
                outcome(&before),
                excess(&before),
                excess(&found.audit)
            ),
        };
        draft.fix(&found.draft, FixKind::Layout, &found.action, &outcome)
    });
    Ok(fixes.collect())
}

/// The pad and the swizzle if both cure the buffer, preferred first. Otherwise the one that helps most.
pub(super) fn search<'a>(
    draft: &Draft<'a>,
    binding: BindingId,
    before: &KernelAudit,
    limit: u64,
) -> Result<Vec<Relayout<'a>>, String> {
    draft.require_no_errors()?;
    let descriptor = draft.descriptor();
    let name = code(&descriptor.bindings[binding].name);
    let is_seen_whole = descriptor.ops.iter().any(|op| match op.kind {
        OpKind::IndirectDispatch { binding: read, .. } => read == binding,
        OpKind::BulkCopy { destination, source, .. } => [destination, source].contains(&binding),
        _ => false,
    });
    if is_seen_whole {
        return Err(format!("{name} is copied in bulk, which fixes its layout"));
    }
    if before
        .findings
        .iter()
        .any(|it| matches!(it.code, Code::OutOfBounds | Code::MisalignedVector))
    {
        return Err(format!("an access to {name} is out of bounds or misaligned"));
    }
    let speller = Speller::new(draft, binding)?;
    let sample = requests::Sample::new(&draft.launched(), draft.target, before);
    let families = [
        candidates::pads(descriptor, binding, draft.target, limit - draft.shared_bytes()),
        candidates::swizzles(descriptor, binding, draft.target),
    ];
    let found = families.into_iter().filter_map(|family| {
        sample.best(family, TRIALS).into_iter().find_map(|layout| {
            let (draft, action) =
                speller.write(layout).filter(|(it, _)| it.shared_bytes() <= limit)?;
            let audit = draft.audit(binding);
            (improves(&audit, before) && is_worthwhile(&audit, before)).then_some(Relayout {
                draft,
                audit,
                action,
            })
        })
    });
    let mut found: Vec<Relayout<'a>> = found.collect();
    let edit_size = |it: &Relayout<'_>| {
        super::edits_between(&draft.text, &it.draft.text)
            .iter()
            .map(|edit| edit.text.len())
            .sum::<usize>()
    };
    found.sort_by_cached_key(|it| {
        (worst_ways(&it.audit) > 1, draft.lost_occupancy(&it.draft).is_some(), edit_size(it))
    });
    if let [first, second] = &found[..]
        && worst_ways(&second.audit) > 1
    {
        let second_is_better =
            worst_ways(&first.audit) > 1 && improves(&second.audit, &first.audit);
        found.remove(usize::from(!second_is_better));
    }
    if found.is_empty() {
        return Err(format!("no pad or swizzle that fits helps {name} much"));
    }
    Ok(found)
}

fn figures(audit: &KernelAudit) -> impl Iterator<Item = &Figures> + Clone {
    audit.accesses.iter().filter_map(|access| access.figures.as_ref())
}

pub(super) fn worst_ways(audit: &KernelAudit) -> u32 {
    figures(audit).map(|figures| figures.ways).max().unwrap_or(1)
}

fn outcome(audit: &KernelAudit) -> String {
    match worst_ways(audit) {
        1 => "conflict-free".into(),
        ways => format!("{ways}-way"),
    }
}

fn excess(audit: &KernelAudit) -> f64 {
    figures(audit).map(Figures::excess).sum()
}

/// A slight gain does not repay a harder index, and would pile one remapping on another.
fn is_worthwhile(after: &KernelAudit, before: &KernelAudit) -> bool {
    worst_ways(after) < worst_ways(before) || excess(after) * 2.0 <= excess(before)
}

/// Fewer wavefronts, with no worse conflict, no new fault, and no conflict merely hidden.
fn improves(after: &KernelAudit, before: &KernelAudit) -> bool {
    let faults = |audit: &KernelAudit| {
        audit.findings.iter().filter(|it| it.code != Code::BankConflict).count()
    };
    if after
        .accesses
        .iter()
        .zip(&before.accesses)
        .any(|(new, old)| new.figures.is_some() != old.figures.is_some())
        || faults(after) > faults(before)
        || worst_ways(after) > worst_ways(before)
    {
        return false;
    }
    let total = |audit| figures(audit).map(|it| Some(it.totals?.actual)).sum::<Option<f64>>();
    match (total(after), total(before)) {
        // Sums of fractions of a grid may differ in their last bits alone.
        (Some(new), Some(old)) => new < old * (1.0 - 1e-9),
        // With no count of how often each access runs, none may get worse.
        _ => {
            let changes =
                figures(after).zip(figures(before)).map(|(new, old)| new.largest.cmp(&old.largest));
            changes.clone().all(|it| it.is_le()) && changes.clone().any(|it| it.is_lt())
        }
    }
}
