//! The protocol's methods. Each queues its work before its first `await`, which keeps the order.

use std::sync::OnceLock;

use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{
    CodeActionKind, CodeActionOptions, CodeActionParams, CodeActionResponse,
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, Hover,
    HoverParams, InitializeParams, InitializeResult, PositionEncodingKind, ServerCapabilities,
    ServerInfo, TextDocumentSyncKind, TextDocumentSyncOptions,
};

use super::to_protocol::{self, Client};
use super::worker::Worker;
use crate::text::Encoding;

pub(super) struct Handlers {
    worker: Worker,
    client: OnceLock<Client>,
}

impl Handlers {
    pub(super) fn new(worker: Worker) -> Self {
        Self { worker, client: OnceLock::new() }
    }

    fn client(&self) -> Client {
        *self.client.get().expect("tower-lsp lets no message through before `initialize`")
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let client = self.client.get_or_init(|| Client::new(&params.capabilities));
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            ..Default::default()
        };
        let actions = CodeActionOptions {
            code_action_kinds: Some(vec![CodeActionKind::QUICKFIX]),
            ..Default::default()
        };
        Ok(InitializeResult {
            capabilities: ServerCapabilities {
                position_encoding: Some(match client.encoding {
                    Encoding::Utf8 => PositionEncodingKind::UTF8,
                    Encoding::Utf16 => PositionEncodingKind::UTF16,
                    Encoding::Characters => PositionEncodingKind::UTF32,
                }),
                text_document_sync: Some(sync.into()),
                hover_provider: Some(true.into()),
                code_action_provider: Some(actions.into()),
                ..Default::default()
            },
            server_info: Some(ServerInfo {
                name: "warpsight".into(),
                version: Some(env!("CARGO_PKG_VERSION").into()),
            }),
        })
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let encoding = self.client().encoding;
        self.worker.tell(move |documents| documents.open(params.text_document, encoding));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.worker
            .tell(move |documents| documents.change(&params.text_document, params.content_changes));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.worker.tell(move |documents| documents.close(&params.text_document.uri));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let (client, at) = (self.client(), params.text_document_position_params);
        let answer = self.worker.ask(move |documents| {
            let document = documents.get(&at.text_document.uri)?;
            let offset = document.offset(at.position);
            let hover = document.analyse(|analysis| analysis.hover(offset))?;
            Some(to_protocol::hover(client, document, &hover))
        });
        answer.await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let wanted = [CodeActionKind::EMPTY, CodeActionKind::QUICKFIX];
        if params.context.only.is_some_and(|kinds| !kinds.iter().any(|kind| wanted.contains(kind)))
        {
            return Ok(Some(Vec::new()));
        }
        let client = self.client();
        let answer = self.worker.ask(move |documents| {
            let document = documents.get(&params.text_document.uri)?;
            let span = document.span(params.range);
            let fixes = document.analyse(|analysis| analysis.fixes(span));
            Some(
                fixes
                    .iter()
                    .map(|(fix, cured)| to_protocol::action(client, document, fix, cured).into())
                    .collect(),
            )
        });
        answer.await
    }
}
