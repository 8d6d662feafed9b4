//! Fixes in CUDA source, with the real compiler.

mod barriers;
mod declined;
mod editor;
mod files;
mod random;
mod spelling;

use crate::toolkit::Machine;

/// A kernel around `body`, launched in `block`.
fn kernel(name: &str, block: &str, body: &str) -> String {
    format!(
        "__global__ void {name}(float *out, const float *in, int n) {{
  int x = threadIdx.x, y = threadIdx.y;
  {body}
}}
void run_{name}(float *p) {{ {name}<<<1, {block}>>>(p, p, 0); }}
"
    )
}

/// Writes by rows and reads by columns, in a block of 32 by 32.
fn transpose(name: &str, declaration: &str, write: &str, read: &str) -> String {
    let body = format!(
        "{declaration}\n  {write} = in[y * 32 + x];\n  __syncthreads();\n  out[y * 32 + x] = {read};"
    );
    kernel(name, "dim3(32, 32)", &body)
}

fn read(machine: &Machine, name: &str) -> String {
    std::fs::read_to_string(machine.project.path().join(name)).unwrap()
}

fn conflicts(machine: &Machine, name: &str) -> usize {
    let run = machine.run(&["check", "--format", "concise", name]);
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
    run.stdout.matches("[bank-conflict]").count()
}

/// The text after `warpsight fix`, what that said, and how many conflicts are left.
fn fix(source: &str) -> Option<(String, String, usize)> {
    let machine = Machine::with_toolkit(&[("k.cu", source)])?;
    let run = machine.run(&["fix", "k.cu"]);
    assert_eq!((run.code, run.stdout.as_str()), (0, ""), "{}", run.stderr);
    Some((read(&machine, "k.cu"), run.stderr, conflicts(&machine, "k.cu")))
}
