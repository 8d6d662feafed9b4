//! Seeded choices. They are made here so that no upgrade of a crate changes a seed's kernel.

use std::cell::Cell;

use super::scramble;

/// The state is in a cell so that one choice can be an argument of another.
pub(super) struct Random(Cell<u64>);

impl Random {
    pub(super) fn new(seed: u64) -> Self {
        Self(Cell::new(scramble(seed)))
    }

    pub(super) fn below(&self, limit: u64) -> u64 {
        self.0.set(self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        scramble(self.0.get()) % limit
    }

    pub(super) fn between(&self, least: u64, greatest: u64) -> u64 {
        least + self.below(greatest - least + 1)
    }

    pub(super) fn chance(&self, percent: u64) -> bool {
        self.below(100) < percent
    }

    pub(super) fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    /// One of the space-separated `words`.
    pub(super) fn word(&self, words: &'static str) -> &'static str {
        self.pick(&words.split_whitespace().collect::<Vec<_>>())
    }
}
