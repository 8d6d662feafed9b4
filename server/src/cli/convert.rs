//! `warpsight convert`

use std::path::PathBuf;
use std::sync::Arc;

use warpsight_analysis::{Diagnostic, Format};
use warpsight_syntax::kir::{self, SourceFile};
use warpsight_syntax::{Kernel, Problem, Span, vyre};

use super::input::{self, Input};
use super::{Status, emit, fail, remark};
use crate::render::{self, Report};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A file, or `-` for standard input
    file: PathBuf,
    /// The format to print
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Output,
    /// Convert only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Kir,
    VyreJson,
}

/// A file's kernels, each with the offset that its spans count from.
struct Contents {
    kernels: Vec<(usize, Arc<Kernel>)>,
    target: Option<(String, Span)>,
    problems: Vec<Problem>,
}

pub(super) fn run(arguments: &Arguments) -> Status {
    let input = match input::read(&arguments.file) {
        Ok(input) => input,
        Err(message) => return fail(message),
    };
    let mut contents = Contents::read(&input);
    let has_errors = contents.problems.iter().any(Problem::is_error);
    let diagnostics = contents.problems.drain(..).map(Diagnostic::from).collect();
    let report = Report::new(input.path, input.text, diagnostics, Vec::new());
    report
        .diagnostics
        .iter()
        .for_each(|diagnostic| remark(render::concise_line(&report, diagnostic)));
    if has_errors {
        return Status::Rejected;
    }
    let converted =
        contents.select(arguments.kernel.as_deref()).and_then(|()| match arguments.to {
            Output::Kir => Ok(contents.to_kir()),
            Output::VyreJson => contents.to_vyre(),
        });
    match converted {
        Ok(text) => emit(|output| output.write_all(text.as_bytes())),
        Err(refusals) => refusals.into_iter().fold(Status::Failed, |_, (span, message)| {
            fail(format_args!(
                "{}: {message}",
                span.map_or(report.path.clone(), |span| report.place(span))
            ))
        }),
    }
}

type Refusals = Vec<(Option<Span>, String)>;

impl Contents {
    fn read(input: &Input) -> Self {
        if input.format == Format::VyreJson {
            let vyre::Reading { kernel, problems } = vyre::read(&input.text);
            return Self {
                kernels: kernel.map(|kernel| (0, Arc::new(kernel))).into_iter().collect(),
                target: None,
                problems,
            };
        }
        let file = SourceFile::new(&input.text);
        Self {
            kernels: file.kernels().map(|(origin, kernel)| (origin, kernel.clone())).collect(),
            target: file.target().map(|(name, span)| (name.to_owned(), span)),
            problems: file.problems(),
        }
    }

    fn names(&self) -> String {
        let names: Vec<String> =
            self.kernels.iter().map(|(_, it)| format!("`{}`", it.descriptor.name)).collect();
        names.join(", ")
    }

    fn select(&mut self, wanted: Option<&str>) -> Result<(), Refusals> {
        let (had_kernels, names) = (!self.kernels.is_empty(), self.names());
        self.kernels.retain(|(_, kernel)| wanted.is_none_or(|name| kernel.descriptor.name == name));
        match wanted {
            _ if !self.kernels.is_empty() => Ok(()),
            Some(name) if had_kernels => {
                Err(vec![(None, format!("there is no kernel `{name}`, only {names}"))])
            }
            _ => Err(vec![(None, "there is no kernel to convert".into())]),
        }
    }

    fn to_kir(&self) -> String {
        let target = self.target.iter().map(|(name, _)| format!("target {name}\n"));
        target
            .chain(self.kernels.iter().map(|(_, kernel)| kir::print(&kernel.descriptor)))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn to_vyre(&self) -> Result<String, Refusals> {
        let [(origin, kernel)] = &self.kernels[..] else {
            return Err(vec![(
                None,
                format!(
                    "vyre's JSON holds one kernel; pick one of {} with `--kernel`",
                    self.names()
                ),
            )]);
        };
        let refuse = |span, what: &str| (Some(span), format!("vyre's JSON cannot hold {what}"));
        let mut refusals: Refusals =
            self.target.iter().map(|&(_, span)| refuse(span, "a `target`")).collect();
        match vyre::write(kernel) {
            Ok(json) if refusals.is_empty() => return Ok(json + "\n"),
            Ok(_) => {}
            Err(parts) => refusals
                .extend(parts.iter().map(|(span, what)| refuse(span.shifted(*origin), what))),
        }
        Err(refusals)
    }
}
