//! The order in which a trace met the accesses, and whatever may order them.
//!
//! A walked loop is here once for each iteration, and a summarised one only once.
//! Both sides of a branch follow one another, and their guards say who takes which.

use smallvec::SmallVec;
use warpsight_syntax::descriptor::{CallEffect, OpId, OpKind};

use super::{Guard, Tracer};
use crate::engine::slice::orders_by;
use crate::engine::term::{SymbolId, TermId};

#[derive(Debug)]
pub(crate) enum Event {
    /// `site` is a position among the op's sites.
    Access { op: OpId, site: usize },
    /// A barrier, a wait for copies, or a call that has an effect.
    Signal { op: OpId, guard: Guard, operands: SmallVec<[TermId; 2]> },
    /// An op that the lanes of a warp run together, such as a shuffle.
    Convergence,
    /// The next `length` events happen for each value of `iteration`, while `guard` holds.
    Loop { iteration: SymbolId, guard: Guard, length: usize },
}

impl Tracer<'_> {
    /// An access must have been given its site.
    pub(super) fn log(&mut self, op: OpId, guard: &Guard) {
        let Some(timeline) = &mut self.timeline else { return };
        let signal = || {
            let operands =
                orders_by(self.descriptor, op).iter().map(|&it| self.values[it]).collect();
            Event::Signal { op, guard: guard.clone(), operands }
        };
        timeline.push(match &self.descriptor.ops[op].kind {
            OpKind::Barrier(_) if self.descriptor.barrier(op).is_some_and(|it| it.is_fence()) => {
                return;
            }
            OpKind::Barrier(_) | OpKind::AsyncWait { .. } => signal(),
            OpKind::Subgroup { .. } | OpKind::MatrixMultiply(..) => Event::Convergence,
            OpKind::Call(callee, _) => match callee.effect() {
                CallEffect::None | CallEffect::Prints => return,
                CallEffect::Converges => Event::Convergence,
                _ => signal(),
            },
            kind if kind.accesses().is_empty() => return,
            _ => Event::Access { op, site: self.sites[&op].len() - 1 },
        });
    }

    /// Logs what `run` does as the body of a loop.
    pub(super) fn log_loop(
        &mut self,
        iteration: SymbolId,
        guard: Guard,
        run: impl FnOnce(&mut Self),
    ) {
        let Some(timeline) = &mut self.timeline else { return run(self) };
        let start = timeline.len();
        timeline.push(Event::Convergence);
        run(self);
        if let Some(timeline) = &mut self.timeline {
            timeline[start] = Event::Loop { iteration, guard, length: timeline.len() - start - 1 };
        }
    }
}
