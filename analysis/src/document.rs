//! A source text that follows edits, and keeps the audit of every kernel that they leave alone.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{BindingId, ParameterId};
use warpsight_syntax::kir::SourceFile;
use warpsight_syntax::{Kernel, Problem, ProblemCode, Span, TextEdit, vyre};

use crate::audit::{Anchor, Code, Finding, KernelAudit, Severity, Witness, audit};
use crate::wording::code;
use crate::{Fix, Hover, Settings, Target, fix, hover};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Kir,
    VyreJson,
}

pub struct Document {
    source: Source,
    settings: Settings,
    /// The target that `audits` are for.
    target: Target,
    /// By the kernel's address, which an entry keeps from being reused.
    audits: FxHashMap<usize, Entry>,
}

enum Source {
    Kir(SourceFile),
    Vyre { text: String, kernel: Option<Arc<Kernel>>, problems: Vec<Problem> },
}

struct Entry {
    _kernel: Arc<Kernel>,
    audit: Arc<KernelAudit>,
    refused_parameters: Vec<(ParameterId, String)>,
    /// Searched for on request. An edit counts from the kernel's origin.
    fixes: FxHashMap<BindingId, Option<Fix>>,
}

#[derive(Debug, Clone)]
pub struct AuditedKernel {
    origin: usize,
    pub kernel: Arc<Kernel>,
    /// The same `Arc` for as long as edits leave the kernel alone.
    pub audit: Arc<KernelAudit>,
}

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

impl Source {
    fn vyre(text: String) -> Self {
        let vyre::Reading { kernel, problems } = vyre::read(&text);
        Self::Vyre { text, kernel: kernel.map(Arc::new), problems }
    }

    fn kernels(&self) -> Box<dyn Iterator<Item = (usize, &Arc<Kernel>)> + '_> {
        match self {
            Self::Kir(file) => Box::new(file.kernels()),
            Self::Vyre { kernel, .. } => Box::new(kernel.iter().map(|kernel| (0, kernel))),
        }
    }

    fn target(&self) -> Option<(Result<Target, String>, Span)> {
        let Self::Kir(file) = self else { return None };
        file.target().map(|(name, span)| (Target::named(name), span))
    }
}

fn key(kernel: &Arc<Kernel>) -> usize {
    Arc::as_ptr(kernel).addr()
}

impl Document {
    pub fn new(format: Format, text: &str, settings: Settings) -> Self {
        let source = match format {
            Format::Kir => Source::Kir(SourceFile::new(text)),
            Format::VyreJson => Source::vyre(text.to_owned()),
        };
        let mut document =
            Self { source, settings, target: Target::default(), audits: FxHashMap::default() };
        document.forget_outdated();
        document
    }

    /// The span must lie within the text, on character boundaries.
    pub fn edit(&mut self, edit: &TextEdit) {
        match &mut self.source {
            Source::Kir(file) => file.edit(edit),
            Source::Vyre { text, .. } => {
                text.replace_range(edit.span.range(), &edit.text);
                self.source = Source::vyre(std::mem::take(text));
            }
        }
        self.forget_outdated();
    }

    fn forget_outdated(&mut self) {
        let declared = self.source.target().and_then(|(target, _)| target.ok());
        let target = self.settings.target.or(declared).unwrap_or_default();
        let target = self.settings.banks.map_or(target, |banks| target.with_banks(banks));
        let mut earlier = std::mem::take(&mut self.audits);
        if std::mem::replace(&mut self.target, target) == target {
            self.audits = self
                .source
                .kernels()
                .filter_map(|(_, kernel)| earlier.remove_entry(&key(kernel)))
                .collect();
        }
    }

    /// Audits the kernels that need it, asking `go_on` before each. Returns whether all are done.
    pub fn audit_while(&mut self, mut go_on: impl FnMut() -> bool) -> bool {
        for (_, kernel) in self.source.kernels() {
            if !self.audits.contains_key(&key(kernel)) {
                if !go_on() {
                    return false;
                }
                self.audits.insert(key(kernel), Entry::new(kernel, &self.settings, self.target));
            }
        }
        true
    }

    pub fn kernels(&mut self) -> Vec<AuditedKernel> {
        self.kernels_touching(Span::new(0, usize::MAX))
    }

