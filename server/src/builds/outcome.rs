//! What there is for one source, and why there is no more.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Setup, SourceBuild};
use crate::compiler::Failure;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Outcome {
    pub builds: Vec<SourceBuild>,
    /// A newer build is on its way.
    pub is_compiling: bool,
    /// What keeps the builds from following the source. They may still be up to date.
    pub obstacle: Option<Obstacle>,
    /// What its fixes are checked with, if it is CUDA and may be compiled.
    pub setup: Option<Arc<Setup>>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Obstacle {
    Disabled,
    NoToolkit,
    /// The user's settings name this compiler.
    MissingCompiler(PathBuf),
    /// Nothing can be compiled, and this PTX does not say which lines it came from.
    NoLineInformation(PathBuf),
    Failed(Failure),
    Hip,
    /// Only Triton compiles Python, when the program runs.
    Triton,
}

impl PartialEq for SourceBuild {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.build, &other.build)
    }
}
