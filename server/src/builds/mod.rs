//! Finds or makes the PTX of some sources, audits it, and keeps that up to date.
//!
//! A job on a thread of its own does this, and sleeps until a file or its task changes. PTX that
//! the user built is used while it is up to date. Otherwise CUDA is compiled, each file on a thread.

mod candidate;
pub(crate) mod checks;
mod compiling;
mod configuration;
mod job;
pub(crate) mod opening;
mod outcome;
mod renumbering;
mod search;
mod units;
pub(crate) mod workshop;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use warpsight_analysis::Settings;

use crate::compiler::Buffers;
use crate::files;
use crate::files::input::Input;
use crate::files::links::Link;
use crate::settings::CompileSettings;
use job::Message;
pub(crate) use outcome::{Obstacle, Outcome};
pub(crate) use units::Setup;

/// One PTX file, audited.
pub(crate) struct Build {
    pub ptx: Input,
    /// It was compiled here, so `ptx` is in no file.
    pub is_own: bool,
    /// Each with its lines where they were when this build was first seen.
    pub links: Vec<Link>,
    pub audited: Arc<warpsight_analysis::Build>,
}

impl Build {
    /// If it was made of the source at `real`, a path without links.
    fn of(self: &Arc<Self>, real: &Path) -> Option<SourceBuild> {
        let link = self.links.iter().find(|it| files::real(&it.path) == real)?;
        Some(SourceBuild { link: link.clone(), build: self.clone() })
    }

    /// Whether all of its sources, open or saved, still have the code that it was made of.
    fn is_up_to_date(&self, buffers: &Buffers) -> bool {
        self.links.iter().all(|link| {
            let texts =
                buffers.get(&files::real(&link.path)).zip(self.audited.text(&link.recorded));
            !link.is_stale && texts.is_none_or(|(open, compiled)| open.has_the_code_of(compiled))
        })
    }
}

/// A build, and which of its links is the source that was asked about.
#[derive(Clone)]
pub(crate) struct SourceBuild {
    pub build: Arc<Build>,
    pub link: Link,
}

/// What builds are wanted for.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Interest {
    pub sources: Vec<PathBuf>,
    /// What those hold now.
    pub buffers: Buffers,
    pub folders: Vec<PathBuf>,
    pub compile: CompileSettings,
    /// Where a `warpsight.toml` names none.
    pub profile: Option<PathBuf>,
    /// These apply where a build's `warpsight.toml` says nothing.
    pub settings: Settings,
}

pub(crate) enum Report {
    /// In place of the earlier one.
    Outcome { source: PathBuf, outcome: Outcome },
    /// For the user: why builds may be missing or old.
    Warning(String),
}

/// The handle of the job, which runs while some source is of interest.
pub(crate) struct Builds {
    report: Arc<dyn Fn(Report) + Send + Sync>,
    interest: Interest,
    job: Option<mpsc::Sender<Message>>,
}

impl Builds {
    pub(crate) fn new(report: impl Fn(Report) + Send + Sync + 'static) -> Self {
        Self { report: Arc::new(report), interest: Interest::default(), job: None }
    }

    /// Starts, redirects or stops the job. It abandons work that is no longer wanted.
    pub(crate) fn follow(&mut self, interest: Interest) {
        if interest == self.interest {
            return;
        }
        self.interest = interest.clone();
        if interest.sources.is_empty() {
            return self.stop();
        }
        if self.job.is_none() {
            let spawned = job::spawn(self.report.clone());
            let warn = |it| (self.report)(Report::Warning(format!("Cannot look for PTX: {it}")));
            self.job = spawned.map_err(warn).ok();
        }
        self.send(Message::Interest(Box::new(interest)));
    }

    /// Takes word that a file has changed, which matters where the job cannot watch it.
    pub(crate) fn hint(&self, path: PathBuf) {
        self.send(Message::Hint(path));
    }

    fn stop(&mut self) {
        self.send(Message::Stop);
        self.job = None;
    }

    fn send(&self, message: Message) {
        let _ = self.job.as_ref().map(|job| job.send(message));
    }
}

impl Drop for Builds {
    fn drop(&mut self) {
        self.stop();
    }
}
