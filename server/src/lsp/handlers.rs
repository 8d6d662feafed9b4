//! The protocol's methods. Each queues its work before its first `await`, which keeps the order.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::notification::{DidChangeWatchedFiles, Notification};
use tower_lsp::lsp_types::request::{RegisterCapability, WorkspaceConfiguration};
use tower_lsp::lsp_types::{self as lsp, TextDocumentIdentifier};
use tower_lsp::{LanguageServer, LspService};

use super::capabilities::capabilities;
use super::client::Client;
use super::documents::status::Status;
use super::features::{
    Context, actions, checked_actions, completion, conversion, hover, kernels, labels, navigation,
    optimization, report, structure, symbols, target, tokens,
};
use super::introduction::Introduction;
use super::outbox::Outbox;
use super::worker::Worker;
use crate::settings::{self, EditorSettings};

pub(super) struct Handlers {
    worker: Worker,
    outbox: Outbox,
    client: OnceLock<Client>,
    index: Arc<Mutex<symbols::Index>>,
}

impl Handlers {
    pub(super) fn service(worker: Worker, outbox: Outbox) -> LspService<Self> {
        let handlers = Self { worker, outbox, client: OnceLock::new(), index: Arc::default() };
        let (service, _) = LspService::build(|_| handlers)
            .custom_method("warpsight/target", Self::target)
            .custom_method("warpsight/status", Self::status)
            .custom_method("warpsight/report", Self::report)
            .custom_method("warpsight/toKir", Self::convert)
            .custom_method("warpsight/optimize", Self::optimize)
            .finish();
        service
    }

    pub(super) fn meet(&self, introduction: Introduction) {
        let Introduction { client, folders, options, .. } = introduction;
        self.client.get_or_init(|| client);
        self.worker.tell(move |session| {
            session.meet(client, folders);
            session.set_editor_settings(options.get(EditorSettings::SECTION).unwrap_or(&options));
        });
    }

    fn client(&self) -> Client {
        *self.client.get().expect("tower-lsp lets no message through before `initialize`")
    }

