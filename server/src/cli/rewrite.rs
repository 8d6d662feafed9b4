//! What the commands that change files have in common.

use std::path::PathBuf;

use similar::TextDiff;
use warpsight_analysis::{Diagnostic, Format};

use super::input::{self, Found, Input};
use super::{Status, emit, fail, remark};
use crate::files::output;
use crate::render::{self, Report};

/// Runs `rewrite` on each `.kir` input. Another format is skipped in a directory, and refused when named.
pub(super) fn each_source(
    paths: &[PathBuf],
    edited: &str,
    mut rewrite: impl FnMut(&Input) -> Status,
) -> Status {
    let statuses = input::gather(paths).into_iter().map(|input| match input {
        Ok(Found::Kernels(input)) if input.format == Format::Kir => rewrite(&input),
        Ok(
            Found::Kernels(Input { file, .. })
            | Found::Source { file, .. }
            | Found::Binary { file, .. },
        ) if paths.contains(&file) => fail(format_args!(
            "{}: only {edited} edited; `warpsight convert --to kir` makes a `.kir`",
            file.display()
        )),
        Ok(_) => Status::Passed,
        Err(message) => fail(message),
    });
    statuses.max().unwrap_or(Status::Passed)
}

pub(super) fn print_diff(path: &str, old: &str, new: &str) -> Status {
    let diff = TextDiff::from_lines(old, new);
    emit(|output| diff.unified_diff().header(path, path).to_writer(output))
}

/// Puts `text` in the input's place, in the input's encoding.
pub(super) fn write(input: &Input, text: &str) -> Status {
    if input::is_standard_input(&input.file) {
        // Unchanged text is passed on too, so that a pipeline loses nothing.
        emit(|output| output.write_all(&input.encoding.encode(text)))
    } else if text == input.text {
        Status::Passed
    } else {
        output::replace(&input.file, &input.encoding.encode(text))
            .map_or_else(|error| fail(format_args!("{}: {error}", input.path)), |()| Status::Passed)
    }
}

/// Shows the errors that kept an input from being changed, if there are any.
pub(super) fn report_errors(input: &Input, errors: Vec<Diagnostic>) -> Status {
    if errors.is_empty() {
        return Status::Passed;
    }
    let report = Report::new(input.path.clone(), input.text.clone(), errors, Vec::new());
    report.diagnostics.iter().for_each(|error| remark(render::concise_line(&report, error)));
    remark(format_args!("{}: left unchanged, because it has errors", input.path));
    Status::Rejected
}
