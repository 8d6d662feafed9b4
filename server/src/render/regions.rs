//! Where a finding is shown: on its own line, or on the source line that it was compiled from.

use std::fmt;

use warpsight_analysis::{Diagnostic, SourceLocation};
use warpsight_syntax::Span;

use super::Report;
use crate::files::links::{self, Link};

/// Lines and columns count from 1, and the end is exclusive.
pub(crate) struct Region<'a> {
    pub path: &'a str,
    pub start: (usize, usize),
    pub end: (usize, usize),
}

impl fmt::Display for Region<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.path, self.start.0, self.start.1)
    }
}

impl Report {
    /// Adds the sources that a PTX file was compiled from.
    pub(crate) fn linked(mut self, links: &[Link]) -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        for link in links {
            let path = link.path.strip_prefix(&here).unwrap_or(&link.path).display().to_string();
            let source = Self::new(path, link.text.to_string(), Vec::new(), Vec::new());
            self.sources.insert(link.recorded.clone(), source);
        }
        self.diagnostics.splice(..0, links::stale_notes(links));
        self
    }

    pub(super) fn region(&self, span: Span) -> Region<'_> {
        Region { path: &self.path, start: self.position(span.start), end: self.position(span.end) }
    }

    /// The file and the code at a location, if the file was found and has that line.
    pub(super) fn source_code(&self, location: &SourceLocation) -> Option<(&Self, Span)> {
        let file = self.sources.get(&*location.path)?;
        Some((file, file.text().code_at(location.line as usize - 1, location.column as usize)?))
    }

    pub(super) fn source_region<'a>(&'a self, location: &'a SourceLocation) -> Region<'a> {
        if let Some((file, span)) = self.source_code(location) {
            return file.region(span);
        }
        let path = self.sources.get(&*location.path).map_or(&*location.path, |it| &it.path);
        let start = (location.line as usize, location.column.max(1) as usize);
        Region { path, start, end: start }
    }

    pub(super) fn region_of<'a>(&'a self, diagnostic: &'a Diagnostic) -> Region<'a> {
        let source = diagnostic.source.as_ref();
        source.map_or_else(|| self.region(diagnostic.span), |it| self.source_region(it))
    }

    /// The places that go with [`Self::region_of`], each with what it is.
    pub(super) fn related<'a>(&'a self, diagnostic: &'a Diagnostic) -> Vec<(Region<'a>, &'a str)> {
        let calls = diagnostic.call_sites.iter().map(|it| (self.source_region(it), CALL_SITE));
        let instruction =
            diagnostic.source.as_ref().map(|_| (self.region(diagnostic.span), INSTRUCTION));
        let others = diagnostic.related.iter().map(|(span, text)| (self.region(*span), &**text));
        calls.chain(instruction).chain(others).collect()
    }
}

pub(crate) const CALL_SITE: &str = "called from here";
pub(crate) const INSTRUCTION: &str = "compiled to this";
