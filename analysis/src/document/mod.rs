//! A source text that follows edits, and keeps the audit of every kernel that they leave alone.

mod actions;
mod assembly;
mod buffer;
mod copies;
mod description;
mod diagnostic;
mod hover;
mod labels;
mod optimization;
mod review;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use strum::VariantNames;
use warpsight_syntax::descriptor::ParameterId;
use warpsight_syntax::kir::{Allowance, SourceFile};
use warpsight_syntax::{Kernel, Problem, ProblemCode, Span, TextEdit, ptx, vyre};

use crate::audit::{Anchor, Code, Finding, KernelAudit, Severity, audit};
use crate::compiled::{self, Assembly, Compiled};
use crate::fix::promote::Plans;
use crate::fix::{Draft, FixKind, Offer};
use crate::wording::code;
use crate::{Settings, Target, opportunities};
pub use description::Description;
pub use diagnostic::Diagnostic;
pub use hover::Hover;
pub use labels::Label;
pub use optimization::Optimization;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Kir,
    VyreJson,
    /// See also [`Document::from_ptx`].
    Ptx,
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
    Ptx(Box<Assembly>),
}

struct Entry {
    _kernel: Arc<Kernel>,
    audit: Arc<KernelAudit>,
    refused_parameters: Vec<(ParameterId, String)>,
    plans: Plans,
    /// Searched for on request. An edit counts from the kernel's origin.
    offers: FxHashMap<(FixKind, Anchor), Offer>,
}

#[derive(Debug, Clone)]
pub struct AuditedKernel {
    origin: usize,
    pub kernel: Arc<Kernel>,
    /// The same `Arc` for as long as edits leave the kernel alone.
    pub audit: Arc<KernelAudit>,
    compiled: Option<Arc<Compiled>>,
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
            Self::Ptx(assembly) => Box::new(assembly.kernels.iter().map(|(kernel, _)| (0, kernel))),
        }
    }

    fn compiled(&self, kernel: &Kernel) -> Option<&Arc<Compiled>> {
        let Self::Ptx(assembly) = self else { return None };
        let place = |kernel: &Kernel| kernel.source_map.kernel;
        let position = assembly.kernels.binary_search_by_key(&place(kernel), |(it, _)| place(it));
        Some(&assembly.kernels[position.ok()?].1)
    }

    /// The text of a span that does not leave its kernel.
    fn slice(&self, span: Span) -> String {
        match self {
            Self::Kir(file) => file.text()[span.range()].to_owned(),
            Self::Vyre { text, .. } => text[span.range()].to_owned(),
            Self::Ptx(assembly) => assembly.text[span.range()].to_owned(),
        }
    }

    fn allowances(&self) -> Vec<Allowance> {
        if let Self::Kir(file) = self { file.allowances() } else { Vec::new() }
    }

    fn target(&self) -> Option<(Result<Target, String>, Span)> {
        match self {
            Self::Kir(file) => file.target().map(|(name, span)| (Target::named(name), span)),
            Self::Ptx(assembly) => assembly.target().map(|(target, span)| (Ok(target), span)),
            Self::Vyre { .. } => None,
        }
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
            Format::Ptx => return Self::from_ptx(text, settings, |_| None),
        };
        Self::with_source(source, settings)
    }

    fn with_source(source: Source, settings: Settings) -> Self {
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
            Source::Ptx(assembly) => {
                let (mut text, mut sources) =
                    (std::mem::take(&mut assembly.text), assembly.source_texts());
                text.replace_range(edit.span.range(), &edit.text);
                **assembly = Assembly::new(text, &self.settings, &mut |path| sources.remove(path));
            }
        }
        self.forget_outdated();
    }

    /// `None` unless it is `.kir`.
    pub(crate) fn source_file(&self) -> Option<&SourceFile> {
        if let Source::Kir(file) = &self.source { Some(file) } else { None }
    }

    /// `None` unless it is PTX.
    pub(crate) fn module(&self) -> Option<&ptx::Module> {
        if let Source::Ptx(assembly) = &self.source { Some(&assembly.module) } else { None }
    }

    fn forget_outdated(&mut self) {
        let declared = self.source.target().and_then(|(target, _)| target.ok());
        let target =
            self.settings.target.or(declared).or(self.settings.defaults.target).unwrap_or_default();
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

    /// The target in effect, and the name in the file's own `target` line if it has one.
    pub fn target(&self) -> (Target, Option<Span>) {
        (self.target, self.source.target().map(|(_, span)| span))
    }

    /// Audits the kernels that need it, asking `go_on` before each. Returns whether all are done.
    pub fn audit_while(&mut self, mut go_on: impl FnMut() -> bool) -> bool {
        for (origin, kernel) in self.source.kernels() {
            if !self.audits.contains_key(&key(kernel)) {
                if !go_on() {
                    return false;
                }
                self.audits.insert(
                    key(kernel),
                    Entry::new(
                        &self.source,
                        origin,
                        kernel,
                        self.source.compiled(kernel).map(Arc::as_ref),
                        &self.settings,
                        self.target,
                    ),
                );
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
            let entry = self.audits.entry(key(kernel)).or_insert_with(|| {
                Entry::new(
                    &self.source,
                    origin,
                    kernel,
                    self.source.compiled(kernel).map(Arc::as_ref),
                    &self.settings,
                    self.target,
                )
            });
            let compiled = self.source.compiled(kernel).cloned();
            AuditedKernel { origin, kernel: kernel.clone(), audit: entry.audit.clone(), compiled }
        });
        audited.collect()
    }

    /// The faults of the text itself. A finding is none of them, whatever its severity.
    pub fn errors(&mut self) -> Vec<Diagnostic> {
        let mut errors = self.diagnostics();
        errors.retain(|it| it.severity == Severity::Error && it.code.parse::<Code>().is_err());
        errors
    }

    /// Errors and findings, in the order of the text.
    pub fn diagnostics(&mut self) -> Vec<Diagnostic> {
        let problems = match &self.source {
            Source::Kir(file) => file.problems(),
            Source::Vyre { problems, .. } => problems.clone(),
            Source::Ptx(assembly) => assembly.problems.clone(),
        };
        let mut diagnostics: Vec<_> = problems.into_iter().map(Diagnostic::from).collect();
        if let Some((Err(message), span)) = self.source.target() {
            diagnostics.push(Problem { code: ProblemCode::UnknownName, message, span }.into());
        }
        let allowances = self.source.allowances();
        for allowance in allowances.iter().filter(|it| !Code::VARIANTS.contains(&it.code.as_str()))
        {
            let message = format!(
                "unknown code {}; expected one of {}",
                code(&allowance.code),
                Code::VARIANTS.join(", ")
            );
            let problem =
                Problem { code: ProblemCode::UnknownName, message, span: allowance.comment };
            diagnostics.push(Diagnostic { severity: Severity::Warning, ..problem.into() });
        }
        for kernel in self.kernels() {
            for (parameter, message) in &self.audits[&key(&kernel.kernel)].refused_parameters {
                let span = kernel.span(Anchor::Parameter(*parameter));
                diagnostics.push(
                    Problem { code: ProblemCode::InvalidValue, message: message.clone(), span }
                        .into(),
                );
            }
            let causes = copies::gather(&kernel, kernel.unsilenced(&allowances));
            diagnostics.extend(causes.iter().map(|it| it.diagnostic(&kernel, &self.settings)));
            diagnostics
                .extend(kernel.compiled().into_iter().flat_map(|it| self.remarks(&kernel, it)));
        }
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        diagnostics
    }
}

