//! For the tests that run a compiler.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use tower_lsp::lsp_types::Url;

use crate::client::Client;
use crate::command::{BINARY, Run, finish};
use crate::compiled::write;

pub(crate) const EXAMPLE: &str = include_str!("../examples/transpose.cu");

/// A project, and apart from it a home for caches and temporary files.
pub(crate) struct Machine {
    pub project: TempDir,
    pub home: TempDir,
    /// A Python environment.
    pub toolkit: Option<PathBuf>,
}

fn skip(why: &str) {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // The test harness would hide what `eprintln!` writes.
    std::io::stderr().write_all(format!("SKIPPED: {test}: {why}.\n").as_bytes()).unwrap();
}

impl Machine {
    fn new(toolkit: Option<PathBuf>, files: &[(&str, &str)]) -> Self {
        let [project, home] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| write(project.path(), name, text, 100));
        std::fs::create_dir(home.path().join("tmp")).unwrap();
        Self { project, home, toolkit }
    }

    pub(crate) fn with_toolkit(files: &[(&str, &str)]) -> Option<Self> {
        let toolkit =
            std::env::var_os("WARPSIGHT_TOOLKIT").map(|it| crate::command::repository().join(it));
        toolkit
            .is_none()
            .then(|| skip("WARPSIGHT_TOOLKIT names no Python environment with nvcc and Triton"));
        Some(Self::new(Some(toolkit?), files))
    }

    pub(crate) fn bare(files: &[(&str, &str)]) -> Option<Self> {
        let is_installed = ["/usr/local/cuda", "/opt/cuda"].iter().any(|it| Path::new(it).exists());
        is_installed.then(|| skip("this machine has a toolkit that cannot be hidden"));
        (!is_installed).then(|| Self::new(None, files))
    }

    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let (mut command, home) = (Command::new(program), self.home.path());
        command
            .current_dir(&self.project)
            .env("XDG_CACHE_HOME", home)
            .env("TMPDIR", home.join("tmp"));
        command.env("TRITON_CACHE_DIR", home.join("triton")).env("PYTHONDONTWRITEBYTECODE", "1");
        ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"]
            .iter()
            .for_each(|it| _ = command.env_remove(it));
        match &self.toolkit {
            Some(toolkit) => command.env("VIRTUAL_ENV", toolkit),
            // A relative folder is the project's, and must not be searched.
            None => command.env("PATH", ".:bin"),
        };
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Run {
        finish(self.command(BINARY).args(arguments), "")
    }

    /// The JSON report's files.
    pub(crate) fn check(&self, arguments: &[&str]) -> Value {
        self.run(&[&["check", "--format", "json"], arguments].concat()).json()["files"].take()
    }

    pub(crate) fn python(&self, code: &str) {
        let run =
            finish(self.command(self.toolkit.as_ref().unwrap().join("bin/python")).arg("-"), code);
        assert_eq!(run.code, 0, "{}", run.stderr);
    }

    pub(crate) fn editor(&self, settings: Value) -> Editor {
        self.editor_with(json!({}), settings)
    }

    pub(crate) fn editor_with(&self, capabilities: Value, settings: Value) -> Editor {
        let mut client = Client::spawn_as(self.command(BINARY).arg("lsp"));
        let root = Url::from_directory_path(self.project.path()).unwrap();
        client.request(
            "initialize",
            json!({"capabilities": capabilities, "rootUri": root, "initializationOptions": settings}),
        );
        Editor { client, root, version: 1 }
    }
}

pub(crate) struct Editor {
    pub client: Client,
    root: Url,
    version: u32,
}

impl Editor {
    pub(crate) fn open(&mut self, name: &str) -> String {
        let uri = self.root.join(name).unwrap();
        let text = std::fs::read_to_string(uri.to_file_path().unwrap()).unwrap();
        let language = if name.ends_with(".py") { "python" } else { "cuda" };
        let document = json!({"uri": uri, "languageId": language, "version": 1, "text": text});
        self.client.notify("textDocument/didOpen", json!({"textDocument": document}));
        uri.into()
    }

    /// Without saving.
    pub(crate) fn type_in(&mut self, uri: &str, text: &str) {
        self.version += 1;
        self.client.change(uri, self.version, json!([{"text": text}]));
    }

    /// The next status with this state and this many warnings.
    pub(crate) fn status(&mut self, uri: &str, state: &str, warnings: u32) -> Value {
        loop {
            let mut status =
                self.client.wait_for(|it| {
                    it["method"] == "warpsight/status" && it["params"]["uri"] == uri
                })["params"]
                    .take();
            if status["state"] == state && status["warnings"] == warnings {
                return status.take();
            }
        }
    }

    pub(crate) fn ask(&mut self, method: &str, uri: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({"uri": uri});
        self.client.request(method, params)["result"].take()
    }

    pub(crate) fn lenses(&mut self, uri: &str) -> Vec<String> {
        let lenses = self.ask("textDocument/codeLens", uri, json!({}));
        lenses
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["command"]["title"].as_str().unwrap().into())
            .collect()
    }
}
