//! Reads every kernel of a module, with what its sources say of it.

use std::sync::Arc;

use rayon::prelude::*;

use super::{
    Assembled, BlockOrigin, Compiled, SourceLocation, Sources, Stated, launches, parameters, shapes,
};
use crate::launch::{self, Assigned, KernelPattern, SeenLaunch};
use crate::ptx::{Entry, Module};
use crate::source::{Header, SourceText, Wanted};
use crate::{Kernel, Problem, ProblemCode, Span};

type Launched = (Arc<Kernel>, Arc<Compiled>);

pub(crate) struct Assembly {
    pub module: Module,
    pub kernels: Vec<Launched>,
    pub problems: Vec<Problem>,
    pub sources: Arc<Sources>,
    pub stated: Stated,
    /// Only machine code is placed by them.
    line_starts: Vec<usize>,
}

impl Assembly {
    pub(crate) fn new(
        text: &str,
        stated: Stated,
        read_source: &mut dyn FnMut(&str) -> Option<String>,
    ) -> Self {
        let module = Module::parse(text);
        let sources = Arc::new(Sources::new(&module, &stated.libraries, read_source));
        let problems = module.problems().to_vec();
        let ends = stated.machine_code.iter().flat_map(|_| text.match_indices('\n'));
        let line_starts = std::iter::once(0).chain(ends.map(|it| it.0 + 1)).collect();
        let mut assembly =
            Self { module, kernels: Vec::new(), problems, sources, stated, line_starts };
        let entries = assembly.module.entries();
        let assigned = match assembly.stated.seen.is_empty() {
            true => vec![Assigned::default(); entries.len()],
            false => {
                let names: Vec<_> =
                    entries.iter().map(|it| KernelPattern::parse(&it.name)).collect();
                launch::assign(&assembly.stated.seen, &names)
            }
        };
        let read = |(entry, assigned)| {
            let mut problems = Vec::new();
            (
                assembly.read(entry, assigned, &mut problems).map_err(|it| problems.push(it)),
                problems,
            )
        };
        // Only a caller on one of rayon's threads is known to have given them room to recurse.
        let read: Vec<_> = match rayon::current_thread_index() {
            Some(_) => entries.par_iter().zip(assigned).map(read).collect(),
            None => entries.iter().zip(assigned).map(read).collect(),
        };
        for (kernels, problems) in read {
            assembly.kernels.extend(kernels.into_iter().flatten());
            assembly.problems.extend(problems);
        }
        assembly
    }

    pub(crate) fn text(&self) -> &str {
        &self.module.tree.text
    }

    /// The header of the entry that holds `span`, even if no kernel could be made of that entry.
    pub(crate) fn header_around(&self, span: Span) -> Option<SourceLocation> {
        let entry = self.module.entries().iter().find(|it| it.span.contains(span))?;
        self.header(entry).0
    }

    fn header(&self, entry: &Entry) -> (Option<SourceLocation>, Option<(&SourceText, Header)>) {
        let location = entry.location.and_then(|it| self.sources.locate(it));
        let header = location.as_ref().and_then(|location| {
            let text = self.sources.text(&location.path)?;
            Some((&**text, text.header(location.line, &entry.bare_name)?))
        });
        let span = header.as_ref().map(|(_, header)| header.name);
        (location.map(|it| SourceLocation { span, ..it }), header)
    }

    /// ptxas leaves the accesses of a debug build as they are written.
    fn is_debug(&self) -> bool {
        let options =
            self.module.target().and_then(|(_, span)| self.text()[span.end..].lines().next());
        options.is_some_and(|it| it.split(',').any(|it| it.trim() == "debug"))
    }

