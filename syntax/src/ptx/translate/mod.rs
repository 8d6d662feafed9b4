//! Spells a kernel's instructions as a graph, with a copy of each function where it is called.

mod barriers;
mod bits;
mod calls;
mod clusters;
mod conversions;
mod floats;
mod fragments;
mod integers;
mod memory;
mod operands;
mod parts;
mod warp;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Entry;
use super::graph::{BlockId, Graph, Kind, NodeId, Object, ObjectId, Opaque, Site, SlotId};
use super::tree::{Function, Instruction, Operand, Tree, VariableId};
use crate::Span;
use crate::descriptor::{BinaryOp, Scalar};
use calls::Frame;
pub(super) use memory::SAID_ONCE;
use parts::Parts;

/// What an instruction gives its destinations.
type Results = SmallVec<[NodeId; 4]>;

struct Translator<'a> {
    tree: &'a Tree,
    kernel: &'a Function,
    graph: Graph,
    frame: Frame,
    /// The calls whose bodies are still to be spelt.
    waiting: VecDeque<Frame>,
    /// How many instructions calls have brought in.
    inlined: usize,
    /// The block that starts at each labelled position of the current function.
    labelled: FxHashMap<usize, BlockId>,
    /// The objects that all functions share. The key `None` is for shared memory of open size.
    statics: FxHashMap<Option<VariableId>, ObjectId>,
    uniform_registers: FxHashMap<&'a str, Span>,
    carry: SlotId,
    /// The predicate of the current instruction, if what it writes has to be chosen by that.
    guard: Option<NodeId>,
}

pub(super) fn translate(tree: &Tree, entry: &Entry) -> Graph {
    let function = &tree.functions[entry.function];
    let mut graph =
        Graph::new(Site { span: entry.name_span, location: function.location, ..Site::default() });
    if entry.has_errors {
        return graph;
    }
    let mut frame = Frame::new(tree, &mut graph, entry.function);
    graph.blocks[Graph::ENTRY].successors.push(frame.start);
    for parameter in &function.parameters {
        if let Operand::Variable(variable) = *parameter {
            let is_struct = tree.variables[variable].scalar.is_none();
            let object = Object { variable, is_struct, is_kernel_parameter: true };
            frame.objects.insert(variable, graph.objects.push(object));
        }
    }
    let mut translator = Translator {
        tree,
        kernel: function,
        carry: graph.slots.push(Scalar::Bool),
        graph,
        frame,
        waiting: VecDeque::new(),
        inlined: 0,
        labelled: FxHashMap::default(),
        statics: FxHashMap::default(),
        uniform_registers: FxHashMap::default(),
        guard: None,
    };
    translator.body();
    while let Some(frame) = translator.waiting.pop_front() {
        translator.frame = frame;
        translator.body();
    }
    translator.graph
}

impl<'a> Translator<'a> {
    fn body(&mut self) {
        let function = &self.tree.functions[self.frame.function];
        // Debug builds are full of labels that nothing jumps to.
        let jumps = function.instructions.iter().flat_map(|it| &it.operands);
        self.labelled = FxHashMap::default();
        for operand in jumps.chain(function.labels.iter().flat_map(|it| &it.targets)) {
            if let Operand::Label(label) = *operand {
                let position = function.labels[label].position;
                self.labelled.entry(position).or_insert_with(|| self.graph.new_block());
            }
        }
        self.graph.block = self.frame.start;
        for position in 0..=function.instructions.len() {
            if let Some(&block) = self.labelled.get(&position) {
                self.go_on_in(block);
            }
            function.instructions.get(position).into_iter().for_each(|it| self.instruction(it));
        }
        self.go_on_in(self.frame.end);
    }

    fn go_on_in(&mut self, block: BlockId) {
        self.graph.blocks[self.graph.block].successors.push(block);
        self.graph.block = block;
    }

    /// Leaves for `target`: always, or where `condition` holds.
    fn jump(&mut self, condition: Option<NodeId>, target: BlockId) {
        let next = self.graph.new_block();
        self.graph.blocks[self.graph.block].successors.push(target);
        match condition {
            Some(condition) => {
                self.graph.add(Kind::Branch, Scalar::Bool, &[condition]);
                self.go_on_in(next);
            }
            None => self.graph.block = next,
        }
    }

    /// Runs `body` in the lanes in which `condition` holds.
    fn when(&mut self, condition: Option<NodeId>, body: impl FnOnce(&mut Self)) {
        let Some(condition) = condition else { return body(self) };
        let [taken, after] = [(); 2].map(|()| self.graph.new_block());
        self.graph.add(Kind::Branch, Scalar::Bool, &[condition]);
        self.graph.blocks[self.graph.block].successors.extend([taken, after]);
        self.graph.block = taken;
        body(self);
        self.go_on_in(after);
    }

