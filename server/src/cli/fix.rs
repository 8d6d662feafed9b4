//! `warpsight fix`

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use similar::TextDiff;
use warpsight_analysis::{Code, Document, FixKind, Format, Settings, Severity};
use warpsight_syntax::TextEdit;

use super::input::{self, Input};
use super::projects::Configured;
use super::{Status, emit, fail, launch, remark};
use crate::render::{self, Report};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Files, directories, or `-` to fix standard input to standard output
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also stage global buffers through shared memory
    #[arg(long)]
    promote: bool,
    /// Print the changes and write nothing
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    launch: launch::Arguments,
}

pub(super) fn run(arguments: &Arguments) -> Status {
    let mut configured = Configured::new(arguments.launch.settings());
    let statuses = input::gather(&arguments.paths).map(|input| match input {
        Ok(input) if input.format == Format::Kir => configured
            .settings(&input)
            .map_or_else(|failure| failure, |it| fix(arguments, &input, it)),
        Ok(input) if arguments.paths.contains(&input.file) => fail(format_args!(
            "{}: only `.kir` is edited; `warpsight convert --to kir` makes that",
            input.path
        )),
        Ok(_) => Status::Passed,
        Err(message) => fail(message),
    });
    statuses.max().unwrap_or(Status::Passed)
}

fn fix(arguments: &Arguments, input: &Input, settings: Settings) -> Status {
    let mut document = Document::new(Format::Kir, &input.text, settings);
    let mut errors = document.diagnostics();
    // A finding that the settings make an error is one to fix, not one to stop at.
    errors.retain(|it| it.severity == Severity::Error && it.code.parse::<Code>().is_err());
    let (edits, titles) = match (errors.is_empty(), arguments.promote) {
        (false, _) => Default::default(),
        (true, false) => document.fix_all(&[FixKind::Layout]),
        (true, true) => document.fix_all(&[FixKind::Layout, FixKind::Promotion]),
    };
    let text = TextEdit::apply_all(&input.text, &edits);

    let status = if arguments.diff {
        let diff = TextDiff::from_lines(&input.text, &text);
        emit(|output| diff.unified_diff().header(&input.path, &input.path).to_writer(output))
    } else if input::is_standard_input(&input.file) {
        // The text is passed on even with errors, so that a pipeline loses nothing.
        emit(|output| output.write_all(&input.encoding.encode(&text)))
    } else if edits.is_empty() {
        Status::Passed
    } else {
        let written = replace(&input.file, &input.encoding.encode(&text));
        written.map_or_else(
            |error| fail(format_args!("{}: left unchanged: {error}", input.path)),
            |()| Status::Passed,
        )
    };
    if status == Status::Passed {
        titles.iter().for_each(|title| remark(format_args!("{}: {title}", input.path)));
    }
    if errors.is_empty() {
        return status;
    }
    let report = Report::new(input.path.clone(), input.text.clone(), errors, Vec::new());
    report.diagnostics.iter().for_each(|error| remark(render::concise_line(&report, error)));
    remark(format_args!("{}: left unchanged, because it has errors", input.path));
    status.max(Status::Rejected)
}

/// Writes beside the file and renames, so that it is never half written. A link stays a link.
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let permissions = fs::metadata(&path)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(contents)?;
    file.as_file().set_permissions(permissions)?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
