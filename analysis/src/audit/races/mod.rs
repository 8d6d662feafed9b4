//! Finds races in shared memory, and shows buffers to be free of them.
//!
//! 1. [`regions`] cuts the kernel at its barriers. Where no byte of a buffer is written by one thread
//!    and touched by another within a region, the buffer is free, for every launch. Most are.
//! 2. For the others, [`replay`] plays the trace's timeline for one block, iteration by iteration.
//! 3. [`order`] works out which accesses the barriers of that run put before which.
//! 4. [`pairs`] looks at the threads that meet on a byte between two barriers.
//! 5. If the launch leaves an argument open, [`search`] plays it again with other values, and keeps a
//!    race only if it happens with each that brings its two accesses together.
//!    [`data`] says when it may do the same for a loaded value.
//! 6. A race behind a test of data is kept only if [`inputs`] finds data that passes the test.

mod arguments;
mod branches;
mod copies;
mod data;
mod discarding;
mod flags;
mod inputs;
mod manner;
mod meeting;
mod nesting;
mod order;
mod pairs;
mod regions;
mod replay;
mod report;
mod search;
mod shadow;
mod stores;
mod values;
mod words;

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{
    BarrierScope, BindingId, CallEffect, KernelDescriptor, OpId, OpKind, Space,
};
use warpsight_syntax::reading::Compiled;

use super::{Anchor, Code, KernelAudit};
use crate::Target;
use crate::engine::term::Traits;
use crate::engine::trace::{Event, Trace};
use crate::machine::Machine;
use manner::Manner;
pub(crate) use nesting::Nesting;
pub use report::{Race, RaceEnd, RaceVerdict};

/// What every step needs.
struct Kernel<'a> {
    descriptor: &'a KernelDescriptor,
    trace: &'a Trace,
    target: Target,
    /// Of each op that accesses shared memory.
    manners: FxHashMap<OpId, Manner>,
    compiled: Option<&'a Compiled>,
    lines: OnceCell<FxHashMap<OpId, OpId>>,
}

impl Kernel<'_> {
    /// One op for all the copies that a compiler made of an access or a barrier by unrolling a loop.
    fn line_of(&self, op: OpId) -> OpId {
        let Some(compiled) = self.compiled else { return op };
        let lines = self.lines.get_or_init(|| {
            let mut firsts = FxHashMap::default();
            let line = |&op: &OpId| {
                let origin = Some(compiled.origin(op)).filter(|it| !it.locations.is_empty())?;
                let access = self.manners.get(&op).map(|it| (it.binding, it.writes));
                Some((op, *firsts.entry((&origin.locations, &origin.calls, access)).or_insert(op)))
            };
            self.manners.keys().chain(self.descriptor.barriers.keys()).filter_map(line).collect()
        });
        lines.get(&op).copied().unwrap_or(op)
    }
}

type Buffers = FxHashSet<BindingId>;

/// Adds the findings, and the verdict on each access to shared memory. The block must be no guess,
/// and the kernel must have no errors, since a broken line may be a barrier.
pub(crate) fn check(
    descriptor: &KernelDescriptor,
    machine: &Machine,
    trace: &Trace,
    compiled: Option<&Compiled>,
    audit: &mut KernelAudit,
) {
    let is_shared = |binding: BindingId| descriptor.bindings[binding].space == Space::Shared;
    if !audit.accesses.iter().any(|it| is_shared(it.binding)) {
        return;
    }
    let (mut unseen, mut is_any_unseen) = (Buffers::default(), false);
    for op in descriptor.walk(KernelDescriptor::ENTRY) {
        match &descriptor.ops[op].kind {
            OpKind::Call(callee, _) if callee.effect() == CallEffect::LeavesBlock => return,
            // A `wmma` that is not modelled has its call, and no accesses.
            OpKind::Call(callee, _) if callee.effect() == CallEffect::Converges => {
                is_any_unseen |= compiled.is_some_and(|it| !it.unmodelled.is_empty());
            }
            OpKind::Call(callee, _) => {
                is_any_unseen |=
                    matches!(callee.effect(), CallEffect::Unknown | CallEffect::Prints);
            }
            &OpKind::BulkCopy { destination, source, .. } => unseen.extend([destination, source]),
            kind => {
                let accesses = kind.accesses().into_iter().skip(1);
                unseen.extend(accesses.map(|it| it.binding));
            }
        }
    }
    is_any_unseen |= audit.findings.iter().any(|it| it.code == Code::DivergentBarrier);
    is_any_unseen |= has_unsure_barrier(descriptor, trace);
    let manners = manner::of_accesses(descriptor, machine);
    let (target, lines) = (machine.target, OnceCell::new());
    let kernel = Kernel { descriptor, trace, target, manners, compiled, lines };
    let (mut races, undecided) = search::run(&kernel, regions::suspects(&kernel));

    let racing: FxHashSet<OpId> = races.iter().flat_map(|it| [it.first.op, it.second.op]).collect();
    for access in audit.accesses.iter_mut().filter(|it| is_shared(it.binding)) {
        let is_undecided = [&unseen, &undecided].iter().any(|it| it.contains(&access.binding));
        access.race_verdict = match racing.contains(&access.op) {
            true => RaceVerdict::Raced,
            false if is_undecided || is_any_unseen => RaceVerdict::Undecided,
            false => RaceVerdict::Free,
        };
    }
    let is_told = |race: &Race| {
        let told = (Code::SameAddressStore, Anchor::Op(race.first.op));
        race.first.op == race.second.op
            && audit.findings.iter().any(|it| (it.code, it.anchor) == told)
    };
    races.retain(|it| !is_told(it));
    let findings = report::findings(races, compiled, audit);
    audit.findings.extend(findings);
}

/// Whether some barrier may not be met by the threads that the replay takes to meet there.
fn has_unsure_barrier(descriptor: &KernelDescriptor, trace: &Trace) -> bool {
    let terms = &trace.terms;
    trace.timeline.iter().any(|event| {
        let Event::Signal { op, guard, operands } = event else { return false };
        let Some(barrier) = descriptor.barrier(*op) else { return false };
        let has = |traits| operands.iter().any(|&it| terms.has(it, traits));
        let may_part = |it| terms.has(it, Traits::THREADED) && terms.has(it, Traits::OPEN);
        match barrier.scope {
            // Lanes that have parted need not be together again for `__activemask()`.
            BarrierScope::Warp => barrier.lanes.is_some_and(|it| {
                let source = &descriptor.ops[descriptor.values[it].op].kind;
                matches!(*source, OpKind::Subgroup { value, .. } if descriptor.literal(value).is_some())
            }),
            _ => {
                barrier.threads.is_none() && has(Traits::THREADED)
                    || barrier.needs_every_thread() && guard.parts().any(may_part)
            }
        }
    })
}
