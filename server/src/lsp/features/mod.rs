//! One file for each thing that a client can ask. Each turns the analysis's answer into the protocol's.

pub(super) mod actions;
pub(super) mod checked_actions;
pub(super) mod completion;
pub(super) mod conversion;
pub(super) mod hover;
pub(super) mod kernels;
pub(super) mod labels;
pub(super) mod navigation;
pub(super) mod optimization;
pub(super) mod report;
mod shapes;
pub(super) mod structure;
pub(super) mod symbols;
pub(super) mod target;
pub(super) mod tokens;

use tower_lsp::jsonrpc::{Error, ErrorCode};

use super::client::Client;
use super::documents::OpenDocument;
use crate::settings::Presentation;

/// What a request about one document may use.
pub(super) struct Context<'a> {
    pub client: Client,
    pub presentation: Presentation,
    pub document: &'a mut OpenDocument,
}

/// A valid request that cannot be met. Clients show the message.
fn refusal(message: String) -> Error {
    const REQUEST_FAILED: i64 = -32803;
    Error { code: ErrorCode::ServerError(REQUEST_FAILED), message: message.into(), data: None }
}
