//! `warpsight opt` and `warpsight/optimize`

use serde_json::{Value, json};

use crate::client::{Client, URI};
use crate::command::{run, run_in};

const SOURCE: &str = "\
target sm_90
kernel k workgroup(32) {
  global unused: u32[]
  global out: u32[]
  %i = local_id.x * 4 + 0
  if 1 < 2 { store out[%i], 2 * 3 }
}
kernel other workgroup(8) {
}
";

const OPTIMIZED: &str = "\
target sm_90

kernel k workgroup(32) {
  global out: u32[] slot 1

  %i = local_id.x << 2
  store out[%i], 6
}
";

const OTHER: &str = "kernel other workgroup(8) {\n}\n";

#[test]
fn it_prints_kir_that_a_second_run_leaves_alone() {
    let first = run(&["opt", "-"], SOURCE);
    assert_eq!((first.code, &*first.stderr), (0, ""));
    assert_eq!(first.stdout, format!("{OPTIMIZED}\n{OTHER}"));
    assert_eq!(run(&["opt", "-"], &first.stdout).stdout, first.stdout);
}

#[test]
fn a_kernel_is_picked_by_name() {
    assert_eq!(run(&["opt", "-", "--kernel", "k"], SOURCE).stdout, OPTIMIZED);
    let missing = run(&["opt", "-", "--kernel", "third"], SOURCE);
    let message = "error: -: there is no kernel `third`, only `k`, `other`\n";
    assert_eq!((missing.code, &*missing.stderr), (2, message));
    assert_eq!(run(&["opt", "-"], "").stderr, "error: -: there is no kernel to optimise\n");
}

#[test]
fn a_file_with_errors_is_refused() {
    let run = run(&["opt", "-"], SOURCE.replace("store", "stor"));
    assert_eq!((run.code, &*run.stdout), (1, ""));
    assert!(run.stderr.starts_with("-:6:14: error[syntax]"), "{}", run.stderr);
}

#[test]
fn the_output_declares_the_launch_that_it_relies_on() {
    let folder = tempfile::tempdir().unwrap();
    let settings = "[rules]\nuncoalesced = \"error\"\n[kernels.k]\ngrid = [7]\n";
    std::fs::write(folder.path().join("warpsight.toml"), settings).unwrap();
    let source = "kernel k workgroup(32) {\n  param n: u32\n  global out: u32[]\n  store out[local_id.x * 33], group_count.x * n\n}\n";
    let flags = ["opt", "-", "--block", "64", "--target", "gfx942", "--param", "n=2"];
    let expected = "\
target gfx942

kernel k workgroup(64) grid(7) {
  param n: u32 = 2
  global out: u32[]

  store out[local_id.x * 33], 7 * n
}
";
    let run = run_in(folder.path(), &flags, source);
    assert_eq!((&*run.stdout, &*run.stderr), (expected, ""));
}

#[test]
fn the_table_fits_a_terminal_and_keeps_names_as_text() {
    let source = SOURCE.replace("unused", "`un\\u{1b}used`").replace("kernel k", "kernel `k\\n`");
    let table = run(&["opt", "-", "--explain"], source).stdout;
    assert!(table.starts_with("kernel `k\\n` on sm_90: a fixpoint in iteration 2\n"), "{table}");
    assert!(table.lines().all(|line| line.chars().count() <= 100), "{table}");
    assert!(!table.contains('\u{1b}'));
    let mut lines = table.lines().skip_while(|line| !line.contains("unused-bindings"));
    let row: Vec<_> = lines.next().unwrap().split_whitespace().take(4).collect();
    assert_eq!(row, ["1", "unused-bindings", "changed", "removed-bindings"]);
    assert!(lines.nth(1).unwrap().trim().starts_with("heap_bytes=-"), "{table}");
    assert!(table.contains("benchmark: optimizer/dead-code"));
}