    fn kernels_touching(&mut self, span: Span) -> Vec<AuditedKernel> {
        let touching = self
            .source
            .kernels()
            .filter(|(origin, it)| it.source_map.kernel.shifted(*origin).touches(span));
        let audited = touching.map(|(origin, kernel)| {
            let entry = self
                .audits
                .entry(key(kernel))
                .or_insert_with(|| Entry::new(kernel, &self.settings, self.target));
            AuditedKernel { origin, kernel: kernel.clone(), audit: entry.audit.clone() }
        });
        audited.collect()
    }

    /// Errors and findings, in the order of the text.
    pub fn diagnostics(&mut self) -> Vec<Diagnostic> {
        let problems = match &self.source {
            Source::Kir(file) => file.problems(),
            Source::Vyre { problems, .. } => problems.clone(),
        };
        let mut diagnostics: Vec<_> = problems.into_iter().map(Diagnostic::from).collect();
        if let Some((Err(message), span)) = self.source.target() {
            diagnostics.push(Problem { code: ProblemCode::UnknownName, message, span }.into());
        }
        for kernel in self.kernels() {
            for (parameter, message) in &self.audits[&key(&kernel.kernel)].refused_parameters {
                let span = kernel.span(Anchor::Parameter(*parameter));
                diagnostics.push(
                    Problem { code: ProblemCode::InvalidValue, message: message.clone(), span }
                        .into(),
                );
            }
            diagnostics
                .extend(kernel.audit.findings.iter().map(|finding| kernel.diagnostic(finding)));
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        diagnostics
    }

    pub fn hover(&mut self, offset: usize) -> Option<Hover> {
        self.kernels_touching(Span::new(offset, offset))
            .iter()
            .find_map(|kernel| hover::at(kernel, offset))
    }

    /// The fixes for the findings that touch `span`, or whose buffer is declared there. Each
    /// comes with the findings that it addresses.
    pub fn fixes(&mut self, span: Span) -> Vec<(Fix, Vec<Diagnostic>)> {
        let kernels = self.kernels_touching(span);
        let Source::Kir(file) = &self.source else { return Vec::new() };
        let mut fixes = Vec::new();
        for kernel in kernels {
            let Some(entry) = self.audits.get_mut(&key(&kernel.kernel)) else { continue };
            for binding in kernel.kernel.descriptor.bindings.indices() {
                let conflicts = kernel
                    .audit
                    .findings
                    .iter()
                    .filter(|it| it.code == Code::BankConflict && it.binding == Some(binding));
                let mut anchors = conflicts
                    .clone()
                    .flat_map(|finding| [finding.anchor, Anchor::Binding(binding)]);
                if !anchors.any(|anchor| kernel.span(anchor).touches(span)) {
                    continue;
                }
                let site = fix::Site {
                    file,
                    origin: kernel.origin,
                    kernel: &kernel.kernel,
                    settings: &self.settings,
                    target: self.target,
                };
                if let Some(fix) =
                    entry.fixes.entry(binding).or_insert_with(|| fix::pad_rows(&site, binding))
                {
                    fixes.push((
                        fix.shifted(kernel.origin),
                        conflicts.map(|it| kernel.diagnostic(it)).collect(),
                    ));
                }
            }
        }
        fixes
    }
}

impl Entry {
    fn new(kernel: &Arc<Kernel>, settings: &Settings, target: Target) -> Self {
        let (launched, refused_parameters) = settings.launch(&kernel.descriptor);
        let audit = Arc::new(audit(&launched, target));
        Self { _kernel: kernel.clone(), audit, refused_parameters, fixes: FxHashMap::default() }
    }
}

impl AuditedKernel {
    /// Where a part of the kernel is in the document.
    pub fn span(&self, anchor: Anchor) -> Span {
        anchor.span(&self.kernel.source_map).shifted(self.origin)
    }

    fn diagnostic(&self, finding: &Finding) -> Diagnostic {
        let declaration = finding.binding.map(|binding| {
            let name = code(&self.kernel.descriptor.bindings[binding].name);
            (self.span(Anchor::Binding(binding)), format!("{name} is declared here"))
        });
        let anchored = finding
            .notes
            .iter()
            .filter_map(|note| Some((self.span(note.anchor?), note.text.clone())));
        Diagnostic {
            code: finding.code.into(),
            severity: finding.code.severity(),
            message: finding.message.clone(),
            span: self.span(finding.anchor),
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
