//! The instructions that join lanes, and barriers.

use warpsight_analysis::Code;

use crate::{audited, lower, module, results, warnings};

#[track_caller]
fn check(body: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(results("", body), Vec::from_iter((0..32).map(expected)), "{body}");
}

#[test]
fn shuffles_keep_within_their_segments() {
    for width in [32, 8] {
        let segments = (32 - width) << 8;
        let shuffle = |mode: &str, amount: u32, clamp: u32| {
            format!(
                "shfl.sync.{mode}.b32 %r0|%p1, %t, {amount}, {}, -1; @!%p1 add.u32 %r0, %r0, 100;",
                segments | clamp
            )
        };
        check(&shuffle("up", 3, 0), |lane| if lane % width >= 3 { lane - 3 } else { lane + 100 });
        check(&shuffle("down", 3, 31), |lane| {
            if lane % width + 3 < width { lane + 3 } else { lane + 100 }
        });
        check(&shuffle("idx", 11, 31), |lane| lane / width * width + 11 % width);
        // An earlier segment may be read, but not a later one.
        check(&shuffle("bfly", 9, 31), |lane| {
            if (lane ^ 9) / width <= lane / width { lane ^ 9 } else { lane + 100 }
        });
    }
    check("shfl.down.b32 %r0, %t, 1, 31;", |lane| (lane + 1).min(31));
}

#[test]
fn votes_count_their_members() {
    let vote = |mode: &str| {
        format!(
            "setp.lt.u32 %p1, %t, 12; and.b32 %r1, %t, 24; shl.b32 %r1, 255, %r1;
            vote.sync.{mode}.pred %p2, %p1, %r1; selp.u32 %r0, 1, 0, %p2;"
        )
    };
    check(&vote("all"), |lane| (lane < 8).into());
    check(&vote("any"), |lane| (lane < 16).into());
    check(&vote("uni"), |lane| (lane / 8 != 1).into());
    check("setp.lt.u32 %p1, %t, 12; vote.sync.ballot.b32 %r0, !%p1, -1;", |_| !0xfff);
    check("setp.lt.u32 %p1, %t, 12; mov.b32 %r0, 1; @%p1 activemask.b32 %r0;", |lane| {
        if lane < 12 { 0xfff } else { 1 }
    });
    check("elect.sync _|%p1, -1; selp.u32 %r0, 1, 0, %p1;", |lane| (lane == 0).into());
    check("sub.s32 %r1, %t, 5; redux.sync.min.s32 %r0, %r1, -1;", |_| -5i32 as u32);
}

#[test]
fn lane_masks() {
    check("mov.u32 %r0, %lanemask_eq;", |lane| 1 << lane);
    check("mov.u32 %r0, %lanemask_lt;", |lane| (1 << lane) - 1);
    check("mov.u32 %r0, %lanemask_le;", |lane| u32::MAX >> (31 - lane));
    check("mov.u32 %r0, %lanemask_ge;", |lane| u32::MAX << lane);
    check("mov.u32 %r0, %lanemask_gt;", |lane| u32::MAX << lane << 1);
}

#[test]
fn only_a_barrier_that_running_threads_pass_by_is_divergent() {
    let found = |body: &str| {
        let body = format!(
            "setp.lt.u32 %p1, %t, 48; {}",
            body.replace("WORK", "st.global.u32 [%out], 1;")
        );
        warnings(&audited(&lower(&module("", &body), 128).kernel.descriptor))
    };
    assert_eq!(found("@%p1 bar.sync 0; WORK"), [Code::DivergentBarrier]);
    assert_eq!(
        found("setp.eq.u32 %p2, %ctaid.x, 9; @%p2 ret; @%p1 barrier.sync 0; WORK"),
        [Code::DivergentBarrier]
    );
    assert_eq!(found("@%p1 bar.red.or.pred %p2, 0, %p1; WORK"), [Code::DivergentBarrier]);
    for other in ["membar.gl;", "bar.warp.sync -1;", "st.volatile.u32 [%out], 1;"] {
        let body = format!("@%p1 bra A; {other} bra B; A: bar.sync 0; B: WORK");
        assert_eq!(found(&body), [Code::DivergentBarrier], "{other}");
    }
    for after in ["B: WORK", "B:"] {
        let body = format!("@%p1 bra A; bar.sync 0; WORK bra B; A: bar.sync 0; WORK {after}");
        assert_eq!(found(&body), [Code::DivergentBarrier; 2], "aligned, on each side");
    }
    for legal in [
        "@%p1 membar.cta; @%p1 fence.acq_rel.gpu; WORK",
        "@%p1 ret; bar.red.popc.u32 %r1, 0, %p1; WORK",
        "@%p1 bra A; bar.sync 0, 128; bra B; A: bar.sync 0; B: WORK",
        "@%p1 ret; bar.sync 0; WORK",
        "@%p1 bra A; WORK exit; A: bar.sync 0; WORK",
        "mov.u32 %r1, %t; A: bar.sync 0; WORK add.u32 %r1, %r1, 50; setp.lt.u32 %p2, %r1, 128; @%p2 bra A;",
        "@%p1 bra A; barrier.sync 0; bra B; A: barrier.sync 0; B: WORK",
        "@%p1 bar.warp.sync 0xffff; WORK",
        "setp.lt.u32 %p2, %t, 64; @%p2 bar.sync 1, 64; WORK",
        "setp.lt.u32 %p2, %t, 64; @%p2 bar.arrive 1, 128; @!%p2 bar.sync 1, 128; WORK",
    ] {
        assert_eq!(found(legal), [], "{legal}");
    }
}
