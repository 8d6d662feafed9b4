//! One diagnostic for all the copies that unrolling or inlining made of an access.

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::launch::{LaunchOrigin, instance_name};
use warpsight_syntax::reading::BlockOrigin;

use super::Shown;
use crate::audit::{Anchor, Claim, Figures, Finding};
use crate::{Diagnostic, Instance, Topic, spell_extents};

/// Findings with one key, the worst first.
pub(in crate::editor) struct Copies<'a> {
    shown: Shown<'a>,
    pub findings: Vec<&'a Finding>,
}

impl<'a> Shown<'a> {
    /// In the order of their first findings.
    pub(in crate::editor) fn gather(
        self,
        findings: impl Iterator<Item = &'a Finding>,
    ) -> Vec<Copies<'a>> {
        let (mut all, mut positions) = (Vec::<Copies<'a>>::new(), FxHashMap::default());
        for finding in findings {
            let position = *positions.entry(&finding.key).or_insert(all.len());
            all.resize_with(all.len().max(position + 1), || Copies {
                shown: self,
                findings: Vec::new(),
            });
            all[position].findings.push(finding);
        }
        for copies in &mut all {
            copies
                .findings
                .sort_by_key(|it| std::cmp::Reverse(self.figures(it).map(Figures::rank)));
        }
        all
    }

    /// If it is they that call for the finding.
    pub(in crate::editor) fn figures(&self, finding: &Finding) -> Option<&'a Figures> {
        let figures = self.kernel.audit.accesses[finding.access?].figures.as_ref();
        figures.filter(|it| it.code() == Some(finding.code))
    }

    pub(in crate::editor) fn diagnostic(&self, finding: &Finding) -> Diagnostic {
        let (kernel, words) = (self.kernel, self.words());
        let severity = self.settings.severity(finding.code).unwrap_or(finding.code.severity());
        let span = finding.span(&kernel.kernel.source_map).shifted(kernel.origin);
        let mut diagnostic =
            Diagnostic::new(finding.code.into(), severity, span, finding.message.clone());
        if let Some(binding) = finding.binding {
            let text = format!("{} is declared here", words.buffer(binding));
            let name = &words.descriptor.bindings[binding].name;
            let source = words.compiled.and_then(|it| it.declaration(name));
            diagnostic.related_in_source.extend(source.map(|it| (it, text.clone())));
            diagnostic.related.push((kernel.span(Anchor::Binding(binding)), text));
        }
        for note in &finding.notes {
            let Some(anchor) = note.anchor else {
                diagnostic.notes.push(note.text.clone());
                continue;
            };
            let source = anchor.provenance(&words).map(|it| (it.location, note.text.clone()));
            diagnostic.related_in_source.extend(source);
            diagnostic.related.push((kernel.span(anchor), note.text.clone()));
        }
        if let Some(LaunchOrigin::Code(launch)) =
            words.compiled.and_then(|it| it.launch().origin.as_ref())
            && (finding.code.is_cost() || finding.code.is_fault())
        {
            let text =
                format!("launched here, with a block of {}", spell_extents(kernel.audit.workgroup));
            let is_read = words.compiled.is_some_and(|it| it.block_origin() == BlockOrigin::Launch);
            diagnostic
                .related_in_source
                .push((launch.clone(), if is_read { text } else { "launched here".into() }));
        }
        let provenance = finding.provenance.clone();
        let (source, call_sites) = provenance.map(|it| (it.location, it.call_sites)).unzip();
        Diagnostic {
            key: Some(finding.key.clone()),
            topic: Some(self.topic(finding)),
            witness: finding.witness.clone(),
            other: finding
                .race()
                .map(|it| (kernel.span(Anchor::Op(it.first.op)), Box::new(it.clone()))),
            source,
            call_sites: call_sites.unwrap_or_default(),
            ..diagnostic
        }
    }

    /// It tells the races of one line apart.
    fn other_line(&self, finding: &Finding) -> String {
        match finding.ends().last() {
            Some((_, Some(it))) => format!("{}:{}", it.location.path, it.location.line),
            end => end.map(|it| self.kernel.span(it.0).start.to_string()).unwrap_or_default(),
        }
    }

    fn topic(&self, finding: &Finding) -> Topic {
        let (kernel, descriptor) = (self.kernel, &self.kernel.kernel.descriptor);
        let (compiled, provenance) = (kernel.compiled(), finding.provenance.as_ref());
        let name = compiled.map_or(&*descriptor.name, |it| instance_name(&it.signature));
        let is_in_kernel = provenance.is_none_or(|it| it.call_sites.is_empty());
        let instance = Instance {
            position: kernel.position,
            name: without_casts(name),
            block: kernel.audit.workgroup,
            is_evident: is_in_kernel && !name.contains('<'),
        };
        let is_unasked = finding.code.is_opportunity() && !self.settings.names(finding.code);
        let is_in_library =
            compiled.zip(provenance).is_some_and(|(it, own)| it.is_in_library(&own.location));
        Topic {
            instances: vec![instance],
            stem: finding.key[..finding.stem_length].into(),
            cause: match (&finding.claim, finding.binding) {
                (Claim::NotModelled(it), _) => it.reason.clone(),
                _ if finding.race().is_some() => self.other_line(finding),
                (_, Some(it)) => descriptor.bindings[it].name.clone(),
                _ => descriptor.name.clone(),
            },
            slowdown: self.figures(finding).map(|it| 1.0 / it.worst.efficiency()),
            is_aside: compiled.is_some() && is_unasked
                || is_in_library && !self.settings.libraries.are_shown,
        }
    }
}

impl<'a> Copies<'a> {
    /// Of each finding that is about cost.
    pub(in crate::editor) fn figures(&self) -> Vec<&'a Figures> {
        self.findings.iter().filter_map(|it| self.shown.figures(it)).collect()
    }

    pub(in crate::editor) fn diagnostic(&self) -> Diagnostic {
        let (worst, copies) = (self.findings[0], self.findings.len());
        let mut diagnostic = Diagnostic { copies, ..self.shown.diagnostic(worst) };
        let others = self.findings[1..].iter().filter_map(|it| it.provenance.as_ref());
        diagnostic.call_sites.extend(others.flat_map(|it| &it.call_sites).cloned());
        let mut seen = FxHashSet::default();
        diagnostic.call_sites.retain(|site| seen.insert((site.path.clone(), site.line)));
        match self.shown.figures(worst) {
            _ if copies == 1 => {}
            Some(_) => diagnostic.message += &format!("; the worst of {copies} copies"),
            None => diagnostic.message += &format!("; {copies} copies"),
        }
        diagnostic
    }
}

/// `k<128>` for `k<(unsigned long)128>`.
fn without_casts(name: &str) -> String {
    let casts =
        ["(unsigned long)", "(unsigned int)", "(long)", "(unsigned long long)", "(long long)"];
    casts.into_iter().fold(name.into(), |name, cast| name.replace(cast, ""))
}
