//! Drops the assignments that no read can see.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{BlockId, KernelDescriptor, OpId, OpKind};

use super::{Boundary, Context, CostModel, Outcome, Pass, Phase};
use crate::rewrite::Program;

pub(super) const PASS: Pass = Pass {
    name: "dead-assignments",
    module: module_path!(),
    phase: Phase::Cleanup,
    boundary: Boundary::TargetNeutral,
    invariant: "An assignment goes only if no path from it reads the variable before the next",
    cost: CostModel::Work,
    adds: &[],
    applies: |program, _| !program.variables.is_empty(),
    skipped: "no-variables",
    run,
    changed: "removed-assignments",
};

fn run(program: &mut Program, _: &Context<'_>) -> Outcome {
    let (heads, exits, dead) = Default::default();
    let mut liveness = Liveness { program, heads, exits, dead, is_settled: false };
    while !std::mem::replace(&mut liveness.is_settled, true) {
        liveness.dead.clear();
        let mut live = FixedBitSet::with_capacity(program.variables.len());
        liveness.block(KernelDescriptor::ENTRY, &mut live);
    }
    let dead = liveness.dead;
    dead.iter().for_each(|&op| program.remove(op));
    Outcome::counting(dead.len(), "assignment")
}

/// Walks backwards, again and again until the heads of the loops stop growing.
struct Liveness<'a> {
    program: &'a Program,
    /// The variables that are live at the head of each loop, and after each op that is open.
    heads: FxHashMap<OpId, FixedBitSet>,
    exits: FxHashMap<OpId, FixedBitSet>,
    dead: Vec<OpId>,
    is_settled: bool,
}

impl Liveness<'_> {
    /// Turns what is live after `block` into what is live before it.
    fn block(&mut self, block: BlockId, live: &mut FixedBitSet) {
        for &op in self.program.blocks[block].iter().rev() {
            match self.program.ops[op].kind {
                OpKind::ReadVariable(variable) => live.insert(variable.index()),
                OpKind::WriteVariable(variable, _) if !live[variable.index()] => self.dead.push(op),
                OpKind::WriteVariable(variable, _) => live.remove(variable.index()),
                OpKind::If { then, otherwise, .. } => {
                    let mut other = live.clone();
                    self.block(then, live);
                    otherwise.inspect(|&block| self.block(block, &mut other));
                    live.union_with(&other);
                }
                OpKind::Block { body, .. } => self.enclosed(op, live.clone(), body, live),
                OpKind::For { body, .. } => self.repeated(op, body, true, live),
                OpKind::Loop(body) => self.repeated(op, body, false, live),
                OpKind::Break(target) => live.clone_from(&self.exits[&target]),
                OpKind::Continue(target) => live.clone_from(&self.heads[&target]),
                OpKind::Return | OpKind::Trap { .. } => live.clear(),
                _ => {}
            }
        }
    }

    fn enclosed(&mut self, op: OpId, after: FixedBitSet, body: BlockId, live: &mut FixedBitSet) {
        self.exits.insert(op, after);
        self.block(body, live);
        self.exits.remove(&op);
    }

    fn repeated(&mut self, op: OpId, body: BlockId, ends_at_head: bool, live: &mut FixedBitSet) {
        let head = self.heads.entry(op).or_insert_with(|| FixedBitSet::with_capacity(live.len()));
        if ends_at_head {
            head.union_with(live);
        }
        let after = std::mem::replace(live, head.clone());
        self.enclosed(op, after, body, live);
        self.is_settled &= live.is_subset(&self.heads[&op]);
        live.union_with(&self.heads[&op]);
        self.heads.insert(op, live.clone());
    }
}
