//! Races in compiled code, on the command line and in an editor.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::annotated::{annotations, list};
use crate::compiled::{codes, published};
use crate::toolkit::Machine;

const SOURCE: &str = include_str!("compiled/races.cu");

fn line_of(code: &str) -> usize {
    SOURCE[..SOURCE.find(code).unwrap()].matches('\n').count() + 1
}

#[test]
fn cuda_has_the_races_that_its_comments_name() {
    let Some(machine) = Machine::with_toolkit(&[("races.cu", SOURCE)]) else { return };
    let file = &machine.check(&["races.cu"])[0];
    let with = |severity: &'static str| {
        list(&file["diagnostics"]).iter().filter(move |it| it["severity"] == severity)
    };
    let ends = |it: &'_ Value| [it, &it["other"]].map(|end| end["source"]["line"].as_u64());
    let raised = with("warning").flat_map(|it| {
        ends(it).into_iter().flatten().map(|line| (line, it["code"].as_str().unwrap()))
    });
    assert_eq!(BTreeSet::from_iter(raised), BTreeSet::from_iter(annotations(SOURCE)));

    let notes = with("info").filter(|it| it["code"] == "warp-synchronous");
    let (store, load) = (line_of("sums[threadIdx.x] = sums["), line_of("= sums[threadIdx.x + 16]"));
    assert_eq!(notes.map(ends).collect::<Vec<_>>(), [[Some(load as u64), Some(store as u64)]]);

    let buffers = list(&file["kernels"]).iter().flat_map(|it| list(&it["shared_buffers"]));
    for buffer in buffers {
        let expected = match buffer["buffer"].as_str().unwrap() {
            name if name.starts_with("free_") => "free",
            "scratch" | "far" | "sums" | "late" => "raced",
            "total" => continue,
            _ => "undecided",
        };
        assert_eq!(buffer["races"], expected, "{buffer}");
    }

    let helper = with("warning").next().unwrap();
    let calls = [helper, &helper["other"]].map(|it| &it["call_sites"][0]["line"]);
    assert_eq!(calls, [&json!(line_of("- mean, scratch")), &json!(line_of("float mean"))]);
    assert_eq!(
        (&helper["other"]["kind"], &helper["other"]["witness"]["addresses"]),
        (&json!("load"), &helper["witness"]["addresses"])
    );
}

#[test]
fn a_guessed_block_has_no_race() {
    let unlaunched = SOURCE.replace("// warpsight: block", "// block");
    let Some(machine) = Machine::with_toolkit(&[("races.cu", &unlaunched)]) else { return };
    let file = &machine.check(&["races.cu"])[0];
    assert!(list(&file["diagnostics"]).iter().all(|it| it["other"].is_null()));
    let buffers: Vec<_> =
        list(&file["kernels"]).iter().flat_map(|it| list(&it["shared_buffers"])).collect();
    assert!(!buffers.is_empty() && buffers.iter().all(|it| it["races"] == "undecided"));
}

#[test]
fn the_editor_leads_to_the_other_end_and_draws_the_threads() {
    let source = &SOURCE[SOURCE.find("__device__").unwrap()
        ..SOURCE.find("// warpsight: block=64\n__global__ void votes").unwrap()];
    let Some(machine) = Machine::with_toolkit(&[("k.cu", source)]) else { return };
    let mut editor = machine.editor(json!({}));
    let uri = editor.open("k.cu");
    let found = published(&mut editor.client, &uri, |it| codes(it) == ["data-race"]);
    let mut related = list(&found[0]["relatedInformation"]).iter();
    let other = related.find(|it| it["message"] == "the load that it races with").unwrap();
    let start = &other["location"]["range"]["start"];
    assert_eq!((&found[0]["range"]["start"]["line"], &start["line"]), (&json!(2), &json!(4)));

    let hover = editor.ask("textDocument/hover", &uri, json!({"position": start}));
    let hover = hover["contents"]["value"].as_str().unwrap();
    assert!(
        hover.contains("nothing orders the load at") && hover.contains(", in either order"),
        "{hover}"
    );
}

/// The messages of its races, and the verdict on its one buffer.
fn verdict(body: &str) -> Option<(Vec<String>, Value)> {
    let source = format!(
        "// warpsight: block=128\n__global__ void k(const float4 *in, float *out, int n) {{\n  int t = threadIdx.x;\n{body}\n}}\n"
    );
    let file = Machine::with_toolkit(&[("k.cu", &source)])?.check(&["k.cu"])[0].take();
    let races = list(&file["diagnostics"]).iter().filter(|it| it["code"] == "data-race");
    let messages = races.map(|it| it["message"].as_str().unwrap().to_owned()).collect();
    Some((messages, file["kernels"][0]["shared_buffers"][0]["races"].clone()))
}

