//! Plays barriers, waits for copies, and calls that may do anything.

use smallvec::SmallVec;
use warpsight_syntax::descriptor::{
    Barrier, BarrierAction, BarrierScope, CallEffect, KernelDescriptor, OpId, OpKind,
};

use super::Player;
use crate::audit::races::order::Action;
use crate::engine::moment::Passing;
use crate::engine::term::{TermId, Traits};
use crate::engine::threads::Threads;
use crate::engine::trace::Guard;

/// A barrier's operands, with the threads that give it those.
type Parties = Vec<(SmallVec<[u64; 2]>, Threads)>;

/// What stands for an op that some threads may or may not have met.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// It waits only for copies.
    Copies,
    Warp,
    /// It may wait for anything.
    Unknown,
    Block,
    /// Who meets whom at a barrier with a count depends on every arrival.
    Counted,
}

impl Doubt {
    pub(super) fn of(descriptor: &KernelDescriptor, op: OpId) -> Self {
        match (descriptor.barrier(op), &descriptor.ops[op].kind) {
            (Some(Barrier { scope: BarrierScope::Warp, .. }), _) => Self::Warp,
            (Some(Barrier { threads: Some(_), .. }), _) => Self::Counted,
            (Some(_), _) => Self::Block,
            (_, OpKind::Call(callee, _)) if callee.effect() == CallEffect::Unknown => Self::Unknown,
            _ => Self::Copies,
        }
    }
}

impl Player<'_, '_> {
    pub(super) fn signal(&mut self, event: usize, op: OpId, guard: &Guard, operands: &[TermId]) {
        let descriptor = self.script.kernel.descriptor;
        let ever = self.in_any_launch(guard);
        if ever.is_empty() {
            return;
        }
        // If a line has been met and is now left out, that is a loop which has ended.
        let line = self.script.kernel.line_of(op);
        let is_repeat = self.met.contains_key(&line);
        let Passing { surely, possibly } = self.moment.passing(guard.parts());
        let possibly = if is_repeat { possibly } else { self.with_any_data(guard) };
        let (doubt, shortfalls) = (Doubt::of(descriptor, op), &mut self.run.shortfalls);
        if !surely.is_empty() {
            *self.met.entry(line).or_default() += 1;
        } else if !possibly.is_empty() {
            shortfalls.wants_short_loops |= guard.has(self.moment.terms, Traits::GUESSED);
        } else if doubt == Doubt::Block && self.met.get(&line) == Some(&1) {
            // Only the first that is left out is of the second iteration.
            self.met.insert(line, 2);
            shortfalls.second_iterations.push(event);
        }
        self.weigh_guard(guard);
        let parties = self.parties(operands, possibly).filter(|_| surely == possibly);
        if surely != ever || parties.is_none() || operands.iter().any(|&it| self.script.is_open(it))
        {
            self.doubt_all();
        }
        match (descriptor.barrier(op), parties) {
            (None, _) if doubt == Doubt::Unknown => self.stand_in(doubt, possibly),
            (None, parties) => self.wait_or_commit(op, parties, possibly),
            (
                Some(Barrier {
                    scope: BarrierScope::Cluster, action: BarrierAction::Arrive, ..
                }),
                _,
            ) => {}
            (Some(Barrier { action: BarrierAction::Wait, .. }), _) | (_, None) => {
                self.stand_in(doubt, ever)
            }
            // The values that were taken must not be why it is missing.
            _ if surely.is_empty()
                && !is_repeat
                && doubt != Doubt::Counted
                && self.is_kept_by_arguments(guard) =>
            {
                self.stand_in(doubt, ever);
            }
            (Some(barrier), Some(parties)) => {
                for (values, threads) in parties {
                    self.sync(threads, self.action(barrier, &values));
                }
            }
        }
    }

