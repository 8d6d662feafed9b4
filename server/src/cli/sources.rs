//! Turns what a command was given into things to audit: text as it is, CUDA through nvcc, Python
//! through Triton's cache, and binaries through the PTX in them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_analysis::{Format, Settings, Target};
use warpsight_syntax::ptx;
use warpsight_syntax::source::{Language, SourceText};

use super::remark;
use crate::compiler::database::Databases;
use crate::compiler::flags::Flags;
use crate::compiler::project::{self, Project};
use crate::compiler::toolkit::{INSTALL, Toolkit};
use crate::compiler::{Buffers, Compiler};
use crate::files::input::{self, Found, Input};
use crate::files::kinds::{self, Kind};
use crate::files::links::Linker;
use crate::files::{self, binary, triton};

#[derive(Default, clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Take each CUDA file's flags from BUILD/compile_commands.json; with no PATH, check all of its files
    #[arg(short = 'p', value_name = "BUILD")]
    pub build: Option<PathBuf>,
    /// Also report on the kernels of libraries: the toolkit, `-isystem` folders and `exclude`
    #[arg(long)]
    pub library_kernels: bool,
    /// Flags for nvcc, such as -I and -D
    #[arg(last = true, value_name = "COMPILER FLAG")]
    flags: Vec<String>,
}

pub(super) enum Task {
    Read(Input),
    /// PTX from Triton's cache, and the source whose settings it gets.
    Cached(Input, PathBuf),
    /// A CUDA file, as it is shown.
    Compile(PathBuf),
}

#[derive(Default)]
pub(super) struct Sources {
    databases: Databases,
    flags: Flags,
    toolkit: OnceLock<Option<Toolkit>>,
    /// By their roots.
    projects: Mutex<FxHashMap<PathBuf, Arc<Project>>>,
}

impl Task {
    pub(super) fn file(&self) -> &Path {
        match self {
            Self::Read(input) => &input.file,
            Self::Cached(_, file) | Self::Compile(file) => file,
        }
    }

    /// A compile takes longer than any audit of its size.
    pub(super) fn weight(&self) -> (bool, u64) {
        match self {
            Self::Read(input) | Self::Cached(input, _) => (false, input.text.len() as u64),
            Self::Compile(file) => (true, file.metadata().map_or(0, |it| it.len())),
        }
    }
}

impl Arguments {
    /// Whether the paths after `--` are inputs, as they are when none comes before it.
    pub(super) fn take_paths(&mut self, paths: &mut Vec<PathBuf>) {
        if paths.is_empty() && self.build.is_none() {
            paths.extend(self.flags.drain(..).map(PathBuf::from));
        }
    }
}

impl Sources {
    pub(super) fn new(arguments: &Arguments) -> Result<Self, String> {
        let here = std::env::current_dir().unwrap_or_default();
        let databases = arguments.build.as_deref().map(Databases::of_build).unwrap_or_default();
        databases.cuda_files()?;
        Ok(Self {
            databases,
            flags: Flags::of_user(arguments.flags.clone(), &here)?,
            ..Self::default()
        })
    }

    fn toolkit(&self) -> Option<&Toolkit> {
        self.toolkit.get_or_init(|| Toolkit::find(None)).as_ref()
    }

    /// With no paths, the CUDA files of the build. `target` picks among the PTX in a binary.
    pub(super) fn tasks(
        &self,
        paths: &[PathBuf],
        linker: &Linker,
        target: Option<Target>,
    ) -> Vec<Result<Task, String>> {
        let mut found =
            if paths.is_empty() { input::gather(&self.built()) } else { input::gather(paths) };
        let spare = spare_sources(&found, linker);
        found.retain(|it| !matches!(it, Ok(Found::Source { file, is_named: false, .. }) if spare.contains(file)));
        let is_wanted = found.iter().any(|it| matches!(it, Ok(Found::Source { is_named: true, kind, .. }) if *kind != Kind::Python));
        let tasks = found.into_iter().flat_map(|found| {
            match found.and_then(|it| self.tasks_of(it, target, paths.is_empty())) {
                Ok(tasks) => tasks.into_iter().map(Ok).collect(),
                Err(cause) => vec![Err(cause)],
            }
        });
        let mut tasks: Vec<_> = tasks.collect();
        let compiles = tasks.iter().filter(|it| matches!(it, Ok(Task::Compile(_)))).count();
        if let Some(message) = self.lack(compiles, "checked") {
            tasks.retain(|it| !matches!(it, Ok(Task::Compile(_))));
            match is_wanted || tasks.is_empty() {
                true => tasks.push(Err(message)),
                false => remark(format_args!("note: {message}")),
            }
        }
        tasks
    }

