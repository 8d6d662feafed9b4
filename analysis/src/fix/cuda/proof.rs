//! Reads a probe, and proves that moving rows or elements moves every access alike, and nothing else.

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{
    BinaryOp, BindingId, Callee, KernelDescriptor, OpId, OpKind, Space, ValueId,
};
use warpsight_syntax::reading::Part;
use warpsight_syntax::source::Storage;

use super::manner::Manner;
use super::probe::{self, INSTRUCTION, SUFFIX, Scope};
use super::{Launched, Refusal, Subject};
use crate::audit::accesses_to;
use crate::facts::Facts;
use crate::fix::proof::Prover;
use crate::fix::rewrite::Program;

/// Each place is put about so many bytes in, where no access that lacks one could reach.
const FAR: u64 = 1 << 22;

/// Of the array, in one kernel.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Sizes {
    pub element_bytes: u64,
    /// In elements, if it has rows.
    pub row: Option<u64>,
    /// The bytes of the widest access that the source asks for.
    pub widest: u32,
}

/// A kernel that uses the array.
#[derive(Clone, Copy)]
pub(super) struct Proved {
    pub position: usize,
    /// Its own, and not the probe's.
    pub binding: BindingId,
    pub sizes: Sizes,
}

type Proof = Result<Vec<Proved>, Refusal>;

/// Compiles each probe once.
pub(super) struct Probes<'a> {
    subject: Subject<'a>,
    done: Vec<(Scope, Proof)>,
}

impl<'a> Probes<'a> {
    pub(super) fn new(subject: Subject<'a>) -> Self {
        Self { subject, done: Vec::new() }
    }

    pub(super) fn prove(&mut self, manner: &Manner) -> Proof {
        match manner {
            Manner::Extent => self.within(Scope::Row),
            Manner::Pitch(pitch) => self.within(Scope::Pitch(pitch.clone())),
            Manner::Index(_) => self.within(Scope::Element),
            // The key comes from the row as it is written, which so has to be the true one.
            Manner::Column => self.within(Scope::Row).and_then(|_| self.within(Scope::Element)),
        }
    }

    fn within(&mut self, scope: Scope) -> Proof {
        if let Some((_, proof)) = self.done.iter().find(|it| it.0 == scope) {
            return proof.clone();
        }
        let proof = prove(self.subject, &scope);
        self.done.push((scope, proof.clone()));
        proof
    }
}

fn prove(subject: Subject<'_>, scope: &Scope) -> Proof {
    let probes = subject.bench.read(&probe::write(subject, scope)?).map_err(|it| match it {
        Refusal::NotCompiled(error) => Refusal::UnseenUse(error),
        other => other,
    })?;
    (probes.len() == subject.kernels.len()).then_some(()).ok_or(Refusal::OtherKernels)?;
    let (mut proved, mut compiled_uses) = (Vec::new(), FxHashSet::default());
    for (position, (probe, kernel)) in probes.iter().zip(subject.kernels).enumerate() {
        let marks = marks(&probe.descriptor);
        if marks.is_empty() {
            continue;
        } else if probe.descriptor.name != kernel.descriptor.name {
            return Err(Refusal::OtherKernels);
        }
        let reader = Reader { subject, scope, probe, marks: &marks };
        compiled_uses.extend(marks.iter().map(|it| it.number));
        let Some((name, sizes)) = reader.read(kernel)? else { continue };
        let namesakes = kernel.descriptor.bindings.iter_enumerated();
        let mut namesakes =
            namesakes.filter(|(_, it)| it.space == Space::Shared && it.name == name);
        match (namesakes.next(), namesakes.next()) {
            (Some((binding, _)), None) => proved.push(Proved { position, binding, sizes }),
            // The compiler keeps this kernel's copy in registers.
            (None, _) => {}
            _ => return Err(Refusal::SeveralArrays),
        }
    }
    match subject
        .array
        .uses
        .iter()
        .enumerate()
        .find(|it| !compiled_uses.contains(&Some(it.0 as u64)))
    {
        Some((_, absent)) => Err(Refusal::NotBuilt(subject.text.line_of(absent.name.start))),
        None => Ok(proved),
    }
}

