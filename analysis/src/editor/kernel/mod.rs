//! What there is to say of one audited kernel, whichever file is asking.

mod accesses;
mod copies;
mod declarations;
mod launch;
mod races;
mod review;

use std::sync::Arc;

use warpsight_syntax::descriptor::BindingId;
use warpsight_syntax::kir::Allowance;
use warpsight_syntax::reading::{Compiled, Provenance};
use warpsight_syntax::{Kernel, Span};

use crate::Settings;
use crate::analyse::Input;
use crate::audit::{AccessReport, Anchor, Finding, KernelAudit};
use crate::wording::Words;
pub(super) use accesses::opportunity;
pub(super) use copies::Copies;

#[derive(Debug, Clone)]
pub struct AuditedKernel {
    /// Among the kernels of its document.
    pub(super) position: usize,
    pub(super) origin: usize,
    pub kernel: Arc<Kernel>,
    /// The same `Arc` for as long as edits leave the kernel alone.
    pub audit: Arc<KernelAudit>,
    pub(super) compiled: Option<Arc<Compiled>>,
}

impl AuditedKernel {
    /// `None` unless it was read from PTX.
    pub fn compiled(&self) -> Option<&Compiled> {
        self.compiled.as_deref()
    }

    /// For the server alone: whether a library's header defines it.
    #[doc(hidden)]
    pub fn is_in_library(&self) -> bool {
        self.compiled()
            .is_some_and(|it| it.location.as_ref().is_some_and(|own| it.is_in_library(own)))
    }

    /// Where the whole kernel is in the document.
    pub fn extent(&self) -> Span {
        self.kernel.source_map.kernel.shifted(self.origin)
    }

    /// Where a part of the kernel is in the document.
    pub fn span(&self, anchor: Anchor) -> Span {
        anchor.span(&self.kernel.source_map).shifted(self.origin)
    }

    /// For the server alone: where a part of a compiled kernel is in its source.
    #[doc(hidden)]
    pub fn provenance(&self, anchor: Anchor) -> Option<Provenance> {
        anchor.provenance(&Words {
            compiled: self.compiled(),
            ..Words::plain(&self.kernel.descriptor)
        })
    }

    /// Its name, or words for it where the user never wrote that name, such as "the 3rd argument".
    pub fn buffer_name(&self, id: BindingId) -> String {
        let words = Words { compiled: self.compiled(), ..Words::plain(&self.kernel.descriptor) };
        let name = &words.descriptor.bindings[id].name;
        words.stand_in(name).unwrap_or_else(|| name.clone())
    }

    /// A name for each of the access's notes that stays the same through edits, such as `value:n`.
    pub fn note_keys(&self, access: &AccessReport) -> Vec<String> {
        access.remarks.iter().map(|it| it.key(&self.kernel.descriptor)).collect()
    }
}

/// A kernel, with the settings and the comments that decide what is shown of it.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a> {
    pub kernel: &'a AuditedKernel,
    pub settings: &'a Settings,
    /// Those of its own document.
    pub allowances: &'a [Allowance],
}

impl<'a> Shown<'a> {
    fn input(&self, text: Option<&'a str>) -> Input<'a> {
        let (kernel, compiled) = (&self.kernel.kernel, self.kernel.compiled());
        Input { kernel, compiled, text, settings: self.settings }
    }

    pub(super) fn words(&self) -> Words<'a> {
        self.input(None).words()
    }

    /// Those that no comment allows.
    pub(super) fn findings(self) -> impl Iterator<Item = &'a Finding> {
        self.kernel.audit.findings.iter().filter(move |it| !self.allows(it))
    }

    /// Whether a comment allows the finding, on a line of its own or on the kernel's first.
    fn allows(&self, finding: &Finding) -> bool {
        let (code, kernel): (&str, _) = (finding.code.into(), self.kernel);
        // The comment above a kernel points at its origin.
        let header = Span::new(kernel.origin, kernel.extent().start);
        finding.ends().any(|(anchor, provenance)| {
            let mut allowances = self.allowances.iter().filter(|it| it.code == code);
            allowances.any(|it| it.line.touches(kernel.span(anchor)) || it.line.touches(header))
                || kernel.compiled().is_some_and(|it| it.allows(code, provenance))
        })
    }
}
