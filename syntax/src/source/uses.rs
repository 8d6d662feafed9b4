//! Every place that names a shared array, for an edit that has to reach them all.
//!
//! This is what the text shows. What it hides, in a header's macro or behind a pointer, is for the
//! compiler to show.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::preprocessor::Arm;
use super::{Reach, SourceText, is_macro};
use crate::Span;

const CASTS: [&str; 3] = ["reinterpret_cast", "static_cast", "const_cast"];
/// Their operand is not evaluated.
const MEASURES: [&str; 6] =
    ["sizeof", "decltype", "alignof", "__alignof__", "typeof", "__typeof__"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Static,
    /// `extern __shared__ float cells[]`
    Dynamic,
    /// `float *cells = (float *)bytes`
    Pointer,
}

#[derive(Debug, Clone)]
pub struct SharedArray {
    /// In its declaration.
    pub name: Span,
    pub storage: Storage,
    /// What stands in each pair of brackets. A pointer has one empty extent, as `cells[]` does.
    pub extents: Vec<Span>,
    /// Just after the semicolon of its declaration.
    pub declared_at: usize,
    pub uses: Vec<Use>,
    /// Its name under each `sizeof` or the like, and whether only an element is measured.
    pub measures: Vec<(Span, bool)>,
    /// The macros and functions that may be handed a part of it.
    pub callees: Vec<(Span, Reach)>,
}

/// It has a subscript for each extent, or for all but the last.
#[derive(Debug, Clone)]
pub struct Use {
    pub name: Span,
    pub subscripts: Vec<Span>,
}

/// Why the text does not show all that is done with an array. A number is a line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Doubt {
    /// It is a scalar, a struct or a union.
    NoArray,
    UsedWhole(u32),
    InMacro(String),
    Conditional(u32),
}

impl SourceText {
    /// The name in the declaration of the first local pointer that the code at `span` subscripts,
    /// unless it subscripts `array` before that.
    pub fn pointer_in(&self, span: Span, array: &str) -> Option<Span> {
        let positions = self.token_position(span.start)..self.token_position(span.end);
        let names = positions
            .filter(|&it| self.word(it + 1) == "[")
            .take_while(|&it| self.word(it) != array);
        names.filter_map(|it| self.nodes_around(self.tokens()[it].span).first().copied()).find_map(
            |name| {
                let [pointer, whole] = self.local_declarator(name)[..] else { return None };
                let is_pointer =
                    (pointer.kind(), whole.kind()) == ("pointer_declarator", "init_declarator");
                pointer.child_by_field_name("declarator").filter(|_| is_pointer).map(super::span_of)
            },
        )
    }

