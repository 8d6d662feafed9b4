//! `.kir` through the audit, the fixes and the formatter.

#![no_main]

use warpsight_analysis::{FixKind, Format};
use warpsight_fuzz::{audit, open, text_target};
use warpsight_syntax::TextEdit;

text_target!(check);

/// Each fix costs an audit, and more of them in one input find little more.
const MAX_FIXES_CHECKED: usize = 4;

fn check(text: &str) {
    let mut document = open(Format::Kir, text);
    let diagnostics = audit(&mut document, text);

    let formatted = TextEdit::apply_all(text, &document.formatted());
    let again = TextEdit::apply_all(&formatted, &open(Format::Kir, &formatted).formatted());
    assert_eq!(formatted, again, "formatting twice differs from formatting once");

    let errors = document.errors().len();
    let offered = diagnostics.iter().flat_map(|diagnostic| document.fixes(diagnostic.span));
    let mut fixes: Vec<_> = offered.map(|(fix, _)| fix.edits).collect();
    fixes.dedup();
    fixes.truncate(MAX_FIXES_CHECKED);
    fixes.push(document.fix_all(&[FixKind::Layout, FixKind::Promotion, FixKind::Fusion]).0);
    for edits in fixes.iter().filter(|edits| !edits.is_empty()) {
        let fixed = TextEdit::apply_all(text, edits);
        let left = open(Format::Kir, &fixed).errors();
        assert!(left.len() <= errors, "a fix adds an error: {left:?}\n{fixed}");
    }
}
