//! What to say about one access: in a word or two, in a line, and in full.

use super::Shown;
use crate::audit::{AccessReport, Anchor, Certainty, Figures, Finding};
use crate::wording::count;

impl AccessReport {
    /// `None` where the compiler chooses the layout.
    pub(in crate::editor) fn label(&self) -> Option<String> {
        match (&self.figures, self.certainty) {
            (Some(figures), Certainty::Assumed) => Some(format!("{} (assumed)", figures.label())),
            (Some(figures), _) => Some(figures.label()),
            (None, Certainty::Exact) => None,
            (None, Certainty::Unreachable) => Some("unreachable".into()),
            (None, _) => Some("cost unknown".into()),
        }
    }

    pub(in crate::editor) fn headline(&self) -> String {
        match (&self.figures, self.certainty) {
            (Some(figures), _) => figures.headline(),
            (None, Certainty::Unreachable) => "unreachable: no lane gets here".into(),
            (None, Certainty::Exact) => {
                "private to each thread: the compiler chooses the layout".into()
            }
            (None, _) => "cost unknown".into(),
        }
    }

    /// Its line in the list of a buffer's accesses. Beside a headline, that list keeps to labels.
    pub(in crate::editor) fn listed(&self, is_brief: bool) -> String {
        let assumed = if self.certainty == Certainty::Assumed { " (assumed)" } else { "" };
        let cost = self.label().filter(|_| is_brief).unwrap_or_else(|| self.headline() + assumed);
        format!("{}, {cost}", <&str>::from(self.kind))
    }
}

impl<'a> Shown<'a> {
    /// Whether or not a comment allows them. A race is not of one access alone.
    pub(in crate::editor) fn findings_of(
        &self,
        access: &AccessReport,
    ) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let own = (Anchor::Op(access.op), Some(access.binding));
        self.kernel
            .audit
            .findings
            .iter()
            .filter(move |it| (it.anchor, it.binding) == own && it.race().is_none())
    }

    /// Those of compiled code, which as a rule are no diagnostics.
    pub(in crate::editor) fn opportunities_aside(
        &self,
    ) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let is_compiled = self.kernel.compiled().is_some();
        self.findings().filter(move |it| is_compiled && it.code.is_opportunity())
    }

    /// What goes under the headline.
    pub(in crate::editor) fn details(&self, access: &AccessReport) -> Vec<String> {
        let mut details = access.figures.as_ref().map(figure_details).unwrap_or_default();
        details.extend(access.notes.iter().map(|note| note.text.clone()));

        let (words, target) = (self.words(), self.kernel.audit.target);
        let width = access
            .bytes
            .map(|bytes| format!(", {} a lane", count(bytes, "byte")))
            .unwrap_or_default();
        let (buffer, certainty) =
            (words.buffer_in_space(access.binding), <&str>::from(access.certainty));
        details.push(format!("{buffer}{width}; {certainty} on {target}"));
        details.extend(self.launch_facts());
        let advice = self.findings_of(access).filter_map(|it| it.advice_note(&words));
        details.splice(..0, advice);
        let own = self.opportunities_aside().filter(|it| it.anchor == Anchor::Op(access.op));
        details.extend(own.map(opportunity));
        details
    }
}

pub(in crate::editor) fn opportunity(finding: &Finding) -> String {
    format!("opportunity ({}): {}", <&str>::from(finding.code), finding.message)
}

fn figure_details(figures: &Figures) -> Vec<String> {
    let unit: &str = figures.unit.into();
    let class = figures.conflict_class().map(|class| format!("severity: {class}"));
    let evidence = format!("in {}: {}", figures.witness.moment(), figures.evidence());
    let larger = (figures.largest > figures.worst.actual)
        .then(|| format!("a request with more lanes takes {}", count(figures.largest, unit)));
    let totals = figures.totals.filter(|totals| totals.actual > totals.ideal).map(|totals| {
        let [requests, actual, excess] =
            [totals.requests, totals.actual, totals.actual - totals.ideal]
                .map(|it| (it * 100.0).round() / 100.0);
        format!(
            "in each block: {} over {}, {excess} of them excess",
            count(actual, unit),
            count(requests, "request")
        )
    });
    [class, Some(evidence), larger, totals].into_iter().flatten().collect()
}
