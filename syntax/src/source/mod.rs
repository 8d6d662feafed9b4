//! The CUDA and Python files that PTX was compiled from, read with tree-sitter.
//!
//! PTX gives a line and a column for each instruction, and numbers its parameters. This module
//! finds what stands there: the access, the kernel's header, an array's declaration, a comment.
//!
//! The files are not preprocessed, and one macro (`float *RESTRICT x`) is enough to break the tree
//! of a declaration. So expressions are read from the tree, and declarations from its leaves.

mod accesses;
mod arithmetic;
mod arrays;
mod candidates;
mod comments;
mod headers;
mod kernels;
mod launches;
mod pointers;
mod preprocessor;
mod statements;
mod triton;
mod uses;
mod variants;

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::{Node, Parser, Tree};

use crate::Span;
pub(crate) use accesses::{Role, Wanted};
pub use arithmetic::{Expression, Product};
pub use arrays::Array;
pub(crate) use headers::Header;
pub use kernels::Definition;
pub(crate) use triton::Argument;
pub use uses::{Doubt, SharedArray, Storage, Use};
pub use variants::{Reach, deciding_conditional};

/// The language that the user wrote a kernel in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// Also a vyre descriptor, which is shown as `.kir`.
    Kir,
    /// Also C and C++.
    Cuda,
    Triton,
}

impl Language {
    /// Of a file that PTX was compiled from.
    pub fn of_path(path: &str) -> Self {
        if path.ends_with(".py") { Self::Triton } else { Self::Cuda }
    }

    /// What opens a comment that runs to the end of its line.
    pub fn comment_opening(self) -> &'static str {
        if self == Self::Triton { "#" } else { "//" }
    }
}

/// One file. It is parsed when it is first asked about: most headers never are.
#[derive(Debug)]
pub struct SourceText {
    language: Language,
    text: Arc<str>,
    line_starts: Vec<usize>,
    syntax: OnceLock<Syntax>,
    references: OnceLock<FxHashSet<String>>,
    /// Those that have been asked about, by their line and column.
    lines: Mutex<FxHashMap<(u32, u32), Arc<candidates::Line>>>,
}

#[derive(Debug)]
struct Syntax {
    tree: Tree,
    /// The tree's leaves, without the comments.
    tokens: Vec<Token>,
}

#[derive(Debug, Clone, Copy)]
struct Token {
    span: Span,
    /// The grammar's name for it. That of punctuation or a keyword is its text.
    kind: &'static str,
}

impl Token {
    /// Where the tree is broken, a name may be taken for a type's or a field's.
    fn is_name(self) -> bool {
        self.kind.ends_with("identifier")
    }

    /// 1 if it opens a bracket, and -1 if it closes one.
    fn nesting(self) -> i32 {
        match self.kind {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }

    fn ends_statement(self) -> bool {
        matches!(self.kind, ";" | "{" | "}")
    }

    fn is_assignment(self) -> bool {
        let is_comparison = matches!(self.kind, "==" | "!=" | "<=" | ">=");
        matches!(self.kind, "++" | "--") || self.kind.ends_with('=') && !is_comparison
    }

    fn is_preprocessor(self) -> bool {
        self.kind.starts_with('#') || self.kind.starts_with("preproc")
    }
}

impl PartialEq for SourceText {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl SourceText {
    pub fn new(language: Language, text: impl Into<Arc<str>>) -> Self {
        let text = text.into();
        let ends = text.match_indices('\n').map(|(end, _)| end + 1);
        let line_starts = std::iter::once(0).chain(ends).collect();
        let (syntax, references, lines) = Default::default();
        Self { language, text, line_starts, syntax, references, lines }
    }

    pub fn language(&self) -> Language {
        self.language
    }

    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// Whether the two differ at most in comments and spaces, with all code on the same lines.
    pub fn has_the_code_of(&self, other: &Self) -> bool {
        fn code(file: &SourceText) -> impl Iterator<Item = (u32, &str)> {
            file.tokens().iter().map(|it| (file.line_of(it.span.start), file.slice(it.span)))
        }
        self.text == other.text || code(self).eq(code(other))
    }

