//! The changes that suit every instance and launch of an array's kernels.

use super::User;
use super::manner::Manner;
use crate::audit::AccessReport;
use crate::fix::layout::{Family, Layout, RowKey, run};

/// So many of the most wasteful kernels each propose so many layouts.
const PROPOSERS: usize = 4;
const PROPOSALS: usize = 24;

/// A layout as it is written: in elements, and for rows of any length.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Change {
    Widen(u64),
    /// Only rows of an even length grow, by one.
    WidenToOdd,
    Column(RowKey),
    Index(Layout),
}

impl Change {
    fn of(layout: Layout, manner: &Manner, user: &User<'_>) -> Option<Self> {
        let (layout, row) = (layout.in_elements(user.sizes.element_bytes)?, user.sizes.row);
        match (manner, layout) {
            (Manner::Index(_), _) => Some(Self::Index(layout)),
            (_, Layout::Pad { every, by }) => (Some(every) == row).then_some(Self::Widen(by)),
            (_, Layout::Swizzle { .. }) => layout.row_key(row?).map(Self::Column),
        }
    }

    /// What it does to the bytes of one kernel's buffer. `None` if that would split an access,
    /// misalign one, or move one past the end.
    pub(super) fn layout(self, user: &User<'_>) -> Option<Layout> {
        let (row, size) = (user.sizes.row, user.bytes);
        let layout = match self {
            Self::Widen(by) => Layout::Pad { every: row?, by },
            Self::WidenToOdd => Layout::Pad { every: row?, by: 1 - row? % 2 },
            Self::Column(key) => key.layout(row?)?,
            Self::Index(layout) => layout,
        };
        let layout = layout.in_bytes(user.sizes.element_bytes)?;
        let fits = match layout {
            Layout::Swizzle { mask, .. } => size.is_multiple_of(run(mask)),
            Layout::Pad { .. } => (layout.apply(size) - size).is_multiple_of(user.step),
        };
        layout.in_elements(user.sizes.widest.into()).filter(|_| fits).and(Some(layout))
    }
}

/// Those that are forecast to help some kernel and harm none, the best first. Each comes with
/// whether it may leave no conflict.
pub(super) fn changes(manner: &Manner, users: &[User<'_>]) -> Vec<(Change, bool)> {
    let mut proposers: Vec<_> = users.iter().filter(|it| it.waste().ways > 1).collect();
    proposers.sort_by(|a, b| b.waste().excess.total_cmp(&a.waste().excess));
    let mut changes = Vec::new();
    for user in proposers.iter().take(PROPOSERS) {
        let bounds = (user.sizes.widest, user.sizes.row.map(|it| it * user.sizes.element_bytes));
        let change = |layout| Change::of(layout, manner, user);
        let best =
            user.forecast.best(manner.family(), bounds, |it| change(it).is_some(), PROPOSALS);
        for change in best.into_iter().filter_map(change) {
            changes.extend((!changes.contains(&change)).then_some(change));
        }
    }
    if manner.family() == Family::Pads && users.iter().any(|it| it.sizes.row != users[0].sizes.row)
    {
        changes.push(Change::WidenToOdd);
    }
    let scored = changes.into_iter().filter_map(|change| {
        let (mut ways, mut wavefronts, mut helps) = (0, 0.0, false);
        for user in users {
            let (own, share) = user.forecast.under(change.layout(user)?)?;
            helps |= own < user.waste().ways || share < 0.9;
            (ways, wavefronts) = (ways + own, wavefronts + share);
        }
        // A cure is worth a few more wavefronts, since it leaves nothing to warn of.
        helps.then_some((ways as usize > users.len(), wavefronts, change))
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let cures = scored.iter().filter(|it| !it.0).count();
    let mut changes: Vec<_> = scored.into_iter().map(|it| (it.2, !it.0)).collect();
    // nvcc joins the accesses of an aligned array, and parts them again once a pad unaligns its rows.
    // No sample shows that, so the least pad is simply tried.
    let is_joined = |user: &&User<'_>| {
        let written =
            |it: &AccessReport| user.kernel.descriptor.ops[it.op].kind.accesses()[0].bytes();
        user.audit.accesses.iter().any(|it| written(it) > Some(user.sizes.widest))
    };
    let least = users.iter().find(is_joined).map(|it| {
        Change::Widen(u64::from(it.sizes.widest.max(4)).div_ceil(it.sizes.element_bytes))
    });
    if let Some(least) = least.filter(|it| {
        matches!(manner, Manner::Extent | Manner::Pitch(_))
            && users.iter().all(|user| it.layout(user).is_some())
    }) {
        changes.insert(cures.min(1), (least, true));
    }
    changes
}
