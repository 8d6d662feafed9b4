//! Errors and findings with their places in a document.

use warpsight_syntax::{Problem, Span};

use super::AuditedKernel;
use crate::Settings;
use crate::audit::{Anchor, Finding, Severity, Witness};
use crate::wording::code;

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
}

impl Diagnostic {
    pub(super) fn of_finding(
        kernel: &AuditedKernel,
        finding: &Finding,
        settings: &Settings,
    ) -> Self {
        let declaration = finding.binding.map(|binding| {
            let name = code(&kernel.kernel.descriptor.bindings[binding].name);
            (kernel.span(Anchor::Binding(binding)), format!("{name} is declared here"))
        });
        let anchored = finding
            .notes
            .iter()
            .filter_map(|note| Some((kernel.span(note.anchor?), note.text.clone())));
        Self {
            code: finding.code.into(),
            severity: settings.severity(finding.code).unwrap_or(finding.code.severity()),
            message: finding.message.clone(),
            span: kernel.span(finding.anchor),
            notes: finding
                .notes
                .iter()
                .filter(|note| note.anchor.is_none())
                .map(|note| note.text.clone())
                .collect(),
            related: declaration.into_iter().chain(anchored).collect(),
            witness: finding.witness.clone(),
        }
    }
}

impl From<Problem> for Diagnostic {
    fn from(problem: Problem) -> Self {
        Self {
            code: problem.code.into(),
            severity: if problem.is_error() { Severity::Error } else { Severity::Info },
            message: problem.message,
            span: problem.span,
            notes: Vec::new(),
            related: Vec::new(),
            witness: None,
        }
    }
}
