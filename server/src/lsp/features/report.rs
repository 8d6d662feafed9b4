//! `warpsight/report`: what `warpsight audit` prints, for an open document.

use percent_encoding::percent_decode_str;
use serde::Serialize;
use tower_lsp::lsp_types::Position;

use super::Context;
use super::kernels::picked;
use crate::render::Report;
use crate::render::ranking::Ranking;

/// The command of a kernel's lens. Its argument is this request's parameters.
pub(in crate::lsp) const COMMAND: &str = "warpsight.showReport";

#[derive(Serialize)]
pub(in crate::lsp) struct Answer {
    pub text: String,
}

pub(in crate::lsp) fn report(context: Context<'_>, position: Option<Position>) -> Option<Answer> {
    let document = context.document;
    if document.is_foreign() {
        return None;
    }
    let cursor = position.map(|it| document.offset(it));
    let reviews = document.analyse(|analysis| {
        let all = analysis.kernels();
        let kernels = picked(&all, cursor).map_or(&all[..], std::slice::from_ref);
        kernels.iter().map(|kernel| analysis.review(kernel)).collect::<Vec<_>>()
    });
    let name = document.uri.path().rsplit('/').next().unwrap_or_default();
    let name = percent_decode_str(name).decode_utf8_lossy().into_owned();
    let file =
        Report::new(name, document.text.contents(), Vec::new(), Vec::new()).linked(&document.links);
    Some(Answer { text: Ranking::new(1, reviews.into_iter().map(|it| (&file, it))).full() })
}
