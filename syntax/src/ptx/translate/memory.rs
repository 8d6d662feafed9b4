//! The instructions that access memory, and what is said of those that are not modelled.

use super::{Parts, Results, Translator};
use crate::descriptor::{
    AtomicOp, Barrier, BarrierScope, BinaryOp, MemoryOrdering, Scalar, UnaryOp,
};
use crate::ptx::graph::{Access, Kind, NodeId, Opaque, Operation};
use crate::ptx::lowered::Part;
use crate::ptx::tree::{Operand, StateSpace, raw, scalar_type, unsigned};

/// Stands for the atomics that the descriptor has no operator for, such as `inc`.
const OTHER_ATOMIC: AtomicOp = AtomicOp::Extension(0);

const READ_BY_TENSOR_CORES: &str = "the tensor cores read its operands themselves";
const BULK_COPY: &str = "a bulk copy is made by the copy engine, and not lane by lane";
/// A kernel has many of these, and nothing sets one apart.
pub(in crate::ptx) const SAID_ONCE: [&str; 2] = [READ_BY_TENSOR_CORES, BULK_COPY];

/// What an instruction that is not modelled may do.
pub(super) fn classify(parts: &Parts<'_>) -> Opaque {
    let has_address =
        parts.operands.iter().any(|it| matches!(it, Operand::Address(_) | Operand::Element(_)));
    let multiplies = ["mma_async", "mma"].iter().any(|word| parts.has(word));
    Opaque::Memory(match parts.opcode {
        "fence" | "membar" | "bar" | "barrier" => return Opaque::Effect,
        "wgmma" | "tcgen05" if multiplies => READ_BY_TENSOR_CORES,
        _ if !has_address && !matches!(parts.opcode, "call" | "bra" | "brx") => {
            let has_results = !parts.destinations_and_sources().0.is_empty();
            return if has_results { Opaque::Pure } else { Opaque::Effect };
        }
        _ if parts.has("bulk") => BULK_COPY,
        "wmma" => "which lane moves which element of this `wmma` is not known",
        "tcgen05" => "tensor memory is not modelled",
        "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq" => {
            "textures and surfaces are not modelled"
        }
        _ if parts.opcode == "mbarrier" || parts.has("mbarrier") => "an `mbarrier` is not modelled",
        "prefetch" | "prefetchu" | "discard" | "applypriority" => {
            "a hint to a cache is not modelled"
        }
        _ => "this form of memory instruction is not modelled",
    })
}

