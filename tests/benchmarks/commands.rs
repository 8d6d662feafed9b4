//! `check`, against the programs that read the same files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::command::{BINARY, repository, run};

/// The least of several runs, in milliseconds.
fn time(command: &mut Command, runs: usize) -> f64 {
    let times = (0..runs).map(|_| {
        let start = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
        assert!(status.is_ok_and(|it| it.success()), "{command:?} failed");
        start.elapsed().as_secs_f64() * 1000.0
    });
    times.fold(f64::INFINITY, f64::min)
}

/// With every core and with one thread, and then how much of it is exact.
fn compare(name: &str, path: &str, rival: f64, runs: usize) {
    let mut check = Command::new(BINARY);
    let all = time(check.args(["check", "--format", "concise", path]), runs);
    let one = time(check.env("RAYON_NUM_THREADS", "1"), runs);
    println!(
        "{name}: {rival:.0} ms; check: {all:.0} ms, {:.2}x; on one thread: {one:.0} ms, {:.2}x",
        all / rival,
        one / rival
    );
    let report = run(&["check", "--format", "json", path], "").stdout;
    let counts = ["exact", "assumed", "unknown", "unreachable"]
        .map(|it| format!("{} {it}", report.matches(&format!("\"certainty\":\"{it}\"")).count()));
    println!("  accesses: {}", counts.join(", "));
}

pub(crate) fn against_vyre(corpus: &str) {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("vyre");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release", "--locked", "--quiet", "--target-dir"]).arg(&target);
    assert!(
        build.current_dir(repository().join("tests/benchmarks/vyre")).status().unwrap().success()
    );
    let rival = time(Command::new(target.join("release/vyre-audit")).arg(corpus), 20);
    compare("vyre-lower's audit", corpus, rival, 20);
}

pub(crate) fn against_ptxas(path: &str, ptxas: &str) {
    let modules: Vec<PathBuf> = match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
        Err(_) => vec![path.into()],
    };
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join("module.cubin");
    let modules = modules.iter().filter(|it| it.extension() == Some(OsStr::new("ptx")));
    let compile = |module| {
        time(Command::new(ptxas).arg("-arch=sm_80").arg(module).arg("-o").arg(&output), 10)
    };
    compare("ptxas", path, modules.map(compile).sum(), 10);
}
