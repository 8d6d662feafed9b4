//! Places where an instruction of the target, or another schedule, would serve better.
//!
//! Their rules are in `rules`, and this is what those share. A rule first looks for its shape in
//! the descriptor, and evaluates lanes only if it finds one.

mod probes;
mod runs;
mod windows;

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::{KernelDescriptor, Mystery, OpId, OpKind};

use crate::Target;
use crate::audit::rules::{Check, checks};
use crate::audit::{Anchor, Certainty, Code, Finding, KernelAudit, RaceVerdict, Remark};
use crate::facts::Facts;
use crate::facts::flow::Flow;
pub(super) use probes::Probes;
pub(crate) use runs::Run;
pub(super) use runs::runs;
pub(super) use windows::{Direction, is_arithmetic, is_free, windows};

/// What every rule needs.
pub(crate) struct Context<'a> {
    pub descriptor: &'a KernelDescriptor,
    pub audit: &'a KernelAudit,
    pub target: Target,
    pub facts: &'a Facts<'a>,
    pub flow: &'a Flow,
    /// The accesses that some lane may get to, and that the audit found no fault in.
    pub sound: FxHashSet<OpId>,
}

/// The findings of the wanted rules, in program order. `audit` is that of the same launch.
///
/// A broken line may hide a store or a use, and need leave no mark on the descriptor. So a kernel
/// that has errors should not be asked about.
pub(crate) fn find(
    facts: &Facts<'_>,
    audit: &KernelAudit,
    is_wanted: impl Fn(Code) -> bool,
) -> Vec<Finding> {
    let rules = checks().filter_map(|(code, check)| match check {
        Check::Opportunity(features, rule) if audit.target.features.intersects(features) => {
            is_wanted(code).then_some(rule)
        }
        _ => None,
    });
    let is_broken =
        || facts.descriptor.ops.iter().any(|op| op.kind == OpKind::Unknown(Mystery::Error));
    if rules.clone().next().is_none() || is_broken() {
        return Vec::new();
    }
    let context = Context::new(facts, audit);
    let mut findings: Vec<Finding> = rules.flat_map(|rule| rule(&context)).collect();
    findings.sort_by_key(|finding| match finding.anchor {
        Anchor::Op(op) => context.flow.position(op),
        _ => 0,
    });
    findings
}

/// The accesses behind a fusion finding on `anchor`.
pub(crate) fn fusable_run(
    launched: &KernelDescriptor,
    audit: &KernelAudit,
    anchor: OpId,
) -> Option<Run> {
    let is_load = launched.ops[anchor].kind.only_reads(0);
    let direction = if is_load { Direction::Load } else { Direction::Store };
    let runs = runs(&Context::new(&Facts::new(launched), audit), direction);
    runs.into_iter().find(|run| run.anchor == anchor)
}

impl<'a> Context<'a> {
    fn new(facts: &'a Facts<'a>, audit: &'a KernelAudit) -> Self {
        let reached = audit.accesses.iter().filter(|it| match it.certainty {
            Certainty::Exact | Certainty::Assumed => true,
            Certainty::Unknown => !it.remarks.contains(&Remark::NotReached),
            Certainty::Unreachable => false,
        });
        let mut sound: FxHashSet<OpId> = reached.map(|it| it.op).collect();
        for access in audit.accesses.iter().filter(|it| it.race_verdict == RaceVerdict::Raced) {
            sound.remove(&access.op);
        }
        for finding in &audit.findings {
            if let (Code::OutOfBounds | Code::MisalignedVector, Anchor::Op(op)) =
                (finding.code, finding.anchor)
            {
                sound.remove(&op);
            }
        }
        // What the assembler merges needs no hint.
        for access in &audit.accesses {
            access
                .merged_into
                .into_iter()
                .flat_map(|first| [first, access.op])
                .for_each(|op| _ = sound.remove(&op));
        }
        Self {
            descriptor: facts.descriptor,
            audit,
            target: audit.target,
            facts,
            flow: facts.flow(),
            sound,
        }
    }
}
