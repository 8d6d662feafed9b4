//! Large inputs, bad inputs and long sessions.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::client::{Client, URI, range};
use crate::command::{BINARY, CONFLICT, repository, run, run_in};

fn in_kernel(body: &str) -> String {
    format!("kernel k workgroup(32) {{\n  shared s: f32[1024]\n{body}\n}}\n")
}

fn many_kernels(count: usize) -> String {
    (0..count).map(|number| CONFLICT.replace("kernel k", &format!("kernel k{number}"))).collect()
}

#[test]
fn what_is_past_a_limit_is_refused_with_that_limit() {
    for (text, expected) in [
        (in_kernel(&format!("%v = {}", "(".repeat(200_000))), "1000"),
        (in_kernel(&format!("%v = lane_id{}", " + 1".repeat(500_000))), "1000"),
        (in_kernel("global g: f64[4000000000][4000000000][4000000000]"), "2^63"),
        ("kernel k workgroup(0) {\n}".into(), "workgroup"),
        (in_kernel("for %i in 0..4 step 0 {\n}"), "step"),
    ] {
        for command in ["check", "audit"] {
            let run = run(&[command, "-", "--format", "concise"], &text);
            let output = run.stdout + &run.stderr;
            assert!(run.code == 1 && output.contains(expected), "{expected}: {output:.300}");
        }
    }
}

#[test]
fn loops_of_any_length_are_audited_and_optimised() {
    let access = "store s[lane_id * 32], 1.0\n";
    let headers: String =
        (0..30).map(|depth| format!("for %i{depth} in 0..4000000000 {{\n")).collect();
    for body in [headers + access + &"}\n".repeat(30), format!("loop {{\n{access}}}")] {
        let text = in_kernel(&body);
        assert!(
            run(&["audit", "-", "--format", "concise"], &text).stdout.starts_with("k: waste=8.00")
        );
        assert_eq!(run(&["opt", "-"], &text).code, 0);
    }
}

#[test]
fn totals_are_whole_or_left_out_and_never_infinite() {
    let shares = CONFLICT.replace("workgroup(32)", "workgroup(32) grid(49)");
    let shares =
        shares.replace("[local_id.x][0]", "[local_id.x][group_id.x * group_id.x % 32 / 3]");
    let report = run(&["check", "-", "--format", "json"], &shares).json();
    assert_eq!(report["files"][0]["kernels"][0]["accesses"][0]["per_group"]["requests"], 1.0);

    let headers: String =
        (0..40).map(|depth| format!("for %i{depth} in 0..4000000000 {{\n")).collect();
    let text = in_kernel(&(headers + "store s[lane_id * 32], 1.0\n" + &"}\n".repeat(40)));
    let ranking = run(&["audit", "-"], &text).stdout;
    assert!(ranking.contains("32-way") && !ranking.contains("NaN"), "{ranking}");
}

#[test]
fn a_file_over_the_limit_does_not_stop_its_directory() {
    let folder = tempfile::tempdir().unwrap();
    fs::File::create(folder.path().join("a.kir")).unwrap().set_len(257 << 20).unwrap();
    fs::write(folder.path().join("b.kir"), CONFLICT).unwrap();
    let run = run_in(folder.path(), &["check", ".", "--format", "concise"], "");
    assert!(run.stderr.contains("a.kir: it is over the limit of 256 MiB"), "{}", run.stderr);
    assert!(run.code == 2 && run.stdout.contains("b.kir:3:8: warning"));
}

#[test]
fn files_and_kernels_keep_their_order_in_parallel() {
    let folder = tempfile::tempdir().unwrap();
    for file in 0..10 {
        fs::write(folder.path().join(format!("{file}.kir")), many_kernels(40 - 4 * file)).unwrap();
    }
    let output = run_in(folder.path(), &["check", ".", "--format", "concise"], "").stdout;
    let places = output.lines().map(|line| {
        let mut parts = line.split(':');
        (parts.next().unwrap(), parts.next().unwrap().parse::<u32>().unwrap())
    });
    assert!(places.clone().is_sorted() && places.count() == 220);
}

