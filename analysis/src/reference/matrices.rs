//! `ldmatrix` and `stmatrix`. What an inactive lane would have supplied is zero.

use smallvec::smallvec;
use warpsight_syntax::descriptor::{Access, OpId, ValueId};

use super::Fault;
use super::accesses::Place;
use super::group::Group;
use super::hazards::Effect;

/// The rows of up to four 8x8 matrices, each at the number of the lane that names it.
type Rows = [[u8; 16]; 32];

/// The row and the byte in it, for each byte of a lane's fragment of one matrix.
fn fragment(matrix: usize, lane: usize, transposed: bool) -> [(usize, usize); 4] {
    [0, 1, 2, 3].map(|byte| {
        let (row, column) = (lane % 32 / 4, lane % 4 * 2 + byte / 2);
        let (row, column) = if transposed { (column, row) } else { (row, column) };
        (matrix * 8 + row, column * 2 + byte % 2)
    })
}

impl Group<'_> {
    pub(super) fn load_matrices(
        &mut self,
        op: OpId,
        access: &Access,
        transposed: bool,
        warp: &[usize],
    ) -> Result<(), Fault> {
        let results = &self.kernel.ops[op].results;
        let places = self.row_places(op, access, results.len(), warp)?;
        let mut rows = Rows::default();
        for place in &places {
            let bytes = self.read(place, Effect::Read);
            rows[self.lane(place.thread)].copy_from_slice(&bytes);
        }
        for (matrix, &result) in results.iter().enumerate() {
            for &thread in warp {
                let cells = fragment(matrix, self.lane(thread), transposed);
                let word = u32::from_le_bytes(cells.map(|(row, byte)| rows[row][byte]));
                self.set(result, thread, smallvec![word.into()]);
            }
        }
        self.record(0, false, &places);
        Ok(())
    }

    pub(super) fn store_matrices(
        &mut self,
        op: OpId,
        access: &Access,
        transposed: bool,
        values: &[ValueId],
        warp: &[usize],
    ) -> Result<(), Fault> {
        let mut rows = Rows::default();
        for (matrix, &value) in values.iter().enumerate() {
            for &thread in warp {
                let cells = fragment(matrix, self.lane(thread), transposed);
                let bytes = self.bits(value, thread).to_le_bytes();
                for ((row, byte), content) in cells.into_iter().zip(bytes) {
                    rows[row][byte] = content;
                }
            }
        }
        let mut places = self.row_places(op, access, values.len(), warp)?;
        for place in &mut places {
            self.write(place, rows[self.lane(place.thread)].to_vec());
        }
        self.record(0, true, &places);
        Ok(())
    }

    fn row_places(
        &self,
        op: OpId,
        access: &Access,
        matrices: usize,
        warp: &[usize],
    ) -> Result<Vec<Place>, Fault> {
        let naming = warp.partition_point(|&thread| self.lane(thread) < matrices * 8);
        self.places(op, access, &warp[..naming])
    }
}
