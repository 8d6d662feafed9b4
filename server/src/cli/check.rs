//! `warpsight check`

use std::path::PathBuf;

use warpsight_analysis::{Document, Severity};

use super::projects::Configured;
use super::{Status, emit, fail, input, launch, remark};
use crate::render::{self, Report};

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
        match input.map_err(fail).and_then(|it| Ok((configured.settings(&it)?, it))) {
            Ok((settings, input)) => {
                let mut document = Document::new(input.format, &input.text, settings);
                reports.push(Report::new(
                    input.path,
                    input.text,
                    document.diagnostics(),
                    document.kernels(),
                ));
            }
            Err(failure) => status = failure,
        }
    }
    status = status.max(emit(|output| render::write(arguments.format, &reports, output)));

    let kernels = || reports.iter().flat_map(|report| &report.kernels);
    for (name, _) in &settings.parameters {
        if !kernels()
            .flat_map(|it| &it.kernel.descriptor.parameters)
            .any(|parameter| parameter.name == *name)
        {
            remark(format_args!(
                "warning: `--param` names `{name}`, but no kernel has such a parameter"
            ));
        }
    }
    if arguments.format != render::Format::Json && (status == Status::Passed || !reports.is_empty())
    {
        remark(render::summary(&reports));
    }
    let rejected = if arguments.deny.is_some() { Severity::Warning } else { Severity::Error };
    let is_rejected =
        reports.iter().flat_map(|report| &report.diagnostics).any(|it| it.severity <= rejected);
    status.max(if is_rejected { Status::Rejected } else { Status::Passed })
}
