//! Finds nvcc and runs it, away from the user's folders.
//!
//! Opening a folder must not run its code, and nvcc hands its arguments to a shell. So no text of a
//! project is ever among them: defines and paths go in a response file that the host's preprocessor
//! reads itself, and the source is included by a file with a fixed name.

mod assembler;
mod cache;
pub(crate) mod database;
mod errors;
pub(crate) mod flags;
mod launches;
mod process;
pub(crate) mod project;
mod scratch;
pub(crate) mod toolkit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use warpsight_analysis::Target;
use warpsight_syntax::host::UnitText;
use warpsight_syntax::launch::SeenLaunch;
use warpsight_syntax::reading::MachineCode;
use warpsight_syntax::source::SourceText;

use cache::{Cache, Product};
use database::Databases;
pub(crate) use errors::{CompileError, Failure};
use flags::Flags;
pub(crate) use process::end_all;
use project::Project;
use scratch::Scratch;
use toolkit::Toolkit;

/// How many folders are added to the include path, one for each header that is missing.
const MOST_FOUND_FOLDERS: usize = 16;

/// The text of each file that is open in an editor, by its path without links.
pub(crate) type Buffers = BTreeMap<PathBuf, Arc<SourceText>>;

/// All that one compile goes by.
#[derive(Clone, Copy)]
pub(crate) struct Compiler<'a> {
    pub toolkit: &'a Toolkit,
    pub project: &'a Project,
    pub databases: &'a Databases,
    /// The user's own, which come after the build's.
    pub flags: &'a Flags,
    /// `None` leaves it to the build.
    pub target: Option<Target>,
    pub buffers: &'a Buffers,
    /// Once it is set, the compile is ended with its children.
    pub stop: Option<&'a AtomicBool>,
}

#[derive(Clone, Default)]
pub(crate) struct Compilation {
    pub ptx: Arc<str>,
    pub machine_code: Option<Arc<MachineCode>>,
    pub launches: Vec<SeenLaunch>,
    /// Those of the user's that it was made of.
    pub files: BTreeSet<PathBuf>,
    /// The folders of the toolkit's headers, and those of `-isystem`.
    pub libraries: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Ptx,
    /// The same, for a text that ptxas would refuse.
    Probe,
    /// Preprocesses the host's code.
    Host,
}

