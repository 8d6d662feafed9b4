//! What must hold at every offset of any text.

use warpsight_analysis::{Document, Symbol, Usage};
use warpsight_syntax::Span;
use warpsight_syntax::descriptor::KernelDescriptor;
use warpsight_syntax::kir::SourceFile;

use crate::document;
use crate::support::generator::{self, Options, scramble};
use crate::support::{apply, seeds};

const SAMPLE: &str = "\u{feff}const N = 4 // é\r
kernel `größe` workgroup(N) {\r
  shared `😀`: u32[N] align 16\r
  var a = -N\r
  'l: for %i in 0..N step 2 {\r
    %x, %y = load.v2 `😀`[%i%2] // warpsight: allow(é, b)\r
    if %x < a { break 'l } else { a = min(%y, local_id.x) }\r
  }\r
  trap \"ü\", a\r
}\r
kernel b workgroup(1) { const N = 1 }";

const NAMES: [&str; 12] =
    ["a", "N", "i", "x", "l", "b", "1e", "load", "step", "kernel", "else", "é `"];

fn boundaries(text: &str) -> Vec<usize> {
    (0..=text.len()).filter(|&offset| text.is_char_boundary(offset)).collect()
}

/// Replaces a few characters, in a few places, by a piece of code.
fn mutated(seed: u64) -> String {
    let pieces = [
        "", "", "{", "}", "(", "]", "\n", "\r", "%", "'", "`", "\"", ".", ",", " = ", "é",
        " kernel ", "\nelse ", "\nvar ",
    ];
    let mut text = SAMPLE.to_owned();
    for round in 0..=seed % 3 {
        let [place, length, piece] =
            [0, 1, 2].map(|part| scramble(seed << 8 | round << 4 | part) as usize);
        let offsets = boundaries(&text);
        let start = place % offsets.len();
        let end = (start + length % 4).min(offsets.len() - 1);
        text.replace_range(offsets[start]..offsets[end], pieces[piece % pieces.len()]);
    }
    text
}

fn check_position(document: &Document, text: &str, offset: usize) {
    let cursor = Span::new(offset, offset);
    let holds_cursor = |span: Span| text.get(span.range()).is_some() && span.contains(cursor);
    for completion in document.completions(offset) {
        assert!(holds_cursor(completion.span), "{completion:?} at {offset} in {text:?}");
    }
    if let Some(signature) = document.signature(offset) {
        assert!(signature.parameters.iter().all(|it| signature.label.get(it.range()).is_some()));
    }
    let selection = document.selection(offset);
    assert!(selection.iter().all(|&span| holds_cursor(span)), "at {offset} in {text:?}");
    assert!(selection.windows(2).all(|pair| pair[0] != pair[1] && pair[1].contains(pair[0])));

    let references = document.references(offset);
    assert!(references.iter().all(|it| text.get(it.span.range()).is_some()));
    assert_eq!(
        references.iter().any(|it| holds_cursor(it.span)),
        document.definition(offset).is_some(),
        "at {offset} in {text:?}"
    );
    assert!(references.iter().filter(|it| it.usage == Usage::Definition).count() <= 1);
}

fn check_symbol(symbol: &Symbol, outer: Span, text: &str) {
    let is_nested = outer.contains(symbol.span) && symbol.span.contains(symbol.name_span);
    assert!(is_nested && text.get(symbol.span.range()).is_some(), "{symbol:?} in {text:?}");
    assert!(!symbol.name.trim().is_empty());
    symbol.children.iter().for_each(|child| check_symbol(child, symbol.span, text));
}

fn check_whole(document: &Document, text: &str) {
    let whole = Span::new(0, text.len());
    document.symbols().iter().for_each(|symbol| check_symbol(symbol, whole, text));
    assert!(document.folds().iter().all(|fold| text[fold.span.range()].contains(['\r', '\n'])));
    let highlights = document.highlights(whole);
    assert!(highlights.iter().all(|it| !text[it.span.range()].contains(['\r', '\n'])));
    assert!(highlights.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
}

/// The descriptors without their names, and the codes of the errors.
fn meaning(text: &str) -> (Vec<KernelDescriptor>, Vec<&'static str>) {
    let file = SourceFile::new(text);
    let kernels = file.kernels().map(|(_, kernel)| {
        let mut kernel = kernel.descriptor.clone();
        kernel.name.clear();
        kernel.values.iter_mut().for_each(|it| it.name = None);
        kernel.variables.iter_mut().for_each(|it| it.name.clear());
        kernel.parameters.iter_mut().for_each(|it| it.name.clear());
        kernel.bindings.iter_mut().for_each(|it| it.name.clear());
        kernel
    });
    (kernels.collect(), file.problems().iter().map(|it| it.code.into()).collect())
}

/// Renames each declaration to each of `names`, and returns how often that was allowed.
fn check_renames(text: &str, names: &[&str]) -> usize {
    let (document, before) = (document(text), meaning(text));
    let mut definitions = document.highlights(Span::new(0, text.len()));
    definitions.retain(|highlight| highlight.is_definition);
    let attempts = definitions
        .iter()
        .flat_map(|it| names.iter().map(|name| document.rename(it.span.start, name)));
    let renamed = attempts.flatten().map(|edits| apply(text, &edits));
    renamed
        .inspect(|renamed| assert!(meaning(renamed) == before, "{text}\nbecame\n{renamed}"))
        .count()
}

#[test]
fn every_prefix_gets_valid_answers() {
    for end in boundaries(SAMPLE) {
        let (text, document) = (&SAMPLE[..end], document(&SAMPLE[..end]));
        check_whole(&document, text);
        // The lines above read as they do in the other prefixes.
        let line = text.rfind('\n').unwrap_or(0);
        boundaries(text)
            .into_iter()
            .filter(|&it| it >= line)
            .for_each(|it| check_position(&document, text, it));
    }
}

#[test]
fn damaged_text_gets_valid_answers() {
    for text in seeds(20).map(mutated) {
        let document = document(&text);
        check_whole(&document, &text);
        boundaries(&text).into_iter().for_each(|offset| check_position(&document, &text, offset));
    }
}

#[test]
fn a_rename_changes_only_names() {
    assert!(check_renames(SAMPLE, &NAMES) > 80);
    let every_form = include_str!("../../../syntax/tests/fixtures/every_form.kir");
    assert!(check_renames(every_form, &["load", "t", "f32"]) > 100);
    assert!(seeds(100).map(|seed| check_renames(&mutated(seed), &NAMES)).sum::<usize>() > 0);
    for seed in seeds(5) {
        assert!(check_renames(&generator::kernel(seed, Options::default()), &["fresh"]) > 0);
    }
}
