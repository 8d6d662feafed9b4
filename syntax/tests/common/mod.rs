//! What the test files share.

// Each test file is its own crate, and uses only some of these.
#![allow(dead_code)]

use std::sync::Arc;

use warpsight_syntax::Kernel;
use warpsight_syntax::kir::SourceFile;

pub(crate) const TILES: &str = include_str!("../fixtures/tiles.kir");
pub(crate) const EVERY_FORM: &str = include_str!("../fixtures/every_form.kir");

/// A kernel with the buffers `s` and `f` and the value `%t`. `body` starts on line 5.
pub(crate) fn in_kernel(body: &str) -> String {
    let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "kernel k workgroup(32) {{\n  shared s: u32[64]\n  global f: f32[]\n  %t = local_id.x\n{body}}}\n"
    )
}

/// Each error's line, counted from 1, and its code and message.
pub(crate) fn errors(text: &str) -> Vec<(usize, String)> {
    let problems = SourceFile::new(text).problems();
    problems
        .iter()
        .map(|problem| {
            let line = text[..problem.span.start].matches('\n').count() + 1;
            (line, format!("{}: {}", <&str>::from(problem.code), problem.message))
        })
        .collect()
}

/// The first kernel of a text that must have no errors.
#[track_caller]
pub(crate) fn kernel(text: &str) -> Arc<Kernel> {
    assert_eq!(errors(text), [], "in:\n{text}");
    SourceFile::new(text).kernels().next().expect("a kernel").1.clone()
}

/// The text of every access in the file's descriptors.
pub(crate) fn accesses(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for (origin, kernel) in SourceFile::new(text).kernels() {
        for (op, span) in kernel.descriptor.ops.iter().zip(&kernel.source_map.ops) {
            if !op.kind.accesses().is_empty() {
                found.push(&text[span.shifted(origin).range()]);
            }
        }
    }
    found
}

/// Runs alike every time, and leaves no files behind.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    }
}
