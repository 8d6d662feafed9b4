//! The last check before an edit is given out: the parser must read the new text as it did the old.

use crate::kir::lexer::TokenKind;
use crate::kir::parser::{self, Role};
use crate::kir::tree::Statement;

pub(super) fn reads_alike(old: &str, new: &str) -> bool {
    Reading::of(old) == Reading::of(new)
}

/// All that the parser makes of a text, without the offsets.
#[derive(PartialEq)]
struct Reading<'a> {
    /// Those that are not blank.
    lines: Vec<Vec<(&'a str, Option<Role>)>>,
    /// Recovery looks at indentation, so equal lines need not nest alike.
    nesting: String,
    errors: Vec<String>,
}

impl<'a> Reading<'a> {
    fn of(text: &'a str) -> Self {
        let (tree, roles) = parser::parse_with_roles(text);
        let lines = tree.tokens.split(|token| token.kind == TokenKind::LineEnd).map(|line| {
            let visible = line.iter().filter(|token| token.is_visible());
            Vec::from_iter(
                visible.map(|it| (it.visible_text(text), roles.get(&it.span.start).copied())),
            )
        });
        let mut nesting = String::new();
        sketch(&tree.statements, &mut nesting);
        Self {
            lines: lines.filter(|line| !line.is_empty()).collect(),
            nesting,
            errors: tree.problems.into_iter().map(|problem| problem.message).collect(),
        }
    }
}

fn sketch(statements: &[Statement], nesting: &mut String) {
    for statement in statements {
        nesting.push(';');
        for block in statement.body.iter().chain(&statement.otherwise) {
            nesting.push('{');
            sketch(&block.statements, nesting);
            nesting.push('}');
        }
    }
}
