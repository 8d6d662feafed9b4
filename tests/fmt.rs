//! `warpsight fmt`

use std::fs;

use crate::command::{CONFLICT, run, run_in};

fn untidy() -> String {
    CONFLICT.replace("  ", "\t").replace(" = ", "=")
}

#[test]
fn a_directory_is_formatted_as_it_was_saved() {
    let utf16 = |text: &str| -> Vec<u8> {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let json = run(&["convert", "-", "--to", "vyre-json"], CONFLICT).stdout;
    let files = [
        ("plain.kir", untidy().into_bytes(), CONFLICT.into()),
        ("wide.kir", utf16(&untidy()), utf16(CONFLICT)),
        ("k.json", json.clone().into_bytes(), json.into_bytes()),
    ];
    let directory = tempfile::tempdir().unwrap();
    for (name, before, _) in &files {
        fs::write(directory.path().join(name), before).unwrap();
    }
    let formatted = run_in(directory.path(), &["fmt", "."], "");
    assert_eq!((formatted.code, formatted.stderr.as_str()), (0, ""));
    for (name, _, after) in &files {
        assert_eq!(&fs::read(directory.path().join(name)).unwrap(), after, "{name}");
    }
    let named = run_in(directory.path(), &["fmt", "k.json"], "");
    assert!(named.code == 2 && named.stderr.contains("only `.kir` is edited"));
}

#[test]
fn check_and_diff_write_nothing() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a.kir"), untidy()).unwrap();
    fs::write(directory.path().join("b.kir"), CONFLICT).unwrap();
    for (flags, code, has_diff) in
        [(&["--check"][..], 1, false), (&["--diff"], 0, true), (&["--check", "--diff"], 1, true)]
    {
        let run = run_in(directory.path(), &[&["fmt", "a.kir", "b.kir"], flags].concat(), "");
        assert_eq!(run.code, code);
        assert_eq!(run.stderr, if code == 1 { "a.kir: not formatted\n" } else { "" });
        assert_eq!(run.stdout.contains("\n+  shared tile: f32[32][32]\n"), has_diff);
        assert_eq!(fs::read_to_string(directory.path().join("a.kir")).unwrap(), untidy());
    }
}

#[test]
fn only_a_syntax_error_keeps_a_file_from_being_formatted() {
    let broken = untidy().replace("[0]", "[0");
    let refused = run(&["fmt", "-"], &broken);
    assert_eq!((refused.code, refused.stdout), (1, broken));
    assert!(refused.stderr.starts_with("-:3:") && refused.stderr.contains("error[syntax]"));

    let unknown = run(&["fmt", "-"], untidy().replace("[0]", "[n]"));
    assert_eq!((unknown.code, unknown.stdout), (0, CONFLICT.replace("[0]", "[n]")));
}

#[test]
fn the_examples_are_formatted() {
    let run = run(&["fmt", "--check", "examples"], "");
    assert_eq!((run.code, run.stderr.as_str()), (0, ""));
}
