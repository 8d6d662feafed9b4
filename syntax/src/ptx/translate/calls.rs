//! Follows calls.

use rustc_hash::FxHashMap;

use super::{Parts, Translator};
use crate::descriptor::{BinaryOp, Callee, Scalar};
use crate::ptx::graph::{
    Access, BlockId, Graph, Kind, NodeId, ObjectId, Opaque, Operation, SiteId, SlotId,
};
use crate::ptx::tree::{FunctionId, Operand, StateSpace, Tree, VariableId, unsigned};

const MAX_CALL_DEPTH: usize = 64;
const MAX_INLINED_INSTRUCTIONS: usize = 500_000;

/// An argument of more words than this is passed to a call that is not followed as an address.
const MAX_ARGUMENT_WORDS: u64 = 32;

/// These never return, and those that report do not touch the kernel's buffers.
const ABORTS: [&str; 2] = ["__assertfail", "__assert_fail"];

/// One expansion of a function.
pub(super) struct Frame {
    pub function: FunctionId,
    /// It, and the functions that it was reached through.
    pub callers: Vec<FunctionId>,
    pub call: Option<SiteId>,
    pub first_slot: SlotId,
    pub objects: FxHashMap<VariableId, ObjectId>,
    pub start: BlockId,
    pub end: BlockId,
}

impl Frame {
    pub(super) fn new(tree: &Tree, graph: &mut Graph, function: FunctionId) -> Self {
        let first_slot = graph.slots.next_idx();
        graph.slots.extend(tree.functions[function].registers.iter().copied());
        let (start, end) = (graph.new_block(), graph.new_block());
        let (callers, objects) = (vec![function], FxHashMap::default());
        Self { function, callers, call: None, first_slot, objects, start, end }
    }
}

/// Two vectors of registers are passed as their parts.
fn part_by_part<'a>(
    (formal, actual): (&'a Operand, &'a Operand),
) -> impl Iterator<Item = (&'a Operand, &'a Operand)> {
    let are_alike = formal.parts().len() == actual.parts().len();
    let parts = |it: &'a Operand| if are_alike { it.parts() } else { std::slice::from_ref(it) };
    parts(formal).iter().zip(parts(actual))
}

