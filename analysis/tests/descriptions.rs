//! What hovers, inlay hints and lenses say about values, buffers and kernels.

use warpsight_analysis::{Description, Document, Format, Picture, Settings};
use warpsight_syntax::Span;

fn open(text: &str) -> Document {
    Document::new(Format::Kir, text, Settings::default())
}

fn in_kernel(header: &str, body: &str) -> String {
    format!("kernel k {header} {{\n{body}\n}}\n")
}

/// `$` is the cursor.
#[track_caller]
fn describe(text: &str) -> Description {
    open(&text.replace('$', "")).describe(text.find('$').unwrap()).unwrap()
}

#[track_caller]
fn check(header: &str, body: &str, expected: &[&str]) {
    let description = describe(&in_kernel(header, body));
    let places = description.places.into_iter().map(|(_, text)| text);
    let lines: Vec<_> =
        [description.signature].into_iter().chain(description.facts).chain(places).collect();
    assert_eq!(lines, expected);
}

const VARIES: &str = "not uniform: it differs between lanes";
const UNIFORM: &str = "uniform: the same in every lane";

#[test]
fn a_value_has_its_type_and_lanes_even_if_nothing_uses_it() {
    let lanes = "in warp 0 of block 0, lanes 0-31: `0, 32, 64, ... 992`";
    check("workgroup(64)", "$%i = local_id.x * 32", &["%i: u32", VARIES, lanes]);
    check("workgroup(64)", "%i = local_id.x * 32\n%j = $%i + 1", &["%i: u32", VARIES, lanes]);
}

#[test]
fn lanes_are_listed_in_runs() {
    for (value, lanes) in [
        ("local_id.y", "0 (16 lanes), 1 (16 lanes)"),
        ("local_id.x", "0, 1, 2, ... 15, 0, 1, 2, ... 15"),
        ("3 - i32(lane_id)", "3, 2, 1, ... -28"),
        ("lane_id < 3", "true (3 lanes), false (29 lanes)"),
        ("f32(min(lane_id, 2)) * 0.1", "0.0, 0.1, 0.2 (30 lanes)"),
    ] {
        let facts = describe(&in_kernel("workgroup(16, 2)", &format!("$%v = {value}"))).facts;
        assert_eq!(facts, [VARIES, &format!("in warp 0 of block 0, lanes 0-31: `{lanes}`")]);
    }
}

#[test]
fn uniform_values_say_how_far_they_are() {
    let first = "in warp 0 of block 0, lanes 0-31: `0`";
    check("workgroup(64)", "$%v = local_id.x / 64 + 7", &["%v: u32", "uniform: `7` in every lane"]);
    check(
        "workgroup(64)",
        "$%v = local_id.x / 32",
        &["%v: u32", "uniform within each warp", first],
    );
    check("workgroup(64)", "$%v = group_id.x * 64", &["%v: u32", UNIFORM, first]);
}

#[test]
fn a_value_that_differs_only_later_is_shown_there() {
    let lanes = "in warp 1 of block 1, lanes 0-31: `true (4 lanes), false (28 lanes)`";
    check(
        "workgroup(64) grid(2)",
        "$%inside = global_id.x < 100",
        &["%inside: bool", VARIES, lanes],
    );
}

#[test]
fn only_the_active_lanes_are_shown() {
    let lanes = "in warp 0 of block 0, lanes 4-7: `8, 10, 12, 14`";
    check("workgroup(8)", "if lane_id > 3 {\n$%v = lane_id * 2\n}", &["%v: u32", VARIES, lanes]);
    check(
        "workgroup(8)",
        "if lane_id > 8 {\n$%v = lane_id\n}",
        &["%v: u32", "unreachable: no lane gets here"],
    );
}

#[test]
fn counters_and_variables_have_lanes() {
    let lanes = "in warp 0 of block 0, iteration 0, lanes 0-31: `0, 1, 2, ... 31`";
    check("workgroup(32)", "for $%i in lane_id..4096 step 32 {\n}", &["%i: u32", VARIES, lanes]);
    let lanes = "in warp 0 of block 0, lanes 0-31: `1, 2, 3, ... 32`";
    check("workgroup(32)", "var a = lane_id\na = a + 1\n%v = $a", &["var a: u32", VARIES, lanes]);
    check("workgroup(32)", "var a = lane_id\n$a = a + 1", &["var a: u32", VARIES, lanes]);
}

