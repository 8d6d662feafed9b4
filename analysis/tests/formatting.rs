//! The formatter, on examples and on all the text that can be found or made.

mod support;

use std::path::Path;

use support::generator::{self, Options, scramble};
use support::{apply, seeds};
use warpsight_analysis::{Document, Format, Settings};
use warpsight_syntax::Span;
use warpsight_syntax::kir::SourceFile;

const EVERY_FORM: &str = include_str!("../../syntax/tests/fixtures/every_form.kir");

fn format(text: &str) -> String {
    let edits = Document::new(Format::Kir, text, Settings::default()).formatted();
    assert!(edits.windows(2).all(|pair| pair[0].span.end < pair[1].span.start), "{edits:?}");
    apply(text, &edits)
}

/// Formats `text`, and requires that only its looks change, once.
#[track_caller]
fn format_safely(text: &str) -> String {
    let formatted = format(text);
    assert_eq!(format(&formatted), formatted, "from:\n{text}");
    assert!(meaning(text) == meaning(&formatted), "{text}\nbecame\n{formatted}");
    formatted
}

fn meaning(text: &str) -> impl PartialEq + use<> {
    let file = SourceFile::new(text);
    let squeezed = |span: Span| text[span.range()].replace([' ', '\t', '\r', '\n', '\u{feff}'], "");
    let lines = text.split(['\r', '\n']);
    (
        squeezed(Span::new(0, text.len())),
        Vec::from_iter(
            lines.filter_map(|it| Some(it.split_once("// note")?.1.trim_end().to_owned())),
        ),
        Vec::from_iter(file.kernels().map(|(_, it)| (it.descriptor.clone(), it.has_errors))),
        Vec::from_iter(
            file.problems()
                .into_iter()
                .map(|it| (it.message, squeezed(Span::new(0, it.span.end)).len())),
        ),
        Vec::from_iter(file.allowances().into_iter().map(|it| (it.code, squeezed(it.line)))),
    )
}

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(format_safely(text), expected);
}

/// Both are the lines of a kernel's body, without its indentation.
#[track_caller]
fn check_body(body: &str, expected: &str) {
    let indent = |line: &str| if line.is_empty() { "\n".into() } else { format!("  {line}\n") };
    let kernel = |body: &str| {
        format!("kernel k workgroup(32) {{\n{}}}\n", String::from_iter(body.lines().map(indent)))
    };
    check(&kernel(body), &kernel(expected));
}

#[test]
fn spacing_is_that_of_the_printer() {
    let crammed = EVERY_FORM
        .replace(", ", ",")
        .replace(" = ", "=")
        .replace(": ", ":")
        .replace(" + ", "+")
        .replace(" {", "{");
    check(&crammed.replace("\n  ", "\n"), EVERY_FORM);
    let loose = EVERY_FORM
        .replace('[', " [ ")
        .replace('(', " ( ")
        .replace(')', " ) ")
        .replace("..", " .. ");
    check(&loose.replace("  ", "\t"), EVERY_FORM);
}

#[test]
fn a_sign_is_spaced_by_its_role() {
    check_body("%t=lane_id\n%a=%t%16%%t- - 1", "%t = lane_id\n%a = %t % 16 % %t - -1");
    check_body("if(true)&&! false{return}else{}", "if (true) && !false { return } else { }");
    check_body(
        "var grid=1\nfor %i in(0)..grid step(2){}",
        "var grid = 1\nfor %i in (0)..grid step (2) { }",
    );
}

#[test]
fn blank_lines_are_few() {
    check_body("\nbarrier\n\n \n\nloop {\n\nbreak\n\n}\n\n", "barrier\n\nloop {\n  break\n}");
    check(
        "\n\nconst A=1\n\n\n  kernel k workgroup(A){}\n\n\n",
        "const A = 1\n\nkernel k workgroup(A) { }\n",
    );
    check(" \n\n", "");
}

#[test]
fn comments_keep_their_columns() {
    check_body("barrier     // a  \nloop {// b\n// c\n}", "barrier // a\nloop { // b\n  // c\n}");
    check_body(
        "%a=1      // a\n%bc=2     // b\n          // c",
        "%a = 1    // a\n%bc = 2   // b\n          // c",
    );
    check_body("%a=1   // a\n%b=1+2 // b", "%a = 1     // a\n%b = 1 + 2 // b");
    check_body("%a  =  1 // a\n%b = 200 // b", "%a = 1 // a\n%b = 200 // b");
}

