//! Finds every request that an access can make, without running every thread.
//!
//! Take `load tile[local_id.x][k]` in `for k in 0..n`, with rows of 32 words.
//!
//! 1. [`trace`] runs the kernel once, on [`term`]s in place of numbers. What depends only on the
//!    thread is a table with an entry for each. What is the same in a whole warp but not known is a
//!    *symbol*: a block's id, an iteration, a parameter, a loaded value. The load becomes one *site*,
//!    with the index `[0, 32, 64, ...] + k` and the guard `k < n`.
//! 2. A [`scenario`] says what to take for the symbols that the launch leaves open: `n` is 1024, say.
//! 3. [`search`] covers the values of the site's symbols with [`cell`]s, such as `k` in `0..1024`.
//! 4. For one warp in one cell, [`lanes`] computes the true index of each lane at the first point,
//!    `k = 0`, and how it moves over the rest: every lane by 1 for each step of `k`. Where that is too
//!    irregular to answer for the whole cell, the cell is split.
//!
//! The caller counts banks or sectors from what the search shows it. So every witness is a real point
//! of the launch, and a search that runs out of cells has covered all of it.

pub(crate) mod arithmetic;
pub(crate) mod budget;
pub(crate) mod cell;
pub(crate) mod lanes;
pub(crate) mod liveness;
pub(crate) mod moment;
pub(crate) mod point;
mod sample;
pub(crate) mod scenario;
pub(crate) mod search;
mod slice;
pub(crate) mod snapshots;
pub(crate) mod term;
pub(crate) mod threads;
pub(crate) mod trace;

pub(crate) fn greatest_common_divisor(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
