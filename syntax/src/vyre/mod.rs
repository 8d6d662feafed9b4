//! The JSON form of the `KernelDescriptor` of the vyre compiler, version 0.6.5.
//! `docs/vyre.md` says how the two descriptors differ.

mod reader;
mod vocabulary;
mod wire;
mod writer;

pub use reader::{Reading, read};
pub use writer::write;

/// Whether `text` is meant to be a descriptor, however damaged, and not some other JSON.
pub fn is_descriptor(text: &str) -> bool {
    use serde::de::IgnoredAny;
    const KEYS: [&str; 3] = ["bindings", "dispatch", "body"];
    let json = text.trim_start_matches('\u{feff}');
    match serde_json::from_str::<rustc_hash::FxHashMap<String, IgnoredAny>>(json) {
        Ok(object) => KEYS.iter().filter(|&&key| object.contains_key(key)).count() >= 2,
        // A truncated descriptor should be reported, not passed over.
        Err(error) => {
            !error.is_data() && ["\"bindings\"", "\"slots\""].iter().all(|key| json.contains(key))
        }
    }
}
