//! `warpsight check`

use std::path::PathBuf;

use warpsight_analysis::{Diagnostic, Document, Fix, FixKind, Severity};

use super::projects::Configured;
use super::{Status, emit, input, launch, remark};
use crate::render;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Files, directories, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: render::Format,
    /// Exit with 1 for warnings too
    #[arg(long, value_enum, value_name = "WHAT")]
    deny: Option<Denied>,
    #[command(flatten)]
    launch: launch::Arguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Denied {
    Warnings,
}

pub(super) fn run(arguments: &Arguments) -> Status {
    let settings = arguments.launch.settings();
    let mut configured = Configured::new(settings.clone());
    let mut status = Status::Passed;
    let mut reports = Vec::new();
    for input in input::gather(&arguments.paths) {
        match configured.open(input, Document::diagnostics) {
            Ok((mut document, mut report)) => {
                if arguments.format == render::Format::Sarif {
                    let diagnostics = report.diagnostics.iter();
                    report.fixes = diagnostics.map(|it| cures(&mut document, it)).collect();
                }
                reports.push(report);
            }
            Err(failure) => status = failure,
        }
    }
    status = status.max(emit(|output| render::write(arguments.format, &reports, output)));

    launch::warn_of_unused_parameters(&settings, &reports);
    let is_data = matches!(arguments.format, render::Format::Json | render::Format::Sarif);
    if !is_data && (status == Status::Passed || !reports.is_empty()) {
        remark(render::summary(&reports));
    }
    let rejected = if arguments.deny.is_some() { Severity::Warning } else { Severity::Error };
    let is_rejected =
        reports.iter().flat_map(|report| &report.diagnostics).any(|it| it.severity <= rejected);
    status.max(if is_rejected { Status::Rejected } else { Status::Passed })
}

/// The fixes for one finding, other than silencing it.
fn cures(document: &mut Document, finding: &Diagnostic) -> Vec<Fix> {
    let offered = document.fixes(finding.span).into_iter();
    let cures =
        offered.filter(|(fix, cured)| fix.kind != FixKind::Allow && cured.contains(finding));
    cures.map(|(fix, _)| fix).collect()
}
