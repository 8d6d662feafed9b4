//! Opens a command's inputs, each with the flags, its `warpsight.toml` and its sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use warpsight_analysis::{Diagnostic, Document, Settings};
use warpsight_syntax::launch::{LaunchOrigin, SeenLaunch, is_called};

use super::input;
use super::progress::Progress;
use super::sources::{self, Sources, Task};
use super::{Status, fail, remark};
use crate::builds::opening;
use crate::compiler::{Buffers, Failure};
use crate::files::libraries::Matcher;
use crate::files::links::{Link, Linker};
use crate::files::{self, profile};
use crate::render::Report;
use crate::settings::{self, Project, Projects};
use crate::text::{Encoding, Text};

type Findings = fn(&mut Document) -> Vec<Diagnostic>;

pub(super) struct Configured {
    flags: Settings,
    /// That of `--launches`.
    profile: Option<PathBuf>,
    pub sources: Sources,
    projects: Projects,
    linker: Linker,
    /// Those that apply to some input, by their paths.
    used: BTreeMap<PathBuf, Arc<Project>>,
    profiles: BTreeMap<PathBuf, Result<Arc<[SeenLaunch]>, Status>>,
}

impl Configured {
    pub(super) fn new(flags: Settings) -> Self {
        let linker = Linker::new(std::env::current_dir().into_iter().collect());
        let (profile, sources, projects, used, profiles) = Default::default();
        Self { flags, profile, sources, projects, linker, used, profiles }
    }

    pub(super) fn compiling(
        mut flags: Settings,
        profile: Option<PathBuf>,
        sources: &sources::Arguments,
    ) -> Result<Self, Status> {
        flags.libraries.are_shown = sources.library_kernels;
        Ok(Self { profile, sources: Sources::new(sources).map_err(fail)?, ..Self::new(flags) })
    }

    /// Audits what `paths` name in parallel, and gives what `finish` makes of each document and its
    /// report, in their order. The status is that of the failures, which have been shown.
    pub(super) fn open_all<T: Send>(
        &mut self,
        paths: &[PathBuf],
        findings: Findings,
        finish: impl Fn(Document, Report) -> T + Sync,
    ) -> (Vec<T>, Status) {
        let tasks = self.sources.tasks(paths, &self.linker, self.flags.target);
        self.run(tasks, paths, findings, finish)
    }

    fn run<T: Send>(
        &mut self,
        tasks: Vec<Result<Task, String>>,
        named: &[PathBuf],
        findings: Findings,
        finish: impl Fn(Document, Report) -> T + Sync,
    ) -> (Vec<T>, Status) {
        let mut status = Status::Passed;
        let configured = tasks.into_iter().filter_map(|task| {
            let pair = task.map_err(fail).and_then(|task| Ok((self.settings(task.file())?, task)));
            let (mut settings, task) = pair.map_err(|failure| status = failure).ok()?;
            let excluded = Matcher::new(&settings.libraries);
            if !settings.libraries.are_shown && excluded.matches(task.file()) {
                let is_its_folder = |it: &PathBuf| {
                    task.file().starts_with(it) && excluded.matches(&files::real(it).join("any"))
                };
                let is_named = named.iter().any(|it| it == task.file() || is_its_folder(it))
                    || matches!(task, Task::Cached(..));
                // An excluded file is checked only if it or its excluded folder is named, and is the user's own then.
                is_named.then(|| settings.libraries.patterns.clear())?;
            }
            Some((settings, task))
        });
        let mut configured: Vec<_> = configured.enumerate().collect();
        // The largest go first, so that none is left to run alone at the end.
        configured.sort_by_cached_key(|(_, (_, task))| std::cmp::Reverse(task.weight()));
        let progress = Progress::start(configured.len());
        let opened = configured.into_iter().par_bridge().map(|(position, (settings, task))| {
            let _span = tracing::info_span!("audit", path = ?task.file()).entered();
            let opened = match task {
                Task::Read(input) | Task::Cached(input, _) => {
                    let file =
                        Some(input.file.as_path()).filter(|it| !input::is_standard_input(it));
                    let (mut document, links) =
                        self.linker.open(input.format, file, &input.text, settings);
                    progress.audit(&mut document);
                    let report = Report::new(
                        input.path,
                        input.text,
                        findings(&mut document),
                        document.kernels(),
                    );
                    Ok((document, report.linked(&links, Link::shown_path)))
                }
                Task::Compile(file) => self.compile(&file, settings, findings, &progress),
            };
            (position, opened.map(|(document, report)| finish(document, report)))
        });
        let mut opened: Vec<_> = opened.collect();
        drop(progress);
        self.linker.shortfall().into_iter().for_each(|it| remark(format_args!("note: {it}")));
        opened.sort_by_key(|(position, _)| *position);
        let opened =
            opened.into_iter().filter_map(|(_, it)| it.map_err(|cause| status = fail(cause)).ok());
        (opened.collect(), status)
    }

