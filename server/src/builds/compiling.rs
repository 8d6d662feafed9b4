//! Decides which CUDA files to compile for the open sources, and when.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use warpsight_analysis::Settings;
use warpsight_syntax::source::Language;

use super::configuration::Configuration;
use super::job::Message;
use super::units::{Finished, Setup, Unit};
use super::{Interest, Obstacle, Outcome, SourceBuild};
use crate::compiler::project::Project;
use crate::compiler::toolkit::Toolkit;
use crate::files::kinds::{self, Kind};
use crate::settings::Projects;

pub(super) struct Compiling {
    job: Sender<Message>,
    /// `None` until it has been looked for.
    toolkit: Option<Option<Toolkit>>,
    /// The file that each source is compiled through. All paths here are without links.
    homes: BTreeMap<PathBuf, PathBuf>,
    units: BTreeMap<PathBuf, Unit>,
}

impl Compiling {
    pub(super) fn new(job: Sender<Message>) -> Self {
        Self { job, toolkit: None, homes: BTreeMap::new(), units: BTreeMap::new() }
    }

    /// What was missing may be there by now.
    pub(super) fn retry(&mut self) {
        self.toolkit = None;
        self.units.values_mut().for_each(Unit::retry);
        self.homes.retain(|source, home| source != home);
    }

    pub(super) fn finish(&mut self, finished: Finished) {
        if let Some(unit) = self.units.get_mut(&finished.path) {
            unit.finish(finished);
        }
    }

    pub(super) fn setup(
        &mut self,
        interest: &Interest,
        settings: Settings,
    ) -> Result<Setup, Obstacle> {
        let compile = &interest.compile;
        (!compile.is_disabled).then_some(()).ok_or(Obstacle::Disabled)?;
        let toolkit =
            self.toolkit.get_or_insert_with(|| Toolkit::find(compile.nvcc.as_deref())).clone();
        let toolkit = toolkit.ok_or_else(|| {
            compile.nvcc.clone().map_or(Obstacle::NoToolkit, Obstacle::MissingCompiler)
        })?;
        Ok(Setup {
            toolkit,
            settings,
            flags: compile.flags.clone(),
            folders: interest.folders.clone(),
        })
    }

    /// `Ok(false)` if it has nothing to compile.
    fn can_compile(&mut self, source: &Path, interest: &Interest) -> Result<bool, Obstacle> {
        let Some(text) = interest.buffers.get(source) else { return Ok(false) };
        match (text.language(), Kind::of(source)) {
            (Language::Triton, _) => Err(Obstacle::Triton),
            (_, kind) if kind != Some(Kind::Cuda) && !kinds::has_device_code(text.text()) => {
                Ok(false)
            }
            _ if kinds::is_hip(text.text()) => Err(Obstacle::Hip),
            _ => self.setup(interest, Settings::default()).map(|_| true),
        }
    }

    /// Compiles for these sources, and for no others.
    pub(super) fn follow(
        &mut self,
        sources: &[&PathBuf],
        interest: &Interest,
        configuration: &mut Configuration,
    ) {
        let sources: Vec<_> =
            sources.iter().filter(|it| self.can_compile(it, interest) == Ok(true)).collect();
        self.homes.retain(|source, _| sources.contains(&&source));
        for &&source in &sources {
            self.homes.entry(source.clone()).or_insert_with(|| {
                let reader = || {
                    self.units.iter().find(|it| {
                        it.1.reads(source)
                            && it.1.build.as_ref().is_some_and(|it| it.of(source).is_some())
                    })
                };
                let includer = || {
                    Project::new(Project::root_of(source, &interest.folders))
                        .includer(source, &interest.buffers)
                };
                let is_included = Kind::of(source) == Some(Kind::Header);
                is_included
                    .then(|| reader().map(|it| it.0.clone()).or_else(includer))
                    .flatten()
                    .unwrap_or(source.clone())
            });
        }
        self.units.retain(|path, _| self.homes.values().any(|it| it == path));
        let (mut projects, mut waiting) = (Projects::default(), Vec::new());
        for home in std::collections::BTreeSet::from_iter(self.homes.values().cloned()) {
            let Ok(setup) =
                self.setup(interest, configuration.settings(&home, interest, &mut projects))
            else {
                continue;
            };
            let unit = self.units.entry(home.clone()).or_default();
            let was_waiting = unit.is_waiting;
            unit.review(&setup, interest);
            // The file that is being typed in goes first.
            waiting.extend(unit.is_waiting.then_some((was_waiting, home, setup)));
        }
        waiting.sort_by_key(|it| it.0);
        let most = std::thread::available_parallelism().map_or(2, |it| it.get().clamp(2, 8));
        let room = most.saturating_sub(self.units.values().filter(|it| it.is_running()).count());
        for (_, home, setup) in waiting.into_iter().take(room) {
            let headers = self.sources_at(&home);
            self.units.entry(home.clone()).or_default().start(
                &home,
                &headers,
                setup,
                &interest.buffers,
                self.job.clone(),
            );
        }
    }

    fn sources_at(&self, home: &Path) -> Vec<PathBuf> {
        self.homes.iter().filter(|it| it.1 == home).map(|it| it.0.clone()).collect()
    }

    pub(super) fn dependencies(&self) -> impl Iterator<Item = PathBuf> {
        self.units.iter().flat_map(|(path, unit)| unit.dependencies(path, &[]))
    }

    /// `found` are the user's own builds of the source, which stand in until there is a better one.
    pub(super) fn outcome(
        &mut self,
        source: &Path,
        found: Vec<SourceBuild>,
        interest: &Interest,
    ) -> Outcome {
        let Some(unit) = self.homes.get(source).and_then(|it| self.units.get(it)) else {
            return Outcome {
                builds: found,
                is_compiling: false,
                obstacle: self.can_compile(source, interest).err(),
                setup: None,
            };
        };
        let builds = unit.build.as_ref().map_or(found, |it| Vec::from_iter(it.of(source)));
        let failure = unit.failure.clone().filter(|_| !unit.is_compiling());
        Outcome {
            builds,
            is_compiling: unit.is_compiling(),
            obstacle: failure.map(Obstacle::Failed),
            setup: None,
        }
    }
}
