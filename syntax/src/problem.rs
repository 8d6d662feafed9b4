//! What a reader has to say about its input.

use crate::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ProblemCode {
    Syntax,
    UnknownName,
    DuplicateName,
    TypeMismatch,
    /// A number that its place does not allow, such as an extent of zero.
    InvalidValue,
    /// A store to a read-only buffer, or a load from a write-only one.
    AccessMode,
    LimitExceeded,
    InvalidDescriptor,
    /// A note, not an error: the writer of the file could not spell a value.
    LostValue,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub code: ProblemCode,
    pub message: String,
    pub span: Span,
}

impl Problem {
    pub(crate) fn new(code: ProblemCode, span: Span, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), span }
    }

    pub fn is_error(&self) -> bool {
        self.code != ProblemCode::LostValue
    }

    pub(crate) fn shifted(&self, offset: usize) -> Self {
        Self { span: self.span.shifted(offset), ..self.clone() }
    }
}

/// The result of a step that stops at its first problem.
pub(crate) type Checked<T> = Result<T, Problem>;
