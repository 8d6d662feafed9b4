//! Kernels that a compiler wrote: the shapes that they are launched in, and the way back to their
//! source.

mod advice;
mod arrays;
mod comments;
mod names;
mod shapes;
mod sources;

use std::sync::Arc;

use index_vec::IndexVec;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::OpId;
use warpsight_syntax::ptx::{Entry, Lowered, Module, Origin};
use warpsight_syntax::{Kernel, Problem, Span};

use crate::audit::{Anchor, Code};
use crate::{Settings, Target};
pub(crate) use advice::advise;
pub(crate) use shapes::audit_under_guess;
pub use sources::SourceLocation;
pub(crate) use sources::{Provenance, Sources};

/// A PTX module and its kernels.
pub(crate) struct Assembly {
    pub text: String,
    pub module: Module,
    pub sources: Arc<Sources>,
    pub kernels: Vec<(Arc<Kernel>, Arc<Compiled>)>,
    pub problems: Vec<Problem>,
}

/// What is known of a kernel that was read from PTX, beyond its descriptor.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Compiled {
    /// As it is written in the PTX.
    pub symbol: String,
    /// Demangled, with its parameters' types.
    pub signature: String,
    /// Of the kernel's header.
    pub location: Option<SourceLocation>,
    /// If nothing states the shape of its block, those that it may have. The first was audited.
    pub plausible_blocks: Vec<[u32; 3]>,
    /// The instructions that touch memory and have no figures, each with the reason.
    pub unmodelled: Vec<(Span, Option<SourceLocation>, String)>,
    lowered: Arc<Lowered>,
    sources: Arc<Sources>,
    /// For a rewritten kernel, the op of `lowered` that each of its own came from.
    origins: Option<Arc<IndexVec<OpId, OpId>>>,
}

impl Assembly {
    pub(crate) fn new(
        text: String,
        settings: &Settings,
        read_source: &mut dyn FnMut(&str) -> Option<String>,
    ) -> Self {
        let module = Module::parse(&text);
        let sources = Arc::new(Sources::new(&module, read_source));
        let mut problems = module.problems().to_vec();
        // ptxas leaves a debug build as it is written.
        let options = module.target().and_then(|(_, span)| text[span.end..].lines().next());
        let is_debug = options.is_some_and(|it| it.split(',').any(|it| it.trim() == "debug"));
        let read = |entry| {
            let mut remarks = Vec::new();
            (Compiled::read(&module, entry, &sources, settings, &mut remarks), remarks)
        };
        // Only a caller on one of rayon's threads is known to have given them room to recurse.
        let read: Vec<_> = match rayon::current_thread_index() {
            Some(_) => module.entries().par_iter().map(read).collect(),
            None => module.entries().iter().map(read).collect(),
        };
        let kernels = read.into_iter().filter_map(|(read, remarks)| {
            problems.extend(remarks);
            let (mut kernel, compiled) = read.map_err(|problem| problems.push(problem)).ok()?;
            kernel.descriptor.merges_shared = !is_debug;
            Some((Arc::new(kernel), Arc::new(compiled)))
        });
        let kernels = kernels.collect();
        Self { text, module, sources, kernels, problems }
    }

    /// PTX names the oldest GPU that can run it, which may be none of ours.
    pub(crate) fn target(&self) -> Option<(Target, Span)> {
        let version = |name: &str| {
            let digits = name.strip_prefix("sm_")?.trim_end_matches(char::is_alphabetic);
            digits.parse::<u32>().ok()
        };
        let (name, span) = self.module.target()?;
        let wanted = version(name)?;
        let runs_it = Target::all().filter(|it| version(it.name()).is_some_and(|it| it <= wanted));
        Some((runs_it.last()?, span))
    }

    /// The texts that were read for it, by their recorded paths.
    pub(crate) fn source_texts(&self) -> FxHashMap<String, String> {
        self.sources.texts()
    }
}

impl Compiled {
    fn read(
        module: &Module,
        entry: &Entry,
        sources: &Arc<Sources>,
        settings: &Settings,
        problems: &mut Vec<Problem>,
    ) -> Result<(Kernel, Self), Problem> {
        let location = entry.location.and_then(|it| sources.locate(it));
        let commented = || {
            let location = location.as_ref()?;
            let block = comments::block(sources.lines(location)?, location.line)?;
            let complain = |cause| {
                let message =
                    format!("the `block` comment of the kernel at {location} is left out: {cause}");
                let code = warpsight_syntax::ProblemCode::InvalidValue;
                problems.push(Problem { code, message, span: entry.name_span });
            };
            block.map_err(complain).ok()
        };
        let stated = (settings.workgroup.or(entry.required_threads.map(|(block, _)| block)))
            .or_else(commented)
            .or_else(|| settings.defaults.launches.get(&entry.bare_name)?.workgroup);
        let plausible_blocks = if stated.is_some() { Vec::new() } else { shapes::plausible(entry) };
        let lowered = module.lower(entry, stated.unwrap_or_else(|| plausible_blocks[0]))?;
        let unmodelled = lowered.unmodelled.iter().map(|it| {
            (it.span, sources.trace(&it.origin).map(|it| it.location), it.reason.clone())
        });
        let mut kernel = lowered.kernel.clone();
        names::name_buffers(&mut kernel.descriptor, sources.lines_from(location.as_ref()));
        let compiled = Self {
            symbol: entry.name.clone(),
            signature: entry.demangled_name.clone(),
            location,
            plausible_blocks,
            unmodelled: unmodelled.collect(),
            lowered: Arc::new(lowered),
            sources: sources.clone(),
            origins: None,
        };
        Ok((kernel, compiled))
    }

    fn declaration(&self, array: &str) -> Option<arrays::Declaration> {
        let file = self.sources.lines(self.location.as_ref()?)?;
        arrays::Declaration::find(file, self.sources.lines_from(self.location.as_ref()), array)
    }

    /// Triton lays out shared memory by itself, so advice on that has no taker.
    fn has_own_layouts(&self) -> bool {
        self.lowered.kernel.descriptor.bindings.iter().all(|it| it.name != "global_smem")
    }

    /// The same for a rewritten kernel. `origins` has the op that each of its own came from.
    pub(crate) fn rewritten(&self, origins: IndexVec<OpId, OpId>) -> Self {
        Self { origins: Some(Arc::new(origins)), ..self.clone() }
    }

    fn original(&self, op: OpId) -> OpId {
        self.origins.as_ref().map_or(op, |origins| origins[op])
    }

    fn origin(&self, op: OpId) -> &Origin {
        self.lowered.origin(self.original(op))
    }

    /// The innermost line of the user's own code that an op comes from.
    pub fn source_of(&self, op: OpId) -> Option<SourceLocation> {
        self.provenance(Anchor::Op(op)).map(|provenance| provenance.location)
    }

    /// What is no op is put on the kernel's header.
    pub(crate) fn provenance(&self, anchor: Anchor) -> Option<Provenance> {
        match anchor {
            Anchor::Op(op) => self.sources.trace(self.origin(op)),
            _ => Some(Provenance { location: self.location.clone()?, call_sites: Vec::new() }),
        }
    }

    /// Whether a comment in the source allows `code`, at `location` or at the kernel.
    pub(crate) fn allows(&self, code: Code, location: Option<&SourceLocation>) -> bool {
        let allows = |location: Option<&SourceLocation>, is_header| {
            let lines = location.and_then(|it| Some((self.sources.lines(it)?, it.line)));
            lines.is_some_and(|(lines, line)| comments::allows(lines, line, is_header, code.into()))
        };
        allows(location, false) || allows(self.location.as_ref(), true)
    }
}
