//! What the CUDA source declares an array to be. PTX keeps only its size.

use tree_sitter::Node;

use super::{SourceText, Token, descendants, span_of};
use crate::Span;

const SPACES: [&str; 4] = ["__shared__", "__constant__", "__device__", "__managed__"];
const TYPES: [(&str, u32); 5] =
    [("float", 4), ("double", 8), ("short", 2), ("half", 2), ("int", 4)];
/// How many operators and names of constants are followed in an extent.
const MOST_STEPS: u32 = 64;

#[derive(Debug, Clone)]
pub struct Array {
    /// `tile[32][33]`
    pub declarator: Span,
    /// Its type and that type's bytes, if it is a plain one.
    pub element: Option<(&'static str, u32)>,
    /// Those that the file itself settles.
    extents: Vec<Option<u64>>,
}

impl Array {
    pub fn is_flat(&self) -> bool {
        self.extents.len() == 1
    }

    /// The bytes of a row, if the declaration settles them and agrees with the PTX's `bytes`.
    pub fn row_bytes(&self, bytes: u64) -> Option<u64> {
        let (last, leading) = self.extents.split_last()?;
        let rows = leading.iter().try_fold(1u64, |rows, extent| rows.checked_mul((*extent)?));
        let by_type = || last.zip(self.element).and_then(|(it, ty)| it.checked_mul(ty.1.into()));
        rows.and_then(|rows| bytes.checked_div(rows))
            .or_else(by_type)
            .filter(|&it| bytes.is_multiple_of(it))
    }
}

impl SourceText {
    /// The last `__shared__`, `__constant__` or `__device__` variable called `name` that is
    /// declared before the end of `scope`, outside any function or in the one that holds `scope`.
    pub(crate) fn array(&self, name: &str, scope: Span) -> Option<Array> {
        let tokens = &self.tokens()[..self.token_position(scope.end)];
        tokens.iter().enumerate().rev().find_map(|(position, token)| {
            (self.slice(token.span) == name).then_some(())?;
            let before = tokens[..position].rsplit(|it| it.ends_statement()).next()?;
            let count =
                |kinds: [&str; 2]| before.iter().filter(|it| kinds.contains(&it.kind)).count();
            let is_declared = before.iter().any(|it| SPACES.contains(&self.slice(it.span)))
                && count(["(", "["]) == count([")", "]"]);
            let is_seen =
                || self.function_around(token.span).is_none_or(|it| span_of(it).touches(scope));
            (is_declared && is_seen()).then(|| self.declared_array(*token, before))
        })
    }

    fn declared_array(&self, name: Token, before: &[Token]) -> Array {
        let specifiers = before.iter().take_while(|it| !matches!(it.kind, "[" | "<"));
        let element = specifiers
            .filter_map(|it| TYPES.into_iter().find(|ty| ty.0 == self.slice(it.span)))
            .next();
        let brackets = self.nodes_around(name.span).into_iter().skip(1);
        let brackets: Vec<_> = brackets.take_while(|it| it.kind() == "array_declarator").collect();
        let extent =
            |it: &Node<'_>| self.number(self, it.child_by_field_name("size")?, &mut { MOST_STEPS });
        Array {
            declarator: brackets.last().map_or(name.span, |it| span_of(*it)),
            element,
            extents: brackets.iter().map(extent).collect(),
        }
    }

    /// The value of `node`, which is in `text`: this file, or the body of one of its macros.
    fn number(&self, text: &Self, node: Node<'_>, steps: &mut u32) -> Option<u64> {
        *steps = steps.checked_sub(1)?;
        let mut field = |name| self.number(text, node.child_by_field_name(name)?, steps);
        match node.kind() {
            "number_literal" => {
                text.node_text(node).trim_end_matches(['u', 'U', 'l', 'L']).parse().ok()
            }
            "binary_expression" => {
                let (left, right) = (field("left")?, field("right")?);
                match node.child_by_field_name("operator")?.kind() {
                    "+" => left.checked_add(right),
                    "-" => left.checked_sub(right),
                    "*" => left.checked_mul(right),
                    "/" => left.checked_div(right),
                    _ => None,
                }
            }
            "parenthesized_expression" => self.number(text, node.named_child(0)?, steps),
            "identifier" => self.constant(text.node_text(node), steps),
            _ => None,
        }
    }

    /// The value of a name that the file defines once, as a macro or as a constant.
    fn constant(&self, name: &str, steps: &mut u32) -> Option<u64> {
        let uses = self.tokens().iter().filter(|it| self.slice(it.span) == name);
        let mut definitions = uses.filter_map(|token| {
            let nodes = self.nodes_around(token.span);
            let value = nodes.get(1)?.child_by_field_name("value")?;
            let is_constant = || {
                let declaration = self.tokens_in(span_of(nodes[2]));
                declaration.iter().any(|it| matches!(it.kind, "const" | "constexpr"))
            };
            let is_definition = nodes[1].kind() == "preproc_def"
                || nodes[1].kind() == "init_declarator" && is_constant();
            (is_definition && value != nodes[0]).then_some(value)
        });
        let value = definitions.next().filter(|_| definitions.next().is_none())?;
        if value.kind() != "preproc_arg" {
            return self.number(self, value, steps);
        }
        let body = Self::new(self.language, format!("int value = {}\n;", self.node_text(value)));
        let mut nodes = descendants(body.syntax().tree.root_node(), |_| true);
        let value = nodes.find_map(|it| it.child_by_field_name("value"))?;
        // Without parentheses, `2 * SUM` is not twice the sum.
        self.number(&body, value, steps).filter(|_| value.kind() != "binary_expression")
    }
}
