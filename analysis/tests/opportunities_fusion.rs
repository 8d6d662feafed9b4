//! The quick fix that fuses accesses: its text, its refusals, and that it keeps the results.

mod support;

use support::fixing::{advice, behaviour, fix_all, offered, open};
use support::generator::{self, Options, scramble};
use warpsight_analysis::FixKind;
use warpsight_syntax::Span;

fn kernel(buffer: &str, body: &str) -> String {
    let body = body.replace("; ", "\n  ");
    format!(
        "kernel k workgroup(32) grid(2) {{\n  param n: u32 multiple_of 4 = 8\n  param m: u32 = 8\n  {buffer}\n  \
        global out: f32[64]\n  %g = global_id.x\n  {body}\n}}\n"
    )
}

const PLAIN: &str = "global p: f32[]";

#[track_caller]
fn assert_same_behaviour(text: &str, fixed: &str, length: u64, parameters: &[(&str, u64)]) {
    let [before, after] = [text, fixed].map(|it| behaviour(it, length, parameters));
    let is_same = after.results == before.results && after.faults.is_subset(&before.faults);
    assert!(is_same, "{:?} with {parameters:?} in\n{fixed}\nfrom\n{text}", after.faults);
}

#[track_caller]
fn check(buffer: &str, before: &str, after: &str) {
    for newline in ["\n", "\r\n"] {
        let [text, expected] = [before, after].map(|it| kernel(buffer, it).replace('\n', newline));
        let fixes: Vec<String> =
            offered(&text, FixKind::Fusion).into_iter().map(|it| it.1).collect();
        assert_eq!(fixes, [expected]);
        assert_same_behaviour(&text, &fixes[0], 1023, &[("n", 12)]);
    }
}

#[test]
fn loads_become_one_at_the_first() {
    check(
        PLAIN,
        "%y = load p[%g * n + 1] // up; %d = %y * 2.0; %x = load p[%g * n] // across; store out[%g], %x - %d",
        "// across; %x, %y = load.v2 p[%g * n] // up; %d = %y * 2.0; store out[%g], %x - %d",
    );
    check(
        "global p: u8[]",
        "%x = load.f32 p[u64(%g) * 8]; %y = load.f32 p[u64(%g) * 8 + 4]; store out[%g], %x - %y",
        "%x, %y = load.v2.f32 p[u64(%g) * 8]; store out[%g], %x - %y",
    );
}

#[test]
fn an_index_that_is_not_yet_at_hand_is_counted_back() {
    check(
        PLAIN,
        "%j = %g * 2 + 1; %y = load p[%j]; %i = %g * 2; %x = load p[%i]; store out[%g], %x - %y",
        "%j = %g * 2 + 1; %x, %y = load.v2 p[%j - 1]; %i = %g * 2; store out[%g], %x - %y",
    );
    check(
        PLAIN,
        "var i = %g * 2; store p[i], 1.0; i = i + 1; store p[i], 2.0",
        "var i = %g * 2; i = i + 1; store.v2 p[i - 1], 1.0, 2.0",
    );
}

#[test]
fn stores_become_one_at_the_last_and_keep_their_values() {
    check(
        "global p: f32[64][4]",
        "store p[%g][3], 4; store p[%g][0], 1; %v = f32(%g); store p[%g][1], %v; store p[%g][2], -%v",
        "%v = f32(%g); store.v4 p[%g][0], 1, %v, -%v, 4",
    );
    check(
        PLAIN,
        "var sum = f32(%g); store p[%g * 2], sum + 1.0; sum = sum * 3.0; store p[%g * 2 + 1], sum",
        "var sum = f32(%g); %p_part = sum + 1.0; sum = sum * 3.0; store.v2 p[%g * 2], %p_part, sum",
    );
}

#[test]
fn a_clamped_buffer_is_fused_only_within_its_end() {
    let (pair, fused) = ("store p[%g * 2 + 1], 1; store p[%g * 2], 2", "store.v2 p[%g * 2], 2, 1");
    check("global p: f32[128] clamped", pair, fused);
    let guarded = |body| format!("if %g * 2 + 1 < len(p) {{; {body}; }}");
    check("global p: f32[] clamped", &guarded(pair), &guarded(fused));
    for buffer in ["global p: f32[127] clamped", "global p: f32[] clamped"] {
        let text = kernel(buffer, pair);
        assert_eq!(offered(&text, FixKind::Fusion), []);
        assert!(open(&text).diagnostics().iter().any(|it| it.code == "vector-store-fusion"));
    }
}

#[test]
fn a_declared_value_proves_no_alignment() {
    let text = kernel(PLAIN, "%x = load p[m]; %y = load p[m + 1]");
    assert_eq!(offered(&text, FixKind::Fusion), []);
    let refusal = "no quick fix: a vector access must be known to be aligned to 8 bytes";
    assert_eq!(advice(&text, "load p"), refusal);
    let text = kernel("global p: f32[] align 4", "%x = load p[0]; %y = load p[1]");
    assert_eq!(offered(&text, FixKind::Fusion), []);
}

