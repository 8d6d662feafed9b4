//! `warpsight fix`

use std::path::PathBuf;

use warpsight_analysis::{Document, FixKind, Format, Settings};
use warpsight_syntax::TextEdit;

use super::input::Input;
use super::projects::Configured;
use super::{Status, fix_cuda, launch, remark, rewrite, sources};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// Files, directories, or `-` to fix standard input to standard output
    #[arg(required_unless_present_any = ["build", "flags"], value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Also stage global buffers through shared memory, in `.kir`
    #[arg(long)]
    promote: bool,
    /// Print the changes and write nothing
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    sources: sources::Arguments,
    #[command(flatten)]
    launch: launch::Arguments,
}

pub(super) fn run(mut arguments: Arguments) -> Status {
    arguments.sources.take_paths(&mut arguments.paths);
    let (flags, profile) = (arguments.launch.settings(), arguments.launch.launches.clone());
    let Ok(mut configured) = Configured::compiling(flags, profile, &arguments.sources) else {
        return Status::Failed;
    };
    let (cuda, others): (Vec<_>, Vec<_>) =
        arguments.paths.iter().cloned().partition(|it| fix_cuda::is_cuda(it));
    let status = rewrite::each_source(&others, "`.kir` and CUDA are", |input| {
        configured
            .settings(&input.file)
            .map_or_else(|failure| failure, |it| fix(&arguments, input, it))
    });
    let named = if arguments.paths.is_empty() { configured.sources.built() } else { cuda };
    status.max(fix_cuda::run(&mut configured, named, &others, arguments.diff))
}

fn fix(arguments: &Arguments, input: &Input, settings: Settings) -> Status {
    let mut document = Document::new(Format::Kir, &input.text, settings);
    let errors = document.errors();
    let (edits, titles) = match (errors.is_empty(), arguments.promote) {
        (false, _) => Default::default(),
        (true, false) => document.fix_all(&[FixKind::Layout]),
        (true, true) => document.fix_all(&[FixKind::Layout, FixKind::Promotion]),
    };
    let text = TextEdit::apply_all(&input.text, &edits);

    let status = match arguments.diff {
        true => rewrite::print_diff(&input.path, &input.text, &text),
        false => rewrite::write(input, &text),
    };
    if status == Status::Passed {
        titles.iter().for_each(|title| remark(format_args!("{}: {title}", input.path)));
    }
    status.max(rewrite::report_errors(input, errors))
}
