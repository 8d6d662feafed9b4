//! Integer expressions in CUDA: where a pitch stands in one, and how to build on one.

use std::fmt;

use tree_sitter::Node;

use super::{SourceText, Token, span_of};
use crate::Span;

const KEYWORDS: [&str; 8] =
    ["sizeof", "unsigned", "char", "short", "int", "long", "float", "double"];

/// How tightly an expression's outermost operator binds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grip {
    Loose,
    Sum,
    Product,
    Whole,
}

/// Its text, with what is needed to put no more parentheses around it than a person would.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expression {
    text: String,
    grip: Grip,
}

/// A term of a sum, and one of its factors: `row * 32` or `row << 5` in an index.
#[derive(Debug, Clone)]
pub struct Product {
    pub term: Span,
    /// Without the parentheses around it.
    pub factor: Expression,
    /// What has to go for another factor.
    slot: Span,
    is_shift: bool,
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl From<u64> for Expression {
    fn from(number: u64) -> Self {
        Self { text: number.to_string(), grip: Grip::Whole }
    }
}

impl Expression {
    /// If it is written in plain decimals.
    pub fn number(&self) -> Option<u64> {
        self.text.parse().ok().filter(|it: &u64| it.to_string() == self.text)
    }

    /// Its names, other than those of the language itself.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let is_own =
            |it: &&str| it.starts_with(|it: char| !it.is_ascii_digit()) && !KEYWORDS.contains(it);
        super::words(&self.text).filter(is_own)
    }

    /// The same for two that differ only in spaces.
    pub fn key(&self) -> String {
        self.text.split_whitespace().collect()
    }

    fn gripped(&self, least: Grip) -> String {
        if self.grip < least { format!("({self})") } else { self.text.clone() }
    }

    /// As an operand of any operator.
    pub fn grouped(&self) -> String {
        self.gripped(Grip::Whole)
    }

    /// `32` and 1 make `33`, and `TILE + 1` and 1 make `TILE + 2`.
    pub fn plus(&self, other: &Self) -> Self {
        if let Some(sum) = self.number().zip(other.number()).and_then(|(a, b)| a.checked_add(b)) {
            return sum.into();
        }
        let last = self.text.rsplit_once('+').filter(|_| self.grip == Grip::Sum);
        let folded = last.and_then(|(head, tail)| {
            let number = Self { text: tail.trim_start().into(), grip: Grip::Whole }.number()?;
            let space = &tail[..tail.len() - tail.trim_start().len()];
            Some(format!("{head}+{space}{}", number.checked_add(other.number()?)?))
        });
        let plain = || format!("{} + {}", self.gripped(Grip::Sum), other.gripped(Grip::Product));
        Self { text: folded.unwrap_or_else(plain), grip: Grip::Sum }
    }

    pub fn times(&self, other: &Self) -> Self {
        match (self.number(), other.number()) {
            (_, Some(1)) => self.clone(),
            (Some(a), Some(b)) => a.saturating_mul(b).into(),
            _ => self.scaled('*', other),
        }
    }

    pub fn over(&self, other: &Self) -> Self {
        let quotient = self.number().zip(other.number()).and_then(|(a, b)| a.checked_div(b));
        quotient.map_or_else(|| self.scaled('/', other), Self::from)
    }

    fn scaled(&self, operator: char, other: &Self) -> Self {
        let text = format!("{} {operator} {}", self.gripped(Grip::Product), other.grouped());
        Self { text, grip: Grip::Product }
    }

    /// The multiple of `step` that is it or follows it.
    pub fn rounded_up(&self, step: u64) -> Self {
        if let Some(number) = self.number() {
            return number.next_multiple_of(step).into();
        }
        // A macro may hold any operator.
        let grip = if self.names().any(super::is_macro) { Grip::Loose } else { self.grip };
        Self { grip, ..self.clone() }
            .plus(&(step - 1).into())
            .over(&step.into())
            .times(&step.into())
    }

