//! Whether two threads that store to one byte store the same.

use std::ops::Range;
use std::rc::Rc;

use warpsight_syntax::descriptor::{BinaryOp, BindingId, OpKind, Space, UnaryOp, ValueId};

use super::Kernel;
use super::replay::{Run, Script, Touch};
use crate::engine::moment::{Column, Moment};
use crate::engine::term::{TermId, Traits};
use crate::engine::trace::Event;

/// How many ops are followed back from a stored value to a load.
const DEEPEST: usize = 8;

/// Where one of a store's values comes from.
enum Source {
    Computed(Rc<Column>),
    /// The element at this index of a buffer that the host fills, or one-to-one arithmetic on it.
    Loaded {
        binding: BindingId,
        index: Rc<Column>,
        is_unchanged: bool,
    },
    Unknown,
}

/// What one store writes.
pub(super) struct Content {
    /// Each with the term of its column.
    parts: Vec<(Source, Option<TermId>)>,
    part_bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// In every launch, and in the iterations that were left out too.
    Same,
    Unsure,
    Different,
}

impl Content {
    pub(super) fn of(script: &Script<'_, '_>, moment: &mut Moment<'_>, touch: &Touch<'_>) -> Self {
        let (descriptor, manner) = (script.kernel.descriptor, touch.footprint.manner);
        touch.values.iter().for_each(|&(symbol, value)| moment.set(symbol, value));
        let parts = match &descriptor.ops[touch.op].kind {
            OpKind::AsyncCopy { source, .. }
                if descriptor.bindings[source.binding].space != Space::Shared =>
            {
                vec![loaded(
                    script,
                    moment,
                    touch,
                    source.binding,
                    touch.site.places[1].index,
                    true,
                )]
            }
            OpKind::Store(access, values) if !manner.is_fill && !manner.is_collective => {
                let is_computable = access.ty.scalar().is_some_and(|it| it.is_computable());
                let part = |(&value, &term)| match moment.terms.has(term, Traits::DATA)
                    || !is_computable
                {
                    true => origin(script, moment, touch, value).unwrap_or((Source::Unknown, None)),
                    false => (Source::Computed(moment.column(term)), Some(term)),
                };
                values.iter().zip(&touch.site.watched).map(part).collect()
            }
            _ => vec![(Source::Unknown, None)],
        };
        Self { part_bytes: (manner.bytes as usize / parts.len()).max(1), parts }
    }
}

fn loaded(
    script: &Script<'_, '_>,
    moment: &mut Moment<'_>,
    touch: &Touch<'_>,
    binding: BindingId,
    index: TermId,
    is_unchanged: bool,
) -> (Source, Option<TermId>) {
    let Kernel { descriptor, trace, .. } = script.kernel;
    // The kernel may have given the elements one value itself.
    let fills = |event: &Event| matches!(event, Event::Access { op, .. } if descriptor.ops[*op].kind.written_binding() == Some(binding));
    moment.steps += touch.event as u64 / 16;
    match descriptor.bindings[binding].space {
        Space::Shared | Space::Scratch => (Source::Unknown, None),
        _ if trace.timeline[..touch.event].iter().any(fills) => (Source::Unknown, None),
        _ => (Source::Loaded { binding, index: moment.column(index), is_unchanged }, Some(index)),
    }
}

