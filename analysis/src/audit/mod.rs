//! Audits one kernel: the figures of each access, and the findings of each rule.

pub(crate) mod advice;
pub(crate) mod block_shapes;
mod certainty;
mod counter;
mod evidence;
mod figures;
mod finding;
mod footprint;
mod guessed_block;
mod model;
mod observation;
pub(crate) mod opportunities;
mod ordering;
mod passage;
mod pattern;
pub(crate) mod races;
mod remark;
mod report;
pub(crate) mod rules;
mod scatter;
mod shifts;
mod strides;
mod survey;
mod swapped_axes;
mod tally;

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{
    Access, BinaryOp, Binding, BindingId, KernelDescriptor, OpId, OpKind,
};
use warpsight_syntax::reading::Part;

use crate::Target;
use crate::engine::budget::{Budget, Proving};
use crate::engine::scenario::Scenario;
use crate::engine::search::Outcome;
use crate::engine::snapshots::Snapshots;
use crate::engine::term::Terms;
use crate::engine::trace::{Guard, Purpose, Site, Trace};
use crate::machine::{Assembled, Machine, Merge};
use crate::wording::Words;
pub(crate) use evidence::request;
pub use finding::{Anchor, Finding, Note};
pub(crate) use finding::{End, Telling};
pub(crate) use guessed_block::{Guesses, audit_under_guess};
pub(crate) use observation::{observe, spell_number};
pub use races::{Race, RaceEnd, RaceVerdict};
pub(crate) use remark::Remark;
pub use report::{
    AccessKind, AccessReport, Certainty, Figures, KernelAudit, Totals, Unit, Witness,
};
pub(crate) use rules::shared_overflow::shared_bytes;
pub(crate) use rules::{Claim, check_compiled};
pub use rules::{Code, Severity};

/// Each barrier, with the sites that reach it.
type Barriers<'a> = [(OpId, &'a [Site])];

/// What every step of one audit needs.
struct Context<'a> {
    descriptor: &'a KernelDescriptor,
    target: Target,
    terms: &'a mut Terms,
    sites: &'a FxHashMap<OpId, Vec<Site>>,
    survey: OnceCell<survey::Survey>,
    scope: Scope<'a>,
    budget: Budget,
    snapshots: Snapshots,
    verdicts: FxHashMap<pattern::Pattern, Rc<certainty::Judgement>>,
    passages: FxHashMap<(Guard, Scenario), Rc<(passage::Passage, Outcome)>>,
}

/// What an audit is for.
#[derive(Clone, Copy)]
enum Scope<'a> {
    Whole,
    /// The block is a guess, so nothing can be exact and no lane is surely at fault.
    Guessed,
    /// Whether these accesses are wasteful in another guess too.
    Confirming(&'a FxHashSet<OpId>),
    /// To try a change to one buffer.
    Buffer(BindingId),
}

impl Scope<'_> {
    fn is_rough(self) -> bool {
        !matches!(self, Self::Whole | Self::Buffer(_))
    }
}

impl<'a> Context<'a> {
    fn new(
        descriptor: &'a KernelDescriptor,
        target: Target,
        Trace { terms, sites, .. }: &'a mut Trace,
        scope: Scope<'a>,
    ) -> Self {
        let (survey, snapshots, verdicts, passages) = Default::default();
        let budget = Budget::new(if scope.is_rough() { Proving::None } else { Proving::Unpinned });
        Self {
            descriptor,
            target,
            terms,
            sites,
            survey,
            scope,
            budget,
            snapshots,
            verdicts,
            passages,
        }
    }

    /// What every figure assumes.
    fn premise(&self) -> Option<Remark> {
        matches!(self.scope, Scope::Guessed)
            .then_some(Remark::Block(self.descriptor.dispatch.workgroup))
    }
}

