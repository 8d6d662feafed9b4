//! The output formats of `check`.

mod full;
mod json;
pub(crate) mod picture;

use std::borrow::Cow;
use std::io::{self, Write};

use warpsight_analysis::{AuditedKernel, Diagnostic, Severity};
use warpsight_syntax::Span;

use crate::text::{Encoding, Text};
pub(crate) use json::Witness;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// With source snippets and evidence
    #[default]
    Full,
    /// One line for each finding
    Concise,
    /// Every finding, and the figures of every access
    Json,
}

/// All that was found in one file.
pub(crate) struct Report {
    pub path: String,
    source: String,
    text: Text,
    pub diagnostics: Vec<Diagnostic>,
    pub kernels: Vec<AuditedKernel>,
}

impl Report {
    pub(crate) fn new(
        path: String,
        source: String,
        diagnostics: Vec<Diagnostic>,
        kernels: Vec<AuditedKernel>,
    ) -> Self {
        Self { path, text: Text::new(&source, Encoding::Characters), source, diagnostics, kernels }
    }

    /// The line and column, counted from 1.
    fn position(&self, offset: usize) -> (usize, usize) {
        let (line, column) = self.text.position(offset);
        (line + 1, column + 1)
    }

    pub(crate) fn place(&self, span: Span) -> String {
        let (line, column) = self.position(span.start);
        format!("{}:{line}:{column}", self.path)
    }
}

pub(crate) fn write(format: Format, reports: &[Report], output: &mut dyn Write) -> io::Result<()> {
    let mut diagnostics =
        reports.iter().flat_map(|report| report.diagnostics.iter().map(move |it| (report, it)));
    match format {
        Format::Json => json::write(reports, output),
        Format::Full => diagnostics
            .try_for_each(|(report, it)| writeln!(output, "{}\n", full::render(report, it))),
        Format::Concise => diagnostics
            .try_for_each(|(report, it)| writeln!(output, "{}", concise_line(report, it))),
    }
}

pub(crate) fn concise_line(report: &Report, diagnostic: &Diagnostic) -> String {
    let severity: &str = diagnostic.severity.into();
    let line = format!(
        "{}: {severity}[{}]: {}",
        report.place(diagnostic.span),
        diagnostic.code,
        diagnostic.message
    );
    printable(&line).into_owned()
}

pub(crate) fn summary(reports: &[Report]) -> String {
    let count = |number: usize, noun: &str| {
        format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
    };
    let nouns = [
        (Severity::Error, "error"),
        (Severity::Warning, "warning"),
        (Severity::Info, "note"),
        (Severity::Hint, "hint"),
    ];
    let found = nouns.into_iter().filter_map(|(severity, noun)| {
        let number = reports
            .iter()
            .flat_map(|report| &report.diagnostics)
            .filter(|it| it.severity == severity)
            .count();
        (number > 0).then(|| count(number, noun))
    });
    let found = Some(found.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty());
    let kernels = reports.iter().map(|report| report.kernels.len()).sum();
    format!(
        "Checked {} in {}: {}.",
        count(kernels, "kernel"),
        count(reports.len(), "file"),
        found.as_deref().unwrap_or("no findings")
    )
}

/// Escapes control characters, so that a user's text can neither start a line nor drive the terminal.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() })
        .collect()
}
