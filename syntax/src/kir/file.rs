//! A `.kir` file that follows edits, redoing only the kernels that an edit can change.

use std::ops::Range;
use std::sync::Arc;

use super::allowances::{self, Allowance};
use super::file_level::FileLevel;
use super::lower::lower_kernel;
use super::scope::{Dependencies, Names};
use super::tree::{StatementKind, SyntaxTree};
use super::{chunks, parser};
use crate::{Kernel, Problem, Span, TextEdit};

#[derive(Debug, Default)]
pub struct SourceFile {
    pub(super) chunks: Vec<Chunk>,
    constants: Names,
}

/// Spans within a chunk count from its start.
#[derive(Debug)]
pub(super) struct Chunk {
    pub offset: usize,
    pub text: String,
    pub tree: SyntaxTree,
    allowances: Vec<Allowance>,
    /// Faults of the statements outside kernels. They depend on the other chunks.
    file_problems: Vec<Problem>,
    /// `None` until it is lowered, and again when a constant that it uses changes.
    lowered: Option<LoweredChunk>,
}

#[derive(Debug, Default)]
struct LoweredChunk {
    kernels: Vec<Arc<Kernel>>,
    problems: Vec<Problem>,
    dependencies: Vec<Dependencies>,
}

impl SourceFile {
    pub fn new(text: &str) -> Self {
        let mut file = Self::default();
        file.edit(&TextEdit { span: Span::default(), text: text.to_owned() });
        file
    }

    /// The span must lie within the text, on character boundaries.
    pub fn edit(&mut self, edit: &TextEdit) {
        // Cuts are settled between `kernel` lines, so go out to one on each side that the edit
        // cannot touch.
        let Range { start: touched, end: after } = self.chunks_touching(edit.span);
        let first = self.chunks[..touched].iter().rposition(Chunk::starts_kernel).unwrap_or(0);
        let gap = self.chunks[after..].iter().take_while(|chunk| !chunk.starts_kernel()).count();

        let mut old: Vec<Chunk> = self.chunks.drain(first..after + gap).collect();
        let start = old.first().map_or(0, |chunk| chunk.offset);
        let mut text: String = old.iter().map(|chunk| chunk.text.as_str()).collect();
        text.replace_range(edit.span.start - start..edit.span.end - start, &edit.text);

        // Keyed by text, so that replacing the whole file also keeps what did not change.
        let mut reusable: rustc_hash::FxHashMap<String, Vec<Chunk>> = Default::default();
        while let Some(mut chunk) = old.pop() {
            reusable.entry(std::mem::take(&mut chunk.text)).or_default().push(chunk);
        }
        let new = chunks::split(&text).into_iter().map(|text| {
            match reusable.get_mut(text).and_then(Vec::pop) {
                Some(chunk) => Chunk { text: text.to_owned(), ..chunk },
                None => Chunk::parse(text),
            }
        });
        self.chunks.splice(first..first, new);

        let mut offset = start;
        for chunk in &mut self.chunks[first..] {
            chunk.offset = offset;
            offset = chunk.end();
        }
        self.check_file_level();
        for chunk in self.chunks.iter_mut().filter(|chunk| chunk.lowered.is_none()) {
            chunk.lower(&self.constants);
        }
    }

    /// Evaluates the file's constants, and marks the kernels whose constants changed.
    fn check_file_level(&mut self) {
        let outside = Names::default();
        let mut level = FileLevel::new(&outside, None);
        for Chunk { tree, file_problems, .. } in &mut self.chunks {
            *file_problems = level.check(tree);
        }
        let constants = level.scope.into_names();
        if constants != self.constants {
            for chunk in &mut self.chunks {
                chunk.lowered.take_if(|lowered| {
                    !lowered.dependencies.iter().all(|it| it.hold_in(&constants))
                });
            }
            self.constants = constants;
        }
    }

    /// The text, spelt by the tree's tokens.
    pub fn text(&self) -> String {
        let chunks = self.chunks.iter();
        chunks
            .flat_map(|chunk| chunk.tree.tokens.iter().map(|token| &chunk.text[token.span.range()]))
            .collect()
    }

    /// The text that the spans of the kernel with this `origin` count within.
    pub fn kernel_text(&self, origin: usize) -> &str {
        self.chunk_at(origin).map_or("", |chunk| &chunk.text)
    }

