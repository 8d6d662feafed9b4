//! What compilers made of `tests/ptx/kernels`, against the `//~` comments in those sources.
//!
//! `WARPSIGHT_PTX` names a folder that `tests/ptx/compile.py` has filled, to check that instead.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use warpsight_analysis::{Anchor, Certainty, Severity, Unit};
use warpsight_syntax::descriptor::Space;
use warpsight_syntax::ptx::{Entry, Lowered, Module};

use crate::support::generator::scramble;
use crate::{audited, run};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/ptx/kernels")
}

/// Each kernel with the text of its source, at the shape that it requires or that the source gives.
fn kernels(path: &Path) -> Vec<(Entry, Lowered, String)> {
    let module = Module::parse(&fs::read_to_string(path).unwrap());
    assert_eq!(module.problems(), [], "{}", path.display());
    let kernel = |entry: &Entry| {
        let location = entry.location.unwrap();
        let file = module.files().iter().find(|file| file.index == location.file).unwrap();
        // A library may bring kernels of its own.
        let source = fs::read_to_string(path.with_file_name(&file.path)).ok()?;
        let shape = entry.required_threads.map(|it| it.0).unwrap_or_else(|| {
            let above = source.lines().nth(location.line as usize - 2).unwrap();
            let mut extents = above.split_once("block=").unwrap().1.split(',');
            [(); 3].map(|()| extents.next().map_or(1, |extent| extent.parse().unwrap()))
        });
        Some((entry.clone(), module.lower(entry, shape).unwrap(), source))
    };
    let kernels: Vec<_> = module.entries().iter().filter_map(kernel).collect();
    assert!(!kernels.is_empty(), "{}", path.display());
    kernels
}

/// What is reported on one line of a source.
#[derive(Default)]
struct Line {
    figures: BTreeMap<&'static str, u32>,
    words: BTreeSet<String>,
    is_untraced: bool,
}

/// Returns the mismatches, and counts the accesses by what came of them.
fn check(path: &Path, counts: &mut BTreeMap<&'static str, usize>) -> Vec<String> {
    let (mut lines, mut text) = (BTreeMap::<u32, Line>::new(), String::new());
    for (entry, lowered, source) in kernels(path) {
        let (kernel, file) = (&lowered.kernel.descriptor, entry.location.unwrap().file);
        let own_line = |origin: &warpsight_syntax::ptx::Origin| {
            origin.locations.iter().find(|it| it.file == file).map_or(0, |it| it.line)
        };
        let audit = audited(kernel);
        for access in
            audit.accesses.iter().filter(|it| kernel.bindings[it.binding].space != Space::Scratch)
        {
            let line = lines.entry(own_line(lowered.origin(access.op))).or_default();
            let figures = match &access.figures {
                Some(it) if it.unit == Unit::Wavefront => {
                    vec![("ways", it.ways), ("wavefronts", it.largest)]
                }
                Some(it) if it.unit == Unit::Sector => vec![("sectors", it.largest)],
                _ => Vec::new(),
            };
            for (name, figure) in figures {
                let largest = line.figures.entry(name).or_default();
                *largest = figure.max(*largest);
            }
            let certainty: &str = access.certainty.into();
            line.words.insert(format!("certainty={certainty}"));
            let outcome = match access.certainty {
                Certainty::Unreachable => "unreachable",
                _ if access.figures.is_some() => "with figures",
                _ if access.notes.iter().any(|note| note.text.contains("loaded")) => {
                    "on loaded data"
                }
                _ => "without figures",
            };
            *counts.entry(outcome).or_default() += 1;
        }
        for unmodelled in &lowered.unmodelled {
            let is_untraced = unmodelled.reason.contains("traced");
            lines.entry(own_line(&unmodelled.origin)).or_default().is_untraced |= is_untraced;
            *counts.entry(if is_untraced { "untraced" } else { "not modelled" }).or_default() += 1;
        }
        for finding in audit.findings.iter().filter(|it| it.code.severity() == Severity::Warning) {
            let line =
                if let Anchor::Op(op) = finding.anchor { own_line(lowered.origin(op)) } else { 0 };
            lines.entry(line).or_default().words.insert(<&str>::from(finding.code).into());
        }
        text = source;
    }
    let notes =
        (1..).zip(text.lines()).filter_map(|(line, text)| Some((line, text.split_once("~ ")?.1)));
    let notes: BTreeMap<u32, &str> = notes.collect();
    // A Triton module holds one kernel of its source, and a debug build may lose a pointer.
    if path.with_extension("cu").exists() && !is_debug(path) {
        notes.keys().for_each(|&line| _ = lines.entry(line).or_default());
    }
    let mut mismatches = Vec::new();
    for (number, mut line) in
        lines.into_iter().filter(|(_, line)| !(line.is_untraced && is_debug(path)))
    {
        line.words.extend(line.figures.iter().map(|(name, figure)| format!("{name}={figure}")));
        let expected: Vec<&str> =
            notes.get(&number).into_iter().flat_map(|it| it.split(' ')).collect();
        let mut warnings = line.words.iter().filter(|word| !word.contains('='));
        if !expected.iter().all(|&it| line.words.contains(it))
            || warnings.any(|it| !expected.contains(&&**it))
        {
            mismatches.push(format!(
                "{}:{number}: {expected:?}, but {:?}",
                path.display(),
                line.words
            ));
        }
    }
    mismatches
}

fn is_debug(path: &Path) -> bool {
    fs::read_to_string(path)
        .unwrap()
        .lines()
        .any(|it| it.starts_with(".target") && it.contains("debug"))
}

#[test]
fn findings_are_those_that_the_sources_expect() {
    let listed = |folder: &Path| {
        BTreeSet::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()))
    };
    let folders =
        std::env::var_os("WARPSIGHT_PTX").map_or([fixtures()].into(), |it| listed(it.as_ref()));
    let mut mismatches = Vec::new();
    for folder in folders {
        let mut counts = BTreeMap::new();
        for path in
            listed(&folder).iter().filter(|path| path.extension().is_some_and(|it| it == "ptx"))
        {
            mismatches.extend(check(path, &mut counts));
        }
        println!("{}: {counts:?}", folder.display());
        assert!(counts["with figures"] > 0 && !counts.contains_key("without figures"));
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn compiled_scans_add_up() {
    let input: Vec<u32> = (0..512).map(|it| scramble(it) as u32 % 100).collect();
    let sums = input.iter().scan(0, |total, it| Some(std::mem::replace(total, *total + it)));
    let sums: Vec<u32> = sums.collect();
    let floats = |numbers: &[u32]| Vec::from_iter(numbers.iter().map(|&it| (it as f32).to_bits()));
    for name in ["scans.ptx", "scans-debug.ptx"] {
        let kernels = kernels(&fixtures().join(name));
        let named =
            |name| &kernels.iter().find(|it| it.0.bare_name == name).unwrap().1.kernel.descriptor;
        assert_eq!(run(named("scan_doubling"), &input, 256), sums[1..=256]);
        assert_eq!(run(named("scan_tree"), &floats(&input), 512), floats(&sums));
    }
}
