//! What is reported of small kernels, and what is not.

use warpsight_analysis::RaceVerdict::{self, Free, Undecided};
use warpsight_analysis::{Code, Target, audit};
use warpsight_syntax::descriptor::OpId;

use crate::support::parse;

fn kernel(threads: u32, body: &str) -> String {
    format!(
        "kernel k workgroup({threads}) {{\n  param n: u32\n  param m: u32\n  global g: u32[]\n  \
         shared s: u32[1024]\n  shared flag: u32[1]\n  %t = local_id.x\n{}\n}}\n",
        body.replace("; ", "\n")
    )
}

/// Each race as the lines of `body` that it is between, counted from 1, and the verdict on `s`.
fn races_on(target: &str, threads: u32, body: &str) -> (Vec<(Code, usize, usize)>, RaceVerdict) {
    let text = kernel(threads, body);
    let kernel = parse(&text);
    let audit = audit(&kernel.descriptor, Target::named(target).unwrap());
    let line = |op: OpId| text[..kernel.source_map.ops[op].start].matches('\n').count() - 6;
    let races = audit
        .findings
        .iter()
        .filter_map(|it| Some((it.code, line(it.race()?.first.op), line(it.race()?.second.op))));
    let mut races: Vec<_> = races.collect();
    races.sort_by_key(|it| (it.1, it.2));
    (races, audit.race_verdict(1.into()))
}

#[track_caller]
fn races(threads: u32, body: &str, lines: &[(usize, usize)]) {
    let expected = lines.iter().map(|&(first, second)| (Code::DataRace, first, second)).collect();
    assert_eq!(races_on("sm_80", threads, body), (expected, RaceVerdict::Raced), "{body}");
}

#[track_caller]
fn is(verdict: RaceVerdict, threads: u32, body: &str) {
    assert_eq!(races_on("sm_80", threads, body), (Vec::new(), verdict), "{body}");
}

#[test]
fn a_barrier_parts_a_store_from_another_threads_load() {
    races(64, "store s[%t], %t; %v = load s[63 - %t]", &[(1, 2)]);
    races(64, "store s[%t], %t; fence.block; %v = load s[63 - %t]", &[(1, 3)]);
    is(Free, 64, "store s[%t], %t; barrier; %v = load s[63 - %t]");
    is(Free, 64, "store s[%t], %t; %v = load s[%t]");
}

#[test]
fn a_loop_races_with_its_next_iteration_unless_it_has_two_buffers() {
    let body = |half: &str, end: &str| {
        format!(
            "for %i in 0..n {{; store s[{half} + %t], %i; barrier; %v = load s[{half} + 63 - %t]; {end}}}"
        )
    };
    races(64, &body("0", ""), &[(4, 2)]);
    is(Free, 64, &body("0", "barrier; "));
    is(Free, 64, &body("%i % 2 * 64", ""));
    is(Free, 64, &body("(%i & 3) * 64", ""));
    // Every other pair of iterations shares a buffer.
    races(64, &body("%i / 2 % 2 * 64", ""), &[(4, 2)]);
}

#[test]
fn the_last_iteration_of_a_long_loop_meets_what_follows() {
    let body = |test: &str| {
        format!(
            "for %i in 0..100000 {{; %v = load s[63 - %t]; if {test} {{ barrier }}; }}; store s[%t], %t"
        )
    };
    races(64, &body("%i + 1 < 100000"), &[(2, 5)]);
    assert_eq!(races_on("sm_80", 64, &body("%i + 1 == 100000")).0, []);
}

