//! What layouts would do for one compiled kernel, so that several kernels can agree on one.

use warpsight_syntax::descriptor::{BindingId, KernelDescriptor};

use super::candidates::Bounds;
use super::requests::{Sample, Source, Width};
use super::{Family, Layout, rough_trace, shared_limit};
use crate::audit::KernelAudit;
use crate::fix::Medium;
use crate::fix::rewrite::Program;

/// Of a buffer of bytes.
pub(crate) struct Forecast {
    program: Program,
    binding: BindingId,
    /// The widest access, after the assembler has merged them.
    widest: u64,
    merged: Sample,
    /// For a layout that parts the merged accesses.
    parted: Sample,
}

impl Forecast {
    /// `audit` is of this buffer alone.
    pub(crate) fn new(launched: KernelDescriptor, binding: BindingId, audit: &KernelAudit) -> Self {
        let trace = &rough_trace(&launched, binding, audit.target);
        let source = Source { descriptor: &launched, trace, op: &|op| op };
        let [merged, parted] =
            [Width::Merged, Width::AsWritten].map(|it| Sample::new(source, audit, it));
        let mut program = Program::new(launched, audit.target);
        program.is_target_declared = true;
        let widest = audit.accesses.iter().filter_map(|it| it.bytes).max().unwrap_or(1).into();
        Self { program, binding, widest, merged, parted }
    }

    /// The most shared memory with which the kernel still launches.
    pub(crate) fn limit(&self) -> u64 {
        shared_limit(&self.program)
    }

    /// The best `count` of the layouts that `is_writable` lets pass, both of those that keep the
    /// merged accesses whole and of the rest. None splits an aligned run of `whole` bytes.
    pub(crate) fn best(
        &self,
        family: Family,
        (whole, row): (u32, Option<u64>),
        is_writable: impl Fn(Layout) -> bool,
        count: usize,
    ) -> Vec<Layout> {
        let room = self.limit() - self.program.shared_bytes();
        let bounds = Bounds { room, whole, rows: row.as_slice() };
        let all = family.layouts(&self.program, self.binding, self.program.target, bounds);
        let (keeping, parting) =
            all.into_iter().filter(|it| is_writable(*it)).partition(|it| self.keeps_merged(*it));
        let keeping = self.merged.ranked(keeping).take(count);
        keeping.chain(self.parted.ranked(parting).take(count)).collect()
    }

    fn keeps_merged(&self, layout: Layout) -> bool {
        layout.in_elements(self.widest.next_power_of_two()).is_some()
    }

    /// The most ways that a layout leaves, and its wavefronts as a share of the present ones.
    /// `None` if either would rise.
    pub(crate) fn under(&self, layout: Layout) -> Option<(u32, f64)> {
        let is_kept = self.keeps_merged(layout) || matches!(layout, Layout::Pad { by: 0, .. });
        let sample = if is_kept { &self.merged } else { &self.parted };
        let (ways, excess) = sample.under(layout, self.merged.ways())?;
        let (after, before) = (sample.ideal() + excess, self.merged.ideal() + self.merged.excess);
        // Sums of shares may differ in their last bits alone.
        let share = if before > 0.0 { f64::from((after / before) as f32) } else { 1.0 };
        (share <= 1.0).then_some((ways, share))
    }
}
