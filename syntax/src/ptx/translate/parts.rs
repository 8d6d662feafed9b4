//! An instruction taken apart. Modifiers are taken out as they are understood.

use smallvec::SmallVec;

use crate::descriptor::Scalar;
use crate::ptx::tree::{Operand, StateSpace, scalar_type};

#[derive(Clone)]
pub(super) struct Parts<'a> {
    pub opcode: &'a str,
    modifiers: SmallVec<[&'a str; 8]>,
    pub operands: &'a [Operand],
}

impl<'a> Parts<'a> {
    pub(super) fn new(mnemonic: &'a str, operands: &'a [Operand]) -> Self {
        let mut words = mnemonic.split('.').map(str::trim_end);
        Self { opcode: words.next().unwrap_or_default(), modifiers: words.collect(), operands }
    }

    pub(super) fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub(super) fn is_spent(&self) -> bool {
        self.modifiers.is_empty()
    }

    /// Takes the first modifier that `read` makes something of.
    pub(super) fn take_with<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (position, found) =
            self.modifiers.iter().enumerate().find_map(|(at, word)| Some((at, read(word)?)))?;
        self.modifiers.remove(position);
        Some(found)
    }

    pub(super) fn take(&mut self, modifier: &str) -> bool {
        self.take_any(&[modifier]).is_some()
    }

    pub(super) fn take_any(&mut self, modifiers: &[&str]) -> Option<&'a str> {
        self.take_with(|word| modifiers.contains(&word).then_some(word))
    }

    /// A pair of halves is not one, since it would be computed with as one number.
    pub(super) fn take_type(&mut self) -> Option<Scalar> {
        self.take_with(|word| scalar_type(word).filter(|_| !word.ends_with("x2") && word != "tf32"))
    }

    /// `shared::cta` is `shared`, and `const[2]` is `const`.
    pub(super) fn take_space(&mut self) -> Option<StateSpace> {
        self.take_with(|word| word.split([':', '[']).next()?.parse().ok())
    }

    /// The number in `.v4` or `.x4`.
    pub(super) fn take_count(&mut self, letter: char, counts: &[u8]) -> Option<u8> {
        self.take_with(|word| {
            word.strip_prefix(letter)?.parse().ok().filter(|it| counts.contains(it))
        })
    }

    /// Of an instruction that is not known. What it writes comes first, as in any other.
    pub(super) fn destinations_and_sources(&self) -> (&'a [Operand], &'a [Operand]) {
        let only_reads = match self.opcode {
            "bar" | "barrier" => !self.has("red"),
            "nanosleep" | "stackrestore" | "pmevent" => true,
            "tcgen05" => self.has("dealloc"),
            _ => false,
        };
        match self.operands {
            [first @ (Operand::Register(_) | Operand::Group(_) | Operand::Sink), sources @ ..]
                if !only_reads =>
            {
                (first.parts(), sources)
            }
            sources => (&[], sources),
        }
    }
}
