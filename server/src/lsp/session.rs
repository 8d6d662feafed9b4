//! All that the server knows, and which settings each document gets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::request::{CodeLensRefresh, InlayHintRefreshRequest};
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticSeverity, MessageType, PublishDiagnosticsParams,
    TextDocumentContentChangeEvent, TextDocumentItem, Url, VersionedTextDocumentIdentifier,
};

use super::client::Client;
use super::desks::Desks;
use super::documents::{Documents, Key, OpenDocument, path_of};
use super::outbox::Outbox;
use super::to_protocol;
use crate::builds::{Builds, Interest, Report};
use crate::compiler::Buffers;
use crate::files::watch::{Notice, Watch};
use crate::render::printable;
use crate::settings::{self, Complaint, EditorSettings, Project, Projects};
use crate::text::Text;

/// What the session's own threads have to tell it.
pub(super) enum Event {
    Builds(Report),
    Files(Notice),
    /// The sources of an open PTX file.
    Links(Key, Vec<PathBuf>),
    /// New settings have outdated a desk's results.
    Outdated,
}

pub(super) struct Session {
    pub client: Client,
    pub folders: Vec<PathBuf>,
    /// The open sources. The other files are at desks.
    documents: Documents,
    pub desks: Desks,
    pub editor: EditorSettings,
    builds: Builds,
    /// On the files that the open documents' results depend on.
    watch: Watch,
    /// Those whose complaints the client is showing.
    faulty_projects: Vec<Arc<Project>>,
    outbox: Outbox,
}

impl Session {
    /// `report` has to bring each event to [`Self::take`].
    pub(super) fn new(
        outbox: Outbox,
        report: impl Fn(Event) + Clone + Send + Sync + 'static,
    ) -> Self {
        let report_files = report.clone();
        Self {
            client: Client::default(),
            folders: Vec::new(),
            documents: Documents::new(outbox.clone()),
            desks: Desks::new(outbox.clone(), report.clone()),
            editor: EditorSettings::default(),
            builds: Builds::new(move |it| report(Event::Builds(it))),
            watch: Watch::new(move |it| report_files(Event::Files(it))),
            faulty_projects: Vec::new(),
            outbox,
        }
    }

    pub(super) fn take(&mut self, event: Event) {
        match event {
            Event::Builds(Report::Outcome { source, outcome }) => {
                if self.documents.set_outcome(&source, outcome) {
                    self.refresh();
                }
            }
            Event::Outdated => self.refresh(),
            Event::Links(key, links) => {
                self.desks
                    .open
                    .get_mut(&key)
                    .into_iter()
                    .for_each(|it| it.links.clone_from(&links));
                // One may have changed before it was watched.
                if self.watch_dependencies() {
                    self.apply_settings();
                }
            }
            Event::Files(Notice::Changed(paths)) => {
                if paths.iter().filter(|path| self.watch.forget(path)).count() > 0 {
                    self.apply_settings();
                }
            }
            Event::Builds(Report::Warning(message)) | Event::Files(Notice::Failed(message)) => {
                self.outbox.warn_once(&message);
            }
        }
    }

