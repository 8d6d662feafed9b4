//! The one way to standard output. A slow client holds up only the thread that writes.

use std::io;
use std::sync::mpsc;
use std::thread;

use serde_json::json;
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::Response;
use tower_lsp::lsp_types::notification::{LogMessage, Notification};
use tower_lsp::lsp_types::{LogMessageParams, MessageType};

use super::framing;

enum Item {
    Message(String),
    /// Answered once everything before it has been written.
    Marker(oneshot::Sender<()>),
}

/// Sending fails only when the client has gone, and then there is no one to tell.
#[derive(Clone)]
pub(super) struct Outbox(mpsc::Sender<Item>);

impl Outbox {
    pub(super) fn spawn() -> io::Result<Self> {
        let (sender, items) = mpsc::channel();
        thread::Builder::new().name("writer".into()).spawn(move || {
            items.into_iter().try_for_each(|item| match item {
                Item::Message(message) => framing::write(&mut io::stdout().lock(), &message).ok(),
                Item::Marker(reached) => reached.send(()).ok(),
            })
        })?;
        Ok(Self(sender))
    }

    #[cfg(test)]
    pub(super) fn nowhere() -> Self {
        Self(mpsc::channel().0)
    }

    pub(super) fn respond(&self, response: Response) {
        let _ = self.0.send(Item::Message(json!(response).to_string()));
    }

    pub(super) fn notify<N: Notification>(&self, params: N::Params) {
        let message = json!({"jsonrpc": "2.0", "method": N::METHOD, "params": params});
        let _ = self.0.send(Item::Message(message.to_string()));
    }

    pub(super) fn log_error(&self, message: String) {
        self.notify::<LogMessage>(LogMessageParams { typ: MessageType::ERROR, message });
    }

    pub(super) async fn drain(&self) {
        let (marker, reached) = oneshot::channel();
        let _ = self.0.send(Item::Marker(marker));
        let _ = reached.await;
    }
}
