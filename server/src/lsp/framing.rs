//! Reads and writes the protocol's frames.
//!
//! tower-lsp's own codec ends the session at the first frame that it dislikes. This one repairs
//! what it can, and otherwise reports the frame and goes on.

use std::io::{self, BufRead, Read, Write};

use serde_json::Value;

const MAX_MESSAGE_BYTES: u64 = 256 << 20;
const MAX_HEADER_BYTES: usize = 64 << 10;

/// A message, or what is wrong with it.
pub(super) type Frame = Result<Value, String>;

/// `None` at the end of the input.
pub(super) fn read(input: &mut impl BufRead) -> Option<Frame> {
    let mut length = None;
    let mut has_headers = false;
    loop {
        let line = String::from_utf8_lossy(&end_of_line(input)?).to_ascii_lowercase();
        // It is looked for anywhere in the line, to get back in step after a body of the wrong length.
        match line.rsplit_once("content-length:") {
            Some((_, value)) => length = value.trim().parse::<u64>().ok(),
            None if line.trim().is_empty() && has_headers => break,
            None => {}
        }
        has_headers |= !line.trim().is_empty();
    }
    let Some(length) = length else {
        return Some(Err("the frame has no valid Content-Length".into()));
    };
    // It is not waited for, since it may never come. What does come is passed over like any other
    // text before a header.
    if length > MAX_MESSAGE_BYTES {
        let limit = MAX_MESSAGE_BYTES >> 20;
        return Some(Err(format!("the message is over the limit of {limit} MiB")));
    }
    let mut bytes = Vec::new();
    input.take(length).read_to_end(&mut bytes).ok().filter(|&read| read as u64 == length)?;
    let repaired =
        |_| serde_json::from_str(&without_lone_surrogates(&String::from_utf8_lossy(&bytes)));
    Some(
        serde_json::from_slice(&bytes)
            .or_else(repaired)
            .map_err(|error| format!("invalid JSON: {error}")),
    )
}

/// The next line, or the end of one that is longer than any header.
fn end_of_line(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') {
        line.drain(..line.len().saturating_sub(MAX_HEADER_BYTES));
        let mut piece = input.take(MAX_HEADER_BYTES as u64);
        piece.read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
    }
    Some(line)
}

pub(super) fn write(output: &mut impl Write, message: &str) -> io::Result<()> {
    output.write_all(format!("Content-Length: {}\r\n\r\n{message}", message.len()).as_bytes())?;
    output.flush()
}

/// An editor's text can hold half of a surrogate pair, which Rust's cannot. U+FFFD is as long in
/// both encodings, so every position stays right.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut repaired = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(start) = rest.find('\\') {
        let (before, escape) = rest.split_at(start);
        let (length, replacement) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
            (Some(0xd800..0xe000), _) => (6, Some("\\ufffd")),
            _ => (1 + usize::from(escape[1..].starts_with('\\')), None),
        };
        repaired.extend([before, replacement.unwrap_or(&escape[..length])]);
        rest = &escape[length..];
    }
    repaired + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_found_after_a_body_of_any_length() {
        for length in (2 * MAX_HEADER_BYTES - 30..=2 * MAX_HEADER_BYTES).chain([0]) {
            let body = "x".repeat(length);
            let text = format!("Content-Length: 999999999\r\n\r\n{body}Content-Length: 1\r\n\r\n7");
            let mut input = text.as_bytes();
            assert!(read(&mut input).unwrap().is_err());
            assert_eq!(read(&mut input), Some(Ok(7.into())), "{length}");
        }
    }
}