    fn compile(
        &self,
        file: &Path,
        settings: Settings,
        findings: Findings,
        progress: &Progress,
    ) -> Result<(Document, Report), String> {
        let (real, path) = (files::real(file), file.display().to_string());
        let (mut document, links, ptx, errors) =
            match self.sources.with_compiler(&real, &settings, |it| it.compile(&real)) {
                Ok(compilation) => {
                    let (document, links) = opening::open(&compilation, settings, &Buffers::new());
                    (document, links, compilation.ptx.to_string(), Vec::new())
                }
                Err(Failure::Errors(errors)) => (
                    Document::new(warpsight_analysis::Format::Kir, "", settings),
                    Vec::new(),
                    String::new(),
                    errors,
                ),
                failure => {
                    progress.pass();
                    let cause = if let Err(Failure::Other(cause)) = failure {
                        cause
                    } else {
                        "it was not compiled".into()
                    };
                    return Err(format!("{path}: {cause}"));
                }
            };
        progress.audit(&mut document);
        let report = Report::new(path, ptx, findings(&mut document), document.kernels());
        Ok((document, report.linked(&links, Link::shown_path).of_source(&real, &errors)))
    }

    /// For a command that takes one file.
    pub(super) fn open(
        &mut self,
        task: Result<Task, String>,
        findings: Findings,
    ) -> Result<(Document, Report), Status> {
        let named = Vec::from_iter(task.iter().map(|it| it.file().to_owned()));
        let (mut opened, status) =
            self.run(vec![task], &named, findings, |document, report| (document, report));
        opened.pop().ok_or(status)
    }

    pub(super) fn only_task(&self, path: &Path) -> Result<Task, String> {
        let mut tasks = self.sources.tasks(&[path.to_owned()], &self.linker, self.flags.target);
        match (tasks.len(), tasks.pop()) {
            (1, Some(task)) if !path.is_dir() => task,
            (count, _) => Err(format!(
                "{}: it holds {count} modules, and this command takes a file with one",
                path.display()
            )),
        }
    }

    /// A profile of another program would leave every guess in place.
    pub(super) fn warn_of_unused_profile(&self, reports: &[Report]) {
        let mut kernels = reports.iter().flat_map(|it| &it.kernels).filter_map(|it| it.compiled());
        if let Some(path) = &self.profile
            && !reports.is_empty()
            && !kernels.any(|it| matches!(it.launch().origin, Some(LaunchOrigin::Profile(_))))
        {
            remark(format_args!(
                "warning: {}: no launch in it is of a kernel that was checked",
                path.display()
            ));
        }
    }

    /// Only once a whole build has been checked is an entry sure to be of no use.
    pub(super) fn warn_of_unused_entries(&self, reports: &[Report]) {
        let kernels = reports.iter().flat_map(|it| &it.kernels);
        let is_whole =
            reports.iter().flat_map(|it| &it.diagnostics).all(|it| it.code != "compile-error");
        for (path, project) in self.used.iter().filter(|_| is_whole) {
            let names = project.settings.defaults.launches.keys();
            for name in names
                .filter(|name| !kernels.clone().any(|it| is_called(name, &it.kernel.descriptor)))
            {
                remark(format_args!(
                    "warning: {}: `kernels.{name}` matches no kernel of the build",
                    files::shown(path).display()
                ));
            }
        }
    }

    pub(super) fn settings(&mut self, file: &Path) -> Result<Settings, Status> {
        let project = self.project(file)?;
        let mut settings = project
            .as_ref()
            .map_or(self.flags.clone(), |it| settings::layered(&self.flags, &it.settings));
        if let Some(path) = self.profile.clone().or_else(|| project?.profile.clone()) {
            let read = || profile::read(&path).map_err(fail);
            settings.defaults.seen =
                self.profiles.entry(path.clone()).or_insert_with(read).clone()?;
        }
        Ok(settings)
    }

    /// With a bad setting, the results might be for the wrong GPU, so there are none.
    fn project(&mut self, file: &Path) -> Result<Option<Arc<Project>>, Status> {
        let directory = file.parent().filter(|it| !it.as_os_str().is_empty());
        let directory = directory.filter(|_| !input::is_standard_input(file));
        // Only a path without `..` has its true ancestors.
        let directory = std::fs::canonicalize(directory.unwrap_or(Path::new(".")));
        let Some(project) = directory.ok().and_then(|it| self.projects.nearest(&it)) else {
            return Ok(None);
        };
        let is_new = self.used.insert(project.path.clone(), project.clone()).is_none();
        if project.complaints.is_empty() {
            return Ok(Some(project));
        }
        if is_new {
            let here = std::fs::canonicalize(".").unwrap_or_default();
            let path = project.path.strip_prefix(here).unwrap_or(&project.path).display();
            let text = Text::new(&project.text, Encoding::Characters);
            for complaint in &project.complaints {
                let (line, column) = text.position(complaint.span.start);
                fail(format_args!("{path}:{}:{}: {}", line + 1, column + 1, complaint.message));
            }
        }
        Err(Status::Failed)
    }
}
