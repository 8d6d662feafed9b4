//! `warpsight check`: its formats, its inputs and its exit codes.

use std::fs;

use serde_json::json;

use crate::command::{CONFLICT, run, run_in};

const CONCISE: &str = "3:8: warning[bank-conflict]: 32-way bank conflict: 32 wavefronts, ideal 1 (load from `tile`)\n";

fn descriptor() -> String {
    run(&["convert", "-", "--to", "vyre-json"], CONFLICT).stdout
}

#[test]
fn the_full_format_shows_the_source_and_the_evidence() {
    let run = run(&["check", "-"], CONFLICT);
    let expected = "\
warning[bank-conflict]: 32-way bank conflict: 32 wavefronts, ideal 1 (load from `tile`)
 --> -:3:8
  |
2 |   shared tile: f32[32][32]
  |   ------------------------ `tile` is declared here
3 |   %v = load tile[local_id.x][0]
  |        ^^^^^^^^^^^^^^^^^^^^^^^^
  |
  = note: in warp 0 of block 0: lanes 0-31 meet in bank 0, on 32 different words

";
    assert_eq!(
        (run.code, &*run.stdout, &*run.stderr),
        (0, expected, "Checked 1 kernel in 1 file: 1 warning.\n")
    );
}

#[test]
fn the_json_format_has_figures_and_a_witness() {
    let report = run(&["check", "-", "--format", "json", "--block", "2"], CONFLICT).json();
    let expected = json!({"version": 1, "files": [{
        "path": "-",
        "diagnostics": [{
            "code": "bank-conflict", "severity": "warning", "copies": 1, "kernels": [0],
            "key": "k/bank-conflict/load/tile/loadtile[local_id.x][0]",
            "message": "2-way bank conflict: 2 wavefronts, ideal 1 (load from `tile`)",
            "line": 3, "column": 8, "end_line": 3, "end_column": 32,
            "notes": [
                {"message": "in warp 0 of block 0: lanes 0, 1 meet in bank 0, on 2 different words"},
                {"message": "`tile` is declared here", "line": 2, "column": 3, "end_line": 2, "end_column": 27},
            ],
            "witness": {"group": [0, 0, 0], "warp": 0, "iterations": [], "lanes": [0, 1], "addresses": [0, 128]},
        }],
        "kernels": [{"name": "k", "block": [2, 1, 1], "target": "sm_80", "accesses": [{
            "line": 3, "column": 8, "end_line": 3, "end_column": 32,
            "kind": "load", "space": "shared", "buffer": "tile", "bytes": 4, "certainty": "exact",
            "ways": 2, "wavefronts": 2, "sectors": null, "distinct_addresses": null,
            "efficiency": 0.5, "broadcast": false,
            "per_group": {"requests": 1.0, "cost": 2.0, "excess": 1.0, "ideal": 1.0},
            "assumptions": [], "reasons": [],
        }], "shared_buffers": [{"buffer": "tile", "races": "free"}]}],
    }]});
    assert_eq!(report, expected);
}

/// The RaCUDA authors measured 420 for 1,024 elements, which is four groups.
#[test]
fn the_interleaved_reduction_wastes_105_wavefronts_in_each_group() {
    let report = run(&["check", "examples/reduction.kir", "--format", "json"], "").json();
    let accesses = report["files"][0]["kernels"][0]["accesses"].as_array().unwrap();
    let totals = accesses.iter().map(|access| &access["per_group"]);
    let excess: f64 =
        totals.map(|it| it["cost"].as_f64().unwrap() - it["ideal"].as_f64().unwrap()).sum();
    assert_eq!(excess, 105.0);
}

#[test]
fn the_examples_have_the_findings_that_they_describe() {
    let run = run(
        &["check", "examples/columns.kir", "examples/reduction.kir", "examples/transpose.kir"],
        "",
    );
    assert_eq!(
        (run.code, &*run.stderr),
        (0, "Checked 4 kernels in 3 files: 5 warnings, 2 hints.\n")
    );
}

