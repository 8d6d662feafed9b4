//! The kernels of a PTX module as their author knows them: by their source's names and lines, in
//! the shape of block that they are launched in.

mod assembly;
mod launches;
mod machine_code;
mod parameters;
mod shapes;
mod sources;

use std::sync::Arc;

use index_vec::IndexVec;

use super::Lowered;
pub use super::lowered::Part;
use crate::descriptor::{BindingId, KernelDescriptor, OpId, OpKind};
use crate::launch::SeenLaunch;
use crate::ptx::translate::SAID_ONCE;
use crate::source::{Array, Header, Language, Role, SourceText, Wanted};
use crate::{Kernel, Span};
pub(crate) use assembly::Assembly;
pub use launches::{BlockOrigin, Stated, Statement};
pub use machine_code::{Assembled, MachineCode, MachineKernel, Widths};
use sources::Sources;
pub use sources::{Provenance, SourceLocation};

/// Triton keeps all of its shared memory in one array of this name.
const TRITON_SHARED: &str = "global_smem";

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
    header: Option<Header>,
    /// The parameters' names in that header.
    parameters: Vec<Span>,
    lowered: Arc<Lowered>,
    sources: Arc<Sources>,
    /// For a rewritten kernel, the op of `lowered` that each of its own came from.
    origins: Option<Arc<IndexVec<OpId, OpId>>>,
    launch: SeenLaunch,
    /// Of its arguments.
    sizes: Vec<Option<u64>>,
    block_origin: BlockOrigin,
    most_threads: u32,
    /// What would be guessed.
    usual_blocks: Vec<[u32; 3]>,
    /// That of a launch, if a flag or a setting states another.
    overruled_block: Option<[u32; 3]>,
    assembled: Option<Arc<Assembled>>,
    /// Its target ends in `a`.
    is_for_one_gpu: bool,
}

impl Compiled {
    /// The innermost line of the user's own code that an op comes from.
    pub fn source_of(&self, op: OpId) -> Option<SourceLocation> {
        self.trace(op, 1).map(|provenance| provenance.location)
    }

    /// The same for each copy that unrolling made of an op, unless there is no line information.
    #[doc(hidden)]
    pub fn origin(&self, op: OpId) -> &super::Origin {
        self.lowered.origin(self.original(op))
    }

    /// With no more than `depth` lines.
    fn trace(&self, op: OpId, depth: usize) -> Option<Provenance> {
        let (op, descriptor) = (self.original(op), self.descriptor());
        let (kind, mut lines) =
            (&descriptor.ops[op].kind, self.sources.own_lines(self.lowered.origin(op)));
        let is_in_kernel = lines.len() == 1;
        let innermost =
            self.lowered.origin(op).locations.first().and_then(|it| self.sources.locate(*it));
        let is_in_library = innermost.as_ref().map(|it| &it.path)
            != lines.first().map(|it| &it.path)
            || matches!(kind, OpKind::Atomic { .. });
        lines.truncate(depth);
        let role = match kind {
            OpKind::Load(_) | OpKind::LoadMatrix { .. } => Role::Read,
            OpKind::Store(..) | OpKind::StoreMatrix { .. } => Role::Write,
            OpKind::Barrier(_) => return self.sources.trace(lines, Wanted::Call("__syncthreads")),
            _ if kind.accesses().is_empty() => return self.sources.trace(lines, Wanted::Statement),
            _ => Role::Either,
        };
        let (mut names, mut others) = (Vec::new(), Vec::new());
        for (id, binding) in descriptor.bindings.iter_enumerated() {
            match kind.accesses().iter().any(|it| it.binding == id) {
                true => names.extend(parameters::variables(&binding.name)),
                // Another function has names of its own.
                false if is_in_kernel => others.extend(parameters::variables(&binding.name)),
                false => {}
            }
        }
        if let Some(text) = self.text().filter(|_| is_in_kernel) {
            let parameters = self.parameters.iter();
            others.extend(parameters.map(|it| text.slice(*it)).filter(|it| !names.contains(it)));
        }
        self.sources
            .trace(lines, Wanted::Access { role, names: &names, others: &others, is_in_library })
    }

    fn launched_in(&self, block: [u32; 3]) -> Result<Kernel, String> {
        let (descriptor, read) = (self.descriptor_in(block)?, &self.lowered.kernel);
        Ok(Kernel { descriptor, source_map: read.source_map.clone(), ..*read })
    }

    fn text(&self) -> Option<&SourceText> {
        self.source_text(self.location.as_ref()?).map(Arc::as_ref)
    }
}

