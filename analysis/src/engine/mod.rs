//! Finds every request that an access can make, without running every thread.
//!
//! 1. [`trace`] runs the kernel once, on [`term`]s: expressions over per-thread tables and symbols
//!    (group ids, loop iterations, parameters, loaded values). Each access becomes a few sites,
//!    each with a guard and an index.
//! 2. [`search`] covers the values of a site's symbols with [`cell`]s. In a cell, [`lanes`] gives
//!    the true values at its first point and says how they move over the rest. Where that is too
//!    irregular to answer for the whole cell, the cell is split.
//!
//! So every witness is a real point, and a search that empties its queue has covered the launch.

pub(crate) mod arithmetic;
pub(crate) mod cell;
pub(crate) mod lanes;
pub(crate) mod liveness;
pub(crate) mod point;
mod sample;
pub(crate) mod scenario;
pub(crate) mod search;
mod slice;
pub(crate) mod term;
pub(crate) mod trace;

pub(crate) fn greatest_common_divisor(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
