//! The fixes of an open CUDA file, which are checked in the background for its present text.

use std::sync::Arc;

use tokio::sync::watch::Receiver;
use warpsight_analysis::{Code, Remedy, Repair};
use warpsight_syntax::Span;

use super::OpenDocument;
use crate::builds::Setup;
use crate::builds::checks::{Check, Progress, Task};
use crate::compiler::Buffers;

#[derive(Default)]
pub(in crate::lsp) struct Fixes {
    pub(super) setup: Option<Arc<Setup>>,
    /// Those of all the open sources.
    pub buffers: Buffers,
    pub(super) check: Option<Check>,
}

impl OpenDocument {
    /// The findings that a fix may be found for. There are none while the results are out of date.
    pub(in crate::lsp) fn fixable(&mut self) -> Vec<(Code, Span)> {
        if self.source.fixes.setup.is_none() || self.source.delay(&self.text).is_some() {
            return Vec::new();
        }
        let found = self.source.view(&self.text).diagnostics().into_iter();
        let found = found.filter_map(|it| Some((it.diagnostic.code.parse().ok()?, it.span)));
        found.filter(|it| Repair::CODES.contains(&it.0)).collect()
    }

    pub(in crate::lsp) fn fix_task(&mut self) -> Option<Task> {
        let (file, text) =
            (crate::files::real(&self.source_path()?), self.source.parsed(&self.text));
        let Fixes { setup, buffers, .. } = &self.source.fixes;
        Some(Task {
            setup: setup.clone()?,
            file,
            text: text.text().clone(),
            buffers: buffers.clone(),
        })
    }

    /// Starts the check if it has not begun. `None` if there is nothing to check.
    pub(in crate::lsp) fn check_fixes(&mut self) -> Option<Receiver<Progress>> {
        if self.source.fixes.check.is_none() && !self.fixable().is_empty() {
            self.source.fixes.check = self.fix_task().map(Task::check);
        }
        self.source.fixes.check.as_ref().map(|it| it.progress.clone())
    }

    /// A line for each fix of the findings at `span`, or why there is none.
    pub(in crate::lsp) fn fix_notes(&mut self, span: Span) -> Vec<String> {
        let Some(progress) = self.check_fixes() else { return Vec::new() };
        let progress = progress.borrow();
        let notes = |remedy: &Remedy| match &remedy.fixes {
            Ok(fixes) => fixes.iter().map(|it| format!("quick fix: {}", it.title)).collect(),
            Err(reason) => vec![format!("no quick fix: {reason}")],
        };
        let own = progress
            .remedies
            .iter()
            .filter(|it| it.places.iter().any(|it| span.contains(*it) && it.start == span.start));
        let mut notes: Vec<String> = own.flat_map(notes).collect();
        notes.dedup();
        if notes.is_empty() && self.fixable().iter().any(|it| it.1 == span) {
            let pending = (!progress.is_done).then(|| "a quick fix is being checked".into());
            notes.extend(
                progress.failure.as_ref().map(|it| format!("no quick fix: {it}")).or(pending),
            );
        }
        notes
    }
}