impl Compiler<'_> {
    /// `unit` is a path without links.
    pub(crate) fn compile(&self, unit: &Path) -> Result<Compilation, Failure> {
        let _span = tracing::info_span!("compile", ?unit).entered();
        let (product, launches) = std::thread::scope(|scope| {
            let launches =
                crate::analysis_thread("launches").spawn_scoped(scope, || self.launches(unit));
            // Whatever keeps the launches from being read is reported by the compile, or leaves a guess.
            (self.translate(unit, Step::Ptx), launches.ok().and_then(|it| it.join().ok()?.ok()))
        });
        let (product, mut compilation) = (product?, launches.unwrap_or_default());
        compilation.files.extend(product.own_files());
        Ok(Compilation {
            ptx: product.ptx.into(),
            machine_code: product.machine_code.map(Arc::new),
            libraries: self.libraries(unit)?,
            ..compilation
        })
    }

    /// The PTX alone, of a text with instructions that are ours.
    pub(crate) fn probe(&self, unit: &Path) -> Result<Arc<str>, Failure> {
        Ok(self.translate(unit, Step::Probe)?.ptx.into())
    }

    fn flags(&self, unit: &Path) -> Result<Flags, Failure> {
        let mut flags = self.databases.flags(unit)?.unwrap_or_default();
        flags.extend(self.flags);
        Ok(flags)
    }

    fn libraries(&self, unit: &Path) -> Result<Vec<PathBuf>, Failure> {
        let systems = self.flags(unit)?.folders.into_iter().filter(|it| it.1).map(|it| it.0);
        let folders = systems.chain(self.toolkit.headers()).map(|it| crate::files::real(&it));
        Ok(folders.filter(|it| !unit.starts_with(it)).collect())
    }

    fn translate(&self, unit: &Path, step: Step) -> Result<Product, Failure> {
        let flags = self.flags(unit)?;
        let mut architecture = flags.architecture(self.target);
        // A probe is never saved, but the file's own entry tells where the headers are.
        let kept = if step == Step::Probe { Step::Ptx } else { step };
        let cache =
            Cache::new(&format!("{:?}{unit:?}{kept:?}{flags:?}{architecture}", self.toolkit));
        let (earlier, is_current) = cache.load(self.buffers).unwrap_or_default();
        if is_current {
            return Ok(earlier);
        }
        let (started, mut folders) = (SystemTime::now(), earlier.folders.clone());
        let mut has_fallen_back = false;
        loop {
            let scratch = Scratch::new(unit, &flags, &folders, self.buffers, &earlier.own_files())?;
            let messages = match self.run(&scratch, step, &flags, &architecture)? {
                Ok(product) => {
                    let assembler = self
                        .toolkit
                        .assembler
                        .as_ref()
                        .filter(|_| step == Step::Ptx && !has_fallen_back);
                    let assembled = assembler
                        .map(|it| it.run(scratch.path(), &product.ptx, &flags.nvcc, self.stop));
                    let product = Product {
                        folders,
                        machine_code: assembled.transpose()?.flatten(),
                        ..product
                    };
                    (step == kept).then(|| cache.store(&product, self.buffers, started));
                    return Ok(product);
                }
                Err(messages) => messages,
            };
            let missing =
                errors::missing_header(&messages).and_then(|it| self.project.folder_with(it, unit));
            match missing.filter(|it| !folders.contains(it) && folders.len() < MOST_FOUND_FOLDERS) {
                Some(folder) => folders.push(folder),
                // The audit is still for the target: only the instructions are another GPU's.
                None if messages.contains("Unsupported gpu architecture") && !has_fallen_back => {
                    (architecture, has_fallen_back) = (flags::fallback(&architecture).into(), true);
                }
                None => return Err(Failure::of(&messages)),
            }
        }
    }

    /// The inner error is what the compiler said.
    fn run(
        &self,
        scratch: &Scratch,
        step: Step,
        flags: &Flags,
        architecture: &str,
    ) -> Result<Result<Product, String>, Failure> {
        let (mode, output): (&[&str], _) = match step {
            // What it keeps tells which files were read.
            Step::Ptx | Step::Probe => (&["-ptx", "-lineinfo", "--keep"], "unit.ptx"),
            Step::Host => (&["-E", "-U__CUDA_ARCH__"], "unit.ii"),
        };
        let mut command = scratch.command(&self.toolkit.nvcc);
        command.args(mode).args([
            "-w",
            "--expt-relaxed-constexpr",
            "--extended-lambda",
            "-o",
            output,
        ]);
        command.arg(format!("-arch={architecture}")).args(&flags.nvcc);
        let (has_passed, messages) = process::run(command, scratch.path(), self.stop)?;
        // nvcc may print an error, write nothing, and exit with 0.
        let (true, Some(ptx)) = (has_passed, scratch.read(output)) else {
            return Ok(Err(scratch.restore(&messages)));
        };
        let known = |path: &str| {
            let path = scratch.restore(path);
            let is_own = !self.toolkit.holds(Path::new(&path)) && Path::new(&path).is_absolute();
            (path, is_own)
        };
        Ok(Ok(match step {
            Step::Ptx | Step::Probe => {
                let unit = UnitText::new(&scratch.preprocessed().unwrap_or_default(), known);
                Product { ptx: scratch.restore(&ptx), unit, ..Product::default() }
            }
            Step::Host => Product { unit: UnitText::new(&ptx, known), ..Product::default() },
        }))
    }
}
