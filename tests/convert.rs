//! `warpsight convert`

use crate::command::{CONFLICT, run};

#[test]
fn a_kernel_goes_to_json_and_back() {
    let json = run(&["convert", "-", "--to", "vyre-json"], CONFLICT).stdout;
    let kir = run(&["convert", "-", "--to", "kir"], &json).stdout;
    let expected = "\
kernel k workgroup(32) {
  shared tile: f32[1024] clamped

  %tile = load tile[local_id.x * 32 + 0]
}
";
    assert_eq!(kir, expected);
    let again = run(&["convert", "-", "--to", "vyre-json"], kir).json();
    assert_eq!(
        again["bindings"],
        serde_json::from_str::<serde_json::Value>(&json).unwrap()["bindings"]
    );
}

#[test]
fn what_json_cannot_hold_is_refused_by_name() {
    let run = run(
        &["convert", "-", "--to", "vyre-json"],
        "target sm_90\nkernel k workgroup(1) {\n  param n: u32\n}\n",
    );
    let expected = "\
error: -:1:8: vyre's JSON cannot hold a `target`
error: -:3:3: vyre's JSON cannot hold the `param` `n`
";
    assert_eq!((run.code, &*run.stdout, &*run.stderr), (2, "", expected));
}

#[test]
fn one_of_several_kernels_must_be_picked() {
    let two = format!("{CONFLICT}kernel other workgroup(8) {{\n}}\n");
    let refused = run(&["convert", "-", "--to", "vyre-json"], &two);
    assert_eq!(
        refused.stderr,
        "error: -: vyre's JSON holds one kernel; pick one of `k`, `other` with `--kernel`\n"
    );
    assert_eq!(
        run(&["convert", "-", "--to", "vyre-json", "--kernel", "other"], &two).json()["id"],
        "other"
    );
    assert_eq!(run(&["convert", "-", "--to", "kir", "--kernel", "third"], &two).code, 2);
}

#[test]
fn a_file_with_errors_is_not_converted() {
    let run = run(&["convert", "-", "--to", "kir"], CONFLICT.replace("load", "lod"));
    assert_eq!((run.code, &*run.stdout), (1, ""));
    assert_eq!(run.stderr, "-:3:8: error[syntax]: unknown op `lod`; did you mean `load`?\n");
}
