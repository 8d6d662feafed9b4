//! What the client can do.

use tower_lsp::lsp_types::{
    ClientCapabilities, MarkupKind, PositionEncodingKind, ResourceOperationKind,
};

use crate::text::Encoding;

#[derive(Clone, Copy)]
pub(super) struct Client {
    pub encoding: Encoding,
    pub hovers_markdown: bool,
    pub completes_markdown: bool,
    pub signs_markdown: bool,
    pub takes_snippets: bool,
    pub takes_newer_completion_kinds: bool,
    pub takes_parameter_offsets: bool,
    pub takes_nested_symbols: bool,
    pub takes_versioned_edits: bool,
    pub creates_files: bool,
    pub prepares_renames: bool,
    pub answers_configuration: bool,
    pub shows_progress: bool,
    pub watches_files: bool,
    pub refreshes_inlay_hints: bool,
    pub refreshes_code_lenses: bool,
}

impl Client {
    pub(super) fn new(capabilities: &ClientCapabilities) -> Self {
        let general = capabilities.general.clone().unwrap_or_default();
        let document = capabilities.text_document.clone().unwrap_or_default();
        let workspace = capabilities.workspace.clone().unwrap_or_default();
        let completion = document.completion.unwrap_or_default();
        let kinds = completion.completion_item_kind.and_then(|it| it.value_set);
        let completion = completion.completion_item.unwrap_or_default();
        let signature =
            document.signature_help.and_then(|it| it.signature_information).unwrap_or_default();
        let edits = workspace.workspace_edit.unwrap_or_default();
        let has_markdown = |formats: Option<Vec<MarkupKind>>| {
            formats.is_some_and(|it| it.contains(&MarkupKind::Markdown))
        };
        let has_utf8 =
            general.position_encodings.is_some_and(|it| it.contains(&PositionEncodingKind::UTF8));
        let can = |capability: Option<bool>| capability == Some(true);
        Self {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            hovers_markdown: has_markdown(document.hover.and_then(|it| it.content_format)),
            completes_markdown: has_markdown(completion.documentation_format),
            signs_markdown: has_markdown(signature.documentation_format),
            takes_snippets: can(completion.snippet_support),
            takes_parameter_offsets: can(signature
                .parameter_information
                .and_then(|it| it.label_offset_support)),
            takes_nested_symbols: can(document
                .document_symbol
                .and_then(|it| it.hierarchical_document_symbol_support)),
            takes_versioned_edits: can(edits.document_changes),
            takes_newer_completion_kinds: kinds.is_some(),
            creates_files: can(edits.document_changes)
                && edits
                    .resource_operations
                    .is_some_and(|it| it.contains(&ResourceOperationKind::Create)),
            prepares_renames: can(document.rename.and_then(|it| it.prepare_support)),
            answers_configuration: can(workspace.configuration),
            shows_progress: can(capabilities.window.as_ref().and_then(|it| it.work_done_progress)),
            watches_files: can(workspace
                .did_change_watched_files
                .and_then(|it| it.dynamic_registration)),
            refreshes_inlay_hints: can(workspace.inlay_hint.and_then(|it| it.refresh_support)),
            refreshes_code_lenses: can(workspace.code_lens.and_then(|it| it.refresh_support)),
        }
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new(&ClientCapabilities::default())
    }
}
