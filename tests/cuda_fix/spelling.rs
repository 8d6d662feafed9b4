//! The edit is the one that a person would make, and no more.

use super::{fix, kernel, transpose};

/// The fix makes just these replacements, and leaves no conflict.
#[track_caller]
fn check(source: &str, title: &str, replacements: &[(&str, &str)]) {
    let Some((fixed, said, left)) = fix(source) else { return };
    let expected = replacements.iter().fold(source.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    assert_eq!(fixed, expected, "{said}");
    assert_eq!((said.as_str(), left), (format!("k.cu: {title}\n").as_str(), 0));
}

fn function(name: &str, parameters: &str, body: &str) -> String {
    format!(
        "// Where an element is kept in shared memory, so that a warp's lanes use different banks.
static __device__ __forceinline__ unsigned {name}({parameters}) {{\n  return {body};\n}}\n\n"
    )
}

#[test]
fn an_extent_grows_and_its_constant_stays() {
    let declaration = "__shared__ float tile[TILE][TILE]; // a square";
    let source = transpose("k", declaration, "tile[y][x]", "tile[x][y] * sizeof(tile[0][0])");
    check(
        &format!("#define TILE 32\n{source}"),
        "Pad rows of `tile` to 33 (32-way -> conflict-free, +128 B)",
        &[("[TILE][TILE]", "[TILE][TILE + 1]")],
    );
}

#[test]
fn a_row_of_33_halves_becomes_whole_words() {
    let source = transpose("k", "__shared__ __half tile[32][32 + 1];", "tile[y][x]", "tile[x][y]");
    check(
        &format!("#include <cuda_fp16.h>\n{source}"),
        "Pad rows of `tile` to 34 (2-way -> conflict-free, +64 B)",
        &[("32 + 1", "32 + 2")],
    );
}

#[test]
fn a_pitch_changes_in_the_declaration_and_in_each_subscript() {
    check(
        &transpose("k", "__shared__ float s[1024];", "s[(y << 5) + x]", "s[y + 32 * x] + s[3]"),
        "Pad rows of `s` to 33 (32-way -> conflict-free, +128 B)",
        &[("1024", "1056"), ("y << 5", "y * 33"), ("32 * x", "33 * x")],
    );
}

#[test]
fn a_pad_in_dynamic_memory_grows_the_launch() {
    let source = transpose("k", "extern __shared__ float s[];", "s[y * 32 + x]", "s[x * 32 + y]");
    check(
        &source.replace(">>>", ", 32 * 32 * sizeof(float)>>>"),
        "Pad rows of `s` to 33 (32-way -> conflict-free, +128 B)",
        &[("s[y * 32", "s[y * 33"), ("s[x * 32", "s[x * 33"), ("32 * sizeof", "33 * sizeof")],
    );
}

#[test]
fn a_launch_grows_by_the_pitch_s_own_name() {
    let source = transpose("k", "extern __shared__ float s[];", "s[y * W + x]", "s[x * W + y]");
    check(
        &format!("#define W 32\n{}", source.replace(">>>", ", 4096>>>")),
        "Pad rows of `s` to 33 (32-way -> conflict-free, +128 B)",
        &[("* W", "* (W + 1)"), ("4096", "4096 * (W + 1) / W")],
    );
}

#[test]
fn a_swizzle_rounds_a_size_up_that_may_change() {
    let declaration = "extern __shared__ char bytes[];\n  float *s = (float *)bytes;";
    let source = transpose("k", declaration, "s[y * blockDim.x + x]", "s[x * blockDim.x + y]");
    let defined = function("swizzled", "unsigned index", "index ^ ((index >> 5) & 31)");
    for size in ["4096", "p[0]"] {
        check(
            &source
                .replace(">>>", ", size>>>")
                .replace("{ k<<<", &format!("{{ int size = {size}; k<<<")),
            "Swizzle `s` (32-way -> conflict-free, +0 B)",
            &[
                ("__global__", &format!("{defined}__global__")),
                ("s[y * blockDim.x + x]", "s[swizzled(y * blockDim.x + x)]"),
                ("s[x * blockDim.x + y]", "s[swizzled(x * blockDim.x + y)]"),
                (", size>>>", ", (size + 127) / 128 * 128>>>"),
            ],
        );
    }
}

#[test]
fn a_pad_keeps_the_next_array_aligned() {
    let body = "__shared__ float t[30][32], bias[128];
  if (y < 30) t[y][x] = in[y * 32 + x];
  if (y == 0) ((float4 *)bias)[x] = ((const float4 *)in)[x];
  __syncthreads();
  if (x < 30) out[y * 32 + x] = t[x][y] + bias[y * 4];";
    let Some((fixed, said, left)) = fix(&kernel("k", "dim3(32, 32)", body)) else { return };
    assert!(fixed.contains("t[30][32]") && said.contains("Swizzle `t`") && left == 0, "{said}");
    let aligned = body.replace(", bias", ";\n  __shared__ __align__(16) float bias");
    let (fixed, said, _) = fix(&kernel("k", "dim3(32, 32)", &aligned)).unwrap();
    assert!(fixed.contains("t[30][33]"), "{said}");
}

#[test]
fn the_transposed_tile_of_a_product_is_padded() {
    let body = "__shared__ float a[8 * 128];
  const int row = threadIdx.x / 2, half = threadIdx.x % 2;
  float4 four = ((const float4 *)in)[x];
  a[(half * 4 + 0) * 128 + row] = four.x, a[(half * 4 + 1) * 128 + row] = four.y;
  a[(half * 4 + 2) * 128 + row] = four.z, a[(half * 4 + 3) * 128 + row] = four.w;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 8; k++)
    for (int i = 0; i < 8; i++) sum += a[k * 128 + threadIdx.x / 16 * 8 + i] * in[k * 8 + i];
  out[x] = sum;";
    check(
        &kernel("k", "256", body),
        "Pad rows of `a` to 132 (2-way -> conflict-free, +128 B)",
        &[("* 128", "* 132")],
    );
}

