//! Where an array's size is stated, and what a layout may do to that size.

use std::collections::BTreeSet;

use warpsight_syntax::Span;
use warpsight_syntax::descriptor::{BindingId, KernelDescriptor, Space};
use warpsight_syntax::reading::Part;
use warpsight_syntax::source::{Reach, Storage};

use super::proof::{Proved, general};
use super::{Launched, Refusal, Subject};
use crate::audit::shared_bytes;
use crate::fix::layout::Family;
use crate::fix::proof::Prover;

/// No swizzle reorders more bytes among themselves.
pub(super) const LONGEST_RUN: u64 = 256;

pub(super) enum Room {
    /// In the declaration.
    Extent(Span),
    /// In every launch of its kernels.
    Launches(Vec<Span>),
    /// In launches that are not all in sight, and so it has to stay.
    Fixed,
}

impl Room {
    pub(super) fn new(
        subject: Subject<'_>,
        proved: &[Proved],
        family: Family,
    ) -> Result<Self, Refusal> {
        let Subject { text, array, kernels, bench } = subject;
        let users = || proved.iter().map(|it| (&kernels[it.position], it.binding));
        let room = if array.storage == Storage::Static {
            Self::Extent(array.extents[0])
        } else {
            let names: BTreeSet<&str> = users().map(|it| it.0.descriptor.name.as_str()).collect();
            let sizes = names.into_iter().map(|name| {
                text.shared_sizes(name)
                    .filter(|it| !it.is_empty() && !bench.is_used_elsewhere(name))
            });
            sizes.collect::<Option<Vec<_>>>().map_or(Self::Fixed, |it| Self::Launches(it.concat()))
        };
        for (kernel, binding) in users() {
            let descriptor = &kernel.descriptor;
            let is_known =
                descriptor.bindings.iter().all(|it| it.space != Space::Shared || it.rows.is_some());
            match (&room, family) {
                (Self::Fixed, Family::Swizzles) if is_known && stays_inside(kernel, binding) => {}
                (Self::Fixed, _) => return Err(Refusal::OtherLaunches(descriptor.name.clone())),
                (Self::Extent(_), Family::Swizzles) => {}
                // To round a size up then takes no launch past a limit.
                (_, Family::Swizzles) if shared_bytes(descriptor).is_multiple_of(LONGEST_RUN) => {}
                _ if is_known => {}
                _ => return Err(Refusal::UnknownSize(descriptor.name.clone())),
            }
        }
        // A swizzle needs whole runs, which another build's size may not be.
        let sizing: Vec<Span> = match (&room, family) {
            (Self::Extent(_), Family::Swizzles) => array.extents.clone(),
            (Self::Fixed, _) => array.uses.iter().map(|it| it.subscripts[0]).collect(),
            _ => Vec::new(),
        };
        subject.require_one_meaning(sizing.into_iter().map(|it| (it, Reach::Number)))?;
        Ok(room)
    }
}

/// Whatever the arguments. Otherwise a launch with others may well ask for another size.
fn stays_inside(kernel: &Launched, binding: BindingId) -> bool {
    let (descriptor, mut prover) = (&kernel.descriptor, Prover::new(&general(kernel)));
    descriptor.walk(KernelDescriptor::ENTRY).all(|op| {
        let accesses = descriptor.ops[op].kind.accesses();
        let position = accesses.iter().position(|it| it.binding == binding);
        position.is_none_or(|it| prover.stays_inside(descriptor, op, it))
    })
}

/// What the array's growth has to be a multiple of. A `float bias[128]` that is read as `float4` is
/// aligned only because the arrays before it happen to be.
pub(super) fn step_of_growth(kernel: &Launched, binding: BindingId) -> u64 {
    let (descriptor, compiled) = (&kernel.descriptor, &kernel.compiled);
    // Dynamic memory comes last.
    let is_first = compiled.descriptor().bindings[binding].rows.is_some();
    let needs = descriptor.ops.iter_enumerated().flat_map(|(op, it)| {
        let is_fragment = matches!(compiled.part(op), Some(Part::Fragment { .. }));
        let needs = it.kind.accesses().into_iter().filter_map(move |access| {
            let need = if is_fragment { 32 } else { access.bytes()?.into() };
            let is_other = access.binding != binding
                && descriptor.bindings[access.binding].space == Space::Shared;
            (is_first && is_other && need > compiled.declared_alignment(access.binding))
                .then_some(need)
        });
        needs.collect::<Vec<u64>>()
    });
    needs.max().unwrap_or(1)
}
