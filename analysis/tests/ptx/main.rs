//! What PTX computes and costs once it is lowered.

#[path = "../support/mod.rs"]
mod support;

mod branches;
mod compiled;
mod integers;
mod lanes;
mod loops;
mod matrices;
mod memory;
mod spellings;

use warpsight_analysis::reference::{self, Buffer, Launch, Memory};
use warpsight_analysis::{Code, KernelAudit, Severity, Target, audit};
use warpsight_syntax::descriptor::KernelDescriptor;
use warpsight_syntax::kir;
use warpsight_syntax::ptx::{Lowered, Module};

/// A kernel in which `%t` is the thread, and `%out` and `%in` are its two parameters.
fn module(declarations: &str, body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n{declarations}
.visible .entry k(.param .u64 k_param_0, .param .u64 k_param_1, .param .u32 k_param_2) {{
.reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %t, %r<99>; .reg .b64 %out, %in, %d<99>;
ld.param.u64 %out, [k_param_0]; ld.param.u64 %in, [k_param_1]; mov.u32 %t, %tid.x;
{body}\n}}"
    )
}

fn lower(text: &str, threads: u32) -> Lowered {
    let module = Module::parse(text);
    assert_eq!(module.problems(), [], "in\n{text}");
    module.lower(&module.entries()[0], [threads, 1, 1]).unwrap()
}

/// Runs a kernel with `input` behind `%in`, and returns `count` words from behind `%out`.
fn run(kernel: &KernelDescriptor, input: &[u32], count: usize) -> Vec<u32> {
    let slot = |name: &str| kernel.bindings.iter().find(|it| it.name == name).map(|it| it.slot);
    let (output, mut memory) =
        (slot("param_0").unwrap(), Memory::filled(kernel, 1 << 20, |_, _| 0));
    if let Some(slot) = slot("param_1") {
        memory = memory.with(slot, Buffer::from_words(input.iter().copied()));
    }
    if let Err(fault) = reference::run(kernel, &Launch::default(), &mut memory) {
        panic!("{fault} in\n{}", kir::print(kernel));
    }
    memory.words(output, count as u64)
}

/// What `body` leaves in `%r0` in each of 32 threads.
fn results(declarations: &str, body: &str) -> Vec<u32> {
    let body = format!("{body}\nmad.wide.u32 %d0, %t, 4, %out; st.global.u32 [%d0], %r0;");
    run(&lower(&module(declarations, &body), 32).kernel.descriptor, &[], 32)
}

/// Also holds the audit against that of the kernel's `.kir`.
fn audited(kernel: &KernelDescriptor) -> KernelAudit {
    let summary = |audit: &KernelAudit| {
        let figures = |it: &warpsight_analysis::AccessReport| {
            (it.certainty, it.figures.as_ref().map(|figures| (figures.largest, figures.ways)))
        };
        (audit.accesses.iter().map(figures).collect::<Vec<_>>(), warnings(audit))
    };
    let (direct, text) = (audit(kernel, Target::default()), kir::print(kernel));
    let reread = audit(&support::parse(&text).descriptor, Target::default());
    assert_eq!(summary(&direct), summary(&reread), "in\n{text}");
    direct
}

fn warnings(audit: &KernelAudit) -> Vec<Code> {
    let codes = audit.findings.iter().map(|finding| finding.code);
    codes.filter(|code| code.severity() == Severity::Warning).collect()
}
