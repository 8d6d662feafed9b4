//! Layout fixes: a one-to-one remapping of a shared buffer's indices, applied to every access of
//! that buffer and to nothing else.

mod candidates;
mod estimate;
mod forecast;
mod pitch;
mod remap;
mod requests;
mod safety;
mod spelling;
mod trials;

use warpsight_syntax::descriptor::{Access, BindingId, KernelDescriptor, OpId};

use super::{Draft, FixKind, Medium, Offer, foreign};
use crate::Target;
use crate::audit::{Code, Figures, KernelAudit, accesses_to};
use crate::engine::trace::{Effort, Purpose, Trace};
use crate::wording::{code, count};
pub(crate) use candidates::Family;
pub(crate) use estimate::{Rows, estimate};
pub(crate) use forecast::Forecast;
pub(crate) use pitch::written as row_lengths;
pub(crate) use safety::{Obstacle, Safety};
use trials::Trials;

/// What a buffer that is sized at launch is taken to hold, so that it can be padded.
pub(crate) const NOMINAL_BYTES: u64 = 1 << 15;

/// It counts in the buffer's elements, which in a byte buffer are bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// `by` unused elements after every `every`.
    Pad { every: u64, by: u64 },
    /// `index ^ (index / every & mask)`
    Swizzle { every: u64, mask: u64 },
}

/// A swizzle of rows and columns: `column ^ (row >> shift & mask)`. A negative shift is to the left.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RowKey {
    pub shift: i32,
    pub mask: u64,
}

impl RowKey {
    pub(crate) fn spelt(self, row: &str) -> String {
        let Self { shift, mask } = self;
        match shift {
            0 => format!("({row} & {mask})"),
            1.. => format!("(({row} >> {shift}) & {mask})"),
            _ => format!("(({row} << {}) & {mask})", -shift),
        }
    }

    /// The same for rows of this length, if they are whole runs.
    pub(crate) fn layout(self, columns: u64) -> Option<Layout> {
        let every = columns << self.shift.max(0) >> (-self.shift).max(0);
        columns.is_multiple_of(run(self.mask)).then_some(Layout::Swizzle { every, mask: self.mask })
    }
}

/// How many elements a swizzle with this mask reorders among themselves.
pub(crate) fn run(mask: u64) -> u64 {
    (mask + 1).next_power_of_two()
}

impl Layout {
    pub(crate) fn apply(self, index: u64) -> u64 {
        match self {
            Self::Pad { every, by } => index.wrapping_add((index / every).wrapping_mul(by)),
            // Hundreds of these are ranked, and a division is slow.
            Self::Swizzle { every, mask } if every.is_power_of_two() => {
                index ^ (index >> every.trailing_zeros() & mask)
            }
            Self::Swizzle { every, mask } => index ^ ((index / every) & mask),
        }
    }

    /// The new index, in `.kir` and in C alike.
    pub(crate) fn spelt(self, index: &str) -> String {
        match self {
            Self::Pad { every, by: 1 } => format!("{index} + {index} / {every}"),
            Self::Pad { every, by } => format!("{index} + {index} / {every} * {by}"),
            Self::Swizzle { every, mask } if every.is_power_of_two() => {
                format!("{index} ^ (({index} >> {}) & {mask})", every.ilog2())
            }
            Self::Swizzle { every, mask } => format!("{index} ^ (({index} / {every}) & {mask})"),
        }
    }

    /// A layout of bytes, counted in elements of this size, if it keeps them whole.
    pub(crate) fn in_elements(self, bytes: u64) -> Option<Self> {
        let whole = |it: u64| it.is_multiple_of(bytes).then_some(it / bytes);
        Some(match self {
            Self::Pad { every, by } => Self::Pad { every: whole(every)?, by: whole(by)? },
            Self::Swizzle { .. } if !bytes.is_power_of_two() => return None,
            Self::Swizzle { every, mask } => Self::Swizzle { every, mask: whole(mask)? },
        })
    }

    /// The reverse of [`Self::in_elements`].
    pub(crate) fn in_bytes(self, bytes: u64) -> Option<Self> {
        match self {
            Self::Pad { every, by } => Some(Self::Pad { every: every * bytes, by: by * bytes }),
            Self::Swizzle { every, mask } => {
                bytes.is_power_of_two().then_some(Self::Swizzle { every, mask: mask * bytes })
            }
        }
    }

    /// If it is a swizzle whose key comes from the row alone, and changes only the column.
    pub(crate) fn row_key(self, columns: u64) -> Option<RowKey> {
        let Self::Swizzle { every, mask } = self else { return None };
        let shift = every.trailing_zeros() as i32 - columns.trailing_zeros() as i32;
        let key = RowKey { shift, mask };
        (-shift <= mask.trailing_zeros() as i32 && key.layout(columns) == Some(self)).then_some(key)
    }

    /// What to call it where each whole index is remapped.
    pub(crate) fn action(self, name: &str) -> String {
        let name = code(name);
        match self {
            Self::Pad { every, by } => {
                format!("Pad {name} with {} after every {every}", count(by, "element"))
            }
            Self::Swizzle { .. } => format!("Swizzle {name}"),
        }
    }
}

/// A medium that a layout can be written into.
pub(crate) trait Relay: Medium {
    /// A copy with `layout`, and what to call that.
    fn relaid(&self, safety: &Safety, layout: Layout) -> Option<(Self, String)>;

