//! Edits give what a fresh parse would, and redo only the kernels that they must.

mod common;

use std::sync::Arc;

use common::seeded;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use warpsight_syntax::kir::SourceFile;
use warpsight_syntax::{Span, TextEdit};

const TEXT: &str = "target sm_80\nconst A = 32\r\nconst B = A * 2\n\
    kernel first workgroup(A) {\n  shared s: u32[8]\n  if true {\r    store s[0], 1\n  }\n}\n\
    // größe 🦀\nconst C = 4\n\
    kernel second workgroup(B) {\r\n  %x = 2\r\n}\r\n\
    kernel third workgroup(1) {\n  const A = 1\n  %y = A + C\n}";

const FRAGMENTS: &[&str] = &[
    "",
    "\n",
    "\r",
    "\r\n",
    " ",
    "{",
    "}",
    "}\n",
    "=",
    "//",
    "é",
    "🦀",
    "\u{feff}",
    "`",
    "\"",
    "A",
    "7",
    "%",
    "kernel",
    "\nkernel ",
    "\nkernel new workgroup(C) {\n",
    "\nconst",
    "\nconst A = 8\n",
    "\nconst D = B\n",
    "\n%z = D\n",
    "\ntarget sm_90\n",
    "\nif true {\n",
    "} else {",
];

fn replacement(old: &str, new: &str) -> TextEdit {
    let start = TEXT.find(old).unwrap();
    TextEdit { span: Span::new(start, start + old.len()), text: new.into() }
}

/// `expected` names the kernels that are lowered anew when `old` becomes `new`.
#[track_caller]
fn check(old: &str, new: &str, expected: &[&str]) {
    let mut file = SourceFile::new(TEXT);
    let before: Vec<_> = file.kernels().map(|(_, kernel)| kernel.clone()).collect();
    file.edit(&replacement(old, new));
    let redone = file.kernels().filter(|(_, it)| !before.iter().any(|old| Arc::ptr_eq(old, it)));
    assert_eq!(redone.map(|(_, it)| &it.descriptor.name).collect::<Vec<_>>(), expected);
}

#[test]
fn an_edit_redoes_the_kernel_that_it_touches() {
    check("%x = 2", "%x = 3", &["second"]);
    check("store s[0], 1\n  }", "store s[", &["first"]);
    check("const C", "kernel new workgroup(1) { }\nconst C", &["new"]);
    check(TEXT, &TEXT.replace("%y", "%w"), &["third"]);
}

#[test]
fn a_constant_redoes_the_kernels_that_use_it() {
    check("C = 4", "C = 5", &["third"]);
    check("A * 2", "A * 3", &["second"]);
    check("A = 32", "A = 16", &["first", "second"]);
}

#[test]
fn an_edit_that_changes_no_meaning_redoes_nothing() {
    check("größe", "size", &[]);
    check("A = 32", "A = 16 * 2", &[]);
    check("const C", "const UNUSED = 1\nconst C", &[]);
    check("const C", "const\nconst C", &[]);
    check("sm_80", "sm_90", &[]);
}

#[test]
fn a_preview_leaves_the_file_alone() {
    let file = SourceFile::new(TEXT);
    let text = file
        .kernels()
        .map(|(origin, _)| file.kernel_text(origin))
        .find(|it| it.contains("[8]"))
        .unwrap();
    let kernel = file.preview(&text.replace("[8]", "[A + 1]")).unwrap();
    assert_eq!(kernel.descriptor.bindings[0].rows, Some(33));
    assert_eq!(file.preview("// no kernel"), None);
    assert_eq!(file.text(), TEXT);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn edits_give_what_a_fresh_parse_gives(
        edits in prop::collection::vec(
            (any::<Index>(), select(&[0usize, 0, 0, 1, 1, 2, 7, 40][..]), select(FRAGMENTS)),
            1..16,
        ),
    ) {
        let mut text = TEXT.to_owned();
        let mut file = SourceFile::new(TEXT);
        for (place, removed, inserted) in edits {
            let offsets: Vec<_> = (0..=text.len()).filter(|&at| text.is_char_boundary(at)).collect();
            let first = place.index(offsets.len());
            let span = Span::new(offsets[first], offsets[(first + removed).min(offsets.len() - 1)]);
            text.replace_range(span.range(), inserted);
            file.edit(&TextEdit { span, text: inserted.into() });

            let fresh = SourceFile::new(&text);
            prop_assert_eq!(&file.text(), &text);
            prop_assert_eq!(file.problems(), fresh.problems());
            prop_assert_eq!(file.target(), fresh.target());
            prop_assert_eq!(Vec::from_iter(file.kernels()), Vec::from_iter(fresh.kernels()));
        }
    }
}
