//! Finds and reads files, for the commands and the server alike.

pub(crate) mod encoding;
pub(crate) mod input;
pub(crate) mod links;

use std::path::Path;
use std::time::SystemTime;

/// Where a search that no one asked for gives up, since its folder may be a whole disk.
pub(crate) const MOST_ENTRIES: usize = 200_000;

/// Tells whether a file has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    modified: SystemTime,
    bytes: u64,
}

impl Stamp {
    /// `None` unless it is a plain file.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|it| it.is_file())?;
        Some(Self { modified: metadata.modified().ok()?, bytes: metadata.len() })
    }
}