    /// The odd number that is it or follows it.
    pub fn made_odd(&self) -> Self {
        Self { text: format!("{} | 1", self.grouped()), grip: Grip::Loose }
    }
}

impl Product {
    /// The edit that gives it another factor.
    pub fn with(&self, factor: &Expression) -> crate::TextEdit {
        let operator = if self.is_shift { "* " } else { "" };
        crate::TextEdit { span: self.slot, text: format!("{operator}{}", factor.grouped()) }
    }
}

impl SourceText {
    pub fn expression_at(&self, span: Span) -> Expression {
        let mut depth = 0;
        let grips = self.tokens_in(span).iter().map(|it| {
            depth += it.nesting();
            match it.kind {
                _ if depth > 0 || it.is_name() => Grip::Whole,
                "number_literal" | "." | "->" | "::" | "sizeof" | ")" | "]" => Grip::Whole,
                "*" | "/" | "%" => Grip::Product,
                "+" | "-" => Grip::Sum,
                _ => Grip::Loose,
            }
        });
        Expression { grip: grips.min().unwrap_or(Grip::Whole), text: self.slice(span).into() }
    }

    /// Whether it may do more than give a value, and so must not be written twice.
    pub fn has_effects(&self, span: Span) -> bool {
        let tokens = self.tokens_in(span);
        let is_call = |pair: &[Token]| {
            pair[0].is_name()
                && pair[1].kind == "("
                && !["min", "max"].contains(&self.slice(pair[0].span))
        };
        tokens.iter().any(|it| it.is_assignment()) || tokens.windows(2).any(is_call)
    }

    /// Each factor of each term that the expression at `span` adds, the last first.
    pub fn products(&self, span: Span) -> Vec<Product> {
        let whole = self.nodes_around(span).into_iter().find(|it| span_of(*it) == span);
        let mut products = Vec::new();
        for term in whole.into_iter().flat_map(terms) {
            let product =
                |slot, factor, is_shift| Product { term: span_of(term), factor, slot, is_shift };
            if let Some((_, operator, amount)) = binary(term).filter(|it| it.1.kind() == "<<") {
                let amount = self.expression_at(span_of(amount)).number().filter(|&it| it < 20);
                let slot = Span::new(operator.start_byte(), term.end_byte());
                products.extend(amount.map(|it| product(slot, (1 << it).into(), true)));
            } else if binary(term).is_some_and(|it| it.1.kind() == "*") {
                let factors = factors(term).into_iter();
                products.extend(
                    factors.map(|it| {
                        product(span_of(it), self.expression_at(span_of(bare(it))), false)
                    }),
                );
            }
        }
        products
    }
}

fn binary(node: Node<'_>) -> Option<(Node<'_>, Node<'_>, Node<'_>)> {
    let field =
        |name| node.child_by_field_name(name).filter(|_| node.kind() == "binary_expression");
    Some((field("left")?, field("operator")?, field("right")?))
}

/// Without its parentheses.
fn bare(mut node: Node<'_>) -> Node<'_> {
    while let Some(inner) =
        node.named_child(0).filter(|_| node.kind() == "parenthesized_expression")
    {
        node = inner;
    }
    node
}

/// What a sum adds, the last first. What it takes away is left out.
fn terms(whole: Node<'_>) -> Vec<Node<'_>> {
    let (mut pending, mut found) = (vec![whole], Vec::new());
    while let Some(node) = pending.pop().map(bare) {
        match binary(node) {
            Some((left, own, right)) if own.kind() == "+" => pending.extend([left, right]),
            Some((left, own, _)) if own.kind() == "-" => pending.push(left),
            _ => found.push(node),
        }
    }
    found
}

/// The last first.
fn factors(mut term: Node<'_>) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    while let Some((left, _, right)) = binary(term).filter(|it| it.1.kind() == "*") {
        found.push(right);
        term = left;
    }
    found.push(term);
    found
}
