//! `misaligned-vector`: an access wider than the buffer's elements does not start at a multiple of
//! its size.

use warpsight_syntax::descriptor::BinaryOp;

use super::find_faulty_lanes;
use crate::audit::{Code, Context, Finding, Subject};

pub(super) fn check(context: &mut Context<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let bytes = subject.access.bytes().filter(|bytes| bytes.is_power_of_two())?;
    let elements = bytes >> subject.binding.element.bytes()?.trailing_zeros();
    // With a base that may itself be off, no index is sure to be wrong.
    if elements <= 1 || subject.binding.alignment.is_some_and(|alignment| alignment < bytes) {
        return None;
    }
    let witness = find_faulty_lanes(context, subject, |terms, index| {
        let excess = terms.with_number(BinaryOp::BitAnd, index, u64::from(elements) - 1);
        terms.with_number(BinaryOp::NotEqual, excess, 0)
    })?;
    let message = format!("this {bytes}-byte {} is not aligned to {bytes} bytes", subject.phrase());
    let evidence = format!("lane {} starts at byte {}", witness.lanes[0], witness.addresses[0]);
    Some(subject.finding(Code::MisalignedVector, message, witness, &evidence))
}
