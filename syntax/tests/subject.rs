//! What stands under the cursor.

mod common;

use common::in_kernel;
use warpsight_syntax::kir::{SourceFile, Subject};

/// `$` is the cursor. `expected` is the subject's text, a colon and what it is.
#[track_caller]
fn check(text: &str, expected: &str) {
    let (offset, text) = (text.find('$').unwrap(), text.replace('$', ""));
    let file = SourceFile::new(&text);
    let found = file.subject(offset).map(|(span, subject)| {
        let kernel = || &file.kernels().filter(|it| it.0 <= offset).last().unwrap().1.descriptor;
        let description = match subject {
            Subject::Value(value) => format!("value {}", kernel().values[value].ty),
            Subject::Variable(variable) => format!("variable {}", kernel().variables[variable].ty),
            Subject::Parameter(id) => format!("parameter {}", kernel().parameters[id].name),
            Subject::Buffer(binding) => format!("buffer {}", kernel().bindings[binding].name),
            Subject::Constant { value, ty } => {
                format!("{value} {}", ty.as_deref().unwrap_or("exact"))
            }
            Subject::Word(word) => word.usage.clone(),
            other => format!("{other:?}"),
        };
        format!("{}: {description}", &text[span.range()])
    });
    assert_eq!(found.unwrap_or_default(), expected);
}

#[test]
fn names_are_found_at_definitions_and_uses() {
    check(&in_kernel("%a$ = 1.0"), "%a: value f32");
    check(&in_kernel("store s[$%t], 1"), "%t: value u32");
    check(&in_kernel("store s$[%t], 1"), "s: buffer s");
    check(&in_kernel("var `a b` = 1i8\n`a $b` = 2"), "`a b`: variable i8");
    check(&in_kernel("param n: u32\n%a = %t%$n"), "n: parameter n");
    check("kernel $k workgroup(1) { }", "k: Kernel");
}

#[test]
fn scopes_decide() {
    check(&in_kernel("block { %a = 1 }\nblock {\n%a = 1.0\n%b = $%a\n}"), "%a: value f32");
    check(&in_kernel("block { %a = 1 }\n%b = $%a"), "");
    check("kernel k workgroup($N) { }\nconst N = 4 * 8", "N: 32 exact");
    check("const N = 1\nkernel k workgroup($N) { const N: u8 = 2 }", "N: 2 u8");
    check("const H: f32 = 0.1\nconst G = $H", "H: 0.1 f32");
}

#[test]
fn a_word_is_known_by_its_place() {
    check(
        &in_kernel("var step = 1\nfor %i in 0..4 $step step { }"),
        "step: for %i in lo..hi step s { }",
    );
    check(&in_kernel("var step = 1\nfor %i in 0..4 step $step { }"), "step: variable u32");
    check(&in_kernel("atomic.$min s[0], min(1, 2)"), "min: %old = atomic.min buffer[index], value");
    check(&in_kernel("atomic.min s[0], $min(1, 2)"), "min: min(a, b)");
    check(&in_kernel("var f32 = 1\n%a = bitcast($f32, f32)"), "f32: f32");
    check(&in_kernel("shared lane_id: u32[4]\nstore lane_id[$lane_id], 1"), "lane_id: lane_id");
    check(
        &in_kernel("shared lane_id: u32[4]\nstore $lane_id[lane_id], 1"),
        "lane_id: buffer lane_id",
    );
    check(&in_kernel("%a = 1 $- -1"), "-: a - b");
    check(&in_kernel("%a = 1 - $-1"), "-: -x");
}

#[test]
fn broken_lines_are_read_as_far_as_can_be_told() {
    check(&in_kernel("store s[* $%t"), "%t: value u32");
    check(&in_kernel("store missing[$%t], 1"), "%t: value u32");
    check(&in_kernel("%a = $load"), "load: %v = load buffer[index]");
    // Its ids would be those of no kernel.
    check("kernel k workgroup( {\n  $%a = 1\n}", "");
}
