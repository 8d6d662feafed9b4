//! Costs in a few words, to be shown beside the code.

use warpsight_syntax::Span;

use super::hover::headline;
use super::{AuditedKernel, Document};
use crate::audit::{AccessReport, Anchor, Certainty, Code, Finding, shared_bytes};
use crate::wording::{count, size};

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Label {
    /// What it is about.
    pub span: Span,
    pub text: String,
    /// The same at more length.
    pub detail: Option<String>,
}

impl Document {
    /// The cost of each op within `span` that accesses memory.
    pub fn cost_labels(&mut self, span: Span) -> Vec<Label> {
        let mut labels = Vec::new();
        for kernel in self.kernels_touching(span) {
            for accesses in kernel.audit.accesses.chunk_by(|a, b| a.op == b.op) {
                // A copy names its destination first, and so does its label.
                let texts: Vec<String> = accesses.iter().filter_map(cost).collect();
                let place = kernel.span(Anchor::Op(accesses[0].op));
                if place.touches(span) && !texts.is_empty() {
                    let detail = accesses.iter().map(headline).collect::<Vec<_>>().join("\n");
                    labels.push(Label {
                        span: place,
                        text: texts.join(" ← "),
                        detail: Some(detail),
                    });
                }
            }
        }
        labels
    }

    /// A summary of each kernel, at its name.
    pub fn kernel_labels(&mut self) -> Vec<Label> {
        let allowances = self.source.allowances();
        let label = |kernel: AuditedKernel| {
            let text = summary(&kernel, &kernel.unsilenced(&allowances).collect::<Vec<_>>());
            Label { span: kernel.span(Anchor::Kernel), text, detail: None }
        };
        self.kernels().into_iter().map(label).collect()
    }
}

fn cost(access: &AccessReport) -> Option<String> {
    match (&access.figures, access.certainty) {
        (Some(figures), Certainty::Assumed) => Some(format!("{} (assumed)", figures.label())),
        (Some(figures), _) => Some(figures.label()),
        (None, Certainty::Exact) => None,
        (None, Certainty::Unreachable) => Some("unreachable".into()),
        (None, _) => Some("cost unknown".into()),
    }
}

pub(super) fn summary(kernel: &AuditedKernel, findings: &[&Finding]) -> String {
    let accesses = &kernel.audit.accesses;
    let with = |code| findings.iter().filter(move |finding| finding.code == code);
    let conflicts = with(Code::BankConflict).filter_map(|finding| {
        let is_its = |it: &&AccessReport| {
            Anchor::Op(it.op) == finding.anchor && Some(it.binding) == finding.binding
        };
        Some(accesses.iter().find(is_its)?.figures.as_ref()?.ways)
    });
    let (conflicts, worst) = (conflicts.clone().count(), conflicts.max());
    let uncoalesced = with(Code::Uncoalesced).count();
    let others = findings.len() - conflicts - uncoalesced;
    let unknown = accesses.iter().filter(|it| it.certainty == Certainty::Unknown).count();
    let shared = shared_bytes(&kernel.kernel.descriptor);
    let others_noun = if others == findings.len() { "finding" } else { "other finding" };
    let parts = [
        Some(count(accesses.len(), "access")),
        worst.map(|ways| match conflicts {
            1 => format!("1 bank conflict ({ways}-way)"),
            _ => format!("{conflicts} bank conflicts (up to {ways}-way)"),
        }),
        (uncoalesced > 0).then(|| format!("{uncoalesced} uncoalesced")),
        (others > 0).then(|| count(others, others_noun)),
        findings.is_empty().then(|| "no findings".into()),
        (unknown > 0).then(|| format!("{unknown} of unknown cost")),
        (shared > 0).then(|| format!("{} shared", size(shared))),
        Some(kernel.audit.target.to_string()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