impl Translator<'_> {
    pub(super) fn access(&mut self, parts: &mut Parts<'_>) -> Option<()> {
        let space = parts.take_space();
        match parts.opcode {
            _ if parts.has("bulk") => None,
            "cp" => self.copy(parts),
            _ if parts.has("async") => None,
            "ld" | "ldu" | "st" => self.load_or_store(parts, space),
            "atom" | "red" => self.atomic(parts, space),
            "ldmatrix" | "stmatrix" => self.matrices(parts, space),
            _ => None,
        }
    }

    fn results(&mut self, access: NodeId, count: u8, ty: Scalar) -> Results {
        (0..count.into()).map(|it| self.graph.add(Kind::Result(it), ty, &[access])).collect()
    }

    fn load_or_store(&mut self, parts: &mut Parts<'_>, space: Option<StateSpace>) -> Option<()> {
        // A 128-bit register is not followed, but it moves as much as two of 64 bits.
        let is_followed = !parts.take("b128");
        let (ty, count) = match is_followed {
            true => (parts.take_with(scalar_type)?, parts.take_count('v', &[2, 4, 8]).unwrap_or(1)),
            false => (Scalar::U64, 2),
        };
        let (is_store, bits) = (parts.opcode == "st", unsigned(ty.bytes()));
        let (address, registers) = match parts.operands {
            [address, values, ..] if is_store => (address, values),
            [destinations, address, ..] => (address, destinations),
            _ => return None,
        };
        (!is_followed || registers.parts().len() == usize::from(count)).then_some(())?;
        let mut operands = vec![self.address(address)?];
        for position in (0..usize::from(count)).filter(|_| is_store) {
            let source = registers.parts().get(position).filter(|_| is_followed);
            let value = self.read_or_unknown(source.unwrap_or(&Operand::Sink), ty);
            let kind = if ty.is_float() { Kind::Bitcast } else { Kind::Cast };
            operands.push(self.graph.add(kind, bits, &[value]));
        }
        let operation = if is_store { Operation::Store } else { Operation::Load };
        let access =
            Access { is_read_only: parts.has("nc"), ..Access::new(operation, space, count) };
        let node = self.graph.add(Kind::Access(access), bits, &operands);
        if !is_store {
            let mut values = self.results(node, count, bits);
            for value in &mut values {
                *value = if is_followed { self.retyped(*value, ty) } else { self.unknown(ty) };
            }
            self.write_all(registers, &values);
        }
        // The compiler may not merge it with the next. An atomic load or store keeps its ordering.
        let volatile = parts.has("volatile").then(MemoryOrdering::default);
        if let Some(ordering) = parts.take_with(super::barriers::ordering).or(volatile)
            && matches!(space, None | Some(StateSpace::Shared))
        {
            self.graph.add_barrier(Barrier::fence(BarrierScope::Thread), ordering, &[]);
        }
        Some(())
    }

    fn atomic(&mut self, parts: &mut Parts<'_>, space: Option<StateSpace>) -> Option<()> {
        let (destinations, [address, sources @ ..]) = parts.destinations_and_sources() else {
            return None;
        };
        let whole = parts.clone().take_type();
        let bytes = parts.take_with(scalar_type)?.bytes()
            * u32::from(parts.take_count('v', &[2, 4, 8]).unwrap_or(1));
        let whole = whole.filter(|ty| ty.bytes() == bytes && *ty != Scalar::Bool);
        let op = parts.take_with(|word| match word {
            "exch" => Some(AtomicOp::Exchange),
            "cas" => Some(AtomicOp::CompareExchange),
            "add" | "and" | "or" | "xor" | "min" | "max" => word.parse().ok(),
            _ => None,
        });
        let (op, ty) = op.zip(whole).unwrap_or((OTHER_ATOMIC, unsigned(bytes)));
        let sources = sources.get(..1 + usize::from(op.compares())).filter(|_| bytes <= 8)?;
        let mut operands = vec![self.address(address)?];
        operands.extend(sources.iter().map(|source| self.read_or_unknown(source, ty)));
        let access = Access::new(Operation::Atomic(op), space, 1);
        let node = self.graph.add(Kind::Access(access), ty, &operands);
        for slot in destinations.iter().filter_map(|it| self.slot(it)).collect::<Vec<_>>() {
            let old = if destinations.len() == 1 {
                self.results(node, 1, ty)[0]
            } else {
                self.unknown(raw(ty))
            };
            self.set(slot, old);
        }
        Some(())
    }

    fn matrices(&mut self, parts: &mut Parts<'_>, space: Option<StateSpace>) -> Option<()> {
        // Every shape has rows of 16 bytes, and is served eight rows at a time.
        let is_tall = parts.take_any(&["m8n8", "m8n16", "m16n8", "m16n16"])? == "m16n16";
        let count = parts.take_count('x', &[1, 2, 4])? << u8::from(is_tall);
        let transposed = parts.has("trans");
        let is_store = parts.opcode == "stmatrix";
        let (address, registers) = match parts.operands {
            _ if count > 4 => return None,
            [address, values] if is_store => (address, values),
            [destinations, address] => (address, destinations),
            _ => return None,
        };
        let is_shared = space.is_none_or(|space| space == StateSpace::Shared);
        (is_shared && registers.parts().len() == usize::from(count)).then_some(())?;
        let mut operands = vec![self.address(address)?];
        let operation = if is_store {
            operands
                .extend(registers.parts().iter().map(|it| self.read_or_unknown(it, Scalar::U32)));
            Operation::StoreMatrix { transposed }
        } else {
            Operation::LoadMatrix { transposed }
        };
        let access = Access::new(operation, Some(StateSpace::Shared), count);
        let node = self.graph.add(Kind::Access(access), Scalar::U32, &operands);
        if !is_store {
            let values = self.results(node, count, Scalar::U32);
            self.write_all(registers, &values);
        }
        Some(())
    }

    /// `cp.async [destination], [source], size`.
    fn copy(&mut self, parts: &mut Parts<'_>) -> Option<()> {
        let [destination, source, Operand::Integer(bytes @ (4 | 8 | 16)), rest @ ..] =
            parts.operands
        else {
            return None;
        };
        let operands = [self.address(destination)?, self.address(source)?];
        // A cache policy comes last.
        let rest = &rest[..rest.len().saturating_sub(parts.has("L2::cache_hint").into())];
        let reads = rest.first().map(|operand| {
            let register = operand.children().first().unwrap_or(operand);
            if self.slot(register).is_some_and(|slot| self.graph.slots[slot] == Scalar::Bool) {
                let ignores_source = self.read_or_unknown(operand, Scalar::Bool);
                return self.graph.unary(UnaryOp::Not, ignores_source);
            }
            let size = self.read_or_unknown(operand, Scalar::U32);
            self.graph.with_number(BinaryOp::NotEqual, size, 0)
        });
        let reads = reads.filter(|&reads| self.graph.as_constant(reads) != Some(1));
        let mut access = Access::new(Operation::Copy, Some(StateSpace::Shared), *bytes as u8 / 4);
        if reads.is_some() {
            let mut zeros =
                vec![self.graph.constant(0, Scalar::U32); usize::from(access.count) + 1];
            zeros[0] = operands[0];
            let fill =
                Access { operation: Operation::Store, part: Some(Part::CopyDestination), ..access };
            self.graph.add(Kind::Access(fill), Scalar::U32, &zeros);
            access.part = Some(Part::CopySource);
        }
        self.when(reads, |this| _ = this.graph.add(Kind::Access(access), Scalar::U32, &operands));
        Some(())
    }
}
