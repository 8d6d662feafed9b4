//! Audits a kernel whose block has no stated shape.

use warpsight_syntax::descriptor::KernelDescriptor;
use warpsight_syntax::ptx::Entry;

use super::Compiled;
use crate::audit::{AccessReport, Anchor, Certainty, Code, KernelAudit, Note, audit_assuming};
use crate::{Settings, Target, spell_extents};

/// The shapes that people launch, the likeliest first, for one, two and three axes.
const ROWS: &[[u32; 3]] = &[[256, 1, 1], [32, 1, 1], [128, 1, 1], [1024, 1, 1]];
const PLANES: &[[u32; 3]] = &[[32, 8, 1], [16, 16, 1], [8, 8, 1], [32, 32, 1], [32, 1, 1]];
const BOXES: &[[u32; 3]] = &[[32, 4, 2], [8, 8, 4], [16, 4, 4], [4, 4, 4], [32, 1, 1]];

/// Never empty.
pub(super) fn plausible(entry: &Entry) -> Vec<[u32; 3]> {
    let is_used = |axis: usize| entry.reads_thread_id[axis] || entry.reads_thread_count[axis];
    let (usual, last_axis) = match (is_used(1), is_used(2)) {
        (_, true) => (BOXES, 2),
        (true, false) => (PLANES, 1),
        (false, false) => (ROWS, 0),
    };
    let Some((bound, _)) = entry.most_threads else { return usual.to_vec() };
    let threads = bound.iter().fold(1u32, |product, &extent| product.saturating_mul(extent));
    let most = threads.clamp(1, warpsight_syntax::MAX_WORKGROUP_THREADS);
    // People bound a launch by what they launch, so the shapes that fill the bound come first.
    let filling = usual.iter().filter_map(|&(mut shape)| {
        shape[last_axis] = 1;
        shape[last_axis] = most / shape.iter().product::<u32>();
        (shape[last_axis] > 0).then_some(shape)
    });
    let within = usual.iter().copied().filter(|shape| shape.iter().product::<u32>() <= most);
    let stated = Some(bound).filter(|it| threads == most && it[1] * it[2] > 1);
    let mut shapes = Vec::new();
    for shape in stated.into_iter().chain(filling).chain(within) {
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    }
    if shapes.is_empty() { vec![[most, 1, 1]] } else { shapes }
}

/// The figures for the first plausible shape. Only what every shape confirms is blamed.
pub(crate) fn audit_under_guess(
    launched: &KernelDescriptor,
    compiled: &Compiled,
    settings: &Settings,
    target: Target,
) -> KernelAudit {
    let text = format!("assumes a block of {} threads", spell_extents(launched.dispatch.workgroup));
    let mut audit = audit_assuming(launched, target, Note::new(text, Anchor::Kernel));
    // A fault needs a witness that rests on no assumption.
    audit.findings.retain(|it| !it.code.is_fault() || it.code == Code::SharedOverflow);

    let is_blamed = |access: &AccessReport| access.figures.as_ref().and_then(|it| it.code());
    for &shape in &compiled.plausible_blocks[1..] {
        if audit.accesses.iter().all(|access| is_blamed(access).is_none()) {
            break;
        }
        let Ok(mut other) = compiled.lowered.reshaped(shape) else { continue };
        other.descriptor.merges_shared = launched.merges_shared;
        let other = crate::audit::audit_only(&settings.launch(&other.descriptor).0, target, None);
        for access in &mut audit.accesses {
            let Some(code) = is_blamed(access) else { continue };
            let op = compiled.original(access.op);
            // A copy has two accesses, which differ in their unit.
            let unit = |it: &AccessReport| it.figures.as_ref().map(|figures| figures.unit);
            let same = other.accesses.iter().filter(|it| it.op == op);
            let mut reached = same.filter(|it| it.certainty != Certainty::Unreachable).peekable();
            if reached.peek().is_some()
                && !reached.any(|it| unit(it) == unit(access) && is_blamed(it) == Some(code))
            {
                access.figures.iter_mut().for_each(|figures| figures.excuse());
                let text = format!(
                    "no finding, since a block of {} would not have it",
                    spell_extents(shape)
                );
                access.notes.push(Note::new(text, None));
                audit.findings.retain(|it| (it.anchor, it.code) != (Anchor::Op(access.op), code));
            }
        }
    }
    audit
}
