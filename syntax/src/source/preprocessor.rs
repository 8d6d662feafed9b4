//! The preprocessor's part of a file: its macros, and the arms of its `#if`s.

use std::ops::Range;

use super::{SourceText, has_word, words};
use crate::Span;

/// The code between two directives of one `#if`, by the positions of its tokens.
pub(super) struct Arm {
    /// From its `#if` to its `#endif`.
    pub whole: Range<usize>,
    pub code: Range<usize>,
}

pub(super) struct Macro<'a> {
    /// Of its first token.
    pub position: usize,
    pub name: &'a str,
    pub parameters: &'a str,
    pub body: &'a str,
}

impl SourceText {
    /// `ifdef`, for the token that opens such a line.
    fn directive(&self, position: usize) -> Option<&str> {
        let word = self.word(position).strip_prefix('#')?;
        self.tokens()[position].is_preprocessor().then(|| word.trim_start())
    }

    /// The position of the first token after the directive that starts at `position`.
    fn after_directive(&self, position: usize) -> usize {
        let mut line = self.line_of(self.tokens()[position].span.start);
        while self.line(line).is_some_and(|it| self.slice(it).trim_end().ends_with('\\')) {
            line += 1;
        }
        self.token_position(self.line(line).map_or(self.text.len(), |it| it.end))
    }

    /// The tokens of each directive.
    pub(super) fn preprocessor_lines(&self) -> Vec<Range<usize>> {
        let starts = (0..self.tokens().len()).filter(|&it| self.directive(it).is_some());
        starts.map(|it| it..self.after_directive(it)).collect()
    }

    pub(super) fn arms(&self) -> Vec<Arm> {
        let (mut arms, mut open) = (Vec::new(), Vec::<Vec<Range<usize>>>::new());
        for directive in self.preprocessor_lines() {
            match self.directive(directive.start).unwrap_or_default() {
                word if word.starts_with("if") => open.push(vec![directive]),
                word if word.starts_with("el") => {
                    open.last_mut().into_iter().for_each(|it| it.push(directive.clone()))
                }
                "endif" => {
                    let Some(mut own) = open.pop() else { continue };
                    let whole = own[0].start..directive.end;
                    own.push(directive);
                    let code = own.windows(2).map(|it| it[0].end..it[1].start);
                    arms.extend(code.map(|code| Arm { whole: whole.clone(), code }));
                }
                _ => {}
            }
        }
        arms
    }

    /// Whether the code at `span` is within an `#if`.
    pub fn is_conditional(&self, span: Span) -> bool {
        self.arms().iter().any(|it| it.code.contains(&self.token_position(span.start)))
    }

    /// The line of an `#if` in the function around `span` by which another build may take other
    /// ways through it.
    pub fn conditional_jump(&self, span: Span) -> Option<u32> {
        let function = super::span_of(self.function_around(span)?);
        let mut arms = self
            .arms()
            .into_iter()
            .filter(|it| function.contains(self.tokens()[it.whole.start].span));
        let own = self.token_position(span.start);
        arms.find(|it| !it.whole.contains(&own) && self.steers(it))
            .map(|it| self.token_line(it.whole.start))
    }

    /// Whether it leaves early, or opens a block that it does not close.
    pub(super) fn steers(&self, arm: &Arm) -> bool {
        let code = &self.tokens()[arm.code.clone()];
        code.iter().any(|it| matches!(it.kind, "return" | "break" | "continue" | "goto"))
            || code.iter().map(|it| it.nesting()).sum::<i32>() != 0
    }

    pub(super) fn macros(&self) -> Vec<Macro<'_>> {
        let definitions = self.preprocessor_lines().into_iter();
        let definitions =
            definitions.filter(|it| self.directive(it.start) == Some("define") && it.len() > 1);
        let macros = definitions.filter_map(|it| {
            let text =
                self.slice(self.tokens()[it.start + 1].span.to(self.tokens()[it.end - 1].span));
            let name = words(text).next()?;
            let rest = &text[name.len()..];
            let (parameters, body) =
                rest.split_once(')').filter(|_| rest.starts_with('(')).unwrap_or(("", rest));
            Some(Macro { position: it.start, name, parameters, body })
        });
        macros.collect()
    }

    /// The names of the macros that write `word`, themselves or through one another.
    pub(super) fn macros_with(&self, word: &str) -> Vec<&str> {
        let (mut macros, mut found) = (self.macros(), Vec::new());
        while let Some(position) = macros.iter().position(|own| {
            found
                .iter()
                .chain([&word])
                .any(|it| has_word(own.body, it) && !has_word(own.parameters, it))
        }) {
            found.push(macros.swap_remove(position).name);
        }
        found
    }
}
