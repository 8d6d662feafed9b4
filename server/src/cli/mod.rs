//! The command line.

mod audit;
mod baseline;
mod check;
mod convert;
mod diff;
mod explain;
mod fix;
mod fix_cuda;
mod fmt;
mod launch;
mod opt;
mod progress;
mod projects;
mod rewrite;
mod sources;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::files::input;
use crate::render;

/// Finds bank conflicts and uncoalesced accesses in GPU kernels, without a GPU.
#[derive(Parser)]
#[command(name = "warpsight", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Report the findings in CUDA, Triton, PTX, binaries, `.kir` and vyre descriptors
    Check(Box<check::Arguments>),
    /// Rank kernels by what they waste, and say what to do first
    Audit(Box<audit::Arguments>),
    /// Compare two JSON reports of `check`, kernel by kernel
    Diff(diff::Arguments),
    /// Pad or swizzle the shared arrays that have bank conflicts, in CUDA and `.kir` files
    Fix(Box<fix::Arguments>),
    /// Print what remains of a kernel after the standard rewrites
    Opt(Box<opt::Arguments>),
    /// Format `.kir` files in place
    Fmt(fmt::Arguments),
    /// Print a kernel in another format
    Convert(convert::Arguments),
    /// Explain a finding or an error
    Explain(explain::Arguments),
    /// Run the language server on standard input and output
    Lsp {
        /// Accepted because editors pass it; there is no other transport
        #[arg(long)]
        stdio: bool,
    },
}

/// The exit code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Passed = 0,
    /// The input has errors, or warnings that were denied.
    Rejected = 1,
    /// The command itself failed.
    Failed = 2,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

impl Arguments {
    pub(crate) fn is_server(&self) -> bool {
        matches!(self.command, Command::Lsp { .. })
    }
}

pub(crate) fn run(arguments: Arguments) -> Status {
    match arguments.command {
        Command::Check(arguments) => check::run(*arguments),
        Command::Audit(arguments) => audit::run(*arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Fix(arguments) => fix::run(*arguments),
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Fmt(arguments) => fmt::run(&arguments),
        Command::Convert(arguments) => convert::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Lsp { .. } => match crate::lsp::run() {
            Ok(true) => Status::Passed,
            Ok(false) => Status::Rejected,
            Err(error) => fail(format_args!("cannot start the server: {error}")),
        },
    }
}

/// Writes a line to standard error. If that is closed, there is no one left to tell.
fn remark(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", render::printable(&message.to_string()));
}

pub(crate) fn fail(message: impl Display) -> Status {
    remark(format_args!("error: {message}"));
    Status::Failed
}

/// Writes to standard output, with colours only on a terminal. A reader that has seen enough and
/// closed the pipe is no failure.
fn emit(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Status {
    let mut output = io::BufWriter::new(anstream::stdout().lock());
    match write(&mut output).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            fail(format_args!("cannot write the output: {error}"))
        }
        _ => Status::Passed,
    }
}
