//! Races in shared memory.

#[path = "../support/mod.rs"]
mod support;

mod editing;
mod kernels;
mod random;