/// One access of an op, with the sites that reach it.
struct Subject<'a> {
    op: OpId,
    kind: &'a OpKind,
    /// Which of the op's accesses it is.
    position: usize,
    access: &'a Access,
    binding: &'a Binding,
    sites: &'a [Site],
    assembled: Assembled,
}

/// The figures of each access, and the findings about cost and about faults.
pub fn audit(descriptor: &KernelDescriptor, target: Target) -> KernelAudit {
    let mut audit = unworded(descriptor, target);
    Telling { words: Words::plain(descriptor), source_map: None, text: None }.tell(&mut audit);
    audit
}

pub(crate) fn unworded(descriptor: &KernelDescriptor, target: Target) -> KernelAudit {
    let trace = &mut Trace::new(descriptor, target.warp_size, Purpose::default());
    let machine = &Machine::new(descriptor, target);
    let mut audit = audit_on(descriptor, machine, trace);
    races::check(descriptor, machine, trace, None, &mut audit);
    audit
}

/// Without words, and without races.
pub(crate) fn audit_on(
    descriptor: &KernelDescriptor,
    machine: &Machine,
    trace: &mut Trace,
) -> KernelAudit {
    let mut audit = run(descriptor, machine, trace, Scope::Whole);
    swapped_axes::point_out(descriptor, &mut audit);
    audit
}

/// For trying a change out. With a binding for `only`, it leaves out the barriers and the
/// accesses to other buffers.
pub(crate) fn audit_only(
    descriptor: &KernelDescriptor,
    target: Target,
    only: Option<BindingId>,
) -> KernelAudit {
    let ops = only.map(|only| accesses_to(descriptor, |it| it == only));
    let purpose = Purpose { only: ops.as_ref(), ..Purpose::default() };
    let trace = &mut Trace::new(descriptor, target.warp_size, purpose);
    let scope = only.map_or(Scope::Whole, Scope::Buffer);
    run(descriptor, &Machine::new(descriptor, target), trace, scope)
}

fn run(
    descriptor: &KernelDescriptor,
    machine: &Machine,
    trace: &mut Trace,
    scope: Scope<'_>,
) -> KernelAudit {
    let target = machine.target;
    let only = if let Scope::Buffer(it) = scope { Some(it) } else { None };
    let ops = if let Scope::Confirming(ops) = scope { Some(ops) } else { None };
    let mut context = Context::new(descriptor, target, trace, scope);
    let sites = context.sites;
    let mut audit = KernelAudit {
        target,
        workgroup: descriptor.dispatch.workgroup,
        grid: descriptor.dispatch.grid,
        accesses: Vec::with_capacity(if only.is_none() { sites.len() } else { 0 }),
        findings: Vec::new(),
    };
    let mut barriers = Vec::new();
    let is_wanted = |binding| only.is_none_or(|only| only == binding);
    for op in descriptor.walk(KernelDescriptor::ENTRY) {
        let kind = &descriptor.ops[op].kind;
        let sites = || sites.get(&op).map_or(&[][..], Vec::as_slice);
        match *kind {
            _ if ops.is_some_and(|it| !it.contains(&op)) => continue,
            OpKind::Barrier(_) if matches!(scope, Scope::Whole) => barriers.push((op, sites())),
            OpKind::BulkCopy { destination, source, .. } => {
                let bindings =
                    [destination, source].into_iter().filter(|&binding| is_wanted(binding));
                audit
                    .accesses
                    .extend(bindings.map(|binding| bulk_copy(op, binding, !sites().is_empty())));
            }
            _ => {}
        }
        let counted_elsewhere =
            usize::from(machine.assembled(op) == Assembled::Part(Part::CopySource));
        for (position, access) in kind
            .accesses()
            .into_iter()
            .enumerate()
            .skip(counted_elsewhere)
            .filter(|it| is_wanted(it.1.binding))
        {
            let binding = &descriptor.bindings[access.binding];
            let mut subject = Subject {
                op,
                kind,
                position,
                access,
                binding,
                sites: sites(),
                assembled: machine.assembled(op),
            };
            let widened =
                subject.merge().map(|it| widened_sites(context.terms, sites(), it, binding));
            subject.sites = widened.as_deref().unwrap_or(sites());
            context.budget.admit_access();
            let report = figures::report(&mut context, &subject);
            let findings = rules::check_access(&mut context, &subject, &report).into_iter();
            let access = Some(audit.accesses.len());
            audit.findings.extend(findings.map(|it| Finding { access, ..it }));
            audit.accesses.push(report);
        }
    }
    audit.findings.extend(rules::check_kernel(&mut context, &barriers));
    audit.findings.extend(rules::assumed_stride::find(&audit.accesses));
    audit
}

