//! `warpsight fix`

use std::fs;

use crate::command::{run, run_in};

const TRANSPOSE: &str = include_str!("../examples/transpose.kir");
const TITLE: &str = "Pad rows of `tile` to 33 (32-way -> conflict-free, +128 B)";

fn padded(text: &str) -> String {
    text.replace("[TILE][TILE]", "[TILE][TILE + 1]")
}

#[test]
fn a_file_is_fixed_in_place_as_it_was_saved_and_only_once() {
    let windows = format!("\u{feff}{}", TRANSPOSE.replace('\n', "\r\n"));
    let encodings: [fn(&str) -> Vec<u8>; 2] =
        [|text| text.into(), |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()];
    for encode in encodings {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("k.kir");
        fs::write(&path, encode(&windows)).unwrap();
        for said in [format!("k.kir: {TITLE}\n"), String::new()] {
            let run = run_in(directory.path(), &["fix", "k.kir"], "");
            assert_eq!((run.code, run.stderr), (0, said));
            assert_eq!(fs::read(&path).unwrap(), encode(&padded(&windows)));
        }
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let [real, link] = ["real.txt", "link.kir"].map(|name| directory.path().join(name));
    fs::write(&real, TRANSPOSE).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o664)).unwrap();
    symlink(&real, &link).unwrap();
    assert_eq!(run_in(directory.path(), &["fix", "."], "").code, 0);
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o664);
    assert_eq!(fs::read_to_string(&real).unwrap(), padded(TRANSPOSE));
}

#[test]
fn diff_and_errors_leave_the_file_untouched() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("k.kir");
    fs::write(&path, TRANSPOSE).unwrap();
    let diff = run_in(directory.path(), &["fix", "--diff", "k.kir"], "").stdout;
    assert!(
        diff.contains("\n-  shared tile: f32[TILE][TILE]\n+  shared tile: f32[TILE][TILE + 1]\n"),
        "{diff}"
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), TRANSPOSE);

    let broken = format!("{TRANSPOSE}kernel other workgroup(0) {{\n}}\n");
    fs::write(&path, &broken).unwrap();
    let run = run_in(directory.path(), &["fix", "k.kir"], "");
    assert!(
        run.code == 1 && run.stderr.ends_with("k.kir: left unchanged, because it has errors\n")
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), broken);
}

#[test]
fn promotion_is_asked_for_and_keeps_to_its_budget() {
    let records = include_str!("kernels/fixable/records.kir");
    assert_eq!(run(&["fix", "-"], records).stdout, records);
    assert_eq!(run(&["fix", "-", "--promote", "--shared-budget", "1000"], records).stdout, records);
    let staged = run(&["fix", "-", "--promote"], records).stdout;
    assert_eq!(run(&["check", "-"], staged).stderr, "Checked 1 kernel in 1 file: 1 hint.\n");
}

#[test]
fn an_allowed_conflict_is_left_alone() {
    let allowed = TRANSPOSE
        .replace("kernel transpose", "// warpsight: allow(bank-conflict)\nkernel transpose");
    assert_eq!(run(&["fix", "-"], &allowed).stdout, allowed);
}

#[test]
fn json_is_refused_by_name() {
    let json = run(&["convert", "-", "--to", "vyre-json"], crate::command::CONFLICT).stdout;
    let run = run(&["fix", "-"], json);
    assert!(run.code == 2 && run.stderr.contains("only `.kir` is edited"));
}
