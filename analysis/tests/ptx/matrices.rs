//! Published measurements of `ldmatrix` on an sm_89. docs/sources.md lists the sources: the R cases
//! are counters from PR, and the L cases are derived from the totals in LC.

use warpsight_analysis::Certainty;

use crate::{audited, lower, module};

/// A case, the form, each lane's address, and the wavefronts.
type Measurement = (&'static str, &'static str, fn(u32) -> u32, u32);

const MEASUREMENTS: [Measurement; 17] = [
    ("R339", "x1", |i| 16 * i, 1),
    ("R344", "x1", |i| 128 * i, 8),
    ("R349", "x2", |i| 16 * i, 2),
    ("R356", "x2", |i| 16 * (i % 8), 2),
    ("R442", "x2", |i| 16 * (i / 8), 2),
    ("R362", "x4", |i| 16 * i, 4),
    ("R371", "x4", |i| 16 * (i % 16), 4),
    ("R379", "x4", |i| 32 * i, 8),
    ("R388", "x4", |i| 16 * (i % 8), 4),
    ("R397", "x4", |i| 16 * (i % 4), 4),
    ("R406", "x4", |i| 16 * (i / 8), 4),
    ("R413", "x4", |_| 0, 4),
    ("R424", "x4", |i| 16 * (i ^ (i / 8)), 4),
    ("R433", "x4", |i| 32 * (i % 8), 8),
    ("L1", "x4", |i| 32 * (i % 16) + 16 * (i / 16), 8),
    ("L2", "x4", |i| 32 * (i % 16) + 16 * (((i / 16) ^ (i % 16 / 4)) % 2), 4),
    ("L3", "x2.trans", |i| 16 * i, 2),
];

#[test]
fn wavefronts_are_those_measured() {
    for (case, form, address, wavefronts) in MEASUREMENTS {
        let matrices: u32 = form[1..2].parse().unwrap();
        let registers = ["%r2", "%r3", "%r4", "%r5"][..matrices as usize].join(", ");
        let choose =
            |lane| format!("setp.eq.u32 %p1, %t, {lane}; @%p1 mov.u32 %r1, m+{};", address(lane));
        let choices: String = (0..32).map(choose).collect();
        let body = format!(
            "{choices} ldmatrix.sync.aligned.m8n8.{form}.shared.b16 {{{registers}}}, [%r1];"
        );
        let audit =
            audited(&lower(&module(".shared .align 16 .b8 m[1024];", &body), 32).kernel.descriptor);
        let figures = audit.accesses[0].figures.as_ref().unwrap();
        assert_eq!(audit.accesses[0].certainty, Certainty::Exact, "{case}");
        assert_eq!((figures.largest, figures.worst.ideal), (wavefronts, matrices), "{case}");
    }
}
