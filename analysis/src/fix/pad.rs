//! Pads the rows of a multi-dimensional shared buffer.

use warpsight_syntax::descriptor::{BindingId, KernelDescriptor};
use warpsight_syntax::{TextEdit, kir};

use super::{Fix, Site, rows};
use crate::audit::{Code, Figures, KernelAudit, audit_only, shared_bytes};
use crate::wording::code;

/// The fix with the smallest pad among those that help most. Its edit counts from the kernel's origin.
pub(crate) fn pad_rows(site: &Site<'_>, id: BindingId) -> Option<Fix> {
    let descriptor = &site.kernel.descriptor;
    let binding = &descriptor.bindings[id];
    // A broken line may hide an access, and a run-time size is for the host to change.
    let (false, Some(old_bytes), Some(&columns)) =
        (site.kernel.has_errors, binding.bytes(), binding.inner_extents.last())
    else {
        return None;
    };
    if !rows::are_separable(&site.settings.launch(descriptor).0, id, site.target) {
        return None;
    }
    let extent = *site.kernel.source_map.bindings[id].extents.last()?;
    let extent_text = site.file.slice(extent.shifted(site.origin))?;
    let assess = |descriptor: &KernelDescriptor| {
        audit_only(&site.settings.launch(descriptor).0, site.target, Some(id))
    };
    let before = assess(descriptor);
    // Past the default limit, a kernel launches only if the host asks for more.
    let limits = [site.target.default_shared_bytes, site.target.max_shared_bytes];
    let limit = limits.into_iter().find(|&limit| shared_bytes(descriptor) <= limit)?;

    let mut best: Option<(KernelAudit, Fix)> = None;
    for pad in pads(site, id)? {
        let edit = kir::grow_extent(extent_text, extent, pad);
        let padded = site
            .file
            .preview(&TextEdit { span: edit.span.shifted(site.origin), ..edit.clone() })?;
        if padded.has_errors || shared_bytes(&padded.descriptor) > limit {
            break;
        }
        let new_bytes = padded.descriptor.bindings[id].bytes()?;
        let after = assess(&padded.descriptor);
        if !improves(&after, best.as_ref().map_or(&before, |(audit, _)| audit)) {
            continue;
        }
        let is_cured = worst_ways(&after) == 1;
        let title = format!(
            "Pad rows of {} to {} ({} -> {}, +{} B)",
            code(&binding.name),
            columns + pad,
            outcome(&before),
            outcome(&after),
            new_bytes - old_bytes,
        );
        best = Some((after, Fix { title, edits: vec![edit] }));
        if is_cured {
            break;
        }
    }
    best.map(|(_, fix)| fix)
}

/// Pads, in elements, that keep every access aligned. A whole turn of the banks changes nothing.
fn pads(site: &Site<'_>, id: BindingId) -> Option<impl Iterator<Item = u64>> {
    let descriptor = &site.kernel.descriptor;
    let element = descriptor.bindings[id].element.bytes()?;
    let accesses =
        descriptor.ops.iter().flat_map(|op| op.kind.accesses()).filter(|it| it.binding == id);
    let alignment = accesses
        .filter_map(|access| access.bytes())
        .map(|bytes| 1 << bytes.trailing_zeros())
        .fold(4, u32::max);
    let turn = 4 * site.target.service(4, true).banks;
    Some(
        (1..turn)
            .filter(move |pad| pad * element < turn && (pad * element).is_multiple_of(alignment))
            .map(u64::from),
    )
}

fn figures(audit: &KernelAudit) -> impl Iterator<Item = &Figures> + Clone {
    audit.accesses.iter().filter_map(|access| access.figures.as_ref())
}

fn worst_ways(audit: &KernelAudit) -> u32 {
    figures(audit).map(|figures| figures.ways).max().unwrap_or(1)
}

fn outcome(audit: &KernelAudit) -> String {
    match worst_ways(audit) {
        1 => "conflict-free".into(),
        ways => format!("{ways}-way"),
    }
}

/// Fewer wavefronts, with no worse conflict, no new fault, and no cost that has become unknown.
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
