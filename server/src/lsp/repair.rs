//! Mends parameters that break the protocol's types, where it is plain what they mean.
//!
//! A notification that cannot be decoded is lost, and after a lost edit every position is wrong.

use serde_json::{Value, json};

pub(super) fn repair(message: &mut Value) {
    let Some(fields) = message.as_object_mut() else { return };
    let Some(method) = fields.get("method").and_then(Value::as_str).map(String::from) else {
        return;
    };
    match method.as_str() {
        // Clients send `null` or `{}`, and tower-lsp refuses both.
        "shutdown" => _ = fields.remove("params"),
        "initialized" => _ = fields.insert("params".into(), json!({})),
        _ if method.starts_with("textDocument/") || method.starts_with("warpsight/") => {
            fields.get_mut("params").into_iter().for_each(|it| about_a_document(&method, it));
        }
        _ => {}
    }
}

fn about_a_document(method: &str, params: &mut Value) {
    clamp_positions(params);
    if let Some(Value::Object(document)) = params.get_mut("textDocument") {
        if !document.get("languageId").is_some_and(Value::is_string) {
            document.insert("languageId".into(), "".into());
        }
        // Before 3.16, a version could be null.
        let version = document.get("version").and_then(Value::as_f64).unwrap_or_default();
        document.insert("version".into(), (version as i32).into());
    }
    // They are not used, and may be those of another server.
    if let ("textDocument/codeAction", Some(Value::Object(context))) =
        (method, params.get_mut("context"))
    {
        context.insert("diagnostics".into(), json!([]));
    }
}

/// JSON that was parsed is at most 128 deep.
fn clamp_positions(value: &mut Value) {
    match value {
        Value::Array(members) => members.iter_mut().for_each(clamp_positions),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field.as_f64()) {
                    // The cast saturates.
                    ("line" | "character" | "rangeLength", Some(number)) => {
                        *field = (number as u32).into();
                    }
                    _ => clamp_positions(field),
                }
            }
        }
        _ => {}
    }
}