    /// Of the declarator that starts at `offset`.
    pub fn shared_array(&self, offset: usize) -> Result<SharedArray, Doubt> {
        let (tokens, own) = (self.tokens(), self.token_position(offset));
        let (mut extents, name) = (self.subscripts(own), self.word(own));
        let storage = match extents.first() {
            Some(it) if it.start == it.end => Storage::Dynamic,
            Some(_) => Storage::Static,
            None if self.word(own + 1) == "=" => Storage::Pointer,
            None => return Err(Doubt::NoArray),
        };
        extents.extend((storage == Storage::Pointer).then(Span::default));
        let end = (own..tokens.len()).find(|&it| tokens[it].kind == ";").ok_or(Doubt::NoArray)?;
        let (name_span, declared_at) = (tokens[own].span, tokens[end].span.end);
        let (uses, measures, callees) = Default::default();
        let mut array =
            SharedArray { name: name_span, storage, extents, declared_at, uses, measures, callees };

        let (arms, directives) = (self.arms(), self.preprocessor_lines());
        let block = self.opening(own).filter(|_| self.function_around(name_span).is_some());
        let last = block.and_then(|it| self.closing(it)).unwrap_or(tokens.len());
        // Another arm of its own `#if` has no such array.
        let is_rival = |arm: &&Arm| arm.whole.contains(&own) && !arm.code.contains(&own);
        let skipped: Vec<_> =
            arms.iter().filter(is_rival).map(|it| &it.code).chain(&directives).collect();
        let scope = (own + 1..last)
            .filter(|it| tokens[*it].is_name() && !skipped.iter().any(|part| part.contains(it)));
        let (macros, mut escapes) = (self.macros_with(name), storage == Storage::Pointer);
        for position in scope {
            if macros.contains(&self.word(position)) {
                return Err(Doubt::InMacro(self.word(position).into()));
            } else if self.word(position) != name || matches!(self.word(position - 1), "." | "->") {
                continue;
            }
            if let Some(arm) =
                arms.iter().find(|it| it.code.contains(&own) && !it.code.contains(&position))
            {
                return Err(Doubt::Conditional(self.token_line(arm.whole.start)));
            }
            let (name, mut subscripts) = (tokens[position].span, self.subscripts(position));
            let missing = array.extents.len().saturating_sub(subscripts.len());
            if self.is_measured(position) {
                array.measures.push((name, missing == 0));
            } else if missing == 0 || missing == 1 && self.row_decays(position, &subscripts) {
                let is_address = missing == 1 || self.word(position - 1) == "&";
                escapes |= is_address;
                array.callees.extend(self.callees(position, is_address));
                subscripts.truncate(array.extents.len());
                array.uses.push(Use { name, subscripts });
            } else {
                return Err(Doubt::UsedWhole(self.token_line(position)));
            }
        }
        match self.bearing_arm(&array, &arms, escapes) {
            Some(arm) => Err(Doubt::Conditional(self.token_line(arm.whole.start))),
            None => Ok(array),
        }
    }

    /// How often the code before `offset` has this name.
    pub fn count_before(&self, name: &str, offset: usize) -> usize {
        self.positions_of(name).take_while(|&it| it < self.token_position(offset)).count()
    }

    pub(super) fn token_line(&self, position: usize) -> u32 {
        self.line_of(self.tokens()[position].span.start)
    }

    /// What stands in each pair of brackets after the token at `position`.
    fn subscripts(&self, mut position: usize) -> Vec<Span> {
        let (tokens, mut spans) = (self.tokens(), Vec::new());
        while self.word(position + 1) == "["
            && let Some(closing) = self.closing(position + 1)
        {
            let start = tokens[position + 2].span.start;
            spans.push(Span::new(start, tokens[closing - 1].span.end.max(start)));
            position = closing;
        }
        spans
    }

    /// Those in the statement of the use at `position`, or in all its function if a variable may
    /// keep its address.
    fn callees(&self, position: usize, is_address: bool) -> impl Iterator<Item = (Span, Reach)> {
        let (before, after) = self.tokens().split_at(position);
        let start = before.iter().rposition(|it| it.ends_statement()).map_or(0, |it| it + 1);
        let end = position + after.iter().take_while(|it| !it.ends_statement()).count();
        let has = |kind| before[start..].iter().any(|it| it.kind == kind);
        let function =
            self.function_around(after[0].span).filter(|_| has("=") && (is_address || has("&")));
        let code =
            function.map_or(&self.tokens()[start..end], |it| self.tokens_in(super::span_of(it)));
        // The function's own name is not among them.
        let body = code.iter().position(|it| it.kind == "{").unwrap_or(0);
        let calls =
            code[body..].windows(2).filter(|it| it[0].is_name() && matches!(it[1].kind, "(" | "<"));
        calls.map(move |it| (it[0].span, if is_address { Reach::Address } else { Reach::Element }))
    }

    fn is_measured(&self, position: usize) -> bool {
        let mut before = (0..position).rev().map(|it| self.word(it));
        before.find(|it| !matches!(*it, "(" | "*")).is_some_and(|it| MEASURES.contains(&it))
    }