    /// One kernel for each of the entry's distinct launches.
    fn read(
        &self,
        entry: &Entry,
        assigned: Assigned,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Launched>, Problem> {
        let (location, header) = self.header(entry);
        let mut commented = || {
            let ((text, header), location) = header.as_ref().zip(location.as_ref())?;
            let complain = |cause| {
                let message =
                    format!("the `block` comment of the kernel at {location} is left out: {cause}");
                problems.push(Problem::new(ProblemCode::InvalidValue, entry.name_span, message));
            };
            text.stated_block(header)?.map_err(complain).ok()
        };
        let usual = shapes::plausible(entry);
        let required = entry.required_threads.map(|(block, _)| block);
        let mut lowered =
            self.module.lower(entry, self.stated.forced.block.or(required).unwrap_or(usual[0]))?;

        let descriptor = &mut lowered.kernel.descriptor;
        descriptor.signature = Some(entry.demangled_name.clone());
        (descriptor.merges_shared, descriptor.combines_atomics) = (!self.is_debug(), true);
        let parameters = header.as_ref().map(|(text, header)| {
            let names = parameters::names(&self.module.tree, entry, text, header);
            parameters::rename(descriptor, |position| Some(text.slice((*names.get(position)?)?)));
            names.into_iter().flatten().collect()
        });
        // The name of an instance is longer than its template's, and beats it.
        let own = self.stated.by_kernel.iter().filter(|it| launch::is_called(&it.0, descriptor));
        let mut own: Vec<_> = own.collect();
        own.sort_by_key(|it| it.0.len());
        let stated = (self.stated.forced.block.map(|it| (it, BlockOrigin::Flag)))
            .or(required.map(|it| (it, BlockOrigin::Ptx)))
            .or_else(|| Some((commented()?, BlockOrigin::Comment)))
            .or_else(|| Some((own.iter().rev().find_map(|it| it.1.block)?, BlockOrigin::Settings)));
        let statements: Vec<_> = own.iter().map(|it| &it.1).chain([&self.stated.forced]).collect();
        let sizes = parameters::sizes(&self.module.tree, entry);
        let in_comment = header.as_ref().and_then(|(text, it)| text.stated_block(it)?.ok());
        let mut known = assigned.launches.iter().filter_map(|it| it.block).chain(in_comment);
        let overruled_block = stated.and_then(|(block, _)| known.find(|it| *it != block));
        let seen = launches::applicable(
            assigned.launches,
            descriptor,
            &sizes,
            stated.map(|it| it.0),
            &statements,
        );

        let unmodelled = lowered.unmodelled.iter().map(|it| {
            let source = self.sources.trace(self.sources.own_lines(&it.origin), Wanted::Statement);
            (it.span, source.map(|it| it.location), it.reason.clone())
        });
        let code = self.stated.machine_code.as_ref().and_then(|it| it.get(&entry.name));
        let common = Compiled {
            assembled: code
                .map(|it| Arc::new(Assembled::new(it, &lowered.kernel, &self.line_starts))),
            is_for_one_gpu: self.module.target().is_some_and(|it| it.0.ends_with('a')),
            symbol: entry.name.clone(),
            signature: entry.demangled_name.clone(),
            location,
            plausible_blocks: Vec::new(),
            unmodelled: unmodelled.collect(),
            header: header.map(|(_, header)| header),
            parameters: parameters.unwrap_or_default(),
            lowered: Arc::new(lowered),
            sources: self.sources.clone(),
            origins: None,
            launch: SeenLaunch::default(),
            sizes,
            overruled_block,
            most_threads: shapes::most_threads(entry),
            block_origin: stated.map_or(BlockOrigin::Launch, |it| it.1),
            usual_blocks: shapes::with_first(assigned.possible_blocks, usual),
        };
        let kernels = seen.into_iter().map(|launch| {
            let mut compiled = Compiled { launch, ..common.clone() };
            if compiled.launch.block.is_none() {
                (compiled.plausible_blocks, compiled.block_origin) =
                    (common.usual_blocks.clone(), BlockOrigin::Guess);
            }
            let block = compiled.launch.block.unwrap_or(common.usual_blocks[0]);
            let refuse =
                |message| Problem::new(ProblemCode::InvalidValue, entry.name_span, message);
            Ok((Arc::new(compiled.launched_in(block).map_err(refuse)?), Arc::new(compiled)))
        });
        kernels.collect()
    }
}
