//! Fixes in CUDA source: a barrier (`barrier`), and layouts, which the compiler checks twice.
//!
//! 1. A *probe* is a copy of the file in which each subscript that the fix would move asks an
//!    instruction of our own for its place (`probe`). Its PTX shows every access that hangs on each
//!    subscript, through any pointer, reference or call, and `proof` holds them to the row or the
//!    element that was named. The probe also reports sizes and pitches as the compiler sees them.
//! 2. With those, the layout search finds the changes that suit every kernel (`plans`). Each is
//!    written (`spelling`), compiled and audited, and offered only if that is better (`verdict`).

pub(crate) mod barrier;
mod manner;
mod plans;
mod probe;
mod proof;
mod refusal;
mod room;
mod spelling;
mod verdict;

use std::sync::Arc;

use warpsight_syntax::descriptor::{BindingId, KernelDescriptor};
use warpsight_syntax::reading::{Compiled, SourceLocation};
use warpsight_syntax::source::{
    Doubt, Reach, SharedArray, SourceText, deciding_conditional, words,
};
use warpsight_syntax::{Span, TextEdit};

use super::layout::{self, Family, Forecast, Waste};
use super::{Fix, FixKind, edits_between};
use crate::audit::{Code, Finding, KernelAudit};
use manner::Manner;
use proof::Sizes;
pub(crate) use refusal::Refusal;
use room::Room;
use spelling::Speller;

/// How many changes of one manner are compiled.
const TRIALS: usize = 4;

/// One instance of a kernel, in one launch.
pub(crate) struct Launched {
    pub descriptor: KernelDescriptor,
    pub compiled: Arc<Compiled>,
    pub audit: Arc<KernelAudit>,
    /// That of the file that is edited, as this kernel's PTX records it.
    pub path: Option<Arc<str>>,
}

impl Launched {
    /// Whether a place is in the file that is edited.
    pub(crate) fn is_edited(&self, place: &SourceLocation) -> bool {
        Some(&place.path) == self.path.as_ref()
    }

    /// A proof holds only for the block that was audited, so that has to be the one that runs.
    fn require_known_block(&self) -> Result<(), Refusal> {
        let name = || self.descriptor.name.clone();
        if !self.compiled.plausible_blocks.is_empty() {
            return Err(Refusal::GuessedBlock(name()));
        }
        self.compiled
            .overruled_block()
            .map_or(Ok(()), |it| Err(Refusal::OverruledBlock(name(), it)))
    }

    /// Its findings of one kind that no comment allows.
    pub(crate) fn shown(&self, code: Code) -> impl Iterator<Item = &Finding> {
        let own = self.audit.findings.iter().filter(move |it| it.code == code);
        own.filter(move |it| !it.ends().any(|(_, end)| self.compiled.allows(code.into(), end)))
    }
}

/// Compiles other texts in place of the file. The kernels come in the same order each time.
pub(crate) trait Bench {
    /// With empty audits.
    fn read(&self, text: &str) -> Result<Vec<Launched>, Refusal>;

    fn audit(&self, text: &str) -> Result<Vec<Launched>, Refusal>;

    /// The user's other files that are compiled along with this one, each with its path.
    fn companions(&self) -> &[(Arc<str>, SourceText)];

    /// Whether another of the project's files names the kernel, and has none of its own by that name.
    fn is_used_elsewhere(&self, kernel: &str) -> bool;
}

/// A fix that has passed, and the kernels as it leaves them.
pub(crate) struct Checked {
    pub fix: Fix,
    pub after: Vec<Launched>,
}

/// An array, and all that its fixes are judged by.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub text: &'a SourceText,
    pub array: &'a SharedArray,
    pub kernels: &'a [Launched],
    pub bench: &'a dyn Bench,
}

/// A kernel that uses the array.
struct User<'a> {
    /// Among all the kernels.
    position: usize,
    kernel: &'a Launched,
    binding: BindingId,
    /// Of that buffer alone.
    audit: KernelAudit,
    sizes: Sizes,
    /// The bytes that it will have before any pad. Those of a run-time size are nominal.
    bytes: u64,
    /// What a pad has to add a multiple of.
    step: u64,
    forecast: Forecast,
}