/// One of the probe's instructions, with those of its operands that are numbers.
struct Mark {
    op: OpId,
    number: Option<u64>,
    element_bytes: Option<u64>,
    row: Option<u64>,
}

fn marks(descriptor: &KernelDescriptor) -> Vec<Mark> {
    let facts = Facts::new(descriptor);
    let marks = descriptor.walk(KernelDescriptor::ENTRY).filter_map(|op| {
        let OpKind::Call(callee, operands) = &descriptor.ops[op].kind else { return None };
        matches!(&**callee, Callee::Function(name) if name == INSTRUCTION).then_some(())?;
        let [number, element_bytes, row] =
            [0, 1, 2].map(|it| facts.form(*operands.get(it)?)?.as_number()?.try_into().ok());
        Some(Mark { op, number, element_bytes, row })
    });
    marks.collect()
}

/// Of one kernel's probe.
struct Reader<'a> {
    subject: Subject<'a>,
    scope: &'a Scope,
    probe: &'a Launched,
    marks: &'a [Mark],
}

impl Reader<'_> {
    /// The name that the buffer has in `kernel`, and its sizes. `None` if nothing accesses it.
    fn read(&self, kernel: &Launched) -> Result<Option<(String, Sizes)>, Refusal> {
        let descriptor = &self.probe.descriptor;
        kernel.require_known_block()?;
        let Mark { element_bytes, row, .. } = self.marks[0];
        if self.marks.iter().any(|it| it.row.is_none()) {
            return Err(Refusal::NoPitch);
        } else if self.marks.iter().any(|it| (it.element_bytes, it.row) != (element_bytes, row)) {
            return Err(Refusal::SeveralArrays);
        }
        let (element_bytes, row) =
            (element_bytes.ok_or(Refusal::NoPitch)?, row.filter(|&it| it > 0));
        let placed = self.placed_accesses()?;
        let Some(&binding) = placed.values().min() else { return Ok(None) };
        if placed.values().any(|&it| it != binding) {
            return Err(Refusal::SeveralArrays);
        }
        let own = accesses_to(descriptor, |it| it == binding);
        let own: Vec<OpId> =
            descriptor.walk(KernelDescriptor::ENTRY).filter(|it| own.contains(it)).collect();
        if let Some(&other) = own.iter().find(|it| !placed.contains_key(it)) {
            return Err(Refusal::OtherAccess(self.line(other)));
        }
        // What cannot be followed may be using the same memory under another name.
        if self.subject.array.storage != Storage::Static
            && let Some((_, place, _)) = kernel.compiled.unmodelled.first()
        {
            return Err(Refusal::OtherAccess(place.as_ref().map_or(0, |it| it.line)));
        }
        let is_fragment =
            |op: &&OpId| matches!(self.probe.compiled.part(**op), Some(Part::Fragment { .. }));
        if let Some(&op) = own.iter().find(is_fragment) {
            return Err(Refusal::Fragment(self.line(op)));
        }
        let widest = self.confine(&own, binding, element_bytes, row)?;
        let name = descriptor.bindings[binding].name.replace(SUFFIX, "");
        Ok(Some((name, Sizes { element_bytes, row, widest })))
    }

    /// In the file that is edited.
    fn line(&self, op: OpId) -> u32 {
        let provenance = self.probe.compiled.provenance(op);
        let mut lines = provenance.iter().flat_map(|it| it.lines());
        lines.find(|it| self.probe.is_edited(it)).map_or(0, |it| it.line)
    }

    /// The accesses whose addresses come from a place. A place may only be added to and scaled on
    /// its way there, and must go nowhere else: not into a condition, a stored value or a call.
    fn placed_accesses(&self) -> Result<FxHashMap<OpId, BindingId>, Refusal> {
        let descriptor = &self.probe.descriptor;
        let results = |op: OpId| descriptor.ops[op].results.iter().copied();
        let mut values: FxHashSet<ValueId> =
            self.marks.iter().flat_map(|it| results(it.op)).collect();
        let (mut variables, mut accesses) = (FxHashSet::default(), FxHashMap::default());
        loop {
            let known = values.len() + variables.len();
            for op in descriptor.walk(KernelDescriptor::ENTRY) {
                let (kind, operands) = (&descriptor.ops[op].kind, descriptor.operands(op));
                let has = |value: &ValueId| values.contains(value);
                let count = operands.iter().filter(|it| has(it)).count();
                let is_passed_on = match kind {
                    OpKind::ReadVariable(variable) => variables.contains(variable),
                    _ if count == 0 => false,
                    OpKind::WriteVariable(variable, _) => {
                        variables.insert(*variable);
                        false
                    }
                    OpKind::Copy(_) | OpKind::Cast(_) | OpKind::Bitcast(_) => true,
                    OpKind::Binary(BinaryOp::Add | BinaryOp::Multiply, ..) if count == 1 => true,
                    OpKind::Binary(BinaryOp::Subtract | BinaryOp::ShiftLeft, _, right)
                        if !has(right) =>
                    {
                        true
                    }
                    OpKind::Select(condition, ..) if !has(condition) => true,
                    _ => {
                        let access = kind.accesses().into_iter().find(|it| has(&it.subscripts[0]));
                        let access = access
                            .filter(|_| count == 1)
                            .ok_or_else(|| Refusal::AddressAsNumber(self.line(op)))?;
                        accesses.insert(op, access.binding);
                        false
                    }
                };
                values.extend(results(op).filter(|_| is_passed_on));
            }
            if known == values.len() + variables.len() {
                return Ok(accesses);
            }
        }
    }

    /// Proves that each access stays within its row or element, for any grid and any arguments.
    /// Gives the width of the widest.
    fn confine(
        &self,
        ops: &[OpId],
        binding: BindingId,
        element_bytes: u64,
        row: Option<u64>,
    ) -> Result<u32, Refusal> {
        let row_bytes = row.map(|it| it * element_bytes);
        let (step, room) = match self.scope {
            Scope::Row => (row_bytes, row_bytes),
            Scope::Pitch(_) => (Some(element_bytes), row_bytes),
            Scope::Element => (Some(element_bytes), Some(element_bytes)),
        };
        let (step, room) = step.zip(room).filter(|it| it.0 > 0).ok_or(Refusal::NoPitch)?;
        let (mut program, place) = (general(self.probe), FAR.div_ceil(step));
        self.marks
            .iter()
            .for_each(|it| program.descriptor.ops[it.op].kind = OpKind::Literal(place));
        let (mut prover, mut widest) = (Prover::new(&program), 1);
        for &op in ops {
            let accesses = program.ops[op].kind.accesses();
            let position = accesses.iter().position(|it| it.binding == binding).unwrap_or(0);
            let width = accesses[position].bytes().unwrap_or(1);
            // A wider access starts at a multiple of its width, and no layout splits such a run.
            let starts = match self.scope {
                Scope::Element => room.saturating_sub(width.into()) + 1,
                _ => (room + 1).saturating_sub(width.into()),
            };
            let stays = prover.never(op, |terms, site| {
                let offset = terms.with_number(
                    BinaryOp::Subtract,
                    site.places[position].index,
                    place * step,
                );
                terms.outside(offset, Some(starts))
            });
            if !stays {
                return Err(match self.scope {
                    Scope::Element => Refusal::LeavesElement(self.line(op)),
                    _ => Refusal::LeavesRow(self.line(op)),
                });
            }
            widest = widest.max(width);
        }
        Ok(widest)
    }
}

/// The kernel in any grid. A prover frees its parameters.
pub(super) fn general(kernel: &Launched) -> Program {
    let mut program = Program::new(kernel.descriptor.clone(), kernel.audit.target);
    (program.is_target_declared, program.descriptor.dispatch.grid) = (true, None);
    program
}
