//! What a buffer's declaration lets a kernel do.

use crate::descriptor::{Binding, Space, Visibility};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::kir) enum Direction {
    Read,
    Write,
}

/// Says why a kernel may not access `binding` in `direction`, if it may not.
pub(in crate::kir) fn why_forbidden(binding: &Binding, direction: Direction) -> Option<String> {
    match (direction, binding.space, binding.visibility) {
        (Direction::Write, Space::Constant | Space::Uniform, _) => {
            Some(format!("`{}` buffers are read-only", binding.space))
        }
        (Direction::Write, _, Visibility::Read) | (Direction::Read, _, Visibility::Write) => {
            Some(format!("it is declared `{}`", binding.visibility))
        }
        _ => None,
    }
}