    /// Asks about a document's language. A source has a language server of its own for that.
    fn query<T, F>(
        &self,
        id: &TextDocumentIdentifier,
        answer: F,
    ) -> impl Future<Output = Result<Option<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(Context<'_>) -> Option<T> + Send + 'static,
    {
        self.query_any(
            id,
            |context| if context.document.is_source() { None } else { answer(context) },
        )
    }

    /// The answer is null if the document is not open.
    fn query_any<T, F>(
        &self,
        id: &TextDocumentIdentifier,
        answer: F,
    ) -> impl Future<Output = Result<Option<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(Context<'_>) -> Option<T> + Send + 'static,
    {
        self.worker.ask_document(id.uri.clone(), answer)
    }

    async fn target(&self, params: target::Params) -> Result<Option<target::Answer>> {
        self.query_any(&params.text_document, target::target).await
    }

    async fn status(&self, params: target::Params) -> Result<Option<Status>> {
        self.query_any(&params.text_document, |it| it.document.status()).await
    }

    async fn report(&self, params: kernels::Params) -> Result<Option<report::Answer>> {
        self.query_any(&params.text_document, move |it| report::report(it, params.position)).await
    }

    async fn convert(&self, json: conversion::Source) -> Result<conversion::Source> {
        self.worker.ask(move |_| conversion::to_kir(&json)).await?
    }

    async fn optimize(&self, params: kernels::Params) -> Result<optimization::Answer> {
        let kernels::Params { text_document, position } = params;
        let answer =
            self.query(&text_document, move |it| Some(optimization::optimize(it, position)));
        answer.await?.unwrap_or_else(optimization::not_open)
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
    /// Its parameters have gone to [`Self::meet`].
    async fn initialize(&self, _: lsp::InitializeParams) -> Result<lsp::InitializeResult> {
        let version = Some(env!("CARGO_PKG_VERSION").into());
        let server_info = Some(lsp::ServerInfo { name: "warpsight".into(), version });
        Ok(lsp::InitializeResult { capabilities: capabilities(self.client()), server_info })
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        self.pull_settings();
        if self.client().watches_files {
            let patterns = [settings::FILE_NAME, "*.ptx"];
            let watchers = patterns.map(|name| json!({"globPattern": format!("**/{name}")}));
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

    async fn did_change_watched_files(&self, params: lsp::DidChangeWatchedFilesParams) {
        self.worker.tell(move |it| it.note_changes(params.changes.iter().map(|it| &it.uri)));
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
        self.worker.tell(move |session| session.change(&text_document, content_changes));
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        self.worker.tell(move |session| session.close(&params.text_document.uri));
    }

    async fn hover(&self, params: lsp::HoverParams) -> Result<Option<lsp::Hover>> {
        let at = params.text_document_position_params;
        self.query_any(&at.text_document, move |it| hover::hover(it, at.position)).await
    }

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> Result<Option<lsp::CodeActionResponse>> {
        let id = params.text_document.clone();
        let found = self.query_any(&id, move |it| Some(actions::actions(it, &params))).await?;
        let Some(mut actions) = found else { return Ok(None) };
        // A client that cannot ask later has to wait for the check now.
        if !self.client().resolves_edits {
            let resolved = actions.into_iter().map(|it| checked_actions::resolve(&self.worker, it));
            let resolved = futures::future::try_join_all(resolved).await?.into_iter();
            actions = resolved.map(|it| it.0).filter(|it| it.edit.is_some()).collect();
        }
        Ok(Some(actions.into_iter().map(Into::into).collect()))
    }

    async fn code_action_resolve(&self, action: lsp::CodeAction) -> Result<lsp::CodeAction> {
        let (action, message) = checked_actions::resolve(&self.worker, action).await?;
        message
            .inspect(|it| self.outbox.show(lsp::MessageType::INFO, &crate::render::printable(it)));
        Ok(action)
    }

    async fn inlay_hint(
        &self,
        params: lsp::InlayHintParams,
    ) -> Result<Option<Vec<lsp::InlayHint>>> {
        self.query_any(&params.text_document, move |it| Some(labels::inlay_hints(it, params.range)))
            .await
    }

    /// For a client that has no command of its own to open a lens's report with.
    async fn execute_command(&self, params: lsp::ExecuteCommandParams) -> Result<Option<Value>> {
        let argument = params.arguments.first().filter(|_| params.command == report::COMMAND);
        let Some(kernel) = argument.and_then(|it| kernels::Params::deserialize(it).ok()) else {
            let message = format!("expected `{}` with a `textDocument`", report::COMMAND);
            return Err(Error::invalid_params(message));
        };
        let answer = self.report(kernel).await?;
        answer.iter().for_each(|it| self.outbox.show(lsp::MessageType::INFO, &it.text));
        Ok(None)
    }

    async fn code_lens(&self, params: lsp::CodeLensParams) -> Result<Option<Vec<lsp::CodeLens>>> {
        self.query_any(&params.text_document, |it| Some(labels::code_lenses(it))).await
    }

    async fn completion(
        &self,
        params: lsp::CompletionParams,
    ) -> Result<Option<lsp::CompletionResponse>> {
        let at = params.text_document_position;
        self.query(&at.text_document, move |it| {
            Some(completion::completions(it, at.position).into())
        })
        .await
    }

    async fn signature_help(
        &self,
        params: lsp::SignatureHelpParams,
    ) -> Result<Option<lsp::SignatureHelp>> {
        let at = params.text_document_position_params;
        self.query(&at.text_document, move |it| completion::signature(it, at.position)).await
    }

    async fn goto_definition(
        &self,
        params: lsp::GotoDefinitionParams,
    ) -> Result<Option<lsp::GotoDefinitionResponse>> {
        let at = params.text_document_position_params;
        self.query(&at.text_document, move |it| {
            navigation::definition(it, at.position).map(Into::into)
        })
        .await
    }

    async fn references(&self, params: lsp::ReferenceParams) -> Result<Option<Vec<lsp::Location>>> {
        let at = params.text_document_position;
        self.query(&at.text_document, move |it| {
            Some(navigation::references(it, at.position, params.context.include_declaration))
        })
        .await
    }

    async fn document_highlight(
        &self,
        params: lsp::DocumentHighlightParams,
    ) -> Result<Option<Vec<lsp::DocumentHighlight>>> {
        let at = params.text_document_position_params;
        self.query(&at.text_document, move |it| Some(navigation::highlights(it, at.position))).await
    }

    async fn prepare_rename(
        &self,
        at: lsp::TextDocumentPositionParams,
    ) -> Result<Option<lsp::PrepareRenameResponse>> {
        let range = self
            .query(&at.text_document, move |it| Some(navigation::prepare_rename(it, at.position)));
        Ok(range.await?.transpose()?.map(lsp::PrepareRenameResponse::Range))
    }

    async fn rename(&self, params: lsp::RenameParams) -> Result<Option<lsp::WorkspaceEdit>> {
        let at = params.text_document_position;
        self.query(&at.text_document, move |it| {
            Some(navigation::rename(it, at.position, &params.new_name))
        })
        .await?
        .transpose()
    }

    async fn document_symbol(
        &self,
        params: lsp::DocumentSymbolParams,
    ) -> Result<Option<lsp::DocumentSymbolResponse>> {
        self.query(&params.text_document, move |it| Some(symbols::outline(it))).await
    }

    async fn symbol(
        &self,
        params: lsp::WorkspaceSymbolParams,
    ) -> Result<Option<Vec<lsp::SymbolInformation>>> {
        let (open, folders) =
            (self.worker.ask_desks(symbols::of_open), self.worker.ask(|it| it.folders.clone()));
        let search = symbols::Search::new(folders.await?, self.client().encoding, open.await);
        let (index, (reply, answer)) = (self.index.clone(), oneshot::channel());
        // A large workspace takes a while to walk, which must not hold up typing.
        let _ = crate::analysis_thread("symbols").spawn(move || {
            let mut index = index.lock().unwrap_or_else(PoisonError::into_inner);
            if !reply.is_closed() {
                let _ = reply.send(search.run(&mut index, &params.query));
            }
        });
        answer.await.map(Some).map_err(|_| Error::internal_error())
    }

    async fn semantic_tokens_full(
        &self,
        params: lsp::SemanticTokensParams,
    ) -> Result<Option<lsp::SemanticTokensResult>> {
        self.query(&params.text_document, move |it| Some(tokens::tokens(it, None).into())).await
    }

    async fn semantic_tokens_range(
        &self,
        params: lsp::SemanticTokensRangeParams,
    ) -> Result<Option<lsp::SemanticTokensRangeResult>> {
        self.query(&params.text_document, move |it| {
            Some(tokens::tokens(it, Some(params.range)).into())
        })
        .await
    }

    async fn folding_range(
        &self,
        params: lsp::FoldingRangeParams,
    ) -> Result<Option<Vec<lsp::FoldingRange>>> {
        self.query(&params.text_document, move |it| Some(structure::folds(it))).await
    }

    async fn selection_range(
        &self,
        params: lsp::SelectionRangeParams,
    ) -> Result<Option<Vec<lsp::SelectionRange>>> {
        self.query(&params.text_document, move |it| {
            Some(structure::selections(it, &params.positions))
        })
        .await
    }

    async fn formatting(
        &self,
        params: lsp::DocumentFormattingParams,
    ) -> Result<Option<Vec<lsp::TextEdit>>> {
        self.query(&params.text_document, move |it| Some(structure::formatting(it))).await
    }
}