#[test]
fn stores_of_one_value_are_harmless() {
    is(Free, 64, "store s[0], 1");
    is(Free, 64, "store s[0], n; %v = load s[0]");
    is(Free, 64, "%v = load g[%t % 32]; store s[%t % 32], %v; %w = load s[%t % 32]");
    races(64, "store s[%t % 32], %t", &[(1, 1)]);
    races(64, "%v = load g[%t]; store s[%t % 32], %v", &[(2, 2)]);
    is(Undecided, 64, "store g[%t], 1; %v = load g[%t]; store s[%t % 32], %v");
    is(Undecided, 64, "%v = load g[%t]; store s[0], subgroup_add(%v) & 0");
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    is(Free, 64, "atomic.add s[0], 1; atomic.max s[%t % 2], %t");
    races(64, "if %t == 0 { store s[0], 0 }; atomic.add s[0], 1", &[(1, 2)]);
    races(64, "atomic.add s[0], 1; %v = load s[0]", &[(1, 2)]);
    is(Undecided, 64, "%v = load s[0]; if %t > %v { atomic.max s[0], %t }");
}

#[test]
fn lanes_of_a_warp_need_a_barrier_of_theirs() {
    let swap =
        |between: &str, lane: u32| format!("store s[%t], %t; {between}; %v = load s[%t ^ {lane}]");
    races(64, &swap("// nothing", 1), &[(1, 3)]);
    is(Free, 64, &swap("barrier.warp", 1));
    races(64, &swap("barrier.warp", 32), &[(1, 3)]);
    is(Free, 64, &swap("barrier.warp 0xff << (lane_id & 24)", 4));
    races(64, &swap("barrier.warp 0xff << (lane_id & 24)", 8), &[(1, 3)]);
    assert_eq!(races_on("gfx942", 64, &swap("// nothing", 32)), (vec![], Free));
    for between in ["fence.thread", "%x = subgroup_shuffle(%t, 0)"] {
        let body = swap(between, 1) + "; fence.thread";
        assert_eq!(races_on("sm_80", 64, &body).0, [(Code::WarpSynchronous, 1, 3)]);
        races(64, &(swap(between, 32) + "; fence.thread"), &[(1, 3)]);
    }
}

#[test]
fn a_counted_barrier_orders_those_who_meet_at_it() {
    let halves =
        |other: u32| format!("store s[%t], %t; barrier 1 + %t / 64, 64; %v = load s[%t ^ {other}]");
    is(Free, 128, &halves(32));
    races(128, &halves(64), &[(1, 3)]);
    let (consume, arrive, store) = (
        "if %t >= 32 {; barrier 1, 64; %v = load s[%t - 32]; } else {",
        "barrier.arrive 1, 64",
        "store s[%t], %t",
    );
    is(Free, 64, &format!("{consume}; {store}; {arrive}; }}"));
    races(64, &format!("{consume}; {arrive}; {store}; }}"), &[(3, 6)]);
}

#[test]
fn a_thread_that_has_exited_holds_no_barrier_up() {
    is(Free, 64, "store s[%t], %t; if %t >= 48 { return }; barrier.lenient; %v = load s[63 - %t]");
    races(
        64,
        "if %t >= 48 { return }; barrier.lenient; store s[%t], %t; %v = load s[47 - %t]",
        &[(3, 4)],
    );
    // That is one fault, which has its own warning.
    is(Undecided, 64, "store s[%t], %t; if %t < 32 { barrier }; %v = load s[63 - %t]");
}

#[test]
fn a_copy_is_under_way_until_its_wait() {
    let (copy, commit) = ("copy s[%t], g[%t]", "call \"cp.async.commit_group\"");
    races(64, &format!("{copy}; %v = load s[%t]"), &[(1, 2)]);
    races(64, &format!("{copy}; barrier; %v = load s[63 - %t]"), &[(1, 3)]);
    races(64, &format!("{copy}; barrier; async_wait \"s\"; %v = load s[63 - %t]"), &[(1, 4)]);
    is(Free, 64, &format!("{copy}; async_wait \"s\"; barrier; %v = load s[63 - %t]"));
    races(
        64,
        &format!("{copy}; for %i in 0..23 {{; barrier; {commit}; }}; %v = load s[%t]"),
        &[(1, 6)],
    );
    let staged = |stage: u32| {
        format!(
            "{copy}; {commit}; copy s[64 + %t], g[%t]; {commit}; call \"cp.async.wait_group\", 1; %v = load s[{stage} + %t]"
        )
    };
    is(Free, 64, &staged(0));
    races(64, &staged(64), &[(3, 6)]);
}

