//! The language server under clients that bend the protocol, and tower-lsp's known faults.

use serde_json::{Value, json};

use crate::client::{Client, URI, range};
use crate::command::CONFLICT;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const NOT_INITIALIZED: i32 = -32002;
const CANCELLED: i32 = -32800;

#[test]
fn exit_without_shutdown_is_1_even_with_the_input_open() {
    let mut client = Client::start();
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_code(), 1);
}

#[test]
fn a_client_that_never_waits_gets_every_answer() {
    for params in [Value::Null, json!({})] {
        let mut client = Client::spawn();
        client.ask("initialize", json!({"capabilities": {}}));
        let document = json!({"uri": URI, "languageId": "kir", "version": 1, "text": CONFLICT});
        client.notify("textDocument/didOpen", json!({"textDocument": document}));
        let hover = client.ask_hover(URI, 2, 8);
        let shutdown = client.ask("shutdown", params);
        client.notify("exit", Value::Null);
        assert_eq!(client.exit_code(), 0);
        assert_eq!(client.diagnostics(URI, json!(1)).len(), 1);
        assert!(client.reply(hover)["result"].is_object());
        assert_eq!(
            client.reply(shutdown),
            json!({"jsonrpc": "2.0", "id": shutdown, "result": null})
        );
    }
}

#[test]
fn the_end_of_the_input_ends_the_server() {
    let mut client = Client::start();
    client.write("Content-Length: 100\r\n\r\n{");
    client.close_input();
    assert_eq!(client.exit_code(), 0);
}

#[test]
fn a_bad_frame_is_answered_and_the_session_goes_on() {
    let mut client = Client::start();
    client.open(URI, CONFLICT);
    let frames = [
        ("Content-Length: 5\r\n\r\n{nope", PARSE_ERROR),
        ("Content-Length: many\r\n\r\n", PARSE_ERROR),
        ("Content-Length: 2\r\n\r\n{\"too\": \"long\"}", PARSE_ERROR),
        ("Content-Length: 99999999999\r\n\r\n{}", PARSE_ERROR),
        ("Content-Length: 2\r\n\r\n[]", INVALID_REQUEST),
    ];
    for (frame, code) in frames {
        client.write(frame);
        assert_eq!(
            client.wait_for(|message| message.get("error").is_some())["error"]["code"],
            code,
            "{frame}"
        );
        assert!(client.hover(URI, 2, 8).is_object(), "{frame}");
    }
}

#[test]
fn headers_are_read_in_any_case_and_number() {
    let mut client = Client::start();
    let body = json!({"jsonrpc": "2.0", "id": 99, "method": "shutdown"}).to_string();
    client.write(format!(
        "X-Trace: 1\r\ncontent-length: {}\r\nContent-Type: application/json\r\n\r\n{body}",
        body.len()
    ));
    assert_eq!(client.reply(99).get("result"), Some(&Value::Null));
}

#[test]
fn half_a_surrogate_pair_does_not_shift_positions() {
    let mut client = Client::start();
    let document = json!({"uri": URI, "languageId": "kir", "version": 1, "text": CONFLICT.replace("tile", "`HALF\\\\`")});
    let message = json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": document}});
    client.send(message.to_string().replace("HALF", r"\ud83d\ud83e\udd80"));
    assert_eq!(client.diagnostics(URI, json!(1))[0]["range"], range((2, 7), (2, 34)));
}

#[test]
fn unknown_requests_are_answered_and_lost_changes_are_logged() {
    let mut client = Client::start();
    for method in ["$/unknown", "textDocument/unknown"] {
        assert_eq!(client.request(method, json!({}))["error"]["code"], METHOD_NOT_FOUND);
    }
    client.notify("textDocument/didChange", json!({"textDocument": {"uri": URI}}));
    let log = client.wait_for(|message| message["method"] == "window/logMessage");
    assert!(
        log["params"]["message"]
            .as_str()
            .unwrap()
            .contains("`textDocument/didChange` with invalid parameters")
    );
}

#[test]
fn spellings_of_one_uri_are_one_document() {
    let opened = "file:///c%3A/%5Bx%5D.kir";
    let mut client = Client::start();
    client.open(opened, CONFLICT);
    // The range is reversed, too.
    client.change(
        "file:///C:/[x].kir",
        2,
        json!([{"range": range((1, 25), (1, 23)), "text": "33"}]),
    );
    assert_eq!(client.diagnostics(opened, json!(2)), [] as [Value; 0]);
}

