//! PTX through the audit and the review.

#![no_main]

use warpsight_analysis::Format;
use warpsight_fuzz::{audit, open, text_target};

text_target!(check);

fn check(text: &str) {
    let mut document = open(Format::Ptx, text);
    audit(&mut document, text);
    for kernel in document.kernels() {
        document.review(&kernel);
    }
}