    /// How much had to be written to make `relaid`.
    fn distance(&self, relaid: &Self) -> usize;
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
pub(crate) struct Relayout<M> {
    pub relaid: M,
    /// Of this buffer alone, with its accesses in their old order.
    pub audit: KernelAudit,
    pub action: String,
}

impl<M> Relayout<M> {
    pub(crate) fn outcome(&self, before: &KernelAudit) -> String {
        Waste::of(&self.audit).since(Waste::of(before))
    }
}

/// What the accesses of a buffer lose to conflicts.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Waste {
    pub ways: u32,
    pub excess: f64,
}

impl Waste {
    pub(crate) fn of(audit: &KernelAudit) -> Self {
        Self { ways: worst_ways(audit), excess: figures(audit).map(Figures::excess).sum() }
    }

    /// "32-way -> conflict-free"
    pub(crate) fn since(self, before: Self) -> String {
        match self.ways {
            1 => format!("{}-way -> conflict-free", before.ways),
            ways if ways < before.ways => format!("{}-way -> {ways}-way", before.ways),
            ways => format!(
                "still {ways}-way, {:.0} -> {:.0} excess wavefronts",
                before.excess, self.excess
            ),
        }
    }

    /// A slight gain does not repay a harder index, and would pile one remapping on another.
    pub(crate) fn is_well_below(self, before: Self) -> bool {
        self.ways < before.ways || self.excess * 2.0 <= before.excess
    }
}

pub(crate) fn offer(draft: &Draft<'_>, binding: BindingId) -> Offer {
    draft.require_no_errors()?;
    let before = draft.audit(binding);
    let found = search(draft, binding, &before)
        .map_err(|obstacle| obstacle.describe(&draft.descriptor().bindings[binding]))?;
    let fix =
        |it: &Relayout<_>| draft.fix(&it.relaid, FixKind::Layout, &it.action, &it.outcome(&before));
    Ok(found.iter().map(fix).collect())
}

/// The shared memory with which the kernel still launches wherever it does now. Past a target's
/// default limit, the host must ask for more.
pub(crate) fn shared_limit(medium: &impl Medium) -> u64 {
    let used = medium.shared_bytes();
    let limits = medium.targets().into_iter().map(|target| {
        let limits = [target.default_shared_bytes, target.max_shared_bytes];
        limits.into_iter().find(|&limit| used <= limit).unwrap_or(used)
    });
    limits.min().unwrap_or(used)
}

/// The layouts for a buffer of the user's, for the quick fix and the pass alike.
pub(crate) fn search<M: Relay>(
    medium: &M,
    binding: BindingId,
    before: &KernelAudit,
) -> Result<Vec<Relayout<M>>, Obstacle> {
    if foreign::has_unseen_accesses(medium.declared()) {
        return Err(Obstacle::ForeignCode);
    }
    search_private(medium, binding, before, shared_limit(medium))
}

/// For a buffer that no other code knows: the pad and the swizzle if both cure it, preferred first.
/// Otherwise the one that helps most.
pub(super) fn search_private<M: Relay>(
    medium: &M,
    binding: BindingId,
    before: &KernelAudit,
    limit: u64,
) -> Result<Vec<Relayout<M>>, Obstacle> {
    let trials = Trials::new(medium, binding, before, limit)?;
    let mut found: Vec<_> = Family::ALL.into_iter().filter_map(|it| trials.best(it)).collect();
    if found.is_empty() {
        return Err(Obstacle::NoGain);
    }
    found.sort_by_cached_key(|it| {
        let costs_occupancy = medium.lost_occupancy(&it.relaid).is_some();
        (worst_ways(&it.audit) > 1, costs_occupancy, medium.distance(&it.relaid))
    });
    if let [first, second] = &found[..]
        && worst_ways(&second.audit) > 1
    {
        let second_is_better =
            worst_ways(&first.audit) > 1 && improves(&second.audit, &first.audit);
        found.remove(usize::from(!second_is_better));
    }
    Ok(found)
}

/// Of one buffer's accesses, and close enough to rank its layouts.
fn rough_trace(descriptor: &KernelDescriptor, binding: BindingId, target: Target) -> Trace {
    let only = Some(&accesses_to(descriptor, |it| it == binding));
    let purpose = Purpose { only, effort: Effort::Rough, ..Purpose::default() };
    Trace::new(descriptor, target.warp_size, purpose)
}

/// The part of an audit that is about one buffer.
pub(crate) fn of_buffer(whole: &KernelAudit, id: BindingId) -> KernelAudit {
    KernelAudit {
        accesses: whole.accesses.iter().filter(|it| it.binding == id).cloned().collect(),
        findings: whole.findings.iter().filter(|it| it.binding == Some(id)).cloned().collect(),
        ..*whole
    }
}

fn figures(audit: &KernelAudit) -> impl Iterator<Item = &Figures> + Clone {
    audit.accesses.iter().filter_map(|access| access.figures.as_ref())
}

pub(crate) fn worst_ways(audit: &KernelAudit) -> u32 {
    figures(audit).map(|figures| figures.ways).max().unwrap_or(1)
}

/// The wavefronts of one block, if that is known for sure.
fn total(audit: &KernelAudit) -> Option<f64> {
    figures(audit).map(|it| Some(it.totals?.actual)).sum()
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
