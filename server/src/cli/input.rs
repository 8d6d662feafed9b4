//! Finds and reads the files that a command is given.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use warpsight_analysis::Format;
use warpsight_syntax::vyre;

use crate::text::{Encoding, Text};

pub(super) struct Input {
    pub path: String,
    /// Without a byte-order mark.
    pub text: String,
    pub format: Format,
}

/// The inputs that `paths` name, in order, or why one cannot be read.
pub(super) fn gather(paths: &[PathBuf]) -> impl Iterator<Item = Result<Input, String>> {
    paths.iter().flat_map(|path| -> Box<dyn Iterator<Item = _>> {
        if path.is_dir() && !is_standard_input(path) {
            Box::new(walk(path))
        } else {
            Box::new(std::iter::once(read(path)))
        }
    })
}

/// Reads a file that was named, and so must be a kernel.
pub(super) fn read(path: &Path) -> Result<Input, String> {
    load(path)?.ok_or_else(|| {
        format!("{}: not a vyre descriptor; expected a JSON object with `bindings`, `dispatch` and `body`", name(path))
    })
}

/// Leaves out hidden and ignored files, and JSON that is no descriptor.
fn walk(directory: &Path) -> impl Iterator<Item = Result<Input, String>> + use<> {
    let entries = ignore::WalkBuilder::new(directory).sort_by_file_name(Ord::cmp).build();
    entries.filter_map(|entry| match entry {
        Ok(entry) if format_by_name(entry.path()).is_some() && !entry.path().is_dir() => {
            load(entry.path()).transpose()
        }
        Ok(_) => None,
        Err(error) => Some(Err(error.to_string())),
    })
}

fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn name(path: &Path) -> String {
    path.display().to_string()
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn format_by_name(path: &Path) -> Option<Format> {
    match extension(path).as_str() {
        "kir" => Some(Format::Kir),
        "json" => Some(Format::VyreJson),
        _ => None,
    }
}

/// `None` for JSON that is no descriptor.
fn load(path: &Path) -> Result<Option<Input>, String> {
    let failure = |cause: String| format!("{}: {cause}", name(path));
    if matches!(extension(path).as_str(), "ptx" | "cu") {
        return Err(failure("only `.kir` files and vyre's `.json` descriptors can be read".into()));
    }
    let bytes = if is_standard_input(path) {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        std::fs::read(path)
    };
    let (text, fault) = decode(bytes.map_err(|error| failure(error.to_string()))?);
    let looks_like_json = text.trim_start().starts_with(['{', '[']);
    let format = format_by_name(path).unwrap_or(if looks_like_json {
        Format::VyreJson
    } else {
        Format::Kir
    });
    if format == Format::VyreJson && !vyre::is_descriptor(&text) {
        return Ok(None);
    }
    fault.map_or(Ok(Some(Input { path: name(path), text, format })), |cause| Err(failure(cause)))
}

/// The text as far as it can be made out, and what is wrong with its encoding.
fn decode(bytes: Vec<u8>) -> (String, Option<String>) {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> =
            bytes[2..].chunks(2).map(|pair| pair.try_into().map_or(0xd800, unit)).collect();
        let fault = String::from_utf16(&units)
            .err()
            .map(|_| "it starts as UTF-16 but is not valid UTF-16".into());
        (String::from_utf16_lossy(&units), fault)
    };
    match bytes[..] {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ => {
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
            let text = String::from_utf8_lossy(bytes).into_owned();
            let fault = std::str::from_utf8(bytes).err().map(|error| {
                let (line, _) = Text::new(&text, Encoding::Utf8).position(error.valid_up_to());
                format!("line {} is not UTF-8; save the file in that encoding", line + 1)
            });
            (text, fault)
        }
    }
}
