//! The analysis of one kernel, from what a reader gave to figures, findings and advice.

use std::sync::Arc;

use warpsight_syntax::Kernel;
use warpsight_syntax::descriptor::{Dispatch, KernelDescriptor, ParameterId};
use warpsight_syntax::reading::Compiled;

use crate::audit::{
    self, Anchor, Code, Finding, Guesses, KernelAudit, Telling, block_shapes, opportunities,
};
use crate::engine::trace::{Purpose, Trace};
use crate::facts::Facts;
use crate::fix::promote::Plans;
use crate::fix::{Draft, advice};
use crate::machine::Machine;
use crate::wording::Words;
use crate::{Settings, Target};

/// A kernel, and the settings that it is launched under.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub kernel: &'a Kernel,
    pub compiled: Option<&'a Compiled>,
    /// What its spans count within, if a person wrote that.
    pub text: Option<&'a str>,
    pub settings: &'a Settings,
}

pub(crate) struct Analysis {
    pub audit: KernelAudit,
    /// Of the tiles that promotion could stage.
    pub plans: Plans,
    /// Why each of these cannot take the value that the settings give it.
    pub refused_parameters: Vec<(ParameterId, String)>,
    /// What was audited, if the kernel's own code bettered the reader's guess at its block.
    pub reshaped: Option<Arc<Kernel>>,
    /// With the shapes that are left of such a guess.
    pub guessed: Option<Arc<Compiled>>,
}

impl Analysis {
    pub(crate) fn skipped(descriptor: &KernelDescriptor, target: Target) -> Self {
        let Dispatch { workgroup, grid, .. } = descriptor.dispatch;
        let audit =
            KernelAudit { target, workgroup, grid, accesses: Vec::new(), findings: Vec::new() };
        let (plans, refused_parameters, reshaped, guessed) = Default::default();
        Self { audit, plans, refused_parameters, reshaped, guessed }
    }
}

/// With a `draft`, staging is suggested only where it can be written into that.
pub(crate) fn analyse(input: Input<'_>, target: Target, draft: Option<&Draft<'_>>) -> Analysis {
    let mut guesses = input
        .guessed()
        .map(|it| Guesses::new(&input.kernel.descriptor, it, input.settings, target));
    let facts = Facts::new(&input.kernel.descriptor);
    let (better, mut guessed) = guesses.as_mut().and_then(|it| input.reshaped(&facts, it)).unzip();
    let better = better.flatten();
    let (kernel, settings) = (better.as_deref().unwrap_or(input.kernel), input.settings);
    let (launched, refused_parameters) = settings.launch(&kernel.descriptor);
    let facts =
        if std::ptr::eq(facts.descriptor, &*launched) { facts } else { Facts::new(&launched) };
    let machine = Machine::knowing(&facts, target, input.compiled);
    let mut trace = match &mut guesses {
        Some(guesses) => guesses.take_trace(&launched),
        None => Trace::new(&launched, target.warp_size, Purpose::default()),
    };
    let mut audit = match guesses.as_mut().zip(guessed.as_mut()) {
        Some((guesses, compiled)) => {
            let mut audit = audit::audit_under_guess(&launched, &machine, &mut trace);
            guesses.confirm(&mut audit, &machine, &mut compiled.plausible_blocks);
            audit
        }
        None => audit::audit_on(&launched, &machine, &mut trace),
    };
    if guessed.is_none() && !kernel.has_errors {
        audit::races::check(&launched, &machine, &trace, input.compiled, &mut audit);
    }
    let compiled = guessed.as_ref().or(input.compiled);
    let input = Input { kernel, compiled, ..input };
    let plans = Plans::new(&facts, &audit, settings.budget(target), draft);
    audit.findings.extend(plans.findings(&launched));
    let is_on = |code| settings.severity(code).is_some();
    audit.findings.extend(input.opportunities(&facts, &audit, is_on));
    audit.findings.extend(
        compiled.into_iter().flat_map(|it| audit::check_compiled(it, &audit)).collect::<Vec<_>>(),
    );
    if let Some(compiled) = compiled {
        audit::rules::shared_overflow::add_static(compiled, &mut audit);
    }
    audit.findings.retain(|it| is_on(it.code) && input.holds(it.code) && input.is_open_to(it));
    if let Some(compiled) = compiled {
        let (facts, trace, guesses) = (&facts, &trace, guesses.as_mut());
        advice::Adviser { facts, trace, guesses, compiled }.advise(settings, &mut audit);
    }
    input.telling(&launched).tell(&mut audit);
    Analysis {
        audit,
        plans,
        refused_parameters,
        reshaped: better.clone(),
        guessed: guessed.clone().map(Arc::new),
    }
}

