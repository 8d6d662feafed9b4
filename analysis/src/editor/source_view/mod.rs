//! A CUDA or Python file, answered for by every compiled kernel that has code in it.
//!
//! An access shows at the innermost of its lines that is in this file. So one within an included
//! header shows in that header, and at the call in each file that leads to it. Where several
//! kernels or builds have the same code, as the instances of a template do, the worst is shown.

mod accesses;
mod build;
mod diagnostics;
mod moves;
mod races;

use std::cmp::Ordering;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use warpsight_syntax::reading::Provenance;
use warpsight_syntax::source::{Definition, SourceText};
use warpsight_syntax::{Span, TextEdit};

use super::kernel::{Shown, opportunity};
use crate::wording::code;
use crate::{Description, Hover, Label, Review, SourceLocation, Target, View, spell_extents};
pub use build::Build;
pub use diagnostics::SourceDiagnostic;
pub use moves::Moves;

/// Listed in the hover on a kernel, after the worst.
const MOST_LAUNCHES: usize = 8;
const MOST_OPPORTUNITIES: usize = 8;

pub struct SourceView {
    parts: Vec<Part>,
    /// As it is now.
    text: Arc<SourceText>,
}

/// What one build has of the file.
struct Part {
    /// Its position among the builds that the view was given.
    position: usize,
    build: Arc<Build>,
    /// The file's path as that build records it, and its text as that build read it.
    path: Arc<str>,
    text: Arc<SourceText>,
    moves: Moves,
    is_edited: bool,
}

impl SourceView {
    /// Each build comes with the path that it records for the file, which now holds `text`.
    pub fn new(
        builds: impl IntoIterator<Item = (Arc<Build>, String)>,
        text: Arc<SourceText>,
    ) -> Self {
        let parts = builds.into_iter().enumerate().filter_map(|(position, (build, path))| {
            let then = build.texts.get(&path)?.clone();
            let (moves, is_edited) =
                (Moves::between(then.text(), text.text()), !then.has_the_code_of(&text));
            Some(Part { position, build, path: path.into(), text: then, moves, is_edited })
        });
        Self { parts: parts.collect(), text }
    }

    pub fn text(&self) -> &SourceText {
        &self.text
    }

    /// Whether the file's code has changed since some build read it.
    pub fn is_edited(&self) -> bool {
        self.parts.iter().any(|it| it.is_edited)
    }

    /// Whether some build has a kernel or an access here.
    pub fn has_code(&self) -> bool {
        self.kernels().next().is_some()
    }

    /// The kernels that the file defines and that no build has.
    pub fn unchecked(&self) -> Vec<Definition> {
        let headers: Vec<Span> = self.headers().into_iter().map(|it| it.0).collect();
        let mut kernels = self.text.kernels();
        kernels.retain(|kernel| !headers.iter().any(|it| it.touches(kernel.name)));
        kernels
    }

    /// The shapes of block that can be recorded for the kernel whose name `span` touches, each with its edit.
    pub fn block_edits(&self, span: Span) -> Vec<([u32; 3], TextEdit)> {
        let Some((name, kernels)) = self.headers().into_iter().find(|it| it.0.touches(span)) else {
            return Vec::new();
        };
        let offered =
            kernels.iter().filter_map(|it| it.kernel.compiled()).map(|it| it.offered_blocks());
        let edits = offered.filter(|it| !it.is_empty()).take(1).flatten();
        let edits = edits
            .filter_map(|&shape| Some((shape, self.text.block_edit(name, &spell_extents(shape))?)));
        edits.filter(|(_, edit)| self.text.slice(edit.span) != edit.text).collect()
    }

    /// That of the first build, if there is one.
    pub fn target(&self) -> Option<Target> {
        Some(self.parts.first()?.build.target)
    }

    /// From the text that a build read to the present one.
    pub fn moves(&self, build: usize) -> Option<&Moves> {
        self.parts.iter().find(|it| it.position == build).map(|it| &it.moves)
    }

    /// Of the kernels whose function holds the `cursor`, or else of all that have code here. Each
    /// comes with the position of its build.
    pub fn reviews(&self, cursor: Option<usize>) -> Vec<(usize, Review)> {
        let all: Vec<_> = self.kernels().collect();
        let holds_cursor = |(part, kernel): &&(&Part, Shown<'_>)| {
            let extent = kernel
                .kernel
                .compiled()
                .and_then(|it| it.extent())
                .filter(|_| part.header(kernel).is_some());
            let extent =
                extent.and_then(|it| part.moves.follow(it)).or_else(|| part.header(kernel));
            extent.zip(cursor).is_some_and(|(extent, it)| extent.touches(Span::new(it, it)))
        };
        let is_any_picked = all.iter().any(|it| holds_cursor(&it));
        let picked = all.iter().filter(|it| !is_any_picked || holds_cursor(it));
        picked.map(|(part, kernel)| (part.position, kernel.review(None, &mut |_| None))).collect()
    }

