//! Branches, loops and barriers. Each op is run for all the threads that reach it, before the next.
//!
//! A thread that takes a `break` is set aside until the op that it names ends.

use smallvec::smallvec;
use warpsight_syntax::descriptor::{
    Barrier, BarrierAction, BarrierScope, BlockId, KernelDescriptor, OpId, OpKind, ValueId,
};

use super::block::{State, ThreadBlock};
use super::{DivergentBarrier, Fault, Trap};

impl ThreadBlock<'_> {
    pub(super) fn run(&mut self) -> Result<(), Fault> {
        self.block(KernelDescriptor::ENTRY, (0..self.states.len()).collect())
    }

    fn block(&mut self, block: BlockId, mut threads: Vec<usize>) -> Result<(), Fault> {
        for &op in &self.kernel.blocks[block] {
            threads.retain(|&thread| self.states[thread] == State::Running);
            if threads.is_empty() {
                break;
            }
            self.step()?;
            self.op(op, &threads)?;
        }
        Ok(())
    }

    fn op(&mut self, op: OpId, threads: &[usize]) -> Result<(), Fault> {
        match self.kernel.ops[op].kind {
            OpKind::If { condition, then, otherwise } => {
                let (passing, failing) =
                    threads.iter().partition(|&&thread| self.bits(condition, thread) != 0);
                self.block(then, passing)?;
                if let Some(otherwise) = otherwise {
                    self.block(otherwise, failing)?;
                }
            }
            OpKind::For { start, end, step, body } => {
                self.counted_loop(op, [start, end, step], body, threads)?;
            }
            OpKind::Loop(body) => {
                while threads.iter().any(|&thread| self.states[thread] == State::Running) {
                    self.turn(op, body, threads)?;
                }
            }
            OpKind::Block { body, .. } => self.block(body, threads.to_vec())?,
            OpKind::Break(target) => self.suspend(threads, State::Leaving(target)),
            OpKind::Continue(target) => self.suspend(threads, State::Continuing(target)),
            OpKind::Return => self.suspend(threads, State::Ended),
            OpKind::Trap { address, .. } => {
                for &thread in threads {
                    let address = self.bits(address, thread);
                    let trap = Trap { op, group: self.id, thread: thread as u32, address };
                    self.trace.traps.push(trap);
                }
                self.suspend(threads, State::Ended);
            }
            OpKind::Barrier(_) => self.barrier(op, threads)?,
            OpKind::WriteVariable(variable, value) => {
                for &thread in threads {
                    self.variables[variable][thread] = self.values[value][thread].clone();
                }
            }
            OpKind::BulkCopy { is_store, destination, source, offset, size, .. } => {
                self.bulk_copy(op, is_store, [destination, source], [offset, size], threads)?;
            }
            OpKind::Resume { .. } | OpKind::IndirectDispatch { .. } => {}
            _ if self.note_wait(op, threads) => {}
            _ => {
                for warp in self.warps(threads) {
                    self.warp_op(op, warp)?;
                }
            }
        }
        self.resume(threads, State::Leaving(op));
        Ok(())
    }

    fn warp_op(&mut self, op: OpId, warp: &[usize]) -> Result<(), Fault> {
        match &self.kernel.ops[op].kind {
            OpKind::Load(access) => self.load(op, access, warp),
            OpKind::Store(access, values) => self.store(op, access, values, warp),
            OpKind::Atomic { op: operator, access, operands, .. } => {
                self.atomic(op, *operator, access, operands, warp)
            }
            OpKind::AsyncCopy { destination, source } => self.copy(op, destination, source, warp),
            OpKind::LoadMatrix { access, transposed } => {
                self.load_matrices(op, access, *transposed, warp)
            }
            OpKind::StoreMatrix { access, transposed, values } => {
                self.store_matrices(op, access, *transposed, values, warp)
            }
            _ => self.compute(op, warp),
        }
    }

    fn counted_loop(
        &mut self,
        op: OpId,
        [start, end, step]: [ValueId; 3],
        body: BlockId,
        threads: &[usize],
    ) -> Result<(), Fault> {
        let counter = self.kernel.ops[op].results[0];
        let mut threads = threads.to_vec();
        threads.retain(|&thread| self.integer(step, thread) > 0);
        for turn in 0.. {
            // Counted in `i128`, so it passes the end where its own type would wrap.
            let count = |this: &Self, thread| {
                this.integer(start, thread) + turn * this.integer(step, thread)
            };
            threads.retain(|&thread| {
                self.states[thread] == State::Running
                    && count(self, thread) < self.integer(end, thread)
            });
            if threads.is_empty() {
                break;
            }
            for &thread in &threads {
                let bits = self.scalar(counter).encode_integer(count(self, thread));
                self.set(counter, thread, smallvec![bits]);
            }
            self.turn(op, body, &threads)?;
        }
        Ok(())
    }

    fn turn(&mut self, op: OpId, body: BlockId, threads: &[usize]) -> Result<(), Fault> {
        self.step()?;
        self.block(body, threads.to_vec())?;
        self.resume(threads, State::Continuing(op));
        Ok(())
    }

    fn suspend(&mut self, threads: &[usize], state: State) {
        for &thread in threads {
            self.states[thread] = state;
        }
    }

    fn resume(&mut self, threads: &[usize], waiting: State) {
        for &thread in threads {
            if self.states[thread] == waiting {
                self.states[thread] = State::Running;
            }
        }
    }

    /// Threads run in lockstep here, so none can wait for one that is in another branch. A barrier
    /// that allows for that, or that joins only some of the warps, stops a run that keeps no diaries.
    fn barrier(&mut self, op: OpId, threads: &[usize]) -> Result<(), Fault> {
        let barrier = self.kernel.barrier(op).expect("the op is a barrier");
        let everyone = self.states.len() as u32;
        let arrived = threads.len() as u32;
        let ended = self.states.iter().filter(|&&state| state == State::Ended).count() as u32;
        if barrier.needs_every_thread() && arrived < everyone {
            let barrier = DivergentBarrier { op, group: self.id, arrived, ended };
            self.trace.divergent_barriers.push(barrier);
        }
        if self.diaries.is_some() {
            return self.note_barrier(op, barrier, threads);
        }
        let is_block_here = match barrier.threads {
            Some(count) => {
                arrived == everyone && self.bits(count, threads[0]) == u64::from(everyone)
            }
            None => arrived + ended == everyone,
        };
        match (barrier.action, barrier.scope) {
            // Every access is seen at once, and the lanes of a warp never race.
            (BarrierAction::Fence, _) => {}
            (BarrierAction::Sync, BarrierScope::Warp) if self.are_lanes_here(barrier, threads) => {}
            (BarrierAction::Sync, BarrierScope::Block | BarrierScope::Cluster) if is_block_here => {
                self.watcher.barrier();
            }
            // It orders nothing for a thread that is running elsewhere.
            _ if barrier.needs_every_thread() => {}
            _ => return Err(Fault::Undefined { op, what: "a barrier that threads reach apart" }),
        }
        Ok(())
    }

    /// Whether each lane that one of `threads` waits for is among them, or has ended.
    fn are_lanes_here(&self, barrier: Barrier, threads: &[usize]) -> bool {
        let is_awaited = |thread: usize, other: usize| {
            let has_bit = |lanes| self.bits(lanes, thread) >> self.lane(other) & 1 == 1;
            self.warp(other) == self.warp(thread) && barrier.lanes.is_none_or(has_bit)
        };
        (0..self.states.len())
            .filter(|other| self.states[*other] != State::Ended && !threads.contains(other))
            .all(|absent| !threads.iter().any(|&thread| is_awaited(thread, absent)))
    }
}