/// The ops that touch some buffers.
pub(crate) fn accesses_to(
    descriptor: &KernelDescriptor,
    is_wanted: impl Fn(BindingId) -> bool,
) -> FxHashSet<OpId> {
    let touches = |kind: &OpKind| match *kind {
        OpKind::BulkCopy { destination, source, .. } => is_wanted(destination) || is_wanted(source),
        _ => kind.accesses().iter().any(|it| is_wanted(it.binding)),
    };
    descriptor.ops.iter_enumerated().filter(|it| touches(&it.1.kind)).map(|it| it.0).collect()
}

/// The sites with the wide access's address. Their indices stay, since faults are the op's own.
fn widened_sites(terms: &mut Terms, sites: &[Site], merge: Merge, binding: &Binding) -> Vec<Site> {
    let element = binding.element.bytes().unwrap_or(1);
    let (op, number) = match merge.offset {
        Some(offset) => (BinaryOp::Subtract, u64::from(offset / element)),
        None => (BinaryOp::BitAnd, u64::from(merge.bytes / element).wrapping_neg()),
    };
    let mut sites = sites.to_vec();
    for place in sites.iter_mut().flat_map(|site| &mut site.places) {
        place.address = terms.with_number(op, place.address, number);
    }
    sites
}

fn bulk_copy(op: OpId, binding: BindingId, is_reached: bool) -> AccessReport {
    AccessReport {
        op,
        kind: AccessKind::Copy,
        binding,
        bytes: None,
        certainty: if is_reached { Certainty::Unknown } else { Certainty::Unreachable },
        figures: None,
        merged_into: None,
        notes: Vec::new(),
        race_verdict: RaceVerdict::Undecided,
        remarks: is_reached.then_some(Remark::BulkCopy).into_iter().collect(),
    }
}

impl Subject<'_> {
    fn access_kind(&self) -> AccessKind {
        match self.kind {
            _ if self.assembled == Assembled::Part(Part::CopyDestination) => AccessKind::Copy,
            OpKind::Load(_) | OpKind::LoadMatrix { .. } => AccessKind::Load,
            OpKind::Atomic { .. } => AccessKind::Atomic,
            OpKind::AsyncCopy { .. } => AccessKind::Copy,
            _ => AccessKind::Store,
        }
    }

    /// The wide access that it is costed as.
    fn merge(&self) -> Option<Merge> {
        if let Assembled::Merged(merge) = self.assembled { Some(merge) } else { None }
    }

    /// Moved by each lane of the instruction that is costed.
    fn bytes(&self) -> Option<u32> {
        self.merge().map(|merge| merge.bytes).or(self.access.bytes())
    }

    fn merged_into(&self) -> Option<OpId> {
        self.merge().map(|merge| merge.first).filter(|&first| first != self.op)
    }

    fn is_matrix(&self) -> bool {
        matches!(self.kind, OpKind::LoadMatrix { .. } | OpKind::StoreMatrix { .. })
    }

    fn is_read(&self) -> bool {
        self.kind.only_reads(self.position)
    }

    fn element_bytes(&self) -> u32 {
        self.binding.element.bytes().unwrap_or(1)
    }
}