/// For `warpsight-analysis` alone.
#[doc(hidden)]
impl Compiled {
    pub fn language(&self) -> Language {
        let by_path = self.location.as_ref().map(|it| Language::of_path(&it.path));
        by_path.unwrap_or(if self.has_own_layouts() { Language::Cuda } else { Language::Triton })
    }

    /// Triton lays out shared memory by itself, so advice on that has no taker.
    pub fn has_own_layouts(&self) -> bool {
        self.descriptor().bindings.iter().all(|it| it.name != TRITON_SHARED)
    }

    /// What to call a buffer or a parameter whose name the user never wrote.
    pub fn stand_in(&self, name: &str) -> Option<String> {
        match name {
            TRITON_SHARED => Some("shared memory".into()),
            _ if name.starts_with("__local_depot") => Some("local memory".into()),
            // Triton leaves arguments out, so a position in the PTX is none in the source.
            _ => parameters::stand_in(name).filter(|_| self.language() == Language::Cuda),
        }
    }

    /// The same for a rewritten kernel. `origins` has the op that each of its own came from.
    pub fn rewritten(&self, origins: IndexVec<OpId, OpId>) -> Self {
        Self { origins: Some(Arc::new(origins)), ..self.clone() }
    }

    pub fn as_read(&self) -> Self {
        Self { origins: None, ..self.clone() }
    }

    /// The op of the kernel as it was read, and of [`Self::reshaped`].
    pub fn original(&self, op: OpId) -> OpId {
        self.origins.as_ref().map_or(op, |origins| origins[op])
    }

    pub fn descriptor_in(&self, block: [u32; 3]) -> Result<KernelDescriptor, String> {
        let mut descriptor = self.lowered.descriptor_in(block)?;
        launches::apply(&self.launch, &mut descriptor, &self.sizes);
        Ok(descriptor)
    }

    pub fn reshaped(&self, block: [u32; 3]) -> Option<Kernel> {
        self.launched_in(block).ok()
    }

    pub fn is_in_library(&self, location: &SourceLocation) -> bool {
        self.sources.is_library(location)
    }

    /// Whether a library's code makes the address too, as it does not for `__ldg` or a `half`'s `=`.
    pub fn is_deep_in_library(&self, op: OpId) -> bool {
        let lines = &self.lowered.origin(self.original(op)).locations;
        let lines = lines.iter().filter_map(|it| self.sources.locate(*it));
        lines.take_while(|it| self.is_in_library(it)).count() > 1
    }

    /// As it was read, with no fact of its launch.
    pub fn descriptor(&self) -> &KernelDescriptor {
        &self.lowered.kernel.descriptor
    }

    pub fn part(&self, op: OpId) -> Option<Part> {
        let op = self.origins.as_ref().map_or(Some(op), |origins| origins.get(op).copied())?;
        self.lowered.parts.get(&op).copied()
    }

    /// Whether the compiler knows that what a load reads stays the same while the kernel runs.
    #[doc(hidden)]
    pub fn is_read_only(&self, op: OpId) -> bool {
        self.lowered.read_only.contains(&self.original(op))
    }

    /// What ptxas made of it, if that was read and it has not been rewritten since.
    pub fn assembled(&self) -> Option<&Assembled> {
        self.assembled.as_deref().filter(|_| self.is_as_read())
    }

    /// The most shared memory that ptxas lets it declare, unless that is all the GPU has.
    pub fn static_shared_limit(&self) -> Option<u64> {
        (!self.is_for_one_gpu).then_some(48 << 10)
    }

    /// The array of its function's own that the line of an access to local memory subscripts, with
    /// that place.
    pub fn local_array(&self, op: OpId) -> Option<(&str, Provenance)> {
        let mut provenance = self.provenance(op).filter(|_| !self.is_deep_in_library(op))?;
        let SourceLocation { line, column, .. } = provenance.location;
        let text = self.source_text(&provenance.location)?;
        let buffers =
            || self.descriptor().bindings.iter().flat_map(|it| parameters::variables(&it.name));
        let arrays =
            text.own_arrays(line, column).into_iter().map(|(name, span)| (text.slice(name), span));
        let mut arrays = arrays.filter(|it| buffers().all(|buffer| buffer != it.0));
        let (name, span) = arrays.next().filter(|first| arrays.all(|it| it.0 == first.0))?;
        provenance.location.span = Some(span);
        Some((name, provenance))
    }

