//! Keeps an audit of each PTX file that was built of an open source.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Instant;

use warpsight_analysis::{Format, Settings};

use super::findings::{self, SourceFinding};
use super::{Interest, Message};
use crate::files::links::{Link, Linker};
use crate::files::{Stamp, input};
use crate::lsp::worker::{POLL, Worker};
use crate::settings::{self, Projects};

/// A search of the folders is followed by a rest this many times as long.
const REST: u32 = 50;

#[derive(Default)]
struct Build {
    stamp: Option<Stamp>,
    /// The last part of each path that it records. Only these can be its sources.
    names: Vec<String>,
    audit: Option<Audit>,
}

struct Audit {
    settings: Settings,
    /// Each with the text that it had when this build was first seen, which its lines count in.
    links: Vec<Link>,
    findings: Vec<SourceFinding>,
}

#[derive(Default)]
struct Watcher {
    builds: BTreeMap<PathBuf, Build>,
    next_search: Option<Instant>,
    sent: BTreeMap<PathBuf, Vec<SourceFinding>>,
}

pub(super) fn run(messages: &Receiver<Message>, worker: &Worker) {
    let (mut watcher, mut interest) = (Watcher::default(), None);
    loop {
        let first = match messages.recv_timeout(POLL) {
            Err(RecvTimeoutError::Disconnected) => return,
            received => received.ok(),
        };
        for message in first.into_iter().chain(messages.try_iter()) {
            watcher.next_search = None;
            if let Message::Interest(new) = message {
                watcher.sent.retain(|source, _| new.sources.contains(source));
                interest = Some(new);
            }
        }
        match interest.as_deref() {
            Some(interest) if !interest.sources.is_empty() => watcher.update(interest, worker),
            _ => watcher = Watcher::default(),
        }
    }
}

impl Watcher {
    fn update(&mut self, interest: &Interest, worker: &Worker) {
        if self.next_search.is_none_or(|due| Instant::now() >= due) {
            let start = Instant::now();
            self.search(interest);
            self.next_search = Some(Instant::now() + start.elapsed() * REST);
        }
        let (mut projects, linker) = (Projects::default(), Linker::new(interest.folders.clone()));
        for (path, build) in &mut self.builds {
            let refresh = || build.refresh(path, interest, &mut projects, &linker);
            // One file's panic costs only its own findings, until it is built again.
            if catch_unwind(AssertUnwindSafe(refresh)).is_err() {
                build.names.clear();
            }
        }
        for source in &interest.sources {
            let findings = self.findings_on(source);
            if self.sent.get(source).map_or(&[][..], Vec::as_slice) != findings {
                self.sent.insert(source.clone(), findings.clone());
                let source = source.clone();
                worker.tell(move |session| session.documents.set_findings(&source, findings));
            }
        }
    }

    fn search(&mut self, interest: &Interest) {
        let is_outside =
            |it: &&PathBuf| !interest.folders.iter().any(|folder| it.starts_with(folder));
        let outside = interest.sources.iter().filter(is_outside).filter_map(|it| it.parent());
        // Around a lone file, there is no telling how far its project goes.
        let near = outside.flat_map(|folder| input::builds(folder, Some(2)));
        let found =
            interest.folders.iter().flat_map(|folder| input::builds(folder, None)).chain(near);
        let mut earlier = std::mem::take(&mut self.builds);
        for path in found {
            let build = earlier.remove(&path);
            self.builds.entry(path).or_insert_with(|| build.unwrap_or_default());
        }
    }

    /// Builds that are up to date hide the stale ones, and builds that agree speak once.
    fn findings_on(&self, source: &Path) -> Vec<SourceFinding> {
        let Ok(source) = source.canonicalize() else { return Vec::new() };
        let audits = self.builds.values().filter_map(|build| {
            let audit = build.audit.as_ref()?;
            let is_it = |link: &&Link| link.path.canonicalize().is_ok_and(|it| it == source);
            Some((audit, audit.links.iter().find(is_it)?))
        });
        let audits: Vec<_> = audits.collect();
        let has_fresh = audits.iter().any(|(_, link)| !link.is_stale);
        let mut findings: Vec<SourceFinding> = Vec::new();
        for (audit, link) in audits.into_iter().filter(|(_, link)| !(has_fresh && link.is_stale)) {
            let on_it = audit.findings.iter().filter(|it| it.link.path == link.path);
            findings.extend(on_it.cloned());
        }
        let mut seen = rustc_hash::FxHashSet::default();
        findings.retain(|it| seen.insert((it.location.line, it.diagnostic.message.clone())));
        findings
    }
}

impl Build {
    fn refresh(
        &mut self,
        path: &Path,
        interest: &Interest,
        projects: &mut Projects,
        linker: &Linker,
    ) {
        let stamp = Stamp::of(path);
        if stamp != self.stamp {
            let names = input::read(path).map(|it| recorded_names(&it.text)).unwrap_or_default();
            *self = Self { stamp, names, audit: None };
        }
        let is_named = |source: &PathBuf| self.names.iter().any(|name| source.ends_with(name));
        if !interest.sources.iter().any(is_named) {
            return self.audit = None;
        }
        let settings = match path.parent().and_then(|folder| projects.nearest(folder)) {
            Some(project) => settings::layered(&project.settings, &interest.editor_settings),
            None => interest.editor_settings.clone(),
        };
        let is_current =
            |it: &Audit| it.settings == settings && !it.links.iter().any(Link::has_changed);
        if self.audit.as_ref().is_some_and(is_current) {
            return;
        }
        let earlier = self.audit.take().map(|audit| audit.links).unwrap_or_default();
        let Ok(input) = input::read(path) else { return };
        let (mut document, mut links) =
            linker.open(Format::Ptx, Some(path), &input.text, settings.clone());
        for link in &mut links {
            if let Some(before) = earlier.iter().find(|it| it.path == link.path) {
                let is_same =
                    findings::compiled_lines(&link.text) == findings::compiled_lines(&before.text);
                link.is_stale &= before.is_stale || !is_same;
                link.text = before.text.clone();
            }
        }
        document.audit_in_parallel(|_| true);
        let findings = findings::of_build(&mut document, &input, &links, interest.encoding);
        self.audit = Some(Audit { settings, links, findings });
    }
}

/// A workspace may hold thousands of builds, so these are found without parsing.
fn recorded_names(ptx: &str) -> Vec<String> {
    let directives = ptx.lines().filter_map(|line| line.trim_start().strip_prefix(".file"));
    let quoted = directives.flat_map(|directive| directive.split('"').skip(1).step_by(2));
    let names = quoted.filter_map(|path| path.rsplit(['/', '\\']).next());
    names.filter(|name| !name.is_empty()).map(String::from).collect()
}
