//! Follows asynchronous copies from their start to the wait that ends them.
//!
//! A thread's `commit_group` closes a group, even an empty one. Its `wait_group N` ends all of its
//! groups but the newest `N`, and leaves the copies that it has not committed.

use crate::engine::threads::Threads;

/// The threads of one copy that have committed equally often since.
struct Pending {
    /// Its position among the run's touches.
    touch: usize,
    threads: Threads,
    commits: u64,
}

#[derive(Default)]
pub(super) struct Copies(Vec<Pending>);

impl Copies {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn start(&mut self, touch: usize, threads: Threads) {
        self.0.push(Pending { touch, threads, commits: 0 });
    }

    pub(super) fn commit(&mut self, threads: Threads) {
        for (touch, threads, commits) in self.take(threads, 0) {
            self.0.push(Pending { touch, threads, commits: commits + 1 });
        }
    }

    /// Removes the copies of `threads` that have seen `least` commits, and gives each with its count.
    pub(super) fn take(&mut self, threads: Threads, least: u64) -> Vec<(usize, Threads, u64)> {
        let mut taken = Vec::new();
        self.0.retain_mut(|it| {
            let own = it.threads & threads;
            if it.commits >= least && !own.is_empty() {
                taken.push((it.touch, own, it.commits));
                it.threads = it.threads - own;
            }
            !it.threads.is_empty()
        });
        taken
    }
}
