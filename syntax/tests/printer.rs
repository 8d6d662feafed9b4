//! Descriptors print as `.kir` that reads back the same.

mod common;

use common::{EVERY_FORM, TILES, in_kernel, kernel};
use strum::VariantNames;
use warpsight_syntax::descriptor::{BinaryOp, OpKind, Operands, SubgroupOp, UnaryOp};
use warpsight_syntax::kir::print;

#[track_caller]
fn check_fixpoint(text: &str) -> String {
    let printed = print(&kernel(text).descriptor);
    assert_eq!(print(&kernel(&printed).descriptor), printed);
    printed
}

#[track_caller]
fn check(body: &str, expected: &str) {
    assert_eq!(check_fixpoint(&in_kernel(body)), in_kernel(expected).replace("  %t =", "\n  %t ="));
}

#[test]
fn every_form_prints_as_it_is_written() {
    assert_eq!(check_fixpoint(EVERY_FORM), EVERY_FORM);
    check_fixpoint(TILES);
}

#[test]
fn every_function_prints_as_it_is_written() {
    let operand = |operands| match operands {
        Operands::Floats => "1.5f64",
        Operands::Bool => "true",
        _ => "3i16",
    };
    let mut calls = Vec::new();
    for name in UnaryOp::VARIANTS {
        calls.push(format!("{name}({})", operand(name.parse::<UnaryOp>().unwrap().operands())));
    }
    calls.extend(BinaryOp::VARIANTS.iter().map(|name| format!("{name}(%t, 2)")));
    for name in SubgroupOp::VARIANTS {
        let op: SubgroupOp = name.parse().unwrap();
        let lane = if op.takes_lane() { ", 1" } else { "" };
        calls.push(format!("{name}({}{lane})", operand(op.operands())));
    }
    calls.retain(|call| call.starts_with(char::is_alphabetic));
    assert_eq!(calls.len(), 52);
    for line in calls.iter().map(|call| format!("%a = {call}")) {
        check(&line, &line);
    }
}

#[test]
fn parentheses_stay_where_they_matter_or_help() {
    check("%a = ((%t * 2)) + (%t - (%t - 1))", "%a = %t * 2 + (%t - (%t - 1))");
    check("%a = %t << 1 + %t & 3", "%a = (%t << (1 + %t)) & 3");
}

#[test]
fn numbers_keep_their_types() {
    check("var a: i64 = 1 + 2", "var a = 1i64 + 2");
    check("var a: f64 = inf", "var a = f64(inf)");
    check("var a: f16x2 = 1", "var a = f16x2(1.0f16)");
    check("var a: f32x2 = 1", "var a = f32x2(1.0)");
    check("%a = u64(1u32 << 31u8)", "%a = u64(1u32 << 31u8)");
}

#[test]
fn labels_are_numbered_in_order() {
    check("'a: block { break 'a }", "'exit_1: block {\n  break 'exit_1\n}");
    check("'a: loop { break 'a }", "loop {\n  break\n}");
}

#[test]
fn awkward_names_are_quoted_or_set_apart() {
    for name in ["`workgroup`", "`%k`", "``", "`1 \\` \\\\ é \\u{a}`"] {
        let text = format!("kernel {name} workgroup(1) {{\n}}\n");
        assert_eq!(check_fixpoint(&text), text);
    }
    check("var `true` = 1\n%a = `true`", "var true_2 = 1\n%a = true_2");
    check("block { var a = 1 }\nvar a = 2", "block {\n  var a = 1\n}\nvar a_2 = 2");
}

#[test]
fn a_nan_keeps_its_sign_and_its_payload() {
    let mut descriptor = kernel("kernel k workgroup(1) {\n  %x = 1.0\n}\n").descriptor.clone();
    for (bits, text) in
        [(0x7fc0_0000, "nan"), (0xffc0_0000, "-nan"), (0x7fff_ffff, "bitcast(f32, 0x7fffffff)")]
    {
        descriptor.ops.raw[0].kind = OpKind::Literal(bits);
        let printed = print(&descriptor);
        assert_eq!(printed, format!("kernel k workgroup(1) {{\n  %x = {text}\n}}\n"));
        assert_eq!(check_fixpoint(&printed), printed);
    }
}