#[test]
fn dynamic_memory_iswizzledd_if_a_launch_may_be_out_of_sight() {
    let source = transpose("k", "extern __shared__ float s[];", "s[y * 32 + x]", "s[x * 32 + y]");
    let source = source.replace(">>>", ", 4096>>>")
        + "void prepare() { cudaFuncSetCacheConfig(k, cudaFuncCachePreferShared); }\n";
    let defined = function("swizzled", "unsigned index", "index ^ ((index >> 5) & 31)");
    check(
        &format!("#include <cstdio>\n\n// Flips.\n{source}"),
        "Swizzle `s` (32-way -> conflict-free, +0 B)",
        &[
            ("// Flips.", &format!("{defined}// Flips.")),
            ("s[y * 32 + x]", "s[swizzled(y * 32 + x)]"),
            ("s[x * 32 + y]", "s[swizzled(x * 32 + y)]"),
        ],
    );
}

#[test]
fn an_array_that_is_measured_iswizzledd_and_keeps_its_size() {
    let declaration = "__shared__ float t[SIDE][SIDE]; // a square";
    let source = transpose("k", declaration, "t[y][x]", "t[x][y] / sizeof t");
    let defined =
        function("swizzled_column", "unsigned row, unsigned column", "column ^ (row & 31)");
    let assertion = "static_assert(SIDE % 32 == 0, \"swizzled_column() reorders whole runs\");";
    check(
        &format!("constexpr int SIDE = 32;\nnamespace inner {{\n{source}}}\n"),
        "Swizzle `t` (32-way -> conflict-free, +0 B)",
        &[
            ("__global__", &format!("{defined}__global__")),
            ("// a square", &format!("// a square\n  {assertion}")),
            ("t[y][x]", "t[y][swizzled_column(y, x)]"),
            ("t[x][y]", "t[x][swizzled_column(x, y)]"),
        ],
    );
}

#[test]
fn wide_accesses_stay_aligned_through_pointers_and_macros() {
    let body = "__shared__ __align__(16) float t[32][32];
  float *row = t[x];
  FOUR(t[x][4 * y]) = ((const float4 *)in)[y * 32 + x];
  __syncthreads();
  ((float4 *)out)[y * 32 + x] = ((float4 *)row)[7 - y];";
    check(
        &format!("#define FOUR(p) (*(float4 *)&(p))\n{}", kernel("k", "dim3(32, 8)", body)),
        "Pad rows of `t` to 36 (8-way -> conflict-free, +512 B)",
        &[("t[32][32]", "t[32][36]")],
    );
}

