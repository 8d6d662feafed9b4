//! What the client can do.

use serde_json::Value;
use tower_lsp::lsp_types::Diagnostic;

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
    pub resolves_edits: bool,
    pub prepares_renames: bool,
    pub answers_configuration: bool,
    pub shows_progress: bool,
    pub watches_files: bool,
    pub refreshes_inlay_hints: bool,
    pub refreshes_code_lenses: bool,
    /// These five are taken for granted unless the client denies them: many that handle them do
    /// not say so.
    pub takes_actions: bool,
    pub takes_preferred_actions: bool,
    pub takes_active_parameters: bool,
    takes_related_information: bool,
    takes_diagnostic_data: bool,
}

impl Client {
    /// A capability of the wrong type, or a value that is not known, counts as absent.
    pub(super) fn new(capabilities: &Value) -> Self {
        let (document, workspace) = (&capabilities["textDocument"], &capabilities["workspace"]);
        let (completion, actions) = (&document["completion"], &document["codeAction"]);
        let signature = &document["signatureHelp"]["signatureInformation"];
        let (edits, diagnostics) = (&workspace["workspaceEdit"], &document["publishDiagnostics"]);
        let has_utf8 = names(&capabilities["general"]["positionEncodings"]).any(|it| it == "utf-8");
        Self {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            hovers_markdown: prefers_markdown(&document["hover"]["contentFormat"]),
            completes_markdown: prefers_markdown(
                &completion["completionItem"]["documentationFormat"],
            ),
            signs_markdown: prefers_markdown(&signature["documentationFormat"]),
            takes_snippets: completion["completionItem"]["snippetSupport"] == true,
            takes_newer_completion_kinds: completion["completionItemKind"]["valueSet"].is_array(),
            takes_parameter_offsets: signature["parameterInformation"]["labelOffsetSupport"]
                == true,
            takes_nested_symbols: document["documentSymbol"]["hierarchicalDocumentSymbolSupport"]
                == true,
            takes_versioned_edits: edits["documentChanges"] == true,
            creates_files: edits["documentChanges"] == true
                && names(&edits["resourceOperations"]).any(|it| it == "create"),
            resolves_edits: actions["dataSupport"] == true
                && names(&actions["resolveSupport"]["properties"]).any(|it| it == "edit"),
            prepares_renames: document["rename"]["prepareSupport"] == true,
            answers_configuration: workspace["configuration"] == true,
            shows_progress: capabilities["window"]["workDoneProgress"] == true,
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            refreshes_inlay_hints: workspace["inlayHint"]["refreshSupport"] == true,
            refreshes_code_lenses: workspace["codeLens"]["refreshSupport"] == true,
            takes_actions: actions["codeActionLiteralSupport"] != false,
            takes_preferred_actions: actions["isPreferredSupport"] != false,
            takes_active_parameters: signature["activeParameterSupport"] != false,
            takes_related_information: diagnostics["relatedInformation"] != false,
            takes_diagnostic_data: diagnostics["dataSupport"] != false,
        }
    }

    /// Takes out what the client has said that it cannot take.
    pub(super) fn trim(self, diagnostic: &mut Diagnostic) {
        diagnostic.related_information.take_if(|_| !self.takes_related_information);
        diagnostic.data.take_if(|_| !self.takes_diagnostic_data);
    }
}

impl Default for Client {
    fn default() -> Self {
        Self::new(&Value::Null)
    }
}

fn names(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Formats are listed in the order of preference.
fn prefers_markdown(formats: &Value) -> bool {
    names(formats).find(|&it| it == "markdown" || it == "plaintext") == Some("markdown")
}
