//! Where new lines go in a CUDA file, and how they are laid out.

use tree_sitter::Node;

use super::{SourceText, span_of};
use crate::{Span, TextEdit};

/// What holds declarations one after another.
const LISTS: [&str; 6] = [
    "translation_unit",
    "declaration_list",
    "preproc_if",
    "preproc_ifdef",
    "preproc_else",
    "preproc_elif",
];

impl SourceText {
    /// That of the line that holds `offset`.
    fn indentation(&self, offset: usize) -> &str {
        let line = self.line(self.line_of(offset)).map_or("", |it| self.slice(it));
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    fn newline(&self) -> &'static str {
        if self.text.split_inclusive('\n').next().is_some_and(|it| it.ends_with("\r\n")) {
            "\r\n"
        } else {
            "\n"
        }
    }

    /// One level of indentation, as the function around `span` has it.
    pub fn indentation_step(&self, span: Span) -> &str {
        let step = self.function_around(span).and_then(|function| {
            let first = function.child_by_field_name("body")?.named_child(0)?;
            self.indentation(first.start_byte())
                .strip_prefix(self.indentation(function.start_byte()))
        });
        step.filter(|it| !it.is_empty()).unwrap_or("  ")
    }

    /// Puts `lines` above the code that starts at `offset`, and above the comments that head it.
    fn insert_above(&self, offset: usize, indentation: &str, lines: &[String]) -> TextEdit {
        let mut line = self.line_of(offset);
        let earlier = self.tokens()[..self.token_position(offset)]
            .last()
            .map_or(0, |it| self.line_of(it.span.end - 1));
        if earlier == line {
            let code = lines.iter().filter(|it| !it.is_empty() && !it.starts_with("//"));
            return TextEdit::insertion(
                offset,
                code.flat_map(|it| [it.trim(), " "]).collect::<String>(),
            );
        }
        let is_comment = |line: u32| {
            self.line(line).is_some_and(|it| {
                !self.slice(it).trim().is_empty()
                    || self.nodes_around(it).first().is_some_and(|it| it.kind() == "comment")
            })
        };
        while line - 1 > earlier && is_comment(line - 1) {
            line -= 1;
        }
        let start = self.line_starts[line as usize - 1];
        let text = lines
            .iter()
            .flat_map(|it| [if it.is_empty() { "" } else { indentation }, it, self.newline()]);
        TextEdit::insertion(start, text.collect::<String>())
    }

    /// Puts a statement after the one that ends at `offset`, on a line of its own if that ends its line.
    pub fn insert_after(&self, offset: usize, statement: &str) -> TextEdit {
        let next = self.tokens().get(self.token_position(offset)).map(|it| it.span.start);
        let line = self.line(self.line_of(offset - 1)).unwrap_or_default();
        let rest = &self.text[offset..line.end];
        if next.is_some_and(|it| it < line.end) || rest.contains("/*") && !rest.contains("*/") {
            return TextEdit::insertion(offset, format!(" {statement}"));
        }
        let mut around = self.nodes_around(Span::new(offset - 1, offset)).into_iter().rev();
        let start = around.find(|it| it.end_byte() == offset).map_or(offset, |it| it.start_byte());
        let end = offset + rest.trim_end_matches(['\r', '\n']).len();
        let text = [self.newline(), self.indentation(start), statement].concat();
        TextEdit::insertion(end, text)
    }

    /// The edits that put `statement` above each one that holds `span` and not `earlier`, outermost first.
    pub fn insertions_between(&self, earlier: Span, span: Span, statement: &str) -> Vec<TextEdit> {
        let around = self.nodes_around(span);
        let own = around
            .windows(2)
            .rev()
            .filter(|it| it[1].kind() == "compound_statement" && !span_of(it[0]).contains(earlier));
        let edits = own.map(|pair| {
            // A `#pragma unroll` stays with its loop.
            let pragmas = std::iter::successors(Some(pair[0]), |it| {
                it.prev_named_sibling().filter(|it| it.kind() == "preproc_call")
            });
            let start = pragmas.last().unwrap_or(pair[0]).start_byte();
            let code = around
                .iter()
                .rev()
                .find(|it| it.start_byte() >= start && !it.kind().starts_with("preproc"));
            self.insert_above(
                start,
                self.indentation(code.unwrap_or(&pair[0]).start_byte()),
                &[statement.into()],
            )
        });
        edits.collect()
    }

