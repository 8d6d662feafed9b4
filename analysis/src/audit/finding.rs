//! What a rule finds, and how that gets its key and its words.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{BindingId, OpId, ParameterId};
use warpsight_syntax::reading::Provenance;
use warpsight_syntax::{SourceMap, Span};

use super::advice::Advice;
use super::rules::{About, Claim};
use super::{Code, KernelAudit, Witness};
use crate::wording::Words;

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    pub code: Code,
    pub message: String,
    pub anchor: Anchor,
    /// The buffer that it concerns.
    pub binding: Option<BindingId>,
    pub witness: Option<Witness>,
    /// The evidence in words, then any assumptions.
    pub notes: Vec<Note>,
    /// It names the finding, and stays the same through edits to other accesses and through
    /// changes to its figures. The copies that unrolling or inlining made of an access share it.
    pub key: String,
    /// How much of the key comes before the code that it is on.
    pub(crate) stem_length: usize,
    /// What `message` and `notes` are worded from.
    pub(crate) claim: Claim,
    /// Its access's position in the audit.
    pub(crate) access: Option<usize>,
    pub(crate) advice: Option<Advice>,
    pub(crate) provenance: Option<Provenance>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub text: String,
    pub anchor: Option<Anchor>,
}

/// A part of a kernel that has a span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchor {
    Kernel,
    Op(OpId),
    Binding(BindingId),
    Parameter(ParameterId),
}

/// How one kernel's results are told: in which words, and of which text.
#[derive(Clone, Copy)]
pub(crate) struct Telling<'a> {
    pub words: Words<'a>,
    pub source_map: Option<&'a SourceMap>,
    /// What the spans count within, if a person wrote that.
    pub text: Option<&'a str>,
}

/// A place that a finding is about.
pub(crate) type End<'a> = (Anchor, Option<&'a Provenance>);

/// It is equal for the copies of one access.
#[derive(PartialEq, Eq)]
enum Spot {
    Source(Arc<str>, u32, Option<Span>),
    Text(Span),
    Anchor(Anchor),
}

impl Finding {
    /// It has no words and no key until [`Telling::tell`], which the audits within a search skip.
    pub(crate) fn new(claim: impl Into<Claim>, anchor: Anchor, binding: Option<BindingId>) -> Self {
        let claim = claim.into();
        Self {
            code: claim.code(),
            message: String::new(),
            anchor,
            binding,
            witness: None,
            notes: Vec::new(),
            key: String::new(),
            stem_length: 0,
            claim,
            access: None,
            advice: None,
            provenance: None,
        }
    }

    /// Its own place, and then the other access of a race.
    pub(crate) fn ends(&self) -> impl Iterator<Item = End<'_>> {
        let other = self.race().map(|it| (Anchor::Op(it.first.op), it.first.provenance.as_ref()));
        std::iter::once((self.anchor, self.provenance.as_ref())).chain(other)
    }

    /// In `.kir`, the fixes speak for themselves.
    pub(crate) fn advice_note(&self, words: &Words<'_>) -> Option<String> {
        let is_said =
            |it: &Advice| !matches!(it, Advice::SwapAxes | Advice::Stage | Advice::PadOrSwizzle);
        self.advice
            .filter(|it| !words.is_kir() && is_said(it))
            .and_then(|_| self.advice_text(words))
    }

    pub(crate) fn advice_text(&self, words: &Words<'_>) -> Option<String> {
        let location = self.provenance.as_ref().map(|it| &it.location);
        let written =
            location.and_then(|it| Some(words.compiled?.source_text(it)?.slice(it.span?)));
        Some(self.advice?.text(words, self.binding?, written.unwrap_or_default()))
    }

    /// Where it is in the kernel's own text.
    pub(crate) fn span(&self, source_map: &SourceMap) -> Span {
        match &self.claim {
            Claim::NotModelled(instruction) => instruction.span,
            _ => self.anchor.span(source_map),
        }
    }
}

impl Anchor {
    pub(crate) fn span(self, source_map: &SourceMap) -> Span {
        match self {
            Self::Kernel => source_map.name,
            Self::Op(op) => source_map.ops[op],
            Self::Binding(binding) => source_map.bindings[binding].declaration,
            Self::Parameter(parameter) => source_map.parameters[parameter],
        }
    }

