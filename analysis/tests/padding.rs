//! The quick fix that pads rows: what it writes, when it declines, and that it keeps the results.

mod support;

use support::generator::{self, Options};
use support::oracle::{self, Hardware};
use support::{parse, run_on_noise};
use warpsight_analysis::reference::Launch;
use warpsight_analysis::{Document, Format, Settings};
use warpsight_syntax::Span;

/// Each fix's title, and the text after it.
fn fixes(text: &str) -> Vec<(String, String)> {
    let fixes =
        Document::new(Format::Kir, text, Settings::default()).fixes(Span::new(0, text.len()));
    let applied = fixes.into_iter().map(|(fix, _)| {
        let mut fixed = text.to_owned();
        fix.edits.iter().rev().for_each(|edit| fixed.replace_range(edit.span.range(), &edit.text));
        (fix.title, fixed)
    });
    applied.collect()
}

/// The title and the new shape, for a `tile` of this `shape` in a kernel with this `body`.
fn pad(shape: &str, body: &str) -> Option<(String, String)> {
    let text = format!(
        "const N = 32\nkernel k workgroup(32) {{\nparam n: u32 = 4\nglobal g: u32[]\nshared tile: {shape}\n%t = local_id.x\n{body}\n}}"
    );
    let mut document = Document::new(Format::Kir, &text, Settings::default());
    assert!(
        document.diagnostics().iter().any(|it| it.code == "bank-conflict"),
        "no conflict in\n{text}"
    );
    let (title, fixed) = fixes(&text).pop()?;
    Some((title, fixed.lines().nth(4)?.strip_prefix("shared tile: ")?.to_owned()))
}

const COLUMN: &str = "%v = load tile[%t][0]";

#[test]
fn the_edit_is_the_one_a_person_would_make() {
    let shapes = [
        ("f32[32][32]", "f32[32][33]"),
        ("f32[N][N]", "f32[N][N + 1]"),
        ("f32[N][N + 2]", "f32[N][N + 3]"),
        ("f32[N][N * 2]", "f32[N][N * 2 + 1]"),
        ("f32[N][1 << 5]", "f32[N][(1 << 5) + 1]"),
        ("f16[N][64]", "f16[N][66]"),
    ];
    for (before, after) in shapes {
        assert_eq!(pad(before, COLUMN).unwrap().1, after);
    }
}

#[test]
fn wide_accesses_stay_aligned() {
    let (title, _) = pad("f32[32][32]", "%a, %b, %c, %d = load.v4 tile[%t][4]").unwrap();
    assert_eq!(title, "Pad rows of `tile` to 36 (8-way -> conflict-free, +512 B)");
}

#[test]
fn the_title_says_what_remains() {
    let (title, _) =
        pad("f32[16][16]", "store tile[%t / 16][%t % 16], 1\n%v = load tile[%t % 16][%t / 16]")
            .unwrap();
    assert_eq!(title, "Pad rows of `tile` to 18 (8-way -> 2-way, +128 B)");
}

#[test]
fn a_column_that_is_bounded_may_be_data() {
    for column in [
        "%v = load tile[0][%i & 31]",
        "if %i < 32 {\n%v = load tile[0][%i]\n}",
        "%v = load tile[%i][n % 32]",
    ] {
        assert!(
            pad("f32[32][32]", &format!("%i = load g[%t]\n{column}\n%w = load tile[%t][0]"))
                .is_some(),
            "{column}"
        );
    }
}

#[test]
fn it_declines_where_padding_could_change_the_results() {
    let unsafe_lines = [
        "store tile[0][%t + 1], 1",
        "store tile[1][%t - 1], 1",
        "store tile[0][n], 1",
        "store tile[0][group_id.x], 1",
        "store.v2 tile[0][31], 1, 2",
        "%i = load g[%t]\nstore tile[0][%i], 1",
        "store g[%t], len(tile)",
        "async_load \"all\", tile, g, 0, 4096",
        "store tile[0][",
    ];
    for line in unsafe_lines {
        assert_eq!(pad("f32[32][32]", &format!("{line}\n{COLUMN}")), None, "{line}");
    }
    assert_eq!(pad("f32[][32]", COLUMN), None);
    assert_eq!(pad("f32[32][32] clamped", COLUMN), None);
}

#[test]
fn it_declines_where_padding_does_not_help_or_fit() {
    assert_eq!(pad("f32[2][64]", "%v = load tile[0][%t * 2]"), None);
    assert_eq!(pad("f32[1024]", "%v = load tile[%t * 32]"), None);
    assert_eq!(pad("f32[384][32]", COLUMN), None);
}

#[test]
fn random_kernels_keep_their_results_and_take_fewer_wavefronts() {
    let mut checked = 0;
    for seed in 0..400 {
        let text = generator::kernel(seed, Options { outputs: true, ..Options::default() });
        for (title, fixed) in fixes(&text) {
            let [before, after] = [&text, &fixed].map(|text| {
                let kernel = parse(text).descriptor;
                let (trace, memory) = run_on_noise(&kernel, &Launch::default());
                let counts =
                    oracle::count(&kernel, &trace, Hardware::Nvidia).accesses.into_values();
                (memory.changes(), counts.map(|it| it.total_cost).sum::<u64>())
            });
            assert!(before.0 == after.0, "seed {seed}: `{title}` changes the results of\n{text}");
            assert!(after.1 < before.1, "seed {seed}: `{title}` does not help\n{text}");
            checked += 1;
        }
    }
    assert!(checked >= 10, "only {checked} fixes were offered");
}
