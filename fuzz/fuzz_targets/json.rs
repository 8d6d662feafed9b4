//! vyre's descriptors through the audit, and through `.kir` and back.

#![no_main]

use warpsight_analysis::Format;
use warpsight_fuzz::{audit, open, text_target};
use warpsight_syntax::kir::{self, SourceFile};
use warpsight_syntax::vyre;

text_target!(check);

fn check(text: &str) {
    vyre::is_descriptor(text);
    let mut document = open(Format::VyreJson, text);
    audit(&mut document, text);
    if !document.errors().is_empty() {
        return;
    }
    for kernel in document.kernels() {
        let printed = kir::print(&kernel.kernel.descriptor);
        let problems = SourceFile::new(&printed).problems();
        assert!(problems.is_empty(), "it does not read back: {problems:?}\n{printed}");
    }
}
