//! Which files `fix` edits, and how it writes them.

use super::{conflicts, read, transpose};
use crate::toolkit::Machine;

fn source() -> String {
    transpose("k", "__shared__ float t[32][32];", "t[y][x]", "t[x][y]")
}

#[test]
fn a_diff_writes_nothing_and_flags_reach_the_compiler() {
    let text = source().replace("t[32][32]", "t[32][SIDE]");
    let Some(machine) = Machine::with_toolkit(&[("k.cu", &text)]) else { return };
    let run = machine.run(&["fix", "--diff", "k.cu", "--", "-DSIDE=32"]);
    assert!(run.stdout.contains("\n+  __shared__ float t[32][SIDE + 1];\n"), "{}", run.stderr);
    assert_eq!((run.code, read(&machine, "k.cu")), (0, text));

    let run = machine.run(&["fix", "k.cu"]);
    assert!(run.code == 1 && run.stderr.contains("k.cu:3: identifier \"SIDE\" is undefined"));
    assert_eq!(machine.run(&["fix", "."]).code, 0);
}

#[test]
fn a_flag_does_not_hide_the_block_of_a_launch() {
    let Some(machine) = Machine::with_toolkit(&[("k.cu", &source())]) else { return };
    let run = machine.run(&["fix", "k.cu", "--block", "32,8"]);
    assert!(run.stderr.contains("`k` also runs in blocks of 32,32"), "{}", run.stderr);
    assert_eq!(read(&machine, "k.cu"), source());
}

#[test]
fn line_endings_and_encodings_are_kept() {
    let Some(machine) = Machine::with_toolkit(&[]) else { return };
    let text = format!("// \u{a9} someone\n{}", source().replace("t[x][y]", "t[x][y] / sizeof t"));
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.chars().map(|it| it as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let (path, mut plain) = (machine.project.path().join("k.cu"), None);
    for encode in encodings {
        std::fs::write(&path, encode(&text)).unwrap();
        let run = machine.run(&["fix", "k.cu"]);
        assert!(run.code == 0 && run.stderr.contains("Swizzle `t`"), "{}", run.stderr);
        let expected = encode(plain.get_or_insert_with(|| read(&machine, "k.cu")));
        assert_eq!(std::fs::read(&path).unwrap(), expected);
    }
}

const HEADER: &str = "template <int W> __global__ void k(float *p) {
  __shared__ float t[32][W];
  t[threadIdx.x][blockIdx.x % W] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = t[31 - threadIdx.x][blockIdx.x % W];
}
";

#[test]
fn a_header_is_fixed_for_every_file_that_includes_it() {
    let [even, odd] = [32, 31].map(|width| {
        format!(
            "#include \"../k.cuh\"\nvoid run_{width}(float *p) {{ k<{width}><<<64, 32>>>(p); }}\n"
        )
    });
    let files =
        [(".git/HEAD", ""), ("k.cuh", HEADER), ("src/even.cu", &even), ("src/odd.cu", &odd)];
    let Some(machine) = Machine::with_toolkit(&files) else { return };
    assert_eq!(machine.run(&["fix", "src"]).code, 0);
    assert_eq!(read(&machine, "k.cuh"), HEADER);
    let run = machine.run(&["fix", "src/even.cu"]);
    assert!(run.stderr.contains("`t` is declared at `k.cuh:2`; fix that file"), "{}", run.stderr);

    let run = machine.run(&["fix", "."]);
    assert_eq!(read(&machine, "k.cuh"), HEADER.replace("[32][W]", "[32][W | 1]"), "{}", run.stderr);
    assert_eq!(conflicts(&machine, "src"), 0);
}

#[test]
fn one_diff_does_not_define_a_function_twice() {
    let [first, second] = ["a", "b"]
        .map(|it| transpose(it, "__shared__ float t[32][32];", "t[y][x]", "t[x][y] / sizeof t"));
    let files = [
        ("a.cuh", first.as_str()),
        ("b.cuh", &second),
        ("k.cu", "#include \"a.cuh\"\n#include \"b.cuh\"\n"),
    ];
    let Some(machine) = Machine::with_toolkit(&files) else { return };
    let diff = machine.run(&["fix", "--diff", "."]).stdout;
    assert_eq!(
        ["unsigned swizzled_column(", "unsigned swizzled_column_2("]
            .map(|it| diff.matches(it).count()),
        [1, 1]
    );
}

#[test]
fn a_macro_from_a_header_is_seen_by_the_compiler() {
    let text = format!("#include \"size.h\"\n{}", source().replace("t[x][y]", "t[x][y] / COUNT"));
    let files = [("k.cu", text.as_str()), ("size.h", "#define COUNT (sizeof(t) / 4)\n")];
    let Some(machine) = Machine::with_toolkit(&files) else { return };
    let run = machine.run(&["fix", "k.cu"]);
    assert!(run.stderr.contains("`t` is used where its name does not show"), "{}", run.stderr);
    assert_eq!(read(&machine, "k.cu"), text);
}

#[test]
fn an_allowed_conflict_is_left() {
    let text = source().replace("t[x][y];", "t[x][y]; // warpsight: allow(bank-conflict)");
    let Some(machine) = Machine::with_toolkit(&[("k.cu", &text)]) else { return };
    assert_eq!(machine.run(&["fix", "k.cu"]).stderr, "");
    assert_eq!(read(&machine, "k.cu"), text);
}

#[test]
fn without_a_compiler_only_a_named_file_is_an_error() {
    let Some(machine) = Machine::bare(&[("k.cu", &source())]) else { return };
    for (path, code) in [("k.cu", 2), (".", 0)] {
        let run = machine.run(&["fix", path]);
        assert!(
            run.code == code && run.stderr.contains("not fixed, since no nvcc"),
            "{}",
            run.stderr
        );
    }
}
