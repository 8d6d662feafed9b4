//! Finds and reads files, for the commands and the server alike.

pub(crate) mod encoding;
pub(crate) mod input;
