//! What the server makes of `initialize`.

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::client::{Client, URI, range};
use crate::command::CONFLICT;

#[test]
fn the_workspace_is_the_first_root_that_names_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.kir"), CONFLICT).unwrap();
    let (path, uri) = (folder.path(), Url::from_file_path(folder.path()).unwrap());
    for (params, kernels) in [
        (json!({"rootUri": "", "rootPath": ""}), 0),
        (json!({"rootUri": "", "rootPath": path}), 1),
        (json!({"rootUri": uri, "workspaceFolders": []}), 1),
        (json!({"rootUri": null, "workspaceFolders": [{"uri": ""}, {"uri": uri}]}), 1),
    ] {
        let mut client = Client::spawn();
        client.request("initialize", params.clone());
        let found = client.request("workspace/symbol", json!({"query": "k"}));
        assert_eq!(found["result"].as_array().map(Vec::len), Some(kernels), "{params}");
    }
}

#[test]
fn an_unknown_value_costs_no_other_capability() {
    let capabilities = json!({
        "workspace": {"configuration": true, "workspaceEdit": {"resourceOperations": ["link"]}},
        "textDocument": {"semanticTokens": {}, "hover": [], "rename": {"prepareSupport": true}},
    });
    let mut client = Client::spawn();
    let params = json!({"capabilities": capabilities, "trace": "compact", "processId": -1});
    let reply = client.request("initialize", params);
    assert_eq!(reply["result"]["capabilities"]["renameProvider"], json!({"prepareProvider": true}));
    client.send(json!({"jsonrpc": "2.0", "method": "initialized"}));
    client.wait_for(|message| message["method"] == "workspace/configuration");
}

#[test]
fn a_hover_has_the_first_format_that_is_known() {
    for (formats, expected) in
        [(["asciidoc", "markdown"], "markdown"), (["plaintext", "markdown"], "plaintext")]
    {
        let (mut client, _) =
            Client::with(json!({"textDocument": {"hover": {"contentFormat": formats}}}));
        client.open(URI, CONFLICT);
        assert_eq!(client.hover(URI, 2, 8)["contents"]["kind"], expected);
    }
}

#[test]
fn only_a_denial_keeps_details_from_a_client() {
    for said in [Value::Null, json!(false)] {
        let (mut client, _) = Client::with(json!({"textDocument": {
            "publishDiagnostics": {"relatedInformation": said, "dataSupport": said},
            "codeAction": {"isPreferredSupport": said},
            "signatureHelp": {"signatureInformation": {"activeParameterSupport": said}},
        }}));
        let published = client.open(URI, CONFLICT).remove(0);
        let action = client.actions(&published["range"], Value::Null)[0].take();
        assert_eq!(action["diagnostics"], json!([published]));
        let at = json!({"textDocument": {"uri": URI}, "position": {"line": 2, "character": 13}});
        let help = client.request("textDocument/signatureHelp", at)["result"].take();
        assert_eq!(help["activeParameter"], 0);
        let details = [
            published.get("relatedInformation"),
            published.get("data"),
            action.get("isPreferred"),
            help["signatures"][0].get("activeParameter"),
        ];
        assert_eq!(details.map(|it| it.is_some()), [said.is_null(); 4]);
    }
    let (mut client, _) =
        Client::with(json!({"textDocument": {"codeAction": {"codeActionLiteralSupport": false}}}));
    client.open(URI, CONFLICT);
    assert_eq!(client.actions(&range((2, 8), (2, 8)), Value::Null), json!([]));
}
