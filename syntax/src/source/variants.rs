//! The names that mean something else in another build, because an `#if` picks their definition.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{SourceText, has_word, words};

/// Which definitions of a name bear on the question. Macros always do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    /// It is handed an element, so also a function that takes a reference.
    Element,
    /// It is handed an address, so also any function.
    Address,
    /// It is part of a number, so also a constant.
    Number,
}

/// The position among `files`, and the line, of an `#if` that picks the definition of one of the
/// names or of what those use in turn, or that lies within such a definition.
pub fn deciding_conditional<'a>(
    files: &[&'a SourceText],
    mut names: Vec<(&'a str, Reach)>,
) -> Option<(usize, u32)> {
    let mut seen = FxHashSet::default();
    while let Some((name, reach)) = names.pop() {
        if name.is_empty() || !seen.insert((name, reach)) {
            continue;
        }
        for (position, file) in files.iter().enumerate().filter(|it| has_word(it.1.text(), name)) {
            let definitions = file.definitions(name, reach);
            let arms = if definitions.is_empty() { Vec::new() } else { file.arms() };
            let decides = arms.iter().find(|arm| {
                let is_in = |part: &Range<usize>| {
                    definitions.iter().filter(|it| part.contains(&it.0.start)).count()
                };
                (1..is_in(&arm.whole)).contains(&is_in(&arm.code))
                    || definitions.iter().any(|it| it.0.contains(&arm.whole.start))
            });
            if let Some(arm) = decides {
                return Some((position, file.token_line(arm.whole.start)));
            }
            let further = if reach == Reach::Number { reach } else { Reach::Address };
            names.extend(definitions.iter().flat_map(|it| words(it.1)).map(|it| (it, further)));
        }
    }
    None
}

impl SourceText {
    /// The tokens and the body of each.
    fn definitions(&self, name: &str, reach: Reach) -> Vec<(Range<usize>, &str)> {
        let macros = self.macros().into_iter().filter(|it| it.name == name);
        let macros = macros.map(|it| (it.position..it.position + 1, it.body));
        let bodies: Vec<Range<usize>> = match reach {
            Reach::Number => {
                let starts = self
                    .positions_of(name)
                    .filter(|&it| self.word(it + 1) == "=" && self.is_constant(it));
                starts
                    .filter_map(|it| {
                        Some(it..(it..self.tokens().len()).find(|&end| self.word(end) == ";")?)
                    })
                    .collect()
            }
            _ => {
                let takes = |(parameters, _): &(Range<usize>, _)| {
                    reach == Reach::Address || self.has_reference(parameters)
                };
                self.functions(name).filter(takes).map(|it| it.1).collect()
            }
        };
        let text = |it: &Range<usize>| {
            self.slice(self.tokens()[it.start].span.to(self.tokens()[it.end].span))
        };
        macros.chain(bodies.into_iter().map(|it| (it.clone(), text(&it)))).collect()
    }

    pub(super) fn positions_of(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.tokens().len())
            .filter(move |&it| self.word(it) == name && self.tokens()[it].is_name())
    }

    fn is_constant(&self, position: usize) -> bool {
        let mut before =
            self.tokens()[..position].iter().rev().take_while(|it| !it.ends_statement());
        before.any(|it| matches!(it.kind, "const" | "constexpr" | "enum"))
    }

    /// The tokens of the parameters and of the body of each function of this name.
    pub(super) fn functions(
        &self,
        name: &str,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        self.positions_of(name).filter(|&it| self.word(it + 1) == "(").filter_map(|position| {
            let end = self.closing(position + 1)?;
            let body = (end + 1..).find(|&it| !matches!(self.word(it), "const" | "noexcept"))?;
            (self.word(body) == "{").then_some(())?;
            Some((position + 2..end, body..self.closing(body)?))
        })
    }

    pub(super) fn has_reference(&self, parameters: &Range<usize>) -> bool {
        parameters.clone().any(|it| matches!(self.word(it), "&" | "&&"))
    }
}