/// Follows `value` back to a load, through ops that keep different inputs different.
fn origin(
    script: &Script<'_, '_>,
    moment: &mut Moment<'_>,
    touch: &Touch<'_>,
    mut value: ValueId,
) -> Option<(Source, Option<TermId>)> {
    use BinaryOp::{Add, Multiply, Subtract};
    let (descriptor, trace, mut is_unchanged) =
        (script.kernel.descriptor, script.kernel.trace, true);
    let is_factor = |value| descriptor.literal(value).is_some_and(|it| it != 0);
    for _ in 0..DEEPEST {
        let op = descriptor.values[value].op;
        let source = match descriptor.ops[op].kind {
            OpKind::Copy(source) | OpKind::Bitcast(source) => {
                value = source;
                continue;
            }
            OpKind::Cast(source)
                if descriptor.values[source].ty.bytes() <= descriptor.values[value].ty.bytes() =>
            {
                source
            }
            OpKind::Unary(UnaryOp::Negate | UnaryOp::BitNot, source) => source,
            OpKind::Binary(Add | Subtract | Multiply, a, b) if is_factor(b) => a,
            OpKind::Binary(Add | Subtract | Multiply, a, b) if is_factor(a) => b,
            OpKind::Load(ref access) => {
                moment.steps += touch.event as u64 / 64;
                let site =
                    trace.timeline[..touch.event].iter().rev().find_map(|event| match *event {
                        Event::Access { op: own, site } if own == op => {
                            Some(&trace.sites[&op][site])
                        }
                        _ => None,
                    })?;
                is_unchanged &= descriptor.ops[op].results.len() == 1;
                return Some(loaded(
                    script,
                    moment,
                    touch,
                    access.binding,
                    site.places[0].index,
                    is_unchanged,
                ));
            }
            _ => return None,
        };
        (value, is_unchanged) = (source, false);
    }
    None
}

/// One thread's store.
pub(super) struct Stored<'a> {
    pub touch: &'a Touch<'a>,
    pub content: &'a Content,
    pub thread: usize,
}

/// Over `bytes`, which both write.
pub(super) fn compare(
    script: &Script<'_, '_>,
    run: &Run<'_>,
    a: &Stored<'_>,
    b: &Stored<'_>,
    bytes: Range<usize>,
) -> Likeness {
    let terms = &script.kernel.trace.terms;
    // Whether a term has no values but those that the run has seen.
    let is_firm = |term| terms.is_settled(term) || !run.has_gaps && !script.is_open(term);
    let [own, other] = [a, b].map(|it| it.touch.footprint.bytes(it.thread));
    let is_one_access = a.touch.start.ticks == b.touch.start.ticks;
    let likeness = |byte: usize| {
        let [(first, x), (second, y)] = [(a, &own), (b, &other)].map(|(it, bytes)| {
            let offset = byte - bytes.start;
            (it.content.parts.get(offset / it.content.part_bytes), offset % it.content.part_bytes)
        });
        let (Some((first, Some(first_term))), Some((second, Some(second_term)))) = (first, second)
        else {
            return Likeness::Unsure;
        };
        let at = |column: &Column, it: &Stored<'_>| {
            (!column.unknown.contains(it.thread)).then(|| column.at(it.thread))
        };
        let is_same = match (first, second) {
            (Source::Computed(p), Source::Computed(q)) => {
                at(p, a).zip(at(q, b)).map(|(p, q)| (p >> (8 * x)) as u8 == (q >> (8 * y)) as u8)
            }
            (
                Source::Loaded { binding, index: p, is_unchanged },
                Source::Loaded { binding: from, index: q, is_unchanged: is_too },
            ) => match at(p, a).zip(at(q, b)) {
                // Two wide copies that are out of step may still agree.
                _ if own != other => None,
                Some((p, q)) if p != q || binding != from => Some(false),
                Some(_) if is_one_access || *is_unchanged && *is_too => Some(true),
                _ => None,
            },
            (Source::Computed(p), Source::Loaded { .. }) => at(p, a).map(|_| false),
            (Source::Loaded { .. }, Source::Computed(q)) => at(q, b).map(|_| false),
            _ => None,
        };
        let holds_always = is_firm(*first_term) && is_firm(*second_term)
            || is_one_access
                && x == y
                && first_term == second_term
                && !terms.has(*first_term, Traits::THREADED);
        match is_same {
            Some(false) => Likeness::Different,
            Some(true) if holds_always => Likeness::Same,
            _ => Likeness::Unsure,
        }
    };
    bytes.map(likeness).max().unwrap_or(Likeness::Same)
}
