//! The files that PTX was compiled from, and which of them are the user's own.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpsight_syntax::ptx::{Location, Module, Origin};

/// Parts of the paths under which toolkits and libraries are installed.
const INSTALLED: [&str; 9] = [
    "/usr/include/",
    "/usr/lib/",
    "/usr/local/cuda",
    "/opt/cuda",
    "/opt/nvidia/",
    "/targets/",
    "/site-packages/",
    "/dist-packages/",
    "/nvidia gpu computing toolkit/",
];

/// A place in the source that PTX was compiled from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct SourceLocation {
    /// As the compiler recorded it.
    pub path: Arc<str>,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, and 0 if it is not known.
    pub column: u32,
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.path.rsplit(['/', '\\']).next().unwrap_or_default();
        write!(formatter, "{name}:{}", self.line)
    }
}

pub(crate) struct Provenance {
    pub location: SourceLocation,
    /// The calls in the user's own code that lead there, innermost first.
    pub call_sites: Vec<SourceLocation>,
}

#[derive(Debug)]
pub(crate) struct Sources {
    paths: FxHashMap<u32, Arc<str>>,
    /// The user's own files, each with its lines if it could be read.
    own: FxHashMap<Arc<str>, Option<Vec<String>>>,
}

impl Sources {
    pub(super) fn new(module: &Module, read: &mut dyn FnMut(&str) -> Option<String>) -> Self {
        let mut sources = Self { paths: FxHashMap::default(), own: FxHashMap::default() };
        for file in module.files() {
            let path: Arc<str> = file.path.as_str().into();
            let plain = path.to_lowercase().replace('\\', "/");
            // Whoever audits an installed kernel means to see its lines.
            let is_own = !INSTALLED.iter().any(|part| plain.contains(part))
                || module
                    .entries()
                    .iter()
                    .any(|it| it.location.is_some_and(|it| it.file == file.index));
            if is_own {
                let lines = || Some(read(&path)?.lines().map(String::from).collect());
                sources.own.entry(path.clone()).or_insert_with(lines);
            }
            sources.paths.insert(file.index, path);
        }
        sources
    }

    pub(super) fn texts(&self) -> FxHashMap<String, String> {
        let read = self.own.iter().filter_map(|(path, lines)| Some((path, lines.as_ref()?)));
        read.map(|(path, lines)| (path.to_string(), lines.join("\n"))).collect()
    }

    pub(super) fn lines(&self, location: &SourceLocation) -> Option<&[String]> {
        self.own.get(&location.path)?.as_deref()
    }

    /// The lines from a location on, as far as they are known.
    pub(super) fn lines_from(&self, location: Option<&SourceLocation>) -> &[String] {
        location.and_then(|it| self.lines(it)?.get(it.line as usize - 1..)).unwrap_or_default()
    }

    pub(super) fn locate(&self, location: Location) -> Option<SourceLocation> {
        let path = self.paths.get(&location.file)?.clone();
        let Location { line, column, .. } = location;
        (line > 0).then_some(SourceLocation { path, line, column })
    }

    /// `None` without line information.
    pub(super) fn trace(&self, origin: &Origin) -> Option<Provenance> {
        let mut chain: Vec<_> = origin.locations.iter().filter_map(|&it| self.locate(it)).collect();
        // A header that cannot be found, where the kernel's file can, is some library's.
        let has_text = chain.iter().any(|it| self.lines(it).is_some());
        let is_own = |it: &SourceLocation| {
            self.own.get(&it.path).is_some_and(|lines| lines.is_some() || !has_text)
        };
        let outermost = chain.last().cloned();
        chain.retain(is_own);
        chain.dedup_by(|a, b| (&a.path, a.line) == (&b.path, b.line));
        let mut chain = chain.into_iter();
        Some(Provenance { location: chain.next().or(outermost)?, call_sites: chain.collect() })
    }
}
