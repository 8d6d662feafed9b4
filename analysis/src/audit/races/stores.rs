//! What a load gives, going by the last store to its buffer. Shared memory is no input: a counter
//! that has just been cleared is 0, whatever the data.

use warpsight_syntax::descriptor::{AtomicOp, OpId, OpKind, Space};

use super::Kernel;
use super::replay::Touch;
use crate::engine::term::Traits;
use crate::engine::trace::{Event, Site};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holding {
    /// What the host put there, or what was made of that.
    Data,
    /// What atomics have added up, which may be no more than one for each thread.
    Count,
    Argument,
    Number(u64),
    Unclear,
}

/// The last time that an op ran before an access.
#[derive(Clone, Copy)]
pub(super) struct Load<'a> {
    pub site: &'a Site,
    /// The position in the timeline of the store that it reads, if the kernel made one.
    pub store: Option<usize>,
    holding: Holding,
    /// That of the store, if it is of one whole element.
    index: Option<u64>,
}

impl<'a> Load<'a> {
    pub(super) fn before(kernel: &Kernel<'a>, op: OpId, touch: &Touch<'_>) -> Option<Self> {
        let Kernel { descriptor, trace, .. } = *kernel;
        let access = |position: usize| match trace.timeline[position] {
            Event::Access { op, site } => Some((position, op, &trace.sites[&op][site])),
            _ => None,
        };
        let (position, _, site) =
            (0..touch.event).rev().filter_map(access).find(|it| it.1 == op)?;
        let place = |op: OpId, site: &Site| {
            let access = descriptor.ops[op].kind.accesses()[0];
            let size = u64::from(descriptor.bindings[access.binding].element.bytes()?);
            let start = trace.terms.as_constant(site.places[0].index)?.checked_mul(size)?;
            Some(start..start.checked_add(access.bytes()?.into())?)
        };
        let (binding, own) = (descriptor.ops[op].kind.accesses()[0].binding, place(op, site));
        let store = earlier(kernel, position, touch).filter_map(access).find(|&(_, op, site)| {
            descriptor.ops[op].kind.written_binding() == Some(binding)
                && own
                    .clone()
                    .zip(place(op, site))
                    .is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
        });
        let holding = match store {
            None if descriptor.bindings[binding].space == Space::Shared => Holding::Unclear,
            None => Holding::Data,
            Some((_, op, store)) => holding(kernel, (op, store), site),
        };
        let bytes = |op: OpId| descriptor.ops[op].kind.accesses()[0].bytes();
        let alike = store.filter(|it| bytes(it.1) == bytes(op));
        let index = alike.and_then(|it| trace.terms.as_constant(it.2.places[0].index));
        Some(Self { site, store: store.map(|it| it.0), holding, index })
    }

    /// At an index, if that is known.
    pub(super) fn holding(&self, index: Option<u64>) -> Holding {
        match self.holding {
            Holding::Number(_) if index.is_none() || index != self.index => Holding::Unclear,
            holding => holding,
        }
    }
}

/// The positions of what has run before `position`, latest first. After its first iteration, that
/// includes the rest of a loop.
fn earlier(kernel: &Kernel<'_>, position: usize, touch: &Touch<'_>) -> impl Iterator<Item = usize> {
    let (mut stretches, mut end) = (Vec::new(), position);
    for (start, event) in kernel.trace.timeline[..position].iter().enumerate().rev() {
        if let Event::Loop { iteration, length, .. } = *event
            && position <= start + length
            && touch.values.iter().any(|it| it.0 == iteration && it.1 > 0)
        {
            stretches.extend([start..end, position..start + length + 1]);
            end = start;
        }
    }
    stretches.into_iter().chain(std::iter::once(0..end)).flat_map(Iterator::rev)
}

fn holding(kernel: &Kernel<'_>, (op, store): (OpId, &Site), load: &Site) -> Holding {
    let terms = &kernel.trace.terms;
    let tests = || store.guard.conditions.iter().filter(|it| !load.guard.conditions.contains(it));
    let has = |traits| store.watched.iter().chain(tests()).any(|&it| terms.has(it, traits));
    match (&kernel.descriptor.ops[op].kind, &store.watched[..]) {
        (OpKind::Atomic { op: AtomicOp::Add, .. }, _) => Holding::Count,
        (OpKind::Store(..), _) if has(Traits::DATA) => Holding::Data,
        (OpKind::Store(..), _) if has(Traits::UNDECLARED) => Holding::Argument,
        (OpKind::Store(..), &[value]) if tests().next().is_none() => {
            terms.as_constant(value).map_or(Holding::Unclear, Holding::Number)
        }
        (OpKind::Store(..), _) => Holding::Unclear,
        _ => Holding::Data,
    }
}
