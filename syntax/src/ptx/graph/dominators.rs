//! Dominators of any graph, by the iteration of Cooper, Harvey and Kennedy.

use index_vec::{IndexSlice, IndexVec, index_vec};
use smallvec::SmallVec;

use super::BlockId;

pub(super) type Edges = IndexSlice<BlockId, [SmallVec<[BlockId; 2]>]>;

pub(in crate::ptx) struct Dominators {
    /// The blocks that the root reaches, in reverse postorder.
    pub order: Vec<BlockId>,
    /// Each block's place in `order`.
    pub rank: IndexVec<BlockId, Option<u32>>,
    /// The root is its own, and so is a block that is not reached.
    pub parent: IndexVec<BlockId, BlockId>,
}

impl Dominators {
    pub(super) fn new(root: BlockId, successors: &Edges) -> Self {
        let order = reverse_postorder(root, successors);
        let mut rank = index_vec![None; successors.len()];
        let mut predecessors: IndexVec<BlockId, SmallVec<[BlockId; 2]>> =
            index_vec![SmallVec::new(); successors.len()];
        for (position, &block) in (0..).zip(&order) {
            rank[block] = Some(position);
            successors[block].iter().for_each(|&next| predecessors[next].push(block));
        }
        let mut this = Self { order, rank, parent: successors.indices().collect() };
        let mut is_changing = true;
        while std::mem::take(&mut is_changing) {
            for &block in &this.order[1..] {
                // The latest first, so that a block with many predecessors walks up only once.
                let known = predecessors[block].iter().rev().copied();
                let known = known.filter(|&it| it == root || this.parent[it] != it);
                let parent = known.reduce(|a, b| this.common(a, b)).unwrap_or(block);
                is_changing |= std::mem::replace(&mut this.parent[block], parent) != parent;
            }
        }
        this
    }

    fn common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
            *later = self.parent[*later];
        }
        a
    }
}

/// Of two successors, the one that stands first in the text comes first where it can.
fn reverse_postorder(root: BlockId, successors: &Edges) -> Vec<BlockId> {
    let mut is_seen: IndexVec<BlockId, bool> = index_vec![false; successors.len()];
    let (mut order, mut path) = (Vec::new(), vec![(root, 0)]);
    is_seen[root] = true;
    while let Some((block, taken)) = path.last_mut() {
        match successors[*block].get(*taken) {
            Some(&next) => {
                *taken += 1;
                if !std::mem::replace(&mut is_seen[next], true) {
                    path.push((next, 0));
                }
            }
            None => order.extend(path.pop().map(|(block, _)| block)),
        }
    }
    order.reverse();
    order
}
