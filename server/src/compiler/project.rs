//! The sources around a file: where its headers are, what includes it, and what calls into it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use warpsight_syntax::source::{Language, SourceText, has_word};

use super::Buffers;
use crate::files::kinds::Kind;
use crate::files::{self, MOST_FOLDERS};

/// Of the files that name a kernel, this many are read for their launches.
const MOST_CALLERS: usize = 8;

pub(crate) struct Project {
    root: PathBuf,
    /// Listed when they are first needed.
    sources: OnceLock<Vec<PathBuf>>,
}

/// How many folders two paths have in common.
pub(super) fn nearness(a: &Path, b: &Path) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// The paths in its `#include` lines.
pub(crate) fn includes(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| {
        let path = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
        path.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()
    })
}

/// Whether `#include "path"` in `file` may mean `header`.
pub(crate) fn may_mean(path: &str, file: &Path, header: &Path) -> bool {
    let beside = || file.with_file_name(path);
    Path::new(path).file_name() == header.file_name()
        && if beside().is_file() {
            files::real(&beside()) == header
        } else {
            header.ends_with(path)
        }
}

impl Project {
    /// The repository that holds the file, else the one of `folders` that does, else its own folder.
    pub(crate) fn root_of(file: &Path, folders: &[PathBuf]) -> PathBuf {
        let home = std::env::home_dir();
        let repository =
            file.ancestors().find(|it| it.join(".git").exists() && Some(*it) != home.as_deref());
        let folder = || folders.iter().map(|it| files::real(it)).find(|it| file.starts_with(it));
        repository.map(Path::to_owned).or_else(folder).unwrap_or(file.with_file_name(""))
    }

    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root, sources: OnceLock::new() }
    }

    fn sources(&self) -> &[PathBuf] {
        self.sources.get_or_init(|| {
            let mut folders = 0;
            let entries = ignore::WalkBuilder::new(&self.root)
                .sort_by_file_name(Ord::cmp)
                .filter_entry(|it| it.file_name() != "site-packages")
                .build();
            let entries = entries.flatten().take_while(|it| {
                folders += usize::from(it.file_type().is_some_and(|it| it.is_dir()));
                folders <= MOST_FOLDERS
            });
            let paths = entries.map(ignore::DirEntry::into_path);
            paths
                .filter(|it| matches!(Kind::of(it), Some(Kind::Cuda | Kind::Header | Kind::Host)))
                .collect()
        })
    }

    /// The folder, nearest to `unit`, in which `#include <header>` would find it.
    pub(super) fn folder_with(&self, header: &str, unit: &Path) -> Option<PathBuf> {
        let found = self.sources().iter().rev().filter(|it| it.ends_with(header));
        let nearest = found.max_by_key(|it| (nearness(it, unit), Reverse(it.iter().count())))?;
        nearest.ancestors().nth(Path::new(header).iter().count()).map(Path::to_owned)
    }

    /// The CUDA file through which a header is best compiled: an open one, its namesake, or the nearest.
    pub(crate) fn includer(&self, header: &Path, buffers: &Buffers) -> Option<PathBuf> {
        let rank = |it: &PathBuf| {
            (buffers.contains_key(it), it.file_stem() == header.file_stem(), nearness(it, header))
        };
        let mut units = self.includers(header, buffers);
        units.find_map(|alike| alike.into_iter().rev().max_by_key(rank))
    }

    /// The CUDA files that include `header` themselves, then those that do so through one other
    /// file, and so on.
    pub(crate) fn includers(
        &self,
        header: &Path,
        buffers: &Buffers,
    ) -> impl Iterator<Item = Vec<PathBuf>> {
        let mut texts: Vec<_> =
            self.sources().iter().filter_map(|it| Some((it, text_of(it, buffers)?))).collect();
        let mut headers = vec![header.to_owned()];
        let next = move || {
            let includes_one = |(file, text): &mut (&PathBuf, String)| {
                includes(text).any(|path| headers.iter().any(|it| may_mean(path, file, it)))
            };
            headers = texts.extract_if(.., includes_one).map(|it| it.0.clone()).collect();
            let units = headers.iter().filter(|it| Kind::of(it) == Some(Kind::Cuda));
            (!headers.is_empty()).then(|| units.cloned().collect())
        };
        std::iter::from_fn(next)
    }

    /// Whether a source other than `file` names a function that it does not define.
    pub(crate) fn has_user(&self, function: &str, file: &Path, buffers: &Buffers) -> bool {
        let others = self.sources().iter().filter(|it| *it != file);
        let mut texts =
            others.filter_map(|it| text_of(it, buffers)).filter(|it| has_word(it, function));
        texts.any(|it| !SourceText::new(Language::Cuda, it).defines(function))
    }

    /// The other files that use one of `names`, which `unit` defines. A file that is as near to
    /// another definition may be of another program, and is left out. `own` are the unit's files.
    pub(super) fn callers(
        &self,
        names: &[String],
        unit: &Path,
        own: &BTreeSet<PathBuf>,
        buffers: &Buffers,
    ) -> Vec<PathBuf> {
        if names.is_empty() {
            return Vec::new();
        }
        let others = self
            .sources()
            .iter()
            .filter(|it| Kind::of(it) != Some(Kind::Header) && !own.contains(*it));
        let texts = others.filter_map(|path| {
            let text =
                text_of(path, buffers).filter(|text| names.iter().any(|it| has_word(text, it)))?;
            Some((path, SourceText::new(Language::Cuda, text)))
        });
        let mut texts: Vec<_> = texts.collect();
        texts.sort_by_key(|it| Reverse(nearness(it.0, unit)));
        texts.truncate(MOST_CALLERS * 4);
        let calls = |path: &Path, text: &SourceText, name: &str| {
            let mut rivals = texts.iter().filter(|it| {
                has_word(it.1.text(), name) && nearness(it.0, path) >= nearness(unit, path)
            });
            has_word(text.text(), name) && !rivals.any(|it| it.1.defines(name))
        };
        let callers =
            texts.iter().filter(|(path, text)| names.iter().any(|it| calls(path, text, it)));
        callers.take(MOST_CALLERS).map(|it| it.0.clone()).collect()
    }
}

pub(crate) fn text_of(path: &Path, buffers: &Buffers) -> Option<String> {
    buffers.get(path).map(|it| it.text().to_string()).or_else(|| files::source_text(path))
}
