//! `data-race`

use super::{About, Check, Kind, Rule, Severity, page};
use crate::audit::{Note, Race};

page! {
    /// Two threads of a block touch one byte of shared memory, one of them writes, and no barrier orders them.
    ///
    /// The result depends on which thread gets there first. That holds for two lanes of one warp too, on NVIDIA's GPUs from Volta on, and for an asynchronous copy until its thread has waited for it.
    /// Two atomics do not race, and nor do stores of one value.
    /// It is reported once for a pair of lines, on the later access, and only with a witness: both threads, their iterations and the element.
    /// Nothing is said where the block is a guess, where an address is loaded data, where the data could keep the two threads apart, or where a flag or an `mbarrier` may order the threads.
    ///
    /// ## Example
    ///
    /// ```kir
    /// kernel reverse workgroup(64) {
    ///   global dst: u32[] write
    ///   shared row: u32[64]
    ///   store row[local_id.x], local_id.x
    ///   %v = load row[63 - local_id.x]
    ///   store dst[local_id.x], %v
    /// }
    /// ```
    ///
    /// ## Remedy
    ///
    /// Put a barrier between the two, where every thread reaches it. A loop that refills a buffer needs a second one, after the last read.
    ///
    /// ```kir
    /// kernel reverse workgroup(64) {
    ///   global dst: u32[] write
    ///   shared row: u32[64]
    ///   store row[local_id.x], local_id.x
    ///   barrier
    ///   %v = load row[63 - local_id.x]
    ///   store dst[local_id.x], %v
    /// }
    /// ```
    pub(crate) struct DataRace(pub Box<Race>);
}

impl Rule for DataRace {
    const KIND: Kind = Kind::Fault;
    const SEVERITY: Severity = Severity::Warning;
    const CHECK: Check = Check::Planned;

    fn word(&self, about: &About<'_>) -> (String, Vec<Note>) {
        (format!("data race: {}", self.0.summary(&about.words)), self.0.notes(&about.words))
    }
}
