//! Kernels as `.kir`, for the command line and the editor alike.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpsight_analysis::{AuditedKernel, Optimization, Target};
use warpsight_syntax::Kernel;
use warpsight_syntax::kir::print;

pub(crate) const NO_KERNEL: &str = "there is no kernel to optimise";

pub(crate) fn optimized(target: Option<Target>, runs: &[Optimization]) -> String {
    let kernels = named_apart(&runs.iter().map(|run| run.kernel.clone()).collect::<Vec<_>>());
    file(target.map(|target| target.name()), kernels.iter())
}

pub(crate) fn file<'a>(
    target: Option<&str>,
    kernels: impl Iterator<Item = &'a Arc<Kernel>>,
) -> String {
    let header = target.map(|name| format!("target {name}\n"));
    header.into_iter().chain(kernels.map(|it| print(&it.descriptor))).collect::<Vec<_>>().join("\n")
}

/// The instances of a template share a name, which two kernels of a `.kir` file may not.
pub(crate) fn named_apart(kernels: &[AuditedKernel]) -> Vec<Arc<Kernel>> {
    let mut uses: FxHashMap<&str, usize> = FxHashMap::default();
    kernels.iter().for_each(|it| *uses.entry(&it.kernel.descriptor.name).or_default() += 1);
    let renamed = kernels.iter().map(|audited| {
        let mut kernel = audited.kernel.clone();
        if let Some(compiled) = audited.compiled().filter(|_| uses[&*kernel.descriptor.name] > 1) {
            Arc::make_mut(&mut kernel).descriptor.name.clone_from(&compiled.symbol);
        }
        kernel
    });
    renamed.collect()
}
