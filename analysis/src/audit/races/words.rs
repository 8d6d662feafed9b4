//! A race in words.

use warpsight_syntax::descriptor::{KernelDescriptor, OpId};
use warpsight_syntax::source::Language;

use super::{Race, RaceEnd};
use crate::audit::{AccessKind, Anchor, Note, spell_number};
use crate::wording::{Words, code};

impl RaceEnd {
    pub(crate) fn verb(&self) -> &'static str {
        match self.kind {
            AccessKind::Load => "reads",
            AccessKind::Store => "writes",
            AccessKind::Atomic => "updates",
            AccessKind::Copy => "copies to",
        }
    }

    /// "thread 35", or "thread (3, 1)" in a block of two dimensions.
    pub(crate) fn name(&self, block: [u32; 3]) -> String {
        match (self.thread, block) {
            ([x, ..], [_, 1, 1]) => format!("thread {x}"),
            ([x, y, _], [_, _, 1]) => format!("thread ({x}, {y})"),
            ([x, y, z], _) => format!("thread ({x}, {y}, {z})"),
        }
    }
}

impl Race {
    /// Whether it goes round a loop of the source, and round none of the compiled code.
    fn is_unrolled(&self, words: &Words<'_>) -> bool {
        let (descriptor, Some(compiled), None) = (words.descriptor, words.compiled, self.back_edge)
        else {
            return false;
        };
        let is_copy = |op: OpId| {
            descriptor.ops[op].kind.accesses().first().is_some_and(|it| it.binding == self.binding)
                && descriptor.ops[op].kind.only_reads(0) == (self.second.kind == AccessKind::Load)
                && compiled.provenance(op) == self.second.provenance
        };
        let mut earlier =
            descriptor.walk(KernelDescriptor::ENTRY).take_while(|&it| it != self.first.op);
        self.second.provenance.is_some() && earlier.any(|it| it != self.second.op && is_copy(it))
    }

    /// "this load from `tile` has no barrier after another warp's store"
    pub(crate) fn summary(&self, words: &Words<'_>) -> String {
        let preposition = match self.second.kind {
            AccessKind::Load => "from",
            AccessKind::Atomic => "on",
            AccessKind::Store | AccessKind::Copy => "to",
        };
        let [earlier, own] = [&self.first, &self.second].map(|it| <&str>::from(it.kind));
        let this = format!("this {own} {preposition} {}", words.buffer(self.binding));
        let (other, barrier) = match (self.is_within_warp, words.language()) {
            (false, _) => ("warp", "barrier"),
            (true, Language::Cuda) => ("lane", "`__syncwarp()`"),
            (true, _) => ("lane", "barrier"),
        };
        let when = if self.back_edge.is_some() || self.is_unrolled(words) {
            " in an earlier iteration"
        } else {
            ""
        };
        match self.first.op == self.second.op && self.back_edge.is_none() {
            true => format!("in {this}, two {other}s write different values to one element"),
            false if self.lacks_wait => format!("{this} comes before the wait for a copy{when}"),
            false => format!("{this} has no {barrier} after another {other}'s {earlier}{when}"),
        }
    }

    /// "`tile[7][0]`". PTX does not say what a buffer's elements are, so there it is a byte.
    pub(crate) fn element(&self, words: &Words<'_>) -> String {
        let binding = &words.descriptor.bindings[self.binding];
        let Some(size) = binding.element.bytes().filter(|_| words.compiled.is_none()) else {
            return format!("byte {} of {}", self.byte, words.buffer(self.binding));
        };
        let (mut rest, mut subscripts) = (self.byte / u64::from(size), String::new());
        for extent in binding.inner_extents.iter().rev().map(|&it| it.max(1)) {
            subscripts = format!("[{}]{subscripts}", rest % extent);
            rest /= extent;
        }
        code(&format!("{}[{rest}]{subscripts}", binding.name))
    }

    pub(crate) fn notes(&self, words: &Words<'_>) -> Vec<Note> {
        let (descriptor, element) = (words.descriptor, self.element(words));
        let deed = |end: &RaceEnd| {
            let (moment, thread) = (end.witness.moment(), end.name(descriptor.dispatch.workgroup));
            let test = if end.is_conditional { ", if its data takes it there" } else { "" };
            Note::new(format!("in {moment}: {thread} {} {element}{test}", end.verb()), None)
        };
        let mut notes = vec![deed(&self.first), deed(&self.second)];
        if self.is_unrolled(words) {
            notes.push(Note::new("the compiler has unrolled the loop, so an iteration here is several of the source's", None));
        }
        let values = self.arguments.iter().map(|&(id, bits)| {
            format!(
                "{} is {}",
                words.parameter(id),
                spell_number(descriptor.parameters[id].ty, bits)
            )
        });
        let grid = self
            .grid
            .iter()
            .map(|&(axis, blocks)| format!("{} is {blocks}", words.block_count(axis)));
        let values = values.chain(grid).collect::<Vec<_>>().join(" and ");
        if !values.is_empty() {
            notes.push(Note::new(format!("in that launch, {values}"), None));
        }
        for &(load, ty, bits) in &self.data {
            let text = format!("in that launch, this load gives {}", spell_number(ty, bits));
            notes.push(Note::new(text, Anchor::Op(load)));
        }
        if self.first.op != self.second.op {
            let text = format!("the {} that it races with", <&str>::from(self.first.kind));
            notes.push(Note::new(text, Anchor::Op(self.first.op)));
        }
        notes
    }
}
