//! Which fixes a document offers where, and applying all of them.

use rustc_hash::FxHashSet;
use warpsight_syntax::{Span, TextEdit};

use super::{Document, key};
use crate::audit::{Anchor, Code, Finding};
use crate::editor::kernel::Shown;
use crate::fix::{self, Draft, Fix, FixKind, Offer};
use crate::{AuditedKernel, Diagnostic, Format};

/// Every fix lowers a count, so fixing ends by itself. This only bounds the work for one kernel.
const MAX_FIXES_PER_KERNEL: usize = 64;

/// The kind of fix that addresses a finding, and the buffer or the access that it would change.
pub(super) fn remedy(finding: &Finding) -> Option<(FixKind, Anchor)> {
    let buffer = Anchor::Binding(finding.binding?);
    match finding.code {
        Code::BankConflict => Some((FixKind::Layout, buffer)),
        Code::Uncoalesced | Code::SharedPromotion => Some((FixKind::Promotion, buffer)),
        Code::VectorLoadFusion | Code::VectorStoreFusion => Some((FixKind::Fusion, finding.anchor)),
        Code::DataRace | Code::WarpSynchronous => Some((FixKind::Barrier, finding.anchor)),
        _ => None,
    }
}

impl Document {
    /// Searched for on the first request, and then kept for as long as the kernel is.
    pub(super) fn offer(&mut self, kernel: &AuditedKernel, wanted: (FixKind, Anchor)) -> Offer {
        let (Some(file), Some(entry)) =
            (self.reading.editable(), self.audits.get_mut(&key(&kernel.kernel)))
        else {
            return Err("only `.kir` is edited; `warpsight convert` makes that".into());
        };
        let offer = entry.offers.entry(wanted).or_insert_with(|| {
            let draft =
                Draft::new(file, kernel.origin, &kernel.kernel, &self.settings, self.target);
            let mut fixes = match wanted {
                (FixKind::Fusion, Anchor::Op(op)) => fix::fusion::offer(&draft, &entry.audit, op)?,
                (FixKind::Barrier, Anchor::Op(op)) => {
                    fix::barrier::offer(&draft, &entry.audit, op)?
                }
                (FixKind::Layout, Anchor::Binding(binding)) => fix::layout::offer(&draft, binding)?,
                (FixKind::Promotion, Anchor::Binding(binding)) => fix::promote::offer(
                    &draft,
                    &entry.plans,
                    binding,
                    self.settings.budget(self.target),
                )?,
                _ => return Err("there is none of that kind".into()),
            };
            fixes.iter_mut().take(1).for_each(|first| first.is_preferred = true);
            Ok(fixes)
        });
        Ok(offer.as_ref()?.iter().map(|fix| fix.shifted(kernel.origin)).collect())
    }

    /// The fixes for the findings that touch `span`, or whose buffer is declared there. Each
    /// comes with the findings that it addresses.
    pub fn fixes(&mut self, span: Span) -> Vec<(Fix, Vec<Diagnostic>)> {
        let mut fixes = Vec::new();
        let allowances = self.reading.allowances();
        let settings = &self.settings.clone();
        for kernel in self.kernels_touching(span) {
            let shown = Shown { kernel: &kernel, settings, allowances: &allowances };
            let findings: Vec<&Finding> = shown.findings().collect();
            let touches = |anchor| kernel.span(anchor).touches(span);
            let is_here = |it: &&&Finding| {
                // A fusion or a barrier is offered at each of its accesses, and not at their buffer.
                touches(it.anchor)
                    || match it.code.is_opportunity() || it.race().is_some() {
                        true => it.notes.iter().filter_map(|note| note.anchor).any(touches),
                        false => it.binding.map(Anchor::Binding).is_some_and(touches),
                    }
            };
            let mut wanted: Vec<_> =
                findings.iter().filter(is_here).filter_map(|finding| remedy(finding)).collect();
            // Any load that a tile would serve offers it, though only the first has the finding.
            let loads = kernel.audit.accesses.iter().filter(|it| touches(Anchor::Op(it.op)));
            let staged = loads.map(|it| (FixKind::Promotion, Anchor::Binding(it.binding)));
            wanted.extend(
                staged.filter(|&it| findings.iter().any(|finding| remedy(finding) == Some(it))),
            );
            let mut seen = FxHashSet::default();
            for one in wanted.into_iter().filter(|&it| seen.insert(it)) {
                let addressed = findings.iter().filter(|finding| remedy(finding) == Some(one));
                let addressed: Vec<_> =
                    addressed.map(|finding| shown.diagnostic(finding)).collect();
                fixes.extend(
                    self.offer(&kernel, one)
                        .into_iter()
                        .flatten()
                        .map(|fix| (fix, addressed.clone())),
                );
            }
            let Some(draft) = self.draft(kernel.origin, &kernel.kernel) else { continue };
            for finding in findings.iter().filter(|finding| touches(finding.anchor)) {
                for fix in fix::allow::offer(
                    &draft,
                    finding.code.into(),
                    finding.anchor.span(&kernel.kernel.source_map),
                ) {
                    let fix = fix.shifted(kernel.origin);
                    if fixes.iter().all(|(earlier, _)| *earlier != fix) {
                        fixes.push((fix, vec![shown.diagnostic(finding)]));
                    }
                }
            }
        }
        fixes
    }