    /// Lines count from 1 here, as they do in PTX.
    pub fn line_of(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    pub(crate) fn column_of(&self, offset: usize) -> u32 {
        (offset - self.line_starts[self.line_of(offset) as usize - 1]) as u32 + 1
    }

    fn line(&self, line: u32) -> Option<Span> {
        let start = *self.line_starts.get((line as usize).checked_sub(1)?)?;
        Some(Span::new(
            start,
            self.line_starts.get(line as usize).map_or(self.text.len(), |it| *it),
        ))
    }

    /// The code on a line, without its indentation and its comment.
    pub fn code_on(&self, line: u32) -> Option<Span> {
        let tokens = self.tokens_in(self.line(line)?);
        Some(tokens.first()?.span.to(tokens.last()?.span))
    }

    /// The token at a compiler's line and column, or else the nearest on that line.
    fn token_at(&self, line: u32, column: u32) -> Option<Token> {
        let line = self.line(line)?;
        let (offset, tokens) =
            (line.start + column.saturating_sub(1) as usize, self.tokens_in(line));
        tokens.iter().find(|it| it.span.end > offset).or(tokens.first()).copied()
    }

    fn syntax(&self) -> &Syntax {
        self.syntax.get_or_init(|| {
            let tree = parse(self.language, &self.text);
            let leaves = descendants(tree.root_node(), |_| true).filter(|it| {
                it.child_count() == 0
                    && it.kind() != "comment"
                    && !self.node_text(*it).trim().is_empty()
            });
            let tokens = leaves.map(|it| Token { span: span_of(it), kind: it.kind() }).collect();
            Syntax { tree, tokens }
        })
    }

    fn tokens(&self) -> &[Token] {
        &self.syntax().tokens
    }

    /// The position of the first token that starts at `offset` or later.
    fn token_position(&self, offset: usize) -> usize {
        self.tokens().partition_point(|it| it.span.start < offset)
    }

    /// Those that start within the span.
    fn tokens_in(&self, span: Span) -> &[Token] {
        &self.tokens()[self.token_position(span.start)..self.token_position(span.end)]
    }

    /// The position of the bracket that closes the one at `opening`.
    fn closing(&self, opening: usize) -> Option<usize> {
        let mut depth = 0;
        let distance = self.tokens()[opening..].iter().position(|it| {
            depth += it.nesting();
            depth <= 0
        });
        Some(opening + distance?)
    }

    /// The position of the innermost bracket that is open at the token at `position`.
    fn opening(&self, position: usize) -> Option<usize> {
        let mut depth = 0;
        self.tokens()[..position].iter().rposition(|it| {
            depth += it.nesting();
            depth > 0
        })
    }

    /// The text of the token at `position`, and nothing past either end.
    fn word(&self, position: usize) -> &str {
        self.tokens().get(position).map_or("", |it| self.slice(it.span))
    }

    /// The nodes that hold the span, innermost first.
    fn nodes_around(&self, span: Span) -> Vec<Node<'_>> {
        nodes_within(self.syntax().tree.root_node(), span)
    }

    fn function_around(&self, span: Span) -> Option<Node<'_>> {
        self.nodes_around(span).into_iter().find(|it| it.kind() == "function_definition")
    }

    fn node_text(&self, node: Node<'_>) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

/// Whether `word` stands in `text` as a whole name, be it in a comment.
pub fn has_word(text: &str, word: &str) -> bool {
    text.contains(word) && words(text).any(|it| it == word)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_')
}

/// By the custom of writing them in capitals.
fn is_macro(name: &str) -> bool {
    name.len() > 1 && name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

pub(crate) fn parse(language: Language, text: &str) -> Tree {
    let grammar = match language {
        Language::Triton => tree_sitter_python::LANGUAGE,
        _ => tree_sitter_cuda::LANGUAGE,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).expect("the grammars suit this tree-sitter");
    parser.parse(text, None).expect("a parser with a language has a result")
}

/// From the innermost that holds `span`, out to `root`.
fn nodes_within(root: Node<'_>, span: Span) -> Vec<Node<'_>> {
    let Some(innermost) = root.descendant_for_byte_range(span.start, span.end) else {
        return Vec::new();
    };
    // A node does not know its parent, so the way is found from the top.
    let inward = |node: &Node<'_>| (*node != innermost).then_some(());
    let mut nodes = vec![root];
    while let Some(next) =
        nodes.last().and_then(|it| inward(it).and_then(|()| it.child_with_descendant(innermost)))
    {
        nodes.push(next);
    }
    nodes.reverse();
    nodes
}

fn span_of(node: Node<'_>) -> Span {
    Span::new(node.start_byte(), node.end_byte())
}

/// `root` and what is within it, in the order of the text. It does not recurse, as a tree may be
/// as deep as its file is long.
pub(crate) fn descendants<'tree>(
    root: Node<'tree>,
    enters: impl Fn(Node<'tree>) -> bool,
) -> impl Iterator<Item = Node<'tree>> {
    let mut cursor = Some(root.walk());
    std::iter::from_fn(move || {
        let walk = cursor.as_mut()?;
        let node = walk.node();
        if !(enters(node) && walk.goto_first_child()) {
            while !walk.goto_next_sibling() {
                if !walk.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(node)
    })
}