#[test]
fn it_is_offered_at_each_access_and_is_not_applied_unasked() {
    let text = kernel(PLAIN, "%x = load p[0]; %y = load p[1]");
    let titles = |place: &str| -> Vec<String> {
        let at = text.find(place).unwrap();
        let fixes = open(&text).fixes(Span::new(at, at)).into_iter().map(|it| it.0);
        fixes.filter(|it| it.kind == FixKind::Fusion).map(|it| it.title).collect()
    };
    assert_eq!(titles("p[0]"), ["Fuse 2 loads of `p` into one `load.v2`"]);
    assert_eq!(titles("p[1]"), titles("p[0]"));
    assert_eq!(titles("global p"), [""; 0]);
    assert_eq!(fix_all(&text, &[FixKind::Layout, FixKind::Promotion]), text);
}

/// Accesses near one another, in any order and spelling, among statements that may keep them apart.
fn neighbours(seed: u64) -> String {
    let draws = std::cell::Cell::new(scramble(seed));
    let below =
        |limit: usize| scramble(draws.replace(draws.get().wrapping_add(1))) as usize % limit;
    let pick = |choices: &'static str| {
        choices.split(" or ").nth(below(choices.split(" or ").count())).unwrap()
    };
    let buffer = pick(
        "global p: f32[] or global p: f32[] clamped or global p: f32[255] clamped or global p: f32[] align 8",
    );
    let base = pick(
        "%g * 4 or %g * 8 + 2 or %g * n or %g * m or %g * 4 + m * 2 or i or i * 2 or (%g * 8 ^ n) or %g * 8 % 508 \
        or (%g * 6 & ~3) or min(%g * 4, n * 20) or %g * 4 - 4 or %g * 16 >> 1 or u32(u8(%g * 4 + 250))",
    );
    let (form, verb) =
        (pick("B + K or K + B or (B) | K or (B) ^ K or u64(B + K) or i32(B) + K"), below(2));
    let mut body = String::from("var i = %g * 4; var sum = 1.0; for %round in 0..2 {");
    let (first, step) = (below(4), 1 + 2 * below(2));
    for line in 0..2 + below(5) {
        let offset = (first + line * step) % 4;
        let index = form.replace('B', &format!("({base})")).replace('K', &offset.to_string());
        body += &match if below(10) == 0 { 1 - verb } else { verb } {
            0 => format!("; %v{line} = load p[{index}]; sum = sum * 0.5 + %v{line}"),
            _ => format!("; store p[{index}], sum + {line}.0"),
        };
        if below(3) == 0 {
            body += "; ";
            body += pick(
                "sum = sum + 2.0 or i = i + 4 or i = i + 1 or store out[%g], sum or barrier or if m == 5 { i = i * 3 }",
            );
        }
    }
    kernel(buffer, &format!("{body}; }}; store out[%g], sum"))
}

#[test]
fn random_neighbours_keep_their_results_for_any_parameters() {
    let mut checked = 0;
    for text in support::seeds(400).map(neighbours) {
        for (_, fixed) in offered(&text, FixKind::Fusion) {
            for parameters in [[("n", 8), ("m", 8)], [("n", 12), ("m", 5)]] {
                let length = if text.contains("clamped") { 201 } else { 1 << 20 };
                // What happens outside a buffer is undefined.
                if !behaviour(&text, length, &parameters).faults.contains("out of range") {
                    assert_same_behaviour(&text, &fixed, length, &parameters);
                    checked += 1;
                }
            }
        }
    }
    assert!(checked >= 100, "only {checked} fixes were checked");
}

/// Each plain load of a random kernel gets a neighbour, at an index that may or may not be aligned.
fn with_neighbours(text: &str) -> String {
    let lines = text.lines().map(|line| {
        let load = line.trim().split_once(" = load ").filter(|(_, place)| place.ends_with(']'));
        match load
            .and_then(|(name, place)| Some((name, place.strip_suffix(']')?.rsplit_once('[')?)))
        {
            Some((name, (row, column))) => {
                format!("{line}\n{name}_next = load {row}[({column}) + 1]\n")
            }
            None => format!("{line}\n"),
        }
    });
    lines.collect()
}

#[test]
fn what_is_fused_in_random_kernels_is_aligned() {
    let mut checked = 0;
    for seed in support::seeds(150) {
        let text = with_neighbours(&generator::kernel(
            seed,
            Options { outputs: true, ..Options::default() },
        ));
        for (_, fixed) in offered(&text, FixKind::Fusion).into_iter().take(2) {
            assert_same_behaviour(&text, &fixed, 1 << 31, &[]);
            checked += 1;
        }
    }
    assert!(checked >= 10, "only {checked} fixes were checked");
}

#[test]
fn a_name_that_is_hidden_on_the_way_keeps_its_meaning() {
    for (constant, body) in [
        ("2.0", "store p[%g * 2], Z; var Z = 5.0; store p[%g * 2 + 1], Z"),
        (
            "2",
            "if %g < 99 {; %b = load p[%g * 2 + 1]; const Z = 0; %a = load p[%g * 2 + Z]; store out[%g], %a - %b; }",
        ),
    ] {
        let text = format!("const Z = {constant}\n{}", kernel(PLAIN, body));
        let [(_, fixed)] = &offered(&text, FixKind::Fusion)[..] else { panic!("{text}") };
        assert_same_behaviour(&text, fixed, 1023, &[]);
    }
}

#[test]
fn a_comment_above_a_line_that_goes_moves_with_it() {
    check(
        PLAIN,
        "%x = load p[%g * 2]; // warpsight: allow(uncoalesced); %y = load p[%g * 2 + 1]; store out[%g], %x - %y",
        "// warpsight: allow(uncoalesced); %x, %y = load.v2 p[%g * 2]; store out[%g], %x - %y",
    );
}
