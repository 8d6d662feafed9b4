//! The thread that searches, audits and reports, and starts over whenever something changes.
//!
//! Each step keeps what it has done, so starting over repeats only what is outdated.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use warpsight_syntax::source::Language;

use super::candidate::{Candidate, Circumstances};
use super::compiling::Compiling;
use super::configuration::Configuration;
use super::search::{Root, Search};
use super::units::Finished;
use super::{Interest, Obstacle, Outcome, Report, SourceBuild};
use crate::files::links::Linker;
use crate::files::watch::{Notice, Watch};
use crate::files::{self, Stamp, triton};
use crate::settings::Projects;

pub(super) enum Message {
    Interest(Box<Interest>),
    Watch(Notice),
    Hint(PathBuf),
    Finished(Box<Finished>),
    Stop,
}

struct Job {
    inbox: Inbox,
    report: Arc<dyn Fn(Report) + Send + Sync>,
    watch: Watch,
    interest: Interest,
    search: Search,
    /// By their paths in the search.
    candidates: BTreeMap<PathBuf, Candidate>,
    /// Those in Triton's cache that are for the open sources. `None` once that has to be seen anew.
    cached: Option<BTreeSet<PathBuf>>,
    configuration: Configuration,
    compiling: Compiling,
    sent: BTreeMap<PathBuf, Outcome>,
}

struct Inbox {
    messages: Receiver<Message>,
    /// Received in the midst of some work.
    unread: Vec<Message>,
}

impl Inbox {
    /// Whether a message has come that makes the work in hand useless.
    fn has(&mut self, outdates: impl Fn(&Message) -> bool) -> bool {
        self.unread.extend(self.messages.try_iter());
        self.unread.iter().any(|message| matches!(message, Message::Stop) || outdates(message))
    }

    fn has_new_task(&mut self) -> bool {
        self.has(|message| matches!(message, Message::Interest(_)))
    }
}

pub(super) fn spawn(report: Arc<dyn Fn(Report) + Send + Sync>) -> io::Result<Sender<Message>> {
    let (sender, messages) = mpsc::channel();
    let notices = sender.clone();
    let job = Job {
        inbox: Inbox { messages, unread: Vec::new() },
        report,
        watch: Watch::new(move |notice| _ = notices.send(Message::Watch(notice))),
        interest: Interest::default(),
        search: Search::default(),
        candidates: BTreeMap::new(),
        cached: None,
        configuration: Configuration::default(),
        compiling: Compiling::new(sender.clone()),
        sent: BTreeMap::new(),
    };
    crate::analysis_thread("builds").spawn(move || job.run())?;
    Ok(sender)
}

impl Job {
    fn run(mut self) {
        let mut is_outdated = false;
        loop {
            if !is_outdated && self.inbox.unread.is_empty() {
                self.inbox.unread.extend(self.inbox.messages.recv());
            }
            if self.inbox.has(|_| false) {
                return tracing::debug!("stopped looking for builds");
            }
            for message in std::mem::take(&mut self.inbox.unread) {
                is_outdated |= self.take(message);
            }
            is_outdated = is_outdated && self.update().is_none();
        }
    }

    /// Returns whether the message may bear on the builds.
    fn take(&mut self, message: Message) -> bool {
        match message {
            Message::Interest(interest) => {
                self.sent.retain(|source, _| interest.sources.contains(source));
                if (&interest.sources, &interest.compile)
                    != (&self.interest.sources, &self.interest.compile)
                {
                    self.cached = None;
                    self.compiling.retry();
                }
                self.interest = *interest;
                return true;
            }
            Message::Finished(finished) => {
                self.compiling.finish(*finished);
                return true;
            }
            Message::Watch(Notice::Changed(paths)) => {
                self.cached = None;
                // To save a file is to ask for another try.
                if paths.iter().any(|it| self.interest.buffers.contains_key(it)) {
                    self.compiling.retry();
                }
                return paths.iter().filter(|path| self.revisit(path)).count() > 0;
            }
            Message::Watch(Notice::Failed(cause)) => (self.report)(Report::Warning(cause)),
            Message::Hint(path) => self.watch.hint(&path),
            Message::Stop => {}
        }
        false
    }

