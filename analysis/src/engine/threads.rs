//! Sets of the threads of a block, which are numbered x fastest.

use std::ops::{BitAnd, BitOr, Sub};

use warpsight_syntax::MAX_WORKGROUP_THREADS;

use crate::machine::mask::{self, first_lanes, lanes_of};

const WORDS: usize = (MAX_WORKGROUP_THREADS as usize).div_ceil(64);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Threads([u64; WORDS]);

impl Threads {
    pub(crate) const NONE: Self = Self([0; WORDS]);

    /// Threads 0 to `count - 1`.
    pub(crate) fn first(count: usize) -> Self {
        Self(std::array::from_fn(|word| first_lanes(count.saturating_sub(64 * word) as u32)))
    }

    /// Those that hold 1 and not 0. A single value stands for every thread.
    pub(crate) fn holding(truths: &[u64]) -> Self {
        let mut words = [if truths == [1] { u64::MAX } else { 0 }; WORDS];
        for (word, part) in words.iter_mut().zip(truths.chunks(64)) {
            *word = mask::of_truths(part);
        }
        Self(words)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub(crate) fn contains(&self, thread: usize) -> bool {
        self.0[thread / 64] >> (thread % 64) & 1 == 1
    }

    pub(crate) fn insert(&mut self, thread: usize) {
        self.0[thread / 64] |= 1 << (thread % 64);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let words = self.0.iter().enumerate();
        words.flat_map(|(word, &bits)| lanes_of(bits).map(move |bit| 64 * word + bit))
    }

    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }
}

impl BitAnd for Threads {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for Threads {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl Sub for Threads {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}
