//! The nested parts of the text, for folding and selecting.

use super::SourceFile;
use super::lexer::{Token, TokenKind};
use super::tree::{Block, Statement, StatementKind, SyntaxTree};
use crate::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    pub span: Span,
    pub kind: NodeKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeKind {
    /// With its blocks.
    Statement,
    /// From `{` through `}`, as far as they are there.
    Block,
    /// Also an instruction without its results.
    Expression,
    /// One or more lines in a row that hold only a comment.
    Comments,
}

impl SourceFile {
    /// The nodes that touch `span`, in order, each before those that it holds.
    pub fn nodes(&self, span: Span) -> Vec<Node> {
        let mut nodes = Vec::new();
        for chunk in &self.chunks[self.chunks_touching(span)] {
            let tree = &chunk.tree;
            let mut add =
                |kind, span: Span| nodes.push(Node { span: span.shifted(chunk.offset), kind });
            tree.statements.iter().for_each(|statement| statement_nodes(tree, statement, &mut add));
            tree.expressions.iter().for_each(|it| add(NodeKind::Expression, it.span));
            comment_runs(&tree.tokens).into_iter().for_each(|run| add(NodeKind::Comments, run));
        }
        nodes.retain(|node| node.span.touches(span));
        nodes.sort_by_key(|node| (node.span.start, std::cmp::Reverse(node.span.end)));
        nodes
    }
}

fn statement_nodes(tree: &SyntaxTree, statement: &Statement, add: &mut impl FnMut(NodeKind, Span)) {
    add(NodeKind::Statement, statement.extent());
    if let StatementKind::Instruction(instruction) = &statement.kind {
        add(NodeKind::Expression, instruction.span.to(statement.span));
    }
    let mut previous_end = statement.span.end;
    for block in statement.body.iter().chain(&statement.otherwise) {
        if block.chained().is_none_or(|chained| chained.body.is_none()) && previous_end < block.end
        {
            add(NodeKind::Block, Span::new(block_start(tree, block, previous_end), block.end));
        }
        block.statements.iter().for_each(|inner| statement_nodes(tree, inner, add));
        previous_end = block.end;
    }
}

/// The `{` ends the block's header, or follows the `else` behind `previous_end`.
fn block_start(tree: &SyntaxTree, block: &Block, previous_end: usize) -> usize {
    let limit = block.statements.first().map_or(block.end, |first| first.span.start);
    let tokens = &tree.tokens[tree.tokens.partition_point(|it| it.span.end < previous_end)..];
    let mut between = tokens.iter().take_while(|token| token.span.start < limit);
    between.find(|it| it.kind == TokenKind::OpenBrace).map_or(previous_end, |it| it.span.start)
}

fn comment_runs(tokens: &[Token]) -> Vec<Span> {
    let mut runs: Vec<Span> = Vec::new();
    let mut is_in_run = false;
    for line in tokens.split(|token| token.kind == TokenKind::LineEnd) {
        let first = line.iter().find(|token| token.kind != TokenKind::Space);
        let comment = first.filter(|token| token.kind == TokenKind::Comment);
        match (comment, runs.last_mut()) {
            (Some(comment), Some(run)) if is_in_run => run.end = comment.span.end,
            _ => runs.extend(comment.map(|it| it.span)),
        }
        is_in_run = comment.is_some();
    }
    runs
}