    fn revisit(&mut self, changed: &Path) -> bool {
        let is_followed = self.watch.forget(changed);
        // A build that is a symbolic link changes with its target.
        for (path, _) in self.candidates.iter().filter(|(_, it)| is_followed && it.audit.is_some())
        {
            if path.canonicalize().map_or(true, |target| target == changed) {
                self.search.revisit(path);
            }
        }
        self.search.revisit(changed) || is_followed
    }

    /// `None` if it has to start over.
    fn update(&mut self) -> Option<()> {
        let _span = tracing::info_span!("builds", sources = ?self.interest.sources).entered();
        self.find()?;
        self.audit()?;
        let outcomes = self.outcomes();
        // What changed before its watch began is seen the next time round.
        if self.watch.follow(self.dependencies()) || self.inbox.has_new_task() {
            return None;
        }
        self.send(outcomes);
        Some(())
    }

    fn find(&mut self) -> Option<()> {
        let roots = Root::all(&self.interest);
        if roots != self.search.roots {
            self.watch.forget(Path::new(""));
            (self.search, self.cached) = (Search::new(roots), None);
        }
        while self.search.advance(&mut self.watch) {
            (!self.inbox.has_new_task()).then_some(())?;
        }
        if std::mem::take(&mut self.search.is_cut_short) {
            let roots = self.search.roots.iter().map(|root| &root.path);
            (self.report)(Report::Warning(files::too_many_folders("PTX", roots)));
        }
        let found: &BTreeMap<PathBuf, Stamp> = &self.search.files;
        self.candidates.retain(|path, candidate| found.get(path) == Some(&candidate.stamp));
        for (path, &stamp) in found {
            if !self.candidates.contains_key(path) {
                (!self.inbox.has_new_task()).then_some(())?;
                let candidate = Candidate::new(self.search.familiar(path), stamp);
                self.candidates.insert(path.clone(), candidate);
            }
        }
        Some(())
    }

    fn audit(&mut self) -> Option<()> {
        let (interest, cache) = (&self.interest, triton::cache().map(|it| files::real(&it)));
        let Interest { sources, folders, settings: fallback, buffers, .. } = interest;
        let is_cached = |path: &Path| cache.as_ref().is_some_and(|it| path.starts_with(it));
        let cached = self.cached.get_or_insert_with(|| {
            let files = self.candidates.keys().filter(|it| is_cached(it));
            let python = buffers.iter().filter(|it| it.1.language() == Language::Triton);
            python.flat_map(|(path, text)| triton::made_of(path, text, files.clone())).collect()
        });
        let (mut projects, linker) = (Projects::default(), Linker::new(folders.clone()));
        for (path, candidate) in &mut self.candidates {
            // One that was shown stays, until its kernel has run again.
            let is_replaced = || cached.iter().any(|it| it.file_name() == path.file_name());
            let is_wanted = !is_cached(path)
                || cached.contains(path)
                || candidate.audit.is_some() && !is_replaced();
            let Some(source) = candidate.named(sources).next().filter(|_| is_wanted) else {
                candidate.audit = None;
                continue;
            };
            let home = if is_cached(path) { source } else { &candidate.path };
            let settings = self.configuration.settings(home, interest, &mut projects);
            let is_cuda = candidate.names.iter().any(|it| it.ends_with(".cu"));
            let setup =
                is_cuda.then(|| self.compiling.setup(interest, settings.clone()).ok()).flatten();
            let now = Circumstances { interest, settings, setup, linker: &linker };
            if candidate.is_current(&now) {
                continue;
            }
            let outdates = |message: &Message| match message {
                Message::Interest(new) => {
                    new.settings != *fallback || candidate.named(&new.sources).next().is_none()
                }
                Message::Watch(Notice::Changed(paths)) => paths.contains(path),
                _ => false,
            };
            let go_on = || !self.inbox.has(outdates);
            let audit = || candidate.audited(&now, go_on);
            match catch_unwind(AssertUnwindSafe(audit)) {
                Ok(None) if self.inbox.has(outdates) => return None,
                Ok(audit) => candidate.audit = audit,
                // One file's panic costs only its own findings, until it is built again.
                Err(_) => (candidate.names, candidate.audit) = (Vec::new(), None),
            }
        }
        linker.shortfall().into_iter().for_each(|it| (self.report)(Report::Warning(it)));
        Some(())
    }

