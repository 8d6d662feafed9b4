//! Finds the name that a misspelt one was meant to be.

/// The candidate within about one edit in three characters of `name`. Ties go to the first in
/// alphabetical order, so the answer does not depend on the order of the candidates.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 100;
    let name = name.to_lowercase();
    let length = name.trim_start_matches('%').len();
    if length > LONGEST_COMPARED {
        return None;
    }
    let allowed = if length == 1 { 0 } else { (length / 3).max(1) };
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// "unknown `what` `name`", followed by the near name if there is one.
pub(crate) fn unknown<'a>(
    what: &str,
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> String {
    match nearest(name, candidates) {
        Some(near) => format!("unknown {what} `{name}`; did you mean `{near}`?"),
        None => format!("unknown {what} `{name}`"),
    }
}

/// Like [`unknown`], for a closed set that is short enough to list.
pub(crate) fn unknown_choice(what: &str, name: &str, choices: &[&str]) -> String {
    let message = unknown(what, name, choices.iter().copied());
    if message.ends_with('?') {
        message
    } else {
        format!("{message}; expected one of {}", choices.join(", "))
    }
}
