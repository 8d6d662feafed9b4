//! Loads, stores, atomics and copies. Each moves the bytes, and adds its warp's request to the trace.

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::{Access, AtomicOp, BindingId, OpId, Space, ValueId};

use super::block::{Parts, ThreadBlock};
use super::hazards::Effect;
use super::values::{from_bytes, to_bytes};
use super::{Fault, Lane, Request, arithmetic};

/// Where one thread's access lands.
pub(super) struct LaneAccess {
    op: OpId,
    binding: BindingId,
    pub(super) thread: usize,
    offset: i128,
    /// The offset of each byte moved, after any clamp. `None` where the access is out of bounds.
    bytes: Vec<Option<u64>>,
    stored: Vec<u8>,
}

impl ThreadBlock<'_> {
    pub(super) fn load(&mut self, op: OpId, access: &Access, warp: &[usize]) -> Result<(), Fault> {
        let lanes = self.lane_accesses(op, access, warp)?;
        for lane in &lanes {
            let bytes = self.read(lane, Effect::Read);
            let pieces = bytes.chunks(bytes.len() / usize::from(access.count));
            for (&result, piece) in self.kernel.ops[op].results.iter().zip(pieces) {
                self.set(result, lane.thread, from_bytes(access.ty, piece));
            }
        }
        self.record(0, false, &lanes);
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        op: OpId,
        access: &Access,
        values: &[ValueId],
        warp: &[usize],
    ) -> Result<(), Fault> {
        let mut lanes = self.lane_accesses(op, access, warp)?;
        for lane in &mut lanes {
            let bytes = |&value: &ValueId| to_bytes(access.ty, &self.values[value][lane.thread]);
            let bytes = values.iter().flat_map(bytes).collect();
            self.write(lane, bytes);
        }
        self.record(0, true, &lanes);
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        op: OpId,
        operator: AtomicOp,
        access: &Access,
        operands: &[ValueId],
        warp: &[usize],
    ) -> Result<(), Fault> {
        let lanes = self.lane_accesses(op, access, warp)?;
        for lane in &lanes {
            let old = from_bytes(access.ty, &self.read(lane, Effect::Atomic));
            let update = |(part, &old): (usize, &u64)| {
                let operand = |&value: &ValueId| self.values[value][lane.thread][part];
                let operands: Vec<u64> = operands.iter().map(operand).collect();
                arithmetic::atomic(operator, access.ty.component()?, old, &operands)
            };
            let new: Option<Parts> = old.iter().enumerate().map(update).collect();
            let new = new.ok_or(Fault::Undefined { op, what: "this atomic" })?;
            self.put(lane, &to_bytes(access.ty, &new).collect::<Vec<_>>(), Effect::Atomic);
            if let Some(&result) = self.kernel.ops[op].results.first() {
                self.set(result, lane.thread, old);
            }
        }
        self.record(0, true, &lanes);
        Ok(())
    }

    pub(super) fn copy(
        &mut self,
        op: OpId,
        destination: &Access,
        source: &Access,
        warp: &[usize],
    ) -> Result<(), Fault> {
        let mut destinations = self.lane_accesses(op, destination, warp)?;
        let sources = self.lane_accesses(op, source, warp)?;
        let moved: Vec<_> = sources.iter().map(|lane| self.read(lane, Effect::Read)).collect();
        for (lane, bytes) in destinations.iter_mut().zip(moved) {
            self.write(lane, bytes);
        }
        self.record(0, true, &destinations);
        self.record(1, false, &sources);
        Ok(())
    }

    /// Threads that ask for the same copy share it, and it counts as the work of the first.
    pub(super) fn bulk_copy(
        &mut self,
        op: OpId,
        is_store: bool,
        [destination, source]: [BindingId; 2],
        [offset, size]: [ValueId; 2],
        threads: &[usize],
    ) -> Result<(), Fault> {
        let is_private = [destination, source]
            .iter()
            .any(|&it| self.kernel.bindings[it].space == Space::Scratch);
        let mut done = FxHashSet::default();
        for &thread in threads {
            let (offset, size) = (self.integer(offset, thread), self.integer(size, thread));
            if !done.insert((offset, size)) && !is_private {
                continue;
            }
            let (to, from) = if is_store { (offset, 0) } else { (0, offset) };
            for byte in 0..size {
                self.step()?;
                let bytes =
                    self.read(&self.locate(op, source, thread, from + byte, 1)?, Effect::Read);
                self.write(&mut self.locate(op, destination, thread, to + byte, 1)?, bytes);
            }
        }
        Ok(())
    }

    pub(super) fn lane_accesses(
        &self,
        op: OpId,
        access: &Access,
        threads: &[usize],
    ) -> Result<Vec<LaneAccess>, Fault> {
        let length = access.bytes().ok_or(Fault::Undefined { op, what: "an opaque access" })?;
        let (_, element_size) = self.extent(op, access.binding)?;
        let locate = |&thread: &usize| {
            let offset = self.flat_index(access, thread) * i128::from(element_size);
            self.locate(op, access.binding, thread, offset, length.into())
        };
        threads.iter().map(locate).collect()
    }

    fn flat_index(&self, access: &Access, thread: usize) -> i128 {
        let extents = &self.kernel.bindings[access.binding].inner_extents;
        let mut index = self.integer(access.subscripts[0], thread);
        for (&extent, &subscript) in extents.iter().zip(&access.subscripts[1..]) {
            index = index.wrapping_mul(extent.into()).wrapping_add(self.integer(subscript, thread));
        }
        let ty = self.kernel.index_type(access);
        ty.decode_integer(ty.encode_integer(index))
    }

    fn locate(
        &self,
        op: OpId,
        binding: BindingId,
        thread: usize,
        offset: i128,
        length: i128,
    ) -> Result<LaneAccess, Fault> {
        let (elements, size) = self.extent(op, binding)?;
        let (size, end) = (i128::from(size), i128::from(elements) * i128::from(size));
        let clamps = self.kernel.bindings[binding].clamped && elements > 0;
        let fits = offset >= 0 && offset + length <= end;
        let land = |byte: i128| match (clamps, (0..end).contains(&byte)) {
            (true, true) => Some(byte as u64),
            (true, false) => Some((end - size + byte.rem_euclid(size)) as u64),
            (false, _) => fits.then_some(byte as u64),
        };
        let bytes = (offset..offset + length).map(land).collect();
        Ok(LaneAccess { op, binding, thread, offset, bytes, stored: Vec::new() })
    }

    pub(super) fn read(&mut self, lane: &LaneAccess, effect: Effect) -> Vec<u8> {
        let read = |offset: &Option<u64>| {
            let Some(offset) = *offset else { return 0 };
            self.watch(lane.op, lane.thread, (lane.binding, offset), effect);
            if effect == Effect::Read {
                self.note_use(lane.op, lane.thread, (lane.binding, offset), effect, 0);
            }
            self.byte(lane.thread, lane.binding, offset)
        };
        lane.bytes.iter().map(read).collect()
    }

    pub(super) fn write(&mut self, lane: &mut LaneAccess, bytes: Vec<u8>) {
        self.put(lane, &bytes, Effect::Write);
        lane.stored = bytes;
    }

    fn put(&mut self, lane: &LaneAccess, bytes: &[u8], effect: Effect) {
        for (&offset, &byte) in lane.bytes.iter().flatten().zip(bytes) {
            self.watch(lane.op, lane.thread, (lane.binding, offset), effect);
            self.note_use(lane.op, lane.thread, (lane.binding, offset), effect, byte);
            self.set_byte(lane.thread, lane.binding, offset, byte);
        }
    }

    /// Adds the request that the lanes of one warp make together.
    pub(super) fn record(&mut self, access: usize, writes: bool, lanes: &[LaneAccess]) {
        let Some(first) = lanes.first() else { return };
        let mut row = vec![None; self.launch.warp_size as usize];
        for lane in lanes {
            row[self.lane(lane.thread)] = Some(Lane {
                offset: lane.offset,
                out_of_bounds: lane.bytes.contains(&None)
                    && !self.kernel.bindings[lane.binding].clamped,
                stored: lane.stored.as_slice().into(),
            });
        }
        let (op, warp) = (first.op, self.warp(first.thread) as u32);
        self.trace.requests.push(Request { op, access, group: self.id, warp, writes, lanes: row });
    }
}