    /// The text of a span that lies within one kernel, or one statement outside any.
    pub fn slice(&self, span: Span) -> Option<&str> {
        let chunk = self.chunk_at(span.start)?;
        chunk.text.get(span.start - chunk.offset..span.end - chunk.offset)
    }

    pub fn allowances(&self) -> Vec<Allowance> {
        self.chunks
            .iter()
            .flat_map(|chunk| chunk.allowances.iter().map(|it| it.shifted(chunk.offset)))
            .collect()
    }

    /// The positions of the chunks that `span` touches.
    pub(super) fn chunks_touching(&self, span: Span) -> Range<usize> {
        let first = self.chunks.partition_point(|chunk| chunk.end() < span.start);
        first..self.chunks.partition_point(|chunk| chunk.offset <= span.end).max(first)
    }

    fn chunk_at(&self, offset: usize) -> Option<&Chunk> {
        self.chunks.get(self.chunks.partition_point(|chunk| chunk.end() <= offset))
    }

    /// The name that `target` gives, and its span.
    pub fn target(&self) -> Option<(&str, Span)> {
        self.chunks.iter().find_map(|chunk| {
            chunk.tree.statements.iter().find_map(|statement| match &statement.kind {
                StatementKind::Target(name) => {
                    Some((name.text.as_str(), name.span.shifted(chunk.offset)))
                }
                _ => None,
            })
        })
    }

    /// Each kernel with its origin: the offset that its spans count from. A kernel that an edit
    /// did not change is the same `Arc` as before.
    pub fn kernels(&self) -> impl Iterator<Item = (usize, &Arc<Kernel>)> {
        self.chunks.iter().flat_map(|chunk| {
            let kernels = chunk.lowered.iter().flat_map(|lowered| &lowered.kernels);
            kernels.map(|kernel| (chunk.offset, kernel))
        })
    }

    /// What another [`Self::kernel_text`] would mean in this file, which stays as it is.
    pub fn preview(&self, text: &str) -> Option<Arc<Kernel>> {
        let mut chunk = Chunk::parse(text);
        chunk.lower(&self.constants);
        chunk.lowered?.kernels.into_iter().next()
    }

    /// Every error, in order, and no more than one on a line.
    pub fn problems(&self) -> Vec<Problem> {
        let mut all = Vec::new();
        for chunk in &self.chunks {
            let mut found = chunk.problems().peekable();
            if found.peek().is_none() {
                continue;
            }
            let ends: Vec<_> = chunk.text.match_indices(['\n', '\r']).map(|(at, _)| at).collect();
            let line = |problem: &Problem| ends.partition_point(|&end| end < problem.span.start);
            let mut found: Vec<_> = found.map(|problem| (line(problem), problem)).collect();
            // The sort is stable, so a syntax error wins over what follows from it.
            found.sort_by_key(|&(line, _)| line);
            found.dedup_by_key(|&mut (line, _)| line);
            all.extend(found.into_iter().map(|(_, problem)| problem.shifted(chunk.offset)));
        }
        all
    }
}

impl Chunk {
    fn parse(text: &str) -> Self {
        let mut tree = parser::parse(text);
        tree.compact();
        Self {
            offset: 0,
            text: text.to_owned(),
            allowances: allowances::find(text, &tree.tokens),
            tree,
            file_problems: Vec::new(),
            lowered: None,
        }
    }

    /// The parser's come first.
    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        let lowered = self.lowered.iter().flat_map(|lowered| &lowered.problems);
        self.tree.problems.iter().chain(&self.file_problems).chain(lowered)
    }

    pub(super) fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    pub(super) fn starts_kernel(&self) -> bool {
        chunks::starts_kernel(&self.text)
    }

    fn lower(&mut self, constants: &Names) {
        let lowered = self.lowered.insert(LoweredChunk::default());
        for statement in &self.tree.statements {
            if let StatementKind::Kernel(header) = &statement.kind {
                let lowering = lower_kernel(&self.tree, statement, header, constants, None);
                // A copy has no spare room.
                lowered.kernels.extend(lowering.kernel.as_ref().cloned().map(Arc::new));
                lowered.problems.extend(lowering.problems);
                lowered.dependencies.push(lowering.dependencies);
            }
        }
    }
}
