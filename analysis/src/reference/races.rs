//! Every race of a run, thread by thread.
//!
//! The run in lockstep gives each thread's diary. The threads then act their diaries out on their own,
//! each with a vector clock, and every two uses of a byte are compared.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use warpsight_syntax::descriptor::{BindingId, OpId};

use super::diary::{Deed, Use};
use super::hazards::Effect;

/// Two uses of a byte of shared memory that no barrier orders, and whose order matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Race {
    pub group: [u32; 3],
    /// Each op with its thread, the lesser first.
    pub ends: [(OpId, u32); 2],
    pub binding: BindingId,
    pub offset: u64,
}

/// For each thread, how many of its deeds are known to be over.
type Clock = Rc<Vec<usize>>;

struct Act {
    what: Use,
    thread: usize,
    known: Clock,
    /// Its position in the diary, and that of the deed that ends it.
    start: usize,
    end: usize,
}

#[derive(Default)]
struct Thread {
    position: usize,
    known: Clock,
    has_arrived: bool,
    /// Its copies that are under way, each with the commits since.
    copies: Vec<(usize, u64)>,
}

/// A barrier of the block, with what its arrivals so far knew.
#[derive(Default)]
struct Gathering {
    warps: u64,
    known: Vec<usize>,
    waiting: Vec<usize>,
}

struct Stage<'a> {
    diaries: &'a [Vec<Deed>],
    warp_size: usize,
    threads: Vec<Thread>,
    gatherings: BTreeMap<u64, Gathering>,
    acts: Vec<Act>,
}

/// `None` if the threads wait for one another for ever.
pub(super) fn find(
    diaries: &[Vec<Deed>],
    warp_size: usize,
    group: [u32; 3],
) -> Option<BTreeSet<Race>> {
    let known = Rc::new(vec![0; diaries.len()]);
    let threads =
        diaries.iter().map(|_| Thread { known: known.clone(), ..Thread::default() }).collect();
    let mut stage =
        Stage { diaries, warp_size, threads, gatherings: BTreeMap::new(), acts: Vec::new() };
    while (0..diaries.len()).filter(|&thread| stage.advance(thread)).count() > 0 {}
    (0..diaries.len()).all(|thread| stage.next(thread).is_none()).then_some(())?;

    let mut races = BTreeSet::new();
    stage.acts.sort_by_key(|it| it.what.byte);
    for acts in stage.acts.chunk_by(|a, b| a.what.byte == b.what.byte) {
        for write in acts.iter().filter(|it| it.what.effect != Effect::Read) {
            for other in acts.iter().filter(|other| races_with(write, other, acts)) {
                let mut ends = [write, other].map(|it| (it.what.op, it.thread as u32));
                ends.sort();
                races.insert(Race {
                    group,
                    ends,
                    binding: write.what.byte.0,
                    offset: write.what.byte.1,
                });
            }
        }
    }
    Some(races)
}

fn precedes(a: &Act, b: &Act) -> bool {
    a.end < if a.thread == b.thread { b.start } else { b.known[a.thread] }
}

/// `acts` are all that use their byte.
fn races_with(write: &Act, other: &Act, acts: &[Act]) -> bool {
    !precedes(write, other)
        && !precedes(other, write)
        && match (write.what.effect, other.what.effect) {
            (Effect::Atomic, Effect::Atomic) => false,
            (Effect::Atomic, Effect::Read) => true,
            // The reader has made that very store itself, so it reads the same in any order.
            (_, Effect::Read) => !acts.iter().any(|it| {
                it.thread == other.thread && it.what == write.what && precedes(it, other)
            }),
            (Effect::Write, Effect::Write) => {
                write.thread != other.thread && write.what.value != other.what.value
            }
            _ => write.thread != other.thread,
        }
}

impl Stage<'_> {
    fn next(&self, thread: usize) -> Option<Deed> {
        self.diaries[thread].get(self.threads[thread].position).copied()
    }

    /// What `threads` know together, once each has done all before its next deed.
    fn knowledge(&self, threads: &[usize], mut known: Vec<usize>) -> Vec<usize> {
        known.resize(self.threads.len(), 0);
        for &thread in threads {
            let own = &self.threads[thread];
            known.iter_mut().zip(own.known.iter()).for_each(|(all, &it)| *all = it.max(*all));
            known[thread] = known[thread].max(own.position);
        }
        known
    }

    fn release(&mut self, threads: &[usize], known: Vec<usize>) {
        let known = Rc::new(known);
        for &thread in threads {
            if self.next(thread).is_some() {
                let own = &mut self.threads[thread];
                (own.position, own.known, own.has_arrived) =
                    (own.position + 1, known.clone(), false);
            }
        }
    }

    /// Returns whether anything happened.
    fn advance(&mut self, thread: usize) -> bool {
        let Some(deed) = self.next(thread) else { return false };
        let first = thread - thread % self.warp_size;
        let mut warp: Vec<usize> =
            (first..self.threads.len().min(first + self.warp_size)).collect();
        let own = &mut self.threads[thread];
        match deed {
            Deed::Use(what) => {
                own.copies.extend(what.is_copy.then_some((self.acts.len(), 0)));
                let (known, start) = (own.known.clone(), own.position);
                self.acts.push(Act {
                    what,
                    thread,
                    known,
                    start,
                    end: if what.is_copy { usize::MAX } else { start },
                });
            }
            Deed::Commit => own.copies.iter_mut().for_each(|it| it.1 += 1),
            Deed::Wait(pending) => {
                let is_over = |it: &mut (usize, u64)| pending.is_none_or(|pending| it.1 > pending);
                own.copies
                    .extract_if(.., is_over)
                    .for_each(|it| self.acts[it.0].end = own.position);
            }
            Deed::WarpBarrier { lanes } => {
                warp.retain(|it| lanes >> (it - first) & 1 == 1);
                let is_met = warp.contains(&thread)
                    && warp.iter().all(|&it| self.next(it).is_none_or(|it| it == deed));
                if is_met {
                    self.release(&warp, self.knowledge(&warp, Vec::new()));
                }
                return is_met;
            }
            Deed::BlockBarrier { id, count, waits } => {
                let mut gathering = self.gatherings.remove(&id).unwrap_or_default();
                let is_here = |it: usize| {
                    self.next(it).is_none_or(|next| next == deed && !self.threads[it].has_arrived)
                };
                let arrives = warp.iter().all(|&it| is_here(it));
                if arrives {
                    gathering.known = self.knowledge(&warp, gathering.known);
                    gathering.warps += 1;
                    warp.iter().for_each(|&it| self.threads[it].has_arrived = true);
                    match waits {
                        true => gathering.waiting.extend(&warp),
                        false => self.release(&warp, self.knowledge(&warp, Vec::new())),
                    }
                }
                let (exited, running): (Vec<_>, Vec<_>) =
                    (0..self.threads.len()).partition(|&it| self.next(it).is_none());
                let is_complete = match count {
                    Some(count) => gathering.warps * self.warp_size as u64 >= count,
                    None => running.iter().all(|it| gathering.waiting.contains(it)),
                };
                if is_complete {
                    let exited = if count.is_none() { &exited[..] } else { &[] };
                    self.release(&gathering.waiting, self.knowledge(exited, gathering.known));
                } else {
                    self.gatherings.insert(id, gathering);
                }
                return arrives || is_complete;
            }
        }
        own.position += 1;
        true
    }
}
