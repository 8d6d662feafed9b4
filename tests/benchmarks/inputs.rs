//! The texts that are measured.

/// A kernel of about 200 ops: a tiled product with a guard, two loops and six accesses. It has no
/// findings. `extra` more statements, each with a store, make it longer.
pub(crate) fn kernel(name: usize, extra: usize) -> String {
    let polynomial: String = (1..=36)
        .map(|term| format!("  %p{term} = %p{} * sum + {term}.5 - f32(%x)\n", term - 1))
        .collect();
    let stores: String = (0..extra)
        .map(|at| format!("  store c[(%row + {}) * n + %column], %p36\n", 1024 * (at + 1)))
        .collect();
    format!(
        "kernel k{name} workgroup(32, 8) grid(8, 32) {{
  param n: u32 = 256
  global a: f32[] read
  global b: f32[] read
  global c: f32[] write
  shared left: f32[8][32]
  shared right: f32[8][32]
  %x = local_id.x
  %y = local_id.y
  %row = group_id.y * 8 + %y
  %column = group_id.x * 32 + %x
  var sum = 0.0
  for %k in 0..n step 32 {{
    %a = load a[%row * n + %k + %x]
    %b = load b[(%k + %y) * n + %column]
    store left[%y][%x], %a * 2.0
    store right[%y][%x], %b * 2.0
    barrier
    for %i in 0..8 {{
      %l = load left[%y][%i]
      %r = load right[%i][%x]
      sum = max(%l * %r, sum)
    }}
    barrier
  }}
  %p0 = sum * 1.0
{polynomial}{stores}  if %column < n {{
    store c[%row * n + %column], %p36
  }}
}}
"
    )
}

/// The same kernel, for any grid and any `n`.
pub(crate) fn undeclared() -> String {
    kernel(0, 0).replace(" grid(8, 32)", "").replace("n: u32 = 256", "n: u32")
}

pub(crate) fn kernels(count: usize) -> String {
    (0..count).map(|name| kernel(name, 0)).collect()
}

/// A module with `count` copies of the transpose's entry.
pub(crate) fn module(count: usize) -> String {
    let text = include_str!("../compiled/transpose.ptx");
    let (start, end) = (text.find(".visible").unwrap(), text.find("\t.file").unwrap());
    let entry = |copy| text[start..end].replace("9transpose", &format!("9k{copy:08}"));
    let entries: String = (0..count).map(entry).collect();
    [&text[..start], &entries, &text[end..]].concat()
}
