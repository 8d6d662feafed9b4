//! The documents that the client has open.

mod fixes;
pub(super) mod open;
mod source;
pub(super) mod status;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{
    PublishDiagnosticsParams, TextDocumentContentChangeEvent, Url, VersionedTextDocumentIdentifier,
};
use warpsight_analysis::Settings;

use super::client::Client;
use super::outbox::Outbox;
use super::progress::Progress;
use crate::builds::Outcome;
use crate::files::links::Link;
use crate::settings::Project;
pub(super) use open::OpenDocument;
use status::{Reason, Status};

pub(super) struct Documents {
    open: FxHashMap<Key, OpenDocument>,
    /// Those whose diagnostics are older than their text.
    outdated: VecDeque<Key>,
    outbox: Outbox,
    pub client: Client,
    /// How long an audit may take before its progress is shown.
    pub patience: Duration,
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
        Self {
            open: FxHashMap::default(),
            outdated: VecDeque::new(),
            outbox,
            client: Client::default(),
            patience: crate::PATIENCE,
        }
    }

    pub(super) fn get(&mut self, uri: &Url) -> Option<&mut OpenDocument> {
        self.open.get_mut(&Key::new(uri))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub(super) fn all(&mut self) -> impl Iterator<Item = &mut OpenDocument> {
        self.open.values_mut()
    }

    pub(super) fn add(&mut self, mut document: OpenDocument) {
        self.mark_outdated(&document.uri);
        if let obstacle @ Some(_) = document.lasting_obstacle() {
            document.source.take(Outcome { obstacle, ..Outcome::default() }, &document.text);
        }
        self.open.insert(Key::new(&document.uri), document);
    }

    /// Returns whether that outdated any results.
    pub(super) fn set_outcome(&mut self, path: &Path, outcome: Outcome) -> bool {
        let Some(document) = self.all().find(|it| it.source_path().as_deref() == Some(path)) else {
            return false;
        };
        let is_silent = outcome.builds.is_empty()
            && document.source.status.as_ref().is_some_and(|it| it.state.is_none());
        let has_errors = matches!(outcome.obstacle, Some(crate::builds::Obstacle::Failed(_)));
        let had_none = document.source.builds.is_empty()
            && document.source.status.as_ref().is_some_and(|it| it.warnings == 0);
        document.source.take(outcome, &document.text);
        if is_silent && had_none && !has_errors {
            return false;
        }
        let uri = document.uri.clone();
        self.mark_outdated(&uri);
        true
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
        document.change(changes);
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
        folders: &[PathBuf],
        mut settings_for: impl FnMut(&Url) -> (Settings, Option<Arc<Project>>),
    ) -> bool {
        let mut has_changed = false;
        for (key, document) in &mut self.open {
            let settings;
            (settings, document.project) = settings_for(&document.uri);
            if settings != document.settings
                || folders != document.folders
                || document.links.iter().any(Link::has_changed)
            {
                (document.settings, document.folders) = (settings, folders.to_vec());
                document.links.clear();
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
    pub(super) fn publish_next(&mut self, go_on: impl FnMut() -> bool) -> bool {
        let Some(key) = self.outdated.pop_front() else { return false };
        let Some(document) = self.open.get_mut(&key) else { return true };
        if self.client.shows_progress && !document.is_source() {
            document
                .progress
                .get_or_insert_with(|| Progress::new(self.outbox.clone(), self.patience));
        }
        let uri = document.uri.as_str();
        let span = tracing::info_span!("audit", uri, version = document.version);
        let diagnostics = span.in_scope(|| document.diagnostics(go_on));
        document.shortfall.take().inspect(|it| self.outbox.warn_once(it));
        match diagnostics {
            Some(mut diagnostics) => {
                diagnostics.iter_mut().for_each(|it| self.client.trim(it));
                let status = document
                    .is_source()
                    .then(|| document.source.status(&document.uri, &document.text, &diagnostics));
                let params = PublishDiagnosticsParams::new(
                    document.uri.clone(),
                    diagnostics,
                    Some(document.version),
                );
                self.outbox.notify::<PublishDiagnostics>(params);
                if let Some(status) =
                    status.filter(|it| document.source.status.as_ref() != Some(it))
                {
                    // Not every editor shows a status or a lens.
                    if let Reason { cause: Some(cause), remedy: Some(remedy), command: Some(_) } =
                        &status.reason
                    {
                        self.outbox
                            .warn_once(&format!("CUDA is not checked, since {cause}: {remedy}."));
                    }
                    self.outbox.notify::<Status>(status.clone());
                    document.source.status = Some(status);
                }
            }
            None => self.outdated.push_front(key),
        }
        true
    }
}
