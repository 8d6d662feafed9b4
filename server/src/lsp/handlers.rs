//! The protocol's methods. Each queues its work before its first `await`, which keeps the order.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::{Value, json};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::notification::{DidChangeWatchedFiles, Notification};
use tower_lsp::lsp_types::request::{RegisterCapability, WorkspaceConfiguration};
use tower_lsp::lsp_types::{self as lsp, TextDocumentIdentifier};
use tower_lsp::{LanguageServer, LspService};

use super::capabilities::capabilities;
use super::client::Client;
use super::features::{Context, actions, conversion, hover, labels, target};
use super::outbox::Outbox;
use super::worker::Worker;
use crate::settings::{self, EditorSettings};

pub(super) struct Handlers {
    worker: Worker,
    outbox: Outbox,
    client: OnceLock<Client>,
}

impl Handlers {
    pub(super) fn service(worker: Worker, outbox: Outbox) -> LspService<Self> {
        let (service, _) = LspService::build(|_| Self { worker, outbox, client: OnceLock::new() })
            .custom_method("warpsight/target", Self::target)
            .custom_method("warpsight/toKir", Self::convert)
            .finish();
        service
    }

    fn client(&self) -> Client {
        *self.client.get().expect("tower-lsp lets no message through before `initialize`")
    }

    /// Asks about a document. The answer is null if it is not open.
    fn query<T, F>(
        &self,
        id: &TextDocumentIdentifier,
        answer: F,
    ) -> impl Future<Output = Result<Option<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(Context<'_>) -> Option<T> + Send + 'static,
    {
        let uri = id.uri.clone();
        self.worker.ask(move |session| {
            let (client, presentation) = (session.client, session.editor.presentation);
            answer(Context { client, presentation, document: session.documents.get(&uri)? })
        })
    }

    async fn target(&self, params: target::Params) -> Result<Option<target::Answer>> {
        self.query(&params.text_document, target::target).await
    }

    async fn convert(&self, json: conversion::Source) -> Result<conversion::Source> {
        self.worker.ask(move |_| conversion::to_kir(&json)).await?
    }

    fn pull_settings(&self) {
        if !self.client().answers_configuration {
            return;
        }
        let section = Some(EditorSettings::SECTION.into());
        let items = vec![lsp::ConfigurationItem { scope_uri: None, section }];
        let worker = self.worker.clone();
        let take = move |sections: Value| {
            // A client that keeps its settings under no section has sent them some other way.
            if !sections[0].is_null() {
                worker.tell(move |session| session.set_editor_settings(&sections[0]));
            }
        };
        self.outbox.request::<WorkspaceConfiguration>(lsp::ConfigurationParams { items }, take);
    }
}

fn paths(folders: &[lsp::WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| super::documents::path_of(&folder.uri)).collect()
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: lsp::InitializeParams) -> Result<lsp::InitializeResult> {
        let client = *self.client.get_or_init(|| Client::new(&params.capabilities));
        let root = params.root_uri.as_ref().and_then(super::documents::path_of);
        let folders = params.workspace_folders.map_or(Vec::from_iter(root), |it| paths(&it));
        let options = params.initialization_options.unwrap_or_default();
        self.worker.tell(move |session| {
            (session.client, session.folders) = (client, folders);
            session.set_editor_settings(options.get(EditorSettings::SECTION).unwrap_or(&options));
        });
        let version = Some(env!("CARGO_PKG_VERSION").into());
        let server_info = Some(lsp::ServerInfo { name: "warpsight".into(), version });
        Ok(lsp::InitializeResult { capabilities: capabilities(client), server_info })
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        self.pull_settings();
        if self.client().watches_files {
            let watchers = json!([{"globPattern": format!("**/{}", settings::FILE_NAME)}]);
            let registrations = vec![lsp::Registration {
                id: settings::FILE_NAME.into(),
                method: DidChangeWatchedFiles::METHOD.into(),
                register_options: Some(json!({"watchers": watchers})),
            }];
            let params = lsp::RegistrationParams { registrations };
            self.outbox.request::<RegisterCapability>(params, drop);
        }
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_change_configuration(&self, params: lsp::DidChangeConfigurationParams) {
        match EditorSettings::section_of(&params.settings).cloned() {
            Some(section) => self.worker.tell(move |it| it.set_editor_settings(&section)),
            None => self.pull_settings(),
        }
    }

    async fn did_change_watched_files(&self, _: lsp::DidChangeWatchedFilesParams) {
        self.worker.tell(|session| _ = session.apply_settings());
    }

    async fn did_change_workspace_folders(&self, params: lsp::DidChangeWorkspaceFoldersParams) {
        let (added, removed) = (paths(&params.event.added), paths(&params.event.removed));
        self.worker.tell(move |session| {
            session.folders.retain(|folder| !removed.contains(folder));
            session.folders.extend(added);
            session.apply_settings();
        });
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        self.worker.tell(move |session| session.open(params.text_document));
    }

    async fn did_change(&self, params: lsp::DidChangeTextDocumentParams) {
        let lsp::DidChangeTextDocumentParams { text_document, content_changes } = params;
        self.worker.tell(move |session| session.documents.change(&text_document, content_changes));
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        self.worker.tell(move |session| session.documents.close(&params.text_document.uri));
    }

    async fn hover(&self, params: lsp::HoverParams) -> Result<Option<lsp::Hover>> {
        let at = params.text_document_position_params;
        self.query(&at.text_document, move |it| hover::hover(it, at.position)).await
    }

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> Result<Option<lsp::CodeActionResponse>> {
        let id = params.text_document.clone();
        self.query(&id, move |it| Some(actions::actions(it, &params))).await
    }

    async fn inlay_hint(
        &self,
        params: lsp::InlayHintParams,
    ) -> Result<Option<Vec<lsp::InlayHint>>> {
        self.query(&params.text_document, move |it| Some(labels::inlay_hints(it, params.range)))
            .await
    }

    async fn code_lens(&self, params: lsp::CodeLensParams) -> Result<Option<Vec<lsp::CodeLens>>> {
        self.query(&params.text_document, |it| Some(labels::code_lenses(it))).await
    }
}
