//! `warpsight fix` on CUDA files and headers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use warpsight_analysis::{Moves, Repair, Repaired, Setback, Settings};
use warpsight_syntax::source::{Language, SourceText};

use super::projects::Configured;
use super::sources::Sources;
use super::{Status, fail, input, remark, rewrite};
use crate::builds::workshop::Workshop;
use crate::compiler::{Buffers, Compiler};
use crate::files::encoding::Encoding;
use crate::files::kinds::{self, Kind};
use crate::files::libraries::Matcher;
use crate::files::{self, output};

struct Job {
    file: PathBuf,
    settings: Settings,
    /// One that was only found in a directory cannot make the command fail.
    is_named: bool,
    bytes: Vec<u8>,
    text: String,
}

pub(super) fn is_cuda(path: &Path) -> bool {
    !path.is_dir() && matches!(Kind::of(path), Some(Kind::Cuda | Kind::Header | Kind::Host))
}

/// Edits no file but those that are `named`, and those in the directories among `others`.
pub(super) fn run(
    configured: &mut Configured,
    named: Vec<PathBuf>,
    others: &[PathBuf],
    is_diff: bool,
) -> Status {
    let found = others.iter().filter(|it| it.is_dir()).flat_map(|it| input::cuda_sources(it));
    let mut seen = rustc_hash::FxHashSet::default();
    let all = named.into_iter().map(|it| (it, true)).chain(found.map(|it| (it, false)));
    let (mut jobs, mut status) = (Vec::new(), Status::Passed);
    for (file, is_named) in all.filter(|it| seen.insert(files::real(&it.0))) {
        match Job::new(configured, file, is_named) {
            Ok(job) => jobs.extend(job),
            Err(failure) => status = failure,
        }
    }
    let sources = &configured.sources;
    match sources.lack(jobs.len(), "fixed") {
        Some(message) if jobs.iter().any(|it| it.is_named) => return fail(message),
        Some(message) => remark(format_args!("note: {message}")),
        None => {
            // Each file is checked with the fixes of those that it includes in place.
            let mut edited = Buffers::new();
            let (first, rest): (Vec<_>, Vec<_>) =
                jobs.par_iter().partition(|it| it.work(sources, &edited, |it| it.is_included()));
            for job in first {
                let outcome = job.repair(sources, &edited);
                let text = outcome
                    .as_ref()
                    .map(|it| Arc::new(SourceText::new(Language::Cuda, it.text.as_str())));
                edited.extend(text.map(|it| (files::real(&job.file), it)));
                status = status.max(job.finish(outcome, is_diff));
            }
            let outcomes: Vec<_> = rest.par_iter().map(|it| it.repair(sources, &edited)).collect();
            let statuses =
                rest.iter().zip(outcomes).map(|(job, outcome)| job.finish(outcome, is_diff));
            status = statuses.fold(status, Status::max);
        }
    }
    status
}

impl Job {
    /// `None` for a file in a directory that has nothing to fix, or is excluded.
    fn new(
        configured: &mut Configured,
        file: PathBuf,
        is_named: bool,
    ) -> Result<Option<Self>, Status> {
        let failure = |cause: String| fail(format_args!("{}: {cause}", file.display()));
        let bytes = std::fs::read(&file).map_err(|it| failure(it.to_string()))?;
        let (text, _) = Encoding::detect(&bytes).decode(&bytes);
        let settings = configured.settings(&file)?;
        let is_idle = Kind::of(&file) != Some(Kind::Cuda) && !text.contains("__shared__");
        match is_named {
            true if kinds::is_hip(&text) => Err(failure(kinds::unsupported("HIP"))),
            false
                if is_idle
                    || kinds::is_hip(&text)
                    || Matcher::new(&settings.libraries).matches(&file) =>
            {
                Ok(None)
            }
            _ => Ok(Some(Self { file, settings, is_named, bytes, text })),
        }
    }

    /// `buffers` have the files that are fixed already, be it only in a diff.
    fn work<T>(
        &self,
        sources: &Sources,
        buffers: &Buffers,
        work: impl FnOnce(&Workshop<'_>) -> T,
    ) -> T {
        let real = &files::real(&self.file);
        sources.with_compiler(real, &self.settings, |it| {
            work(&Workshop::new(Compiler { buffers, ..it }, self.settings.clone(), real))
        })
    }

    fn repair(&self, sources: &Sources, buffers: &Buffers) -> Result<Repaired, Setback> {
        self.work(sources, buffers, |workshop| Ok(Repair::new(workshop, &self.text)?.fix_all()))
    }

    fn finish(&self, outcome: Result<Repaired, Setback>, is_diff: bool) -> Status {
        let path = self.file.display().to_string();
        let Repaired { text, titles, declined } = match outcome {
            Ok(repaired) => repaired,
            Err(Setback::Failed(cause)) if self.is_named => {
                return fail(format_args!("{path}: {cause}"));
            }
            Err(Setback::Stopped) => return Status::Failed,
            Err(Setback::Errors(cause) | Setback::Failed(cause)) => {
                remark(format_args!(
                    "{path}: left unchanged, because it was not compiled: {cause}"
                ));
                return if self.is_named { Status::Rejected } else { Status::Passed };
            }
        };
        let status = match is_diff {
            true => rewrite::print_diff(&path, &self.text, &text),
            false if text == self.text => Status::Passed,
            false => self
                .write(&text)
                .map_or_else(|cause| fail(format_args!("{path}: {cause}")), |()| Status::Passed),
        };
        if status == Status::Passed {
            titles.iter().for_each(|title| remark(format_args!("{path}: {title}")));
            let saved =
                SourceText::new(Language::Cuda, if is_diff { &self.text } else { &text }.as_str());
            let moves = Moves::between(&text, saved.text());
            // The other files of a directory speak for themselves.
            for (place, reason) in declined.iter().filter(|it| it.0.is_some() || self.is_named) {
                let line = place
                    .and_then(|it| moves.follow(it))
                    .map(|it| format!(":{}", saved.line_of(it.start)));
                remark(format_args!("{path}{}: not fixed: {reason}", line.unwrap_or_default()));
            }
        }
        status
    }

    fn write(&self, text: &str) -> Result<(), String> {
        // The checks take long enough for someone to save the file meanwhile.
        if std::fs::read(&self.file).ok().as_ref() != Some(&self.bytes) {
            return Err("it changed while its fixes were checked, and is left as it is".into());
        }
        let bytes = Encoding::detect(&self.bytes).encode_over(text, &self.bytes)?;
        output::replace(&self.file, &bytes).map_err(|it| it.to_string())
    }
}
