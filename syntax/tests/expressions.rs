//! How expressions group, what types their numbers take, and where their ops are.

mod common;

use common::{in_kernel, kernel};
use warpsight_syntax::Span;
use warpsight_syntax::descriptor::{KernelDescriptor, OpKind, ValueId};
use warpsight_syntax::kir::grow_extent;

/// Every operator in parentheses, and every number with its type.
fn describe(descriptor: &KernelDescriptor, value: ValueId) -> String {
    let ty = descriptor.values[value].ty;
    let inner = |value: &ValueId| match &descriptor.values[*value].name {
        Some(name) => format!("%{name}"),
        None => describe(descriptor, *value),
    };
    match &descriptor.ops[descriptor.values[value].op].kind {
        OpKind::Literal(bits) => match ty.component().unwrap() {
            scalar if scalar.is_float() => format!("{:?}:{ty}", scalar.decode_float(*bits)),
            scalar => format!("{}:{ty}", scalar.decode_integer(*bits)),
        },
        OpKind::Unary(op, operand) => format!("({op} {})", inner(operand)),
        OpKind::Binary(op, left, right) => format!("({} {op} {})", inner(left), inner(right)),
        OpKind::Cast(operand) => format!("{ty}({})", inner(operand)),
        _ => format!("?:{ty}"),
    }
}

/// `expected` describes the last value that `body` computes.
#[track_caller]
fn check(body: &str, expected: &str) {
    let descriptor = &kernel(&in_kernel(body)).descriptor;
    assert_eq!(describe(descriptor, descriptor.values.last_idx()), expected);
}

#[test]
fn operators_rank_as_in_rust() {
    check(
        "%a = %t | %t ^ %t & %t << %t + %t * ~%t",
        "(%t | (%t ^ (%t & (%t << (%t + (%t * (~ %t)))))))",
    );
    check("%a = %t - %t - %t / %t * %t", "((%t - %t) - ((%t / %t) * %t))");
    check(
        "%a = true || %t & 1 == 0 && !false",
        "(1:bool || (((%t & 1:u32) == 0:u32) && (! 0:bool)))",
    );
}

#[test]
fn percent_is_the_remainder_where_an_operator_is_expected() {
    for spelling in ["%t%16", "%t %16", "%t% 16", "(%t)%16"] {
        check(&format!("%16 = 3\n%a = {spelling}"), "(%t % 16:u32)");
    }
    check("%16 = 3\n%a = %t%%16", "(%t % %16)");
    check("const N = 8\n%a = %t%N", "(%t % 8:u32)");
}

#[test]
fn numbers_have_many_spellings() {
    check("%a = 0xff + 1_024", "(255:u32 + 1024:u32)");
    check("%a = 25e-2 + 1e2", "(0.25:f32 + 100.0:f32)");
    check("%a = 1.5bf16", "1.5:bf16");
    check("%a = -128i8", "-128:i8");
    check("%a = 0xffi8", "-1:i8");
    check("%a = f64(-inf)", "-inf:f64");
}

#[test]
fn numbers_take_the_type_of_their_context() {
    check("%a = 1 + 2 * i64(%t)", "(1:i64 + (2:i64 * i64(%t)))");
    check("%a = 1 + 0.5", "(1.0:f32 + 0.5:f32)");
    check("%a = -1", "4294967295:u32");
    check("%a = 1u64 << %t", "(1:u64 << %t)");
    check("store f[0], 1 / 2", "(1.0:f32 / 2.0:f32)");
    check("var v: f32x4 = 1", "1.0:f32x4");
    check("for %i in -2..3 { %a = %i + 1 }", "(%i + 1:i32)");
}

#[test]
fn a_cast_keeps_the_meaning_of_its_numbers() {
    check("%a = f32(-1)", "f32(-1:i32)");
    check("%a = u8(300)", "u8(300:u32)");
    check("%a = f32(7 / 2)", "f32((7:u32 / 2:u32))");
}

#[test]
fn constants_are_exact_until_used() {
    check("const N = 7 / 2\nstore f[0], N", "3.0:f32");
    check("const N = ~0\n%a = 1i32 * N", "(1:i32 * -1:i32)");
    check("const N = (1 << 40) >> 38\n%a = N", "4:u32");
    check("const N: u64 = select(1 < 2, max(3, abs(-4)), 0)\n%a = N", "4:u64");
}

#[test]
fn no_word_is_reserved() {
    let words = "kernel const target if else for in step while loop block region break continue \
                 var param shared load store atomic copy call return barrier f32 min workgroup";
    for word in words.split(' ') {
        let uses = format!("for %i in {word}..{word} step {word} {{ }}\nif {word} < {word} {{ }}");
        check(
            &format!("var {word} = 1\n{word} = {word}\n{uses}\n%{word} = {word} - 1"),
            "(?:u32 - 1:u32)",
        );
        check(
            &format!("global {word}: i8[]\n%a = load {word}[0]\nstore {word}[0], %a + 1"),
            "(%a + 1:i8)",
        );
    }
}

#[test]
fn sibling_blocks_may_reuse_a_name() {
    check("if true { %a = 1 } else { %a = 2.0 }\n%a = 3i8", "3:i8");
}

#[test]
fn each_op_has_its_own_span() {
    let text =
        in_kernel("for %i in 0..4 {\n  %v = load f[(%t + 1) * -%i]\n  store f[%i], abs(%v)\n}");
    let kernel = kernel(&text);
    let slice = |span: &Span| &text[span.range()];
    let header = "for %i in 0..4 {";
    let expected = [
        "local_id.x",
        "0",
        "4",
        header,
        header,
        "1",
        "%t + 1",
        "-%i",
        "(%t + 1) * -%i",
        "load f[(%t + 1) * -%i]",
        "abs(%v)",
        "store f[%i]",
    ];
    let map = &kernel.source_map;
    assert_eq!(map.ops.iter().map(slice).collect::<Vec<_>>(), expected);
    assert_eq!(slice(&map.bindings[0].declaration), "shared s: u32[64]");
    assert_eq!(slice(&map.bindings[0].extents[0]), "64");
    assert_eq!((slice(&map.name), slice(&map.kernel)), ("k", text.trim_end()));
}

#[test]
fn an_extent_grows_as_a_person_would_write_it() {
    for (before, after) in [
        ("32", "33"),
        ("N", "N + 1"),
        ("N + 1", "N + 2"),
        ("N * 2", "N * 2 + 1"),
        ("1 << 5", "(1 << 5) + 1"),
    ] {
        let edit = grow_extent(before, Span::new(0, before.len()), 1);
        let mut text = before.to_owned();
        text.replace_range(edit.span.range(), &edit.text);
        assert_eq!(text, after);
    }
}