impl Entry {
    fn new(
        source: &Source,
        origin: usize,
        kernel: &Arc<Kernel>,
        compiled: Option<&Compiled>,
        settings: &Settings,
        target: Target,
    ) -> Self {
        let (launched, refused_parameters) = settings.launch(&kernel.descriptor);
        let guessed = compiled.filter(|it| !it.plausible_blocks.is_empty());
        let mut audit = match guessed {
            Some(compiled) => compiled::audit_under_guess(&launched, compiled, settings, target),
            None => audit(&launched, target),
        };
        if let Some(compiled) = compiled {
            compiled::advise(&launched, compiled, &mut audit);
        }
        let draft = match source {
            // An optimised kernel is not what the text says.
            _ if kernel.source_map.statements.is_empty() => None,
            Source::Kir(file) => Some(Draft::new(file, origin, kernel, settings, target)),
            Source::Vyre { .. } | Source::Ptx(_) => None,
        };
        let plans = Plans::new(&launched, &audit, settings.budget(target), draft.as_ref());
        audit.findings.extend(plans.findings(&launched));
        audit.savings = plans.savings();
        if !kernel.has_errors {
            let is_on = |code| settings.severity(code).is_some();
            audit.findings.extend(opportunities::find(&launched, &audit, is_on));
        }
        let holds = |code: Code| guessed.is_none() || !code.depends_on_block();
        audit.findings.retain(|it| settings.severity(it.code).is_some() && holds(it.code));
        Self {
            _kernel: kernel.clone(),
            audit: Arc::new(audit),
            refused_parameters,
            plans,
            offers: FxHashMap::default(),
        }
    }
}

impl AuditedKernel {
    /// `None` unless it was read from PTX.
    pub fn compiled(&self) -> Option<&Compiled> {
        self.compiled.as_deref()
    }

    /// Where the whole kernel is in the document.
    pub fn extent(&self) -> Span {
        self.kernel.source_map.kernel.shifted(self.origin)
    }

    /// Where a part of the kernel is in the document.
    pub fn span(&self, anchor: Anchor) -> Span {
        anchor.span(&self.kernel.source_map).shifted(self.origin)
    }

    /// The findings that no comment allows.
    fn unsilenced(&self, allowances: &[Allowance]) -> impl Iterator<Item = &Finding> {
        self.audit.findings.iter().filter(|it| !self.is_allowed(allowances, it.code, it.anchor))
    }

    /// Whether a comment allows `code`, on the anchor's line or on the kernel's first.
    fn is_allowed(&self, allowances: &[Allowance], code: Code, anchor: Anchor) -> bool {
        if let Some(compiled) = self.compiled() {
            return compiled
                .allows(code, compiled.provenance(anchor).map(|it| it.location).as_ref());
        }
        // The comment above a kernel points at its origin.
        let header = Span::new(self.origin, self.origin + self.kernel.source_map.kernel.start);
        let (code, place): (&str, _) = (code.into(), self.span(anchor));
        allowances
            .iter()
            .any(|it| it.code == code && (it.line.touches(place) || it.line.touches(header)))
    }
}