    fn instruction(&mut self, instruction: &'a Instruction) {
        let &Instruction { span, mnemonic, location, .. } = instruction;
        self.graph.site =
            self.graph.sites.push(Site { span, mnemonic, location, call: self.frame.call });
        let guard = instruction.guard.as_ref().map(|it| self.read_or_unknown(it, Scalar::Bool));
        let parts = Parts::new(self.tree.text(mnemonic), &instruction.operands);
        let target = match (parts.opcode, parts.operands) {
            ("ret", _) => Some(self.frame.end),
            ("bra", [label, ..]) => self.target(label),
            _ => None,
        };
        if let Some(target) = target {
            return self.jump(guard, target);
        }
        self.guard = guard;
        let results = self.compute(&mut parts.clone());
        results.iter().for_each(|results| self.write_all(&parts.operands[0], results));
        self.guard = None;
        if results.is_none() {
            self.when(guard, |this| this.perform(&parts));
        }
    }

    fn target(&self, operand: &Operand) -> Option<BlockId> {
        let Operand::Label(label) = *operand else { return None };
        self.labelled.get(&self.tree.functions[self.frame.function].labels[label].position).copied()
    }

    /// The results of an instruction that only computes, if all of its modifiers are understood.
    fn compute(&mut self, parts: &mut Parts<'a>) -> Option<Results> {
        parts.operands.first()?;
        let results = match parts.opcode {
            "mov" => self.moved(parts)?,
            "setp" => self.predicates(parts)?,
            _ => Results::from_slice(&[self.value(parts)?]),
        };
        parts.is_spent().then_some(results)
    }

    fn value(&mut self, parts: &mut Parts<'a>) -> Option<NodeId> {
        match parts.opcode {
            "cvt" => self.converted(parts),
            "cvta" => self.converted_address(parts),
            "mapa" => self.mapped_address(parts),
            "isspacep" => self.space_test(parts),
            "set" | "selp" | "slct" => self.chosen(parts),
            "dp4a" | "dp2a" => self.dot_product(parts),
            _ => match parts.take_type()? {
                ty if ty.is_float() => self.float(parts, ty),
                ty => self.bits(parts, ty).or_else(|| self.integer(parts, ty)),
            },
        }
    }

    /// An instruction that has an effect, needs other lanes, or is not known.
    fn perform(&mut self, parts: &Parts<'a>) {
        let done = match parts.opcode {
            "call" => self.call(parts),
            "bar" | "barrier" => self.barrier(parts),
            "membar" | "fence" => self.fence(&mut parts.clone()),
            "wmma" => self.fragment(&mut parts.clone()),
            "brx" => self.indexed_jump(parts),
            "exit" | "trap" => {
                self.end_thread(parts.opcode == "trap");
                Some(())
            }
            _ => self.access(&mut parts.clone()).or_else(|| self.across_lanes(&mut parts.clone())),
        };
        if done.is_none() {
            self.opaque(parts, memory::classify(parts));
        }
    }

    fn end_thread(&mut self, is_trap: bool) {
        if is_trap {
            self.graph.add(Kind::Trap, Scalar::Bool, &[]);
        }
        self.graph.block = self.graph.new_block();
    }

    /// `brx.idx`, as a chain of tests.
    fn indexed_jump(&mut self, parts: &Parts<'a>) -> Option<()> {
        let [index, Operand::Label(list)] = parts.operands else { return None };
        let labels = &self.tree.functions[self.frame.function].labels[*list].targets;
        let targets: Vec<BlockId> =
            labels.iter().map(|it| self.target(it)).collect::<Option<_>>()?;
        let (index, (&last, others)) = (self.read(index, Scalar::U32)?, targets.split_last()?);
        for (number, &target) in (0..).zip(others).filter(|&(_, &target)| target != last) {
            let is_chosen = self.graph.with_number(BinaryOp::Equal, index, number);
            self.jump(Some(is_chosen), target);
        }
        self.jump(None, last);
        Some(())
    }

    /// Reads what the instruction may read, and makes what it may write unknown.
    fn opaque(&mut self, parts: &Parts<'a>, opaque: Opaque) {
        let (destinations, sources) = parts.destinations_and_sources();
        let mut operands = Vec::new();
        sources.iter().for_each(|source| self.gather(source, &mut operands));
        // How many groups of copies may stay pending.
        if let ("cp", [count @ Operand::Integer(_)]) = (parts.opcode, sources) {
            operands.extend(self.read(count, Scalar::U32));
        }
        let node = self.graph.add(Kind::Opaque(opaque), Scalar::Bool, &operands);
        for (position, destination) in (0..).zip(destinations) {
            if let Some(slot) = self.slot(destination) {
                let result =
                    self.graph.add(Kind::Result(position), self.graph.slots[slot], &[node]);
                self.set(slot, result);
            }
        }
    }
}
