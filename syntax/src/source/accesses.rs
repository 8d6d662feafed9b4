//! Finds the expression that an instruction was compiled from.
//!
//! nvcc gives all the instructions of a line one column, mostly that of its first statement. In
//! `dst[i] = tile[x][y]`, the load from `tile` is told from the store by the buffer's name, and by
//! which side of the `=` it is on. Where that leaves several, as in `s[i] + s[j]`, the answer
//! spans them all: a wide underline is better than a wrong one.

use super::SourceText;
use super::candidates::{Candidate, Line, Usage};
use crate::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    Write,
    /// As in `+=`, or an atomic.
    Either,
}

/// What is known of an instruction.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Access {
        role: Role,
        /// The variables that it may start from.
        names: &'a [&'a str],
        /// Those that are known to be other buffers.
        others: &'a [&'a str],
        /// A library's function makes it, as `__ldg` and `atomicAdd` do.
        is_in_library: bool,
    },
    /// It is within a call of this function.
    Call(&'a str),
    Statement,
}

impl SourceText {
    /// `None` if there is no code on the line.
    pub(crate) fn expression(&self, line: u32, column: u32, wanted: Wanted<'_>) -> Option<Span> {
        let line = self.line_at(line, column)?;
        Some(self.pick(&line, wanted).unwrap_or(line.whole))
    }

    /// The name of each of its function's own arrays that a line indexes with more than a number,
    /// and that access.
    pub(crate) fn own_arrays(&self, line: u32, column: u32) -> Vec<(Span, Span)> {
        // The array of a function such as `sinf` has its caller's line.
        let line = self.line_at(line, column).filter(|it| it.calls.is_empty());
        let Some(line) = line else { return Vec::new() };
        let accesses = line.candidates.iter().filter(|it| matches!(it.usage, Usage::Access(_)));
        let is_computed = |span: Span| {
            let subscripts =
                self.slice(span).split('[').skip(1).filter_map(|it| it.split(']').next());
            subscripts.into_iter().any(|it| it.trim().parse::<u64>().is_err())
        };
        let computed = accesses.filter(|it| is_computed(it.span));
        computed
            .filter_map(|it| Some((it.roots.iter().find(|it| it.is_array)?.name, it.span)))
            .collect()
    }

    fn pick(&self, line: &Line, wanted: Wanted<'_>) -> Option<Span> {
        let (role, names, others, is_in_library) = match wanted {
            Wanted::Access { role, names, others, is_in_library } => {
                (role, names, others, is_in_library)
            }
            Wanted::Call(name) => {
                return hull(line.calls.iter().filter(|it| it.1 == name).map(|it| it.0));
            }
            Wanted::Statement => return None,
        };
        let is_named =
            |it: &Candidate| it.roots.iter().any(|it| names.contains(&self.slice(it.name)));
        let is_variable =
            |it: &Candidate| matches!(it.usage, Usage::Name(_)) && !it.roots[0].is_reference;
        // A buffer that is named only as it is, is a scalar.
        let is_scalar = line.candidates.iter().filter(|it| is_named(it)).all(is_variable);
        let overlaps_an_access = |span: Span| {
            let mut accesses =
                line.candidates.iter().filter(|it| matches!(it.usage, Usage::Access(_)));
            accesses.any(|it| it.span.contains(span) || span.contains(it.span))
        };
        let ranked = line.candidates.iter().filter_map(|it| {
            let (is_named, is_array) = (is_named(it), it.roots.iter().any(|it| it.is_array));
            let is_other = !is_named
                && (is_array || it.roots.iter().any(|it| others.contains(&self.slice(it.name))));
            let fits = |own| own == role || own == Role::Either || role == Role::Either;
            let rank = match it.usage {
                Usage::Name(own) if is_scalar && is_named && fits(own) => 0,
                Usage::Address | Usage::Call if is_in_library && is_named => 0,
                Usage::Address if is_in_library && !is_other => 0,
                Usage::Access(own) if fits(own) && !is_other => 1,
                Usage::Name(own) if fits(own) && is_named && !is_variable(it) => 1,
                Usage::Macro if !overlaps_an_access(it.span) => 1,
                Usage::Address if is_named => 2,
                Usage::Call | Usage::Macro if is_named => 3,
                Usage::Address if !is_other => 4,
                // Two pointers may have been swapped.
                Usage::Access(own) if fits(own) && !is_array => 5,
                _ => return None,
            };
            Some((rank, it.span))
        });
        let ranked: Vec<_> = ranked.collect();
        let best = ranked.iter().map(|it| it.0).min()?;
        let spans = ranked.iter().filter(|it| it.0 == best).map(|it| it.1);
        let holds = |span: &Span| line.exact.is_some_and(|it| span.contains(it));
        spans.clone().rfind(holds).or_else(|| hull(spans))
    }

    /// The name of the function that holds `line`, without its scope and template arguments.
    pub(crate) fn function_on(&self, line: u32) -> Option<&str> {
        Some(self.last_name(self.function_around(self.code_on(line)?)?))
    }
}

fn hull(spans: impl Iterator<Item = Span>) -> Option<Span> {
    spans.reduce(|a, b| Span::new(a.start.min(b.start), a.end.max(b.end)))
}
