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

/// Each command, with a text and what it makes of it. One makes it longer, and one shorter.
#[cfg(unix)]
fn rewrites() -> [(&'static str, String, String); 2] {
    [
        ("fix", TRANSPOSE.into(), padded(TRANSPOSE)),
        ("fmt", TRANSPOSE.replace(" = ", "   =   "), TRANSPOSE.into()),
    ]
}

#[cfg(unix)]
#[test]
fn links_owners_and_permissions_are_kept() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    for (command, before, after) in rewrites() {
        let directory = tempfile::tempdir().unwrap();
        let [real, hard, soft] = ["real", "hard", "soft.kir"].map(|it| directory.path().join(it));
        fs::write(&real, before).unwrap();
        // Only root can give a file away. For anyone, the inode shows that it is the same file.
        let _ = chown(&real, Some(1234), Some(5678));
        fs::set_permissions(&real, fs::Permissions::from_mode(0o764)).unwrap();
        fs::hard_link(&real, &hard).unwrap();
        symlink(&real, &soft).unwrap();
        let identity = || {
            let it = fs::metadata(&real).unwrap();
            (it.ino(), it.uid(), it.gid(), it.mode(), it.nlink())
        };
        let earlier = identity();
        assert_eq!(run_in(directory.path(), &[command, "."], "").code, 0);
        assert_eq!(identity(), earlier);
        assert!(soft.is_symlink());
        assert_eq!(fs::read_to_string(&hard).unwrap(), after);
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_written_is_left_as_it_was() {
    let cases =
        [("chmod a-w k.kir", "it is read-only"), ("trap '' XFSZ; ulimit -f 1", "too large")];
    for (obstacle, cause) in cases {
        for (command, before, _) in rewrites() {
            let directory = tempfile::tempdir().unwrap();
            let before = "// Longer than the limit.\n".repeat(50) + &before;
            fs::write(directory.path().join("k.kir"), &before).unwrap();
            let script = format!(r#"{obstacle}; exec "$0" {command} k.kir"#);
            let mut shell = std::process::Command::new("sh");
            shell.args(["-c", &script, crate::command::BINARY]).current_dir(directory.path());
            let output = shell.output().unwrap();
            let said = String::from_utf8(output.stderr).unwrap();
            assert!(said.contains("k.kir: left unchanged: ") && said.contains(cause), "{said}");
            assert_eq!(output.status.code(), Some(2));
            assert_eq!(fs::read_to_string(directory.path().join("k.kir")).unwrap(), before);
            assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
        }
    }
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
    assert!(run.code == 2 && run.stderr.contains("only `.kir` and CUDA are edited"));
}
