//! The fixes of a CUDA file: which of its findings share one, and applying all of them.

use std::sync::Arc;

use warpsight_syntax::descriptor::Space;
use warpsight_syntax::source::{Language, SourceText};
use warpsight_syntax::{Span, TextEdit};

use crate::audit::advice::Advice;
use crate::audit::{Code, Finding, KernelAudit};
use crate::fix::cuda::{Bench, Checked, Launched, Refusal, Subject};
use crate::{Document, Fix};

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

    /// Whether a file that is compiled along with this one has the word.
    fn is_taken(&self, word: &str) -> bool;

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
    /// The first finding of each cause that got no fix, in `text`, and why.
    pub declined: Vec<(Span, String)>,
}

/// A file and its kernels, as far as it has been fixed.
pub struct Repair<'a> {
    workshop: &'a dyn Workshop,
    text: SourceText,
    kernels: Vec<Launched>,
}

/// The conflicts on one array.
struct Conflicts {
    name: String,
    /// Where its declarator starts.
    declaration: Result<usize, Refusal>,
    places: Vec<Span>,
    /// Why there is no fix, if every finding tells that without a compile.
    hopeless: Option<Refusal>,
}

impl Repaired {
    /// Those that make it of the text that it was.
    pub fn edits(&self, old: &str) -> Vec<TextEdit> {
        crate::fix::edits_between(old, &self.text)
    }
}

impl<'a> Repair<'a> {
    /// The findings that it has remedies for.
    pub const CODES: [Code; 1] = [Code::BankConflict];

    pub fn new(workshop: &'a dyn Workshop, text: &str) -> Result<Self, Setback> {
        let kernels = launched(workshop, text, false)?;
        Ok(Self { workshop, text: SourceText::new(Language::Cuda, text), kernels })
    }

    /// Each is checked when it is asked for, against the text as it is.
    pub fn remedies(&self) -> impl Iterator<Item = Remedy> {
        self.conflicts().into_iter().map(|it| {
            let fixes = self.offer(&it).map(|all| all.into_iter().map(|it| it.fix).collect());
            it.remedy(fixes)
        })
    }

    /// Applies the preferred fix of each array in turn, each checked with the earlier ones in place.
    pub fn fix_all(mut self) -> Repaired {
        let (mut titles, mut refusals) = (Vec::new(), Vec::<Option<Refusal>>::new());
        let mut answered = Vec::new();
        // An edit moves a declaration, but keeps the order of all of them.
        let identity = |text: &SourceText, it: &Conflicts| {
            let namesakes = |&offset: &usize| text.count_before(&it.name, offset);
            (it.name.clone(), it.declaration.as_ref().ok().map(namesakes))
        };
        while let Some(next) =
            self.conflicts().into_iter().find(|it| !answered.contains(&identity(&self.text, it)))
            && titles.len() < MOST_FIXES
            && self.workshop.is_wanted()
        {
            answered.push(identity(&self.text, &next));
            let offer = self.offer(&next).map(|mut all| all.swap_remove(0));
            refusals.push(offer.as_ref().err().cloned());
            if let Ok(Checked { fix, after }) = offer {
                let text = TextEdit::apply_all(self.text.text(), &fix.edits);
                (self.text, self.kernels) = (SourceText::new(Language::Cuda, text), after);
                titles.push(fix.title);
            }
        }
        let left = self.conflicts().into_iter().filter_map(|it| {
            let position = answered.iter().position(|own| *own == identity(&self.text, &it))?;
            Some((*it.places.first()?, refusals[position].as_ref()?.text(&it.name)))
        });
        Repaired { declined: left.collect(), text: self.text.text().to_string(), titles }
    }

    fn offer(&self, conflicts: &Conflicts) -> Result<Vec<Checked>, Refusal> {
        conflicts.hopeless.clone().map_or(Ok(()), Err)?;
        let array =
            &self.text.shared_array(conflicts.declaration.clone()?).map_err(Refusal::Doubt)?;
        Subject { text: &self.text, array, kernels: &self.kernels, bench: self }.offer()
    }

    /// Those that show in this file, in the order of the text.
    fn conflicts(&self) -> Vec<Conflicts> {
        let mut all: Vec<Conflicts> = Vec::new();
        for kernel in &self.kernels {
            let is_shown = |it: &&Finding| {
                it.code == Code::BankConflict
                    && !kernel.compiled.allows(it.code.into(), it.provenance.as_ref())
            };
            for found in kernel
                .audit
                .findings
                .iter()
                .filter(is_shown)
                .filter_map(|it| self.conflict(kernel, it))
            {
                match all
                    .iter_mut()
                    .find(|it| (&it.name, &it.declaration) == (&found.name, &found.declaration))
                {
                    Some(known) => {
                        known.places.extend(found.places);
                        known.hopeless = found.hopeless.and(known.hopeless.take());
                    }
                    None => all.push(found),
                }
            }
        }
        for Conflicts { name, declaration, places, .. } in &mut all {
            places.sort_unstable();
            places.dedup();
            places.extend(declaration.as_ref().map(|&it| Span::new(it, it + name.len())));
        }
        all.sort_by_key(|it| it.places.first().copied());
        all
    }

    fn conflict(&self, kernel: &Launched, finding: &Finding) -> Option<Conflicts> {
        let is_own = |path: &Arc<str>| Some(path) == kernel.path.as_ref();
        let id =
            finding.binding.filter(|&it| kernel.descriptor.bindings[it].space == Space::Shared)?;
        let lines = finding.provenance.as_ref()?.lines().filter(|it| is_own(&it.path));
        let mut spans = lines.filter_map(|it| it.span).peekable();
        let place = *spans.peek()?;
        let mut name = kernel.descriptor.bindings[id].name.clone();
        let is_dynamic = kernel.compiled.descriptor().bindings[id].rows.is_none();
        let pointer = spans.filter(|_| is_dynamic).find_map(|it| self.text.pointer_in(it, &name));
        let declaration = match (pointer, kernel.compiled.array(&name)) {
            (Some(pointer), _) => {
                name = self.text.slice(pointer).into();
                Ok(pointer.start)
            }
            (_, Some((location, array))) if is_own(&location.path) => Ok(array.declarator.start),
            (_, Some((location, _))) => Err(Refusal::Elsewhere(location)),
            (_, None) if warpsight_syntax::source::has_word(&name, "or") => {
                Err(Refusal::SeveralArrays)
            }
            (_, None) => Err(Refusal::Undeclared),
        };
        let hopeless = match finding.advice {
            Some(Advice::CombineLanes) => Some(Refusal::OneWord),
            Some(Advice::InLibrary) => Some(Refusal::InLibrary),
            _ if !kernel.compiled.plausible_blocks.is_empty() => {
                Some(Refusal::GuessedBlock(kernel.descriptor.name.clone()))
            }
            Some(Advice::NoLayout) => Some(Refusal::NoGain),
            _ => None,
        };
        Some(Conflicts { name, declaration, places: vec![place], hopeless })
    }
}

impl Conflicts {
    fn remedy(self, fixes: Result<Vec<Fix>, Refusal>) -> Remedy {
        Remedy {
            code: Code::BankConflict,
            fixes: fixes.map_err(|it| it.text(&self.name)),
            places: self.places,
        }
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

    fn is_taken(&self, word: &str) -> bool {
        self.workshop.is_taken(word)
    }

    fn is_used_elsewhere(&self, kernel: &str) -> bool {
        self.workshop.is_used_elsewhere(kernel)
    }
}
