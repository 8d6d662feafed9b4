//! Which neighbouring accesses to shared memory ptxas makes into one wide access.
//!
//! Hardware counts machine instructions, so PTX that is costed as written raises false alarms.
//! `docs/ptx.md` has the rules, and `tests/merging` holds them against ptxas's own output.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{
    Access, BindingId, BlockId, CallEffect, KernelDescriptor, OpId, OpKind, Space,
};

use crate::facts::{Facts, Terms};

/// A wide access has up to four parts, and up to 16 bytes.
const MOST_PARTS: u32 = 4;
const MOST_BYTES: u32 = 16;

/// An op's place in a wide access.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Merge {
    /// The first of the merged ops, which stands for the wide access.
    pub first: OpId,
    pub ops: usize,
    pub bytes: u32,
    /// How many bytes into the wide access this op starts, if that is one known number.
    pub offset: Option<u32>,
    pub basis: Basis,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    Modelled,
    /// From the machine code.
    Read,
    /// Only its width was read. It was split, or its other parts are of other iterations or buffers.
    InPart,
}

/// An aligned run of bytes that one wide access could cover.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Window {
    is_load: bool,
    binding: BindingId,
    base: Terms,
    /// In bytes from the base.
    start: i64,
    part_bytes: u32,
    parts: u32,
}

/// An op, and a bit for each part of its window that it moves.
type Member = (OpId, u8);

struct Merger<'a> {
    descriptor: &'a KernelDescriptor,
    facts: &'a Facts<'a>,
    /// The windows that can still grow, for each block that encloses the current op.
    open: Vec<FxHashMap<Window, Vec<Member>>>,
    merges: FxHashMap<OpId, Merge>,
}

pub(crate) fn find(facts: &Facts<'_>) -> FxHashMap<OpId, Merge> {
    let descriptor = facts.descriptor;
    if descriptor.bindings.iter().all(|binding| binding.space != Space::Shared) {
        return FxHashMap::default();
    }
    let mut merger = Merger { descriptor, facts, open: Vec::new(), merges: Default::default() };
    merger.block(KernelDescriptor::ENTRY);
    merger.merges
}

impl Merger<'_> {
    fn block(&mut self, block: BlockId) {
        self.open.push(FxHashMap::default());
        self.descriptor.blocks[block].iter().for_each(|&op| self.op(op));
        self.open.pop().into_iter().flatten().for_each(|it| settle(&mut self.merges, it));
    }

    fn op(&mut self, id: OpId) {
        let op = &self.descriptor.ops[id];
        let is_shared =
            |binding: BindingId| self.descriptor.bindings[binding].space == Space::Shared;
        match &op.kind {
            OpKind::Load(access) if is_shared(access.binding) => self.access(id, access, true),
            OpKind::Store(access, _) if is_shared(access.binding) => self.access(id, access, false),
            OpKind::LoadMatrix { .. } => self.close(|window| !window.is_load),
            OpKind::Barrier(_) | OpKind::AsyncWait { .. } => self.close(|_| true),
            OpKind::Call(callee, _) if callee.effect() == CallEffect::LeavesBlock => {}
            // An instruction that is not modelled, such as `cp.async.wait_all`, may order accesses.
            OpKind::Call(..) if op.results.is_empty() => self.close(|_| true),
            kind if kind.written_binding().is_some_and(is_shared) => self.close(|_| true),
            OpKind::Break(_) | OpKind::Continue(_) | OpKind::Return | OpKind::Trap { .. } => {
                self.close(|window| !window.is_load);
            }
            OpKind::For { body, .. } | OpKind::Loop(body) => {
                self.close(|_| true);
                self.block(*body);
            }
            kind => kind.blocks().into_iter().for_each(|block| self.block(block)),
        }
    }

    fn access(&mut self, op: OpId, access: &Access, is_load: bool) {
        let place = self.place(op, access, is_load);
        // A load may pass other loads. A store passes only stores to its own window.
        self.close(|window| {
            !(is_load && window.is_load) && place.as_ref().is_none_or(|it| it.0 != *window)
        });
        let Some((window, parts)) = place else { return };
        // A load in a branch can be made ahead of it. A store cannot.
        let innermost = self.open.len() - 1;
        let outer = self.open.iter().position(|open| is_load && open.contains_key(&window));
        self.open[outer.unwrap_or(innermost)].entry(window).or_default().push((op, parts));
    }

    fn place(&self, op: OpId, access: &Access, is_load: bool) -> Option<(Window, u8)> {
        let binding = &self.descriptor.bindings[access.binding];
        let element = binding.element.bytes().filter(|bytes| bytes.is_power_of_two())?;
        let (bytes, part_bytes) = (access.bytes()?, access.ty.component()?.bytes());
        let (index, residue) =
            (self.facts.index(op, 0)?, self.facts.low_bits().of_index(self.descriptor, access));
        let provable = (element << residue.known.min(MOST_BYTES.ilog2()))
            .min(binding.alignment.unwrap_or(u32::MAX));
        let size = (MOST_PARTS * part_bytes).min(MOST_BYTES).min(provable);
        let within = residue.lowest(size.checked_div(element)?.checked_ilog2()?) as u32 * element;
        // Single bytes are never merged.
        let fits = part_bytes > 1 && bytes < size && within + bytes <= size;
        if !fits || !within.is_multiple_of(bytes) {
            return None;
        }
        let (base, start) = (
            index.terms().clone(),
            index.number().wrapping_mul(element.into()).wrapping_sub(within.into()),
        );
        let parts = size / part_bytes;
        let window = Window { is_load, binding: access.binding, base, start, part_bytes, parts };
        Some((window, ((1 << (bytes / part_bytes)) - 1) << (within / part_bytes)))
    }

    fn close(&mut self, is_ended: impl Fn(&Window) -> bool) {
        for open in &mut self.open {
            open.extract_if(|window, _| is_ended(window))
                .for_each(|it| settle(&mut self.merges, it));
        }
    }
}

fn settle(merges: &mut FxHashMap<OpId, Merge>, (window, members): (Window, Vec<Member>)) {
    let covered = members.iter().fold(0, |all, (_, parts)| all | parts);
    // Three loads of four are widened to all four. A store must not write what it was not told to.
    let is_whole = window.parts == MOST_PARTS
        && covered.count_ones() >= MOST_PARTS - u32::from(window.is_load);
    let runs: &[u8] = if is_whole { &[0b1111] } else { &[0b0011, 0b1100] };
    for &run in runs.iter().filter(|&&run| is_whole || covered & run == run) {
        let inside: Vec<&Member> = members.iter().filter(|(_, parts)| parts & run != 0).collect();
        if inside.iter().all(|(_, parts)| *parts == run) {
            continue;
        }
        for &&(op, parts) in &inside {
            let offset = (parts.trailing_zeros() - run.trailing_zeros()) * window.part_bytes;
            let bytes = run.count_ones() * window.part_bytes;
            merges.insert(
                op,
                Merge {
                    first: inside[0].0,
                    ops: inside.len(),
                    bytes,
                    offset: Some(offset),
                    basis: Basis::Modelled,
                },
            );
        }
    }
}