    /// Where it is in the source of a compiled kernel. What has no declaration is on the header.
    pub(crate) fn provenance(self, words: &Words<'_>) -> Option<Provenance> {
        let (compiled, descriptor) = (words.compiled?, words.descriptor);
        let declaration = match self {
            Self::Op(op) => return compiled.provenance(op),
            Self::Kernel => None,
            Self::Binding(id) => compiled.declaration(&descriptor.bindings[id].name),
            Self::Parameter(id) => compiled.declaration(&descriptor.parameters[id].name),
        };
        let location = declaration.or_else(|| compiled.location.clone())?;
        Some(Provenance { location, call_sites: Vec::new() })
    }
}

impl Note {
    pub(crate) fn new(text: impl Into<String>, anchor: impl Into<Option<Anchor>>) -> Self {
        Self { text: text.into(), anchor: anchor.into() }
    }
}

impl Telling<'_> {
    /// Words the remarks and the findings of an audit.
    pub(crate) fn tell(&self, audit: &mut KernelAudit) {
        for access in &mut audit.accesses {
            access.remarks.retain(|remark| {
                let note = remark.note(&self.words, audit.target);
                // Two loads of one buffer would say the same twice.
                let is_new = access.notes.last().is_none_or(|last| last.text != note.text);
                access.notes.extend(is_new.then_some(note));
                is_new
            });
        }
        let mut findings = std::mem::take(&mut audit.findings);
        self.tell_findings(&mut findings, audit);
        audit.findings = findings;
    }

    /// For findings about the kernel of `audit`, whose remarks have been worded.
    pub(crate) fn tell_findings(&self, findings: &mut [Finding], audit: &KernelAudit) {
        let mut spots: FxHashMap<String, Vec<Vec<Spot>>> = FxHashMap::default();
        for finding in findings {
            if finding.provenance.is_none() && !matches!(finding.claim, Claim::NotModelled(_)) {
                finding.provenance = finding.anchor.provenance(&self.words);
            }
            (finding.message, finding.notes) =
                finding.claim.word(&About { words: self.words, finding, audit });

            // Findings that read alike, such as two stores to `tile[x][y]`, are told by their order.
            let mut stem = self.stem(finding, audit);
            let spot: Vec<_> = finding.ends().map(|it| self.spot(it)).collect();
            finding.stem_length = stem.len();
            for written in finding.ends().filter_map(|it| self.written(it)) {
                stem.extend(["/", &written]);
            }
            let alike = spots.entry(stem.clone()).or_default();
            let earlier = alike.iter().position(|it| *it == spot).unwrap_or_else(|| {
                alike.push(spot);
                alike.len() - 1
            });
            finding.key = if earlier == 0 { stem } else { format!("{stem}#{}", earlier + 1) };
        }
    }

    fn spot(&self, (anchor, provenance): End<'_>) -> Spot {
        match (provenance, self.source_map) {
            (Some(Provenance { location, .. }), _) => {
                Spot::Source(location.path.clone(), location.line, location.span)
            }
            (None, Some(source_map)) => Spot::Text(anchor.span(source_map)),
            (None, None) => Spot::Anchor(anchor),
        }
    }

    /// `transpose/bank-conflict/load/tile`: it has no line, no id and no figure.
    fn stem(&self, finding: &Finding, audit: &KernelAudit) -> String {
        let descriptor = self.words.descriptor;
        let parts = [
            Some(descriptor.name.as_str()),
            Some(finding.code.into()),
            finding.access.map(|it| audit.accesses[it].kind.into()),
            finding.binding.map(|it| descriptor.bindings[it].name.as_str()),
            if let Claim::NotModelled(it) = &finding.claim { Some(&it.reason) } else { None },
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("/")
    }

    /// `tile[x][y]`, however it is spaced.
    fn written(&self, end: End<'_>) -> Option<String> {
        let written = match end {
            (Anchor::Op(_), Some(Provenance { location, .. })) => {
                let text = self.words.compiled.and_then(|it| it.source_text(location));
                text.zip(location.span).map(|(text, span)| text.slice(span))
            }
            (Anchor::Op(op), None) => self.text.zip(self.source_map).map(|(text, it)| {
                // An `if` is known by its first line.
                text[it.ops[op].range()].lines().next().unwrap_or_default()
            }),
            _ => None,
        };
        written.map(|it| without_comments(it).flat_map(str::split_whitespace).collect())
    }
}

/// The parts of an access's code between its `/* */` and `//` comments. It holds no string.
fn without_comments(code: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(code);
    std::iter::from_fn(move || {
        let code = rest.take()?;
        let openings = [("/*", "*/"), ("//", "\n")].into_iter();
        let Some((start, end)) = openings.filter_map(|it| Some((code.find(it.0)?, it.1))).min()
        else {
            return Some(code);
        };
        rest = code[start + 2..].split_once(end).map(|it| it.1);
        Some(&code[..start])
    })
}
