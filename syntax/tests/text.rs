//! Any text is kept whole, and the ways of laying it out read alike.

mod common;

use common::{EVERY_FORM, TILES, seeded};
use proptest::prelude::*;
use warpsight_syntax::descriptor::KernelDescriptor;
use warpsight_syntax::kir::{SourceFile, print};
use warpsight_syntax::vyre;

fn meaning(text: &str) -> (Vec<KernelDescriptor>, Vec<String>) {
    let file = SourceFile::new(text);
    let descriptors = file.kernels().map(|(_, kernel)| kernel.descriptor.clone()).collect();
    (descriptors, file.problems().into_iter().map(|problem| problem.message).collect())
}

/// The text is kept, its spans are within it, and a kernel without errors prints as one.
fn check(text: &str) {
    let file = SourceFile::new(text);
    assert_eq!(file.text(), text);
    assert!(file.problems().iter().all(|problem| text.get(problem.span.range()).is_some()));
    for (origin, kernel) in file.kernels() {
        let spans = &kernel.source_map.ops;
        assert_eq!(spans.len(), kernel.descriptor.ops.len());
        assert!(spans.iter().all(|span| text.get(span.shifted(origin).range()).is_some()));
        if !kernel.has_errors {
            common::kernel(&print(&kernel.descriptor));
        }
        if let Ok(json) = vyre::write(kernel) {
            assert!(vyre::read(&json).kernel.is_some(), "{json}");
        }
    }
}

#[test]
fn line_ends_marks_tabs_and_comments_read_alike() {
    let broken = TILES.replace("step ROWS {", "step").replace("barrier", "barier");
    for (text, errors) in [(TILES, 0), (&broken, 2)] {
        let expected = meaning(text);
        assert_eq!((expected.0.len(), expected.1.len()), (2, errors));
        for variant in [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\u{feff}{text}"),
            text.replace("  ", "\t"),
            text.trim_end().to_owned(),
            text.replace('\n', " // 共有 🦀 \u{2028} } kernel\n"),
        ] {
            assert_eq!(meaning(&variant), expected, "{variant:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn arbitrary_text_is_kept(characters in prop::collection::vec(any::<char>(), 0..60)) {
        check(&String::from_iter(characters));
    }

    #[test]
    fn shuffled_kernels_are_kept(
        source in prop::sample::select(vec![TILES, EVERY_FORM]),
        moves in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..12),
    ) {
        let mut words: Vec<_> = source.split_inclusive(|it: char| !it.is_alphanumeric()).collect();
        for [to, from] in moves {
            let (to, from) = (to.index(words.len()), from.index(words.len()));
            words[to] = words[from];
        }
        check(&words.concat());
    }
}