    /// Whether `tile[y]` at once becomes a pointer, so that nothing can see the length of the row.
    fn row_decays(&self, position: usize, subscripts: &[Span]) -> bool {
        let Some(last) = subscripts.last() else { return false };
        let next = self.word(self.token_position(last.end) + 1);
        let is_after = |words: &[&str], position: usize| {
            let statement =
                self.tokens()[..position].rsplit(|it| it.ends_statement() || it.kind == ",");
            statement.take(1).flatten().any(|it| words.contains(&self.slice(it.span)))
        };
        match self.word(position - 1) {
            // A pointer to a row keeps its length, until it is cast.
            "&" => match self.word(position - 2) {
                "(" => self.word(position - 3).starts_with("__") || is_after(&CASTS, position),
                before => before == ")",
            },
            "*" | "+" | ")" => true,
            _ if next == "+" => true,
            "=" => is_after(&["*"], position) && !is_after(&["&", "&&"], position),
            "(" | "," => {
                self.opening(position).is_some_and(|it| match self.word(it.wrapping_sub(1)) {
                    ">" => is_after(&CASTS, it),
                    callee => callee.starts_with("__") || self.takes_no_reference(callee),
                })
            }
            _ => false,
        }
    }

    /// Whether the file defines the function, and no such function has a reference to an array.
    fn takes_no_reference(&self, function: &str) -> bool {
        let lists: Vec<_> = self.functions(function).map(|it| it.0).collect();
        !is_macro(function) && !lists.is_empty() && !lists.iter().any(|it| self.has_reference(it))
    }

    /// An arm of an `#if`, in a function that uses the array, by which another build may access
    /// other elements than this one. Once an address `escapes` from its subscripts, any arm may.
    fn bearing_arm<'a>(
        &self,
        array: &SharedArray,
        arms: &'a [Arm],
        escapes: bool,
    ) -> Option<&'a Arm> {
        let own = self.token_position(array.name.start);
        let functions = array.uses.iter().filter_map(|it| self.function_around(it.name));
        let mut functions: Vec<_> = functions.map(super::span_of).collect();
        functions.dedup();
        functions.into_iter().find_map(|function| {
            let feeding = self.feeding_names(array, function);
            let is_within = |arm: &&Arm| {
                function.contains(self.tokens()[arm.whole.start].span) && !arm.whole.contains(&own)
            };
            arms.iter().filter(is_within).find(|arm| {
                let code = &self.tokens()[arm.code.clone()];
                let is_alias = array.storage != Storage::Static
                    && arm.code.clone().any(|it| self.word(it) == "__shared__");
                escapes && !code.is_empty()
                    || is_alias
                    || self.steers(arm)
                    || self.assigned(arm.code.clone()).any(|it| feeding.contains(it))
            })
        })
    }

    /// The names in the array's subscripts, and those that they are computed from.
    fn feeding_names(&self, array: &SharedArray, function: Span) -> FxHashSet<&str> {
        let names = |span: Span| {
            self.tokens_in(span).iter().filter(|it| it.is_name()).map(|it| self.slice(it.span))
        };
        let subscripts = array.uses.iter().flat_map(|it| &it.subscripts);
        let mut feeding: FxHashSet<&str> = subscripts.flat_map(|it| names(*it)).collect();
        let statements = self.tokens_in(function).split(|it| it.ends_statement());
        let mut statements: Vec<Span> =
            statements.filter_map(|it| Some(it.first()?.span.to(it.last()?.span))).collect();
        while let Some(position) = statements.iter().position(|it| {
            self.assigned(self.token_position(it.start)..self.token_position(it.end))
                .any(|it| feeding.contains(it))
        }) {
            feeding.extend(names(statements.swap_remove(position)));
        }
        feeding
    }

    /// The plain names that are given a value among these tokens.
    fn assigned(&self, positions: Range<usize>) -> impl Iterator<Item = &str> {
        self.tokens()[positions].windows(2).filter_map(|pair| match pair {
            [name, sign] if name.is_name() && sign.is_assignment() => Some(self.slice(name.span)),
            [sign, name] if matches!(sign.kind, "++" | "--") => Some(self.slice(name.span)),
            _ => None,
        })
    }
}
