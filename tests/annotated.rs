//! Checks every kernel under `tests/kernels` against its `//~` comments.
//!
//! `field=value` is the largest such field among the line's accesses, or `None`. A bare word is a
//! warning's code, or `error`. A line must name all of its warnings and errors, and a race is on two.
//! `//~ args: ...` on the first line adds flags.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::command::{repository, run};

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub(crate) fn entries(folder: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// By line.
pub(crate) fn annotations(text: &str) -> BTreeMap<u64, &str> {
    let comments = text.lines().map(|line| line.split_once("//~ ").or(line.split_once("#~ ")));
    (1..).zip(comments).filter_map(|(line, comment)| Some((line, comment?.1))).collect()
}

fn word(diagnostic: &Value) -> Option<&str> {
    match diagnostic["severity"].as_str()? {
        "error" => Some("error"),
        "warning" => diagnostic["code"].as_str(),
        _ => None,
    }
}

/// How what is reported on one line differs from its annotation, if it does.
pub(crate) fn mismatch(
    expected: &str,
    accesses: &[&Value],
    diagnostics: &[&Value],
) -> Option<String> {
    let mut actual: BTreeSet<String> =
        diagnostics.iter().filter_map(|it| word(it)).map(String::from).collect();
    for (field, _) in expected.split_whitespace().filter_map(|word| word.split_once('=')) {
        let values = accesses.iter().map(|access| &access[field]);
        let largest = values.filter(|value| !value.is_null()).max_by_key(|value| value.as_u64());
        let largest = largest.map_or("None".into(), |it| it.to_string().replace('"', ""));
        actual.insert(format!("{field}={largest}"));
    }
    (actual != expected.split_whitespace().map(String::from).collect())
        .then(|| format!("expected `{expected}`, found {actual:?}"))
}

fn mismatches(path: &Path) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    let mut expectations = annotations(&text);
    let flags = expectations.get(&1).and_then(|first| first.strip_prefix("args:"));
    expectations.retain(|&line, _| line > 1 || flags.is_none());
    assert!(!expectations.is_empty(), "{} expects nothing", path.display());

    let mut arguments = vec!["check", "--format", "json", path.to_str().unwrap()];
    arguments.extend(flags.unwrap_or_default().split_whitespace());
    let report = run(&arguments, "").json();
    let file = &report["files"][0];
    let accesses = list(&file["kernels"]).iter().flat_map(|it| list(&it["accesses"]));
    let diagnostics = list(&file["diagnostics"]).iter().filter(|it| word(it).is_some());
    let mut raised = BTreeSet::new();
    for diagnostic in diagnostics.clone() {
        let (line, word) = (diagnostic["line"].as_u64().unwrap(), word(diagnostic));
        assert!(raised.insert((line, word)), "{}:{line}: {word:?} twice", path.display());
        for line in diagnostic["other"]["line"].as_u64().into_iter().chain([line]) {
            expectations.entry(line).or_default();
        }
    }
    let mismatches = expectations.into_iter().filter_map(|(line, expected)| {
        let accesses: Vec<_> = accesses.clone().filter(|it| it["line"] == line).collect();
        let is_here = |it: &&Value| it["line"] == line || it["other"]["line"] == line;
        let diagnostics: Vec<_> = diagnostics.clone().filter(is_here).collect();
        let mismatch = mismatch(expected, &accesses, &diagnostics)?;
        Some(format!("{}:{line}: {mismatch}", path.display()))
    });
    mismatches.collect()
}

fn check_folder(name: &str) {
    let files = entries(&repository().join("tests/kernels").join(name));
    assert!(!files.is_empty());
    let mismatches: Vec<_> = files.iter().flat_map(|path| mismatches(path)).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn patterns_that_are_easy_to_get_wrong() {
    check_folder("audit");
}

#[test]
fn races_beside_their_twins() {
    check_folder("races");
}

#[test]
fn published_measurements() {
    check_folder("measured");
}

#[test]
fn kernels_that_a_fix_could_improve() {
    check_folder("fixable");
}
