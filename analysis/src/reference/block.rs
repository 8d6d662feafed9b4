//! The state of one running block: its threads' values and the bytes that they can reach.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use warpsight_syntax::descriptor::{
    BindingId, KernelDescriptor, OpId, Scalar, Space, Type, ValueId, VariableId,
};

use super::diary::Deed;
use super::hazards::{Effect, Touch, Watcher};
use super::{Fault, Hazard, Launch, Memory, Trace};

/// The bits of a scalar, or of each part of a vector.
pub(super) type Parts = SmallVec<[u64; 1]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// Waits for the end of this loop or block.
    Leaving(OpId),
    /// Waits for the next turn of this loop.
    Continuing(OpId),
    Ended,
}

/// Threads are numbered x fastest, and every list of them is in rising order.
pub(super) struct ThreadBlock<'a> {
    pub(super) kernel: &'a KernelDescriptor,
    pub(super) launch: &'a Launch,
    pub(super) grid: [u32; 3],
    pub(super) id: [u32; 3],
    pub(super) trace: &'a mut Trace,
    pub(super) states: Vec<State>,
    pub(super) values: IndexVec<ValueId, Vec<Parts>>,
    pub(super) variables: IndexVec<VariableId, Vec<Parts>>,
    pub(super) watcher: Watcher,
    /// One for each thread, if they are kept.
    pub(super) diaries: Option<Vec<Vec<Deed>>>,
    memory: &'a mut Memory,
    shared: FxHashMap<(BindingId, u64), u8>,
    scratch: FxHashMap<(usize, BindingId, u64), u8>,
}

/// A value of type `ty` with `bits` in every part.
pub(super) fn splat(ty: Type, bits: u64) -> Parts {
    match ty {
        Type::Vector(_, count) => smallvec![bits; count.into()],
        Type::Scalar(_) | Type::Opaque => smallvec![bits],
    }
}

impl<'a> ThreadBlock<'a> {
    pub(super) fn new(
        kernel: &'a KernelDescriptor,
        launch: &'a Launch,
        grid: [u32; 3],
        id: [u32; 3],
        memory: &'a mut Memory,
        trace: &'a mut Trace,
    ) -> Self {
        let threads = kernel.dispatch.threads() as usize;
        Self {
            kernel,
            launch,
            grid,
            id,
            trace,
            states: vec![State::Running; threads],
            values: index_vec![Vec::new(); kernel.values.len()],
            variables: kernel.variables.iter().map(|it| vec![splat(it.ty, 0); threads]).collect(),
            watcher: Watcher::default(),
            diaries: None,
            memory,
            shared: FxHashMap::default(),
            scratch: FxHashMap::default(),
        }
    }

    pub(super) fn step(&mut self) -> Result<(), Fault> {
        self.trace.steps += 1;
        if self.trace.steps > self.launch.step_limit { Err(Fault::StepLimit) } else { Ok(()) }
    }

    pub(super) fn set(&mut self, value: ValueId, thread: usize, parts: Parts) {
        self.values[value].resize(self.states.len(), Parts::new());
        self.values[value][thread] = parts;
    }

    pub(super) fn bits(&self, value: ValueId, thread: usize) -> u64 {
        self.values[value][thread][0]
    }

    pub(super) fn scalar(&self, value: ValueId) -> Scalar {
        self.kernel.values[value].ty.scalar().expect("operators take only scalars")
    }

    pub(super) fn integer(&self, value: ValueId, thread: usize) -> i128 {
        self.scalar(value).decode_integer(self.bits(value, thread))
    }

    pub(super) fn warp(&self, thread: usize) -> usize {
        thread / self.launch.warp_size as usize
    }

    pub(super) fn lane(&self, thread: usize) -> usize {
        thread % self.launch.warp_size as usize
    }

    pub(super) fn warps<'t>(&self, threads: &'t [usize]) -> Vec<&'t [usize]> {
        threads.chunk_by(|&a, &b| self.warp(a) == self.warp(b)).collect()
    }

    /// A buffer's number of elements, and the bytes in each.
    pub(super) fn extent(&self, op: OpId, binding: BindingId) -> Result<(u64, u64), Fault> {
        let binding = &self.kernel.bindings[binding];
        let size =
            binding.element.bytes().ok_or(Fault::Undefined { op, what: "an opaque element" })?;
        let given = || Some(self.memory.length(binding.slot)? / u64::from(size));
        match binding.element_count().or_else(given) {
            Some(elements) => Ok((elements, size.into())),
            None => Err(Fault::MissingBuffer(binding.name.clone())),
        }
    }

    pub(super) fn byte(&self, thread: usize, binding: BindingId, offset: u64) -> u8 {
        let declared = &self.kernel.bindings[binding];
        match declared.space {
            Space::Shared => self.shared.get(&(binding, offset)).copied().unwrap_or(0),
            Space::Scratch => self.scratch.get(&(thread, binding, offset)).copied().unwrap_or(0),
            _ => self.memory.byte(declared.slot, offset),
        }
    }

    pub(super) fn set_byte(&mut self, thread: usize, binding: BindingId, offset: u64, byte: u8) {
        let declared = &self.kernel.bindings[binding];
        match declared.space {
            Space::Shared => _ = self.shared.insert((binding, offset), byte),
            Space::Scratch => _ = self.scratch.insert((thread, binding, offset), byte),
            _ => self.memory.write(declared.slot, offset, byte),
        }
    }

    /// Records any hazard in one thread's use of one byte.
    pub(super) fn watch(
        &mut self,
        op: OpId,
        thread: usize,
        byte: (BindingId, u64),
        effect: Effect,
    ) {
        let (binding, offset) = byte;
        if self.kernel.bindings[binding].space != Space::Shared {
            return;
        }
        for kind in self.watcher.touch(byte, Touch { op, warp: self.warp(thread), effect }) {
            if !self.trace.hazards.iter().any(|known| (known.op, known.kind) == (op, kind)) {
                self.trace.hazards.push(Hazard { kind, op, group: self.id, binding, offset });
            }
        }
    }
}
