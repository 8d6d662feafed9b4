//! Gives the client its URIs back as it spelt them.
//!
//! Parsing turns `file://C:/a b` into `file:///C:/a%20b`, which a client may take for another file.

use rustc_hash::FxHashMap;
use serde_json::Value;
use tower_lsp::lsp_types::Url;

/// From a parsed URI to the client's, where the two differ.
#[derive(Default)]
pub(super) struct Spellings(FxHashMap<String, String>);

impl Spellings {
    pub(super) fn note(&mut self, spelt: &str) {
        match Url::parse(spelt) {
            Ok(parsed) if parsed.as_str() != spelt => self.0.insert(parsed.into(), spelt.into()),
            _ => self.0.remove(spelt),
        };
    }

    pub(super) fn restore(&self, message: &mut Value) {
        let spelt = |uri: String| self.0.get(&uri).cloned().unwrap_or(uri);
        match message {
            _ if self.0.is_empty() => {}
            Value::Array(members) => members.iter_mut().for_each(|it| self.restore(it)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    match (key.as_str(), field) {
                        ("uri", Value::String(uri)) => *uri = spelt(std::mem::take(uri)),
                        ("changes", Value::Object(files)) => {
                            let old = std::mem::take(files).into_iter();
                            *files = old.map(|(uri, edits)| (spelt(uri), edits)).collect();
                        }
                        (_, field) => self.restore(field),
                    }
                }
            }
            _ => {}
        }
    }
}
