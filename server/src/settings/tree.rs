//! TOML and JSON in one form, so that a setting is read, and refused, in one way.

use std::fmt;

use serde_json::Value as Json;
use toml::de::{DeTable, DeValue};
use warpsight_syntax::Span;

use super::Complaint;

#[derive(Default)]
pub(super) struct Node {
    pub value: Value,
    /// JSON comes without places.
    pub span: Span,
}

#[derive(Default)]
pub(super) enum Value {
    #[default]
    Unset,
    Switch(bool),
    Integer(i128),
    /// Any other number, or a date, as it is written.
    Literal(String),
    Text(String),
    List(Vec<Node>),
    Table(Vec<Entry>),
}

pub(super) struct Entry {
    pub key: String,
    pub key_span: Span,
    pub node: Node,
}

fn span(range: std::ops::Range<usize>) -> Span {
    Span::new(range.start, range.end)
}

impl Node {
    /// As much as can be made out, and the first syntax error. Later ones mostly follow from it.
    pub(super) fn from_toml(text: &str) -> (Self, Option<Complaint>) {
        let (table, errors) = DeTable::parse_recoverable(text);
        let complaint = errors.first().map(|error| {
            let span = error.span().map(span).unwrap_or_default();
            let cause = odd_space(text, span.start).map_or(error.message().into(), |space| {
                format!("U+{:04X} is not a plain space; retype it", u32::from(space))
            });
            Complaint { span, message: format!("invalid TOML: {cause}") }
        });
        (Self { value: Value::from_table(table.get_ref()), span: Span::default() }, complaint)
    }

    fn from_spanned(value: &toml::Spanned<DeValue<'_>>) -> Self {
        let converted = match value.get_ref() {
            DeValue::Boolean(switch) => Value::Switch(*switch),
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map_or_else(|_| Value::Literal(number.to_string()), Value::Integer),
            DeValue::Float(number) => Value::Literal(number.to_string()),
            DeValue::Datetime(date) => Value::Literal(date.to_string()),
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Array(items) => Value::List(items.iter().map(Self::from_spanned).collect()),
            DeValue::Table(table) => Value::from_table(table),
        };
        Self { value: converted, span: span(value.span()) }
    }

    pub(super) fn from_json(json: &Json) -> Self {
        let value = match json {
            Json::Null => Value::Unset,
            Json::Bool(switch) => Value::Switch(*switch),
            Json::Number(number) => {
                number.as_i128().map_or_else(|| Value::Literal(number.to_string()), Value::Integer)
            }
            Json::String(text) => Value::Text(text.clone()),
            Json::Array(items) => Value::List(items.iter().map(Self::from_json).collect()),
            Json::Object(fields) => {
                let entry = |(key, value): (&String, _)| Entry {
                    key: key.clone(),
                    key_span: Span::default(),
                    node: Self::from_json(value),
                };
                Value::Table(fields.iter().map(entry).collect())
            }
        };
        Self { value, span: Span::default() }
    }
}

impl Value {
    fn from_table(table: &DeTable<'_>) -> Self {
        let entries = table.iter().map(|(key, value)| Entry {
            key: key.get_ref().to_string(),
            key_span: span(key.span()),
            node: Node::from_spanned(value),
        });
        Self::Table(entries.collect())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => formatter.write_str("null"),
            Self::Switch(switch) => switch.fmt(formatter),
            Self::Integer(number) => number.fmt(formatter),
            Self::Literal(text) => formatter.write_str(text),
            Self::Text(text) => write!(formatter, "{text:?}"),
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(|it| it.value.to_string()).collect();
                write!(formatter, "[{}]", items.join(", "))
            }
            Self::Table(_) => formatter.write_str("a table"),
        }
    }
}

/// A pasted space on the line of `offset`, before any comment. The parser takes it for a letter,
/// and trips over something further on.
fn odd_space(text: &str, offset: usize) -> Option<char> {
    let start = text.get(..offset)?.rfind('\n').map_or(0, |end| end + 1);
    let mut code = text[start..].chars().take_while(|it| !matches!(it, '\n' | '#'));
    code.find(|it| it.is_whitespace() && !it.is_ascii())
}
