//! `warpsight/toKir`: a vyre descriptor as `.kir`.

use serde::{Deserialize, Serialize};
use tower_lsp::jsonrpc::Result;
use warpsight_syntax::{kir, vyre};

use super::refusal;
use crate::files::input::NOT_A_DESCRIPTOR;
use crate::text::{Encoding, Text};

#[derive(Deserialize, Serialize)]
pub(in crate::lsp) struct Source {
    text: String,
}

pub(in crate::lsp) fn to_kir(json: &Source) -> Result<Source> {
    let json = json.text.trim_start_matches('\u{feff}');
    if !vyre::is_descriptor(json) {
        return Err(refusal(NOT_A_DESCRIPTOR.into()));
    }
    let vyre::Reading { kernel, problems } = vyre::read(json);
    if let Some(error) = problems.iter().find(|problem| problem.is_error()) {
        let (line, column) = Text::new(json, Encoding::Characters).position(error.span.start);
        return Err(refusal(format!(
            "line {}, column {}: {}",
            line + 1,
            column + 1,
            error.message
        )));
    }
    let kernel = kernel.ok_or_else(|| refusal("there is no kernel to convert".into()))?;
    Ok(Source { text: kir::print(&kernel.descriptor) })
}
