//! `warp-synchronous`

use super::{About, Check, Kind, Rule, Severity, page};
use crate::audit::{Note, Race};

page! {
    /// Lanes of one warp pass a value through shared memory, and count on running in step.
    ///
    /// From Volta on, only `__syncwarp()` or a barrier of the block promises that order, so this is a [`data-race`](data-race.md) by the letter.
    /// It gets a note where both accesses are `volatile`, as in the last steps of an old reduction, or where the warp runs a shuffle, a vote or a matrix instruction on the way.
    /// Those bring the lanes together, though they promise nothing about memory. In `.kir`, a `fence.thread` after an access makes it volatile.
    ///
    /// ## Example
    ///
    /// ```kir
    /// kernel swap workgroup(32) {
    ///   global dst: u32[] write
    ///   shared row: u32[32]
    ///   store row[local_id.x], local_id.x
    ///   fence.thread
    ///   %v = load row[local_id.x ^ 1]
    ///   fence.thread
    ///   store dst[local_id.x], %v
    /// }
    /// ```
    ///
    /// ## Remedy
    ///
    /// Put `__syncwarp()` between the two, or pass the value with a shuffle.
    ///
    /// ```kir
    /// kernel swap workgroup(32) {
    ///   global dst: u32[] write
    ///   shared row: u32[32]
    ///   store row[local_id.x], local_id.x
    ///   barrier.warp
    ///   %v = load row[local_id.x ^ 1]
    ///   store dst[local_id.x], %v
    /// }
    /// ```
    pub(crate) struct WarpSynchronous(pub Box<Race>);
}

impl Rule for WarpSynchronous {
    const KIND: Kind = Kind::Portability;
    const SEVERITY: Severity = Severity::Info;
    const CHECK: Check = Check::Planned;

    fn word(&self, about: &About<'_>) -> (String, Vec<Note>) {
        let summary = self.0.summary(&about.words);
        (format!("lanes are taken to run in step: {summary}"), self.0.notes(&about.words))
    }
}