#[test]
fn line_ends_and_the_mark_are_kept() {
    check(
        "\u{feff}\r\n const A=1\r\n\r\n\r\nconst B=2",
        "\u{feff}const A = 1\r\n\r\nconst B = 2\r\n",
    );
    check("const A=1\rconst B=2", "const A = 1\rconst B = 2\r");
}

#[test]
fn broken_text_stays_as_it_is() {
    check_body("%a=1\n   %b  = (1 +  // c \n%c=%b", "%a = 1\n   %b  = (1 +  // c \n%c = %b");
    let unclosed = "kernel a workgroup(1){\n    loop{\n      %a=1\n}\n    // more\n";
    check(
        &format!("{unclosed}kernel b workgroup(1){{}}"),
        &format!("{unclosed}kernel b workgroup(1) {{ }}\n"),
    );
    // Only its indentation makes `barrier` the body of the `if`.
    let braceless = "kernel k workgroup(1) {\n  if true\n    barrier\n  %a=1\n}\n";
    check(braceless, braceless);
    // The braces balance by count, but the broken line opens only one block.
    let doubled = "kernel k workgroup(1) {\n  if{ true {\n  %a=1\n  }\n  }\n}\n";
    check(doubled, doubled);
}

#[test]
fn an_edit_covers_only_the_space_that_changes() {
    let edits = Document::new(Format::Kir, "const A  =1\n", Settings::default()).formatted();
    let edits = Vec::from_iter(edits.iter().map(|it| (it.span.range(), it.text.as_str())));
    assert_eq!(edits, [(8..9, ""), (10..10, " ")]);
}

fn sources_under(directory: &Path, sources: &mut Vec<String>) {
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy();
        if name.ends_with(".kir") {
            sources.push(std::fs::read_to_string(&path).unwrap());
        } else if path.is_dir()
            && !name.starts_with('.')
            && !["target", "node_modules"].contains(&&*name)
        {
            sources_under(&path, sources);
        }
    }
}

/// Replaces about one in `rarity` of the spaces and line ends by one of `pieces`.
fn disturb(text: &str, seed: u64, rarity: u64, pieces: &[&str]) -> String {
    let parts = text.split_inclusive([' ', '\n']).zip(seed << 32..).map(|(part, number)| {
        let choice = scramble(number);
        let piece = pieces[(choice >> 32) as usize % pieces.len()];
        match part.strip_suffix([' ', '\n']) {
            Some(word) if choice.is_multiple_of(rarity) => {
                word.to_owned() + &piece.replace('_', &part[word.len()..])
            }
            _ => part.to_owned(),
        }
    });
    parts.collect()
}

#[test]
fn any_text_keeps_its_meaning() {
    let mut sources = Vec::new();
    sources_under(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap(), &mut sources);
    assert!(sources.len() > 20);
    sources.sort();
    sources.extend(seeds(40).map(|seed| generator::kernel(seed, Options::default())));
    let damage = [
        "",
        "{_",
        "}_",
        "_}",
        "\n",
        "\r",
        "\r\n\r\n",
        "_\"",
        "_%",
        "é_",
        "_\t",
        "\nif x\n",
        "\nelse ",
        "\n{\n",
        " // note\n",
        "    // note {\n",
        "\n  // warpsight: allow(uncoalesced)\n\n\n",
    ];
    for (source, seed) in sources.iter().zip(0..) {
        let formatted = format_safely(source);
        if !source.contains(['"', '`', '/']) && SourceFile::new(source).problems().is_empty() {
            assert_eq!(format(&disturb(source, seed, 2, &["  _", "_\t"])), formatted);
        }
        for (rarity, round) in [5, 30, 100, 100, 300, 300].into_iter().zip(0..) {
            let loose = disturb(source, seed, 3, &["  _", "_ ", "__"]);
            format_safely(&disturb(&loose, seed * 8 + round + 1000, rarity, &damage));
        }
    }
}
