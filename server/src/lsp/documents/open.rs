//! One open document.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tower_lsp::lsp_types::{self as lsp, Location, Position, Range, TextDocumentItem, Url};
use warpsight_analysis::{Document, Format, Settings, View};
use warpsight_syntax::source::Language;
use warpsight_syntax::{Span, TextEdit, vyre};

use super::path_of;
use super::source::Source;
use super::status::Status;
use crate::builds::Obstacle;
use crate::compiler::Failure;
use crate::files::input;
use crate::files::kinds::{self, Kind};
use crate::files::links::{self, Link, Linker};
use crate::lsp::progress::Progress;
use crate::lsp::to_protocol;
use crate::settings::Project;
use crate::text::{Encoding, Text};

pub(in crate::lsp) struct OpenDocument {
    /// As the client spelt it, apart from what parsing a URL normalises.
    pub uri: Url,
    pub version: i32,
    pub text: Text,
    /// `None` for a source that PTX may have been built of.
    format: Option<Format>,
    pub settings: Settings,
    /// The `warpsight.toml` that applies.
    pub project: Option<Arc<Project>>,
    /// For PTX: where to look for its sources, and those that were found.
    pub folders: Vec<PathBuf>,
    pub links: Vec<Link>,
    /// Why some may not have been found, until the user is told.
    pub(super) shortfall: Option<String>,
    /// It has no builds unless this is a source.
    pub source: Source,
    /// Of the audit in hand, if the client shows such.
    pub(super) progress: Option<Progress>,
    /// Taken out while it is in use, so that after a panic it is built anew from `text`.
    pub(super) analysis: Option<Document>,
}

impl OpenDocument {
    pub(in crate::lsp) fn new(item: TextDocumentItem, encoding: Encoding) -> Self {
        let name = Path::new(item.uri.path());
        let format = match (item.language_id.as_str(), input::format_by_name(name)) {
            ("json", _) | (_, Some(Format::VyreJson)) => Some(Format::VyreJson),
            ("ptx", _) | (_, Some(Format::Ptx)) => Some(Format::Ptx),
            ("kir", _) | (_, Some(_)) => Some(Format::Kir),
            ("cuda" | "cuda-cpp" | "cpp" | "c" | "python", _) => None,
            _ => Kind::of(name).is_none().then_some(Format::Kir),
        };
        let is_python = item.language_id == "python" || Kind::of(name) == Some(Kind::Python);
        Self {
            text: Text::new(&item.text, encoding),
            uri: item.uri,
            version: item.version,
            format,
            settings: Settings::default(),
            project: None,
            folders: Vec::new(),
            links: Vec::new(),
            shortfall: None,
            source: Source::new(if is_python { Language::Triton } else { Language::Cuda }),
            progress: None,
            analysis: None,
        }
    }

    pub(super) fn change(&mut self, changes: Vec<lsp::TextDocumentContentChangeEvent>) {
        // The text takes every edit first, so that it is right even if the analysis panics.
        let edits = changes.into_iter().map(|change| {
            let span = change.range.map_or(self.text.whole(), |range| self.span(range));
            let edit = TextEdit { span, text: change.text };
            self.text.edit(&edit);
            edit
        });
        let edits: Vec<TextEdit> = edits.collect();
        self.source.note_edit();
        // The other formats are read whole, which can wait until it is needed.
        if let Some(mut analysis) =
            self.analysis.take().filter(|_| self.format == Some(Format::Kir))
        {
            edits.iter().for_each(|edit| analysis.edit(edit));
            self.analysis = Some(analysis);
        }
    }

    /// Asks what every kind of file can answer.
    pub(in crate::lsp) fn view<T>(&mut self, query: impl FnOnce(&mut dyn View) -> T) -> T {
        match self.is_source() {
            true => query(self.source.view(&self.text)),
            false => self.analyse(|document| query(document)),
        }
    }

    /// It must not be a source.
    pub(in crate::lsp) fn analyse<T>(&mut self, query: impl FnOnce(&mut Document) -> T) -> T {
        let mut analysis = self.analysis.take().unwrap_or_else(|| {
            let format = self.format.expect("a source holds no kernels of its own");
            let (text, path) = (self.text.contents(), path_of(&self.uri));
            let linker = Linker::new(self.folders.clone());
            let analysis;
            (analysis, self.links) =
                linker.open(format, path.as_deref(), &text, self.settings.clone());
            self.shortfall = linker.shortfall();
            analysis
        });
        let answer = query(&mut analysis);
        self.analysis = Some(analysis);
        answer
    }

    /// `None` if `go_on` says to stop before they are ready.
    pub(super) fn diagnostics(
        &mut self,
        mut go_on: impl FnMut() -> bool,
    ) -> Option<Vec<lsp::Diagnostic>> {
        if self.is_source() {
            self.check_fixes();
            return Some(self.source.diagnostics(&self.uri, &self.text));
        } else if self.is_foreign() {
            return Some(Vec::new());
        }
        let mut progress = self.progress.take();
        let found = self.analyse(|analysis| {
            let is_done = analysis.audit_in_parallel(|left| {
                progress.iter_mut().for_each(|progress| progress.report(left));
                go_on()
            });
            (is_done && go_on()).then(|| analysis.diagnostics())
        });
        self.progress = progress.filter(|_| found.is_none());
        let found = found?;
        let all = links::stale_notes(&self.links).chain(found).filter(|it| !it.is_aside());
        Some(all.map(|it| to_protocol::diagnostic(self, &it)).collect())
    }

    /// The file, if this is a source that PTX may have been built of.
    pub(in crate::lsp) fn source_path(&self) -> Option<PathBuf> {
        path_of(&self.uri)
            .filter(|it| self.format.is_none() && Kind::of(it).is_none_or(Kind::is_source))
    }

    /// `None` unless it is a source.
    pub(in crate::lsp) fn status(&mut self) -> Option<Status> {
        let diagnostics =
            self.is_source().then(|| self.source.diagnostics(&self.uri, &self.text))?;
        Some(self.source.status(&self.uri, &self.text, &diagnostics))
    }

    /// Why a source is never checked, if that is so.
    pub(super) fn lasting_obstacle(&self) -> Option<Obstacle> {
        let cause = match path_of(&self.uri).map(|it| Kind::of(&it)) {
            None => "it is not saved in a file yet".into(),
            Some(Some(Kind::Unsupported("HIP"))) => return Some(Obstacle::Hip),
            Some(Some(Kind::Unsupported(language))) => kinds::unsupported(language),
            Some(_) => return None,
        };
        Some(Obstacle::Failed(Failure::Other(cause)))
    }

    pub(in crate::lsp) fn is_source(&self) -> bool {
        self.format.is_none()
    }

    pub(in crate::lsp) fn is_ptx(&self) -> bool {
        self.format == Some(Format::Ptx)
    }

    /// It is a source, or JSON that is no descriptor.
    pub(in crate::lsp) fn is_foreign(&self) -> bool {
        self.format
            .is_none_or(|it| it == Format::VyreJson && !vyre::is_descriptor(&self.text.contents()))
    }

    pub(in crate::lsp) fn range(&self, span: Span) -> Range {
        to_protocol::range(&self.text, span)
    }

    pub(in crate::lsp) fn location(&self, span: Span) -> Location {
        Location::new(self.uri.clone(), self.range(span))
    }

    pub(in crate::lsp) fn offset(&self, position: Position) -> usize {
        self.text.offset(position.line as usize, position.character as usize)
    }

    /// A reversed range means the same text.
    pub(in crate::lsp) fn span(&self, range: Range) -> Span {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        Span::new(start.min(end), start.max(end))
    }
}
