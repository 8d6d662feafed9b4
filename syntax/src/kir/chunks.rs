//! Cuts a file into chunks that parse apart: one for each kernel, one for each gap between.
//!
//! A cut depends only on the text between two `kernel` lines, so an edit moves only nearby cuts
//! and a kernel with a missing brace cannot swallow the next.

use super::lexer::{TokenKind, tokenize};

/// Each line with its terminator. The halves of a CRLF count as two, which cuts nothing: the
/// second is blank, and is kept with the first.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(['\n', '\r'])
}

/// The first word of a line, unless the line assigns to it. Empty for a line without code.
fn keyword(line: &str) -> &str {
    let mut tokens = tokenize(line).filter(|token| !token.is_trivia());
    match (tokens.next(), tokens.next()) {
        (None, _) => "",
        (Some(_), Some(second)) if second.kind == TokenKind::Equals => "=",
        (Some(first), _) => &line[first.span.range()],
    }
}

pub(super) fn starts_kernel(text: &str) -> bool {
    lines(text).next().is_some_and(|line| keyword(line) == "kernel")
}

/// `text` must start the file or a kernel.
pub(super) fn split(text: &str) -> Vec<&str> {
    let mut cuts = vec![0];
    let mut kernel_end = None;
    let mut offset = 0;
    for line in lines(text) {
        let end = offset + line.len();
        match keyword(line) {
            "kernel" => {
                cuts.extend(kernel_end);
                cuts.push(offset);
                kernel_end = Some(end);
            }
            "" if line == "\n" && kernel_end == Some(offset) && text[..offset].ends_with('\r') => {
                kernel_end = Some(end);
            }
            "" => {}
            "const" | "target" if !tokenize(line).any(|it| it.kind == TokenKind::CloseBrace) => {}
            _ => kernel_end = kernel_end.map(|_| end),
        }
        offset = end;
    }
    cuts.extend(kernel_end);
    cuts.push(text.len());
    cuts.dedup();
    cuts.windows(2).map(|cut| &text[cut[0]..cut[1]]).collect()
}
