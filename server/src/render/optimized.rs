//! Optimised kernels as `.kir`, for the command line and the editor alike.

use warpsight_analysis::{Optimization, Target};
use warpsight_syntax::kir::print;

pub(crate) const NO_KERNEL: &str = "there is no kernel to optimise";

pub(crate) fn kir(target: Option<Target>, runs: &[Optimization]) -> String {
    let header = target.map(|target| format!("target {}\n", target.name()));
    let kernels = runs.iter().map(|run| print(&run.kernel.kernel.descriptor));
    header.into_iter().chain(kernels).collect::<Vec<_>>().join("\n")
}
