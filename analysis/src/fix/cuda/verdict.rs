//! Holds the audit of an edited copy against that of the file.

use std::collections::{BTreeMap, BTreeSet};

use warpsight_syntax::descriptor::{BindingId, Space};

use super::manner::Manner;
use super::plans::Change;
use super::{Launched, Refusal, User};
use crate::audit::{Certainty, Code, KernelAudit, Severity, shared_bytes};
use crate::fix::layout::{self, Layout, Waste, run};
use crate::fix::title;
use crate::wording::code;

/// Over all the kernels that use the array.
pub(super) struct Gain {
    before: Waste,
    pub after: Waste,
    /// The most that one kernel grows by.
    bytes: u64,
    /// The blocks on a multiprocessor before and after, for the kernel that loses most.
    occupancy: Option<(u64, u64)>,
}

impl Gain {
    pub(super) fn is_perfect(&self) -> bool {
        self.after.ways == 1 && self.occupancy.is_none()
    }

    /// The lower the better.
    pub(super) fn rank(&self) -> impl PartialOrd + use<> {
        (self.after, self.occupancy.is_some())
    }

    pub(super) fn title(&self, action: &str) -> String {
        title(action, &self.after.since(self.before), self.bytes, self.occupancy)
    }
}

/// The change has to help some kernel, and to harm none.
pub(super) fn judge(
    before: &[Launched],
    after: &[Launched],
    users: &[User<'_>],
    (manner, change): (&Manner, Change),
) -> Result<Gain, Refusal> {
    require_no_new_warning(before, after)?;
    let none = Waste { ways: 1, excess: 0.0 };
    let (mut gain, mut helps) =
        (Gain { before: none, after: none, bytes: 0, occupancy: None }, false);
    for user in users {
        let (old, new) = (user.kernel, &after[user.position]);
        let name = &old.descriptor.bindings[user.binding].name;
        let binding =
            new.descriptor.bindings.position(|it| it.space == Space::Shared && it.name == *name);
        let binding = binding.ok_or(Refusal::OtherKernels)?;
        let layout = change.layout(user).ok_or(Refusal::NoGain)?;
        has_its_size(user, new, binding, (manner, layout))
            .then_some(())
            .ok_or(Refusal::WrongSize)?;
        let bytes = shared_bytes(&new.descriptor);
        if bytes > user.forecast.limit() {
            return Err(harm(old, format!("would need {bytes} bytes of shared memory")));
        }
        let audit = layout::of_buffer(&new.audit, binding);
        let (waste, unknown) =
            (Waste::of(&audit), has_unknown(&audit) && !has_unknown(&user.audit));
        let totals = wavefronts(&audit).zip(wavefronts(&user.audit));
        match totals {
            _ if unknown => return Err(harm(old, "would get an access of unknown cost".into())),
            _ if waste.ways > user.waste().ways => {
                return Err(harm(old, format!("would become {}-way", waste.ways)));
            }
            // Sums of fractions of a grid may differ in their last bits alone.
            Some((new, present)) if new > present * (1.0 + 1e-9) => {
                return Err(harm(
                    old,
                    format!("would take {new:.0} wavefronts in place of {present:.0}"),
                ));
            }
            _ => {}
        }
        helps |= user.waste().ways > 1
            && waste.is_well_below(user.waste())
            && totals.is_none_or(|(new, present)| new < present);
        for (all, own) in [(&mut gain.before, user.waste()), (&mut gain.after, waste)] {
            *all = Waste { ways: all.ways.max(own.ways), excess: all.excess + own.excess };
        }
        gain.bytes = gain.bytes.max(bytes.saturating_sub(shared_bytes(&old.descriptor)));
        let lost = resident_blocks(old).zip(resident_blocks(new)).filter(|(old, new)| new < old);
        gain.occupancy =
            gain.occupancy.into_iter().chain(lost).min_by_key(|(old, new)| new * 1000 / old);
    }
    helps.then_some(gain).ok_or(Refusal::NoGain)
}

/// The same kernels in the same launches, and none with more lines that have a warning of some kind.
pub(super) fn require_no_new_warning(
    before: &[Launched],
    after: &[Launched],
) -> Result<(), Refusal> {
    let identity = |it: &Launched| (it.descriptor.name.clone(), it.descriptor.dispatch);
    before
        .iter()
        .map(identity)
        .eq(after.iter().map(identity))
        .then_some(())
        .ok_or(Refusal::OtherKernels)?;
    for (old, new) in before.iter().zip(after) {
        let (present, later) = (warnings(&old.audit), warnings(&new.audit));
        if let Some(name) = later.keys().find(|it| later.get(*it) > present.get(*it)) {
            return Err(harm(old, format!("would get a new {}", code(name))));
        }
    }
    Ok(())
}

fn harm(kernel: &Launched, what: String) -> Refusal {
    Refusal::Harm(warpsight_syntax::launch::instance_name(&kernel.compiled.signature).into(), what)
}

/// How many lines have each. A spill is only a note, but costs more than a conflict.
fn warnings(audit: &KernelAudit) -> BTreeMap<&'static str, usize> {
    let counted = audit
        .findings
        .iter()
        .filter(|it| it.code.severity() == Severity::Warning || it.code == Code::RegisterSpill);
    let lines = counted.map(|it| {
        (it.code.into(), it.provenance.as_ref().map(|it| (&it.location.path, it.location.line)))
    });
    let mut counts = BTreeMap::new();
    lines
        .collect::<BTreeSet<(&str, _)>>()
        .into_iter()
        .for_each(|it| *counts.entry(it.0).or_default() += 1);
    counts
}

/// A macro with no parentheses can make `WIDTH + 1` anything, so the compiler's size is held to ours.
fn has_its_size(
    user: &User<'_>,
    new: &Launched,
    binding: BindingId,
    (manner, layout): (&Manner, Layout),
) -> bool {
    let sizes = [(user.kernel, user.binding), (new, binding)]
        .map(|(it, id)| it.descriptor.bindings[id].bytes());
    match (sizes, layout) {
        ([None, None], Layout::Swizzle { .. }) => true,
        ([Some(old), Some(new)], Layout::Swizzle { mask, .. }) => {
            new >= old.next_multiple_of(run(mask))
        }
        ([Some(old), Some(new)], _) if new.abs_diff(old).is_multiple_of(user.step) => {
            match manner {
                Manner::Extent => new == layout.apply(old),
                _ => new > layout.apply(old.saturating_sub(1)),
            }
        }
        _ => false,
    }
}

fn has_unknown(audit: &KernelAudit) -> bool {
    audit.accesses.iter().any(|it| it.certainty == Certainty::Unknown)
}

/// Of one block, if need be under the assumptions of the figures.
fn wavefronts(audit: &KernelAudit) -> Option<f64> {
    audit
        .accesses
        .iter()
        .filter_map(|it| it.figures.as_ref())
        .map(|it| Some(it.estimate?.actual))
        .sum()
}

fn resident_blocks(kernel: &Launched) -> Option<u64> {
    let registers = kernel.compiled.assembled().map(|it| it.registers);
    let Launched { descriptor, audit, .. } = kernel;
    audit.target.resident_blocks(descriptor.dispatch.threads(), shared_bytes(descriptor), registers)
}
