//! The layout search's answer in the source's terms, since generated PTX is not edited.

use warpsight_syntax::descriptor::{BindingId, KernelDescriptor, Scalar};

use super::Compiled;
use super::arrays::Declaration;
use crate::audit::{AccessReport, Code, KernelAudit, Note};
use crate::fix::layout::{self, Layout, Relayout};
use crate::wording::{code, count};

/// What a buffer that is sized at launch is taken to hold, so that it can be padded.
const NOMINAL_BYTES: u64 = 1 << 15;

/// Adds a note to each bank conflict that a layout would help, and drops the advice that is for `.kir`.
pub(crate) fn advise(launched: &KernelDescriptor, compiled: &Compiled, audit: &mut KernelAudit) {
    let of_accesses = audit.accesses.iter_mut().flat_map(|it| &mut it.notes);
    of_accesses
        .chain(audit.findings.iter_mut().flat_map(|it| &mut it.notes))
        .for_each(Note::reword_for_settings);
    let conflicts = audit
        .findings
        .iter()
        .filter(|it| it.code == Code::BankConflict && compiled.has_own_layouts());
    let mut buffers: Vec<BindingId> = conflicts.filter_map(|it| it.binding).collect();
    buffers.sort();
    buffers.dedup();
    for id in buffers {
        let Some(advice) = advice(launched, compiled, audit, id) else { continue };
        let own =
            |it: &&mut crate::Finding| it.code == Code::BankConflict && it.binding == Some(id);
        audit
            .findings
            .iter_mut()
            .filter(own)
            .for_each(|it| it.notes.push(Note::new(&advice, None)));
        audit.advice.push((id, advice));
    }
}

fn advice(
    launched: &KernelDescriptor,
    compiled: &Compiled,
    audit: &KernelAudit,
    id: BindingId,
) -> Option<String> {
    let mut sized = launched.clone();
    let binding = &mut sized.bindings[id];
    binding.rows.get_or_insert(NOMINAL_BYTES);
    let mut best = layout::advise(&sized, audit.target, id, u32::MAX);
    // The search keeps merged accesses whole, but a layout that parts them may be the cure.
    let is_cure = |it: &Relayout<_>| layout::worst_ways(&it.audit) == 1;
    let has_merges = audit.accesses.iter().any(|it| it.binding == id && it.merged_into.is_some());
    if has_merges && !best.as_ref().is_some_and(is_cure) {
        sized.merges_shared = false;
        best = layout::advise(&sized, audit.target, id, 1).or(best);
    }
    let (best, binding) = (&best?, &launched.bindings[id]);

    let (name, declaration) = (code(&binding.name), compiled.declaration(&binding.name));
    let accesses = audit.accesses.iter().filter(|it| it.binding == id);
    let element = Element::of(launched, accesses, declaration.as_ref().and_then(|it| it.element));
    let is_flat = binding.rows.is_none() || declaration.as_ref().is_some_and(Declaration::is_flat);
    let row = declaration.filter(|_| !is_flat).and_then(|it| it.row_bytes(binding.bytes()?));
    // A stride between lanes may be a row, or several. Only the source tells.
    let may_be_a_row = |every| !is_flat && layout::row_lengths(launched, id).contains(&every);
    let outcome = outcome(best);
    Some(match best.layout {
        Layout::Pad { every, by } if row.map_or(may_be_a_row(every), |row| row == every) => {
            let wider = format!("{}{}", every + by, element.aside(every + by));
            match row {
                Some(_) => format!("rows of {name} are {every} bytes; {wider} {outcome}"),
                None => format!("if rows of {name} are {every} bytes, {wider} {outcome}"),
            }
        }
        Layout::Pad { every, by } => {
            let (every, by) = (every / element.bytes, by / element.bytes);
            let times = if by == 1 { String::new() } else { format!(" * {by}") };
            format!(
                "padding {name}, with `i + i / {every}{times}` for its {} `i`, {outcome}",
                element.noun
            )
        }
        Layout::Swizzle { shift, mask } => {
            let index = format!("i ^ ((i >> {shift}) & {})", mask / element.bytes);
            format!("swizzling {name}, with `{index}` for its {} `i`, {outcome}", element.noun)
        }
    })
}

fn outcome<M>(relayout: &Relayout<M>) -> String {
    let costed = relayout.audit.accesses.iter().filter(|it| it.figures.is_some()).count();
    let accesses = match (costed, costed == relayout.audit.accesses.len()) {
        (1, true) => "its access".into(),
        (_, true) => format!("all {costed} accesses"),
        _ => format!("the {} of known cost", count(costed, "access")),
    };
    match layout::worst_ways(&relayout.audit) {
        1 => format!("makes {accesses} conflict-free"),
        ways => format!("makes {accesses} at most {ways}-way"),
    }
}

/// PTX keeps only a buffer's bytes, so its elements are told from what the accesses move.
struct Element {
    bytes: u64,
    noun: String,
}

impl Element {
    fn of<'a>(
        launched: &KernelDescriptor,
        accesses: impl Iterator<Item = &'a AccessReport>,
        declared: Option<(&str, u32)>,
    ) -> Self {
        let moved = accesses.flat_map(|it| launched.ops[it.op].kind.accesses());
        // Every layout moves whole accesses, so it counts evenly in the smallest.
        let bytes = moved.filter_map(|it| it.ty.component()).map(Scalar::bytes).min().unwrap_or(1);
        let noun = match declared {
            Some((name, size)) if size == bytes => name.into(),
            _ if bytes == 1 => "byte".into(),
            _ => format!("{bytes}-byte element"),
        };
        Self { bytes: bytes.into(), noun }
    }

    /// " (33 floats)"
    fn aside(&self, bytes: u64) -> String {
        match self.noun.strip_suffix("-byte element") {
            _ if self.bytes == 1 => String::new(),
            Some(size) => format!(" ({} elements of {size} bytes)", bytes / self.bytes),
            None => format!(" ({})", count(bytes / self.bytes, &self.noun)),
        }
    }
}
