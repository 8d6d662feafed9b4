//! What the PTX ISA lets a person write, and compilers do not.

use crate::{audited, lower, module, results};

/// Each expression with its value, as ptxas 13.5 has it too. A shift by 63 shows a type.
const INTEGERS: [(&str, i64); 27] = [
    ("1 + 2 * 3 << 1 | 1", 15),
    ("6 & 3 == 3 ^ 2", 2),
    ("0x10 + 010 + 0b10 + WARP_SZ", 58),
    ("-7 / 2", -3),
    ("-8 / 2U", i64::MAX - 3),
    ("-7 % 4", 1),
    ("-1 >> 63U", -1),
    ("-1U >> 63", 1),
    ("0x8000000000000000 >> 63", 1),
    ("0x7fffffffffffffff + 1 >> 63", -1),
    ("~0 >> 63", 1),
    ("(-1 | 0U) >> 63", 1),
    ("7 % 4 - 5 >> 63", 1),
    ("(1U < 2U) - 2 >> 63", -1),
    ("!5U - 1 >> 63", -1),
    ("(.s64) ~0 >> 63", -1),
    ("(.u64) -1 >> 63", 1),
    ("1 << 65", 2),
    ("-8 >> 65", -4),
    ("(-1 < 0) + 2 * (-1 < 0U) + 4 * (2 >= 2) + 8 * (2 > 2) + 16 * (3 <= 2)", 5),
    ("(-1 == 0xffffffffffffffff) + 2 * (1 != 1)", 1),
    ("(2 && 4) + 2 * (2 && 0) + 4 * (0 || 8) + 8 * (1 || 1 && 0)", 13),
    ("0 ? 1 : 0 ? 2 : 3", 3),
    ("1 ? 0 ? 4 : 5 : 6", 5),
    ("(1 ? -1 : 1U) >> 63", -1),
    ("(1.5 < 2.5) + 2 * (.5 == 5e-1)", 3),
    ("- -1 - -1", 2),
];

#[test]
fn integer_constants_have_the_types_of_c() {
    for (text, expected) in INTEGERS {
        let halves = ["{%r0, _}", "{_, %r0}"]
            .map(|half| results("", &format!("mov.b64 %d1, {text}; mov.b64 {half}, %d1;"))[0]);
        assert_eq!(halves, [expected as u32, (expected >> 32) as u32], "{text}");
    }
    assert_eq!(results("", "mov.pred %p1, 256; selp.b32 %r0, 7, 9, %p1;")[0], 7);
}

#[test]
fn a_float_constant_takes_the_size_of_its_instruction() {
    for (text, expected) in [
        ("mov.b32 %r0, 32.0;", 32.0),
        ("mov.b32 %r0, 0f42000000;", 32.0),
        ("mov.f32 %r0, -(1.5 * 2. + .5e1) / 0d4000000000000000;", -4.0),
    ] {
        assert_eq!(f32::from_bits(results("", text)[0]), expected, "{text}");
    }
    assert_eq!(results("", "mov.b64 %d1, 1.5; mov.b64 {_, %r0}, %d1;")[0], 0x3ff8_0000);
}

#[test]
fn a_subscript_counts_elements() {
    let fill = "st.shared.u32 a[%t], %t; st.shared.u32 a[%t+32], 99; bar.sync 0;";
    let read =
        |text: &str| results(".shared .u32 a[64];", &format!("{fill} {text}"))[30..].to_vec();
    assert_eq!(read("ld.shared.u32 %r0, a[%t+1];"), [31, 99]);
    assert_eq!(read("add.u32 %r1, %t, 3; ld.u8 %r0, a[%r1+-3];"), [30, 31]);
    assert_eq!(
        read("cvt.u64.u32 %d1, %t; mov.u32 %r1, a[%d1]; ld.shared.u32 %r0, [%r1];"),
        [30, 31]
    );
    assert_eq!(read("ld.shared.u32 %r0, a[2*2];"), [4, 4]);
    assert_eq!(read("ld.shared.u32 %r0, [a+1<<3];"), [2, 2]);

    let ways = |declaration: &str| {
        let text = module(declaration, "shl.b32 %r1, %t, 2; ld.shared.u32 %r0, a[%r1];");
        audited(&lower(&text, 32).kernel.descriptor).accesses[0].figures.as_ref().unwrap().largest
    };
    assert_eq!(ways(".shared .u64 a[128];"), 8);
    assert_eq!(ways(".shared .v2 .u32 a[128];"), 4);
}

#[test]
fn one_declaration_makes_several_names() {
    let declarations = ".shared .u32 cell<4>; .global .u32 x[][1] = {{1}, {2}}, y = 3;
        .func set() { st.shared.u32 [cell1], 7; }";
    let body = ".local .u32 own<2>; call set; st.shared.u32 [cell2], 8; ld.global.u32 %r1, [y];
        ld.shared.u32 %r1, [cell1]; st.local.u32 [own0], %r1; st.local.u32 [own1], 9;
        ld.local.u32 %r0, [own0];";
    assert_eq!(results(declarations, body)[0], 7);
    let jump = "rem.u32 %r1, %t, 3; L: .branchtargets N<2>, E; mov.u32 %r0, 5; brx.idx %r1, L;
        N0: mov.u32 %r0, 10; bra E; N1: mov.u32 %r0, 20; E:";
    assert_eq!(results("", jump)[..3], [10, 20, 5]);
}

#[test]
fn a_vector_of_registers_is_passed_and_returned() {
    let swap = ".func (.reg .v2 .u32 o) swap(.reg .v2 .u32 i) { mov.v2.u32 o, {i.y, i.x}; }";
    let body = ".reg .v2 .u32 v; mov.v2.u32 v, {0, %t}; call (v), swap, (v); mov.u32 %r0, v.x;";
    assert_eq!(results(swap, body)[..3], [0, 1, 2]);
    let external = ".shared .u32 a[9]; .extern .func (.reg .v2 .u32 o) swap(.reg .v2 .u32 i);";
    let text = module(external, &format!("{body} ld.shared.u32 %r1, a[%r0];"));
    assert!(audited(&lower(&text, 32).kernel.descriptor).accesses[0].figures.is_none());
}

#[test]
fn rare_forms_of_a_load_are_loads() {
    for load in [
        "ld\n.global\n.u32 %r0, [%in];",
        "ld.global.u32 %r0, [%in].unified;",
        "ld.const[2].b32 %r0, [table+4];",
        ".target sm_80\nld.global.u32 %r0, [%in];",
    ] {
        let lowered = lower(&module(".extern .const[2] .b32 table[];", load), 32);
        assert!(audited(&lowered.kernel.descriptor).accesses[0].figures.is_some(), "{load}");
    }
}
