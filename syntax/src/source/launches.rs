//! Where a file's launches state their dynamic shared memory.

use super::SourceText;
use crate::Span;

impl SourceText {
    /// Whether it is a name that the file defines outside any function, class or template, so that
    /// it means the same to a kernel and to its launch.
    pub fn is_global(&self, name: &str) -> bool {
        let first = self.tokens().iter().find(|it| it.is_name() && self.slice(it.span) == name);
        first.is_some_and(|it| {
            let mut around = self.nodes_around(it.span).into_iter().map(|it| it.kind());
            !around.any(|it| {
                matches!(
                    it,
                    "function_definition" | "template_declaration" | "field_declaration_list"
                )
            })
        })
    }

    /// The third argument of each `<<<>>>` of the kernel. `None` if the file does anything else with
    /// the kernel's name, as `cudaFuncSetAttribute` or a macro would.
    pub fn shared_sizes(&self, kernel: &str) -> Option<Vec<Span>> {
        self.macros_with(kernel).is_empty().then_some(())?;
        let (tokens, mut sizes) = (self.tokens(), Vec::new());
        for position in self.positions_of(kernel) {
            let mut before = tokens[..position].iter().rev().take_while(|it| !it.ends_statement());
            if before.any(|it| self.slice(it.span) == "__global__") {
                continue;
            }
            matches!(self.word(position + 1), "<" | "<<<").then_some(())?;
            let rest = tokens[position..].split(|it| it.ends_statement()).next()?;
            let configuration =
                rest.split(|it| it.kind == "<<<").nth(1)?.split(|it| it.kind == ">>>").next()?;
            let mut depth = 0;
            let mut arguments = configuration.split(|it| {
                depth += it.nesting();
                depth == 0 && it.kind == ","
            });
            let size = arguments.nth(2)?;
            sizes.push(size.first()?.span.to(size.last()?.span));
        }
        Some(sizes)
    }
}
