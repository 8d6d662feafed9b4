//! Tensor cores, predication and dependency chains.

use super::{check, check_on};

fn product(ty: &str, launch: &str, body: &str) -> String {
    let body = body.replace("; ", "\n");
    format!(
        "kernel k {launch} {{\nparam n: u32\nglobal a: {ty}[]\nglobal b: {ty}[]\nglobal c: f32[]\n\
        %x = global_id.x\n%y = global_id.y\nvar sum = 0.0\n{body}\nstore c[%y * 4096 + %x], sum\n}}\n"
    )
}

fn looped(depth: &str, a: &str, b: &str) -> String {
    format!(
        "for %k in 0..{depth} {{; %a = load a[{a}]; %b = load b[{b}]; sum = sum + f32(%a) * f32(%b); }}"
    )
}

const TILE: &str = "workgroup(16, 16) grid(1)";

#[test]
fn the_fragment_is_the_largest_that_the_type_the_depth_and_the_target_allow() {
    for (target, ty, depth, phrases) in [
        ("sm_70", "f16", "64", &["`m8n8k4` fragments of f16"][..]),
        ("sm_75", "f16", "64", &["`m16n8k8` fragments of f16"]),
        ("sm_80", "f16", "64", &["`m16n8k16` fragments of f16"]),
        ("sm_80", "f16", "24", &["`m16n8k8` fragments of f16"]),
        ("sm_80", "f16", "12", &[]),
        ("sm_90", "bf16", "n", &["`m16n8k16` fragments of bf16"]),
        ("sm_75", "bf16", "64", &[]),
        ("sm_80", "f32", "64", &["`m16n8k8` fragments of tf32, with less precision"]),
        ("sm_80", "f32", "12", &["`m16n8k4` fragments of tf32"]),
        ("sm_80", "f32", "10", &[]),
        ("sm_75", "f32", "64", &[]),
        ("sm_80", "f64", "64", &[]),
        ("sm_80", "i8", "64", &[]),
    ] {
        let text = product(ty, TILE, &looped(depth, "%y * 1024 + %k", "%k * 16 + %x"));
        check_on(target, "tensor-core", &text, phrases);
    }
}

#[test]
fn a_matrix_product_is_found_in_its_usual_forms() {
    let step = |k| {
        format!(
            "%a{k} = load a[%y * 8 + {k}]; %b{k} = load b[{k} * 16 + %x]; sum = fma(%a{k}, %b{k}, sum)\n"
        )
    };
    let counted = "var k = 0; while k < 32 {; %a = load a[%y * n + k]; %b = load b[k * n + %x]; sum = fma(%a, %b, sum); k = k + 1; }";
    let two_rows = "var other = 0.0; for %k in 0..8 {; %a = load a[%y * 16 + %k]; %d = load a[%y * 16 + 8 + %k]; \
        %b = load b[%k * 8 + %x]; sum = sum + %a * %b; other = other + %d * %b; }; sum = sum + other";
    for (launch, body) in [
        (TILE, (0..8).map(step).collect()),
        (TILE, counted.into()),
        ("workgroup(8, 8) grid(1)", two_rows.into()),
        ("workgroup(256)", looped("64", "%x / 128 * 64 + %k", "%k * 128 + %x % 128")),
    ] {
        check_on("sm_80", "tensor-core", &product("f32", launch, &body), &["`m16n8k8`"]);
    }
}

#[test]
fn other_sums_of_products_are_no_matrix_product() {
    let plain = looped("64", "%y * 64 + %k", "%k * 16 + %x");
    for (launch, body) in [
        ("workgroup(10, 16) grid(1)", plain.clone()),
        ("workgroup(8, 8) grid(1)", plain.clone()),
        (TILE, plain.replace("sum + ", "")),
        (TILE, plain.replace("; }", "; if sum < 0.0 { sum = 0.0 }; }")),
        (TILE, plain.replace("; }", "; store c[%x], sum; }")),
        (TILE, plain.replace("; sum =", "; if %a < %b { continue }; sum =")),
        (TILE, plain.replace("; sum =", "; store c[%x], sum; sum =")),
        (TILE, plain.replace("sum + ", "sum * 0.5 + ")),
        (TILE, looped("%y + 49", "%y * 64 + %k", "%k * 16 + %x")),
        (TILE, looped("64", "%y", "%k * 16 + %x")),
        (TILE, looped("64", "(%y * 16 + %x) * 64 + %k", "(%y * 16 + %x) * 64 + %k")),
        ("workgroup(256)", looped("64", "%x * 64 + %k", "%k")),
    ] {
        check_on("sm_80", "tensor-core", &product("f16", launch, &body), &[]);
    }
}

#[test]
fn predication_needs_a_short_branch_that_splits_a_warp() {
    let branches = |body, phrases: &[&str]| check("predication", body, phrases);
    branches("if %t < 5 { store a[%t], 1.0 }", &["splits a warp, and its 1 op"]);
    branches(
        "if %t % 2 == 0 { store a[%t * 3 + 1], f32(%t) } else { store b[%t], 0.0 }",
        &["arms of 4 ops and 1 op"],
    );
    branches("if global_id.x < 1000 { store a[%t], 1.0 }", &["splits"]);
    branches("%v = load a[%t]; if %v < 0.0 { store a[%t], 0.0 }", &["may split"]);
    for body in [
        "if %t < 5 { store a[%t * 3 + 1], f32(%t) * 2.0 }",
        "if %t < 32 { store a[%t], 1.0 }",
        "if group_id.x == 0 { store a[%t], 1.0 }",
        "if global_id.x < n { store a[%t], 1.0 }",
        "%v = load a[0]; if %v < 0.0 { store b[%t], 0.0 }",
        "if %t < 5 { return }",
        "if %t < 5 { call \"f\" }",
        "if %t < 5 { store a[%t], subgroup_add(1.0) }",
        "if %t < 5 { for %i in 0..n { store a[%t], 1.0 } }",
    ] {
        branches(body, &[]);
    }
}

#[test]
fn a_chain_is_reported_once_with_its_length() {
    let chains = |body, phrases: &[&str]| check("dependency-chain", body, phrases);
    chains("%v = load a[%t]; store a[%t], sqrt(%v * 2.0)", &["a chain of 4 ops"]);
    chains(
        "var x = f32(%t); x = x * x; x = x + 1.0; x = x * x; x = x - 1.0; x = -x",
        &["a chain of 6 ops"],
    );
    chains("%v = load a[%t]; store a[%t], %v * 2.0", &[]);
    chains("%v = load a[%t + 64]; store a[%t], %v * 2.0", &[]);
    chains("%v = load a[%t + n]; store a[%t], %v * 2.0", &["a chain of 4 ops"]);
    chains("%v = load a[%t]; %w = %v * 2.0; %u = load b[%t]; store a[%t], sqrt(%w)", &[]);
    chains("%v = load a[%t]; %w = %v * 2.0; barrier; store a[%t], sqrt(%w)", &[]);
    chains("%one = 1; %two = %one + 1; %four = %two * 2; %five = %four + 1; %ten = %five * 2", &[]);
}