#[test]
fn data_and_assumptions_are_named() {
    let data = "depends on data loaded from `b`";
    check(
        "workgroup(32)",
        "global b: f32[]\n$%v = load b[lane_id]",
        &["%v: f32", "may differ between lanes", data],
    );
    check(
        "workgroup(32)",
        "global b: f32[]\n$%v = load b[local_id.x / 32]",
        &["%v: f32", "uniform within each warp", data],
    );
    let facts = describe(&in_kernel("workgroup(32)", "param n: u32\n$%v = lane_id * n")).facts;
    assert!(facts[1].ends_with("`0, 1024, 2048, ... 31744`"), "{facts:?}");
    assert!(facts[2].starts_with("assumes that `n` is 1024"), "{facts:?}");
}

#[test]
fn a_word_has_its_documentation_and_an_operator_its_lanes() {
    let barrier = describe(&in_kernel("workgroup(32)", "$barrier"));
    assert!(barrier.documentation.is_some() && barrier.facts.is_empty());
    let shift = describe(&in_kernel("workgroup(4)", "%v = (lane_id <$< 3) + 1"));
    assert_eq!(shift.facts[1], "in warp 0 of block 0, lanes 0-3: `0, 8, 16, 24`");
    assert_eq!(describe("const N = 4 * 8\nconst M = $N\n").signature, "const N = 32");
}

#[test]
fn a_buffer_has_its_bytes_occupancy_and_accesses() {
    let body = "shared $t: f32[256][32]\nstore t[0][lane_id], 1.0\n%v = load t[lane_id][0]";
    let expected = [
        "shared t: f32[256][32]",
        "32768 bytes: 8192 elements of 4 bytes, in rows of 128 bytes",
        "the kernel takes 32 KiB of shared memory, of 163 KiB on sm_80",
        "occupancy, registers aside: 4 blocks on a multiprocessor, and 8 without this buffer",
        "races: none, for any data and any open argument",
        "store, conflict-free: 1 wavefront",
        "load, 32-way bank conflict: 32 wavefronts, ideal 1",
    ];
    check("workgroup(256)", body, &expected);
    let expected =
        ["global g: u8[]", "sized at run time: elements of 1 byte", "it is never accessed"];
    check("workgroup(32)", "global $g: u8[]", &expected);
}

#[test]
fn accesses_and_kernels_have_labels() {
    let body = "shared t: f32[32][32]\nglobal g: f32[]\nparam n: u32\n\
        %a = load t[lane_id][0]\n%b = load t[0][0]\n%c = load g[lane_id]\n%d = load g[lane_id * n]\n\
        %e = load g[u32(%c)]\nbarrier\ncopy t[0][lane_id], g[lane_id]";
    let mut document = open(&in_kernel("workgroup(32)", body));
    let labels = document.cost_labels(Span::new(0, usize::MAX));
    let expected = [
        "32-way",
        "broadcast",
        "4 sectors",
        "32 sectors, ideal 4 (assumed)",
        "cost unknown",
        "conflict-free (assumed) ← 4 sectors (assumed)",
    ];
    assert_eq!(labels.iter().map(|it| &it.text).collect::<Vec<_>>(), expected);
    assert_eq!(document.cost_labels(labels[1].span), [labels[1].clone()]);
    assert_eq!(
        document.kernel_labels()[0].text,
        "waste 8.00 · 1 bank conflict · 1 of unknown cost · 4 KiB shared · sm_80"
    );
}

fn picture(declaration: &str, access: &str) -> Picture {
    let text = in_kernel("workgroup(32)", &format!("{declaration}\n{access}"));
    let hover = open(&text).hover(text.find("load").unwrap()).unwrap();
    hover.pictures[0].clone().unwrap()
}

#[test]
fn a_wide_access_is_drawn_by_its_costliest_phase() {
    let access = "%a, %b = load.v2 t[select(lane_id < 16, lane_id * 2, lane_id * 4)]";
    let Picture::Banks(picture) = picture("shared t: f32[128]", access) else { panic!() };
    assert_eq!(picture.caption.unwrap(), "served in 2 phases; the costliest has lanes 16-31");
    let banks = picture.banks.iter().map(|bank| (bank.depth, &bank.lanes[..]));
    let expected: [(u32, &[u8]); 5] =
        [(2, &[16, 24]), (2, &[16, 24]), (0, &[]), (0, &[]), (2, &[17, 25])];
    assert_eq!(banks.take(5).collect::<Vec<_>>(), expected);
}

#[test]
fn sectors_are_drawn_with_the_bytes_that_they_waste() {
    let Picture::Sectors(picture) = picture("global g: f32[]", "%v = load g[lane_id + 1]") else {
        panic!()
    };
    assert_eq!(picture.used_and_wasted(), (128, 32));
    let last = picture.sectors.last().unwrap();
    assert_eq!((last.address, &last.lanes[..]), (128, &[(31, 0)][..]));
    assert_eq!(last.used.iter().position(|used| !used), Some(4));
}
