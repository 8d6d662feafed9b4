//! For each pass, a kernel that gives it work in proportion to a size.

/// A pass, and statements for it. Each `#` stands for the number of the repetition, from 1.
pub(crate) const WORKLOADS: [(&str, &str); 15] = [
    ("variable-forwarding", "var v# = %t\nv# = v# + #\nstore out[%t + #], v#"),
    ("constant-folding", "store out[%t + # * 32], (# + 1) * 3"),
    ("algebraic-identities", "store out[%t * 1 + # + 1], %t % 64 ^ 0"),
    ("branch-collapsing", "'b#: block {\nif true { store out[%t + #], 1 }\nbreak 'b#\n}"),
    ("common-subexpressions", "store out[%t * 3 + #], %t * 3 + #"),
    ("load-forwarding", "store out[%t + #], %t\n%v# = load out[%t + #]\nstore copy[%t + #], %v#"),
    ("dead-stores", "store out[%t + #], 1\nstore out[%t + #], 2"),
    (
        "dead-assignments",
        "var v# = #\nif %t < 5 { v# = 1 } else { v# = %t }\nstore out[%t + #], v#",
    ),
    ("dead-code", "%v# = load out[%t + #]\n%w# = %v# * 3"),
    ("unused-bindings", "global unused#: u32[]"),
    ("shared-promotion", "%v# = load input[global_id.x + #]\nstore out[global_id.x + # * 64], %v#"),
    (
        "shared-layout",
        "store tile[%t][# % 32], %t\nbarrier\n%v# = load tile[# % 32][%t]\nstore out[%t + #], %v#",
    ),
    ("loop-invariant-motion", "for %i in 0..100 { store out[%t * 3 + # + %i], %i }"),
    ("loop-unrolling", "for %i in 0..4 { store out[%t + # + %i * 1000], %i }"),
    ("strength-reduction", "store out[%t + #], (%t + #) * 8"),
];

pub(crate) fn benchmark(pass: &str) -> String {
    format!("optimizer/{pass}")
}

pub(crate) fn kernel(statements: &str, size: usize) -> String {
    let body = (1..=size).map(|number| statements.replace('#', &number.to_string()) + "\n");
    format!(
        "kernel workload workgroup(32) {{
global input: u32[] read
global out: u32[]
global copy: u32[]
shared tile: u32[32][32]
%t = local_id.x
{}}}
",
        body.collect::<String>()
    )
}
