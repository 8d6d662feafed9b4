//! Which accesses of a run come before which, by its barriers.
//!
//! A barrier that the whole block meets on one line *cuts* the run, and that is all that most
//! kernels need. For the rest, the threads of a warp that meet the same barriers form a *party*. Each
//! party goes on until it has to wait, and keeps a vector clock of how far it knows the others to be.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::replay::{Run, Time};
use crate::engine::term::Terms;
use crate::engine::threads::Threads;
use crate::machine::mask::Mask;

#[derive(Clone, Copy)]
pub(super) struct Sync {
    pub threads: Threads,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Block {
        id: u64,
        count: Option<u64>,
        waits: bool,
        needs_everyone: bool,
    },
    Warp {
        lanes: Mask,
    },
    /// Any number of barriers of the whole block.
    Doubt,
    /// The threads may have waited for anything. Nothing is said of them until the whole block meets.
    Fog,
    /// Nothing is known of the threads from here on.
    Loss,
}

const WHOLE: Action =
    Action::Block { id: u64::MAX, count: None, waits: true, needs_everyone: false };

/// Gives the positions of the syncs that cut the run, and leaves no [`Action::Doubt`] in it.
pub(super) fn cut(run: &mut Run<'_>, everyone: Threads) -> Vec<usize> {
    // Who has anything left to do after each sync. The others count as having exited.
    let mut busy = vec![Threads::NONE; run.syncs.len() + 1];
    for touch in &run.touches {
        busy[touch.start.syncs] = busy[touch.start.syncs] | touch.footprint.threads;
    }
    for (position, sync) in run.syncs.iter().enumerate().rev() {
        let own = if matches!(sync.action, Action::Doubt | Action::Fog) {
            Threads::NONE
        } else {
            sync.threads
        };
        busy[position] = busy[position] | busy[position + 1] | own;
    }
    // How many barriers each thread has met without the rest. Others may be on another line.
    let (mut cuts, mut met_apart, mut has_loss) = (Vec::new(), FxHashMap::default(), false);
    for (position, (sync, &busy)) in run.syncs.iter_mut().zip(&busy[1..]).enumerate() {
        let is_whole = (busy - sync.threads).is_empty();
        let is_in_step = is_whole && !has_loss && {
            let present = busy | sync.threads;
            let mut counts =
                present.iter().chain(met_apart.keys().copied()).map(|it| met_apart.get(&it));
            met_apart.is_empty() || counts.next().is_none_or(|first| counts.all(|it| it == first))
        };
        *sync = match sync.action {
            Action::Doubt if is_in_step => Sync { threads: busy, action: WHOLE },
            Action::Doubt => Sync { action: Action::Loss, ..*sync },
            // That is a divergent barrier, after which anything may happen.
            Action::Block { needs_everyone: true, .. } if !is_whole => {
                Sync { threads: everyone, action: Action::Loss }
            }
            _ => *sync,
        };
        match sync.action {
            Action::Block { count: None, .. } if is_in_step => {
                met_apart.clear();
                cuts.push(position);
            }
            Action::Block { count: None, .. } => {
                sync.threads.iter().for_each(|it| *met_apart.entry(it).or_insert(0) += 1)
            }
            Action::Loss => has_loss = true,
            _ => {}
        }
    }
    cuts
}

/// What a party knows between two of its syncs.
#[derive(Clone)]
struct Stretch {
    /// For each party, how many of its stretches are over.
    clock: Rc<[u32]>,
    is_fogged: bool,
}

struct Party {
    warp: usize,
    lanes: Mask,
    /// Positions in the run.
    syncs: Vec<usize>,
    /// The first comes before its first sync. They end where it waits for ever.
    stretches: Vec<Stretch>,
    /// It is at a barrier of the block, and has been counted there.
    has_arrived: bool,
}

/// A barrier of the block that some warps have arrived at.
#[derive(Default)]
struct Gathering {
    warps: u64,
    known: Vec<Stretch>,
    waiting: Vec<usize>,
}

pub(super) struct Order {
    parties: Vec<Party>,
    party_of: Vec<usize>,
    /// In steps.
    pub cost: u64,
}

