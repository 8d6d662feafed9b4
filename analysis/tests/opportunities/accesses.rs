//! Fusion, asynchronous copies and `ldmatrix`.

use super::{check, hints, kernel};

#[test]
fn consecutive_loads_fuse_however_their_indices_are_written() {
    let fuses = |body, phrases: &[&str]| check("vector-load-fusion", body, phrases);
    let quad = "%z = load a[4 * %t + 2]; %x = load a[%t << 2]; %w = load a[(%t + 1) * 4 - 1]; %y = load a[%t * 4 | 1]";
    fuses(quad, &["4 loads from consecutive elements of `a` could be one `load.v4`"]);
    assert_eq!(hints("vector-load-fusion", "sm_80", &kernel(quad))[0].related.len(), 1 + 3);
    fuses("%x = load a[%t * 4]; %y = load a[%t * 4 + 1]; %z = load a[%t * 4 + 2]", &[".v2"]);
    fuses("%x = load a[1]; %y = load a[2]; %z = load a[3]; %w = load a[4]", &[".v2"]);
    fuses("%i = load.u32 b[%t]; %x = load a[%i * 2]; %y = load a[%i * 2 + 1]", &[".v2"]);
    fuses("%x = load a[%t * 2]; store b[%t], %x; %y = load a[%t * 2 + 1]", &[".v2"]);
    fuses("%x = load a[u64(%t * 2)]; %y = load a[u64(%t * 2 + 1)]", &[".v2"]);
    fuses(
        "var i = %t * 2; while i < n {; %x = load a[i]; i = i + 1; %y = load a[i]; i = i + 127; }",
        &[".v2"],
    );
    let bytes =
        "global raw: u8[]; var at = u64(%t) * 8; %x = load.f32 raw[at]; %y = load.f32 raw[at + 4]";
    fuses(bytes, &[".v2"]);
    let doubles = "global d: f64[]; %x = load d[0]; %y = load d[1]; %z = load d[2]; %w = load d[3]";
    fuses(doubles, &[".v2", ".v2"]);
}

#[test]
fn loads_that_are_apart_or_cannot_be_aligned_do_not_fuse() {
    for body in [
        "%x = load a[%t * 4]; %y = load a[%t * 4 + 2]",
        "%x = load a[%t * 2]; %y = load b[%t * 2 + 1]",
        "%x = load a[%t * 2]; %y = load.u32 a[%t * 2 + 1]",
        "%x = load a[%t]; %y = load a[%t + 1]",
        "%x = load a[%t * 2 + 1]; %y = load a[%t * 2 + 2]",
        "var i = %t * 2; %x = load a[i]; i = i * 3; %y = load a[i + 1]",
        "var i = %t * 2; while i < n {; %x = load a[i]; %y = load a[i + 1]; i = i + 3; }",
        "param m: u32 = 7; %x = load a[%t * m]; %y = load a[%t * m + 1]",
        "scratch own: f32[2]; %x = load own[0]; %y = load own[1]",
    ] {
        check("vector-load-fusion", body, &[]);
    }
}

#[test]
fn nothing_fuses_across_what_could_alias_order_or_leave() {
    for between in [
        "store a[n], 0.0",
        "atomic.add b[0], 1.0",
        "barrier",
        "call \"f\"",
        "copy s[%t], b[%t]",
        "if %t == n { return }",
    ] {
        let loads = format!("%x = load a[%t * 2]; {between}; %y = load a[%t * 2 + 1]");
        check("vector-load-fusion", &loads, &[]);
        let stores = format!("store a[%t * 2], 1.0; {between}; store a[%t * 2 + 1], 2.0");
        check("vector-store-fusion", &stores, &[]);
    }
    let reading =
        |buffer| format!("store a[%t * 2 + 1], 1.0; %v = load {buffer}[n]; store a[%t * 2], %v");
    check("vector-store-fusion", &reading("a"), &[]);
    check("vector-store-fusion", &reading("b"), &["2 stores to consecutive elements of `a`"]);
}

