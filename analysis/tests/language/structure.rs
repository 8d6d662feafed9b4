//! Symbols, highlights, folds and selections.

use warpsight_analysis::{Document, Format, Settings, Symbol};
use warpsight_syntax::Span;

use crate::{Fixture, document, in_kernel};

#[track_caller]
fn check_symbols(text: &str, expected: &str) {
    fn show(symbol: &Symbol) -> String {
        let children = symbol.children.iter().map(|child| format!("  {}", show(child)));
        let line = format!("{} {} {}", symbol.kind, symbol.name, symbol.detail);
        format!("{}\n{}", line.trim_end(), String::from_iter(children))
    }
    assert_eq!(String::from_iter(document(text).symbols().iter().map(show)), expected);
}

#[test]
fn the_outline_nests() {
    check_symbols(
        &in_kernel("const H: f32 = 0.5\nloop { var ` ` = 1 }\nshared half: f16["),
        "\
constant N = 32
kernel k workgroup(32)
  parameter n u32
  buffer src global f32[] read
  buffer dst global f32[] write
  buffer tile shared f32[32][32]
  variable sum f32
  constant H f32 = 0.5
  variable ` ` u32
  buffer half
",
    );
    check_symbols("kernel {\n  param n: u8\n}", "kernel unnamed kernel\n  parameter n u8\n");
}

/// Each token of `body` is followed by its kind, and `!` if it defines, `=` if it
/// is read-only and `*` if it is built in.
#[track_caller]
fn check_highlights(body: &str, expected: &str) {
    let Fixture { document, cursor, text } = Fixture::new(&in_kernel(&format!("${body}")));
    let shown = document.highlights(Span::new(cursor, cursor + body.len())).into_iter().map(|it| {
        let marks = [(it.is_definition, "!"), (it.is_read_only, "="), (it.is_built_in, "*")];
        let marks = String::from_iter(marks.iter().filter(|it| it.0).map(|it| it.1));
        format!("{}:{}{marks}", &text[it.span.range()], <&str>::from(it.kind))
    });
    assert_eq!(Vec::from_iter(shown).join(" "), expected);
}

#[test]
fn highlights_follow_meaning() {
    check_highlights(
        "%v = load.f32 src[%t%N]",
        "%v:variable!= load:keyword f32:type src:property= %t:variable= %:operator N:enumMember=",
    );
    check_highlights(
        "var if = abs(lane_id) // c",
        "var:keyword if:variable! abs:function* lane_id:variable=* // c:comment",
    );
    check_highlights(
        "store.v2 dst[n, what 1",
        "store:keyword v2:modifier dst:property n:parameter= 1:number",
    );
}

#[test]
fn blocks_and_comments_fold() {
    let text = "// a\n// b\n\n// c\nkernel k workgroup(1) {\n  if true {\n    return\n  } else if false {\n  } else {\n    loop { }\n  }\n}";
    let line = |offset: usize| text[..offset].matches('\n').count();
    let folds =
        document(text).folds().into_iter().map(|it| (line(it.span.start), line(it.span.end)));
    assert_eq!(Vec::from_iter(folds), [(0, 1), (4, 10), (5, 6), (8, 9)]);
}

#[test]
fn a_selection_grows_outwards() {
    let Fixture { document, cursor, text } =
        Fixture::new("kernel k workgroup(1) { loop { %v = load s[1 + $%t * 2] } }");
    let spans = Vec::from_iter(document.selection(cursor).iter().map(|it| &text[it.range()]));
    let statement = "%v = load s[1 + %t * 2]";
    assert_eq!(
        spans[..6],
        ["%t", "%t * 2", "1 + %t * 2", &statement[10..], &statement[5..], statement]
    );
    assert_eq!(spans[6..], [&text[29..56], &text[24..56], &text[22..], &text]);
}

#[test]
fn a_descriptor_has_no_language_features() {
    let document = Document::new(Format::VyreJson, "{\n\"a\":1\n}", Settings::default());
    assert!(document.completions(1).is_empty() && document.folds().is_empty());
    assert!(document.formatted().is_empty() && document.rename(3, "b").is_err());
}
