//! What an editor shows of a race, and the fix that it offers.

use warpsight_analysis::reference::{self, Launch, Memory};
use warpsight_analysis::{Document, Fix, FixKind, Format, Picture, Settings};
use warpsight_syntax::Span;

use crate::support::{apply, generator, parse, seeds};

fn document(text: &str) -> Document {
    Document::new(Format::Kir, text, Settings::default())
}

fn kernel(body: &str) -> String {
    format!(
        "kernel k workgroup(64) {{\n  param n: u32 = 4\n  global g: u32[] read\n  shared s: u32[64]\n  %t = local_id.x\n{body}}}\n"
    )
}

fn fixes(text: &str) -> Vec<Fix> {
    let all = document(text).fixes(Span::new(0, text.len())).into_iter().map(|it| it.0);
    all.filter(|it| it.kind == FixKind::Barrier).collect()
}

/// `body` has the lines that the fix adds, each after a `+`.
#[track_caller]
fn mends(body: &str, title: &str) {
    let without: String = body.split_inclusive('\n').filter(|it| !it.starts_with('+')).collect();
    let text = kernel(&without);
    let fix = fixes(&text).into_iter().next().expect("a fix");
    assert_eq!(
        (apply(&text, &fix.edits), &*fix.title),
        (kernel(&body.replace("\n+", "\n")), title)
    );
}

#[test]
fn the_fix_goes_where_every_thread_reaches_it() {
    mends(
        "  store s[%t], %t\n+  barrier\n  // The first warp sums.\n  if %t < 32 {\n    %v = load s[%t + 32]\n  }\n",
        "Insert `barrier` before the load (races: 1 -> 0)",
    );
    mends(
        "  for %i in 0..n {\n    store s[%t], %i\n    barrier\n    %v = load s[63 - %t]\n+    barrier\n  }\n",
        "Insert `barrier` at the end of the loop (races: 1 -> 0)",
    );
    mends(
        "  if %t < 32 {\n    store s[%t], %t\n+    barrier.warp\n    %v = load s[%t ^ 1]\n  }\n",
        "Insert `barrier.warp` before the load (races: 1 -> 0)",
    );
    mends(
        "  copy s[%t], g[%t]\n+  async_wait \"copies\"\n+  barrier\n  %v = load s[63 - %t]\n",
        "Insert `async_wait` and `barrier` before the load (races: 1 -> 0)",
    );
}

#[test]
fn there_is_no_fix_that_some_launch_could_hang_on() {
    for body in [
        "  if %t < 48 {\n    store s[%t], %t\n    %v = load s[47 - %t]\n  }\n",
        // Every thread passes with the value that is declared, but not with every other.
        "  if %t < n * 16 {\n    store s[%t], %t\n    %v = load s[63 - %t]\n  }\n",
        "  if %t >= 48 { return }\n  store s[%t], %t\n  %v = load s[47 - %t]\n",
    ] {
        let text = kernel(body);
        assert_eq!(fixes(&text), []);
        let hover = document(&text).hover(text.find("load s").unwrap()).unwrap();
        let reason =
            "no quick fix: not every thread is sure to reach a barrier between the two accesses";
        assert_eq!(hover.sections[0].1.last().unwrap(), reason);
    }
}

#[test]
fn a_barrier_goes_in_a_loop_only_if_its_loaded_bound_is_the_whole_blocks() {
    let body = |bound: &str| {
        format!(
            "  %end = load g[{bound}]\n  for %i in 0..%end {{\n    store s[%t], %i\n    barrier\n    %v = load s[63 - %t]\n  }}\n"
        )
    };
    let text = kernel(&body("group_id.x"));
    let [race] = &document(&text).diagnostics()[..] else { panic!("{text}") };
    let is_taken = |it: &&(_, String)| it.1 == "in that launch, this load gives 1024";
    let (load, _) = race.related.iter().find(is_taken).unwrap();
    assert_eq!(&text[load.range()], "load g[group_id.x]");
    assert_eq!(fixes(&text).len(), 1);
    for body in [body("%t / 32"), body("group_id.x") + "  store g[%t], 0\n"] {
        assert_eq!(fixes(&kernel(&body)), [], "{body}");
    }
}

#[test]
fn a_fix_removes_races_from_the_reference_and_adds_none() {
    let seen = |text: &str| {
        let kernel = parse(text).descriptor;
        let memory =
            &mut Memory::filled(&kernel, 1 << 10, |_, offset| generator::scramble(offset) as u8);
        reference::races(&kernel, &Launch::default(), memory).expect(text).len()
    };
    let mut tried = 0;
    for text in seeds(60).map(generator::racing) {
        for fix in fixes(&text).into_iter().take(2) {
            assert!(seen(&apply(&text, &fix.edits)) < seen(&text), "{fix:?} in\n{text}");
            tried += 1;
        }
    }
    assert!(tried > 20, "{tried}");
}

#[test]
fn both_ends_show_the_race() {
    let text = kernel("  %v = load g[%t]\n  store s[%t], %v\n  %w = load s[63 - %t]\n");
    let mut document = document(&text);
    // No `async-copy` is suggested for the store.
    let [race] = &document.diagnostics()[..] else { panic!("{:?}", document.diagnostics()) };
    assert_eq!(
        race.message,
        "data race: this load from `s` has no barrier after another warp's store"
    );
    let (other, note) = race.related.last().unwrap();
    assert_eq!((&text[other.range()], &**note), ("store s[%t]", "the store that it races with"));
    for end in [race.span, *other] {
        let hover = document.hover(end.start).unwrap();
        assert_eq!(hover.sections[0].0, "data race: nothing orders the store and the load");
        assert_eq!(
            hover.sections[0].1,
            [
                "in warp 0 of block 0: thread 0 writes `s[0]`",
                "in warp 1 of block 0: thread 63 reads `s[0]`",
                "quick fix: Insert `barrier` before the load (races: 1 -> 0)"
            ]
        );
        let Some(Picture::Meeting(picture)) = &hover.pictures[0] else { panic!() };
        assert_eq!(picture.threads, [(0, 0, "writes"), (1, 31, "reads")]);
    }
}

#[test]
fn a_comment_on_either_end_allows_it_and_an_error_hides_it() {
    const ALLOW: &str = " // warpsight: allow(data-race)";
    for (first, second, count) in
        [("", "", 1), (ALLOW, "", 0), ("", ALLOW, 0), ("\n  barier", "", 0)]
    {
        let text = kernel(&format!("  store s[%t], %t{first}\n  %v = load s[63 - %t]{second}\n"));
        assert_eq!(
            document(&text).diagnostics().iter().filter(|it| it.code == "data-race").count(),
            count
        );
    }
}