#[test]
fn a_part_that_the_compiler_loads_for_nothing_is_in_no_race() {
    for (part, count) in [("z", 0), ("w", 1)] {
        let body = format!(
            "__shared__ float4 s[128];\ns[t] = in[t];\n__syncthreads();
            float sum = s[t ^ 64].x + s[t ^ 64].y + s[t ^ 64].w;\ns[t].{part} = sum;
            __syncthreads();\nout[t] = s[t ^ 1].{part};"
        );
        let Some((races, _)) = verdict(&body) else { return };
        assert_eq!(races.len(), count, "{races:?}");
    }
}

#[test]
fn scratch_that_only_the_first_thread_reads_can_be_raced() {
    let body = "__shared__ float s[4];\nauto sum = [&](float own) {
          if (t % 32 == 0) s[t / 32] = own;\n__syncthreads();
          if (t == 0) own += s[1] + s[2] + s[3];\nreturn own;\n};
        float first = sum(in[t].x);\nfloat second = sum(in[t].y);\nif (t == 0) out[0] = first + second;";
    let Some((races, _)) = verdict(body) else { return };
    assert_eq!(races.len(), 1, "{races:?}");
}

#[test]
fn a_race_round_an_unrolled_loop_is_told_as_such() {
    let body = "__shared__ float s[128];\nfor (int i = 0; i < 3; i++) {
        s[t] = in[i * 128 + t].x;\n__syncthreads();\nout[i * 128 + t] = s[127 - t];\n}";
    let Some((races, _)) = verdict(body) else { return };
    assert!(races.len() == 1 && races[0].contains("load in an earlier iteration"), "{races:?}");
}

#[test]
fn a_barrier_that_is_in_doubt_frees_no_buffer() {
    for barrier in [
        "if (t & 1) atomicAdd(out, 1);\n__syncwarp(__activemask());",
        "asm volatile(\"bar.sync %0;\" ::\"r\"(1 + t / 64) : \"memory\");",
    ] {
        let body =
            format!("__shared__ float s[128];\ns[t] = in[t].x;\n{barrier}\nout[t] = s[t ^ 1];");
        let Some(outcome) = verdict(&body) else { return };
        assert_eq!(outcome, (Vec::new(), json!("undecided")), "{barrier}");
    }
}

#[test]
fn a_loop_is_judged_alike_whether_or_not_it_is_unrolled() {
    for pragma in ["unroll", "unroll 1"] {
        // The host may keep `n` at 16 or less, and then the first is in no race.
        for (first, count) in [(16, 0), (0, 1)] {
            let body = format!(
                "__shared__ float s[160];\ns[{first} + t] = in[t].x;\nfloat sum = 0;\n#pragma {pragma}
                for (int j = 0; j < 32; j++) if (j < n) sum += __expf(s[j] * t);\nout[t] = sum;"
            );
            let Some((races, _)) = verdict(&body) else { return };
            assert_eq!(races.len(), count, "{body}");
        }
    }
}

#[test]
fn a_printf_orders_no_threads() {
    let body = r#"__shared__ float s[128];
        s[t] = in[t].x;
        if (in[t].y < 0) printf("%d is negative", t);
        out[t] = s[127 - t];"#;
    let Some((races, _)) = verdict(body) else { return };
    assert_eq!(races.len(), 1, "{races:?}");
    let string = r#"__shared__ char s[128]; s[t] = in[t].x; if (t == 0) printf("%s", s);"#;
    assert_eq!(verdict(string), Some((Vec::new(), json!("undecided"))));
}

#[test]
fn the_unrolled_loops_that_stage_a_row_and_read_it_race() {
    for length in ["n", "*(const int *)in"] {
        let body = format!(
            "__shared__ float s[4096];\nint length = {length};\nfloat sum = 0;
            for (int i = t; i < length; i += 128) s[i] = in[i].y;
            for (int i = 0; i < length; i++) sum += s[i] * t;\nout[t] = sum;"
        );
        let Some((races, _)) = verdict(&body) else { return };
        assert_eq!(races.len(), 1, "{races:?} in {body}");
    }
}

#[test]
fn a_grid_stride_loop_goes_round_unless_its_launch_may_rule_that_out() {
    let kernel = "__global__ void k(float *rows, int n) {\n__shared__ float s[128];
        for (int row = blockIdx.x; row < n; row += gridDim.x) {\ns[threadIdx.x] = rows[row * 128 + threadIdx.x];
        __syncthreads();\nrows[row * 128 + threadIdx.x] = s[127 - threadIdx.x];\n}\n}\n";
    for (source, count) in [
        (format!("// warpsight: block=128\n{kernel}"), 1),
        (format!("{kernel}void run(float *rows, int n) {{ k<<<2048, 128>>>(rows, n); }}"), 1),
        (format!("{kernel}void run(float *rows, int n) {{ k<<<n, 128>>>(rows, n); }}"), 0),
    ] {
        let Some(machine) = Machine::with_toolkit(&[("k.cu", &source)]) else { return };
        let file = &machine.check(&["k.cu"])[0];
        let races = list(&file["diagnostics"]).iter().filter(|it| it["code"] == "data-race");
        assert_eq!(races.count(), count, "{source}");
    }
}