#[test]
fn after_a_burst_of_edits_the_diagnostics_are_those_of_a_fresh_open() {
    const PIECES: [&str; 8] = ["}", "\n", "kernel j workgroup(8) {\n", "3", "%v", " * 2", "[", ""];
    let mut client = Client::start();
    let mut lines: Vec<String> = many_kernels(6).split('\n').map(String::from).collect();
    client.open(URI, &lines.join("\n"));
    let mut state = 1u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut version = 1;
    for round in 0..5000 {
        let line = below(lines.len());
        let (column, piece) = (below(lines[line].len() + 1), PIECES[below(PIECES.len())]);
        let start = (line as u32, column as u32);
        version += 1;
        client.change(URI, version, json!([{"range": range(start, start), "text": piece}]));
        // Most are taken back, so that the text stays mostly code.
        let end = if piece.ends_with('\n') {
            (start.0 + 1, 0)
        } else {
            (start.0, start.1 + piece.len() as u32)
        };
        let is_kept = round % 500 == 0;
        version += 1;
        client.change(
            URI,
            version,
            json!([{"range": range(start, if is_kept { start } else { end }), "text": ""}]),
        );
        if is_kept {
            lines[line].insert_str(column, piece);
            lines = lines.join("\n").split('\n').map(String::from).collect();
        }
    }
    let edited = client.diagnostics(URI, json!(version));
    assert!(!edited.is_empty());
    assert_eq!(edited, Client::start().open(URI, &lines.join("\n")));
}

#[cfg(unix)]
#[test]
fn the_server_ends_with_its_editor() {
    let mut editor = Command::new("sleep").arg("600").spawn().unwrap();
    let mut client = Client::spawn();
    client.request("initialize", json!({"capabilities": {}, "processId": editor.id()}));
    assert_eq!(client.hover(URI, 0, 0), Value::Null);
    editor.kill().unwrap();
    editor.wait().unwrap();
    assert_eq!(client.exit_code(), 1);
}

#[test]
fn text_that_cannot_be_read_is_refused_by_its_cause() {
    let json = run(&["convert", "-", "--to", "vyre-json"], CONFLICT).stdout;
    let pasted = run(&["check", "-"], json.replacen(':', ":\u{a0}", 1));
    assert!(pasted.stdout.contains("U+00A0 is not a plain space"), "{}", pasted.stdout);
    for text in [CONFLICT, &json] {
        let unmarked: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let marked = format!("\u{feff}{text}");
        let wider = marked.chars().flat_map(|it| u32::from(it).to_le_bytes()).collect();
        for bytes in [unmarked, wider] {
            let refusal = run(&["check", "-"], bytes).stderr;
            assert!(refusal.contains("UTF-16 without a byte-order mark, or UTF-32"), "{refusal}");
        }
    }
    let latin = [CONFLICT.as_bytes(), b"// caf\xe9\n"].concat();
    assert!(run(&["check", "-"], latin).stderr.contains("line 5 is not UTF-8"));
}

#[test]
fn a_launch_bound_of_any_size_is_held_to_the_limit() {
    let text = ".entry k .maxntid 4000000000, 4000000000, 4000000000 { ret; }";
    let run = run(&["check", "-", "--format", "json"], text);
    assert_eq!((run.code, &run.json()["files"][0]["kernels"][0]["name"]), (0, &json!("k")));
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let file = "tests/kernels/fixable/transpose.kir";
    for command in ["check", "audit", "opt", "fix --diff", "convert --to kir"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ends = [Stdio::null(), writer.into()].map(|output| {
            let mut process = Command::new(BINARY);
            process.args(command.split(' ')).arg(file).current_dir(repository()).stdout(output);
            process.output().map(|it| (it.status.code(), String::from_utf8(it.stderr))).unwrap()
        });
        assert_eq!(ends[0], ends[1], "{command}");
    }
}

#[test]
fn a_shutdown_that_was_refused_does_not_count() {
    let mut client = Client::spawn();
    client.request("shutdown", Value::Null);
    client.request("initialize", json!({"capabilities": {}}));
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_code(), 1);
}