    /// What the audits depend on, wherever it lies.
    fn dependencies(&self) -> BTreeSet<PathBuf> {
        let Interest { sources, folders, .. } = &self.interest;
        let mut files: BTreeSet<_> = sources.iter().chain(folders).cloned().collect();
        for audit in self.candidates.values().filter_map(|it| it.audit.as_ref()) {
            let ptx = &audit.build.ptx.file;
            files.insert(ptx.clone());
            files.extend(ptx.parent().into_iter().flat_map(Projects::possible_files));
            files.extend(audit.build.links.iter().map(|link| link.path.clone()));
            files.extend(audit.sources.iter().map(|it| it.0.clone()));
        }
        files
            .extend(sources.iter().filter_map(|it| it.parent()).flat_map(Projects::possible_files));
        files.extend(self.compiling.dependencies().chain(self.configuration.profiles().cloned()));
        // It may not exist yet.
        files.extend(
            triton::cache()
                .filter(|_| sources.iter().any(|it| it.extension().is_some_and(|it| it == "py"))),
        );
        files
    }

    /// The user's own builds of a source. Those that are up to date hide the stale ones.
    fn builds_of(&self, real: &Path) -> Vec<SourceBuild> {
        let audits = self.candidates.values().filter_map(|it| it.audit.as_ref());
        let all: Vec<_> = audits.filter_map(|it| it.build.of(real)).collect();
        // Triton has a file for each kernel.
        let is_python = real.extension().is_some_and(|it| it == "py");
        let name = |it: &SourceBuild| {
            it.build.ptx.file.file_name().filter(|_| is_python).map(ToOwned::to_owned)
        };
        let is_hidden = |own: &SourceBuild| {
            own.link.is_stale && all.iter().any(|it| !it.link.is_stale && name(it) == name(own))
        };
        all.iter().filter(|it| !is_hidden(it)).cloned().collect()
    }

    /// Starts what has to be compiled.
    fn outcomes(&mut self) -> Vec<(PathBuf, Outcome)> {
        let reals: Vec<_> = self.interest.sources.iter().map(|it| files::real(it)).collect();
        let found: Vec<_> = reals.iter().map(|it| self.builds_of(it)).collect();
        let is_served = |builds: &[SourceBuild]| {
            builds.iter().any(|it| it.build.is_up_to_date(&self.interest.buffers))
        };
        let unserved = reals.iter().zip(&found).filter(|it| !is_served(it.1)).map(|it| it.0);
        self.compiling.follow(&Vec::from_iter(unserved), &self.interest, &mut self.configuration);
        self.configuration
            .take_warnings()
            .into_iter()
            .for_each(|it| (self.report)(Report::Warning(it)));
        let mut projects = Projects::default();
        let outcomes = reals.iter().zip(found).map(|(real, builds)| {
            let mut outcome = self.compiling.outcome(real, builds, &self.interest);
            if !outcome.builds.is_empty() && real.extension().is_none_or(|it| it != "py") {
                let settings = self.configuration.settings(real, &self.interest, &mut projects);
                outcome.setup = self.compiling.setup(&self.interest, settings).ok().map(Arc::new);
            }
            let is_bare =
                |it: &&Candidate| it.names.is_empty() && it.path.file_stem() == real.file_stem();
            if let Some(ptx) = self.candidates.values().find(is_bare)
                && matches!(
                    outcome.obstacle,
                    Some(Obstacle::Disabled | Obstacle::NoToolkit | Obstacle::Triton)
                )
            {
                outcome.obstacle = Some(Obstacle::NoLineInformation(ptx.path.clone()));
            }
            outcome
        });
        let outcomes: Vec<_> = outcomes.collect();
        self.interest.sources.iter().cloned().zip(outcomes).collect()
    }

    fn send(&mut self, outcomes: Vec<(PathBuf, Outcome)>) {
        for (source, outcome) in outcomes {
            if self.sent.insert(source.clone(), outcome.clone()).as_ref() != Some(&outcome) {
                tracing::debug!(?source, builds = outcome.builds.len(), "reporting");
                (self.report)(Report::Outcome { source, outcome });
            }
        }
    }
}
