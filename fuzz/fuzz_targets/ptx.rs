//! PTX through the audit and the review.

#![no_main]

use warpsight_analysis::Format;
use warpsight_fuzz::{audit, open, with_text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| with_text(bytes, check));

fn check(text: &str) {
    let mut document = open(Format::Ptx, text);
    audit(&mut document, text);
    for kernel in document.kernels() {
        document.review(&kernel);
    }
}
