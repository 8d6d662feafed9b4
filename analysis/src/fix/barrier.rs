//! Inserts the barrier that a race lacks, where every thread reaches it.

use std::collections::BTreeSet;

use warpsight_syntax::descriptor::{BarrierScope, CallEffect, KernelDescriptor, OpId, OpKind};
use warpsight_syntax::{Span, TextEdit};

use super::{Draft, Fix, FixKind, Medium, Offer, edits_between};
use crate::audit::races::Nesting;
use crate::audit::{self, Code, KernelAudit, Race};
use crate::engine::term::{TermId, Traits};
use crate::engine::trace::{Event, Guard, Purpose, Trace};

/// How many places are tried for one race.
const MOST_PLACES: usize = 4;

/// A race by the positions of its accesses in the audit, which a new line does not change.
type Pair = [Option<usize>; 2];

#[derive(Clone, Copy)]
enum Place {
    Above(OpId),
    AtEndOf(OpId),
}

/// One for each race whose later access is `op`. `audit` is that of the draft.
pub(crate) fn offer(draft: &Draft<'_>, audit: &KernelAudit, op: OpId) -> Offer {
    draft.require_no_errors()?;
    if audit.findings.iter().any(|it| it.code == Code::DivergentBarrier) {
        return Err("the kernel has a divergent barrier".into());
    }
    let (mut fixes, mut refusal) = (Vec::new(), String::new());
    for race in audit.findings.iter().filter_map(|it| it.race()).filter(|it| it.second.op == op) {
        match mend(draft, audit, race) {
            Ok(fix) => fixes.extend(Some(fix).filter(|it| !fixes.contains(it))),
            Err(reason) => refusal = reason.into(),
        }
    }
    if fixes.is_empty() { Err(refusal) } else { Ok(fixes) }
}

