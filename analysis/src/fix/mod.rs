//! Quick fixes. Each is applied to a copy and audited again before it is offered.

mod pad;
mod rows;

use warpsight_syntax::kir::SourceFile;
use warpsight_syntax::{Kernel, TextEdit};

use crate::{Settings, Target};
pub(crate) use pad::pad_rows;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fix {
    /// Says the outcome and the price.
    pub title: String,
    /// In order, and not overlapping.
    pub edits: Vec<TextEdit>,
}

/// The kernel to be fixed, in its file.
pub(crate) struct Site<'a> {
    pub file: &'a SourceFile,
    pub origin: usize,
    pub kernel: &'a Kernel,
    pub settings: &'a Settings,
    pub target: Target,
}

impl Fix {
    pub(crate) fn shifted(&self, offset: usize) -> Self {
        let edits = self
            .edits
            .iter()
            .map(|edit| TextEdit { span: edit.span.shifted(offset), text: edit.text.clone() });
        Self { title: self.title.clone(), edits: edits.collect() }
    }
}