    /// The edits that apply every preferred fix of these `kinds`, one after the other until none
    /// is left, and the title of each. This document stays as it is.
    pub fn fix_all(&self, kinds: &[FixKind]) -> (Vec<TextEdit>, Vec<String>) {
        let Some(file) = self.reading.editable() else { return Default::default() };
        let original = file.text();
        let mut scratch = Self::new(Format::Kir, &original, self.settings.clone());
        let mut titles = Vec::new();
        for position in 0..file.kernels().count() {
            for _ in 0..MAX_FIXES_PER_KERNEL {
                let Some(fix) = scratch.next_fix(position, kinds) else { break };
                scratch.edit_at_once(position, &fix.edits);
                titles.push(fix.title);
            }
        }
        let Some(fixed) = scratch.reading.editable() else { return Default::default() };
        (fix::edits_between(&original, &fixed.text()), titles)
    }

    /// Applies the edits of one kernel as one, since each would have it parsed anew.
    fn edit_at_once(&mut self, position: usize, edits: &[TextEdit]) -> Option<()> {
        let origin = self.reading.kernels().nth(position)?.origin;
        let (old, span) = (
            self.reading.editable()?.kernel_text(origin),
            Span::new(edits.first()?.span.start, edits.last()?.span.end),
        );
        let (mut text, mut end) = (String::new(), span.start);
        for edit in edits {
            text.extend([&old[end - origin..edit.span.start - origin], &edit.text]);
            end = edit.span.end;
        }
        self.edit(&TextEdit { span, text });
        Some(())
    }

    fn next_fix(&mut self, position: usize, kinds: &[FixKind]) -> Option<Fix> {
        let read = self.reading.kernels().nth(position)?;
        let start = read.origin + read.kernel.source_map.kernel.start + 1;
        let kernel = self.kernels_touching(Span::new(start, start)).pop()?;
        let allowances = self.reading.allowances();
        // Promotions come in order of value, and `uncoalesced` alone has nothing to add to them.
        let findings =
            self.shown(&kernel, &allowances).findings().filter(|it| it.code != Code::Uncoalesced);
        let wanted: Vec<_> =
            findings.filter_map(remedy).filter(|(kind, _)| kinds.contains(kind)).collect();
        wanted.into_iter().find_map(|one| self.offer(&kernel, one).ok()?.into_iter().next())
    }

    pub(super) fn title_of_fix(
        &mut self,
        kernel: &AuditedKernel,
        finding: &Finding,
    ) -> Option<String> {
        // A vector access costs nothing, where a tile costs memory and a barrier.
        let beside = kernel.audit.findings.iter().filter(|it| {
            finding.code == Code::Uncoalesced
                && (it.binding, it.anchor) == (finding.binding, finding.anchor)
        });
        let fusions = beside.filter_map(remedy).filter(|(kind, _)| *kind == FixKind::Fusion);
        let fixes = fusions.chain(remedy(finding)).find_map(|it| self.offer(kernel, it).ok())?;
        Some(fixes[0].title.clone())
    }
}