#[test]
fn ldmatrix_and_cp_async_stay_aligned() {
    let body = r#"__shared__ __align__(16) short t[32][64];
  __pipeline_memcpy_async(&t[y * 4 + x / 8][x % 8 * 8], in + (y * 32 + x) * 4, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  unsigned a, b, c, d, address = __cvta_generic_to_shared(&t[x][y * 8]);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(address));
  out[y * 32 + x] = a ^ b ^ c ^ d;"#;
    check(
        &format!("#include <cuda_pipeline.h>\n{}", kernel("k", "dim3(32, 8)", body)),
        "Pad rows of `t` to 72 (8-way -> conflict-free, +512 B)",
        &[("t[32][64]", "t[32][72]")],
    );
}

const ROW_SUMS: &str = "template <int W> __global__ void sums(float *out, const float *in) {
  __shared__ float rows[32][W];
  for (int k = 0; k < W; k++) rows[threadIdx.x][k] = in[k * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = rows[31 - threadIdx.x][blockIdx.x % W];
}
";

#[test]
fn a_template_gets_a_pad_that_harms_no_instance() {
    let launches = "void run(float *p) { sums<32><<<64, 32>>>(p, p); sums<31><<<64, 32>>>(p, p); }";
    let source = ROW_SUMS.replace("  for", "#pragma unroll 1\n  for") + launches;
    check(
        &source,
        "Pad rows of `rows` to an odd length (32-way -> conflict-free, +128 B)",
        &[("[32][W]", "[32][W | 1]")],
    );
}

#[test]
fn transposes_of_uneven_widths_are_eased() {
    for (width, height, outcome) in [(20, 20, "3-way"), (24, 24, "6-way"), (48, 8, "16-way")] {
        let body = format!(
            "__shared__ float t[{width}][{width}];
  for (int j = y; j < {width}; j += {height}) t[j][x] = in[j * {width} + x];
  __syncthreads();
  for (int j = y; j < {width}; j += {height}) out[j * {width} + x] = t[x][j];"
        );
        let Some((_, said, _)) = fix(&kernel("k", &format!("dim3({width}, {height})"), &body))
        else {
            return;
        };
        assert!(
            said.starts_with(&format!("k.cu: Swizzle `t` ({outcome} -> 2-way, +0 B)\n")),
            "{said}"
        );
    }
}

#[test]
fn pads_that_fit_one_by_one_are_not_piled_past_the_limit() {
    // There are 256 bytes to spare, and each pad takes 256.
    let body = "__shared__ float a[64][32], b[64][32], rest[8128];
  a[y][x] = b[y][x] = rest[y * 32 + x + n] = in[y * 32 + x];
  __syncthreads();
  out[y * 32 + x] = a[x][y] + b[x][y] + rest[x];";
    let Some((fixed, said, left)) = fix(&kernel("k", "dim3(32, 32)", body)) else { return };
    assert!(
        fixed.contains("a[64][33], b[64][32]") && fixed.contains("b[x][swizzled_column(x, y)]"),
        "{said}"
    );
    assert_eq!(left, 0);
}

#[test]
fn arrays_with_one_swizzle_share_its_function() {
    let declaration = "__shared__ float t[32][32];";
    let [first, second] =
        ["a", "b"].map(|it| transpose(it, declaration, "t[y][x]", "t[x][y] / sizeof t"));
    for (source, definitions) in
        [(format!("{first}{second}"), 1), (format!("#ifndef OTHER\n{first}#endif\n{second}"), 2)]
    {
        let Some((fixed, said, left)) = fix(&source) else { return };
        assert_eq!(
            (fixed.matches("return column").count(), left),
            (definitions, 0),
            "{said}{fixed}"
        );
    }
}

#[test]
fn a_column_may_be_bounded_in_any_usual_way() {
    let body = "__shared__ float t[32][32];
  for (int i = x; i < n + 1024; i += blockDim.x) t[i / 32 % 32][i & 31] = in[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < min(32, 40 + n - (int)blockIdx.x * 32); k++) sum += t[x][k] * in[k];
  for (int k = 0; k < 32 && k < n; k++) sum += t[x][k];
  for (int k = 1; k < 32; k *= 2) sum += t[x][k ^ 3];
  if (n >= 0 && n < 32) sum += t[x][n];
  out[x] = sum + t[(int)in[0]][(unsigned)in[x] % 24];";
    check(
        &kernel("k", "32", body),
        "Pad rows of `t` to 33 (32-way -> conflict-free, +128 B)",
        &[("t[32][32]", "t[32][33]")],
    );
}