    /// Whether an earlier one of `unmodelled` says all that there is to say of this one.
    pub fn is_repetition(&self, position: usize) -> bool {
        let reason = &self.unmodelled[position].2;
        SAID_ONCE.contains(&&**reason)
            && self.unmodelled[..position].iter().any(|it| it.2 == *reason)
    }

    /// The facts that it has from a launch in the code or in a profile.
    pub fn launch(&self) -> &SeenLaunch {
        &self.launch
    }

    /// That its launch bounds allow.
    pub fn most_threads(&self) -> u32 {
        self.most_threads
    }

    pub fn block_origin(&self) -> BlockOrigin {
        self.block_origin
    }

    /// What the PTX promises of a buffer's address. The rest is up to the sizes of those before it.
    pub fn declared_alignment(&self, buffer: BindingId) -> u64 {
        self.lowered.alignments[buffer]
    }

    /// A block that it is launched in, and is not audited for.
    pub fn overruled_block(&self) -> Option<[u32; 3]> {
        self.overruled_block
    }

    /// The shapes of block that the user may want to record.
    pub fn offered_blocks(&self) -> &[[u32; 3]] {
        match self.block_origin {
            BlockOrigin::Guess => &self.plausible_blocks,
            BlockOrigin::Comment => &self.usual_blocks,
            _ => &[],
        }
    }

    /// Whether `plausible_blocks` still has to be held against the kernel's own code.
    pub fn is_as_read(&self) -> bool {
        self.origins.is_none()
    }

    pub fn provenance(&self, op: OpId) -> Option<Provenance> {
        self.trace(op, usize::MAX)
    }

    /// Of the instruction at this position in `unmodelled`.
    pub fn unmodelled_provenance(&self, position: usize) -> Option<Provenance> {
        let lines = self.sources.own_lines(&self.lowered.unmodelled[position].origin);
        self.sources.trace(lines, Wanted::Statement)
    }

    pub fn source_text(&self, location: &SourceLocation) -> Option<&Arc<SourceText>> {
        self.sources.text(&location.path)
    }

    /// All of the kernel's function, in the file of `location`.
    pub fn extent(&self) -> Option<Span> {
        self.header.as_ref().map(|header| header.extent)
    }

    /// Where the source declares the buffer or the parameter of this name.
    pub fn declaration(&self, name: &str) -> Option<SourceLocation> {
        let variable = parameters::variables(name).next()?;
        let parameter = || {
            let (text, header) = (self.text()?, self.location.as_ref()?);
            let span = self.parameters.iter().find(|it| text.slice(**it) == variable)?;
            Some(located(header, text, *span))
        };
        parameter().or_else(|| Some(self.array(variable)?.0))
    }

    /// The declaration that the first access to the array sees, or a function that leads to it.
    pub fn array(&self, name: &str) -> Option<(SourceLocation, Array)> {
        let descriptor = self.descriptor();
        let is_own = |kind: &OpKind| {
            let buffers =
                kind.accesses().into_iter().map(|it| &descriptor.bindings[it.binding].name);
            buffers.flat_map(|it| parameters::variables(it)).any(|it| it == name)
        };
        let first = descriptor.ops.position(|op| is_own(&op.kind))?;
        let lines = self.sources.own_lines(self.lowered.origin(first));
        let seen_from =
            lines.iter().filter_map(|it| Some((it, self.source_text(it)?.code_on(it.line)?)));
        seen_from.chain(self.location.as_ref().zip(self.extent())).find_map(|(file, scope)| {
            let text = self.source_text(file)?;
            let array = text.array(name, scope)?;
            Some((located(file, text, array.declarator), array))
        })
    }

    /// Whether a comment in the source allows `code`: at the kernel, or at a line of `provenance`.
    pub fn allows(&self, code: &str, provenance: Option<&Provenance>) -> bool {
        let is_allowed = |location: &SourceLocation| {
            let Some(text) = self.source_text(location) else { return false };
            let underlined =
                location.span.map(|it| text.line_of(it.start)).filter(|&it| it != location.line);
            [location.line].into_iter().chain(underlined).any(|line| text.line_allows(line, code))
        };
        self.text().zip(self.header.as_ref()).is_some_and(|(text, it)| text.kernel_allows(it, code))
            || provenance.is_some_and(|it| it.lines().any(is_allowed))
    }
}

/// `span` of `text`, which is the file of `file`.
fn located(file: &SourceLocation, text: &SourceText, span: Span) -> SourceLocation {
    let (line, column) = (text.line_of(span.start), text.column_of(span.start));
    SourceLocation { path: file.path.clone(), line, column, span: Some(span) }
}