#[test]
fn nothing_is_said_of_loaded_addresses_or_of_flags() {
    is(Undecided, 64, "%i = load g[%t]; store s[%i], %t; %v = load s[%t]");
    is(Undecided, 64, "%i = load g[0]; if %i > 0 { store s[%t], %t }; %v = load s[%i + 63 - %t]");
    is(
        Undecided,
        64,
        "%i = load g[0]; store s[%t], %t; if %i > 0 { barrier }; %v = load s[63 - %t]",
    );
    is(
        Undecided,
        64,
        "store s[%t], %t; call \"mbarrier.try_wait.shared.b64\"; %v = load s[63 - %t]",
    );
    let spin = "loop {; %f = load flag[0]; if %f != 0 { break }; }; fence.block; %v = load s[0]";
    is(
        Undecided,
        64,
        &format!(
            "if %t >= 32 {{; {spin}; }}; if %t == 0 {{; store s[0], 7; fence.block; store flag[0], 1; }}"
        ),
    );
    is(Free, 64, "%i = load g[%t]; store s[%t], %i; barrier; %v = load s[%i]");
}

#[test]
fn a_race_does_not_rest_on_the_value_taken_for_an_argument() {
    // The host may see to it that `n` is at most 16, or at least 64, or that `m` is set.
    is(Undecided, 64, "if %t < n { store s[%t], 1 }; store s[16 + %t], 2");
    is(Undecided, 64, "store s[16 + %t], %t; for %i in 0..n { %v = load s[%i] }");
    is(Undecided, 64, "store s[%t], %t; %v = load s[n % 512 + 1 + %t]");
    is(Undecided, 64, "store s[%t], %t; if %t == n - 1 { %v = load s[63] }");
    is(Undecided, 64, "if %t < n { store s[0], 1 }; %v = load s[0]");
    is(Undecided, 64, "store s[%t], %t; if m < 4 { barrier }; %v = load s[63 - %t]");
    races(64, "if %t < n { store s[%t], %t }; for %i in 0..m { %v = load s[%i] }", &[(1, 2)]);
    races(64, "if n == 2 {; store s[%t], %t; %v = load s[63 - %t]; }", &[(2, 3)]);
}

#[test]
fn a_branch_on_a_threads_data_is_reported_if_it_races_whoever_takes_it() {
    let test = |rest: &str| format!("%i = load g[%t]; %j = load g[%t + 64]; {rest}");
    races(64, &test("if %i > 0 { store s[%t], %t }; %v = load s[63 - %t]"), &[(3, 4)]);
    races(64, &test("store s[%t], %t; if %i > 0 { %v = load s[63 - %t] }"), &[(3, 4)]);
    // Each element is one thread's own, but no thread reads only its own.
    races(
        64,
        &test("store s[%t], %t; if %i > 0 {; for %k in 0..n { %v = load s[%k] }; }"),
        &[(3, 5)],
    );
    // The reader's own store of that value may not have happened.
    races(64, &test("if %i > 0 { store s[0], 1 }; %v = load s[0]"), &[(3, 4)]);
    for harmless in [
        // The data may pick one thread, or the first, or one of each warp, or keep the two apart, or end before element 2.
        "if %i > 0 { store s[0], %t }",
        "store s[%t + 1], 1; if %i > 0 { store s[%t], 0 }",
        "if %i > 0 { store s[%t / 32], 1 }; if %t % 32 == 0 { %v = load s[%t / 32] }",
        "if %i > 0 { store s[%t], %t }; if %j > 0 { %v = load s[63 - %t] }",
        "if %t == 0 { store s[2], 1 }; if %t > 0 {; for %k in 0..%i { %v = load s[%k] }; }",
        // The last thread to get there is after all the others.
        "store s[%t], %t; fence.block; %k = atomic.add flag[0], 1; if %k == 63 { %v = load s[63 - %t] }",
    ] {
        is(Undecided, 64, &test(harmless));
    }
    races(64, &test("if %t == 0 { store s[0], 0 }; if %i > n { atomic.add s[0], 1 }"), &[(3, 4)]);
    // The first eight elements have no other reader.
    let first_is_spared = "{ store s[%t], %t }; if %t < 56 { %v = load s[%t + 8] }";
    is(Undecided, 64, &test(&format!("if %i > 0 {first_is_spared}")));
    races(64, &test(&format!("if %i > %j {first_is_spared}")), &[(3, 4)]);
}

