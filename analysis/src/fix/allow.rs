//! The actions that add a `// warpsight: allow(...)` comment.

use warpsight_syntax::{Span, TextEdit};

use super::{Draft, Fix, FixKind};

/// One for the line of `finding`, and one for the whole kernel.
pub(crate) fn offer(draft: &Draft<'_>, code: &str, finding: Span) -> [Fix; 2] {
    [(finding.start, "on this line"), (draft.kernel.source_map.kernel.start, "in this kernel")].map(
        |(offset, scope)| {
            let comment = format!("// warpsight: allow({code})");
            let (start, end) = (draft.line_start(offset), draft.line_end(offset));
            // A line has room for one comment. Above the first line, a byte-order mark would be displaced.
            let (at, text) = match draft.text[start..end].contains("//") {
                false => (end, format!(" {comment}")),
                true => {
                    let start = start + draft.text[start..].len()
                        - draft.text[start..].trim_start_matches('\u{feff}').len();
                    (start, format!("{}{comment}{}", draft.indentation(offset), draft.newline()))
                }
            };
            let edits = vec![TextEdit { span: Span::new(at, at), text }];
            Fix {
                kind: FixKind::Allow,
                title: format!("Allow `{code}` {scope}"),
                is_preferred: false,
                edits,
            }
        },
    )
}