#[test]
fn a_test_of_loaded_data_hides_no_race() {
    let argmax = "__shared__ float s[128];\ns[t] = in[t].x;\n__syncthreads();
        for (int d = 64; d > 0; d /= 2) {\nif (t < d && s[t + d] > s[t]) s[t] = s[t + d];\nBARRIER\n}
        if (t == 0) *out = s[0];";
    let row =
        "__shared__ float s[128];\nconst int *ends = (const int *)in + blockIdx.x;\nfloat sum = 0;
        for (int base = ends[0], end = ends[1]; base < end; base += 128) {
        if (base + t < end) s[t] = in[base + t].y;\n__syncthreads();
        for (int j = 0; j < min(128, end - base); j++) sum += s[j] * t;\nBARRIER\n}\nout[t] = sum;";
    let queue = "__shared__ int task;\nwhile (true) {\nif (t == 0) task = atomicAdd((int *)out, 1);
        __syncthreads();\nint own = task;\nBARRIER\nif (own >= n) break;\nout[own * 128 + t] = 1;\n}";
    for body in [argmax, row, queue] {
        for (barrier, is_raced) in [("", true), ("__syncthreads();", false)] {
            let Some((races, _)) = verdict(&body.replace("BARRIER", barrier)) else { return };
            assert_eq!(!races.is_empty(), is_raced, "{races:?} with {barrier:?} in {body}");
        }
    }
}

#[test]
fn the_last_iteration_of_an_open_loop_meets_what_follows() {
    for range in
        ["int i = 0; i < n; i++", "int i = 1; i < n; i *= 2", "int i = 0; i < int(in->x); i++"]
    {
        let body = format!(
            "__shared__ float s[128];\nfloat own = in[t].x;\nfor ({range}) {{\n__syncthreads();
            s[t] = own += i;\n}}\nout[t] = s[127 - t];"
        );
        let Some((races, _)) = verdict(&body) else { return };
        assert_eq!(races.len(), 1, "{races:?} in {body}");
    }
}

#[test]
fn an_argument_is_not_taken_past_what_its_host_is_likely_to_allow() {
    for body in [
        // `n` is at most a row.
        "__shared__ float s[4][64];\nfor (int k = t % 32; k < n; k += 32) s[t / 32][k] = in[t / 32 * n + k].x;",
        "__shared__ float s[4][32];\nfor (int k = t % 32; k < n; k += 32) s[t / 32][k] = in[t / 32 * n + k].x;",
        "__shared__ float s[24][32];\nfor (int j = t / 16; j < 8 + 2 * n; j += 8)
        for (int i = t % 16; i < 16 + 2 * n; i += 16) s[j][i] = in[j * 4096 + i].x;",
        // It fills the last block.
        "__shared__ float s[1][130];\ns[0][t + 1] = in[t].x;\nif (blockIdx.x * 128 + t == n - 1) s[0][t + 2] = 0;",
        // It is a power of two, and at most a warp.
        "__shared__ float s[1][128];\ns[0][t] = in[t].x;\n__syncthreads();
        for (int k = n / 2; k > 0; k >>= 1) { if (t < k) s[0][t] += s[0][t + k]; __syncwarp(); } if (!t) out[999] = s[0][0];",
        "__shared__ float s[1][128];\ns[0][t] = in[t].x;\n__syncwarp();
        for (int k = n / 2; k > 0; k /= 2) {\nif ((t & (n - 1)) < k) s[0][t] += s[0][t + k];\n__syncwarp();\n}",
    ] {
        let Some((races, _)) = verdict(&format!("{body}\n__syncthreads();\nout[t] = s[0][t % 32];")) else { return };
        assert_eq!(races, [""; 0], "{body}");
    }
}

#[test]
fn the_value_taken_for_a_loaded_float_is_told_as_a_float() {
    let source = "// warpsight: block=64\n__global__ void k(const float *scale, float *out) {
        __shared__ float s[64];\nif (*scale <= 1.5f) return;
        s[threadIdx.x] = out[threadIdx.x];\nout[threadIdx.x] = s[63 - threadIdx.x];\n}\n";
    let Some(machine) = Machine::with_toolkit(&[("k.cu", source)]) else { return };
    let file = &machine.check(&["k.cu"])[0];
    let race = list(&file["diagnostics"]).iter().find(|it| it["code"] == "data-race").unwrap();
    let mut notes = list(&race["notes"]).iter().map(|it| &it["message"]);
    assert!(notes.any(|it| it == "in that launch, this load gives 2.0"), "{race}");
}