#[test]
fn a_value_that_the_whole_block_loads_is_like_an_open_argument() {
    let test = |rest: &str| format!("%a = load g[group_id.x]; %b = load g[group_id.x + 1]; {rest}");
    let refill = "store s[%t], %i; barrier; %v = load s[63 - %t]";
    races(64, &test(&format!("for %i in %a..%b {{; {refill}; }}")), &[(6, 4)]);
    races(64, &test(&format!("for %i in %b..%a {{; {refill}; }}")), &[(6, 4)]);
    races(64, &test("if %a != 3 { return }; store s[%t], %t; %v = load s[63 - %t]"), &[(4, 5)]);
    races(
        64,
        &test("if %t < %a { store s[%t], %t }; for %i in 0..%a { %v = load s[%i] }"),
        &[(3, 4)],
    );
    for harmless in [
        &format!("for %i in 0..%a {{; {refill}; if %i + 1 < %a {{ barrier }}; }}"),
        "if %a == 0 { store s[%t], %t }; if %a != 0 { %v = load s[63 - %t] }",
        "if %a > 0 { store s[%t], %t }; if %b > 0 { %v = load s[63 - %t] }",
        "store s[16 + %t], %t; for %i in 0..%b - %a { %v = load s[%i] }",
        "store s[16 + %t], %t; for %i in 0..%a - %b { %v = load s[%i] }",
        "if %a > 0 {; store s[%t], %t; for %i in %b..%a { barrier }; %v = load s[63 - %t]; }",
        // Each warp has its own.
        "%c = load g[%t / 32]; if %c > 0 { store s[%t % 32], %t }",
    ] {
        assert_eq!(races_on("sm_80", 64, &test(harmless)).0, [], "{harmless}");
    }
}

#[test]
fn a_shared_variable_is_not_taken_to_keep_its_value() {
    let once = "if %t == 0 { store flag[0], 1 }; barrier; for %i in 0..n {; %f = load flag[0]; if %f != 0 {; \
                store s[%t], %t; barrier; if %t == 0 { store flag[0], 0 }; barrier; %v = load s[63 - %t]; }; }";
    is(Undecided, 64, once);
    let twice = "if %t == 0 { store flag[0], n }; barrier; %a = load flag[0]; if %a == 1 {; barrier; \
                 %b = load flag[0]; if %t < %b {; store s[%t], %t; %v = load s[0]; }; }";
    is(Undecided, 64, twice);
}

#[test]
fn a_loop_is_taken_round_whatever_its_step() {
    let refill = "store s[%t], %t; barrier; %v = load s[63 - %t]";
    for range in ["group_id.x..n step group_count.x", "0..n step m", "0..n step 4096"] {
        races(64, &format!("for %i in {range} {{; {refill}; }}"), &[(4, 2)]);
        assert_eq!(
            races_on("sm_80", 64, &format!("for %i in {range} {{; {refill}; barrier; }}")).0,
            []
        );
    }
}

#[test]
fn a_loop_is_not_taken_past_the_room_that_its_host_leaves() {
    let parts = "for %i in %t..n step 256 {; store s[%i], %i; store s[500 + %i], 0; }";
    is(Undecided, 256, parts);
}