    fn tasks_of(
        &self,
        found: Found,
        target: Option<Target>,
        is_built: bool,
    ) -> Result<Vec<Task>, String> {
        let (file, kind) = match found {
            Found::Kernels(input) => return Ok(vec![Task::Read(input)]),
            Found::Binary { file, bytes } => {
                let architecture =
                    target.and_then(|it| it.name().strip_prefix("sm_")?.parse().ok());
                let modules = binary::modules(&bytes, architecture)
                    .map_err(|it| format!("{}: {it}", file.display()))?;
                let number = |it: usize| {
                    if modules.len() > 1 { format!("({})", it + 1) } else { String::new() }
                };
                let inputs = modules.iter().enumerate().map(|(it, text)| {
                    Input::of_ptx(&file, format!("{}{}", file.display(), number(it)), text.clone())
                });
                return Ok(inputs.map(Task::Read).collect());
            }
            Found::Source { file, kind, .. } => (file, kind),
        };
        let failure = |cause: &str| format!("{}: {cause}", file.display());
        let (real, text) = (
            files::real(&file),
            files::source_text(&file).ok_or_else(|| failure("it cannot be read as a source"))?,
        );
        match kind {
            Kind::Python => triton_tasks(&real, text).map_err(|it| failure(&it)),
            _ if kinds::is_hip(&text) => Err(failure(&kinds::unsupported("HIP"))),
            Kind::Header => {
                let includer = self.project(&real).includer(&real, &Buffers::new());
                Ok(vec![Task::Compile(includer.map_or(file, |it| files::shown(&it).to_owned()))])
            }
            Kind::Host if !is_built && !kinds::has_device_code(&text) => {
                Err(failure("it has no CUDA code"))
            }
            _ => Ok(vec![Task::Compile(file)]),
        }
    }

    fn project(&self, file: &Path) -> Arc<Project> {
        let root = Project::root_of(file, &Vec::from_iter(std::env::current_dir()));
        let mut projects = self.projects.lock().unwrap_or_else(PoisonError::into_inner);
        projects.entry(root.clone()).or_insert_with(|| Arc::new(Project::new(root))).clone()
    }

    /// `work` gets a compiler for `file`. There has to be a toolkit.
    pub(super) fn with_compiler<T>(
        &self,
        file: &Path,
        settings: &Settings,
        work: impl FnOnce(Compiler<'_>) -> T,
    ) -> T {
        let toolkit = self.toolkit().expect("there is no such task without one");
        let (project, target) = (&self.project(file), settings.target.or(settings.defaults.target));
        let (databases, flags, buffers) = (&self.databases, &self.flags, &Buffers::new());
        work(Compiler { toolkit, project, databases, flags, target, buffers, stop: None })
    }

    /// The CUDA files of the build, as they are shown.
    pub(super) fn built(&self) -> Vec<PathBuf> {
        let files = self.databases.cuda_files().into_iter().flatten();
        files.map(|it| files::shown(&it).to_owned()).collect()
    }

    /// What to say if there is no compiler for so many files that have to be `done`.
    pub(super) fn lack(&self, count: usize, done: &str) -> Option<String> {
        (count > 0 && self.toolkit().is_none()).then_some(())?;
        let files =
            if count == 1 { "1 CUDA file was".into() } else { format!("{count} CUDA files were") };
        Some(format!(
            "{files} not {done}, since no nvcc was found; `{INSTALL}` installs one, and needs no GPU"
        ))
    }
}

fn triton_tasks(file: &Path, text: String) -> Result<Vec<Task>, String> {
    let text = SourceText::new(Language::Triton, text);
    let found = triton::made_of(file, &text, triton::all().iter());
    let names = text.kernels().into_iter().map(|it| text.slice(it.name));
    let missing: Vec<_> = names
        .filter(|name| found.iter().all(|it| it.file_stem().is_none_or(|it| it != *name)))
        .collect();
    let cache = triton::cache().unwrap_or_default();
    let absence = format!(
        "Triton's cache, `{}`, has nothing of `{}`; {}",
        cache.display(),
        missing.join("`, `"),
        triton::REMEDY
    );
    match (found.is_empty(), missing.is_empty()) {
        (true, true) => return Err("it has no Triton kernel".into()),
        (true, false) => return Err(absence),
        (false, false) => remark(format_args!("note: {}: {absence}", files::shown(file).display())),
        (false, true) => {}
    }
    found.iter().map(|it| input::read(it).map(|it| Task::Cached(it, file.to_owned()))).collect()
}

/// The CUDA files in directories whose PTX was found too, and those that another one includes.
fn spare_sources(found: &[Result<Found, String>], linker: &Linker) -> FxHashSet<PathBuf> {
    let sources = found.iter().flatten().filter_map(|it| match it {
        Found::Source { file, is_named: false, .. } => Some((files::real(file), file)),
        _ => None,
    });
    let sources: Vec<_> = sources.collect();
    let mut covered = FxHashSet::default();
    for it in found.iter().flatten().filter(|_| !sources.is_empty()) {
        match it {
            Found::Kernels(ptx) if ptx.format == Format::Ptx => {
                let recorded = ptx::source_paths(&ptx.text)
                    .into_iter()
                    .filter(|it| Kind::of(Path::new(it)) == Some(Kind::Cuda));
                let linked = recorded.filter_map(|it| linker.find(&it, ptx.file.parent()));
                covered.extend(
                    linked.chain([ptx.file.with_extension("cu")]).map(|it| files::real(&it)),
                );
            }
            Found::Source { file, .. } => {
                let text = files::source_text(file).unwrap_or_default();
                let included = project::includes(&text).filter(|it| it.ends_with(".cu"));
                let included = included.flat_map(|path| {
                    sources.iter().filter(move |it| project::may_mean(path, file, &it.0))
                });
                covered.extend(included.map(|it| it.0.clone()));
            }
            _ => {}
        }
    }
    sources.into_iter().filter(|it| covered.contains(&it.0)).map(|it| it.1.clone()).collect()
}
