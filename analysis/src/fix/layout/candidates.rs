//! The layouts worth trying, simplest first. Each keeps wide accesses whole and aligned.

use warpsight_syntax::descriptor::{Binding, BindingId, KernelDescriptor};

use super::{Layout, uses};
use crate::Target;

/// A swizzle's key changes at least once in `1 << MOST_ROW_BITS` rows, as a warp spans no more.
const MOST_ROW_BITS: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Pads,
    Swizzles,
}

#[derive(Clone, Copy)]
pub(super) struct Bounds<'a> {
    /// The bytes that a layout may add.
    pub room: u64,
    /// It may split no aligned run of this many bytes.
    pub whole: u32,
    /// The lengths that the buffer's rows may have, in elements.
    pub rows: &'a [u64],
}

impl Family {
    pub(super) const ALL: [Self; 2] = [Self::Pads, Self::Swizzles];

    pub(super) fn layouts(
        self,
        descriptor: &KernelDescriptor,
        id: BindingId,
        target: Target,
        Bounds { room, whole, rows }: Bounds<'_>,
    ) -> Vec<Layout> {
        geometry(descriptor, id, target, whole).map_or(Vec::new(), |geometry| match self {
            Self::Pads => pads(&descriptor.bindings[id], geometry, room, rows),
            Self::Swizzles => swizzles(&descriptor.bindings[id], geometry, rows),
        })
    }
}

/// A buffer's measures, in elements.
struct Geometry {
    /// No layout may split a run of this many: the widest access.
    widest: u64,
    /// That, and at least a word, since to move less changes no bank.
    granule: u64,
    /// One turn of the banks.
    turn: u64,
}

fn geometry(
    descriptor: &KernelDescriptor,
    binding: BindingId,
    target: Target,
    whole: u32,
) -> Option<Geometry> {
    let element = descriptor.bindings[binding].element.bytes()?;
    let mut widest = whole.max(1).div_ceil(element);
    for (_, _, access) in uses(descriptor, binding) {
        let elements = access.elements(descriptor.bindings[binding].element)?;
        // Only a power of two is aligned to its size, and so stays within a granule.
        widest = widest.max(elements.is_power_of_two().then_some(elements)?);
    }
    let turn = (4 * target.service(4, true).banks).div_ceil(element);
    let [widest, granule] =
        [widest, widest.max(4u32.div_ceil(element))].map(|it| it.next_power_of_two().into());
    Some(Geometry { widest, granule, turn: turn.into() })
}

fn pads(
    binding: &Binding,
    Geometry { widest, granule, turn }: Geometry,
    room: u64,
    own: &[u64],
) -> Vec<Layout> {
    // A run-time size is for the host to change.
    let (Some(size), Some(element)) = (binding.element_count(), binding.element.bytes()) else {
        return Vec::new();
    };
    // The kernel's own row lengths make the edits that a person would. Turns of the banks always work.
    let general =
        (0..8).map(|doublings| turn << doublings).filter(|every| !own.contains(every)).collect();
    let family = |everies: Vec<u64>| {
        let usable = everies
            .into_iter()
            .filter(|&every| every > 1 && every < size && every.is_multiple_of(widest));
        let pads = usable.flat_map(|every| {
            // A row of 33 halves becomes whole words, as any other stays.
            (granule - every % granule..turn)
                .step_by(granule as usize)
                .map(move |by| (size.div_ceil(every).saturating_mul(by), every, by))
        });
        let mut pads: Vec<_> =
            pads.filter(|(extra, ..)| extra.saturating_mul(element.into()) <= room).collect();
        pads.sort_unstable();
        pads.into_iter().map(|(_, every, by)| Layout::Pad { every, by })
    };
    family(own.to_vec()).chain(family(general)).collect()
}

/// A swizzle reorders elements within aligned runs, so the buffer must be whole runs.
fn swizzles(binding: &Binding, geometry: Geometry, rows: &[u64]) -> Vec<Layout> {
    let (size, Geometry { granule, turn, .. }) = (binding.element_count(), geometry);
    let top = turn
        .next_power_of_two()
        .ilog2()
        .min(size.unwrap_or(binding.row_elements()).trailing_zeros());
    let index_bits = size.map_or(16, |size| size.next_power_of_two().ilog2()).min(20);
    let columns = binding.inner_extents.last().copied().unwrap_or(1);
    let mut swizzles = Vec::new();
    for low in granule.ilog2()..top {
        for high in low + 1..=top {
            let mask = (1u64 << high) - (1 << low);
            let by_bits = (1..index_bits.saturating_sub(low)).map(|shift| 1 << shift);
            // No bits of the index tell rows of 24 or 48 apart.
            let own = rows.iter().filter(|it| (1..1 << index_bits).contains(*it));
            let uneven = own.filter(|it| !it.is_power_of_two() && it.trailing_zeros() >= high);
            let by_rows = uneven.flat_map(|row| (0..MOST_ROW_BITS).map(move |it| row << it >> low));
            for every in by_bits.chain(by_rows) {
                // A key that is all row and changes only the column leaves the buffer's shape alone.
                let is_tangled = Layout::Swizzle { every, mask }.row_key(columns).is_none();
                swizzles.push((is_tangled, !every.is_power_of_two(), high - low, every, mask));
            }
        }
    }
    swizzles.sort_unstable();
    swizzles.dedup();
    swizzles.into_iter().map(|(.., every, mask)| Layout::Swizzle { every, mask }).collect()
}
