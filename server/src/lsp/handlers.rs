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

use warpsight_analysis::FixKind;

use super::to_protocol::{self, Client};
use super::worker::Worker;
use crate::text::Encoding;

const FIX_ALL: CodeActionKind = CodeActionKind::SOURCE_FIX_ALL;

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
            code_action_kinds: Some(vec![CodeActionKind::QUICKFIX, FIX_ALL]),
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
        let client = self.client();
        let is_asked_for = |kind: CodeActionKind| {
            let covers = |asked: &CodeActionKind| {
                format!("{}.", kind.as_str()).starts_with(&format!("{}.", asked.as_str()))
            };
            params
                .context
                .only
                .as_ref()
                .map(|only| only.iter().any(|asked| asked.as_str().is_empty() || covers(asked)))
        };
        // Fixing a whole file is too much work to do each time that the cursor moves.
        let (quick, all) = (
            is_asked_for(CodeActionKind::QUICKFIX) != Some(false),
            is_asked_for(FIX_ALL) == Some(true),
        );
        let answer = self.worker.ask(move |documents| {
            let document = documents.get(&params.text_document.uri)?;
            let span = document.span(params.range);
            let fixes =
                if quick { document.analyse(|analysis| analysis.fixes(span)) } else { Vec::new() };
            let edits = if all {
                document.analyse(|analysis| analysis.fix_all(&[FixKind::Layout]).0)
            } else {
                Vec::new()
            };
            let fixes = fixes
                .iter()
                .map(|(fix, cured)| to_protocol::quick_fix(client, document, fix, cured));
            let fix_all = (!edits.is_empty()).then(|| {
                to_protocol::action(client, document, FIX_ALL, "Fix all bank conflicts", &edits)
            });
            Some(fixes.chain(fix_all).map(Into::into).collect())
        });
        answer.await
    }
}
