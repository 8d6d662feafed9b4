//! Input of any depth gets an error, not a stack overflow.

mod common;

use common::{accesses, errors, in_kernel};
use warpsight_syntax::kir::{SourceFile, print};

const EXPRESSION: &str = "limit-exceeded: this expression is over the limit of 1000 operators deep";
const BLOCKS: &str = "limit-exceeded: blocks nest over the limit of 1000 deep here";

/// Reads and prints `body` on a stack as large as the binary's. The access after it is kept.
fn check(body: String, expected: &'static [&str]) {
    let test = move || {
        let text = in_kernel(&format!("{body}\nstore s[0], 1"));
        assert_eq!(Vec::from_iter(errors(&text).into_iter().map(|it| it.1)), expected);
        assert_eq!(accesses(&text), ["store s[0]"]);
        let printed = print(&SourceFile::new(&text).kernels().next().unwrap().1.descriptor);
        assert!(printed.ends_with("  store s[0], 1\n}\n"));
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn deep_expressions_are_refused() {
    for opening in ["(", "-", "abs(", "s["] {
        check(format!("%a = {}", opening.repeat(200_000)), &[EXPRESSION]);
    }
    check(format!("%a = 1{}", " + 1".repeat(500_000)), &[EXPRESSION]);
}

#[test]
fn deep_blocks_are_refused() {
    check("loop {\n".repeat(5000) + &"}\n".repeat(5000), &[BLOCKS]);
    check(format!("if true {{\n{}}}", "} else if true {\n".repeat(5000)), &[BLOCKS]);
}

#[test]
fn blocks_that_are_left_open_past_the_limit_are_not_reported_one_by_one() {
    let test = || {
        let problems = errors(&in_kernel(&"loop {\n".repeat(20_000)))
            .into_iter()
            .map(|it| it.1)
            .collect::<Vec<_>>();
        assert!(problems.len() == 2 && problems[1] == BLOCKS, "{problems:?}");
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn the_deepest_block_can_hold_the_deepest_expression() {
    let lines = format!("%a = {}%t\n%b = %t{}\n", "~".repeat(1000), " + 1".repeat(1000));
    check("while true {\n".repeat(999) + &lines + &"}\n".repeat(999), &[]);
}

#[test]
fn a_long_line_of_errors_is_one_error() {
    check("}".repeat(200_000), &["syntax: this `}` closes nothing"]);
}
