//! The quick fix for a race.

use serde_json::json;

use super::kernel;
use crate::compiled::{codes, published};
use crate::toolkit::Machine;

/// The text after the quick fix on the last race, and its title. Or else the hover there.
fn mend(source: &str) -> Option<Result<(String, String), String>> {
    let machine = Machine::with_toolkit(&[("k.cu", source)])?;
    let mut editor = machine.editor(json!({}));
    let uri = editor.open("k.cu");
    let found = published(&mut editor.client, &uri, |it| codes(it).contains(&"data-race"));
    let range =
        &found.as_array().unwrap().iter().rfind(|it| it["code"] == "data-race").unwrap()["range"];
    let params = json!({"range": range, "context": {"diagnostics": []}});
    let action = editor.ask("textDocument/codeAction", &uri, params)[0].clone();
    let Some([edit]) = action["edit"]["changes"][&uri].as_array().map(Vec::as_slice) else {
        let hover = editor.ask("textDocument/hover", &uri, json!({"position": range["start"]}));
        return Some(Err(hover["contents"]["value"].as_str().unwrap().into()));
    };
    let [line, column] =
        ["line", "character"].map(|it| edit["range"]["start"][it].as_u64().unwrap() as usize);
    let offset = source.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column;
    let text = [&source[..offset], edit["newText"].as_str().unwrap(), &source[offset..]].concat();
    Some(Ok((text, action["title"].as_str().unwrap().into())))
}

/// `fixed` has the line that the fix has to add, marked with a `+`.
#[track_caller]
fn check(fixed: &str, title: &str) {
    let source: String = fixed.split_inclusive('\n').filter(|it| !it.starts_with('+')).collect();
    let Some(outcome) = mend(&source) else { return };
    assert_eq!(outcome, Ok((fixed.replace("\n+", "\n"), title.into())));
}

#[test]
fn a_barrier_goes_above_the_guard_the_pragma_and_the_comment() {
    let body = "__shared__ float s[64];
  s[x] = in[x];
+  __syncthreads();
  // Only a few sum.
#pragma unroll 1
  for (int k = 0; k < 64; k++) {
    if (x < 4) out[x] += s[k];
  }";
    check(&kernel("k", "64", body), "Insert `__syncthreads()` before the load (races: 1 -> 0)");
}

#[test]
fn a_loop_that_refills_gets_one_at_its_end() {
    for count in ["n + 9", "2"] {
        let body = format!(
            "__shared__ float s[64];
  for (int k = 0; k < {count}; k++) {{
    s[x] = in[k * 64 + x];
    __syncthreads();
    out[k * 64 + x] = s[63 - x]; // reversed
+    __syncthreads();
  }}"
        );
        check(
            &kernel("k", "64", &body),
            "Insert `__syncthreads()` at the end of the loop (races: 1 -> 0)",
        );
    }
}

#[test]
fn two_calls_that_share_scratch_get_one_between_them() {
    let helper = "__device__ float reverse(float value) {
  __shared__ float s[64];
  s[threadIdx.x] = value;
  __syncthreads();
  return s[63 - threadIdx.x];
}\n";
    let body =
        "float a = reverse(in[x]);\n+  __syncthreads();\n  out[x] = a + reverse(in[64 + x]);";
    check(
        &format!("{helper}{}", kernel("k", "64", body)),
        "Insert `__syncthreads()` before the store (races: 1 -> 0)",
    );
}

#[test]
fn lanes_of_one_warp_need_only_their_own_barrier() {
    let body = "__shared__ float s[64];\n  s[x] = in[x];\n+  __syncwarp();\n  out[x] = s[x ^ 1];";
    check(&kernel("k", "64", body), "Insert `__syncwarp()` before the load (races: 1 -> 0)");
}

#[test]
fn none_is_put_where_some_threads_would_miss_it() {
    let guarded = "__shared__ float s[64];\n  if (x < 48) {\n    s[x] = in[x];\n    out[x] = s[47 - x];\n  }\n  out[64 + x] = 0;";
    let in_one = "__shared__ float s[64];\n  s[x] = in[x];\n  __syncthreads();\n  s[x] = s[63 - x];\n  __syncthreads();\n  out[x] = s[x];";
    let other = "__shared__ float s[64];\n  s[x] = in[x];\n#ifdef OTHER\n  if (x > n) return;\n#endif\n  out[x] = s[63 - x];";
    for (body, reason) in [
        (other, "the `#if` on line 5"),
        (guarded, "not every thread is sure to reach"),
        (in_one, "load into a variable"),
    ] {
        let Some(outcome) = mend(&kernel("k", "64", body)) else { return };
        assert!(outcome.as_ref().is_err_and(|it| it.contains(reason)), "{outcome:?}");
    }
}

#[test]
fn one_goes_under_a_loaded_condition_only_if_that_cannot_change() {
    for (qualifier, is_offered) in
        [("const int *__restrict__", true), ("const int *", false), ("volatile int *", false)]
    {
        let source = format!(
            "// warpsight: block=64\n__global__ void k(float *out, {qualifier} stop) {{
  __shared__ float s[64];\n  if (*stop) return;\n  s[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = s[63 - threadIdx.x];\n}}\n"
        );
        let Some(outcome) = mend(&source) else { return };
        assert_eq!(outcome.is_ok(), is_offered, "{outcome:?}");
    }
}