#[test]
fn a_document_is_named_as_the_client_spelt_it() {
    let mut client = Client::start();
    for uri in
        ["file://C:/é b.kir", r"file:///c:\d\x.kir", "file:///c:/d/x.kir", "file://wsl%24/x.kir"]
    {
        let found = client.open(uri, CONFLICT).remove(0);
        assert_eq!(found["relatedInformation"][0]["location"]["uri"], uri);
        let params = json!({"textDocument": {"uri": uri}, "range": found["range"], "context": {}});
        let actions = client.request("textDocument/codeAction", params);
        assert!(actions["result"][0]["edit"]["changes"][uri].is_array(), "{actions}");
        client.notify("textDocument/didClose", json!({"textDocument": {"uri": uri}}));
        assert!(client.diagnostics(uri, Value::Null).is_empty());
    }
}

#[test]
fn a_cancelled_request_is_answered_once() {
    let mut client = Client::start();
    let document = json!({"uri": URI, "languageId": "kir", "version": 1, "text": include_str!("kernels/audit/loops.kir")});
    client.notify("textDocument/didOpen", json!({"textDocument": document}));
    // More than the four that tower-lsp's own loop lets run.
    let ids: Vec<u64> = (0..8).map(|_| client.ask_hover(URI, 6, 12)).collect();
    client.notify("$/cancelRequest", json!({"id": ids[7]}));
    for &id in &ids[..7] {
        assert!(client.reply(id)["result"].is_object());
    }
    // The answer may have been ready before the cancellation came.
    let last = client.reply(ids[7]);
    assert!(last["error"]["code"] == CANCELLED || last["result"].is_object(), "{last}");
}

#[test]
fn a_message_over_the_limit_is_refused_before_its_body_comes() {
    let mut client = Client::start();
    client.write(format!("Content-Length: {}\r\n\r\n", 257 << 20));
    let reply = client.wait_for(|message| message.get("error").is_some());
    assert_eq!(reply["error"]["message"], "the message is over the limit of 256 MiB");
}

#[test]
fn an_edit_with_numbers_outside_the_protocol_is_clamped() {
    let at = |line: Value, character: Value| json!({"line": line, "character": character});
    let mut client = Client::start();
    let document = json!({"uri": URI, "version": 1, "text": ""});
    client.notify("textDocument/didOpen", json!({"textDocument": document}));
    let (far, before) = (at(json!(u64::MAX), json!(1e30)), at(json!(-1), json!(-1)));
    let changes = json!([
        {"range": {"start": before, "end": far}, "rangeLength": -1, "text": CONFLICT},
        {"range": {"start": before, "end": before}, "text": "\n"},
        {"range": {"start": at(json!(3.0), json!(1u64 << 32)), "end": far}, "text": "\n}"},
    ]);
    let document = json!({"uri": URI, "version": null});
    client.notify(
        "textDocument/didChange",
        json!({"textDocument": document, "contentChanges": changes}),
    );
    assert_eq!(
        client.diagnostics(URI, json!(0)),
        Client::start().open(URI, &format!("\n{CONFLICT}"))
    );
    let hover = client
        .request("textDocument/hover", json!({"textDocument": {"uri": URI}, "position": far}));
    assert_eq!(hover.get("result"), Some(&Value::Null));
}

#[test]
fn each_stage_of_a_session_refuses_what_belongs_to_another() {
    let refusal = |client: &mut Client, method: &str| {
        client.request(method, json!({"query": ""}))["error"]["code"].take()
    };
    let mut client = Client::spawn();
    assert_eq!(refusal(&mut client, "workspace/symbol"), NOT_INITIALIZED);
    client.request("initialize", json!({"capabilities": {}}));
    assert_eq!(refusal(&mut client, "initialize"), INVALID_REQUEST);
    client.notify("shutdown", Value::Null);
    assert_eq!(refusal(&mut client, "workspace/symbol"), Value::Null);
    client.request("shutdown", Value::Null);
    assert_eq!(refusal(&mut client, "workspace/symbol"), INVALID_REQUEST);
}

#[test]
fn a_request_about_a_document_that_is_not_open_has_no_answer() {
    let mut client = Client::start();
    let place = json!({"line": 0, "character": 0});
    let params = json!({
        "textDocument": {"uri": URI}, "position": place, "positions": [place], "newName": "x",
        "range": range((0, 0), (1, 0)), "options": {"tabSize": 2, "insertSpaces": true},
        "context": {"includeDeclaration": true, "triggerKind": 1, "isRetrigger": false},
    });
    let methods = "hover codeAction inlayHint codeLens completion signatureHelp definition references
        documentHighlight prepareRename rename documentSymbol semanticTokens/full semanticTokens/range
        foldingRange selectionRange formatting";
    for method in methods.split_whitespace() {
        let reply = client.request(&format!("textDocument/{method}"), params.clone());
        assert_eq!(reply.get("result"), Some(&Value::Null), "{method}: {reply}");
    }
}
