//! `bank-conflict`: some request to shared memory takes more wavefronts than its ideal.

use crate::audit::{Code, Figures, Unit};

pub(super) fn check(figures: &Figures) -> Option<Code> {
    (figures.unit == Unit::Wavefront && figures.is_wasteful()).then_some(Code::BankConflict)
}
