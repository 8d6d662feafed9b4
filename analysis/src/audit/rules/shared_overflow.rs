//! `shared-overflow`: the kernel declares more shared memory than a group can have on the target.

use warpsight_syntax::descriptor::{Binding, KernelDescriptor, Space};

use crate::audit::{Anchor, Code, Context, Finding};
use crate::wording::code;

fn footprint(binding: &Binding) -> u64 {
    binding.bytes().filter(|_| binding.space == Space::Shared).unwrap_or(0)
}

/// The shared memory of known size that one group takes.
pub(crate) fn shared_bytes(descriptor: &KernelDescriptor) -> u64 {
    descriptor.bindings.iter().map(footprint).fold(0, u64::saturating_add)
}

pub(super) fn check(context: &Context<'_>) -> Option<Finding> {
    let (descriptor, limit) = (context.descriptor, context.target.max_shared_bytes);
    let mut used = 0u64;
    let (id, binding) = descriptor.bindings.iter_enumerated().find(|(_, binding)| {
        used = used.saturating_add(footprint(binding));
        used > limit
    })?;
    let message = format!(
        "{} does not fit: the kernel declares {} bytes of shared memory, and {} allows a group {limit}",
        code(&binding.name),
        shared_bytes(descriptor),
        context.target.name(),
    );
    Some(Finding {
        code: Code::SharedOverflow,
        message,
        anchor: Anchor::Binding(id),
        binding: None,
        witness: None,
        notes: Vec::new(),
    })
}
