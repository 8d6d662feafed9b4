//! The features for writing `.kir`, through the protocol. `analysis/tests` has their details.

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::client::{Client, URI, range};

/// The name before each `%i` makes bytes and UTF-16 units differ.
const KERNEL: &str = "\
kernel k workgroup(32) {
  shared `🦀`: f32[32]
  %i = local_id.x
  store `🦀`[%i], 1.0
  %j = min(%i, 
}
";

fn editor(text_document: Value) -> Client {
    let (mut client, _) = Client::with(json!({"textDocument": text_document}));
    client.open(URI, KERNEL);
    client
}

fn ask(
    client: &mut Client,
    method: &str,
    (line, character): (u32, u32),
    mut params: Value,
) -> Value {
    params["textDocument"] = json!({"uri": URI});
    params["position"] = json!({"line": line, "character": character});
    let mut reply = client.request(&format!("textDocument/{method}"), params);
    if reply["error"].is_null() { reply["result"].take() } else { reply["error"]["message"].take() }
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
fn completion_has_snippets_only_for_clients_that_take_them() {
    for takes_snippets in [true, false] {
        let mut client =
            editor(json!({"completion": {"completionItem": {"snippetSupport": takes_snippets}}}));
        let items = ask(&mut client, "completion", (4, 13), json!({}));
        let find = |label: &str| items.as_array().unwrap().iter().find(|it| it["label"] == label);
        assert_eq!(
            find("%i").unwrap()["textEdit"],
            json!({"range": range((4, 11), (4, 13)), "newText": "%i"})
        );
        let items = ask(&mut client, "completion", (4, 15), json!({}));
        assert_eq!(each(&items, "textEdit").to_string().contains('$'), takes_snippets);
    }
}

#[test]
fn signature_help_follows_a_half_typed_call() {
    let help = ask(&mut editor(json!({})), "signatureHelp", (4, 15), json!({}));
    assert_eq!(
        (&help["signatures"][0]["label"], &help["activeParameter"]),
        (&json!("min(a, b)"), &json!(1))
    );
    assert_eq!(help["signatures"][0]["parameters"], json!([{"label": "a"}, {"label": "b"}]));
}

#[test]
fn past_the_last_argument_no_parameter_can_be_marked() {
    let mut client = Client::start();
    client.open(URI, &KERNEL.replace("min(%i, ", "min(%i, 1, "));
    let help = ask(&mut client, "signatureHelp", (4, 18), json!({}));
    let signature = &help["signatures"][0];
    assert_eq!(signature["label"], "min(a, b)");
    assert!(help.get("activeParameter").or(signature.get("parameters")).is_none(), "{help}");
}

#[test]
fn no_symbol_has_a_blank_name() {
    let mut client = Client::start();
    client.open(URI, &KERNEL.replace('🦀', " "));
    let symbols = ask(&mut client, "documentSymbol", (0, 0), json!({}));
    assert_eq!(each(&symbols, "name"), json!(["k", "` `"]));
}

#[test]
fn a_name_leads_to_its_definition_and_uses() {
    let mut client = editor(json!({}));
    let places = [range((2, 2), (2, 4)), range((3, 13), (3, 15)), range((4, 11), (4, 13))];
    assert_eq!(
        ask(&mut client, "definition", (3, 14), json!({})),
        json!({"uri": URI, "range": places[0]})
    );
    for (with_definition, expected) in [(true, &places[..]), (false, &places[1..])] {
        let context = json!({"context": {"includeDeclaration": with_definition}});
        assert_eq!(
            each(&ask(&mut client, "references", (2, 3), context), "range"),
            json!(expected)
        );
    }
    assert_eq!(
        each(&ask(&mut client, "documentHighlight", (1, 9), json!({})), "kind"),
        json!([1, 3])
    );
}

#[test]
fn rename_edits_every_use_or_says_why_not() {
    let mut client = editor(json!({}));
    assert_eq!(ask(&mut client, "prepareRename", (3, 14), json!({})), range((3, 13), (3, 15)));
    let edit = ask(&mut client, "rename", (3, 14), json!({"newName": "lane"}));
    assert_eq!(each(&edit["changes"][URI], "newText"), json!(["%lane", "%lane", "%lane"]));
    let refusal = ask(&mut client, "rename", (3, 14), json!({"newName": "%j"}));
    assert!(refusal.as_str().unwrap().contains("`%j`"), "{refusal}");
}

#[test]
fn the_outline_is_nested_where_the_client_allows() {
    let mut client = editor(json!({"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}}));
    let nested = ask(&mut client, "documentSymbol", (0, 0), json!({}));
    assert_eq!(nested[0]["children"][0]["selectionRange"], range((1, 9), (1, 13)));
    let flat = ask(&mut editor(json!({})), "documentSymbol", (0, 0), json!({}));
    assert_eq!(each(&flat, "containerName"), json!([null, "k"]));
}

#[test]
fn workspace_symbols_follow_the_disk_and_prefer_open_text() {
    let folder = tempfile::tempdir().unwrap();
    let write = |file: &str, kernel: &str| {
        std::fs::write(folder.path().join(file), format!("kernel {kernel} workgroup(1) {{\n}}"))
            .unwrap();
    };
    write("a.kir", "transpose_saved");
    write("b.kir", "tiled_transpose");
    write("c.txt", "transpose_notes");
    let mut client = Client::spawn();
    let root = Url::from_directory_path(folder.path()).unwrap();
    client.request("initialize", json!({"capabilities": {}, "rootUri": root}));
    client.open(root.join("a.kir").unwrap().as_str(), "kernel transpose workgroup(1) {\n}");
    let mut names = |query| {
        each(&client.request("workspace/symbol", json!({"query": query}))["result"], "name")
    };
    assert_eq!(names("TrPo"), json!(["transpose", "tiled_transpose"]));
    write("b.kir", "reduce");
    assert_eq!(names(""), json!(["reduce", "transpose"]));
}

#[test]
fn semantic_tokens_are_relative_and_in_the_agreed_units() {
    let (mut client, capabilities) = Client::with(json!({}));
    client.open(URI, KERNEL);
    let tokens =
        ask(&mut client, "semanticTokens/range", (0, 0), json!({"range": range((1, 2), (1, 17))}));
    let types = &capabilities["semanticTokensProvider"]["legend"]["tokenTypes"];
    let tokens = tokens["data"].as_array().unwrap().chunks(5);
    let tokens: Value = tokens
        .map(|it| json!([it[0], it[1], it[2], types[it[3].as_u64().unwrap() as usize], it[4]]))
        .collect();
    assert_eq!(
        tokens,
        json!([[1, 2, 6, "keyword", 0], [0, 7, 4, "property", 1], [0, 6, 3, "type", 0]])
    );
}

#[test]
fn semantic_tokens_are_the_same_for_every_kind_of_line_end() {
    let [lf, crlf, cr] = ["\n", "\r\n", "\r"].map(|end| {
        let mut client = Client::start();
        client.open(URI, &["", "// é", "", "  const N = 32"].join(end));
        let tokens = ask(&mut client, "semanticTokens/full", (0, 0), json!({}));
        let tokens = tokens["data"].as_array().unwrap().chunks(5);
        tokens.map(|it| json!(it[..3])).collect::<Value>()
    });
    assert_eq!(lf, json!([[1, 0, 4], [2, 2, 5], [0, 6, 1], [0, 4, 2]]));
    assert_eq!([&crlf, &cr], [&lf; 2]);
}

#[test]
fn blocks_fold_and_selections_grow() {
    let mut client = editor(json!({}));
    assert_eq!(
        ask(&mut client, "foldingRange", (0, 0), json!({})),
        json!([{"startLine": 0, "endLine": 4}])
    );
    let positions =
        json!({"positions": [{"line": 3, "character": 14}, {"line": 9, "character": 0}]});
    let selections = ask(&mut client, "selectionRange", (0, 0), positions);
    assert_eq!(selections[0]["range"], range((3, 13), (3, 15)));
    assert!(selections[0]["parent"].is_object() && selections[1]["range"].is_object());
}

#[test]
fn formatting_leaves_a_broken_line_alone() {
    let mut client = editor(json!({}));
    client.change(URI, 2, json!([{"range": range((2, 4), (2, 5)), "text": ""}]));
    let edits = ask(
        &mut client,
        "formatting",
        (0, 0),
        json!({"options": {"tabSize": 8, "insertSpaces": false}}),
    );
    assert_eq!(edits, json!([{"range": range((2, 4), (2, 4)), "newText": " "}]));
}