fn mend(draft: &Draft<'_>, audit: &KernelAudit, race: &Race) -> Result<Fix, &'static str> {
    const WAIT: &str = "async_wait \"copies\"";
    let spellings: &[&[&str]] = match (race.lacks_wait, race.is_within_warp) {
        (true, _) => &[&[WAIT], &[WAIT, "barrier"]],
        (false, true) => &[&["barrier.warp"], &["barrier"]],
        (false, false) => &[&["barrier"]],
    };
    let (before, own) = (pairs(audit), pair(audit, race));
    let mut refusal = "no line lies between the two accesses";
    for place in places(draft.descriptor(), race).into_iter().take(MOST_PLACES) {
        for lines in spellings {
            let Some(edit) = insertion(draft, place, lines) else { continue };
            let written = Span::new(edit.span.start, edit.span.start + edit.text.len());
            let Some(fixed) = draft.edited(vec![edit]) else { continue };
            match races_left(&fixed, written) {
                Ok(after) if !after.contains(&own) && after.is_subset(&before) => {
                    let what = lines.iter().filter_map(|it| it.split(' ').next());
                    let what = what.map(|it| format!("`{it}`")).collect::<Vec<_>>().join(" and ");
                    let place = match place {
                        Place::Above(_) => format!("before the {}", <&str>::from(race.second.kind)),
                        Place::AtEndOf(_) => "at the end of the loop".into(),
                    };
                    let title = format!(
                        "Insert {what} {place} (races: {} -> {})",
                        before.len(),
                        after.len()
                    );
                    let edits = edits_between(&draft.text, &fixed.text);
                    return Ok(Fix { kind: FixKind::Barrier, title, is_preferred: false, edits });
                }
                Ok(_) => refusal = "one barrier does not part the two accesses",
                Err(reason) => refusal = reason,
            }
        }
    }
    Err(refusal)
}

/// Those that run least often come first.
fn places(descriptor: &KernelDescriptor, race: &Race) -> Vec<Place> {
    let nesting = Nesting::new(descriptor);
    let (first, second) = (race.first.op, race.second.op);
    let is_common = |op: OpId| match race.back_edge {
        Some(edge) => op == edge,
        None => op == first || nesting.around(first).any(|it| it == op),
    };
    let own =
        std::iter::once(second).chain(nesting.around(second)).take_while(|&it| !is_common(it));
    let mut places: Vec<_> =
        own.map(Place::Above).chain(race.back_edge.map(Place::AtEndOf)).collect();
    places.reverse();
    places
}

fn insertion(draft: &Draft<'_>, place: Place, lines: &[&str]) -> Option<TextEdit> {
    let spans = &draft.kernel.source_map.ops;
    match place {
        Place::Above(op) => {
            let lines: Vec<String> = lines.iter().map(|&it| it.into()).collect();
            draft.insert_above(draft.statement_at(spans[op]), &lines)
        }
        Place::AtEndOf(op) => {
            let (header, statements) = (spans[op].start, &draft.kernel.source_map.statements);
            // A brace that is out of line is not found, and the other places are tried.
            let brace = [draft.newline(), draft.indentation(header), "}"].concat();
            let start = header + draft.text[header..].find(&brace)? + draft.newline().len();
            let body =
                statements.iter().filter(|it| (draft.line_end(header)..start).contains(&it.start));
            let indentation = draft.indentation(body.min()?.start);
            let text = lines.iter().flat_map(|line| [indentation, line, draft.newline()]);
            Some(TextEdit::insertion(start, text.collect::<String>()))
        }
    }
}

/// Or why the barrier in `written` might hang the block.
fn races_left(fixed: &Draft<'_>, written: Span) -> Result<BTreeSet<Pair>, &'static str> {
    let is_new = |op| written.contains(fixed.kernel.source_map.ops[op]);
    let descriptor = fixed.descriptor();
    let written: Vec<_> =
        descriptor.ops.iter().filter_map(|it| it.kind.written_binding()).collect();
    // A fence may be there to see what another kernel writes.
    let reads_constant = |op: OpId| {
        !written.contains(&descriptor.ops[op].kind.accesses()[0].binding)
            && !descriptor.barriers.values().any(|it| it.is_fence())
    };
    require_no_hang(descriptor, fixed.target, is_new, reads_constant)?;
    Ok(pairs(&audit::unworded(&fixed.launched(), fixed.target)))
}

/// A new barrier must not hang the block in any launch, so the kernel is traced without its grid and
/// the values of its parameters. `reads_constant` is for a load whose element no one changes.
pub(super) fn require_no_hang(
    kernel: &KernelDescriptor,
    target: crate::Target,
    is_new: impl Fn(OpId) -> bool,
    reads_constant: impl Fn(OpId) -> bool,
) -> Result<(), &'static str> {
    let mut open = kernel.clone();
    open.parameters.iter_mut().for_each(|it| it.value = None);
    open.dispatch.grid = None;
    let trace = Trace::new(&open, target.warp_size, Purpose::default());
    let is_common = |data: TermId| {
        trace.block_wide_loads(&open, data).is_some_and(|it| it.into_iter().all(&reads_constant))
    };
    let may_part = |guard: &Guard, traits: Traits| {
        guard.has(&trace.terms, traits)
            || guard.parts().any(|it| trace.terms.has(it, Traits::DATA) && !is_common(it))
    };
    for event in &trace.timeline {
        let is_safe = match event {
            Event::Signal { op, guard, .. } => match (open.barrier(*op), &open.ops[*op].kind) {
                (Some(barrier), _) if is_new(*op) => {
                    let parting = if barrier.scope == BarrierScope::Warp {
                        Traits::VARYING
                    } else {
                        Traits::THREADED
                    };
                    if may_part(guard, parting | Traits::GUESSED) {
                        return Err(
                            "not every thread is sure to reach a barrier between the two accesses",
                        );
                    }
                    true
                }
                (Some(barrier), _) => {
                    // One that some threads might leave out is harmless if none does.
                    let is_for_all = barrier.joins_block()
                        && !may_part(guard, Traits::THREADED | Traits::GUESSED);
                    is_for_all
                        || barrier.needs_every_thread()
                        || barrier.scope == BarrierScope::Warp
                }
                (None, OpKind::Call(callee, _)) => callee.effect() != CallEffect::Unknown,
                _ => true,
            },
            // It may spin on a flag.
            Event::Loop { guard, .. } => {
                let data = |it: TermId| trace.terms.has(it, Traits::DATA);
                let parts = trace.terms.reachable_from(&guard.conditions, data).into_iter();
                parts.filter(|&it| trace.terms[it].node.symbol().is_some()).all(is_common)
            }
            _ => true,
        };
        if !is_safe {
            return Err(
                "threads may wait for one another in other ways, and a new barrier could hang them",
            );
        }
    }
    Ok(())
}

fn pair(audit: &KernelAudit, race: &Race) -> Pair {
    let mut pair =
        [race.first.op, race.second.op].map(|op| audit.accesses.iter().position(|it| it.op == op));
    pair.sort();
    pair
}

fn pairs(audit: &KernelAudit) -> BTreeSet<Pair> {
    audit.findings.iter().filter_map(|it| Some(pair(audit, it.race()?))).collect()
}
