//! The part of a buffer that one group reads, as a box of rows and columns.

use std::collections::BTreeSet;
use std::ops::Range;

use warpsight_syntax::descriptor::{Binding, KernelDescriptor, OpId, OpKind};

use super::polynomial::{Polynomial, TYPICAL_GROUP};
use crate::Target;

/// A load whose index has been taken apart.
pub(super) struct Load {
    pub op: OpId,
    pub index: Polynomial,
    /// The elements that each lane reads.
    pub width: i64,
    /// The sectors that a group spends on it, and the elements that it reads.
    pub sectors: f64,
    pub reads: f64,
}

/// The element in `row` and `column` is the buffer's `origin + row * pitch + column`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tile {
    pub(super) origin: Polynomial,
    pub(super) pitch: Polynomial,
    pub(super) rows: u64,
    pub(super) columns: u64,
    /// The loads that it serves, each with its row and column.
    pub(super) loads: Vec<(OpId, Polynomial, Polynomial)>,
    /// The sectors that a group spends on those loads, and would spend on the fill.
    pub(super) sectors_before: f64,
    pub(super) sectors_after: f64,
    /// How often an element is read, on average.
    pub(super) reuse: f64,
    /// That its loads stay within it is only hoped.
    pub(super) needs_proof: bool,
}

/// A tile of more elements than this fits on no GPU, and is not costed.
const MAX_ELEMENTS: u64 = 1 << 18;

impl Tile {
    /// The tile for the `loads` that lie a whole number of rows and columns from `anchor`. A pitch
    /// of zero makes one row.
    pub(super) fn around(
        anchor: &Load,
        pitch: &Polynomial,
        loads: &[Load],
        element_bytes: u32,
        target: Target,
    ) -> Option<Self> {
        let origin = anchor.index.uniform_part();
        let served: Vec<_> = loads
            .iter()
            .filter_map(|load| Some((load, coordinates(&load.index.plus(-1, &origin), pitch)?)))
            .collect();
        let (mut top, mut bottom, mut left, mut right) = (i64::MAX, i64::MIN, i64::MAX, i64::MIN);
        for (load, (row, column)) in &served {
            let (rows, columns) = (row.range()?, column.range()?);
            (top, bottom) = (top.min(rows.0), bottom.max(rows.1));
            (left, right) = (left.min(columns.0), right.max(columns.1 + load.width - 1));
        }
        // Wide loads must stay aligned, and the widest is the one to start from.
        let (widest, (_, column)) = served.iter().max_by_key(|(load, _)| load.width)?;
        left -= (left - column.constant()).rem_euclid(widest.width);
        let (rows, columns) = (
            (bottom - top + 1) as u64,
            ((right - left + 1) as u64).next_multiple_of(widest.width as u64),
        );

        // A compiler reads an address once, however often it is written.
        let mut seen = BTreeSet::new();
        let distinct: Vec<&Load> =
            served.iter().map(|it| it.0).filter(|load| seen.insert(&load.index)).collect();
        let shifted = |it: &Polynomial, by: i64| it.plus(-1, &Polynomial::number(by));
        let mut tile = Self {
            origin: origin.plus(top, pitch).plus(1, &Polynomial::number(left)),
            pitch: pitch.clone(),
            rows,
            columns,
            loads: served
                .iter()
                .map(|(load, (row, column))| (load.op, shifted(row, top), shifted(column, left)))
                .collect(),
            sectors_before: distinct.iter().map(|load| load.sectors).sum(),
            sectors_after: f64::INFINITY,
            needs_proof: false,
            reuse: distinct.iter().map(|load| load.reads).sum::<f64>() / (rows * columns) as f64,
        };
        if tile.elements() <= MAX_ELEMENTS {
            tile.sectors_after =
                tile.fill_sectors(TYPICAL_GROUP, i64::MIN..i64::MAX, element_bytes, target);
        }
        Some(tile)
    }

    pub(super) fn elements(&self) -> u64 {
        self.rows * self.columns
    }

    /// The first top-level op that needs it, or that lets a thread leave before the barrier.
    pub(super) fn first_dependent(&self, descriptor: &KernelDescriptor) -> Option<OpId> {
        let matters = |op: OpId| {
            matches!(descriptor.ops[op].kind, OpKind::Return | OpKind::Trap { .. })
                || self.loads.iter().any(|load| load.0 == op)
        };
        descriptor.blocks[KernelDescriptor::ENTRY].iter().copied().find(|&op| {
            let mut blocks = descriptor.ops[op].kind.blocks().into_iter();
            matters(op) || blocks.any(|block| descriptor.walk(block).any(matters))
        })
    }

    /// Whether the fill must check its index. One below zero wraps, and fails the same test as one
    /// past the end.
    pub(super) fn may_overrun(&self, source: &Binding) -> bool {
        let last_row = self.origin.plus(self.rows as i64 - 1, &self.pitch);
        let is_inside = [&self.origin, &last_row].into_iter().all(|row| {
            let start = row.as_number().filter(|&start| start >= 0);
            let end = start.map(|start| start as u64 + self.columns).filter(|&end| end <= 1 << 30);
            end.zip(source.element_count()).is_some_and(|(end, size)| end <= size)
        });
        !is_inside && !source.clamped
    }

    pub(super) fn saving(&self) -> f64 {
        self.sectors_before - self.sectors_after
    }

    /// In a small grid the groups at the edges count, since their fill stops at the buffer's end.
    pub(super) fn average_over(
        &mut self,
        grid: [u32; 3],
        size: u64,
        element_bytes: u32,
        target: Target,
    ) {
        const FEW_GROUPS: u32 = 16;
        let count = grid.iter().fold(1u32, |count, &extent| count.saturating_mul(extent));
        if count <= FEW_GROUPS && self.elements() <= MAX_ELEMENTS {
            let groups =
                (0..count).map(|it| [it % grid[0], it / grid[0] % grid[1], it / grid[0] / grid[1]]);
            let sectors =
                groups.map(|group| self.fill_sectors(group, 0..size as i64, element_bytes, target));
            self.sectors_after = sectors.sum::<f64>() / f64::from(count);
        }
    }

    /// What `group` spends on copying the tile in order, a warp at a time.
    fn fill_sectors(
        &self,
        group: [u32; 3],
        inside: Range<i64>,
        element_bytes: u32,
        target: Target,
    ) -> f64 {
        let (origin, pitch) = (self.origin.in_group(group), self.pitch.typical());
        let (columns, lanes) = (self.columns as i64, i64::from(target.warp_size));
        let (mut sectors, mut last) = (0, None);
        for element in 0..self.elements() as i64 {
            let index = origin + element / columns * pitch + element % columns;
            let touched = Some((
                element / lanes,
                (index * i64::from(element_bytes)).div_euclid(target.sector_bytes.into()),
            ));
            if inside.contains(&index) && std::mem::replace(&mut last, touched) != touched {
                sectors += 1;
            }
        }
        f64::from(sectors)
    }
}

/// The row and column for which `offset` is `row * pitch + column`.
fn coordinates(offset: &Polynomial, pitch: &Polynomial) -> Option<(Polynomial, Polynomial)> {
    let (row, column) = offset.uniform_part().divide(pitch)?;
    let (mut row, mut column) = (Polynomial::number(row), Polynomial::number(column));
    for (atom, coefficient) in offset.local_parts()? {
        let (rows, columns) = coefficient.divide(pitch)?;
        let atom = Polynomial::atom(&atom.text, atom.extent, atom.formula);
        (row, column) = (row.plus(rows, &atom), column.plus(columns, &atom));
    }
    Some((row, column))
}