#[test]
fn an_unproved_alignment_is_named_with_the_least_that_states_it() {
    let quad = |buffer, index| {
        (0..4).map(|it| format!("%v{it} = load {buffer}[{index} + {it}]\n")).collect::<String>()
    };
    let needs = |body: &str, phrase| check("vector-load-fusion", body, &[phrase]);
    needs(
        &quad("a", "%t * n"),
        "aligned to 16 bytes: to state that, declare `n` with `multiple_of 4`",
    );
    needs(
        &format!("param m: u32; {}", quad("a", "%t * n + m * 4")),
        "that, declare `n` with `multiple_of 4`",
    );
    needs(
        &format!("param m: u32 multiple_of 3; {}", quad("a", "%t * m")),
        "`m` with `multiple_of 12`",
    );
    let halves = "global h: f16[]; %x = load h[%t * n]; %y = load h[%t * n + 1]";
    needs(halves, "aligned to 4 bytes: to state that, declare `n` with `multiple_of 2`");
    // What can be fused at once comes before what might be.
    check("vector-load-fusion", &quad("a", "%t * n * 2"), &[".v2", ".v2"]);
    let both = format!("global c: f32[] align 4; {}", quad("c", "%t * n"));
    needs(&both, "`n` with `multiple_of 4` and `c` with `align 16`");
}

#[test]
fn a_copy_is_a_global_load_that_is_only_stored_to_shared_memory() {
    let copies = |body, phrases: &[&str]| check("async-copy", body, phrases);
    copies("%v = load a[%t]; store s[%t], %v", &["4-byte load from `a` is only stored to `s`"]);
    copies("%x, %y = load.v2 a[%t * 2]; store.v2 s[%t * 2], %x, %y", &["8-byte"]);
    copies(
        "var r = 0.0; for %i in 0..4 {; %v = load a[%t + %i]; r = %v; store s[%t], r; }",
        &["4-byte"],
    );
    for body in [
        "%v = load a[%t]; store s[%t], %v * 2.0",
        "%v = load a[%t]; store s[%t], %v; store b[%t], %v",
        "%v = load a[%t]; store b[%t], %v",
        "if %t == 0 {; %v = load a[n]; store s[0], %v; }",
        "%v = load s[%t]; store s[%t + 64], %v",
        "%v = load a[%t]; store a[%t], 0.0; store s[%t], %v",
        "%v = load.f16 a[%t]; store.f16 s[%t], %v",
        "%x, %y = load.v2 a[%t * 2]; store.v2 s[%t * 2], %y, %x",
        "%v = load a[%t]; for %i in 0..4 { store s[%t + %i * 64], %v }",
        "var r = 0.0; if %t < n {; %v = load a[%t]; r = %v; store s[%t], r; }; store b[%t], r",
    ] {
        copies(body, &[]);
    }
}

#[test]
fn a_matrix_load_is_told_by_the_lanes_addresses() {
    let matrices = |body: &str, phrases: &[&str]| {
        let prelude = "shared h: f16[64][72]; %r = lane_id >> 2; %c = (lane_id & 3) * 2";
        check("matrix-load", &format!("{prelude}; {body}"), phrases);
    };
    let four = "for %k in 0..64 step 16 {; %a = load.u32 h[%r][%k + %c]; %b = load.u32 h[%r + 8][%k + %c]; \
        %d = load.u32 h[%r][%k + %c + 8]; %e = load.u32 h[%r + 8][%k + %c + 8]; }";
    matrices(
        four,
        &[
            "4 loads from `h` read four 8x8 matrices of 16-bit elements, and could be one `ldmatrix.x4`",
        ],
    );
    matrices("%y = load h[%r][%c + 1]; %x = load h[%r][%c]", &["`ldmatrix.x1`"]);
    matrices("%x = load h[%c][%r]; %y = load h[%c + 1][%r]", &["`ldmatrix.x1.trans`"]);
    for body in [
        "%x = load h[%r][%c]",
        "%x = load h[%r][%c]; %y = load h[%r + 8][%c + 1]",
        "%x = load.u32 h[%r][%c + 2]",
        "%x = load.u32 h[0][lane_id * 2]",
        "%x = load s[%r * 36 + lane_id % 4]",
        "shared odd: f16[8][66]; %x = load.u32 odd[%r][%c]",
        "for %k in 0..16 step 4 { %x = load.u32 h[%r][%k + %c] }",
        "if %t < 48 { %x = load.u32 h[%r][%c] }",
    ] {
        matrices(body, &[]);
    }
}