impl Subject<'_> {
    fn name(&self) -> &str {
        self.text.slice(self.array.name)
    }

    /// That no `#if` picks what the names in these spans mean.
    fn require_one_meaning(
        self,
        spans: impl Iterator<Item = (Span, Reach)>,
    ) -> Result<(), Refusal> {
        let companions = self.bench.companions();
        let files: Vec<_> = companions.iter().map(|it| &it.1).chain([self.text]).collect();
        let names =
            spans.flat_map(|(span, reach)| words(self.text.slice(span)).map(move |it| (it, reach)));
        deciding_conditional(&files, names.collect()).map_or(Ok(()), |(file, line)| {
            Err(match companions.get(file) {
                Some((path, _)) => {
                    Refusal::ConditionalElsewhere(SourceLocation::new(path.clone(), line, 0))
                }
                None => Refusal::Doubt(Doubt::Conditional(line)),
            })
        })
    }

    /// The preferred one first. Once one leaves nothing to wish for, no more are compiled.
    pub(crate) fn offer(self) -> Result<Vec<Checked>, Refusal> {
        self.require_one_meaning(self.array.callees.iter().copied())?;
        let (mut found, mut refusals) = (Vec::new(), Vec::new());
        let mut prover = proof::Probes::new(self);
        for manner in Manner::all(self) {
            match self.best(&manner, &mut prover) {
                Ok(best) => found.push(best),
                Err(Refusal::Stopped) => return Err(Refusal::Stopped),
                // Whatever is wrong with it, it is likely to be no pitch at all.
                Err(_) if matches!(manner, Manner::Pitch(_)) && !refusals.is_empty() => {}
                Err(refusal) => refusals.push(refusal),
            }
            if found.last().is_some_and(|(gain, _)| gain.is_perfect()) {
                break;
            }
        }
        found.sort_by(|a, b| {
            a.0.rank().partial_cmp(&b.0.rank()).unwrap_or(std::cmp::Ordering::Equal)
        });
        let cures = found.iter().filter(|it| it.0.after.ways == 1).count();
        found.truncate(cures.max(1));
        let Some((_, first)) = found.first_mut() else {
            return Err(refusals.into_iter().min_by_key(Refusal::rank).unwrap_or(Refusal::NoGain));
        };
        first.fix.is_preferred = true;
        Ok(found.into_iter().map(|it| it.1).collect())
    }

    fn best(
        self,
        manner: &Manner,
        probes: &mut proof::Probes<'_>,
    ) -> Result<(verdict::Gain, Checked), Refusal> {
        manner.suits(self)?;
        let proved = probes.prove(manner)?;
        let room = &Room::new(self, &proved, manner.family())?;
        let is_rounded = matches!((room, manner.family()), (Room::Launches(_), Family::Swizzles));
        let (speller, users) = (
            Speller { subject: self, manner, room },
            proved.into_iter().map(|it| self.user(it, is_rounded)),
        );
        let users: Vec<User<'_>> = users.collect::<Result<_, _>>()?;
        let (mut best, mut refusal) = (None::<(verdict::Gain, Checked)>, None);
        for (change, may_cure) in plans::changes(manner, &users).into_iter().take(TRIALS) {
            // The forecast is of a sample, and so may promise too much.
            if best.as_ref().is_some_and(|it| it.0.after.ways == 1 || !may_cure) {
                break;
            }
            let (mut edits, action) = speller.spell(change, &users)?;
            edits.sort_by_key(|it| it.span);
            let text = TextEdit::apply_all(self.text.text(), &edits);
            let judged = self.bench.audit(&text).and_then(|after| {
                Ok((verdict::judge(self.kernels, &after, &users, (manner, change))?, after))
            });
            match judged {
                Ok((gain, after)) => {
                    let (title, edits) =
                        (gain.title(&action), edits_between(self.text.text(), &text));
                    let fix = Fix { kind: FixKind::Layout, title, is_preferred: false, edits };
                    if best.as_ref().is_none_or(|it| gain.rank() < it.0.rank()) {
                        best = Some((gain, Checked { fix, after }));
                    }
                }
                Err(cause @ (Refusal::Stopped | Refusal::NotCompiled(_))) => return Err(cause),
                Err(cause) => refusal = refusal.or(Some(cause)),
            }
        }
        best.ok_or(refusal.unwrap_or(Refusal::NoGain))
    }
}

impl<'a> Subject<'a> {
    /// If it `is_rounded`, its launches will ask for whole runs of any swizzle.
    fn user(self, proved: proof::Proved, is_rounded: bool) -> Result<User<'a>, Refusal> {
        let proof::Proved { position, binding, sizes } = proved;
        let kernel = &self.kernels[position];
        let audit = layout::of_buffer(&kernel.audit, binding);
        if audit
            .findings
            .iter()
            .any(|it| matches!(it.code, Code::OutOfBounds | Code::MisalignedVector))
        {
            return Err(Refusal::Faulty);
        }
        let mut sized = kernel.descriptor.clone();
        let bytes = sized.bindings[binding].rows.unwrap_or(layout::NOMINAL_BYTES);
        let bytes = if is_rounded { bytes.next_multiple_of(room::LONGEST_RUN) } else { bytes };
        sized.bindings[binding].rows = Some(bytes);
        let (step, forecast) =
            (room::step_of_growth(kernel, binding), Forecast::new(sized, binding, &audit));
        Ok(User { position, kernel, binding, audit, sizes, bytes, step, forecast })
    }
}

impl User<'_> {
    fn waste(&self) -> Waste {
        Waste::of(&self.audit)
    }
}
