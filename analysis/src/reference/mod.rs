//! A plain interpreter that runs every thread of every block on real values.
//!
//! The audit and the fixes are tested against it, so it shares no evaluation code with them and
//! prefers being obvious to being fast. [`run`] fills a [`Memory`] with the kernel's results, and
//! returns a [`Trace`] of every request, race and divergent barrier.
//!
//! Where a GPU may choose, it makes one choice:
//!
//! - Blocks run one after another, x fastest.
//! - The threads of a block run in lockstep, and join again after each branch and loop.
//! - Where lanes store to one address, the last wins.
//! - An asynchronous copy finishes at once.

mod accesses;
mod arithmetic;
mod block;
mod control;
mod diary;
mod hazards;
mod matrices;
mod memory;
mod races;
mod trace;
mod values;

use std::collections::BTreeSet;
use std::fmt;

use warpsight_syntax::descriptor::{KernelDescriptor, OpId};

use block::ThreadBlock;
pub use memory::{Buffer, Memory};
#[doc(hidden)]
pub use races::Race;
pub use trace::{DivergentBarrier, Hazard, HazardKind, Lane, Request, Trace, Trap};

/// What a run needs beyond the kernel and its buffers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    pub warp_size: u32,
    /// Used when the kernel declares no grid.
    pub grid: [u32; 3],
    /// The bits of parameters, by name. They beat the declared values.
    pub parameters: Vec<(String, u64)>,
    /// A step is one op run by one block, one turn of a loop, or one byte of a bulk copy.
    pub step_limit: u64,
}

impl Default for Launch {
    fn default() -> Self {
        Self { warp_size: 32, grid: [1; 3], parameters: Vec::new(), step_limit: 1_000_000 }
    }
}

/// Why a run could not finish.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    /// The language does not say what this op does.
    Undefined {
        op: OpId,
        what: &'static str,
    },
    /// The parameter with this name has no value.
    MissingParameter(String),
    /// The run-time-sized buffer with this name is not in the memory.
    MissingBuffer(String),
    StepLimit,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined { what, .. } => write!(formatter, "{what} has no defined result"),
            Self::MissingParameter(name) => write!(formatter, "`{name}` has no value"),
            Self::MissingBuffer(name) => write!(formatter, "`{name}` has no length"),
            Self::StepLimit => formatter.write_str("the kernel did not end within the step limit"),
        }
    }
}

impl std::error::Error for Fault {}

/// Runs the whole grid, and leaves its results in `memory`.
pub fn run(
    kernel: &KernelDescriptor,
    launch: &Launch,
    memory: &mut Memory,
) -> Result<Trace, Fault> {
    each_block(kernel, launch, memory, |block| block.run())
}

/// For the tests: every race of the whole grid, with the lanes of a warp free to drift apart, and
/// each copy under way until its thread waits for it. Addresses and guards must use no shared data.
#[doc(hidden)]
pub fn races(
    kernel: &KernelDescriptor,
    launch: &Launch,
    memory: &mut Memory,
) -> Result<BTreeSet<Race>, Fault> {
    let mut all = BTreeSet::new();
    let trace = each_block(kernel, launch, memory, |block| {
        block.diaries = Some(vec![Vec::new(); block.states.len()]);
        block.run()?;
        let diaries = block.diaries.take().unwrap_or_default();
        all.extend(
            races::find(&diaries, launch.warp_size as usize, block.id).ok_or(Fault::StepLimit)?,
        );
        Ok(())
    })?;
    match trace
        .divergent_barriers
        .iter()
        .find(|it| (it.arrived + it.ended) < kernel.dispatch.threads())
    {
        Some(it) => Err(Fault::Undefined { op: it.op, what: "a divergent barrier" }),
        None => Ok(all),
    }
}

fn each_block(
    kernel: &KernelDescriptor,
    launch: &Launch,
    memory: &mut Memory,
    mut run: impl FnMut(&mut ThreadBlock<'_>) -> Result<(), Fault>,
) -> Result<Trace, Fault> {
    let grid = kernel.dispatch.grid.unwrap_or(launch.grid);
    let mut trace = Trace::default();
    for z in 0..grid[2] {
        for y in 0..grid[1] {
            for x in 0..grid[0] {
                run(&mut ThreadBlock::new(kernel, launch, grid, [x, y, z], memory, &mut trace))?;
            }
        }
    }
    Ok(trace)
}
