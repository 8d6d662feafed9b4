//! Seeded random programs print the same before and after `fix`, as g++ builds them: also with other
//! arguments and under another `#if` than the fix has seen. `WARPSIGHT_SEEDS=10..50` tries more.

use std::cell::Cell;
use std::process::Command;

use super::{conflicts, read};
use crate::command::finish;
use crate::toolkit::Machine;

const KERNELS: usize = 5;

const PRELUDE: &str = "#include <cstdio>
#ifndef ARGUMENT
#define ARGUMENT 0
#endif
template <class T> __device__ void put(T &cell, int value) { cell = value; }
template <class T> __device__ int second(const T *cells) { return cells[1]; }
";

struct Random {
    seed: u64,
    drawn: Cell<u64>,
}

impl Random {
    fn pick<T: Copy>(&self, choices: &[T]) -> T {
        let state = [self.seed, self.drawn.replace(self.drawn.get() + 1)].map(u64::to_le_bytes);
        choices
            [(xxhash_rust::xxh3::xxh3_128(state.as_flattened()) % choices.len() as u128) as usize]
    }
}

/// A kernel with 33 rows of `W` elements, and its launches.
fn kernel(random: &Random, name: &str) -> (String, String) {
    let (ty, bytes) = random.pick(&[("float", 4), ("int", 4), ("double", 8), ("short", 2)]);
    let widths = random.pick(&[&[32][..], &[32], &[16], &[24], &[48], &[64], &[32, 64], &[32, 33]]);
    let storage = random.pick(&["rows", "rows", "planes", "flat", "flat", "dynamic", "pointer"]);
    let index =
        random.pick(&["(@r) * W + (@c)", "(@c) + W * (@r)", "(@r) * W + (@c)", "at(@r, @c)"]);
    let (declaration, place) = match storage {
        "rows" => (format!("__shared__ {ty} t[33][W];"), "t[@r][@c]".into()),
        "planes" => (format!("__shared__ {ty} t[3][16][W];"), "t[(@r) / 16][(@r) % 16][@c]".into()),
        "flat" => (format!("__shared__ {ty} t[34 * W];"), format!("t[{index}]")),
        "dynamic" => (format!("extern __shared__ {ty} {name}_t[];"), format!("{name}_t[{index}]")),
        _ => (
            format!("extern __shared__ char raw[];\n  {ty} *t = ({ty} *)raw;"),
            format!("t[{index}]"),
        ),
    };
    let declaration = declaration
        .replace(&format!("{ty} t[3"), &format!("__attribute__((aligned(16))) {ty} t[3"));
    let at = |row: &str, column: &str| place.replace("@r", row).replace("@c", column);
    let (each, own) = ("for (int e = id; e < 33 * W; e += 64)", at("e / W", "e % W"));
    let wide = 16 / bytes;
    let fill = match random.pick(&["plain", "plain", "plain", "helper", "wide", "overrun", "flat"])
    {
        "helper" => format!("{each} put({own}, in[e]);"),
        "wide" if widths.iter().all(|it| it % wide == 0) && ty != "float" && ty != "double" => {
            format!(
                "for (int e = id * {wide}; e < 33 * W; e += 64 * {wide}) *(int4 *)&{own} = *(const int4 *)(in + e / {wide} * 4);"
            )
        }
        "overrun" => format!("{each} {} = in[e];", at("0", "e")),
        "flat" => format!("{each} (&{})[e] = in[e];", at("0", "0")),
        _ => format!("{each} {own} = in[e];"),
    };
    let read = match random.pick(&[
        "plain",
        "plain",
        "plain",
        "skew",
        "argument",
        "data",
        "neighbour",
        "distance",
        "other",
    ]) {
        "skew" => at("31 - id % 32", "(k + id / 32) % W"),
        "argument" => at("id % 32", "k + n"),
        "data" => format!("{} + {}", at("id % 32", "k"), at("in[id] & 31", "k")),
        "neighbour" => format!("second(&{})", at("id % 32", "k")),
        "distance" => {
            format!("{} + (&{} - &{})", at("id % 32", "k"), at("id % 32", "0"), at("0", "0"))
        }
        "other" => format!(
            "\n#if ARGUMENT\n      {} +\n#endif\n      {}",
            at("1", "W + k"),
            at("id % 32", "k")
        ),
        _ => at("id % 32", "k"),
    };
    let measure = match (storage, random.pick(&[true, false, false, false])) {
        ("rows" | "planes" | "flat", true) => " + sizeof(t)",
        _ => "",
    };
    let unroll = random.pick(&["#pragma unroll 1\n", "#pragma unroll 1\n", ""]);
    let definition = format!(
        "template <int W> __global__ void {name}(unsigned *out, const int *in, int n) {{
  {declaration}
  auto at = [](int row, int column) {{ return row * W + column; }};
  int id = threadIdx.y * blockDim.x + threadIdx.x;
  {fill}
  __syncthreads();
  unsigned sum = 0;
{unroll}  for (int k = 0; k < W; k++)
    sum = sum * 31 + (int)({read});
  out[id] = sum{measure};
}}
"
    );
    let block = random.pick(&["64", "dim3(32, 2)", "dim3(16, 4)"]);
    let launches = widths.iter().map(|width| {
        let size = match storage {
            "dynamic" | "pointer" => format!(", 34 * {width} * sizeof({ty})"),
            _ => String::new(),
        };
        format!("  {name}<{width}><<<1, {block}{size}>>>(out, in, ARGUMENT);\n  show(out);\n")
    });
    (definition, launches.collect())
}

