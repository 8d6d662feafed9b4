//! Each opportunity: where it fires, where it nearly does, and on the targets that lack it.

use warpsight_analysis::{Diagnostic, Document, Format, Settings, Severity, Target};

const BUFFERS: &str =
    "param n: u32\nglobal a: f32[]\nglobal b: f32[]\nshared s: f32[1024]\n%t = local_id.x";

fn kernel(body: &str) -> String {
    format!("kernel k workgroup(64) {{\n{BUFFERS}\n{}\n}}\n", body.replace("; ", "\n"))
}

fn hints(code: &str, target: &str, text: &str) -> Vec<Diagnostic> {
    let mut settings = Settings::default();
    settings.target = Some(Target::named(target).unwrap());
    settings.severities.push((code.parse().unwrap(), Some(Severity::Hint)));
    let mut diagnostics = Document::new(Format::Kir, text, settings).diagnostics();
    assert!(
        diagnostics.iter().all(|it| it.severity != Severity::Error),
        "{diagnostics:?} in\n{text}"
    );
    diagnostics.retain(|it| it.code == code);
    diagnostics
}

/// There is one hint for each of `phrases`, and its message has that phrase.
#[track_caller]
fn check_on(target: &str, code: &str, text: &str, phrases: &[&str]) {
    let messages: Vec<String> =
        hints(code, target, text).into_iter().map(|it| it.message).collect();
    let is_right = messages.len() == phrases.len()
        && messages.iter().zip(phrases).all(|(message, phrase)| message.contains(phrase));
    assert!(is_right, "expected {phrases:?}, found {messages:?} in\n{text}");
}

#[track_caller]
fn check(code: &str, body: &str, phrases: &[&str]) {
    check_on("sm_80", code, &kernel(body), phrases);
}

/// The example on the rule's page.
fn example(code: &str) -> String {
    let path = format!("{}/../docs/rules/{code}.md", env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(path).unwrap();
    page.split_once("```kir").unwrap().1.split_once("```").unwrap().0.to_owned()
}

/// Each rule with the version of the first target that has it.
const RULES: [(&str, u32); 7] = [
    ("vector-load-fusion", 70),
    ("vector-store-fusion", 70),
    ("async-copy", 80),
    ("matrix-load", 75),
    ("tensor-core", 70),
    ("predication", 70),
    ("dependency-chain", 70),
];

#[test]
fn each_rule_fires_on_the_targets_that_have_it_and_on_no_other() {
    for (code, first) in RULES {
        for target in Target::all().map(|it| it.name()) {
            let version = target.strip_prefix("sm_").map_or(0, |it| it.parse().unwrap());
            let found = hints(code, target, &example(code)).len();
            assert_eq!(found, usize::from(version >= first), "{code} on {target}");
        }
    }
}

#[test]
fn the_last_two_rules_wait_to_be_turned_on() {
    for (position, (code, _)) in RULES.into_iter().enumerate() {
        let found = Document::new(Format::Kir, &example(code), Settings::default()).diagnostics();
        let severity = found.iter().find(|it| it.code == code).map(|it| it.severity);
        assert_eq!(severity, (position < 5).then_some(Severity::Hint), "{code}");
    }
}

#[test]
fn no_rule_fires_in_unreachable_code_or_beside_an_error() {
    for (code, _) in RULES {
        let text = example(code);
        let dead = text.replacen("{\n", "{\nif local_id.x < 1000 { return }\n", 1);
        check_on("sm_80", code, &dead, &[]);
        let mut settings = Settings::default();
        settings.severities.push((code.parse().unwrap(), Some(Severity::Hint)));
        let broken = text.replacen("{\n", "{\nstore missing[\n", 1);
        let found = Document::new(Format::Kir, &broken, settings).diagnostics();
        assert!(found.iter().all(|it| it.code != code), "{code}");
    }
}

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
