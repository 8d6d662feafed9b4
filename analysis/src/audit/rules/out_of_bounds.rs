//! `out-of-bounds`: a lane reaches outside its buffer.

use super::find_faulty_lanes;
use crate::audit::{Code, Context, Finding, Subject};
use crate::wording::{code, count};

pub(super) fn check(context: &mut Context<'_>, subject: &Subject<'_>) -> Option<Finding> {
    let binding = subject.binding;
    if binding.clamped {
        return None;
    }
    let element_bytes = binding.element.bytes()?;
    let width = subject.access.elements(binding.element)?;
    let starts = binding.element_count().map(|size| (size + 1).saturating_sub(width.into()));
    let witness = find_faulty_lanes(context, subject, |terms, index| {
        let [is_before, is_past] = terms.outside(index, starts);
        terms.or(is_before, is_past)
    })?;
    let element = witness.addresses[0] / i64::from(element_bytes);
    let unit = if element_bytes == 1 { "byte" } else { "element" };
    let size = binding.element_count().map(|size| format!(", which has {}", count(size, unit)));
    let message = format!("out of bounds of {}{}", code(&binding.name), size.unwrap_or_default());
    let reach = match width {
        1 => format!("{unit} {element}"),
        _ => format!("{unit}s {element} to {}", element.saturating_add(i64::from(width) - 1)),
    };
    let evidence = format!("lane {} accesses {reach}", witness.lanes[0]);
    Some(subject.finding(Code::OutOfBounds, message, witness, &evidence))
}
