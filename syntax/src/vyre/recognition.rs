//! Tells a descriptor from other JSON.

use std::fmt;

use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};

const KEYS: [&str; 3] = ["bindings", "dispatch", "body"];

/// Whether `text` is meant to be a descriptor, however damaged, and not some other JSON.
pub fn is_descriptor(text: &str) -> bool {
    let json = text.trim_start_matches('\u{feff}');
    let mut keys = Keys::default();
    let outcome = serde_json::Deserializer::from_str(json).deserialize_map(&mut keys);
    // A truncated descriptor should be reported, not passed over.
    let is_damaged = outcome.is_err_and(|error| !error.is_data());
    keys.are_enough()
        || is_damaged && ["\"bindings\"", "\"slots\""].iter().all(|key| json.contains(key))
}

/// Which of [`KEYS`] the outermost object has.
#[derive(Default)]
struct Keys([bool; 3]);

impl Keys {
    fn are_enough(&self) -> bool {
        self.0.iter().filter(|&&is_seen| is_seen).count() >= 2
    }
}

impl<'de> Visitor<'de> for &mut Keys {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            KEYS.iter().zip(&mut self.0).for_each(|(name, is_seen)| *is_seen |= *name == key);
            // Only an error leaves the body, which is nearly all of the text, unread.
            if self.are_enough() {
                return Err(A::Error::custom("it is a descriptor"));
            }
            object.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
