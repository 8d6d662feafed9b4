//! A copy of one kernel's text that fixes are tried on.

use std::borrow::Cow;
use std::sync::Arc;

use warpsight_syntax::descriptor::KernelDescriptor;
use warpsight_syntax::kir::SourceFile;
use warpsight_syntax::{Kernel, Span, TextEdit};

use super::{Fix, FixKind, Medium, edits_between};
use crate::{Settings, Target};

/// Spans count from the start of `text`, which is the kernel's origin.
#[derive(Clone)]
pub(crate) struct Draft<'a> {
    file: &'a SourceFile,
    settings: &'a Settings,
    pub target: Target,
    pub text: String,
    pub kernel: Arc<Kernel>,
}

impl Medium for Draft<'_> {
    fn declared(&self) -> &KernelDescriptor {
        self.descriptor()
    }

    fn declared_target(&self) -> Option<Target> {
        Target::named(self.file.target()?.0).ok()
    }

    fn launched(&self) -> Cow<'_, KernelDescriptor> {
        self.settings.launch(self.descriptor()).0
    }

    fn target(&self) -> Target {
        self.target
    }
}

impl<'a> Draft<'a> {
    pub(crate) fn new(
        file: &'a SourceFile,
        origin: usize,
        kernel: &Arc<Kernel>,
        settings: &'a Settings,
        target: Target,
    ) -> Self {
        Self {
            file,
            settings,
            target,
            text: file.kernel_text(origin).to_owned(),
            kernel: kernel.clone(),
        }
    }

    /// `None` if the edits overlap or leave an error.
    pub(super) fn edited(&self, mut edits: Vec<TextEdit>) -> Option<Self> {
        edits.sort_by_key(|edit| edit.span);
        edits.dedup();
        edits.is_sorted_by(|a, b| a.span.end <= b.span.start).then_some(())?;
        let text = TextEdit::apply_all(&self.text, &edits);
        let kernel = self.file.preview(&text).filter(|kernel| !kernel.has_errors)?;
        Some(Self { text, kernel, ..*self })
    }

    pub(super) fn descriptor(&self) -> &KernelDescriptor {
        &self.kernel.descriptor
    }

    /// A broken line may hide an access, so no fix can be shown to be safe.
    pub(super) fn require_no_errors(&self) -> Result<(), String> {
        if self.kernel.has_errors { Err("the kernel has an error".into()) } else { Ok(()) }
    }

    /// The fix that turns this draft into `fixed`. Its title ends with the outcome and the price.
    pub(super) fn fix(&self, fixed: &Self, kind: FixKind, action: &str, outcome: &str) -> Fix {
        let bytes = fixed.shared_bytes() - self.shared_bytes();
        let title = super::title(action, outcome, bytes, self.lost_occupancy(fixed));
        Fix { kind, title, is_preferred: false, edits: edits_between(&self.text, &fixed.text) }
    }

    pub(super) fn source(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// The innermost statement that `span` lies in.
    pub(super) fn statement_at(&self, span: Span) -> Span {
        let statements = self.kernel.source_map.statements.iter();
        statements
            .filter(|it| it.start <= span.start)
            .max_by_key(|it| it.start)
            .copied()
            .unwrap_or(span)
    }

    pub(super) fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind(['\n', '\r']).map_or(0, |end| end + 1)
    }

    /// The offset of the terminator of the line that holds `offset`.
    pub(super) fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find(['\n', '\r']).map_or(self.text.len(), |length| offset + length)
    }

    pub(super) fn newline(&self) -> &'static str {
        ["\r\n", "\r"]
            .into_iter()
            .find(|it| self.text[self.line_end(0)..].starts_with(it))
            .unwrap_or("\n")
    }

    pub(super) fn indentation(&self, offset: usize) -> &str {
        let line = &self.text[self.line_start(offset)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// Where the lines of comment just above the line at `start` begin.
    pub(super) fn heading_start(&self, mut start: usize) -> usize {
        while let Some(above) =
            start.checked_sub(self.newline().len()).map(|end| self.line_start(end))
            && self.text[above..start].trim_start().starts_with("//")
        {
            start = above;
        }
        start
    }

    /// Puts `lines` above a statement and the comments that head it, unless it shares its line.
    pub(super) fn insert_above(&self, statement: Span, lines: &[String]) -> Option<TextEdit> {
        let indentation = self.indentation(statement.start);
        let line = self.line_start(statement.start);
        (line + indentation.len() == statement.start).then_some(())?;
        let start = self.heading_start(line);
        let text = lines.iter().flat_map(|line| [indentation, line, self.newline()]);
        Some(TextEdit { span: Span::new(start, start), text: text.collect() })
    }

    /// A name from `owner` and `role` that neither the kernel nor `taken` uses. It joins `taken`.
    pub(super) fn fresh_name(&self, owner: &str, role: &str, taken: &mut Vec<String>) -> String {
        let owner = owner.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let stem = format!("{}_{role}", owner.trim_start_matches(|it: char| it.is_ascii_digit()));
        let is_free = |name: &String| {
            let mut words = self.text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
            !(taken.contains(name) || self.text.contains(name) && words.any(|word| word == name))
        };
        let earlier = taken.iter().filter(|it| it.starts_with(&stem)).count();
        let numbered = (earlier.max(1) + 1..).map(|number| format!("{stem}_{number}"));
        let name = std::iter::once(stem.clone()).chain(numbered).find(is_free).unwrap_or(stem);
        taken.push(name.clone());
        name
    }
}
