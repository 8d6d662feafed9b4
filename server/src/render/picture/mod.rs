//! Draws a request: lanes to banks, or lanes to sectors.

mod svg;
mod text;

pub(crate) use svg::{Theme, svg};
pub(crate) use text::text;
