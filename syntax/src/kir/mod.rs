//! `.kir`, the text form of a descriptor. `docs/language.md` is its reference.

mod allowances;
mod chunks;
mod constants;
mod editing;
mod file;
mod lexer;
mod literals;
mod lower;
mod parser;
mod printer;
mod scope;
mod tree;

pub use allowances::Allowance;
pub use editing::{grouped, grow_extent, ungrouped};
pub use file::SourceFile;
pub use printer::{print, spell};