#[test]
fn a_loop_that_is_traced_by_the_iteration_is_taken_round_and_to_its_end() {
    // Neither `x` nor `d` has a closed form.
    let refill = "var x = %t; for %i in group_id.x..n step group_count.x {; store s[%t], %t; barrier; \
                  %v = load s[63 - %t]; x = x ^ x << 3; if x % 2 == 0 { store g[%t], %v }; }";
    races(64, refill, &[(5, 3)]);
    let stages = "var d = 1; loop {; barrier; store s[%t ^ d % 512], d; d = d ^ d << 1; if d > n * n { break }; }; \
                  %v = load s[%t]";
    races(1024, stages, &[(4, 8)]);
}

#[test]
fn a_test_of_data_must_be_able_to_pass_where_it_would_race() {
    // Only the first iteration has no barrier after the store.
    let first = |before: &str, test: &str, after: &str| {
        format!(
            "{before}; store s[%t], %t; for %i in 0..n {{; %a = load g[%i * 64 + %t]; %b = load g[%t]; \
             if {test} {{ %v = load s[63 - %t] }}; barrier; {after}; }}"
        )
    };
    races(64, &first("// nothing", "%a == 77", "// nothing"), &[(2, 6)]);
    for (before, test, after) in [
        ("// nothing", "%a < %i", "// nothing"),
        ("// nothing", "%a != %b", "// nothing"),
        ("// nothing", "(%a & (1 << %i) - 1) != 0", "// nothing"),
        ("var count = 0", "count > 0", "count = count + %a"),
    ] {
        is(Undecided, 64, &first(before, test, after));
    }
    is(
        Undecided,
        64,
        "%a = load g[0]; store s[%t], %t; for %i in 0..n {; %b = load g[%i]; \
                       if %a != %b { %v = load s[63 - %t] }; barrier; }",
    );
}

#[test]
fn shared_memory_holds_what_was_last_stored() {
    let after = |value: &str| {
        format!(
            "%a = load g[0]; if %t == 0 {{ store flag[0], {value} }}; barrier; store s[%t], %t; \
             %count = load flag[0]; if %t < %count {{ %v = load s[63 - %t] }}"
        )
    };
    is(Undecided, 64, &after("0"));
    races(64, &after("1"), &[(4, 6)]);
    races(64, &after("%a"), &[(4, 6)]);
    is(
        Undecided,
        64,
        "store s[64 + %t], 0; %dirty = load s[64 + %t]; store s[%t], %t; \
                       if %dirty != 0 { %v = load s[63 - %t] }",
    );
}

#[test]
fn an_argument_in_one_address_must_race_with_all_its_values() {
    let halving = "var d = n / 2; loop {; if d == 0 { break }; if %t < d {; %v = load s[%t + d]; store s[%t], %v; }; d = d / 2; }";
    races(128, halving, &[(6, 5)]);
    for harmless in [
        "store s[%t], %t; %v = load s[%t * (2 * n + 1) % 64]",
        "for %i in %t..1000 step 64 { store s[%i], %t }; %v = load s[n / 4 + 63 - %t]",
        "for %i in %t..4 * m step 64 { store s[%i], %t }; %v = load s[n / 4 + 63 - %t]",
    ] {
        is(Undecided, 64, harmless);
    }
}

#[test]
fn an_argument_that_data_is_compared_with_gets_a_value_that_can_match() {
    let body = "%a = load g[%t]; %b = load g[%t + 64]; if u32(%a > %b) == n { store s[%t], %t }; %v = load s[63 - %t]";
    let audit = audit(&parse(&kernel(64, body)).descriptor, Target::default());
    let race = audit.findings.iter().find_map(|it| it.race()).unwrap();
    assert_eq!(race.arguments, [(0.into(), 1)]);
}

#[test]
fn a_test_of_a_chased_pointer_is_followed_to_an_end() {
    let chase = "var p = 0; for %i in 0..3 {; %q = load g[p]; p = %q; }";
    let body = format!("{chase}; store s[%t], %t; if p > 0 {{ %v = load s[63 - %t] }}");
    races(64, &body, &[(6, 7)]);
}
