//! Which variable an address in CUDA starts from.

use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::{SourceText, nodes_within, span_of};
use crate::Span;

/// How many local pointers, each made from the one before, are followed.
const MOST_ALIASES: usize = 8;

#[derive(Debug)]
pub(super) struct Root {
    pub name: Span,
    /// It is an array of the function's own, and so certainly no other buffer.
    pub is_array: bool,
    pub is_reference: bool,
}

impl Root {
    pub(super) fn plain(name: Span) -> Self {
        Self { name, is_array: false, is_reference: false }
    }
}

/// `tile` in `tile[y][x]`, in `*(float4 *)&tile[y]` and in `(tile + 4)->x`.
fn base(mut node: Node<'_>) -> Option<Node<'_>> {
    loop {
        let field = |name| node.child_by_field_name(name);
        node = match node.kind() {
            "identifier" => return Some(node),
            "subscript_expression"
            | "pointer_expression"
            | "field_expression"
            | "update_expression" => field("argument"),
            "cast_expression" => field("value"),
            "binary_expression" => field("left"),
            "parenthesized_expression" => node.named_child(0),
            // A named cast, or a macro or function that is likely to be one.
            "call_expression" => field("arguments")?.named_child(0),
            _ => None,
        }?;
    }
}

impl SourceText {
    /// After `float *row = tile + y * 32`, that of `row[x]` is `tile`.
    pub(super) fn roots<'a>(&'a self, address: Node<'a>) -> impl Iterator<Item = Root> {
        let mut next = base(address);
        let roots = std::iter::from_fn(move || {
            let name = next?;
            let declarator = self.local_declarator(name);
            let initialised = declarator.iter().find(|it| it.kind() == "init_declarator");
            let is_array = declarator.first().is_some_and(|it| it.kind() == "array_declarator");
            next = initialised
                .filter(|_| !is_array)
                .and_then(|it| base(it.child_by_field_name("value")?));
            let is_reference =
                declarator.first().is_some_and(|it| it.kind() == "reference_declarator");
            Some(Root { name: span_of(name), is_array, is_reference })
        });
        roots.take(MOST_ALIASES)
    }

    /// The names that some declaration in the file makes a reference.
    pub(super) fn references(&self) -> &FxHashSet<String> {
        self.references.get_or_init(|| {
            let declared =
                self.tokens().windows(3).filter(|it| it[0].kind == "&" && it[2].kind == "=");
            declared.map(|it| self.slice(it[1].span).to_owned()).collect()
        })
    }

    /// The declarators around the last local declaration of `name` before it, innermost first.
    pub(super) fn local_declarator<'a>(&'a self, name: Node<'a>) -> Vec<Node<'a>> {
        let body =
            self.function_around(span_of(name)).and_then(|it| it.child_by_field_name("body"));
        let Some(body) = body.filter(|it| it.start_byte() < name.start_byte()) else {
            return Vec::new();
        };
        let before = self.tokens_in(Span::new(body.start_byte(), name.start_byte()));
        // A declared name follows a type, a `*`, a `&` or a comma.
        let namesakes = before.windows(2).rev().filter(|pair| {
            self.slice(pair[1].span) == self.node_text(name)
                && !matches!(pair[0].kind, ";" | "{" | "}" | "(" | "[" | "=" | "+")
        });
        let mut declarators = namesakes.map(|pair| {
            let nodes = nodes_within(body, pair[1].span);
            let is_declared = |pair: &&[Node<'_>]| {
                pair[1].kind().ends_with("_declarator")
                    && pair[1].child_by_field_name("declarator").is_none_or(|it| it == pair[0])
            };
            nodes.windows(2).take_while(is_declared).map(|pair| pair[1]).collect::<Vec<_>>()
        });
        declarators.find(|it| !it.is_empty()).unwrap_or_default()
    }
}
