//! The layout search's answer for compiled code, which no fix edits.

use std::collections::BTreeSet;

use warpsight_syntax::descriptor::{BindingId, OpKind, Scalar};
use warpsight_syntax::reading::Compiled;
use warpsight_syntax::source::Array;

use crate::Settings;
use crate::audit::advice::{Advice, Element, Plan, TriedLayout};
use crate::audit::{AccessKind, Anchor, Code, Guesses, KernelAudit};
use crate::engine::trace::Trace;
use crate::facts::Facts;
use crate::fix::fragments;
use crate::fix::layout::{self, Layout, Rows};

pub(crate) struct Adviser<'a, 'b> {
    pub facts: &'a Facts<'a>,
    pub trace: &'a Trace,
    /// If the block is a guess.
    pub guesses: Option<&'a mut Guesses<'b>>,
    pub compiled: &'a Compiled,
}

impl Adviser<'_, '_> {
    /// Gives each bank conflict the layout that would help its buffer, if there is one.
    pub(crate) fn advise(mut self, settings: &Settings, audit: &mut KernelAudit) {
        let (launched, compiled) = (self.facts.descriptor, self.compiled);
        for id in launched.bindings.indices() {
            let is_own =
                |it: &crate::Finding| it.code == Code::BankConflict && it.binding == Some(id);
            let is_read = |it: &crate::Finding| {
                let place =
                    if let Anchor::Op(op) = it.anchor { compiled.source_of(op) } else { None };
                settings.libraries.are_shown || place.is_none_or(|it| !compiled.is_in_library(&it))
            };
            if !audit.findings.iter().any(|it| is_own(it) && is_read(it)) {
                continue;
            }
            let is_wanted = compiled.has_own_layouts();
            // One guessed shape is too few to go by.
            let is_sure = self.guesses.as_ref().is_none_or(|it| !it.asked.is_empty());
            let tried = (is_wanted && is_sure).then(|| self.best(audit, id)).flatten();
            for finding in audit.findings.iter_mut().filter(|it| is_own(it)) {
                let pitch = finding
                    .access
                    .and_then(|it| fragments::better_pitch(compiled, &audit.accesses[it]));
                let usual = pitch.or(finding.advice).filter(|it| *it != Advice::PadOrSwizzle);
                let is_library_op = |op| {
                    compiled.is_deep_in_library(op)
                        && !matches!(launched.ops[op].kind, OpKind::Atomic { .. })
                };
                let is_in_library = matches!(finding.anchor, Anchor::Op(op) if is_library_op(op));
                let none =
                    if is_in_library && is_wanted { Advice::InLibrary } else { Advice::NoLayout };
                finding.advice = tried.map(Advice::Layout).or(usual).or(Some(none));
            }
        }
    }

    fn best(&mut self, whole: &KernelAudit, id: BindingId) -> Option<TriedLayout> {
        let (launched, compiled) = (self.facts.descriptor, self.compiled);
        let audit = &layout::of_buffer(whole, id);
        let mut sized = launched.clone();
        sized.bindings[id].rows.get_or_insert(layout::NOMINAL_BYTES);
        let binding = &launched.bindings[id];
        let array = compiled.array(&binding.name).map(|(_, array)| array);
        let is_flat = binding.rows.is_none() || array.as_ref().is_some_and(Array::is_flat);
        let row = array.as_ref().filter(|_| !is_flat).and_then(|it| it.row_bytes(binding.bytes()?));
        let written = layout::row_lengths(self.facts, id);
        // A compiler may have turned the product with a pitch into a running sum.
        let conflicts =
            audit.findings.iter().filter_map(|it| it.witness.as_ref()?.addresses.first_chunk());
        let strides = conflicts.map(|[first, second]| first.abs_diff(*second));
        let rows = Vec::from_iter(
            strides.chain(written.iter().copied()).chain(row).collect::<BTreeSet<_>>(),
        );
        let mut pitches =
            audit.accesses.iter().filter_map(|it| Some(fragments::pitch(compiled, it)?.0));
        let pitch = pitches.next().map(|first| pitches.all(|it| it == first).then_some(first));
        let rows = match pitch {
            Some(pitch) => Rows::OfFragments(pitch?),
            None => Rows::Likely(&rows),
        };
        let best = layout::estimate(sized, self.trace, id, rows, audit)?;
        let mut ways = best.ways;
        // Under a guess, it has to hold for every shape.
        if let Some(guesses) = &mut self.guesses {
            for shape in guesses.asked.clone() {
                let other = guesses.traced(shape)?;
                ways = ways.max(best.ways_in(other, &|op| compiled.original(op), audit)?);
            }
        }

        // PTX keeps only a buffer's bytes. Every layout moves whole accesses, so it counts evenly in
        // the smallest.
        let moved = audit.accesses.iter().flat_map(|it| launched.ops[it.op].kind.accesses());
        let bytes = moved.filter_map(|it| it.ty.component()).map(Scalar::bytes).min().unwrap_or(1);
        let declared = array.as_ref().and_then(|it| it.element).filter(|it| it.1 == bytes);

        let row = pitch.flatten().or(row);
        // A stride between lanes may be a row, or several. Only the source tells.
        let may_be_a_row = |every| !is_flat && written.contains(&every);
        let costed = audit.accesses.iter().filter(|it| it.figures.is_some()).count();
        Some(TriedLayout {
            plan: match best.layout {
                Layout::Pad { every, by }
                    if row.map_or(may_be_a_row(every), |row| row == every) =>
                {
                    Plan::WidenRows { row: every, by, is_declared: row.is_some() }
                }
                Layout::Pad { every, by } => Plan::Pad { every, by },
                Layout::Swizzle { every, mask } => Plan::Swizzle { every, mask },
            },
            element: Element { bytes: bytes.into(), name: declared.map(|it| it.0) },
            ways,
            costed,
            is_copied_to: audit
                .accesses
                .iter()
                .any(|it| (it.kind, it.bytes) == (AccessKind::Copy, Some(16))),
            is_complete: costed == audit.accesses.len(),
        })
    }
}
