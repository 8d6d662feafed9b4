//! Compiles the copies of a CUDA file on which its fixes are tried.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use warpsight_analysis::{Document, Setback, Settings};
use warpsight_syntax::source::{Language, SourceText};

use super::opening;
use crate::compiler::project::text_of;
use crate::compiler::{Compilation, Compiler, Failure};

/// A fix in a header has to hold for every file that includes it, and each is compiled several times.
const MOST_UNITS: usize = 8;

pub(crate) struct Workshop<'a> {
    compiler: Compiler<'a>,
    settings: Settings,
    /// Without links.
    file: &'a Path,
    /// Each with its first compilation, whose launches also serve for the probes.
    units: Vec<(PathBuf, OnceLock<Compilation>)>,
}

impl<'a> Workshop<'a> {
    pub(crate) fn new(compiler: Compiler<'a>, settings: Settings, file: &'a Path) -> Self {
        let mut units: Vec<_> =
            compiler.project.includers(file, compiler.buffers).flatten().collect();
        units.extend(units.is_empty().then(|| file.to_owned()));
        let units = units.into_iter().map(|it| (it, OnceLock::new())).collect();
        Self { compiler, settings, file, units }
    }

    /// Whether its kernels may have code from a file that is fixed after it.
    pub(crate) fn is_included(&self) -> bool {
        self.units.iter().any(|it| it.0 != self.file)
    }
}

impl warpsight_analysis::Workshop for Workshop<'_> {
    fn compile(
        &self,
        text: &str,
        is_probe: bool,
    ) -> Result<Vec<(Document, Option<String>)>, Setback> {
        if !self.is_wanted() {
            return Err(Setback::Stopped);
        } else if self.units.len() > MOST_UNITS {
            let count = self.units.len();
            return Err(Setback::Failed(format!(
                "{count} CUDA files include it, and a fix is checked in at most {MOST_UNITS}"
            )));
        }
        let mut buffers = self.compiler.buffers.clone();
        buffers.insert(self.file.to_owned(), Arc::new(SourceText::new(Language::Cuda, text)));
        let compiler = Compiler { buffers: &buffers, ..self.compiler };
        let documents = self.units.iter().map(|(unit, first)| {
            let compilation = match first.get().filter(|_| is_probe) {
                Some(first) => {
                    Compilation { ptx: compiler.probe(unit)?, machine_code: None, ..first.clone() }
                }
                None => compiler.compile(unit)?,
            };
            first.get_or_init(|| compilation.clone());
            let (document, links) = opening::open(&compilation, self.settings.clone(), &buffers);
            Ok((document, links.into_iter().find(|it| it.path == self.file).map(|it| it.recorded)))
        });
        documents.collect::<Result<_, Failure>>().map_err(|failure| match failure {
            Failure::Stopped => Setback::Stopped,
            Failure::Other(cause) => Setback::Failed(cause),
            Failure::Errors(errors) => {
                let name = errors[0].path.file_name().unwrap_or_default().display();
                Setback::Errors(format!("{name}:{}: {}", errors[0].line, errors[0].message))
            }
        })
    }

    fn companions(&self) -> Vec<(String, String)> {
        let files = self.units.iter().filter_map(|it| it.1.get()).flat_map(|it| &it.files);
        let files = BTreeSet::from_iter(files.filter(|it| *it != self.file)).into_iter();
        files
            .filter_map(|it| Some((it.display().to_string(), text_of(it, self.compiler.buffers)?)))
            .collect()
    }

    fn is_used_elsewhere(&self, kernel: &str) -> bool {
        self.compiler.project.has_user(kernel, self.file, self.compiler.buffers)
    }

    fn is_wanted(&self) -> bool {
        self.compiler.stop.is_none_or(|it| !it.load(Ordering::SeqCst))
    }
}
