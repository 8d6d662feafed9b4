//! `warpsight fmt`

use std::path::PathBuf;

use warpsight_analysis::Diagnostic;
use warpsight_syntax::kir::SourceFile;
use warpsight_syntax::{ProblemCode, TextEdit};

use super::input::Input;
use super::{Status, remark, rewrite};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Files, directories, or `-` to format standard input to standard output
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing, name the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
    /// Print the changes and write nothing
    #[arg(long)]
    diff: bool,
}

pub(super) fn run(arguments: &Arguments) -> Status {
    rewrite::each_source(&arguments.paths, "`.kir` is", |input| format(arguments, input))
}

fn format(arguments: &Arguments, input: &Input) -> Status {
    let file = SourceFile::new(&input.text);
    let errors = file.problems().into_iter().filter(|it| it.code == ProblemCode::Syntax);
    let errors: Vec<_> = errors.map(Diagnostic::from).collect();
    let edits = if errors.is_empty() { file.formatting_edits() } else { Vec::new() };
    let text = TextEdit::apply_all(&input.text, &edits);

    let status = match (arguments.diff, arguments.check) {
        (true, _) => rewrite::print_diff(&input.path, &input.text, &text),
        (false, true) => Status::Passed,
        (false, false) => rewrite::write(input, &text),
    };
    if arguments.check && !edits.is_empty() {
        remark(format_args!("{}: not formatted", input.path));
        return status.max(Status::Rejected);
    }
    status.max(rewrite::report_errors(input, errors))
}