/// Every opportunity that is not turned off by name: also those that are off by default.
pub(crate) fn all_opportunities(input: Input<'_>, audit: &KernelAudit) -> Vec<Finding> {
    let (launched, _) = input.settings.launch(&input.kernel.descriptor);
    let is_wanted = |code| !input.settings.turns_off(code);
    let mut found = input.opportunities(&Facts::new(&launched), audit, is_wanted);
    input.telling(&launched).tell_findings(&mut found, audit);
    found
}

impl<'a> Input<'a> {
    pub(crate) fn words(&self) -> Words<'a> {
        let (descriptor, is_for_editor) = (&self.kernel.descriptor, self.settings.is_for_editor);
        Words { descriptor, compiled: self.compiled, is_for_editor }
    }

    fn telling(&self, launched: &'a KernelDescriptor) -> Telling<'a> {
        let words = Words { descriptor: launched, ..self.words() };
        Telling { words, source_map: Some(&self.kernel.source_map), text: self.text }
    }

    /// If the shape of its block is a guess.
    fn guessed(&self) -> Option<&'a Compiled> {
        self.compiled.filter(|it| !it.plausible_blocks.is_empty())
    }

    /// If the shape of its block is a guess: those that its own code allows, and the kernel in the
    /// first of them if that is a new one.
    fn reshaped(
        &self,
        facts: &Facts<'_>,
        guesses: &mut Guesses<'_>,
    ) -> Option<(Option<Arc<Kernel>>, Compiled)> {
        let mut compiled = self.guessed()?.clone();
        if compiled.is_as_read() {
            compiled.plausible_blocks = block_shapes::fitting(facts, &compiled, guesses);
        }
        let shape = Some(compiled.plausible_blocks[0])
            .filter(|&it| it != self.kernel.descriptor.dispatch.workgroup);
        Some((shape.and_then(|it| compiled.reshaped(it)).map(Arc::new), compiled))
    }

    /// Whether what a rule finds would hold for the true shape of the block.
    fn holds(&self, code: Code) -> bool {
        self.guessed().is_none() || !code.depends_on_block()
    }

    fn opportunities(
        &self,
        facts: &Facts<'_>,
        audit: &KernelAudit,
        is_wanted: impl Fn(Code) -> bool,
    ) -> Vec<Finding> {
        // A broken line may hide a store or a use.
        let is_sure = |code| !self.kernel.has_errors && self.holds(code);
        let mut found = opportunities::find(facts, audit, |code| is_sure(code) && is_wanted(code));
        found.retain(|it| self.is_open_to(it));
        found
    }

    /// A part of an instruction cannot be rewritten by itself.
    fn is_open_to(&self, finding: &Finding) -> bool {
        let (Anchor::Op(op), Some(compiled)) = (finding.anchor, self.compiled) else { return true };
        let descriptor = &self.kernel.descriptor;
        let within =
            descriptor.ops[op].kind.blocks().into_iter().flat_map(|it| &descriptor.blocks[it]);
        !finding.code.is_opportunity() && finding.code != Code::SharedPromotion
            || std::iter::once(&op).chain(within).all(|&it| compiled.part(it).is_none())
    }
}
