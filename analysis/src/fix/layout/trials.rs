//! Writes out the layouts that do best on a sample of requests, and audits them.

use warpsight_syntax::descriptor::BindingId;

use super::candidates::Bounds;
use super::pitch;
use super::requests::{Sample, Source, Width};
use super::{Family, Obstacle, Relay, Relayout, Safety, Waste, improves, rough_trace, worst_ways};
use crate::audit::KernelAudit;
use crate::facts::Facts;

/// How many of the most promising layouts of one family are tried.
pub(super) const TRIALS: usize = 4;

pub(super) struct Trials<'a, M> {
    medium: &'a M,
    /// Of the buffer alone.
    before: &'a KernelAudit,
    /// On the kernel's shared memory, in bytes.
    limit: u64,
    safety: Safety,
    sample: Sample,
    /// The lengths that the buffer's rows may have.
    rows: Vec<u64>,
}

impl<'a, M: Relay> Trials<'a, M> {
    pub(super) fn new(
        medium: &'a M,
        binding: BindingId,
        before: &'a KernelAudit,
        limit: u64,
    ) -> Result<Self, Obstacle> {
        let safety = Safety::prove(medium, binding, before)?;
        let (descriptor, target) = (&*medium.launched(), medium.target());
        let trace = &rough_trace(descriptor, binding, target);
        let sample = Sample::new(Source { descriptor, trace, op: &|op| op }, before, Width::Merged);
        let rows = pitch::written(&Facts::new(descriptor), binding);
        Ok(Self { medium, before, limit, safety, sample, rows })
    }

    /// Leaves out the layouts that help too little.
    pub(super) fn best(&self, family: Family) -> Option<Relayout<M>> {
        let Self { medium, before, limit, safety, sample, rows } = self;
        let (descriptor, binding, target) = (&*medium.launched(), safety.binding, medium.target());
        let bounds = Bounds { room: limit - medium.shared_bytes(), whole: 0, rows };
        let layouts = family.layouts(descriptor, binding, target, bounds);
        let ways = worst_ways(before);
        let ranked = sample.ranked(layouts).take(TRIALS);
        let mut promising = ranked.filter(|&layout| sample.is_promising(layout, ways));
        promising.find_map(|layout| {
            let (relaid, action) =
                medium.relaid(safety, layout).filter(|(it, _)| it.shared_bytes() <= *limit)?;
            let audit = relaid.audit(binding);
            let is_better =
                improves(&audit, before) && Waste::of(&audit).is_well_below(Waste::of(before));
            is_better.then_some(Relayout { relaid, audit, action })
        })
    }
}

#[cfg(test)]
mod tests {
    use warpsight_syntax::kir::SourceFile;

    use super::*;
    use crate::Target;
    use crate::fix::Medium;
    use crate::fix::layout::{Layout, shared_limit};
    use crate::fix::rewrite::Program;

    #[test]
    fn layouts_for_a_byte_buffer_keep_wide_accesses_aligned() {
        for (shape, names, by) in [("f32", "%a", 4), ("v4.f32", "%a, %b, %c, %d", 16)] {
            let file = SourceFile::new(&format!(
                "kernel k workgroup(32) {{
                   shared tile: u8[4096]
                   store.f32 tile[u64(local_id.x) * 4], 1.0
                   {names} = load.{shape} tile[u64(local_id.x) * 128]
                 }}"
            ));
            let descriptor = &file.kernels().next().unwrap().1.descriptor;
            let (target, binding) = (Target::default(), BindingId::new(0));
            let program = Program::new(descriptor.clone(), target);
            let before = program.audit(binding);
            let trials = Trials::new(&program, binding, &before, shared_limit(&program)).unwrap();
            let found = Family::ALL.map(|it| trials.best(it).expect("both kinds cure it"));
            assert_eq!(found[0].action, format!("Pad `tile` with {by} elements after every 128"));
            for it in &found {
                assert!(it.audit.accesses.len() == 2 && it.audit.findings.is_empty());
            }
            let bounds = Bounds { room: 0, whole: 0, rows: &[] };
            let swizzles = Family::Swizzles.layouts(descriptor, binding, target, bounds);
            assert!(!swizzles.is_empty());
            for swizzle in swizzles {
                assert!(matches!(swizzle, Layout::Swizzle { mask, .. } if mask % by == 0));
            }
        }
    }
}
