//! Keeps trailing comments in a column where their writer lined them up.

use super::layout::Gap;

pub(super) struct Comment {
    pub line: usize,
    /// The position of the gap before it.
    pub gap: usize,
    /// Where it stood.
    pub column: usize,
    /// It had other than one space before it.
    pub was_padded: bool,
    /// The column behind the formatted code. `None` for a comment on a line of its own.
    pub code_end: Option<usize>,
}

/// How wide `text` is at the start of a line.
pub(super) fn columns(text: &str) -> usize {
    const TAB_WIDTH: usize = 4;
    text.chars().fold(0, |column, character| match character {
        '\t' => (column + 1).next_multiple_of(TAB_WIDTH),
        _ => column + 1,
    })
}

/// A column stays where it is for as long as the code fits before it. That is what makes this
/// idempotent: comments that come to share a column by chance are then left there.
pub(super) fn align(comments: &[Comment], gaps: &mut [Gap]) {
    let mut trailing: Vec<&Comment> = Vec::new();
    for comment in comments {
        let continues =
            |above: &&Comment| above.line + 1 == comment.line && above.column == comment.column;
        if comment.code_end.is_some() || trailing.last().is_some_and(continues) {
            trailing.push(comment);
        }
    }
    for group in trailing.chunk_by(|above, below| above.column == below.column) {
        if group.len() > 1 && group.iter().any(|it| it.was_padded || it.code_end.is_none()) {
            let needed = group.iter().filter_map(|comment| Some(comment.code_end? + 1));
            let column = needed.fold(group[0].column, usize::max);
            group.iter().for_each(|it| gaps[it.gap].width = column - it.code_end.unwrap_or(0));
        }
    }
}
