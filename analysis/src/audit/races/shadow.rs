//! Finds the bytes of a buffer that one thread writes and another touches.

use std::ops::Range;
use std::rc::Rc;

use warpsight_syntax::descriptor::Scalar;

use super::Kernel;
use super::manner::Manner;
use crate::engine::moment::Column;
use crate::engine::term::TermId;
use crate::engine::threads::Threads;

/// One access by some threads of a block.
#[derive(Clone)]
pub(super) struct Footprint {
    pub manner: Manner,
    pub threads: Threads,
    index: Rc<Column>,
    ty: Scalar,
    element_bytes: i64,
    buffer_bytes: i64,
    is_clamped: bool,
    /// Its ranges start and end at multiples of `1 << zeros`.
    zeros: u32,
}

impl Footprint {
    pub(super) fn new(
        kernel: &Kernel<'_>,
        manner: Manner,
        (term, index): (TermId, Rc<Column>),
        threads: Threads,
    ) -> Self {
        let (binding, term) =
            (&kernel.descriptor.bindings[manner.binding], &kernel.trace.terms[term]);
        let element_bytes = binding.element.bytes().unwrap_or(0);
        // Anything larger is at fault in any case, so this only bounds the memory that is watched.
        let most = kernel.target.max_shared_bytes.max(1 << 20);
        let known = if binding.clamped { 0 } else { term.zeros };
        let zeros = (known + element_bytes.trailing_zeros())
            .min((manner.skipped | manner.bytes).trailing_zeros());
        // Each byte of a load with holes is judged by itself.
        let zeros = if manner.holes == 0 { zeros } else { 0 };
        Self {
            manner,
            threads,
            index,
            ty: term.ty,
            element_bytes: element_bytes.into(),
            buffer_bytes: binding.bytes().map_or(most, |it| it.min(most)) as i64,
            is_clamped: binding.clamped,
            zeros: zeros.min(4),
        }
    }

    /// Whether what it touches can be told from its indices.
    pub(super) fn is_measurable(&self) -> bool {
        self.element_bytes > 0
            && self.manner.bytes > 0
            && (self.threads & self.index.unknown).is_empty()
    }

    /// Empty where the thread is out of bounds, which is another rule's business.
    #[inline]
    pub(super) fn bytes(&self, thread: usize) -> Range<usize> {
        let spare = if self.ty.is_signed() { 64 - self.ty.bits() } else { 0 };
        let element = (self.index.at(thread) << spare) as i64 >> spare;
        let start =
            element.saturating_mul(self.element_bytes).saturating_add(self.manner.skipped.into());
        let length = i64::from(self.manner.bytes);
        let last = self.buffer_bytes - self.element_bytes;
        match start {
            0.. if start <= self.buffer_bytes - length => start as usize..(start + length) as usize,
            _ if !self.is_clamped || last < 0 => 0..0,
            0.. => start.min(last) as usize..self.buffer_bytes as usize,
            _ => last as usize..self.buffer_bytes as usize,
        }
    }

    /// Whether the thread's source asks for a byte that the thread touches.
    pub(super) fn wants(&self, thread: usize, byte: u32) -> bool {
        let offset = || byte - self.bytes(thread).start as u32;
        self.manner.holes == 0 || self.manner.holes.checked_shr(offset()).unwrap_or(0) & 1 == 0
    }

    /// In steps, which are a warp's each.
    pub(super) fn cost(&self, warps: usize) -> u64 {
        2 * warps as u64 * u64::from(self.manner.bytes.div_ceil(4))
    }
}

/// A thread of a footprint, on a run of bytes that is contested.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Visit {
    pub byte: u32,
    pub footprint: u32,
    pub thread: u16,
}

/// What has been done to a run of bytes.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// It is blank unless this is the shadow's own.
    round: u32,
    /// The one thread that writes it, or `SEVERAL`.
    writer: u16,
    has_plain_write: bool,
    is_contested: bool,
}

const SEVERAL: u16 = u16::MAX;

#[derive(Default)]
pub(super) struct Shadow {
    marks: Vec<Mark>,
    round: u32,
    /// A mark stands for `1 << zeros` bytes.
    zeros: u32,
}

impl Shadow {
    /// Whether any byte is contested, among footprints in one buffer.
    pub(super) fn mark(&mut self, footprints: &[&Footprint]) -> bool {
        self.zeros = footprints.iter().map(|it| it.zeros).min().unwrap_or(0);
        self.round += 1;
        let (round, mut is_contested) = (self.round, false);
        for footprint in footprints.iter().filter(|it| it.manner.writes) {
            let Manner { is_atomic, is_copy, .. } = footprint.manner;
            for thread in footprint.threads.iter() {
                let runs = self.runs(footprint, thread);
                if self.marks.len() < runs.end {
                    self.marks.resize(runs.end.next_power_of_two(), Mark::default());
                }
                for mark in &mut self.marks[runs] {
                    let is_blank = mark.round != round;
                    if is_blank {
                        *mark = Mark { round, writer: thread as u16, ..Mark::default() };
                    }
                    mark.has_plain_write |= !is_atomic;
                    mark.is_contested |=
                        !is_blank && mark.has_plain_write && mark.writer != thread as u16;
                    // A copy is not in its own thread's order either.
                    if mark.writer != thread as u16 || is_copy {
                        mark.writer = SEVERAL;
                    }
                    is_contested |= mark.is_contested;
                }
            }
        }
        for footprint in footprints.iter().filter(|it| !it.manner.writes) {
            for thread in footprint.threads.iter() {
                let runs = self.marked_runs(footprint, thread);
                for mark in self.marks[runs].iter_mut().filter(|it| it.round == round) {
                    mark.is_contested |= mark.writer != thread as u16
                        && (mark.has_plain_write || !footprint.manner.is_atomic);
                    is_contested |= mark.is_contested;
                }
            }
        }
        is_contested
    }

    pub(super) fn run_bytes(&self) -> usize {
        1 << self.zeros
    }

    /// In order, for the footprints that were last marked.
    pub(super) fn visits(&self, footprints: &[&Footprint]) -> Vec<Visit> {
        let mut visits = Vec::new();
        for (position, footprint) in (0..).zip(footprints) {
            for thread in footprint.threads.iter() {
                let is_contested = |&run: &usize| {
                    self.marks[run].round == self.round
                        && self.marks[run].is_contested
                        && footprint.wants(thread, (run << self.zeros) as u32)
                };
                visits.extend(self.marked_runs(footprint, thread).filter(is_contested).map(
                    |run| Visit {
                        byte: (run << self.zeros) as u32,
                        footprint: position,
                        thread: thread as u16,
                    },
                ));
            }
        }
        visits.sort_unstable();
        visits
    }

    #[inline]
    fn runs(&self, footprint: &Footprint, thread: usize) -> Range<usize> {
        let bytes = footprint.bytes(thread);
        bytes.start >> self.zeros..bytes.end >> self.zeros
    }

    #[inline]
    fn marked_runs(&self, footprint: &Footprint, thread: usize) -> Range<usize> {
        let runs = self.runs(footprint, thread);
        runs.start.min(self.marks.len())..runs.end.min(self.marks.len())
    }
}