impl Order {
    /// It stops after `most_steps`, and the rest of the run is then not reached.
    pub(super) fn new(syncs: &[Sync], terms: &Terms, most_steps: u64) -> Self {
        let mut order = Self::parties(syncs, terms);
        let mut warps: Vec<Vec<usize>> = vec![Vec::new(); terms.warps()];
        order.parties.iter().enumerate().for_each(|(id, it)| warps[it.warp].push(id));
        let mut gatherings: FxHashMap<u64, Gathering> = FxHashMap::default();
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) && order.cost < most_steps {
            for warp in &warps {
                for &party in warp {
                    order.cost += 1;
                    has_moved |= match order.next(party, syncs) {
                        Some(Action::Fog) => order.pass_fog(party),
                        Some(Action::Warp { lanes }) => order.meet_in_warp(warp, lanes, syncs),
                        Some(Action::Block { id, count, .. }) => {
                            let gathering = gatherings.entry(id).or_default();
                            let has_arrived = order.arrive(warp, id, gathering, syncs);
                            order.release(
                                gathering,
                                count.map(|it| it.div_ceil(terms.warp_size as u64)),
                                syncs,
                            ) || has_arrived
                        }
                        _ => false,
                    };
                }
            }
        }
        order
    }

    fn parties(syncs: &[Sync], terms: &Terms) -> Self {
        let mut party_of: Vec<usize> = (0..terms.threads).map(|it| it / terms.warp_size).collect();
        let (mut seen, mut cost) = (FxHashSet::default(), 0);
        for sync in syncs.iter().filter(|it| seen.insert(it.threads)) {
            let mut ids = FxHashMap::default();
            for (thread, party) in party_of.iter_mut().enumerate() {
                let fresh = ids.len();
                *party = *ids.entry((*party, sync.threads.contains(thread))).or_insert(fresh);
            }
            cost += 4 * terms.warps() as u64;
        }
        let count = party_of.iter().max().map_or(0, |it| it + 1);
        let start = Stretch { clock: vec![0; count].into(), is_fogged: false };
        let mut parties: Vec<Party> = Vec::new();
        for (thread, &party) in party_of.iter().enumerate() {
            if party == parties.len() {
                let own = (0..syncs.len()).filter(|&it| syncs[it].threads.contains(thread));
                let (warp, stretches) = (thread / terms.warp_size, vec![start.clone()]);
                parties.push(Party {
                    warp,
                    lanes: 0,
                    syncs: own.collect(),
                    stretches,
                    has_arrived: false,
                });
                cost += syncs.len() as u64 / 16;
            }
            parties[party].lanes |= 1 << (thread % terms.warp_size);
        }
        Self { parties, party_of, cost }
    }

    /// `None` once it has only its exit left.
    fn next(&self, party: usize, syncs: &[Sync]) -> Option<Action> {
        let party = &self.parties[party];
        party.syncs.get(party.stretches.len() - 1).map(|&it| syncs[it].action)
    }

    /// What is known once `parties` have ended their stretches, with what `others` knew.
    fn joined(&mut self, parties: &[usize], others: &[Stretch]) -> Stretch {
        let (mut clock, mut is_fogged) = (vec![0; self.parties.len()], false);
        let mut last: Option<&Rc<[u32]>> = None;
        for stretch in
            parties.iter().filter_map(|&it| self.parties[it].stretches.last()).chain(others)
        {
            is_fogged |= stretch.is_fogged;
            if last.replace(&stretch.clock).is_none_or(|it| !Rc::ptr_eq(it, &stretch.clock)) {
                clock
                    .iter_mut()
                    .zip(&*stretch.clock)
                    .for_each(|(own, &other)| *own = other.max(*own));
                self.cost += 1 + clock.len() as u64 / 64;
            }
        }
        parties.iter().for_each(|&it| clock[it] = self.parties[it].stretches.len() as u32);
        Stretch { clock: clock.into(), is_fogged }
    }

    fn pass_fog(&mut self, party: usize) -> bool {
        let stretches = &mut self.parties[party].stretches;
        stretches.extend(stretches.last().cloned().map(|it| Stretch { is_fogged: true, ..it }));
        true
    }

    /// Lets the lanes go on if all of them are at a barrier with their mask, or have exited.
    fn meet_in_warp(&mut self, warp: &[usize], lanes: Mask, syncs: &[Sync]) -> bool {
        let members: Vec<_> =
            warp.iter().copied().filter(|&it| self.parties[it].lanes & lanes != 0).collect();
        let is_here = |party: usize| {
            self.next(party, syncs) == Some(Action::Warp { lanes })
                && self.parties[party].lanes & !lanes == 0
        };
        let (here, gone): (Vec<usize>, Vec<usize>) = members.iter().partition(|&&it| is_here(it));
        if here.is_empty() || gone.iter().any(|&it| self.next(it, syncs).is_some()) {
            return false;
        }
        let stretch = self.joined(&members, &[]);
        here.into_iter().for_each(|it| self.parties[it].stretches.push(stretch.clone()));
        true
    }

    /// A warp arrives at a barrier of the block once all of its lanes that have not exited do.
    fn arrive(
        &mut self,
        warp: &[usize],
        id: u64,
        gathering: &mut Gathering,
        syncs: &[Sync],
    ) -> bool {
        let is_ready = |&party: &usize| match self.next(party, syncs) {
            Some(Action::Block { id: own, .. }) => own == id && !self.parties[party].has_arrived,
            next => next.is_none(),
        };
        if !warp.iter().all(is_ready) {
            return false;
        }
        let stretch = self.joined(warp, &[]);
        for &party in warp {
            match self.next(party, syncs) {
                Some(Action::Block { waits: true, .. }) => {
                    self.parties[party].has_arrived = true;
                    gathering.waiting.push(party);
                }
                Some(_) => self.parties[party].stretches.push(stretch.clone()),
                None => {}
            }
        }
        gathering.warps += 1;
        gathering.known.push(stretch);
        true
    }

    /// Lets the waiting go on if `warps` have arrived, or else if every party has, or has exited.
    fn release(&mut self, gathering: &mut Gathering, warps: Option<u64>, syncs: &[Sync]) -> bool {
        let exited =
            (0..self.parties.len()).filter(|&it| warps.is_none() && self.next(it, syncs).is_none());
        let exited: Vec<_> = exited.collect();
        let is_complete = match warps {
            Some(warps) => gathering.warps >= warps,
            None => gathering.waiting.len() + exited.len() == self.parties.len(),
        };
        self.cost += self.parties.len() as u64 / 32;
        if !is_complete || gathering.warps == 0 {
            return false;
        }
        let Gathering { known, waiting, .. } = std::mem::take(gathering);
        let mut stretch = self.joined(&exited, &known);
        stretch.is_fogged &= warps.is_some();
        for party in waiting {
            self.parties[party].has_arrived = false;
            self.parties[party].stretches.push(stretch.clone());
        }
        true
    }

    /// Whether every party got through all of its syncs.
    pub(super) fn is_complete(&self) -> bool {
        self.parties.iter().all(|it| it.stretches.len() > it.syncs.len())
    }

    /// Whether the thread surely gets to `time`, with nothing that is not modelled on its way.
    pub(super) fn is_clear(&self, thread: usize, time: Time) -> bool {
        let (party, stretch) = self.place(thread, time);
        self.parties[party].stretches.get(stretch).is_some_and(|it| !it.is_fogged)
    }

    /// Whether barriers put what one thread has done by a time before what another does from a time.
    pub(super) fn precedes(&self, earlier: (usize, Time), later: (usize, Time)) -> bool {
        let ((party, stretch), (other, from)) =
            (self.place(earlier.0, earlier.1), self.place(later.0, later.1));
        self.parties[other].stretches.get(from).is_some_and(|it| it.clock[party] as usize > stretch)
    }

    fn place(&self, thread: usize, time: Time) -> (usize, usize) {
        let party = self.party_of[thread];
        (party, self.parties[party].syncs.partition_point(|&it| it < time.syncs))
    }
}
