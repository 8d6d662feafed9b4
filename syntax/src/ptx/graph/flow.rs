//! The shape of the control flow: who dominates whom, and the loops.

use index_vec::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::dominators::Dominators;
use super::{BlockId, Graph, SiteId};
use crate::problem::Checked;
use crate::{MAX_DEPTH, Problem, ProblemCode, Span};

pub(in crate::ptx) struct Flow {
    /// The blocks that can be reached, in reverse postorder.
    pub order: Vec<BlockId>,
    /// The immediate dominator.
    pub parent: IndexVec<BlockId, BlockId>,
    /// In `order`.
    pub children: IndexVec<BlockId, SmallVec<[BlockId; 2]>>,
    /// The header of the innermost loop that a block is in. A header is in its own.
    pub innermost_loop: IndexVec<BlockId, Option<BlockId>>,
    /// For a header, that of the next loop out.
    pub outer_loop: IndexVec<BlockId, Option<BlockId>>,
    /// The places in a walk of the dominator tree that a block and those under it take.
    interval: IndexVec<BlockId, (u32, u32)>,
}

impl Flow {
    /// Also gives each block its predecessors.
    pub(super) fn new(graph: &mut Graph) -> Checked<Self> {
        graph.blocks.iter_mut().for_each(|block| block.predecessors.clear());
        let successors: IndexVec<BlockId, _> =
            graph.blocks.iter().map(|block| block.successors.clone()).collect();
        let Dominators { order, rank, parent } = Dominators::new(Graph::ENTRY, &successors);
        let count = graph.blocks.len();
        let mut flow = Self {
            order,
            parent,
            children: index_vec![SmallVec::new(); count],
            innermost_loop: index_vec![None; count],
            outer_loop: index_vec![None; count],
            interval: index_vec![(0, 1); count],
        };
        flow.number_tree();
        for &block in &flow.order {
            for &next in &successors[block] {
                graph.blocks[next].predecessors.push(block);
                if rank[next] <= rank[block] && !flow.dominates(next, block) {
                    let message = "this kernel is not audited: a loop in it has more than one way \
                                   in, so it is not known where its lanes meet again";
                    let span = graph.sites[flow.site_near(graph, block)].span;
                    return Err(Problem::new(ProblemCode::LimitExceeded, span, message));
                }
            }
        }
        flow.find_loops(graph)?;
        Ok(flow)
    }

    fn number_tree(&mut self) {
        for &block in self.order[1..].iter().rev() {
            self.interval[self.parent[block]].1 += self.interval[block].1;
        }
        let mut next_free: IndexVec<BlockId, u32> = index_vec![1; self.parent.len()];
        for &block in &self.order[1..] {
            let (parent, size) = (self.parent[block], self.interval[block].1);
            let start = next_free[parent];
            self.children[parent].push(block);
            self.interval[block] = (start, start + size);
            next_free[parent] += size;
            next_free[block] = start + 1;
        }
    }

    /// Inner loops are found first, and an outer one steps over them.
    fn find_loops(&mut self, graph: &Graph) -> Checked<()> {
        let mut height: IndexVec<BlockId, usize> = index_vec![0; graph.blocks.len()];
        for &header in self.order.iter().rev() {
            let latches = graph.blocks[header].predecessors.iter().copied();
            let mut pending: Vec<_> = latches.filter(|&it| self.dominates(header, it)).collect();
            if !pending.is_empty() {
                self.innermost_loop[header] = Some(header);
            }
            while let Some(block) = pending.pop() {
                let outermost = self.loops(block).last();
                match outermost {
                    Some(same) if same == header => continue,
                    Some(inner) => {
                        self.outer_loop[inner] = Some(header);
                        height[header] = height[header].max(height[inner] + 1);
                    }
                    None => self.innermost_loop[block] = Some(header),
                }
                pending.extend(&graph.blocks[outermost.unwrap_or(block)].predecessors);
            }
            if height[header] >= MAX_DEPTH {
                return Err(too_deep(graph.sites[self.site_near(graph, header)].span));
            }
        }
        Ok(())
    }

    pub(in crate::ptx) fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        (self.interval[a].0..self.interval[a].1).contains(&self.interval[b].0)
    }

    /// The headers of the loops that `block` is in, innermost first.
    pub(in crate::ptx) fn loops(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        std::iter::successors(self.innermost_loop[block], |&header| self.outer_loop[header])
    }

    /// The last instruction of `block`, or of one that comes before it.
    pub(in crate::ptx) fn site_near(&self, graph: &Graph, block: BlockId) -> SiteId {
        let mut above =
            std::iter::successors(Some(block), |&it| (it != Graph::ENTRY).then(|| self.parent[it]));
        let node = above.find_map(|block| graph.blocks[block].nodes.last());
        node.map_or(Graph::KERNEL, |&node| graph[node].site)
    }
}

pub(in crate::ptx) fn too_deep(span: Span) -> Problem {
    let message =
        format!("this kernel's branches and loops need more than {MAX_DEPTH} levels of blocks");
    Problem::new(ProblemCode::LimitExceeded, span, message)
}

/// Points each edge past the blocks that only jump on. One that several edges lead to stays, since
/// their lanes meet there.
pub(super) fn skip_empty_blocks(graph: &mut Graph) {
    let mut arrivals: IndexVec<BlockId, u32> = index_vec![0; graph.blocks.len()];
    graph.blocks.iter().flat_map(|it| &it.successors).for_each(|&next| arrivals[next] += 1);
    for block in graph.blocks.indices() {
        for edge in 0..graph.blocks[block].successors.len() {
            loop {
                let next = graph.blocks[block].successors[edge];
                let skipped = &mut graph.blocks[next];
                if next == block || arrivals[next] > 1 || !skipped.nodes.is_empty() {
                    break;
                }
                let Some(target) = skipped.successors.pop() else { break };
                graph.blocks[block].successors[edge] = target;
            }
        }
    }
}
