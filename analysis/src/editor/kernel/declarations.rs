//! What to say at a declaration: of a kernel, its summary; of a buffer, its size and what that
//! does to occupancy.

use warpsight_syntax::descriptor::{Binding, BindingId, KernelDescriptor, Space};

use super::Shown;
use crate::Target;
use crate::audit::{AccessReport, shared_bytes};
use crate::wording::{count, size};

/// An unrolled kernel can have thousands.
const MOST_ACCESSES: usize = 40;

impl Shown<'_> {
    pub(in crate::editor) fn kernel_facts(&self) -> Vec<String> {
        let threads: u32 = self.kernel.audit.workgroup.iter().product();
        let warps = count(threads.div_ceil(self.kernel.audit.target.warp_size), "warp");
        let mut facts =
            vec![self.summary(), format!("a block has {} in {warps}", count(threads, "thread"))];
        facts.extend(self.registers().map(|it| format!("a thread has {}", count(it, "register"))));
        facts.extend(self.launch_facts());
        facts.extend(
            self.kernel.compiled().and_then(|_| self.kernel.audit.unsettled(&self.words())),
        );
        facts
    }

    fn registers(&self) -> Option<u32> {
        Some(self.kernel.compiled()?.assembled()?.registers)
    }

    /// The last of them introduces `accesses`, which are cut down to the costliest if they are many.
    pub(in crate::editor) fn buffer_facts<T>(
        &self,
        id: BindingId,
        accesses: &mut Vec<(T, &AccessReport)>,
    ) -> Vec<String> {
        let (launched, _) = self.settings.launch(&self.kernel.kernel.descriptor);
        let binding = &launched.bindings[id];
        // PTX does not say what a buffer's elements are.
        let mut facts = match self.kernel.compiled() {
            Some(_) => {
                vec![binding.bytes().map_or("sized at run time".into(), |it| count(it, "byte"))]
            }
            None => vec![bytes(binding)],
        };
        if binding.space == Space::Shared {
            facts.extend(occupancy(&launched, binding, self.kernel.audit.target, self.registers()));
            facts.push(self.race_fact(id).into());
        }
        if self.kernel.audit.accesses.iter().all(|it| it.binding != id) {
            facts.push("it is never accessed".into());
        } else if accesses.len() > MOST_ACCESSES {
            facts.push(format!("the {MOST_ACCESSES} costliest of {} accesses:", accesses.len()));
            accesses
                .sort_by_key(|(_, it)| std::cmp::Reverse(it.figures.as_ref().map(|it| it.ways)));
            accesses.truncate(MOST_ACCESSES);
        }
        facts
    }

    /// The whole kernel in one line.
    pub(in crate::editor) fn summary(&self) -> String {
        let (kernel, score) = (self.kernel, self.score());
        let faults = self.findings().filter(|it| it.code.is_fault()).count();
        let shared = shared_bytes(&kernel.kernel.descriptor);
        let some = |number: usize, text: String| (number > 0).then_some(text);
        let parts = [
            Some(match score.waste > 0.0 {
                true => format!("waste {:.2}", score.waste),
                false => "no waste".into(),
            }),
            some(faults, count(faults, "fault")),
            some(score.conflicts(), count(score.conflicts(), "bank conflict")),
            some(score.uncoalesced, format!("{} uncoalesced", score.uncoalesced)),
            some(score.promotions, format!("{} to stage", count(score.promotions, "buffer"))),
            some(score.unknown_accesses, format!("{} of unknown cost", score.unknown_accesses)),
            (shared > 0).then(|| format!("{} shared", size(shared))),
            Some(kernel.audit.target.to_string()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

fn bytes(binding: &Binding) -> String {
    let Some(element) = binding.element.bytes() else {
        return "the size of its elements is not known".into();
    };
    let whole = match binding.bytes().zip(binding.element_count()) {
        Some((bytes, elements)) => {
            format!("{}: {}", count(bytes, "byte"), count(elements, "element"))
        }
        None => "sized at run time: elements".into(),
    };
    let pitch = binding.inner_extents.last().map(|columns| {
        format!(", in rows of {}", count(columns.saturating_mul(element.into()), "byte"))
    });
    format!("{whole} of {}{}", count(element, "byte"), pitch.unwrap_or_default())
}

fn occupancy(
    launched: &KernelDescriptor,
    binding: &Binding,
    target: Target,
    registers: Option<u32>,
) -> Vec<String> {
    let (total, name) = (shared_bytes(launched), target.name());
    let is_open =
        launched.bindings.iter().any(|it| it.space == Space::Shared && it.bytes().is_none());
    let (at_least, at_most) = if is_open { ("at least ", "at most ") } else { ("", "") };
    let limit = size(target.max_shared_bytes);
    let usage = format!(
        "the kernel takes {at_least}{} of shared memory, of {limit} on {name}",
        size(total)
    );
    let blocks = |bytes| target.resident_blocks(launched.dispatch.threads(), bytes, registers);
    let without = blocks(total.saturating_sub(binding.bytes().unwrap_or(0)));
    let effect = match blocks(total).zip(without) {
        None => format!("occupancy is not modelled for {name}"),
        Some((now, without)) => {
            let effect = match now == without {
                _ if binding.bytes().is_none() => String::new(),
                true => ", with or without this buffer".into(),
                false => format!(", and {without} without this buffer"),
            };
            let now = count(now, "block");
            let registers = registers
                .map_or("registers aside".into(), |it| format!("with {}", count(it, "register")));
            format!("occupancy, {registers}: {at_most}{now} on a multiprocessor{effect}")
        }
    };
    vec![usage, effect]
}
