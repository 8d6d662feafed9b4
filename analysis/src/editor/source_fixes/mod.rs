//! The fixes of a CUDA file: which of its findings share one, and applying all of them.

mod conflicts;
mod races;

use std::sync::Arc;

use warpsight_syntax::source::{Language, SourceText};
use warpsight_syntax::{Span, TextEdit};

use crate::audit::{Code, KernelAudit};
use crate::fix::cuda::{Bench, Checked, Launched, Refusal, Subject};
use crate::{Document, Fix};
use conflicts::{Conflicts, Identity};

/// Every fix lowers a count, so fixing ends by itself. This only bounds the work for one file.
const MOST_FIXES: usize = 64;

/// Runs the compiler for one file.
pub trait Workshop {
    /// Compiles each unit that includes the file, with `text` in its place, in the same order each
    /// time. Each comes with the path that it records for the file. Of a probe, only the PTX is wanted.
    fn compile(
        &self,
        text: &str,
        is_probe: bool,
    ) -> Result<Vec<(Document, Option<String>)>, Setback>;

    /// The path and the text of the user's other files that were compiled along with this one.
    fn companions(&self) -> Vec<(String, String)>;

    /// Whether another of the project's files names the kernel, and has none of its own by that name.
    fn is_used_elsewhere(&self, kernel: &str) -> bool;

    fn is_wanted(&self) -> bool;
}

#[derive(Debug, Clone, PartialEq)]
pub enum Setback {
    Stopped,
    /// The code has errors, of which this is the first.
    Errors(String),
    Failed(String),
}

/// The answer for the findings that have one cause.
#[derive(Debug, Clone, PartialEq)]
pub struct Remedy {
    pub code: Code,
    /// Of the findings, and last of their array's name if the file declares it.
    pub places: Vec<Span>,
    /// The preferred one first, or why there is none and what to do by hand.
    pub fixes: Result<Vec<Fix>, String>,
}

pub struct Repaired {
    pub text: String,
    pub titles: Vec<String>,
    /// The first finding of each cause that got no fix, if that is in `text`, and why.
    pub declined: Vec<(Option<Span>, String)>,
}

/// A file and its kernels, as far as it has been fixed.
pub struct Repair<'a> {
    workshop: &'a dyn Workshop,
    text: SourceText,
    kernels: Vec<Launched>,
    companions: Vec<(Arc<str>, SourceText)>,
}

impl Repaired {
    /// Those that make it of the text that it was.
    pub fn edits(&self, old: &str) -> Vec<TextEdit> {
        crate::fix::edits_between(old, &self.text)
    }
}

impl<'a> Repair<'a> {
    /// The findings that it has remedies for.
    pub const CODES: [Code; 3] = [Code::BankConflict, Code::DataRace, Code::WarpSynchronous];

    pub fn new(workshop: &'a dyn Workshop, text: &str) -> Result<Self, Setback> {
        let kernels = launched(workshop, text, false)?;
        let companions = workshop.companions().into_iter();
        let companions = companions
            .map(|(path, it)| (path.into(), SourceText::new(Language::Cuda, it)))
            .collect();
        Ok(Self { workshop, text: SourceText::new(Language::Cuda, text), kernels, companions })
    }

    /// Each is checked when it is asked for, against the text as it is.
    pub fn remedies(&self) -> impl Iterator<Item = Remedy> {
        let layouts = self.conflicts().into_iter().filter(|it| !it.places.is_empty()).map(|it| {
            let fixes = self.offer(&it).map(|all| all.into_iter().map(|it| it.fix).collect());
            let fixes = fixes.map_err(|refusal| refusal.text(&it.name));
            Remedy { code: Code::BankConflict, places: it.places, fixes }
        });
        self.barriers().chain(layouts)
    }