fn program(seed: u64) -> String {
    let random = Random { seed, drawn: Cell::new(0) };
    let kernels = (0..KERNELS).map(|it| kernel(&random, &format!("kernel{it}")));
    let (definitions, launches): (String, String) = kernels.unzip();
    format!(
        "{PRELUDE}{definitions}
void show(const unsigned *out) {{
  for (int i = 0; i < 64; i++) printf(\"%u \", out[i]);
  puts(\"\");
}}

int main() {{
  alignas(16) static int in[4096];
  static unsigned out[64];
  for (int i = 0; i < 4096; i++) in[i] = i * 37 % 1009;
{launches}}}
"
    )
}

/// What the program prints in the build that the fix has not seen.
fn printed(machine: &Machine, program: &str) -> String {
    let lines = program.lines().map(|line| {
        if let Some((kernel, rest)) = line.split_once("<<<") {
            let (configuration, arguments) = rest.split_once(">>>").unwrap();
            format!("launch([&] {{ {kernel}{arguments} }}, {configuration});\n")
        } else if let Some(declarator) = line.trim().strip_prefix("extern __shared__ ") {
            let (ty, name) = declarator.trim_end_matches("[];").split_once(' ').unwrap();
            format!("{ty} *{name} = ({ty} *)dynamic_memory;\n")
        } else {
            format!("{line}\n")
        }
    });
    let text = include_str!("on_cpu.h").to_owned() + &lines.collect::<String>();
    let binary = machine.home.path().join("program");
    let flags = [
        "-std=c++17",
        "-w",
        "-fsanitize=address,alignment",
        "-fno-sanitize-recover",
        "-DARGUMENT=3",
    ];
    let built =
        finish(Command::new("g++").args(flags).args(["-x", "c++", "-", "-o"]).arg(&binary), text);
    assert_eq!(built.code, 0, "{}{program}", built.stderr);
    let run = finish(Command::new(binary).env("ASAN_OPTIONS", "detect_leaks=0"), "");
    assert_eq!(run.code, 0, "{}{program}", run.stderr);
    run.stdout
}

#[test]
fn fixed_programs_print_the_same() {
    let seeds = std::env::var("WARPSIGHT_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let (mut fixed, mut declined) = (0, 0);
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let before = program(seed);
        let Some(machine) = Machine::with_toolkit(&[("k.cu", &before)]) else { return };
        let (present, run) = (conflicts(&machine, "k.cu"), machine.run(&["fix", "k.cu"]));
        let after = read(&machine, "k.cu");
        println!("seed {seed}:\n{}", run.stderr);
        assert_eq!(run.code, 0);
        assert!(printed(&machine, &after) == printed(&machine, &before), "{before}{after}");
        assert!(conflicts(&machine, "k.cu") <= present, "{after}");
        fixed += run.stderr.matches(" B").count();
        declined += run.stderr.matches("not fixed").count();
    }
    assert!(fixed * 3 >= declined && declined > 0, "{fixed} fixed, {declined} declined");
}
