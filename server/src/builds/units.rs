//! The CUDA files that are compiled for the open sources. Each compile has a thread of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::time::Duration;

use warpsight_analysis::Settings;
use warpsight_syntax::source::SourceText;

use super::job::Message;
use super::{Build, Interest, opening};
use crate::compiler::database::Databases;
use crate::compiler::flags::Flags;
use crate::compiler::project::Project;
use crate::compiler::toolkit::Toolkit;
use crate::compiler::{Buffers, Compilation, Compiler, Failure};
use crate::files::Stamp;
use crate::files::input::Input;

/// A compile starts once the typing has paused for this long.
const PAUSE: Duration = Duration::from_millis(150);

#[derive(Default)]
pub(super) struct Unit {
    /// The last that succeeded.
    pub build: Option<Arc<Build>>,
    pub failure: Option<Failure>,
    compilation: Option<Compilation>,
    /// What the compile in hand, or else the last one, was made of.
    request: Option<Request>,
    /// Ends the compile in hand.
    stop: Option<Stop>,
    /// The user's files that the last compile read.
    files: BTreeSet<PathBuf>,
    /// It is out of date, and no compile has started since.
    pub is_waiting: bool,
}

/// Sets its flag when it is dropped.
#[derive(Default)]
pub(super) struct Stop(pub Arc<AtomicBool>);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct Setup {
    pub toolkit: Toolkit,
    pub settings: Settings,
    pub flags: Vec<String>,
    pub folders: Vec<PathBuf>,
}

#[derive(Clone)]
struct Request {
    setup: Setup,
    buffers: Buffers,
    versions: BTreeMap<PathBuf, Version>,
}

#[derive(Clone, PartialEq)]
enum Version {
    Open(Arc<SourceText>),
    Saved(Option<Stamp>),
}

pub(super) struct Finished {
    pub path: PathBuf,
    stop: Arc<AtomicBool>,
    result: Result<(Compilation, Arc<Build>), Failure>,
}

impl Version {
    fn of(path: &Path, buffers: &Buffers) -> Self {
        buffers.get(path).map_or_else(|| Self::Saved(Stamp::of(path)), |it| Self::Open(it.clone()))
    }
}

impl Setup {
    /// `work` gets a compiler for the file at `path`.
    pub(super) fn with_compiler<T>(
        &self,
        path: &Path,
        buffers: &Buffers,
        stop: &AtomicBool,
        work: impl FnOnce(&Compiler<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let root = Project::root_of(path, &self.folders);
        let flags = &Flags::of_user(self.flags.clone(), &root).map_err(Failure::Other)?;
        let (project, databases, target) =
            (&Project::new(root), &Databases::default(), self.settings.defaults.target);
        work(&Compiler {
            toolkit: &self.toolkit,
            project,
            databases,
            flags,
            target,
            buffers,
            stop: Some(stop),
        })
    }
}

impl Unit {
    pub(super) fn is_compiling(&self) -> bool {
        self.is_running() || self.is_waiting
    }

    pub(super) fn is_running(&self) -> bool {
        self.stop.is_some()
    }

    pub(super) fn reads(&self, file: &Path) -> bool {
        self.files.contains(file)
    }

    /// What its result depends on. `headers` are the open ones that it is compiled for.
    pub(super) fn dependencies(&self, path: &Path, headers: &[PathBuf]) -> BTreeSet<PathBuf> {
        let files = self.files.iter().chain(headers).cloned();
        files.chain([path.to_owned()]).chain(Databases::possible_files(path)).collect()
    }

    /// Ends the compile in hand if what it was made of has changed.
    pub(super) fn review(&mut self, setup: &Setup, interest: &Interest) {
        let is_current = self.request.as_ref().is_some_and(|it| {
            it.setup == *setup
                && it.versions.iter().all(|(path, it)| Version::of(path, &interest.buffers) == *it)
        });
        if !is_current {
            if self.stop.take().is_some() {
                (self.compilation, self.request) = (None, None);
            }
            self.is_waiting = true;
        }
    }

