//! What a kernel's memory accesses cost, and how to make them cheaper.

pub mod reference;
