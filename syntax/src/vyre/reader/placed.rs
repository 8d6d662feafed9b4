//! An op and where it stands in the text, which serde_json does not tell.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};

use super::{Raw, parse, span_of, wire};
use crate::Span;
use crate::problem::Checked;

pub(super) trait Placed {
    fn into_op(self, text: &str) -> Checked<(Span, wire::Op)>;
}

/// It is read twice, but may be written in any way, and a fault in it is underlined as a whole.
impl Placed for Raw<'_> {
    fn into_op(self, text: &str) -> Checked<(Span, wire::Op)> {
        Ok((span_of(text, self.get()), parse(text, self.get())?))
    }
}

/// An op with just its three fields, in vyre's order. It is read once, and found by its keys.
pub(super) struct AsVyreWrites<'a> {
    op: wire::Op,
    first_key: &'a str,
    last_key: &'a str,
}

impl Placed for AsVyreWrites<'_> {
    fn into_op(self, text: &str) -> Checked<(Span, wire::Op)> {
        let (first, last) = (span_of(text, self.first_key), span_of(text, self.last_key));
        // Only spaces, punctuation and a number lie between these and the braces.
        let before = text[..first.start].bytes().rev().take_while(|&it| it != b'{').count();
        let after = text[last.end..].bytes().take_while(|&it| it != b'}').count();
        Ok((Span::new(first.start - before - 1, last.end + after + 1), self.op))
    }
}

impl<'de> Deserialize<'de> for AsVyreWrites<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields)
    }
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = AsVyreWrites<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an op")
    }

    /// serde_json refuses a field that is left over.
    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let (first_key, kind) = field(&mut object, "kind")?;
        let (_, operands) = field(&mut object, "operands")?;
        let (last_key, result) = field(&mut object, "result")?;
        Ok(AsVyreWrites { op: wire::Op { kind, operands, result }, first_key, last_key })
    }
}

fn field<'de, A: MapAccess<'de>, T: Deserialize<'de>>(
    object: &mut A,
    name: &'static str,
) -> Result<(&'de str, T), A::Error> {
    let key = object
        .next_key::<&str>()?
        .filter(|it| *it == name)
        .ok_or_else(|| A::Error::missing_field(name))?;
    Ok((key, object.next_value()?))
}
