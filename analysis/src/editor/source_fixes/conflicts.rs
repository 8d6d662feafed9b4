//! Gathers a file's bank conflicts by the array that a fix would change.

use warpsight_syntax::Span;
use warpsight_syntax::source::has_word;

use super::Repair;
use crate::audit::advice::Advice;
use crate::audit::{Code, Finding};
use crate::fix::cuda::{Launched, Refusal};

/// An array's name, and how often that stands before its declaration. Edits change neither.
pub(super) type Identity = (String, Option<usize>);

/// Those on one array.
pub(super) struct Conflicts {
    pub name: String,
    pub identity: Identity,
    /// Where its declarator starts.
    pub declaration: Result<usize, Refusal>,
    pub places: Vec<Span>,
    /// Why there is no fix, if every finding tells that without a compile.
    pub hopeless: Option<Refusal>,
}

impl Repair<'_> {
    /// In the order of the text. Those in other files of the user's have no places.
    pub(super) fn conflicts(&self) -> Vec<Conflicts> {
        let mut all: Vec<Conflicts> = Vec::new();
        for kernel in &self.kernels {
            for found in kernel.shown(Code::BankConflict).filter_map(|it| self.conflict(kernel, it))
            {
                match all.iter_mut().find(|it| it.identity == found.identity) {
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
        let (id, compiled) = (finding.binding?, &kernel.compiled);
        let lines = finding.provenance.as_ref()?.lines().filter(|it| kernel.is_edited(it));
        let mut spans = lines.filter_map(|it| it.span).peekable();
        let places = Vec::from_iter(spans.peek().copied());
        let is_library = compiled.is_in_library(&finding.provenance.as_ref()?.location);
        (!places.is_empty() || !is_library).then_some(())?;
        let buffer = &compiled.descriptor().bindings[id];
        let pointer = spans
            .filter(|_| buffer.rows.is_none())
            .find_map(|it| self.text.pointer_in(it, &buffer.name));
        let name = pointer.map_or(&*buffer.name, |it| self.text.slice(it)).to_owned();
        let declaration = match (pointer, compiled.array(&name)) {
            (Some(pointer), _) => Ok(pointer.start),
            (_, Some((location, array))) if kernel.is_edited(&location) => {
                Ok(array.declarator.start)
            }
            (_, Some((location, _))) => Err(Refusal::Elsewhere(location)),
            (_, None) if has_word(&name, "or") => Err(Refusal::SeveralArrays),
            (_, None) => Err(Refusal::Undeclared),
        };
        let hopeless = match finding.advice {
            Some(Advice::CombineLanes) => Some(Refusal::OneWord),
            Some(Advice::InLibrary) => Some(Refusal::InLibrary),
            _ if !compiled.plausible_blocks.is_empty() => {
                Some(Refusal::GuessedBlock(kernel.descriptor.name.clone()))
            }
            Some(Advice::NoLayout) => Some(Refusal::NoGain),
            _ => None,
        };
        let identity =
            (name.clone(), declaration.as_ref().ok().map(|&it| self.text.count_before(&name, it)));
        Some(Conflicts { name, identity, declaration, places, hopeless })
    }
}