#[test]
fn the_json_has_every_field_and_its_changes_add_up() {
    let report = run(&["opt", "-", "--explain", "--format", "json"], SOURCE).json();
    assert_eq!(report["version"], 1);
    let kernel = &report["kernels"][0];
    let steps = kernel["steps"].as_array().unwrap();
    let keys = |value: &Value| Vec::from_iter(value.as_object().unwrap().keys().cloned()).join(" ");
    assert_eq!(keys(kernel), "after before fixpoint iterations name steps target");
    assert_eq!(
        keys(&steps[0]),
        "catalog change decision detail gate iteration nanoseconds pass reason refusal uncatalogued"
    );
    assert_eq!(keys(&steps[0]["catalog"]), "benchmark boundary cost_model invariant module phase");
    assert_eq!(keys(&steps[0]["change"]).split(' ').count(), 11);
    for (name, before) in kernel["before"].as_object().unwrap() {
        let change: i64 = steps.iter().map(|step| step["change"][name].as_i64().unwrap()).sum();
        assert_eq!(before.as_i64().unwrap() + change, kernel["after"][name], "{name}");
    }
    assert_eq!(run(&["opt", "-", "--format", "json"], SOURCE).code, 2);
}

#[test]
fn the_server_optimises_the_kernel_at_the_cursor_or_all() {
    let mut client = Client::start();
    let ask = |client: &mut Client, line: Option<u32>| {
        let position = line.map(|line| json!({"line": line, "character": 0}));
        let params = json!({"textDocument": {"uri": URI}, "position": position});
        client.request("warpsight/optimize", params)
    };
    assert_eq!(ask(&mut client, None)["error"]["message"], "the document is not open");
    client.open(URI, SOURCE);
    let all = format!("{OPTIMIZED}\n{OTHER}");
    assert_eq!(ask(&mut client, None)["result"]["kir"], all);
    assert_eq!(ask(&mut client, Some(0))["result"]["kir"], all);
    let one = ask(&mut client, Some(4))["result"].take();
    assert_eq!(one["kir"], OPTIMIZED);
    assert!(one["explanation"].as_str().unwrap().starts_with("kernel `k` on sm_90"));

    client.change(URI, 2, json!([{"text": SOURCE.replace("store", "stor")}]));
    for line in [None, Some(4)] {
        let reply = ask(&mut client, line);
        assert!(reply["error"]["message"].as_str().unwrap().starts_with("line 6: "), "{reply}");
    }
    assert_eq!(ask(&mut client, Some(8))["result"]["kir"], format!("target sm_90\n\n{OTHER}"));
}

#[test]
fn what_ptx_loads_and_stores_stays_and_a_guess_is_named() {
    let ptx = "\
.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 p) {
  .reg .b32 %r<3>; .reg .b64 %d;
  ld.param.u64 %d, [p];
  ld.volatile.global.u32 %r0, [%d];
  ld.volatile.global.u32 %r1, [%d];
  sub.u32 %r2, %r0, %r1;
  st.volatile.global.u32 [%d+4], 1;
  st.volatile.global.u32 [%d+4], %r2;
  ret;
}";
    let run = run(&["opt", "-"], ptx);
    assert_eq!(
        [" load", " store"].map(|it| run.stdout.matches(it).count()),
        [2, 2],
        "{}",
        run.stdout
    );
    assert!(run.code == 0 && run.stderr.contains("info[assumed-block]"), "{}", run.stderr);
}

#[test]
fn a_number_just_past_a_tie_rounds_up() {
    for (ty, cast, expected) in [
        ("bf16", "16842753u32", "16908288.0"),
        ("f16", "1.0004882812500002f64", "1.00097"),
        ("bf16", "0x1010_0000_0000_0001u64", "1.16192"),
    ] {
        let text = format!(
            "kernel k workgroup(1) {{\n  global g: {ty}[]\n  %v = {cast}\n  store g[0], {ty}(%v)\n}}"
        );
        let output = run(&["opt", "-"], text).stdout;
        assert!(output.replace('.', "").contains(&expected.replace('.', "")), "{output}");
    }
}

#[test]
fn stopping_short_of_a_fixpoint_is_said() {
    let chain: String =
        (0..70).map(|it| format!("  if a == {it} {{ a = {} }}\n", it + 1)).collect();
    let text = format!(
        "kernel k workgroup(1) {{\n  global g: u32[]\n  var a = 0\n{chain}  store g[0], a\n}}"
    );
    assert!(run(&["opt", "-"], text).stderr.contains("`k` was still changing"));
}

#[test]
fn a_tile_leaves_a_parameter_its_name() {
    let text = include_str!("kernels/fixable/row-sums.kir").replacen(
        "  global",
        "  param src_tile: u32\n  global",
        1,
    );
    let output = run(&["opt", "-"], text).stdout;
    assert!(
        output.contains("param src_tile: u32") && output.contains("shared src_tile_2"),
        "{output}"
    );
}
