//! The documents that the client has open.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{
    Location, Position, PublishDiagnosticsParams, Range, TextDocumentContentChangeEvent,
    TextDocumentItem, Url, VersionedTextDocumentIdentifier,
};
use warpsight_analysis::{Document, Format, Settings};
use warpsight_syntax::{Span, TextEdit, vyre};

use super::outbox::Outbox;
use super::to_protocol;
use crate::settings::Project;
use crate::text::{Encoding, Text};

pub(super) struct Documents {
    open: FxHashMap<Key, OpenDocument>,
    /// Those whose diagnostics are older than their text.
    outdated: VecDeque<Key>,
    outbox: Outbox,
}

pub(super) struct OpenDocument {
    /// As the client spelt it.
    pub uri: Url,
    pub version: i32,
    pub text: Text,
    format: Format,
    pub settings: Settings,
    /// The `warpsight.toml` that applies.
    pub project: Option<Arc<Project>>,
    /// Taken out while it is in use, so that after a panic it is built anew from `text`.
    analysis: Option<Document>,
}

/// One spelling for each document: clients differ in what they escape, and in a drive letter's case.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key(Vec<u8>);

impl Key {
    pub(super) fn new(uri: &Url) -> Self {
        let mut bytes: Vec<u8> = percent_decode_str(uri.as_str()).collect();
        if let [b'f', b'i', b'l', b'e', b':', b'/', b'/', b'/', drive, b':', ..] = &mut bytes[..] {
            drive.make_ascii_lowercase();
        }
        Self(bytes)
    }
}

/// The file that a URI names, if it names one.
pub(super) fn path_of(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file")
}

impl Documents {
    pub(super) fn new(outbox: Outbox) -> Self {
        Self { open: FxHashMap::default(), outdated: VecDeque::new(), outbox }
    }

    pub(super) fn get(&mut self, uri: &Url) -> Option<&mut OpenDocument> {
        self.open.get_mut(&Key::new(uri))
    }

    pub(super) fn all(&mut self) -> impl Iterator<Item = &mut OpenDocument> {
        self.open.values_mut()
    }

    pub(super) fn open(&mut self, item: TextDocumentItem, encoding: Encoding) {
        let is_json =
            item.language_id == "json" || item.uri.path().to_lowercase().ends_with(".json");
        let format = if is_json { Format::VyreJson } else { Format::Kir };
        let text = Text::new(&item.text, encoding);
        self.mark_outdated(&item.uri);
        self.open.insert(
            Key::new(&item.uri),
            OpenDocument {
                uri: item.uri,
                version: item.version,
                text,
                format,
                settings: Settings::default(),
                project: None,
                analysis: None,
            },
        );
    }

    pub(super) fn change(
        &mut self,
        id: &VersionedTextDocumentIdentifier,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        self.mark_outdated(&id.uri);
        let Some(document) = self.get(&id.uri) else {
            return self
                .outbox
                .log_error(format!("ignored a change to {}, which is not open", id.uri));
        };
        document.version = id.version;
        // The text takes every edit first, so that it is right even if the analysis panics.
        let edits = changes.into_iter().map(|change| {
            let span = change.range.map_or(document.text.whole(), |range| document.span(range));
            let edit = TextEdit { span, text: change.text };
            document.text.edit(&edit);
            edit
        });
        let edits: Vec<TextEdit> = edits.collect();
        // JSON is read whole, which can wait until it is needed.
        if let Some(mut analysis) =
            document.analysis.take().filter(|_| document.format == Format::Kir)
        {
            edits.iter().for_each(|edit| analysis.edit(edit));
            document.analysis = Some(analysis);
        }
    }

    pub(super) fn close(&mut self, uri: &Url) {
        if let Some(document) = self.open.remove(&Key::new(uri)) {
            self.outbox.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(
                document.uri,
                Vec::new(),
                None,
            ));
        }
    }

    /// Gives each document its settings. Returns whether that outdated any that had results.
    pub(super) fn configure(
        &mut self,
        mut settings_for: impl FnMut(&Url) -> (Settings, Option<Arc<Project>>),
    ) -> bool {
        let mut has_changed = false;
        for (key, document) in &mut self.open {
            let settings;
            (settings, document.project) = settings_for(&document.uri);
            if settings != document.settings {
                document.settings = settings;
                has_changed |= document.analysis.take().is_some();
                if !self.outdated.contains(key) {
                    self.outdated.push_back(key.clone());
                }
            }
        }
        has_changed
    }

    fn mark_outdated(&mut self, uri: &Url) {
        let key = Key::new(uri);
        // The document being typed in goes first.
        self.outdated.retain(|other| *other != key);
        self.outdated.push_front(key);
    }

    /// Works on one outdated document for as long as `go_on` says. Returns whether there was one.
    pub(super) fn publish_next(&mut self, mut go_on: impl FnMut() -> bool) -> bool {
        let Some(key) = self.outdated.pop_front() else { return false };
        let Some(document) = self.open.get_mut(&key) else { return true };
        let diagnostics = match document.is_other_json() {
            true => Some(Vec::new()),
            false => document.analyse(|analysis| {
                (analysis.audit_while(&mut go_on) && go_on()).then(|| analysis.diagnostics())
            }),
        };
        match diagnostics {
            Some(diagnostics) => {
                let diagnostics =
                    diagnostics.iter().map(|it| to_protocol::diagnostic(document, it)).collect();
                let params = PublishDiagnosticsParams::new(
                    document.uri.clone(),
                    diagnostics,
                    Some(document.version),
                );
                self.outbox.notify::<PublishDiagnostics>(params);
            }
            None => self.outdated.push_front(key),
        }
        true
    }
}

impl OpenDocument {
    pub(super) fn analyse<T>(&mut self, query: impl FnOnce(&mut Document) -> T) -> T {
        let fresh = || Document::new(self.format, &self.text.contents(), self.settings.clone());
        let mut analysis = self.analysis.take().unwrap_or_else(fresh);
        let answer = query(&mut analysis);
        self.analysis = Some(analysis);
        answer
    }

    /// It is JSON, but no descriptor, and so none of our business.
    pub(super) fn is_other_json(&self) -> bool {
        self.format == Format::VyreJson && !vyre::is_descriptor(&self.text.contents())
    }

    pub(super) fn range(&self, span: Span) -> Range {
        to_protocol::range(&self.text, span)
    }

    pub(super) fn location(&self, span: Span) -> Location {
        Location::new(self.uri.clone(), self.range(span))
    }

    pub(super) fn offset(&self, position: Position) -> usize {
        self.text.offset(position.line as usize, position.character as usize)
    }

    /// A reversed range means the same text.
    pub(super) fn span(&self, range: Range) -> Span {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        Span::new(start.min(end), start.max(end))
    }
}