    /// Takes the client's word that files have changed.
    pub(super) fn note_changes<'a>(&mut self, files: impl Iterator<Item = &'a Url>) {
        files.filter_map(path_of).for_each(|path| self.builds.hint(path));
        self.apply_settings();
    }

    /// Works on one outdated document for as long as `go_on` says. Returns whether there was one.
    pub(super) fn publish_next(&mut self, go_on: impl FnMut() -> bool) -> bool {
        self.documents.publish_next(go_on)
    }

    pub(super) fn meet(&mut self, client: Client, folders: Vec<PathBuf>) {
        (self.client, self.documents.client, self.folders) = (client, client, folders);
    }

    /// Runs `job` on the thread that has the document, if it is open.
    pub(super) fn visit(&mut self, uri: &Url, job: impl FnOnce(&mut Documents) + Send + 'static) {
        match self.desks.open.get(&Key::new(uri)) {
            Some(desk) => desk.queue.tell(job),
            None => job(&mut self.documents),
        }
    }

    /// Returns whether they are other files than before.
    fn watch_dependencies(&mut self) -> bool {
        let mut files = BTreeSet::new();
        let desks = self.desks.open.values();
        for uri in self.documents.all().map(|it| &it.uri).chain(desks.clone().map(|it| &it.uri)) {
            files.extend(
                home(uri, &self.folders).as_deref().into_iter().flat_map(Projects::possible_files),
            );
        }
        files.extend(desks.flat_map(|it| &it.links).cloned());
        self.watch.follow(files)
    }

    pub(super) fn open(&mut self, item: TextDocumentItem) {
        let document = OpenDocument::new(item, self.client.encoding);
        if document.is_source() {
            self.desks.close(&document.uri);
            self.documents.add(document);
        } else {
            self.documents.close(&document.uri);
            let failure = self.desks.add(document, self.client).err();
            failure.inspect(|it| self.warn(&format!("Cannot start a thread for a file: {it}")));
        }
        self.apply_settings();
    }

    pub(super) fn change(
        &mut self,
        id: &VersionedTextDocumentIdentifier,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        let own = id.clone();
        self.visit(&id.uri, move |it| it.change(&own, changes));
        if self.documents.get(&id.uri).is_some_and(|it| it.is_source()) {
            self.follow_sources();
        }
    }

    pub(super) fn close(&mut self, uri: &Url) {
        self.documents.close(uri);
        self.desks.close(uri);
        self.apply_settings();
    }

    pub(super) fn set_editor_settings(&mut self, section: &Value) {
        let earlier = std::mem::replace(&mut self.editor, EditorSettings::read(section));
        self.editor.settings.is_for_editor = true;
        for complaint in self.editor.complaints.iter().filter(|it| !earlier.complaints.contains(it))
        {
            self.warn(&format!("Ignored a setting: {}", complaint.message));
        }
        self.apply_settings();
        if self.editor.presentation != earlier.presentation {
            self.refresh();
        }
    }

    /// Reads each document's `warpsight.toml` anew.
    pub(super) fn apply_settings(&mut self) {
        self.watch_dependencies();
        let (mut projects, mut faulty) = (Projects::default(), Vec::new());
        let mut settings_for = |uri: &Url| {
            let Some(project) = home(uri, &self.folders).and_then(|it| projects.nearest(&it))
            else {
                return (self.editor.settings.clone(), None);
            };
            if !project.complaints.is_empty() && !faulty.contains(&project) {
                faulty.push(project.clone());
            }
            (settings::layered(&project.settings, &self.editor.settings), Some(project))
        };
        self.documents.configure(&self.folders, &mut settings_for);
        self.desks.configure(&self.folders, settings_for);
        self.show_complaints(faulty);
        self.follow_sources();
    }

    fn follow_sources(&mut self) {
        let open = self
            .documents
            .all()
            .filter_map(|it| Some((it.source_path()?, it.source.parsed(&it.text))));
        let open: BTreeMap<_, _> = open.collect();
        let profile = self
            .editor
            .profile
            .as_ref()
            .map(|it| self.folders.first().map_or(it.clone(), |folder| folder.join(it)));
        let buffers = open.iter().map(|(path, text)| (crate::files::real(path), text.clone()));
        let buffers: Buffers = buffers.collect();
        self.documents.all().for_each(|it| it.source.fixes.buffers.clone_from(&buffers));
        self.builds.follow(Interest {
            sources: open.into_keys().collect(),
            buffers,
            folders: self.folders.clone(),
            compile: self.editor.compile.clone(),
            profile,
            settings: self.editor.settings.clone(),
        });
    }

    fn show_complaints(&mut self, faulty: Vec<Arc<Project>>) {
        let earlier = std::mem::replace(&mut self.faulty_projects, faulty);
        let is_among = |projects: &[Arc<Project>], project: &Project| {
            projects.iter().any(|other| other.path == project.path)
        };
        for mended in earlier.iter().filter(|it| !is_among(&self.faulty_projects, it)) {
            self.publish(mended, &[]);
        }
        for project in self.faulty_projects.iter().filter(|it| !earlier.contains(it)) {
            self.publish(project, &project.complaints);
            // Once is enough to send the user to the file, where the rest is underlined.
            if !is_among(&earlier, project) {
                self.warn(&format!(
                    "{}: {}",
                    project.path.display(),
                    project.complaints[0].message
                ));
            }
        }
    }

    fn publish(&self, project: &Project, complaints: &[Complaint]) {
        let Ok(uri) = Url::from_file_path(&project.path) else { return };
        let text = Text::new(&project.text, self.client.encoding);
        let diagnostics = complaints.iter().map(|complaint| Diagnostic {
            range: to_protocol::range(&text, complaint.span),
            severity: Some(DiagnosticSeverity::ERROR),
            source: Some("warpsight".into()),
            message: complaint.message.clone(),
            ..Default::default()
        });
        let params = PublishDiagnosticsParams::new(uri, diagnostics.collect(), None);
        self.outbox.notify::<PublishDiagnostics>(params);
    }

    fn warn(&self, message: &str) {
        self.outbox.show(MessageType::WARNING, &printable(message));
    }

    /// Has the client ask again for what it keeps until the text changes.
    fn refresh(&self) {
        // Nothing may be asked of a client before `initialize` is answered, and nothing is open then.
        if self.documents.is_empty() && self.desks.open.is_empty() {
            return;
        }
        if self.client.refreshes_inlay_hints {
            self.outbox.request::<InlayHintRefreshRequest>((), drop);
        }
        if self.client.refreshes_code_lenses {
            self.outbox.request::<CodeLensRefresh>((), drop);
        }
    }
}

/// The folder whose settings a document gets. One that is not saved yet will most likely go into
/// the workspace.
fn home(uri: &Url, workspace: &[PathBuf]) -> Option<PathBuf> {
    let file = path_of(uri);
    file.as_deref().and_then(Path::parent).map(Path::to_owned).or(workspace.first().cloned())
}
