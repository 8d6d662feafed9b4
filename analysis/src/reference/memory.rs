//! The buffers that the host binds.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::KernelDescriptor;

/// Bytes that take no room until they are written, so a buffer can be as large as its indices.
#[derive(Clone)]
pub struct Buffer {
    length: u64,
    initial: Rc<dyn Fn(u64) -> u8>,
    written: FxHashMap<u64, u8>,
}

impl Buffer {
    /// `length` bytes, each a function of its offset.
    pub fn sparse(length: u64, initial: impl Fn(u64) -> u8 + 'static) -> Self {
        Self { length, initial: Rc::new(initial), written: FxHashMap::default() }
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self::sparse(bytes.len() as u64, move |offset| bytes[offset as usize])
    }

    pub fn from_words(words: impl IntoIterator<Item = u32>) -> Self {
        Self::from_bytes(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    fn byte(&self, offset: u64) -> u8 {
        self.written.get(&offset).copied().unwrap_or_else(|| self.initial_byte(offset))
    }

    fn initial_byte(&self, offset: u64) -> u8 {
        if offset < self.length { (self.initial)(offset) } else { 0 }
    }
}

/// Buffers by slot, which stays the same when a fix adds a shared buffer.
///
/// A buffer with a declared size may be left out, and then starts as zeros. A run-time-sized one
/// takes its length from here, even if it is `shared` or `scratch`, whose contents are not kept.
#[derive(Clone, Default)]
pub struct Memory {
    buffers: BTreeMap<u32, Buffer>,
}

impl Memory {
    /// Every buffer of `kernel`, filled by a function of its slot and of each byte's offset.
    /// Those with a run-time size get `elements` elements.
    pub fn filled(kernel: &KernelDescriptor, elements: u64, fill: fn(u32, u64) -> u8) -> Self {
        kernel.bindings.iter().fold(Self::default(), |memory, binding| {
            let (slot, size) = (binding.slot, binding.element.bytes().unwrap_or(0));
            let length = binding.element_count().unwrap_or(elements).saturating_mul(size.into());
            memory.with(slot, Buffer::sparse(length, move |offset| fill(slot, offset)))
        })
    }

    #[must_use]
    pub fn with(mut self, slot: u32, buffer: Buffer) -> Self {
        self.buffers.insert(slot, buffer);
        self
    }

    pub fn byte(&self, slot: u32, offset: u64) -> u8 {
        self.buffers.get(&slot).map_or(0, |buffer| buffer.byte(offset))
    }

    /// The first `count` 32-bit words of a buffer.
    pub fn words(&self, slot: u32, count: u64) -> Vec<u32> {
        let bytes = |word: u64| [0, 1, 2, 3].map(|byte| self.byte(slot, word * 4 + byte));
        (0..count).map(|word| u32::from_le_bytes(bytes(word))).collect()
    }

    /// Each byte that differs from how it started, by slot and offset: a kernel's results.
    pub fn changes(&self) -> BTreeMap<(u32, u64), u8> {
        let mut changes = BTreeMap::new();
        for (&slot, buffer) in &self.buffers {
            for (&offset, &byte) in &buffer.written {
                if byte != buffer.initial_byte(offset) {
                    changes.insert((slot, offset), byte);
                }
            }
        }
        changes
    }

    pub(super) fn length(&self, slot: u32) -> Option<u64> {
        self.buffers.get(&slot).map(|buffer| buffer.length)
    }

    pub(super) fn write(&mut self, slot: u32, offset: u64, byte: u8) {
        let buffer = self.buffers.entry(slot).or_insert_with(|| Buffer::sparse(0, |_| 0));
        buffer.written.insert(offset, byte);
    }
}
