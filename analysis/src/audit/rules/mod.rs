//! One file for each rule: what it claims, how it finds that, its words, and its page.
//!
//! To add a rule, write its file after the likest one, and give it a line at the end of the list.

mod about;
mod rule;
mod witnesses;

pub(super) use about::About;
pub use rule::Severity;
pub(crate) use rule::check_compiled;
pub(super) use rule::{Check, check_access, check_kernel, checks};
use rule::{Definition, Kind, Rule, page, rules};

rules! {
    bank_conflict::BankConflict,
    uncoalesced::Uncoalesced,
    misaligned_access::MisalignedAccess,
    same_address_store::SameAddressStore,
    out_of_bounds::OutOfBounds,
    misaligned_vector::MisalignedVector,
    divergent_barrier::DivergentBarrier,
    shared_overflow::SharedOverflow,
    shared_promotion::SharedPromotion,
    vector_load_fusion::VectorLoadFusion,
    vector_store_fusion::VectorStoreFusion,
    async_copy::AsyncCopy,
    matrix_load::MatrixLoad,
    tensor_core::TensorCore,
    predication::Predication,
    dependency_chain::DependencyChain,
    assumed_block::AssumedBlock,
    not_modelled::NotModelled,
    assumed_stride::AssumedStride,
    local_array::LocalArray,
    register_spill::RegisterSpill,
    data_race::DataRace,
    warp_synchronous::WarpSynchronous,
}
