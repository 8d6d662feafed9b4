//! Where the text that was compiled has gone, in a file that has been edited since.

use std::cmp::Reverse;

use similar::{Algorithm, DiffTag};
use warpsight_syntax::Span;

/// How far on an edited line is looked for.
const MOST_INSERTED: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct Moves {
    /// Each stretch of the old text, in order, and what it became. None if nothing changed.
    stretches: Vec<Stretch>,
}

#[derive(Debug, Clone, Copy)]
struct Stretch {
    old: Span,
    /// `None` if its line was deleted.
    new: Option<Span>,
    is_same: bool,
}

impl Moves {
    pub fn between(old: &str, new: &str) -> Self {
        let mut moves = Self::default();
        if old == new {
            return moves;
        }
        // An editor may hand over a file with other line ends than it has on disk.
        let [(old_lines, old_spans), (new_lines, new_spans)] = [old, new].map(lines);
        for change in similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
            let mut successors = change.new_range();
            for line in change.old_range() {
                let (old, is_replaced) = (old_spans[line], change.tag() == DiffTag::Replace);
                let likeness = |it: &usize| {
                    let (head, tail) = common_ends(old_lines[line], new_lines[*it]);
                    (head + tail, Reverse(*it))
                };
                let nearby = successors.clone().take(if is_replaced { MOST_INSERTED } else { 1 });
                let successor = nearby.max_by_key(likeness).filter(|it| {
                    2 * likeness(it).0 >= old_lines[line].len().min(new_lines[*it].len())
                });
                successors.start = successor.map_or(successors.start, |it| it + 1);
                match successor {
                    Some(it) if is_replaced => {
                        moves.edited((old_lines[line], old), (new_lines[it], new_spans[it]));
                    }
                    _ => moves.stretches.push(Stretch {
                        old,
                        new: successor.map(|it| new_spans[it]),
                        is_same: true,
                    }),
                }
            }
        }
        moves
    }

    /// A line keeps what its start and its end have in common with the new one.
    fn edited(&mut self, (old_text, old): (&str, Span), (new_text, new): (&str, Span)) {
        let (head, tail) = common_ends(old_text, new_text);
        let parts = |line: Span| {
            let (start, end) = (line.start + head, line.end - tail);
            [Span::new(line.start, start), Span::new(start, end), Span::new(end, line.end)]
        };
        let parts = parts(old).into_iter().zip(parts(new)).zip([true, false, true]);
        self.stretches.extend(parts.map(|((old, new), is_same)| Stretch {
            old,
            new: Some(new),
            is_same,
        }));
    }

    /// `None` if it has been deleted. An end that was typed over goes to the edge of what was typed.
    pub fn follow(&self, span: Span) -> Option<Span> {
        if self.stretches.is_empty() {
            return Some(span);
        }
        let first =
            self.stretches.get(self.stretches.partition_point(|it| it.old.end <= span.start))?;
        let last =
            self.stretches.get(self.stretches.partition_point(|it| it.old.end < span.end))?;
        let moved = |stretch: &Stretch, offset: usize, edge: fn(Span) -> usize| {
            let new = stretch.new?;
            Some(if stretch.is_same {
                new.start + offset.saturating_sub(stretch.old.start)
            } else {
                edge(new)
            })
        };
        let (start, end) =
            (moved(first, span.start, |it| it.start)?, moved(last, span.end, |it| it.end)?);
        (start < end).then(|| Span::new(start, end))
    }
}

/// How many bytes the two start with, and then end with, in common.
fn common_ends(old: &str, new: &str) -> (usize, usize) {
    let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    };
    let head = common(&mut old.chars().zip(new.chars()));
    (head, common(&mut old[head..].chars().rev().zip(new[head..].chars().rev())))
}

/// Without their indentation and their ends.
fn lines(text: &str) -> (Vec<&str>, Vec<Span>) {
    let mut start = 0;
    let lines = text.split_inclusive('\n').map(|whole| {
        let line = whole.trim();
        let span = Span::new(0, line.len()).shifted(start + whole.len() - whole.trim_start().len());
        start += whole.len();
        (line, span)
    });
    lines.unzip()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn followed(new: &str) -> Option<&str> {
        let old = "int x;\ny = tile[x][y] + 1;\nreturn;\n";
        let start = old.find("tile").unwrap();
        Moves::between(old, new).follow(Span::new(start, start + 10)).map(|it| &new[it.range()])
    }

    #[test]
    fn an_access_is_followed_through_edits_around_it_and_within_it() {
        for (new, expected) in [
            ("// größe\nint x;\n\ny = tile[x][y] + 1;\n", Some("tile[x][y]")),
            ("int x;\r\ny = tile[x][y] + 1;\r\nreturn;\r\n", Some("tile[x][y]")),
            ("int x;\nfloat é = tile[x][y] + 1;\nreturn;\n", Some("tile[x][y]")),
            ("int x;\ny = tile[x][y] * 22;\nreturn;\n", Some("tile[x][y]")),
            ("int x;\ny = tile[x + 1][y] + 1;\nreturn;\n", Some("tile[x + 1][y]")),
            ("if (n) {\n  int x;\n  y = tile[x][y] + 1;\n}\nreturn;\n", Some("tile[x][y]")),
            ("int x;\nint z = 2;\ny = tile[x][z] + 1;\nreturn;\n", Some("tile[x][z]")),
            ("int x;\nint z = 2 + other(x);\nreturn;\n", None),
            ("int x;\ny =  + 1;\nreturn;\n", None),
            ("int x;\nreturn;\n", None),
        ] {
            assert_eq!(followed(new), expected, "{new:?}");
        }
    }
}
