//! `// warpsight: ...` in CUDA, and `# warpsight: ...` in Python.

use warpsight_syntax::descriptor::Dispatch;

/// How far a kernel's header, with the comments on it, may reach either way.
const HEADER_LINES: usize = 24;

/// What follows `warpsight:` in the line's comment.
fn directive(line: &str) -> Option<&str> {
    let (before, directive) = line.split_once("warpsight:")?;
    before.trim_end().ends_with(['/', '#', '*', '!']).then_some(directive)
}

pub(super) fn code_of(line: &str) -> &str {
    let line = line.trim();
    let end = ["//", "/*", "# "].iter().filter_map(|opening| line.find(opening)).min();
    if line.starts_with(['*', '#']) { "" } else { line[..end.unwrap_or(line.len())].trim_end() }
}

/// The lines of the header on `line`: from behind the code before it, to where its body opens.
fn header(lines: &[String], line: u32) -> impl Iterator<Item = &String> {
    let (above, below) = lines.split_at(lines.len().min(line as usize - 1));
    // In Python, the function before ends where the indentation does.
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let own = below.first().map_or(0, |it| indentation(it));
    let is_python = below
        .first()
        .is_some_and(|it| it.trim_start().starts_with("def ") || it.trim_start().starts_with('@'));
    let belongs = move |line: &&String| {
        let code = code_of(line);
        code.is_empty()
            || !code.ends_with(['}', ';', '{']) && (!is_python || indentation(line) <= own)
    };
    let opening = below.iter().take(HEADER_LINES).position(|it| {
        let code = code_of(it);
        code.contains('{') || code.ends_with(':')
    });
    let (signature, body) = below.split_at(opening.map_or(below.len().min(1), |it| it + 1));
    let is_open = signature.last().is_some_and(|it| !code_of(it).ends_with('}'));
    let heading =
        body.iter().take_while(move |it| is_open && code_of(it).is_empty() && it.contains("block"));
    signature.iter().chain(above.iter().rev().take(HEADER_LINES).take_while(belongs)).chain(heading)
}

/// The shape that a comment at the kernel on `line` states, or what is wrong with the comment.
pub(super) fn block(lines: &[String], line: u32) -> Option<Result<[u32; 3], String>> {
    let value = header(lines, line)
        .filter_map(|it| directive(it))
        .find_map(|directive| directive.split_once("block")?.1.trim_start().strip_prefix('='))?;
    // A remark may follow the numbers.
    let words: Vec<&str> = value.split(',').map(str::trim).collect();
    let last =
        words.iter().position(|it| it.contains(char::is_whitespace)).unwrap_or(words.len() - 1);
    let numbers = words[..=last].iter().map(|it| it.split_whitespace().next().unwrap_or_default());
    let extents = crate::settings::parse_extents(&numbers.collect::<Vec<_>>().join(","));
    Some(extents.and_then(|extents| Dispatch::check_workgroup(extents).map(|()| extents)))
}

/// Whether a comment on `line`, or on the lines of comment just above it, allows `code`.
pub(super) fn allows(lines: &[String], line: u32, is_header: bool, code: &str) -> bool {
    let names_it = |line: &String| {
        let list = directive(line).and_then(|it| it.split_once("allow(")?.1.split_once(')'));
        list.is_some_and(|(codes, _)| codes.split(',').any(|it| it.trim() == code))
    };
    if is_header {
        return header(lines, line).any(names_it);
    }
    let (above, below) = lines.split_at(lines.len().min(line as usize - 1));
    let comments = above.iter().rev().take(HEADER_LINES).take_while(|it| code_of(it).is_empty());
    below.first().into_iter().chain(comments).any(names_it)
}
