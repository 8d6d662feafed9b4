//! Gathers a kernel's review from its audit, its fixes and its opportunities.

use rustc_hash::FxHashMap;
use warpsight_syntax::kir::Allowance;

use super::actions::remedy;
use super::{AuditedKernel, Diagnostic, Document, key};
use crate::audit::{Anchor, Code, Figures, Finding, Unit};
use crate::cost::{Model, Rule};
use crate::review::{Recommendation, Review, Score};
use crate::wording::code;

impl Document {
    /// `kernel` is one of this document's, or one that [`Self::optimize`] made of it.
    pub fn review(&mut self, kernel: &AuditedKernel) -> Review {
        let allowances = self.source.allowances();
        let figures: FxHashMap<_, _> = (kernel.audit.accesses.iter())
            .filter_map(|it| Some(((it.op, it.binding), it.figures.as_ref()?)))
            .collect();
        let (mut recommendations, mut faults) = (Vec::new(), Vec::new());
        for finding in kernel.unsilenced(&allowances).filter(|it| !it.code.is_opportunity()) {
            let diagnostic = Diagnostic::of_finding(kernel, finding, &self.settings);
            let figures = match (finding.anchor, finding.binding) {
                (Anchor::Op(op), Some(binding)) => figures.get(&(op, binding)).copied(),
                _ => None,
            };
            let mut savings =
                kernel.audit.savings.iter().filter(|_| finding.code == Code::SharedPromotion);
            let saving = savings.find(|it| Some(it.0) == finding.binding).map(|it| it.1);
            match (saving, figures.filter(|it| it.code() == Some(finding.code))) {
                (Some(sectors), _) => {
                    let advice = self.advice(kernel, finding, None);
                    recommendations.push(Recommendation::of_promotion(diagnostic, advice, sectors));
                }
                (None, Some(figures)) if is_trifle(figures) => {}
                (None, Some(figures)) => {
                    let advice = self.advice(kernel, finding, Some(figures));
                    recommendations.push(Recommendation::of_access(diagnostic, advice, figures));
                }
                (None, None) => faults.push(diagnostic),
            }
        }
        recommendations.sort_by(Recommendation::ranking);
        let opportunities = self.opportunities(kernel, &allowances);
        let mut score = self.score(kernel, &allowances);
        opportunities.iter().for_each(|it| *score.opportunities.entry(it.code).or_default() += 1);
        Review { kernel: kernel.clone(), score, recommendations, opportunities, faults }
    }

    /// Without the opportunities, so it takes no work beyond the audit.
    pub(super) fn score(&self, kernel: &AuditedKernel, allowances: &[Allowance]) -> Score {
        let findings = kernel.unsilenced(allowances);
        let promotions = findings.filter(|it| it.code == Code::SharedPromotion).count();
        Score::new(kernel, promotions, |code, access| {
            self.settings.severity(code).is_none()
                || kernel.is_allowed(allowances, code, Anchor::Op(access.op))
        })
    }

    /// Those that are off by default are here too, unless they were turned off by name.
    fn opportunities(&self, kernel: &AuditedKernel, allowances: &[Allowance]) -> Vec<Diagnostic> {
        let is_wanted = |code| {
            self.settings.severities.iter().rfind(|it| it.0 == code).is_none_or(|it| it.1.is_some())
        };
        let (launched, _) = self.settings.launch(&kernel.kernel.descriptor);
        let mut found = crate::opportunities::find(&launched, &kernel.audit, is_wanted);
        found.retain(|it| !kernel.is_allowed(allowances, it.code, it.anchor));
        found.iter().map(|it| Diagnostic::of_finding(kernel, it, &self.settings)).collect()
    }

    /// The title of a fix that has been tried, or else the usual remedy.
    fn advice(
        &mut self,
        kernel: &AuditedKernel,
        finding: &Finding,
        figures: Option<&Figures>,
    ) -> String {
        let is_own = self.audits.contains_key(&key(&kernel.kernel));
        let offer = remedy(finding).filter(|_| is_own).map(|it| self.offer(kernel, it));
        if let Some(Ok(fixes)) = offer {
            return fixes[0].title.clone();
        }
        let buffer = finding.binding.map(|it| code(&kernel.kernel.descriptor.bindings[it].name));
        let buffer = buffer.unwrap_or_default();
        match figures {
            None => format!("Stage {buffer} in shared memory"),
            Some(figures) if is_on_one_word(figures) => {
                format!("Combine the lanes' values before the atomic on {buffer}")
            }
            Some(figures) if figures.unit == Unit::Wavefront => format!("Pad or swizzle {buffer}"),
            Some(figures) if figures.is_wasteful() => {
                format!("Give neighbouring lanes neighbouring elements of {buffer}")
            }
            Some(_) => format!("Start each warp's part of {buffer} on a sector"),
        }
    }
}

/// The lanes of an atomic take turns even where no layout could part them.
fn is_on_one_word(figures: &Figures) -> bool {
    let Rule::Banks { service, shares_words: false } = figures.model.rule else { return false };
    let as_a_store = Model { rule: Rule::Banks { service, shares_words: true }, ..figures.model };
    as_a_store.cost(&figures.request()).ways() == 1
}

/// A spare sector or so in a warp that is not even full, as in a tiny launch or at an edge.
fn is_trifle(figures: &Figures) -> bool {
    !figures.is_wasteful() && figures.witness.lanes.len() < figures.model.warp_size as usize
}