    /// Applies the preferred fix of each array in turn, each checked with the earlier ones in place.
    pub fn fix_all(mut self) -> Repaired {
        let (mut titles, mut refused) = (Vec::new(), Vec::<(Identity, Refusal)>::new());
        let is_open = |refused: &[(Identity, _)], it: &Conflicts| {
            refused.iter().all(|own| own.0 != it.identity)
        };
        while let Some(next) = self.conflicts().into_iter().find(|it| is_open(&refused, it))
            && titles.len() < MOST_FIXES
            && self.workshop.is_wanted()
        {
            match self.offer(&next).map(|mut all| all.swap_remove(0)) {
                Ok(Checked { fix, after }) => {
                    let text = TextEdit::apply_all(self.text.text(), &fix.edits);
                    (self.text, self.kernels) = (SourceText::new(Language::Cuda, text), after);
                    titles.push(fix.title);
                }
                Err(refusal) => refused.push((next.identity, refusal)),
            }
        }
        let left = self.conflicts().into_iter().filter_map(|it| {
            let (_, refusal) = refused.iter().find(|own| own.0 == it.identity)?;
            Some((it.places.first().copied(), refusal.text(&it.name)))
        });
        Repaired { declined: left.collect(), text: self.text.text().to_string(), titles }
    }

    fn offer(&self, conflicts: &Conflicts) -> Result<Vec<Checked>, Refusal> {
        let hopeless = conflicts.hopeless.clone().filter(|_| !conflicts.places.is_empty());
        hopeless.map_or(Ok(()), Err)?;
        let array =
            &self.text.shared_array(conflicts.declaration.clone()?).map_err(Refusal::Doubt)?;
        Subject { text: &self.text, array, kernels: &self.kernels, bench: self }.offer()
    }
}

fn launched(workshop: &dyn Workshop, text: &str, is_probe: bool) -> Result<Vec<Launched>, Setback> {
    let mut all = Vec::new();
    for (mut document, path) in workshop.compile(text, is_probe)? {
        // A kernel that could not be read may use the array too.
        if let Some(problem) = document.reading.problems().first() {
            return Err(Setback::Failed(format!("its PTX cannot be read: {}", problem.message)));
        }
        let (path, target) = (path.map(Arc::from), document.target().0);
        let kernels: Vec<_> = if is_probe {
            let skipped = |it| Arc::new(crate::analyse::Analysis::skipped(it, target).audit);
            let kernels = document.reading.kernels();
            kernels
                .map(|it| (it.kernel.clone(), it.compiled.cloned(), skipped(&it.kernel.descriptor)))
                .collect()
        } else {
            document
                .audit_in_parallel(|_| workshop.is_wanted())
                .then_some(())
                .ok_or(Setback::Stopped)?;
            document.kernels().into_iter().map(|it| (it.kernel, it.compiled, it.audit)).collect()
        };
        all.extend(kernels.into_iter().filter_map(
            |(kernel, compiled, audit): (_, _, Arc<KernelAudit>)| {
                let descriptor = document.settings.launch(&kernel.descriptor).0.into_owned();
                Some(Launched { descriptor, compiled: compiled?, audit, path: path.clone() })
            },
        ));
    }
    Ok(all)
}

impl From<Setback> for Refusal {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::Stopped => Self::Stopped,
            Setback::Errors(cause) | Setback::Failed(cause) => Self::NotCompiled(cause),
        }
    }
}

impl Bench for Repair<'_> {
    fn read(&self, text: &str) -> Result<Vec<Launched>, Refusal> {
        Ok(launched(self.workshop, text, true)?)
    }

    fn audit(&self, text: &str) -> Result<Vec<Launched>, Refusal> {
        Ok(launched(self.workshop, text, false)?)
    }

    fn companions(&self) -> &[(Arc<str>, SourceText)] {
        &self.companions
    }

    fn is_used_elsewhere(&self, kernel: &str) -> bool {
        self.workshop.is_used_elsewhere(kernel)
    }
}
