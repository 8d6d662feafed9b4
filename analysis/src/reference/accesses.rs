//! Loads, stores, atomics and copies.

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::{Access, AtomicOp, BindingId, OpId, Space, ValueId};

use super::group::{Group, Parts};
use super::hazards::Effect;
use super::values::{from_bytes, to_bytes};
use super::{Fault, Lane, Request, arithmetic};

/// Where one thread's access lands.
pub(super) struct Place {
    op: OpId,
    binding: BindingId,
    pub(super) thread: usize,
    offset: i128,
    /// The offset of each byte moved, after any clamp. `None` where the access is out of bounds.
    bytes: Vec<Option<u64>>,
    stored: Vec<u8>,
}

impl Group<'_> {
    pub(super) fn load(&mut self, op: OpId, access: &Access, warp: &[usize]) -> Result<(), Fault> {
        let places = self.places(op, access, warp)?;
        for place in &places {
            let bytes = self.read(place, Effect::Read);
            let pieces = bytes.chunks(bytes.len() / usize::from(access.count));
            for (&result, piece) in self.kernel.ops[op].results.iter().zip(pieces) {
                self.set(result, place.thread, from_bytes(access.ty, piece));
            }
        }
        self.record(0, false, &places);
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        op: OpId,
        access: &Access,
        values: &[ValueId],
        warp: &[usize],
    ) -> Result<(), Fault> {
        let mut places = self.places(op, access, warp)?;
        for place in &mut places {
            let bytes = |&value: &ValueId| to_bytes(access.ty, &self.values[value][place.thread]);
            let bytes = values.iter().flat_map(bytes).collect();
            self.write(place, bytes);
        }
        self.record(0, true, &places);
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
        let places = self.places(op, access, warp)?;
        for place in &places {
            let old = from_bytes(access.ty, &self.read(place, Effect::Atomic));
            let update = |(part, &old): (usize, &u64)| {
                let operand = |&value: &ValueId| self.values[value][place.thread][part];
                let operands: Vec<u64> = operands.iter().map(operand).collect();
                arithmetic::atomic(operator, access.ty.component()?, old, &operands)
            };
            let new: Option<Parts> = old.iter().enumerate().map(update).collect();
            let new = new.ok_or(Fault::Undefined { op, what: "this atomic" })?;
            self.put(place, &to_bytes(access.ty, &new).collect::<Vec<_>>(), Effect::Atomic);
            if let Some(&result) = self.kernel.ops[op].results.first() {
                self.set(result, place.thread, old);
            }
        }
        self.record(0, true, &places);
        Ok(())
    }

    pub(super) fn copy(
        &mut self,
        op: OpId,
        destination: &Access,
        source: &Access,
        warp: &[usize],
    ) -> Result<(), Fault> {
        let mut destinations = self.places(op, destination, warp)?;
        let sources = self.places(op, source, warp)?;
        let moved: Vec<_> = sources.iter().map(|place| self.read(place, Effect::Read)).collect();
        for (place, bytes) in destinations.iter_mut().zip(moved) {
            self.write(place, bytes);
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
                    self.read(&self.place(op, source, thread, from + byte, 1)?, Effect::Read);
                self.write(&mut self.place(op, destination, thread, to + byte, 1)?, bytes);
            }
        }
        Ok(())
    }

    pub(super) fn places(
        &self,
        op: OpId,
        access: &Access,
        threads: &[usize],
    ) -> Result<Vec<Place>, Fault> {
        let length = access.bytes().ok_or(Fault::Undefined { op, what: "an opaque access" })?;
        let (_, element_size) = self.extent(op, access.binding)?;
        let place = |&thread: &usize| {
            let offset = self.flat_index(access, thread) * i128::from(element_size);
            self.place(op, access.binding, thread, offset, length.into())
        };
        threads.iter().map(place).collect()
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

    fn place(
        &self,
        op: OpId,
        binding: BindingId,
        thread: usize,
        offset: i128,
        length: i128,
    ) -> Result<Place, Fault> {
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
        Ok(Place { op, binding, thread, offset, bytes, stored: Vec::new() })
    }

    pub(super) fn read(&mut self, place: &Place, effect: Effect) -> Vec<u8> {
        let read = |offset: &Option<u64>| {
            let Some(offset) = *offset else { return 0 };
            self.watch(place.op, place.thread, (place.binding, offset), effect);
            self.byte(place.thread, place.binding, offset)
        };
        place.bytes.iter().map(read).collect()
    }

    pub(super) fn write(&mut self, place: &mut Place, bytes: Vec<u8>) {
        self.put(place, &bytes, Effect::Write);
        place.stored = bytes;
    }

    fn put(&mut self, place: &Place, bytes: &[u8], effect: Effect) {
        for (&offset, &byte) in place.bytes.iter().flatten().zip(bytes) {
            self.watch(place.op, place.thread, (place.binding, offset), effect);
            self.set_byte(place.thread, place.binding, offset, byte);
        }
    }

    /// Adds the request that the places of one warp make up.
    pub(super) fn record(&mut self, access: usize, writes: bool, places: &[Place]) {
        let Some(first) = places.first() else { return };
        let mut lanes = vec![None; self.launch.warp_size as usize];
        for place in places {
            lanes[self.lane(place.thread)] = Some(Lane {
                offset: place.offset,
                out_of_bounds: place.bytes.contains(&None)
                    && !self.kernel.bindings[place.binding].clamped,
                stored: place.stored.as_slice().into(),
            });
        }
        let (op, warp) = (first.op, self.warp(first.thread) as u32);
        self.trace.requests.push(Request { op, access, group: self.id, warp, writes, lanes });
    }
}
