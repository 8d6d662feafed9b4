//! Checks the CUDA and Triton kernels of `tests/ptx/kernels` against their `//~` and `#~` comments,
//! which `annotated.rs` describes.
//!
//! `WARPSIGHT_PTX` names a folder that `tests/ptx/compile.py` has filled. Without it, only the few
//! builds that are kept beside the sources can be checked.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::annotated::{annotations, entries, list, mismatch};
use crate::command::{repository, run};

/// A source's file name, and a line in it.
type Line = (String, u64);

fn sources() -> PathBuf {
    repository().join("tests/ptx/kernels")
}

fn expectations() -> BTreeMap<Line, String> {
    let mut expectations = BTreeMap::new();
    for path in entries(&sources()) {
        if path.extension().is_some_and(|it| it == "cu" || it == "py") {
            let name = path.file_name().unwrap().to_str().unwrap();
            for (line, words) in annotations(&fs::read_to_string(&path).unwrap()) {
                expectations.insert((name.to_owned(), line), words.to_owned());
            }
        }
    }
    expectations
}

fn line_of(item: &Value) -> Line {
    let path = Path::new(item["source"]["path"].as_str().unwrap_or("no source"));
    let name = path.file_name().unwrap().to_str().unwrap();
    (name.to_owned(), item["source"]["line"].as_u64().unwrap_or_default())
}

/// Returns the lines that the builds in `folder` have accesses or warnings on, and what is wrong.
fn check(folder: &Path, expectations: &BTreeMap<Line, String>) -> (BTreeSet<Line>, Vec<String>) {
    let builds: Vec<_> = entries(folder)
        .into_iter()
        .filter(|it| it.extension().is_some_and(|it| it == "ptx"))
        .collect();
    let arguments = ["check", "--format", "json"]
        .into_iter()
        .chain(builds.iter().map(|it| it.to_str().unwrap()));
    let report = run(&Vec::from_iter(arguments), "").json();
    let (mut seen, mut faults) = (BTreeSet::new(), Vec::new());
    assert!(!list(&report["files"]).is_empty(), "{} has no PTX", folder.display());
    for file in list(&report["files"]) {
        let path = file["path"].as_str().unwrap();
        let kernels = list(&file["kernels"]);
        let accesses = kernels.iter().flat_map(|kernel| list(&kernel["accesses"]));
        let mut lines: BTreeMap<Line, (Vec<&Value>, Vec<&Value>)> = BTreeMap::new();
        for access in accesses.filter(|access| access["space"] != "scratch") {
            lines.entry(line_of(access)).or_default().0.push(access);
            let is_on_data = |it: &Value| it["message"].as_str().unwrap().contains("loaded");
            if access["certainty"] == "unknown" && !list(&access["reasons"]).iter().any(is_on_data)
            {
                faults.push(format!("{path}: no figures for {access}"));
            }
        }
        for diagnostic in list(&file["diagnostics"]) {
            if diagnostic["severity"] == "warning" || diagnostic["severity"] == "error" {
                lines.entry(line_of(diagnostic)).or_default().1.push(diagnostic);
            }
        }
        // A debug build may lose a pointer, and with it some of a line's accesses.
        let text = fs::read_to_string(path).unwrap();
        if text.lines().any(|it| it.starts_with(".target") && it.contains("debug")) {
            let unmodelled = kernels.iter().flat_map(|kernel| list(&kernel["unmodelled"]));
            for lost in unmodelled.filter(|it| it["reason"].as_str().unwrap().contains("traced")) {
                lines.remove(&line_of(lost));
            }
        }
        for (line, (accesses, diagnostics)) in lines {
            let expected = expectations.get(&line).map_or("", String::as_str);
            let fault = mismatch(expected, &accesses, &diagnostics);
            faults.extend(fault.map(|fault| format!("{path}: {}:{}: {fault}", line.0, line.1)));
            seen.insert(line);
        }
    }
    (seen, faults)
}

/// Each optimised build of a source has to meet all of its annotations.
fn check_fresh_builds(folder: &Path, expectations: &BTreeMap<Line, String>) -> Vec<String> {
    let mut faults = Vec::new();
    for target in ["sm_80", "sm_90"] {
        let mut seen = BTreeSet::new();
        for build in ["O3", "triton", "G"] {
            let (lines, wrong) = check(&folder.join(format!("{target}-{build}")), expectations);
            seen.extend(lines.into_iter().filter(|_| build != "G"));
            faults.extend(wrong);
        }
        let missed = expectations.keys().filter(|line| !seen.contains(line));
        faults.extend(missed.map(|(name, line)| format!("{target}: {name}:{line}: no access")));
    }
    faults
}

#[test]
fn builds_have_the_findings_that_their_sources_expect() {
    let expectations = expectations();
    let (seen, mut faults) = check(&sources(), &expectations);
    let (missed, skipped): (Vec<_>, Vec<_>) = (expectations.keys())
        .filter(|line| !seen.contains(line))
        .partition(|(name, _)| sources().join(name).with_extension("ptx").exists());
    faults.extend(missed.iter().map(|(name, line)| format!("{name}:{line}: no access")));
    if let Some(folder) = std::env::var_os("WARPSIGHT_PTX") {
        faults.extend(check_fresh_builds(&repository().join(folder), &expectations));
    } else {
        let note = format!(
            "SKIPPED: {} of the {} annotations in tests/ptx/kernels need nvcc or Triton. \
             `.ci/run` runs them all, and docs/ptx.md says how to do so by hand.\n",
            skipped.len(),
            expectations.len()
        );
        // The test harness would hide what `eprintln!` writes.
        io::stderr().write_all(note.as_bytes()).unwrap();
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
