//! `uncoalesced`: some request to global memory takes at least twice its ideal sectors, and at
//! least two more. `misaligned-access` is the hint for extra sectors short of that.

use crate::audit::report::Grade;
use crate::audit::{Code, Figures, Unit};

pub(super) fn check(figures: &Figures) -> Option<Code> {
    match (figures.unit, figures.grade) {
        (Unit::Sector, Grade::Wasteful) => Some(Code::Uncoalesced),
        (Unit::Sector, Grade::Slack) => Some(Code::MisalignedAccess),
        _ => None,
    }
}
