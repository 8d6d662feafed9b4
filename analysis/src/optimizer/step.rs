//! What became of one pass in one iteration.

use std::time::Duration;

use super::Measures;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Counted from 1.
    pub iteration: u32,
    pub pass: &'static str,
    pub decision: Decision,
    /// In kebab case, for programs. It does not change between releases.
    pub reason: &'static str,
    /// For people.
    pub detail: Option<String>,
    /// Of the pass itself, without the gates. Nothing depends on it.
    pub time: Duration,
    /// After less before. For a pass that was undone, the change that it would have made.
    pub change: Measures,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Decision {
    /// The kernel has not changed since the pass last saw it.
    SkippedClean,
    /// The pass's own analysis found nothing of the kind that it works on.
    SkippedByAnalysis,
    Unchanged,
    Changed,
    Undone(Gate),
    /// There was something to rewrite, and the pass left it.
    Refused(Refusal),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Gate {
    /// The pass raised the cost, by its own cost model.
    Cost,
    /// It added an effect that it did not declare.
    Effects,
    /// It left an asynchronous copy not awaited exactly once.
    AsyncCopies,
    /// It introduced an access that is out of range or misaligned.
    Accesses,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Refusal {
    /// The source has errors.
    InvalidInput,
    /// The rewrite cannot be shown to keep the results.
    Unproven,
    Unprofitable,
    /// It would take too much code or shared memory.
    OverBudget,
}

impl Step {
    pub(super) fn new(iteration: u32, pass: &'static str) -> Self {
        Self {
            iteration,
            pass,
            decision: Decision::SkippedClean,
            reason: "no-change-since-last-run",
            detail: None,
            time: Duration::ZERO,
            change: Measures::default(),
        }
    }

    pub(super) fn decide(
        &mut self,
        decision: Decision,
        reason: &'static str,
        detail: Option<String>,
    ) {
        (self.decision, self.reason, self.detail) = (decision, reason, detail);
    }
}
