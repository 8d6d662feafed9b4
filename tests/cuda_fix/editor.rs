//! The light bulb, `source.fixAll` and the hover.

use serde_json::{Value, json};

use super::transpose;
use crate::client::range;
use crate::toolkit::{Editor, Machine};

const TILE: &str = "__shared__ float t[32][32];";
const TITLE: &str = "Pad rows of `t` to 33 (32-way -> conflict-free, +128 B)";

fn resolving() -> Value {
    let actions = json!({"dataSupport": true, "resolveSupport": {"properties": ["edit"]}});
    json!({"textDocument": {"codeAction": actions}})
}

/// At the conflict of a transpose on the file's first lines.
fn actions(editor: &mut Editor, uri: &str, only: &str) -> Value {
    let params =
        json!({"range": range((5, 21), (5, 21)), "context": {"diagnostics": [], "only": [only]}});
    editor.ask("textDocument/codeAction", uri, params)
}

fn hover(editor: &mut Editor, uri: &str) -> String {
    editor.client.hover(uri, 5, 21)["contents"]["value"].as_str().unwrap().into()
}

fn pad(line: u32) -> Value {
    json!({"range": range((line, 25), (line, 27)), "newText": "33"})
}

#[test]
fn the_bulb_opens_before_the_check_has_ended() {
    let source = transpose("k", TILE, "t[y][x]", "t[x][y]");
    let Some(machine) = Machine::with_toolkit(&[("k.cu", &source)]) else { return };
    let mut editor = machine.editor_with(resolving(), json!({}));
    let uri = editor.open("k.cu");
    editor.status(&uri, "checked", 1);
    let early = actions(&mut editor, &uri, "quickfix")[0].take();
    assert!(
        early["edit"].is_null() && early["diagnostics"][0]["code"] == "bank-conflict",
        "{early}"
    );
    assert!(hover(&mut editor, &uri).contains("a quick fix is being checked"));

    let withdrawn = editor.client.ask("codeAction/resolve", early.clone());
    editor.client.notify("$/cancelRequest", json!({"id": withdrawn}));
    assert_eq!(editor.client.reply(withdrawn)["error"]["code"], -32800);

    let resolved = editor.client.request("codeAction/resolve", early.clone())["result"].take();
    assert_eq!(
        (&resolved["title"], &resolved["edit"]["changes"][&uri]),
        (&json!(TITLE), &json!([pad(2)]))
    );
    let late = actions(&mut editor, &uri, "quickfix");
    assert_eq!(
        (&late[0]["title"], &late[0]["edit"], &late[1]),
        (&resolved["title"], &resolved["edit"], &Value::Null)
    );
    assert!(hover(&mut editor, &uri).contains(&format!("quick fix: {TITLE}")));

    editor.type_in(&uri, &format!("int other;\n{source}"));
    assert_eq!(editor.client.request("codeAction/resolve", early)["error"]["code"], -32801);
}

#[test]
fn a_client_that_cannot_resolve_gets_all_edits_of_unsaved_text() {
    let Some(machine) = Machine::with_toolkit(&[("k.cu", "")]) else { return };
    let mut editor = machine.editor(json!({}));
    let uri = editor.open("k.cu");
    let source = ["k", "second"].map(|name| transpose(name, TILE, "t[y][x]", "t[x][y]"));
    editor.type_in(&uri, &source.concat());
    editor.status(&uri, "checked", 2);
    let mut edits = |only| actions(&mut editor, &uri, only)[0]["edit"]["changes"][&uri].take();
    assert_eq!(edits("quickfix"), json!([pad(2)]));
    assert_eq!(edits("source.fixAll"), json!([pad(2), pad(10)]));
}

#[test]
fn the_hover_says_why_there_is_no_fix() {
    let source = transpose("k", TILE, "t[0][y * 32 + x]", "t[x][y]");
    let Some(machine) = Machine::with_toolkit(&[("k.cu", &source)]) else { return };
    let mut editor = machine.editor(json!({}));
    let uri = editor.open("k.cu");
    editor.status(&uri, "checked", 1);
    assert_eq!(actions(&mut editor, &uri, "quickfix"), json!([]));
    let reason = "no quick fix: the access on line 4 may leave the row of `t` that its subscript names; give it its own row and column";
    assert!(hover(&mut editor, &uri).contains(reason));
}
