//! Errors and findings with their places in a document.

use warpsight_syntax::{Problem, Span};

use crate::audit::{Race, Severity, Witness};
use crate::{SourceLocation, Topic};

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Diagnostic {
    pub code: &'static str,
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    /// Remarks that belong to no other place, such as the evidence.
    pub notes: Vec<String>,
    pub related: Vec<(Span, String)>,
    pub witness: Option<Witness>,
    /// For PTX with line information: the innermost line of the user's own code.
    pub source: Option<SourceLocation>,
    /// The calls that lead to that line.
    pub call_sites: Vec<SourceLocation>,
    /// How many copies of the instruction it stands for.
    pub copies: usize,
    /// What `related` says, at its places in the source.
    pub related_in_source: Vec<(SourceLocation, String)>,
    /// That of its [`crate::Finding`].
    pub key: Option<String>,
    /// For the server alone. An error has none.
    #[doc(hidden)]
    pub topic: Option<Topic>,
    /// For the server alone: a race, with where its first access is in the document.
    #[doc(hidden)]
    pub other: Option<(Span, Box<Race>)>,
}

impl Diagnostic {
    /// For the server alone: whether it is left out of what people read.
    #[doc(hidden)]
    pub fn is_aside(&self) -> bool {
        self.topic.as_ref().is_some_and(|it| it.is_aside)
    }

    /// One with nothing but a message.
    pub fn new(code: &'static str, severity: Severity, span: Span, message: String) -> Self {
        Self {
            code,
            severity,
            message,
            span,
            notes: Vec::new(),
            related: Vec::new(),
            witness: None,
            source: None,
            call_sites: Vec::new(),
            copies: 1,
            related_in_source: Vec::new(),
            key: None,
            topic: None,
            other: None,
        }
    }
}

impl From<Problem> for Diagnostic {
    fn from(problem: Problem) -> Self {
        let severity = if problem.is_error() { Severity::Error } else { Severity::Info };
        Self::new(problem.code.into(), severity, problem.span, problem.message)
    }
}
