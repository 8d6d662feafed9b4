//! What could break is left alone, with the reason.

use super::{fix, kernel, transpose};

const TILE: &str = "__shared__ float t[32][32];";

/// Each source has one kernel, `k`, which keeps its conflict for a reason that has this phrase.
#[track_caller]
fn check(cases: &[(String, &str)]) {
    for (source, phrase) in cases {
        let Some((fixed, said, left)) = fix(source) else { return };
        assert!(fixed == *source && left > 0, "{said}{fixed}");
        assert!(said.contains(": not fixed: ") && said.contains(phrase), "{said}{source}");
    }
}

fn with(write: &str, read: &str) -> String {
    transpose("k", TILE, write, read)
}

#[test]
fn an_access_may_leave_its_row() {
    let phrase = "may leave the row of `t`";
    let padded = |write| transpose("k", "__shared__ float t[33][32];", write, "t[x][y]");
    check(&[
        (with("(&t[0][0])[y * 32 + x]", "t[x][y]"), phrase),
        (with("t[0][y * 32 + x]", "t[x][y]"), phrase),
        // The launch passes 0, and another might not.
        (padded("t[y][x + n]"), phrase),
        (padded("t[y][x + blockIdx.x]"), phrase),
        (padded("t[y + 1][x - 1]"), phrase),
    ]);
}

#[test]
fn the_layout_shows_through_an_address_or_a_type() {
    let helper = "__device__ float at(float (*rows)[32], int x, int y) { return rows[x][y]; }\n";
    let measure = "template <int N> __device__ int length(float (&)[N]) { return N; }\n";
    check(&[
        (with("auto *row = &t[y];\n  t[y][x]", "t[x][y] * sizeof *row"), "uses `t` as a whole"),
        (with("t[y][x]", "t[x][y] + (&t[x][0] - &t[0][0])"), "computes with an address in `t`"),
        (format!("{helper}{}", with("t[y][x]", "at(t, x, y)")), "line 7 uses `t` as a whole"),
        (format!("{measure}{}", with("t[y][x]", "t[x][y] * length(t[0])")), "uses `t` as a whole"),
        (
            transpose(
                "k",
                "__shared__ union { float t[32][32]; int all[1024]; } u;",
                "u.all[y * 32 + x]",
                "u.t[x][y]",
            ),
            "`u` is no plain array",
        ),
    ]);
}

#[test]
fn a_macro_or_another_build_may_use_the_array() {
    let other = "\n#ifdef OTHER\n  (&t[0][0])[n] = 0;\n#endif";
    let shifted = "\n#ifdef OTHER\n  x += 5;\n#endif";
    let callee = "__device__ float get(const float *p) {\n#if __CUDA_ARCH__ < 800\n  return p[32];\n#else\n  return *p;\n#endif\n}\n";
    check(&[
        (format!("#define AT(i, j) t[i][j]\n{}", with("t[y][x]", "AT(x, y)")), "the macro `AT`"),
        (transpose("k", &format!("{TILE}{other}"), "t[y][x]", "t[x][y]"), "the `#if` on line 4"),
        (transpose("k", &format!("{TILE}{shifted}"), "t[y][x]", "t[x][y]"), "the `#if` on line 4"),
        (
            transpose(
                "k",
                &format!("{TILE}\n#ifdef OTHER\n  t[0][40] = 0;\n#endif"),
                "t[y][x]",
                "t[x][y]",
            ),
            "line 5 uses `t`, and is in no kernel of this build",
        ),
        (format!("{callee}{}", with("t[y][x]", "get(&t[x][y])")), "the `#if` on line 2"),
    ]);
}

#[test]
fn an_if_outside_the_kernel_picks_what_a_name_means() {
    let either =
        |first: &str, second: &str| format!("#ifdef OTHER\n{first}\n#else\n{second}\n#endif\n");
    let get = either("#define GET(a) (((float4 *)&a)->y)", "#define GET(a) a");
    let load = either(
        "__device__ float load(float *p) { return p[1]; }",
        "__device__ float load(float *p) { return *p; }",
    );
    let wrapper = "__device__ float wrapper(float &cell) { return load(&cell); }\n";
    let side = either("constexpr int SIDE = 18;", "constexpr int SIDE = 32;");
    let sized = transpose("k", "__shared__ float t[SIDE][SIDE];", "t[y][x]", "t[x][y] / sizeof t");
    let alias =
        "extern __shared__ float s[];\n#ifdef OTHER\n  extern __shared__ int same[];\n#endif";
    check(&[
        (get + &with("t[y][x]", "GET(t[x][y])"), "the `#if` on line 1"),
        (load + wrapper + &with("t[y][x]", "wrapper(t[x][y])"), "the `#if` on line 1"),
        (side + &sized, "takes the size"),
        (
            transpose("k", alias, "s[y * 32 + x]", "s[x * 32 + y]").replace(">>>", ", 4096>>>"),
            "the `#if` on line 4",
        ),
    ]);
}

#[test]
fn the_launch_is_not_known() {
    let dynamic = transpose("k", "extern __shared__ float s[];", "s[y * 32 + x]", "s[x * 32 + y]");
    let twice = "extern __shared__ float s[];\n  extern __shared__ float same[];";
    check(&[
        (
            with("t[y][x]", "t[x][y]").replace("dim3(32, 32)", "dim3(p[0], p[1])"),
            "block of `k` is a guess",
        ),
        (
            dynamic.replace(">>>", ", p[0]>>>") + "void *pointer = (void *)k;",
            "may be launched where",
        ),
        (
            transpose("k", twice, "same[y * 32 + x]", "s[x * 32 + y]").replace(">>>", ", 4096>>>"),
            "under another name",
        ),
    ]);
}

#[test]
fn a_row_that_cannot_be_written_twice_gets_no_swizzle() {
    let measured = |write| with(write, "t[x][y] / sizeof t");
    check(&[
        (measured("t[n++ + y][x]"), "takes the size"),
        (format!("#define NEXT n++\n{}", measured("t[NEXT + y][x]")), "takes the size"),
        (measured("t[(int)t[0][y] + y][x]"), "takes the size"),
    ]);
}

#[test]
fn no_layout_would_do() {
    let counter = "__shared__ unsigned total;\n  atomicMax(&total, in[x] > y);\n  out[x] = atomicExch(&total, x);";
    check(&[(kernel("k", "32", counter), "the lanes meet on one word")]);
}

#[test]
fn a_macro_without_parentheses_is_no_pitch() {
    let source =
        transpose("k", "__shared__ float s[1056];", "s[y * WIDTH + x]", "s[x * WIDTH + y]");
    let Some((fixed, said, _)) = fix(&format!("#define WIDTH 32 + 2\n{source}")) else { return };
    assert!(fixed.contains("s[swizzled(x * WIDTH + y)]"), "{said}{fixed}");
}
