//! What the tests share: random kernels, and a naive count of what their accesses cost.

// Each test binary uses a different part.
#![allow(dead_code)]

pub(crate) mod fixing;
pub(crate) mod generator;
pub(crate) mod oracle;

use warpsight_analysis::reference::{self, Launch, Memory, Trace};
use warpsight_syntax::descriptor::KernelDescriptor;
use warpsight_syntax::kir::SourceFile;
use warpsight_syntax::{Kernel, TextEdit};

/// The first kernel of `text`, which must have no errors.
pub(crate) fn parse(text: &str) -> Kernel {
    let file = SourceFile::new(text);
    if let Some(problem) = file.problems().first() {
        panic!("{}, at `{}` in\n{text}", problem.message, &text[problem.span.range()]);
    }
    let (_, kernel) = file.kernels().next().expect("the text holds a kernel");
    Kernel::clone(kernel)
}

/// Runs a kernel on buffers full of noise. Those with a run-time size have 2^31 elements.
pub(crate) fn run_on_noise(kernel: &KernelDescriptor, launch: &Launch) -> (Trace, Memory) {
    let noise = |slot, offset| generator::scramble(u64::from(slot) << 40 ^ offset) as u8;
    let mut memory = Memory::filled(kernel, 1 << 31, noise);
    match reference::run(kernel, launch, &mut memory) {
        Ok(trace) => (trace, memory),
        Err(fault) => panic!("{fault} in\n{}", warpsight_syntax::kir::print(kernel)),
    }
}

pub(crate) fn apply(text: &str, edits: &[TextEdit]) -> String {
    TextEdit::apply_all(text, edits)
}

/// The first `count` seeds, or those that `WARPSIGHT_SEEDS=first..end` names.
pub(crate) fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("WARPSIGHT_SEEDS") else { return 0..count };
    let (first, end) = range.split_once("..").expect("first..end");
    first.parse().unwrap()..end.parse().unwrap()
}