    /// The last compile, if only comments have changed since, or settings that nvcc does not see.
    fn reusable(&self, new: &Request) -> Option<Compilation> {
        let old = self.request.as_ref()?;
        let is_alike =
            |(path, version): (&PathBuf, &Version)| match (version, new.versions.get(path)) {
                (Version::Open(old), Some(Version::Open(new))) => old.has_the_code_of(new),
                (old, new) => Some(old) == new,
            };
        let seen = |it: &Setup| (it.toolkit.clone(), it.flags.clone(), it.settings.defaults.target);
        self.compilation
            .clone()
            .filter(|_| seen(&old.setup) == seen(&new.setup) && old.versions.iter().all(is_alike))
    }

    pub(super) fn start(
        &mut self,
        path: &Path,
        headers: &[PathBuf],
        setup: Setup,
        buffers: &Buffers,
        job: Sender<Message>,
    ) {
        let versions = self
            .dependencies(path, headers)
            .into_iter()
            .map(|it| (it.clone(), Version::of(&it, buffers)));
        let request = Request { setup, buffers: buffers.clone(), versions: versions.collect() };
        let (reusable, stop) = (self.reusable(&request), Arc::new(AtomicBool::new(false)));
        let is_typed = self.build.is_some() || self.failure.is_some();
        (self.request, self.stop, self.is_waiting) =
            (Some(request.clone()), Some(Stop(stop.clone())), false);
        let path = path.to_owned();
        let work = move || {
            if is_typed && reusable.is_none() {
                std::thread::sleep(PAUSE);
            }
            let result = catch_unwind(AssertUnwindSafe(|| build(&path, &request, reusable, &stop)));
            let result = result.unwrap_or(Err(Failure::Other(
                "internal error; the details are on standard error".into(),
            )));
            let _ = job.send(Message::Finished(Box::new(Finished { path, stop, result })));
        };
        if let Err(cause) = crate::analysis_thread("compile").spawn(work) {
            (self.stop, self.failure) =
                (None, Some(Failure::Other(format!("cannot start a thread: {cause}"))));
        }
    }

    pub(super) fn finish(&mut self, finished: Finished) {
        if self.stop.take_if(|it| Arc::ptr_eq(&it.0, &finished.stop)).is_none() {
            return;
        }
        match finished.result {
            Ok((compilation, build)) => {
                self.files.clone_from(&compilation.files);
                (self.compilation, self.build, self.failure) =
                    (Some(compilation), Some(build), None);
            }
            Err(failure) => {
                if let Failure::Errors(errors) = &failure {
                    self.files.extend(errors.iter().map(|it| it.path.clone()));
                }
                (self.compilation, self.failure) = (None, Some(failure));
            }
        }
        if let Some(Request { versions, buffers, .. }) = &mut self.request {
            self.files.iter().for_each(|it| {
                _ = versions.entry(it.clone()).or_insert_with(|| Version::of(it, buffers))
            });
        }
    }

    /// What it lacked, such as a header, may be there by now.
    pub(super) fn retry(&mut self) {
        if self.failure.is_some() && !self.is_running() {
            self.request = None;
        }
    }
}

fn build(
    path: &Path,
    request: &Request,
    reusable: Option<Compilation>,
    stop: &AtomicBool,
) -> Result<(Compilation, Arc<Build>), Failure> {
    let (Request { setup, buffers, .. }, is_wanted) = (request, || !stop.load(Ordering::SeqCst));
    is_wanted().then_some(()).ok_or(Failure::Stopped)?;
    let compilation = reusable
        .map_or_else(|| setup.with_compiler(path, buffers, stop, |it| it.compile(path)), Ok)?;
    // On one of rayon's threads, the kernels are read in parallel too.
    let open = || opening::open(&compilation, setup.settings.clone(), buffers);
    let (mut document, links) =
        if compilation.ptx.len() > 1 << 20 { rayon::scope(|_| open()) } else { open() };
    document.audit_in_parallel(|_| is_wanted()).then_some(()).ok_or(Failure::Stopped)?;
    let audited = Arc::new(warpsight_analysis::Build::new(
        &mut document,
        links.iter().map(|it| it.recorded.as_str()),
    ));
    let ptx = Input::of_ptx(path, path.display().to_string(), compilation.ptx.to_string());
    Ok((compilation, Arc::new(Build { ptx, is_own: true, links, audited })))
}
