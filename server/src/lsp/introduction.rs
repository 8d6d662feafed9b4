//! What the client says of itself in `initialize`.
//!
//! It is read field by field. tower-lsp's types refuse the whole request over one value that they
//! do not know, even in a part that the server has no use for.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use tower_lsp::lsp_types::Url;

use super::client::Client;
use super::documents::path_of;

pub(super) struct Introduction {
    pub client: Client,
    pub process: Option<i32>,
    pub folders: Vec<PathBuf>,
    pub options: Value,
}

impl Introduction {
    pub(super) fn read(params: &Value) -> Self {
        let path = |uri: &Value| path_of(&Url::deserialize(uri).ok()?);
        let listed = params["workspaceFolders"].as_array().into_iter().flatten();
        let mut folders: Vec<PathBuf> = listed.filter_map(|it| path(&it["uri"])).collect();
        if folders.is_empty() {
            let oldest = params["rootPath"].as_str().map(PathBuf::from);
            folders.extend(path(&params["rootUri"]).or(oldest.filter(|it| it.is_absolute())));
        }
        Self {
            client: Client::new(&params["capabilities"]),
            process: i32::deserialize(&params["processId"]).ok(),
            folders,
            options: params["initializationOptions"].clone(),
        }
    }
}