    fn action(&self, barrier: Barrier, operands: &[u64]) -> Action {
        if barrier.scope == BarrierScope::Warp {
            return Action::Warp { lanes: operands.first().copied().unwrap_or(u64::MAX) };
        }
        Action::Block {
            id: operands.first().copied().unwrap_or(0),
            count: operands.get(1).copied(),
            waits: barrier.action == BarrierAction::Sync,
            needs_everyone: barrier.needs_every_thread(),
        }
    }

    /// Orders at least what the op would have.
    pub(super) fn stand_in(&mut self, doubt: Doubt, threads: Threads) {
        match doubt {
            Doubt::Copies => self.finish_copies(threads, 0),
            Doubt::Warp => self.now.warp_doubts += 1,
            Doubt::Unknown => {
                self.doubt_all();
                self.finish_copies(threads, 0);
                self.sync(threads, Action::Fog);
            }
            Doubt::Block => self.sync(threads, Action::Doubt),
            Doubt::Counted => self.sync(threads, Action::Loss),
        }
    }

    fn wait_or_commit(&mut self, op: OpId, parties: Option<Parties>, threads: Threads) {
        let effect = match &self.script.kernel.descriptor.ops[op].kind {
            OpKind::Call(callee, _) => callee.effect(),
            _ => CallEffect::AwaitsCopies,
        };
        match (effect, parties) {
            (CallEffect::CommitsCopies, _) => self.copies.commit(threads),
            (CallEffect::AwaitsGroups, Some(parties)) => {
                for (values, threads) in parties {
                    self.finish_copies(
                        threads,
                        values.first().map_or(0, |it| it.saturating_add(1)),
                    );
                }
            }
            _ => self.finish_copies(threads, 0),
        }
    }

    /// `None` if an operand is data.
    fn parties(&mut self, operands: &[TermId], threads: Threads) -> Option<Parties> {
        let columns: SmallVec<[_; 2]> = operands.iter().map(|&it| self.moment.column(it)).collect();
        columns.iter().all(|it| (it.unknown & threads).is_empty()).then_some(())?;
        let values = |thread| columns.iter().map(|it| it.at(thread)).collect();
        if operands.iter().all(|&it| !self.moment.terms.has(it, Traits::THREADED)) {
            return Some(vec![(values(0), threads)]);
        }
        let mut parties = Parties::new();
        for thread in threads.iter() {
            let own = values(thread);
            let position = parties.iter().rposition(|it| it.0 == own).unwrap_or_else(|| {
                parties.push((own, Threads::NONE));
                parties.len() - 1
            });
            parties[position].1.insert(thread);
        }
        self.moment.steps += (4 * self.moment.terms.warps() * parties.len()) as u64;
        Some(parties)
    }

    /// A launch may skip the op. That changes nothing for a buffer whose every access it skips too.
    fn weigh_guard(&mut self, guard: &Guard) {
        for condition in guard.parts().filter(|&it| self.script.is_open(it)) {
            // Leaving an iteration out is not like ending the loop early.
            let skips_iterations = self.is_by_iteration(condition)
                && self.loops.iter().all(|it| !it.1.conditions.contains(&condition));
            let affected =
                self.common.iter().filter(|it| skips_iterations || !it.1.contains(&condition));
            self.run.undecided.extend(affected.map(|it| it.0));
        }
    }

    fn is_by_iteration(&self, term: TermId) -> bool {
        let terms = self.moment.terms;
        self.loops.iter().any(|it| terms.may_have(terms[term].symbol_bits, it.0))
    }

    /// Whether some threads pass all of `guard` but for a test of an open argument or of data. A
    /// test for the last iteration does not count, since every launch has one.
    pub(super) fn is_kept_by_arguments(&mut self, guard: &Guard) -> bool {
        let terms = self.moment.terms;
        let rest = guard
            .parts()
            .filter(|&it| !terms.has(it, Traits::DATA))
            .filter(|&it| !terms.has(it, Traits::UNDECLARED) || self.is_by_iteration(it));
        let rest: SmallVec<[_; 8]> = rest.collect();
        !self.moment.passing(rest.into_iter()).possibly.is_empty()
    }
}
