//! How a file's text is stored, so that it can be written back the same way.

use crate::text::{self, Text};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Utf8,
    MarkedUtf8,
    Utf16 { is_little_endian: bool },
}

impl Encoding {
    pub(crate) fn detect(bytes: &[u8]) -> Self {
        match bytes {
            [0xff, 0xfe, ..] => Self::Utf16 { is_little_endian: true },
            [0xfe, 0xff, ..] => Self::Utf16 { is_little_endian: false },
            _ if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) => Self::MarkedUtf8,
            _ => Self::Utf8,
        }
    }

    /// The text as far as it can be made out, without its mark, and what is wrong with it.
    pub(crate) fn decode(self, bytes: &[u8]) -> (String, Option<String>) {
        match self {
            // Its ASCII is enough to tell a descriptor from other JSON, which is passed over.
            _ if is_wide(bytes) => {
                let ascii = bytes.iter().filter(|it| matches!(it, 1..0x80));
                let fault =
                    "it seems to be UTF-16 without a byte-order mark, or UTF-32; save it as UTF-8";
                (ascii.map(|&it| char::from(it)).collect(), Some(fault.into()))
            }
            Self::MarkedUtf8 => Self::Utf8.decode(&bytes[BYTE_ORDER_MARK.len()..]),
            Self::Utf8 => match std::str::from_utf8(bytes) {
                Ok(text) => (text.to_owned(), None),
                Err(error) => {
                    let text = String::from_utf8_lossy(bytes).into_owned();
                    let (line, _) =
                        Text::new(&text, text::Encoding::Utf8).position(error.valid_up_to());
                    let fault =
                        format!("line {} is not UTF-8; save the file in that encoding", line + 1);
                    (text, Some(fault))
                }
            },
            Self::Utf16 { is_little_endian } => {
                // An odd byte at the end becomes half of a pair, which is invalid too.
                const LONE_SURROGATE: u16 = 0xd800;
                let unit = if is_little_endian { u16::from_le_bytes } else { u16::from_be_bytes };
                let units: Vec<u16> = bytes[2..]
                    .chunks(2)
                    .map(|pair| pair.try_into().map_or(LONE_SURROGATE, unit))
                    .collect();
                let fault = String::from_utf16(&units)
                    .err()
                    .map(|_| "it starts as UTF-16 but is not valid UTF-16".into());
                (String::from_utf16_lossy(&units), fault)
            }
        }
    }

    /// For an edit of what `old` decodes to. What was no UTF-8 there, such as a comment in Latin-1,
    /// keeps its bytes.
    pub(crate) fn encode_over(self, text: &str, old: &[u8]) -> Result<Vec<u8>, String> {
        let Some(fault) = self.decode(old).1 else { return Ok(self.encode(text)) };
        let strays = old.utf8_chunks().map(|it| it.invalid()).filter(|it| !it.is_empty());
        let parts: Vec<_> = text.split(char::REPLACEMENT_CHARACTER).map(str::as_bytes).collect();
        (matches!(self, Self::Utf8) && parts.len() == strays.clone().count() + 1)
            .then_some(())
            .ok_or(fault)?;
        Ok(parts
            .into_iter()
            .zip(strays.chain([&[][..]]))
            .flat_map(|(a, b)| [a, b].concat())
            .collect())
    }

    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        let marked = [BYTE_ORDER_MARK, text].concat();
        match self {
            Self::Utf8 => text.into(),
            Self::MarkedUtf8 => marked.into(),
            Self::Utf16 { is_little_endian } => marked
                .encode_utf16()
                .flat_map(if is_little_endian { u16::to_le_bytes } else { u16::to_be_bytes })
                .collect(),
        }
    }
}

/// ASCII in an encoding that is wider than it says is still valid text, and only its zeros show.
fn is_wide(bytes: &[u8]) -> bool {
    bytes.get(..4).is_some_and(|start| start.iter().filter(|&&it| it == 0).count() >= 2)
}