impl Translator<'_> {
    /// `call (results), callee, (arguments)`
    pub(super) fn call(&mut self, parts: &Parts<'_>) -> Option<()> {
        let (results, rest) = match parts.operands {
            [Operand::Group(results), rest @ ..] => (&results[..], rest),
            rest => (&[][..], rest),
        };
        let arguments = if let Some(Operand::Group(all)) = rest.get(1) { &all[..] } else { &[] };
        let reason = match *rest.first()? {
            Operand::Function(id) => {
                let callee = &self.tree.functions[id];
                let inlined = self.inlined + callee.instructions.len() + callee.registers.len() + 1;
                if !callee.has_body && ABORTS.contains(&self.tree.text(callee.name)) {
                    self.end_thread(true);
                    return Some(());
                } else if !callee.has_body && self.tree.text(callee.name) == Callee::PRINT {
                    self.pass_over(Opaque::Print, results, arguments);
                    return Some(());
                } else if !callee.has_body || callee.is_entry {
                    Opaque::UNDEFINED_CALLEE
                } else if self.frame.callers.contains(&id) {
                    "a recursive call is not followed"
                } else if self.frame.callers.len() > MAX_CALL_DEPTH {
                    "calls are followed only 64 deep"
                } else if inlined > MAX_INLINED_INSTRUCTIONS {
                    "calls are followed only until they have added 500,000 instructions"
                } else {
                    self.inlined = inlined;
                    self.follow(id, results, arguments);
                    return Some(());
                }
            }
            _ => "a call through a pointer is not followed",
        };
        self.pass_over(Opaque::Memory(reason), results, arguments);
        Some(())
    }

    fn follow(&mut self, id: FunctionId, results: &[Operand], arguments: &[Operand]) {
        let callee = &self.tree.functions[id];
        let mut frame = Frame::new(self.tree, &mut self.graph, id);
        frame.callers.extend(&self.frame.callers);
        frame.call = Some(self.graph.site);
        // A parameter in memory is the caller's own variable. Any other is copied.
        let mut is_copied = |this: &mut Self, (formal, actual): &(&Operand, &Operand)| {
            let (&&Operand::Variable(formal), &&Operand::Variable(actual)) = (formal, actual)
            else {
                return true;
            };
            let is_shared = this.tree.variables[actual].space == StateSpace::Param;
            frame.objects.extend(is_shared.then(|| (formal, this.object(actual))));
            !is_shared
        };
        let [inputs, outputs] = [(&callee.parameters, arguments), (&callee.results, results)].map(
            |(formals, actuals)| {
                let pairs = formals.iter().zip(actuals).flat_map(part_by_part);
                pairs.filter(|it| is_copied(self, it)).collect::<Vec<_>>()
            },
        );
        for (formal, actual) in inputs {
            let values = self.fetch(actual);
            self.within(&mut frame, |this| this.deliver(formal, values.first().copied()));
        }
        self.go_on_in(frame.start);
        self.graph.block = frame.end;
        for (formal, actual) in outputs {
            let values = self.within(&mut frame, |this| this.fetch(formal));
            self.deliver(actual, values.first().copied());
        }
        self.waiting.push_back(frame);
    }

    fn within<T>(&mut self, frame: &mut Frame, action: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.frame, frame);
        let outcome = action(self);
        std::mem::swap(&mut self.frame, frame);
        outcome
    }

    fn pass_over(&mut self, opaque: Opaque, results: &[Operand], arguments: &[Operand]) {
        let operands: Vec<NodeId> = arguments.iter().flat_map(|it| self.fetch(it)).collect();
        let node = self.graph.add(Kind::Opaque(opaque), Scalar::Bool, &operands);
        for result in results {
            let words = self.words(result).map_or(1, |words| words.len() as u32);
            let values =
                (0..words).map(|it| self.graph.add(Kind::Result(it), Scalar::U64, &[node]));
            let values: Vec<NodeId> = values.collect();
            self.deliver(result, values);
        }
    }

    /// The address and type of each word of a parameter in memory.
    fn words(&mut self, operand: &Operand) -> Option<Vec<(NodeId, Scalar)>> {
        let Operand::Variable(variable) = *operand else { return None };
        let variable =
            Some(&self.tree.variables[variable]).filter(|it| it.space == StateSpace::Param)?;
        let (bytes, base) = (variable.bytes?, self.address(operand)?);
        let size = 1 << bytes.trailing_zeros().min(3);
        let offsets =
            (bytes / size <= MAX_ARGUMENT_WORDS).then(|| (0..bytes).step_by(size as usize))?;
        let word =
            |offset| (self.graph.with_number(BinaryOp::Add, base, offset), unsigned(size as u32));
        Some(offsets.map(word).collect())
    }

    fn fetch(&mut self, operand: &Operand) -> Vec<NodeId> {
        let Some(words) = self.words(operand) else {
            let ty = self.slot(operand).map_or(Scalar::U64, |slot| self.graph.slots[slot]);
            return vec![self.read_or_unknown(operand, ty)];
        };
        let load = Kind::Access(Access::new(Operation::Load, Some(StateSpace::Param), 1));
        let fetch_word = |(address, ty)| {
            let node = self.graph.add(load, ty, &[address]);
            self.graph.add(Kind::Result(0), ty, &[node])
        };
        words.into_iter().map(fetch_word).collect()
    }

    fn deliver(&mut self, operand: &Operand, values: impl IntoIterator<Item = NodeId>) {
        if let Operand::Group(parts) = operand {
            let unknown: Vec<NodeId> = parts.iter().map(|_| self.unknown(Scalar::U64)).collect();
            return self.write_all(operand, &unknown);
        }
        let Some(words) = self.words(operand) else {
            // What is too large to fill in is kept in memory, where its contents are unknown.
            let mut escaping = Vec::new();
            self.gather(operand, &mut escaping);
            match (self.slot(operand), values.into_iter().next()) {
                (Some(slot), Some(value)) => self.set(slot, value),
                _ => _ = self.graph.add(Kind::Opaque(Opaque::Effect), Scalar::Bool, &escaping),
            }
            return;
        };
        let store = Kind::Access(Access::new(Operation::Store, Some(StateSpace::Param), 1));
        for ((address, ty), value) in words.into_iter().zip(values) {
            let value = self.graph.cast(value, ty);
            self.graph.add(store, ty, &[address, value]);
        }
    }
}
