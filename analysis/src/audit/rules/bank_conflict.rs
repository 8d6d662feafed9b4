//! `bank-conflict`: some request to shared memory takes more wavefronts than its ideal.

use crate::audit::report::Grade;
use crate::audit::{Code, Figures, Unit};

pub(super) fn check(figures: &Figures) -> Option<Code> {
    (figures.unit == Unit::Wavefront && figures.grade == Grade::Wasteful)
        .then_some(Code::BankConflict)
}
