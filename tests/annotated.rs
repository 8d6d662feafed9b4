//! Checks every kernel under `tests/kernels` against its `//~` comments.
//!
//! `field=value` is the largest such field among the line's accesses, or `None`. A bare word is a
//! warning's code, or `error`. A line must name all of its warnings and errors.
//! `//~ args: ...` on the first line adds flags.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::command::{repository, run};

fn mismatches(path: &Path) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    let comments =
        (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("//~ ")?.1)));
    let mut expectations: BTreeMap<u64, &str> = comments.collect();
    let flags = expectations.get(&1).and_then(|first| first.strip_prefix("args:"));
    expectations.retain(|&line, _| line > 1 || flags.is_none());
    assert!(!expectations.is_empty(), "{} expects nothing", path.display());

    let mut arguments = vec!["check", "--format", "json", path.to_str().unwrap()];
    arguments.extend(flags.unwrap_or_default().split_whitespace());
    let report = run(&arguments, "").json();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let accesses: Vec<Value> =
        list(&report["files"][0]["kernels"]).iter().flat_map(|it| list(&it["accesses"])).collect();
    let mut raised: BTreeMap<u64, BTreeSet<&str>> = BTreeMap::new();
    for diagnostic in report["files"][0]["diagnostics"].as_array().unwrap() {
        let word = match diagnostic["severity"].as_str().unwrap() {
            "error" => "error",
            "warning" => diagnostic["code"].as_str().unwrap(),
            _ => continue,
        };
        let line = diagnostic["line"].as_u64().unwrap();
        assert!(
            raised.entry(line).or_default().insert(word),
            "{}:{line}: {word} twice",
            path.display()
        );
        expectations.entry(line).or_default();
    }

    let mut mismatches = Vec::new();
    for (line, expected) in expectations {
        let mut actual: BTreeSet<String> =
            raised.remove(&line).into_iter().flatten().map(String::from).collect();
        for (field, _) in expected.split_whitespace().filter_map(|word| word.split_once('=')) {
            let values = accesses
                .iter()
                .filter(|access| access["line"] == line)
                .map(|access| &access[field]);
            let largest =
                values.filter(|value| !value.is_null()).max_by_key(|value| value.as_u64());
            actual.insert(format!(
                "{field}={}",
                largest.map_or("None".into(), |it| it.to_string().replace('"', ""))
            ));
        }
        if actual != expected.split_whitespace().map(String::from).collect() {
            mismatches.push(format!(
                "{}:{line}: expected `{expected}`, found {actual:?}",
                path.display()
            ));
        }
    }
    mismatches
}

fn check_folder(name: &str) {
    let files: Vec<_> =
        fs::read_dir(repository().join("tests/kernels").join(name)).unwrap().collect();
    assert!(!files.is_empty());
    let mismatches: Vec<_> =
        files.into_iter().flat_map(|entry| mismatches(&entry.unwrap().path())).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn patterns_that_are_easy_to_get_wrong() {
    check_folder("audit");
}

#[test]
fn published_measurements() {
    check_folder("measured");
}

#[test]
fn kernels_that_a_fix_could_improve() {
    check_folder("fixable");
}
