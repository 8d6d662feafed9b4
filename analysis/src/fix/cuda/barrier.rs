//! Inserts the `__syncthreads()` or `__syncwarp()` that a race lacks.

use std::collections::BTreeSet;
use std::sync::Arc;

use warpsight_syntax::descriptor::OpId;
use warpsight_syntax::source::SourceText;
use warpsight_syntax::{Span, TextEdit};

use super::{Bench, Launched, Refusal, verdict};
use crate::SourceLocation;
use crate::audit::{Code, Race};
use crate::fix::barrier::require_no_hang;
use crate::fix::{Fix, FixKind};

/// How many places are compiled for one race.
const MOST_PLACES: usize = 4;

/// A race by the files and lines of its accesses.
pub(crate) type Pair = BTreeSet<(Arc<str>, u32)>;

/// A file, and its kernels as they are.
#[derive(Clone, Copy)]
pub(crate) struct Mender<'a> {
    pub text: &'a SourceText,
    pub kernels: &'a [Launched],
    pub bench: &'a dyn Bench,
}

/// `line` gives the line that a place is to count as.
pub(crate) fn pair(race: &Race, line: impl Fn(&SourceLocation) -> u32) -> Pair {
    let ends = [&race.first, &race.second].into_iter().filter_map(|it| it.provenance.as_ref());
    ends.map(|it| (it.location.path.clone(), line(&it.location))).collect()
}

fn pairs(kernels: &[Launched], line: impl Fn(&Launched, &SourceLocation) -> u32) -> BTreeSet<Pair> {
    let races = kernels.iter().flat_map(|kernel| {
        let races = kernel.audit.findings.iter().filter_map(|it| it.race());
        races.map(|race| pair(race, |it| line(kernel, it))).collect::<Vec<_>>()
    });
    races.collect()
}

impl Mender<'_> {
    /// `race` is one of `kernel`.
    pub(crate) fn offer(self, kernel: &Launched, race: &Race) -> Result<Fix, Refusal> {
        if race.lacks_wait {
            return Err(Refusal::Barrier(
                "the copy has not been waited for; commit it and wait for it, and then add a barrier",
            ));
        } else if kernel.audit.findings.iter().any(|it| it.code == Code::DivergentBarrier) {
            return Err(Refusal::Barrier("the kernel has a divergent barrier; mend that first"));
        }
        let barriers =
            ["__syncwarp()", "__syncthreads()"].into_iter().skip(usize::from(!race.is_within_warp));
        let mut refusal = Refusal::Barrier(
            "no statement of this file lies between the two accesses; load into a variable, add a barrier, and then store",
        );
        for barrier in barriers {
            for (edit, place) in
                self.places(kernel, race, &format!("{barrier};")).into_iter().take(MOST_PLACES)
            {
                match self.try_edit(kernel, race, &edit) {
                    Ok([before, after]) => {
                        let title =
                            format!("Insert `{barrier}` {place} (races: {before} -> {after})");
                        return Ok(Fix {
                            kind: FixKind::Barrier,
                            title,
                            is_preferred: true,
                            edits: vec![edit],
                        });
                    }
                    Err(Refusal::Stopped) => return Err(Refusal::Stopped),
                    Err(cause) => refusal = cause,
                }
            }
        }
        Err(refusal)
    }

    /// In the function in which the ways to the two accesses part, and in the loops around that.
    fn places(self, kernel: &Launched, race: &Race, statement: &str) -> Vec<(TextEdit, String)> {
        let [first, second] = [&race.first, &race.second].map(|end| {
            let mut lines: Vec<_> = end.provenance.iter().flat_map(|it| it.lines()).collect();
            lines.reverse();
            lines
        });
        let (mut between, mut in_loops) = (Vec::new(), Vec::new());
        for (a, b) in first.into_iter().zip(second) {
            if let Some((earlier, later)) = a.span.zip(b.span).filter(|it| {
                kernel.is_edited(a) && kernel.is_edited(b) && !self.text.is_for_host_too(it.0)
            }) {
                let both = Span::new(earlier.start.min(later.start), earlier.end.max(later.end));
                in_loops.splice(..0, self.text.insertions_in_loops(both, statement));
                if earlier.start < later.start {
                    between = self.text.insertions_between(earlier, later, statement);
                }
            }
            if a != b {
                break;
            }
        }
        let kind = <&str>::from(race.second.kind);
        let between = between.into_iter().map(|it| (it, format!("before the {kind}")));
        let in_loops = in_loops.into_iter().map(|it| (it, "at the end of the loop".to_owned()));
        match race.back_edge {
            Some(_) => in_loops.chain(between).collect(),
            // The compiler may have unrolled the loop that the race goes round.
            None => between.chain(in_loops).collect(),
        }
    }

    /// How many races the file has, and how many the edit leaves.
    fn try_edit(
        self,
        kernel: &Launched,
        race: &Race,
        edit: &TextEdit,
    ) -> Result<[usize; 2], Refusal> {
        if let Some(line) = self.text.conditional_jump(edit.span) {
            return Err(Refusal::ConditionalJump(line));
        }
        let after =
            self.bench.audit(&TextEdit::apply_all(self.text.text(), std::slice::from_ref(edit)))?;
        let line =
            self.text.line_of(edit.span.start) + u32::from(edit.text.starts_with(['\r', '\n']));
        let added = u32::from(edit.text.contains('\n'));
        let moved = |kernel: &Launched, it: &SourceLocation| {
            it.line + if kernel.is_edited(it) && it.line >= line { added } else { 0 }
        };
        for fixed in &after {
            let is_new = |op: OpId| {
                let place = || fixed.compiled.source_of(op);
                fixed.descriptor.barrier(op).is_some()
                    && place().is_some_and(|it| fixed.is_edited(&it) && it.line == line)
            };
            if !fixed.descriptor.ops.indices().any(is_new) {
                continue;
            }
            fixed.require_known_block()?;
            // Another pointer may lead to the same element, unless the compiler has seen that none does.
            let reads_constant = |op| fixed.compiled.is_read_only(op);
            require_no_hang(&fixed.descriptor, fixed.audit.target, is_new, reads_constant)
                .map_err(Refusal::Barrier)?;
        }
        let (present, left) = (pairs(self.kernels, moved), pairs(&after, |_, it| it.line));
        if left.contains(&pair(race, |it| moved(kernel, it))) || !left.is_subset(&present) {
            return Err(Refusal::Barrier("one barrier does not part the two accesses"));
        }
        verdict::require_no_new_warning(self.kernels, &after)?;
        Ok([present.len(), left.len()])
    }
}