#[test]
fn every_way_of_saving_a_file_reads_alike() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CONFLICT}").encode_utf16().flat_map(bytes).collect()
    };
    let inputs: [Vec<u8>; 7] = [
        CONFLICT.replace('\n', "\r\n").into(),
        CONFLICT.replace('\n', "\r").into(),
        format!("\u{feff}{CONFLICT}").into(),
        CONFLICT.trim_end().into(),
        CONFLICT.replace('\n', " // é🦀\u{2028}\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for input in inputs {
        assert_eq!(
            run(&["check", "-", "--format", "concise"], &input).stdout,
            format!("-:{CONCISE}")
        );
        assert!(run(&["check", "-"], &input).stdout.contains("\n3 |   %v = load tile"));
    }
}

#[test]
fn exit_codes_tell_findings_from_failures() {
    assert_eq!(run(&["check", "-", "--deny", "warnings"], CONFLICT).code, 1);
    assert_eq!(
        run(&["check", "-", "--deny", "warnings"], CONFLICT.replace("[32][32]", "[32][33]")).code,
        0
    );
    assert_eq!(run(&["check", "-"], CONFLICT.replace("load", "lod")).code, 1);
    assert_eq!(run(&["check", "missing.kir"], "").code, 2);
}

#[test]
fn bad_flags_are_refused_with_the_cause() {
    let refusals = [
        (["--target", "sm_81"], "expected one of sm_70, sm_75"),
        (["--banks", "0"], "1..=256"),
        (["--block", "32,64"], "over the limit of 1024"),
        (["--grid", "1,0"], "positive numbers"),
        (["--param", "n"], "such as `n=1024`"),
    ];
    for ([flag, value], cause) in refusals {
        let run = run(&["check", "-", flag, value], CONFLICT);
        assert!(run.code == 2 && run.stderr.contains(cause), "{flag}: {}", run.stderr);
    }
}

#[test]
fn a_parameter_that_cannot_take_its_value_is_named() {
    let kernel = "kernel k workgroup(1) {\n  param n: u32 multiple_of 8\n}\n";
    let run =
        run(&["check", "-", "--format", "concise", "--param", "n=12", "--param", "m=1"], kernel);
    assert_eq!(
        run.stdout,
        "-:2:3: error[invalid-value]: `n` was given the value `12`, but takes a multiple of 8\n"
    );
    assert!(run.stderr.contains("`--param` names `m`, but no kernel has such a parameter"));
}

#[test]
fn a_directory_is_checked_in_order_and_past_a_bad_file() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("inner")).unwrap();
    let files: [(&str, &[u8]); 5] = [
        ("a.kir", b"// caf\xe9\n"),
        ("inner/b.KIR", CONFLICT.as_bytes()),
        ("k.json", &descriptor().into_bytes()),
        ("notes.txt", b"not a kernel"),
        ("package.json", br#"{"name": "other"}"#),
    ];
    files.iter().for_each(|(name, bytes)| fs::write(directory.path().join(name), bytes).unwrap());

    let run = run_in(directory.path(), &["check", ".", "--format", "json"], "");
    let report = run.json();
    let paths: Vec<_> = report["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["path"].as_str().unwrap().replace('\\', "/"))
        .collect();
    assert_eq!((run.code, paths), (2, vec!["./inner/b.KIR".to_owned(), "./k.json".to_owned()]));
    assert!(run.stderr.ends_with("a.kir: line 1 is not UTF-8; save the file in that encoding\n"));

    let named = run_in(directory.path(), &["check", "package.json"], "");
    assert!(
        named.code == 2 && named.stderr.starts_with("error: package.json: not a vyre descriptor")
    );
}

#[test]
fn a_finding_in_json_is_anchored_to_its_op() {
    let json = descriptor();
    let report = run(&["check", "-", "--format", "json"], &json).json();
    let [start, end] = ["column", "end_column"]
        .map(|it| report["files"][0]["diagnostics"][0][it].as_u64().unwrap() as usize - 1);
    assert!(
        json[start..end].starts_with(r#"{"kind":"LoadShared""#) && json[start..end].ends_with('}')
    );
    // The whole file is one line, and the op is the part to show.
    assert!(run(&["check", "-"], &json).stdout.contains("LoadShared"));
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let kernel = CONFLICT.replace("tile", "`a\\u{1b}[2J\\nb`");
    let run = run(&["check", "-", "--format", "concise"], kernel);
    assert!(run.stdout.ends_with("(load from `a\\u{1b}[2J\\u{a}b`)\n"), "{}", run.stdout);
}