    /// Those that have their header or an access here.
    fn kernels(&self) -> impl Iterator<Item = (&Part, Shown<'_>)> {
        self.parts.iter().flat_map(|part| {
            let mut has_access = vec![false; part.build.kernels.len()];
            part.accesses().for_each(|it| has_access[it.site.kernel] = true);
            let kernels = has_access
                .into_iter()
                .enumerate()
                .map(|(it, has_access)| (part.build.shown(it), has_access));
            kernels
                .filter(|(it, has_access)| *has_access || part.header(it).is_some())
                .map(move |(it, _)| (part, it))
        })
    }

    /// The kernels at each header, the most wasteful first.
    fn headers(&self) -> Vec<(Span, Vec<Shown<'_>>)> {
        let kernels = self.parts.iter().flat_map(|part| {
            let kernels = (0..part.build.kernels.len()).map(|it| part.build.shown(it));
            kernels.filter_map(|it| Some((part.header(&it)?, it.score().excess, it)))
        });
        let mut kernels: Vec<_> = kernels.collect();
        kernels
            .sort_by(|a, b| a.0.cmp(&b.0).then(b.1.partial_cmp(&a.1).unwrap_or(Ordering::Equal)));
        let alike = kernels.chunk_by(|a, b| a.0 == b.0);
        alike.map(|it| (it[0].0, it.iter().map(|it| it.2).collect())).collect()
    }
}

impl Part {
    /// Where a location is now, if it is in this file.
    fn span(&self, location: &SourceLocation) -> Option<Span> {
        self.moves.follow(location.span.filter(|_| location.path == self.path)?)
    }

    /// The innermost of its lines that is in this file.
    fn own_line<'a>(&self, provenance: &'a Provenance) -> Option<&'a SourceLocation> {
        provenance.lines().find(|it| it.path == self.path)
    }

    fn header(&self, kernel: &Shown<'_>) -> Option<Span> {
        self.span(kernel.kernel.compiled()?.location.as_ref()?)
    }
}

fn signature<'a>(kernel: &Shown<'a>) -> &'a str {
    kernel.kernel.compiled().map_or("", |it| &it.signature)
}

impl View for SourceView {
    fn hover(&mut self, offset: usize) -> Option<Hover> {
        self.hover_access(offset).map(|it| self.with_races(it))
    }

    fn describe(&mut self, offset: usize) -> Option<Description> {
        let cursor = Span::new(offset, offset);
        if !self.kernels().any(|(part, it)| part.header(&it).is_some_and(|it| it.touches(cursor))) {
            return self.describe_buffer(cursor);
        }
        let (span, kernels) = self.headers().into_iter().find(|it| it.0.touches(cursor))?;
        let (own, mut facts) = (signature(&kernels[0]), kernels[0].kernel_facts());
        let others = kernels[1..].iter().take(MOST_LAUNCHES).map(|it| {
            let name = Some(signature(it)).filter(|it| *it != own).map(|it| code(it) + ", ");
            format!("also {}{}", name.unwrap_or_default(), it.launch_facts().join("; "))
        });
        facts.extend(others);
        let signature = own.into();
        let part = self
            .parts
            .iter()
            .find(|it| it.build.kernels.iter().any(|it| std::ptr::eq(it, kernels[0].kernel)))?;
        let places = kernels[0].opportunities_aside().filter_map(|it| {
            Some((part.span(part.own_line(it.provenance.as_ref()?)?)?, opportunity(it)))
        });
        let mut seen = FxHashSet::default();
        let places = places.filter(|it| seen.insert(it.clone())).take(MOST_OPPORTUNITIES).collect();
        Some(Description { span, signature, facts, places, documentation: None })
    }

    fn cost_labels(&mut self, span: Span) -> Vec<Label> {
        self.access_labels(span)
    }

    fn kernel_labels(&mut self) -> Vec<Label> {
        let labels = self.headers().into_iter().map(|(span, kernels)| {
            let others = (kernels.len() > 1).then(|| format!(" · the worst of {}", kernels.len()));
            let text = kernels[0].summary() + &others.unwrap_or_default();
            Label { span, text, detail: Some(signature(&kernels[0]).into()) }
        });
        labels.collect()
    }
}
