//! Clusters of blocks: their special registers, and addresses in another block's shared memory.

use super::{Parts, Translator};
use crate::descriptor::{Axis, BinaryOp, Builtin, Scalar, SubgroupOp};
use crate::ptx::graph::{Kind, Leaf, NodeId, Opaque};
use crate::ptx::tree::raw;

/// No GPU launches a cluster of more blocks.
const LARGEST_CLUSTER: u32 = 16;

impl Translator<'_> {
    /// `open` stands for the register if nothing is known of it.
    pub(super) fn cluster_register(
        &mut self,
        register: &str,
        axis: Option<Axis>,
        open: NodeId,
    ) -> Option<NodeId> {
        let Some(shape) = self.kernel.cluster.map(|it| it.map(|it| u64::from(it.max(1)))) else {
            let most = u64::from(self.kernel.largest_cluster.unwrap_or(LARGEST_CLUSTER).max(1));
            let (least, most) = match register {
                "%cluster_nctaid" | "%cluster_nctarank" => (1, most),
                "%cluster_ctaid" | "%cluster_ctarank" => (0, most - 1),
                _ => return None,
            };
            // A value that it cannot have stands for a launch without clusters.
            let above = self.graph.with_number(BinaryOp::Subtract, open, least);
            let is_possible = self.graph.with_number(BinaryOp::Less, above, most - least + 1);
            let usual = self.graph.constant(least, Scalar::U32);
            return Some(self.graph.select(is_possible, open, usual));
        };
        let mut divided = |op, builtin: fn(Axis) -> Builtin, axis: Axis| {
            let whole = self.graph.leaf(Leaf::Builtin(builtin(axis)), Scalar::U32);
            self.graph.with_number(op, whole, shape[axis as usize])
        };
        Some(match register {
            "%clusterid" => divided(BinaryOp::Divide, Builtin::GroupId, axis?),
            "%nclusterid" => divided(BinaryOp::Divide, Builtin::GroupCount, axis?),
            "%cluster_ctaid" => divided(BinaryOp::Remainder, Builtin::GroupId, axis?),
            "%cluster_nctaid" => self.graph.constant(shape[axis? as usize], Scalar::U32),
            "%cluster_nctarank" => {
                self.graph.constant(shape.into_iter().fold(1, u64::wrapping_mul), Scalar::U32)
            }
            "%cluster_ctarank" => {
                let [x, y, z] =
                    Axis::ALL.map(|it| divided(BinaryOp::Remainder, Builtin::GroupId, it));
                [(y, shape[1]), (x, shape[0])].into_iter().fold(z, |rank, (id, extent)| {
                    let rows = self.graph.with_number(BinaryOp::Multiply, rank, extent);
                    self.graph.binary(BinaryOp::Add, rows, id)
                })
            }
            _ => return None,
        })
    }

    /// `mapa`. Every block lays out its shared memory alike, so the address keeps its buffer and its
    /// offset. Lanes that pick different blocks are not served together, and their address is unknown.
    pub(super) fn mapped_address(&mut self, parts: &mut Parts<'_>) -> Option<NodeId> {
        parts.take_space();
        let ty = raw(parts.take_type().filter(|ty| ty.is_integer())?);
        let [address, rank] = self.sources(parts.operands, [ty, Scalar::U32])?;
        // It stays in view, since equal addresses need no longer be one place.
        self.graph.add(Kind::Opaque(Opaque::Effect), Scalar::Bool, &[]);
        let (lane, zero) = (self.graph.constant(0, Scalar::U32), self.graph.constant(0, ty));
        let first = self.graph.add(Kind::Subgroup(SubgroupOp::Shuffle), Scalar::U32, &[rank, lane]);
        let (is_alike, elsewhere) =
            (self.graph.binary(BinaryOp::Equal, rank, first), self.unknown(ty));
        let offset = self.graph.select(is_alike, zero, elsewhere);
        Some(self.graph.binary(BinaryOp::Add, address, offset))
    }
}