    /// The edits that put `statement` last in each loop with braces around `span`, innermost first.
    pub fn insertions_in_loops(&self, span: Span, statement: &str) -> Vec<TextEdit> {
        let bodies = self.loops_around(span).filter_map(|it| it.child_by_field_name("body"));
        let ends = bodies.filter(|it| it.kind() == "compound_statement").filter_map(|body| {
            let last = self.tokens()[..self.token_position(body.end_byte() - 1)].last()?;
            last.ends_statement().then_some(last.span.end)
        });
        ends.map(|it| self.insert_after(it, statement)).collect()
    }

    /// Whether the function around `span` is also compiled for the host, which has no barriers.
    pub fn is_for_host_too(&self, span: Span) -> bool {
        let header =
            self.function_around(span).map(|it| self.tokens_in(span_of(it))).unwrap_or_default();
        header.iter().take_while(|it| it.kind != "{").any(|it| self.slice(it.span) == "__host__")
    }

    /// Innermost first.
    fn loops_around(&self, span: Span) -> impl Iterator<Item = Node<'_>> {
        let around = self.nodes_around(span).into_iter();
        around
            .filter(|it| matches!(it.kind(), "for_statement" | "while_statement" | "do_statement"))
    }

    /// Where each loop around `span` starts, unless a pragma or a macro may say how to unroll it.
    pub fn plain_loops(&self, span: Span) -> Vec<usize> {
        let is_plain = |&start: &usize| {
            let before = self.token_position(start) - 1;
            match self.word(before) {
                ")" => self
                    .opening(before)
                    .is_some_and(|it| matches!(self.word(it - 1), "if" | "for" | "while")),
                word => matches!(word, ";" | "{" | "}" | "else"),
            }
        };
        self.loops_around(span).map(|it| it.start_byte()).filter(is_plain).collect()
    }

    /// Whether the file has this code, however it is laid out, where the code at `span` sees it in
    /// every build.
    pub fn has_in_scope(&self, code: &str, span: Span) -> bool {
        let (wanted, own, arms) =
            (Self::new(self.language, code), self.token_position(span.start), self.arms());
        let length = wanted.tokens().len();
        let is_seen = |start: usize| {
            self.opening(start).is_none_or(|it| self.closing(it) > Some(own))
                && arms.iter().all(|it| !it.code.contains(&start) || it.code.contains(&own))
        };
        (0..own).any(|start| {
            (0..length).all(|it| self.word(start + it) == wanted.word(it)) && is_seen(start)
        })
    }

    /// Puts a function's `lines` above the outermost function, class or declaration around `span`.
    pub fn insert_function(&self, span: Span, lines: &[String]) -> Option<TextEdit> {
        let is_list = |kind| {
            LISTS.contains(&kind)
                || ["namespace_definition", "linkage_specification"].contains(&kind)
        };
        let around = self.nodes_around(span);
        let outermost = around.iter().rev().find(|it| !is_list(it.kind()))?;
        // A macro in a header can break the tree, so its start is found among the tokens.
        let before = self.token_position(span_of(*outermost).start);
        let after_code = self.tokens()[..before]
            .iter()
            .rposition(|it| it.ends_statement())
            .map_or(0, |it| it + 1);
        let after_directive =
            self.preprocessor_lines().into_iter().map(|it| it.end).rfind(|&it| it <= before);
        let first = self.tokens().get(after_code.max(after_directive.unwrap_or(0)))?;
        Some(self.insert_above(
            first.span.start,
            self.indentation(first.span.start),
            &[lines, &[String::new()]].concat(),
        ))
    }
}
