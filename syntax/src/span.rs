//! Byte ranges of source text.

use std::ops::Range;

/// A half-open range of byte offsets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// The same span in a text that has `offset` more bytes in front.
    pub fn shifted(self, offset: usize) -> Self {
        Self::new(self.start + offset, self.end + offset)
    }

    /// Whether the spans overlap or meet, as a cursor meets the word that it stands behind.
    pub fn touches(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }

    /// Whether all of `other` lies within it.
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub(crate) fn to(self, other: Self) -> Self {
        Self::new(self.start, other.end)
    }
}

/// Replaces the text of `span`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextEdit {
    pub span: Span,
    pub text: String,
}

impl TextEdit {
    #[doc(hidden)]
    pub fn insertion(offset: usize, text: impl Into<String>) -> Self {
        Self { span: Span::new(offset, offset), text: text.into() }
    }

    /// `text` after `edits`, which are in order, do not overlap and all refer to `text` as it is.
    pub fn apply_all(text: &str, edits: &[Self]) -> String {
        let mut edited = String::with_capacity(text.len());
        let mut copied = 0;
        for edit in edits {
            edited.extend([&text[copied..edit.span.start], &edit.text]);
            copied = edit.span.end;
        }
        edited + &text[copied..]
    }
}
