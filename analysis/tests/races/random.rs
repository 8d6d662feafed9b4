//! Holds the races that are reported against those of the reference interpreter.

use std::collections::BTreeSet;

use warpsight_analysis::reference::{self, Buffer, Launch, Memory};
use warpsight_analysis::{Anchor, Code, KernelAudit, RaceEnd, RaceVerdict, Target, audit};
use warpsight_syntax::descriptor::{KernelDescriptor, OpId};

use crate::support::generator::{self, Options};
use crate::support::{parse, seeds};

fn seen(
    kernel: &KernelDescriptor,
    n: Option<u64>,
    step_limit: u64,
) -> Result<BTreeSet<reference::Race>, reference::Fault> {
    // The first byte must not be 0, which is also the value that kernels store most.
    let noise = |slot, offset| generator::scramble(u64::from(slot + 1) << 40 ^ offset) as u8;
    let parameters = n.into_iter().map(|it| ("n".into(), it)).collect();
    let launch = Launch { parameters, step_limit, ..Launch::default() };
    reference::races(kernel, &launch, &mut Memory::filled(kernel, 1 << 31, noise))
}

fn lines(text: &str, ops: [OpId; 2]) -> [&str; 2] {
    ops.map(|op| &text[parse(text).source_map.ops[op].range()])
}

/// Both threads of the witness race at those ops, in that block and on that element.
fn require_witness(text: &str, race: &warpsight_analysis::Race, seen: &BTreeSet<reference::Race>) {
    let end = |it: &RaceEnd| (it.op, it.witness.warp * 32 + u32::from(it.witness.lanes[0]));
    let mut ends = [&race.first, &race.second].map(end);
    ends.sort();
    let is_seen = seen.iter().any(|it| {
        (it.group, it.ends, it.binding) == (race.first.witness.group, ends, race.binding)
            && (race.byte..race.byte + 16).contains(&it.offset)
    });
    assert!(is_seen, "false: {:?} {race:?} in\n{text}", lines(text, ends.map(|it| it.0)));
}

fn require_free_is_true(text: &str, audit: &KernelAudit, seen: &BTreeSet<reference::Race>) {
    for race in seen {
        let is_free = audit.race_verdict(race.binding) == RaceVerdict::Free;
        assert!(
            !is_free,
            "not free: {:?} {race:?} in\n{text}",
            lines(text, race.ends.map(|it| it.0))
        );
    }
}

#[test]
fn reports_the_races_that_happen_and_no_others() {
    let (mut raced, mut free) = (0, 0);
    for seed in seeds(400) {
        let text = &format!("{}// seed {seed}", generator::racing(seed));
        let kernel = parse(text).descriptor;
        let (audit, seen) =
            (audit(&kernel, Target::default()), seen(&kernel, None, u64::MAX).expect(text));
        let races: Vec<_> = audit.findings.iter().filter_map(|it| it.race()).collect();
        races.iter().for_each(|race| require_witness(text, race, &seen));
        require_free_is_true(text, &audit, &seen);

        let pairs: BTreeSet<_> = seen
            .iter()
            .map(|it| (it.ends.map(|it| it.0), it.ends[0].1 / 32 != it.ends[1].1 / 32))
            .collect();
        for ([a, b], is_across_warps) in pairs {
            let is_reported = races.iter().any(|it| {
                [[a, b], [b, a]].contains(&[it.first.op, it.second.op])
                    && !(is_across_warps && it.is_within_warp)
            });
            let is_same_address = |it: &warpsight_analysis::Finding| {
                (it.code, it.anchor) == (Code::SameAddressStore, Anchor::Op(a))
            };
            let is_told = is_reported || a == b && audit.findings.iter().any(is_same_address);
            assert!(is_told, "missed: {:?} in\n{text}", lines(text, [a, b]));
        }
        for buffer in kernel.bindings.indices().skip(1) {
            raced += u64::from(audit.race_verdict(buffer) == RaceVerdict::Raced);
            free += u64::from(audit.race_verdict(buffer) == RaceVerdict::Free);
        }
    }
    // Of two buffers in each kernel.
    let kernels = seeds(400).count() as u64;
    assert!(
        raced > kernels / 2 && free > kernels / 2 && raced + free > kernels * 19 / 10,
        "{raced} raced, {free} free"
    );
}

#[test]
fn what_is_said_of_an_open_argument_holds_for_its_values() {
    let mut replayed = 0;
    for seed in seeds(100) {
        let text = &format!("{}// seed {seed}", generator::racing(seed).replace("u32 = 3", "u32"));
        let kernel = parse(text).descriptor;
        let audit = audit(&kernel, Target::default());
        let run = |n| seen(&kernel, Some(n), 10_000).ok();
        let mut runs: Vec<_> = [0, 1, 2, 3, 6].into_iter().filter_map(run).collect();
        runs.iter().for_each(|seen| require_free_is_true(text, &audit, seen));
        // The value that was taken is too large to run, and the race must not need it.
        for race in audit.findings.iter().filter_map(|it| it.race()) {
            let ops = [race.first.op.min(race.second.op), race.first.op.max(race.second.op)];
            let happens = |seen: &BTreeSet<reference::Race>| {
                seen.iter().any(|it| it.ends.map(|it| it.0) == ops)
            };
            for n in [17, 130] {
                runs.extend((!runs.iter().any(happens)).then(|| run(n)).flatten());
            }
            assert!(runs.iter().any(happens), "false: {:?} {race:?} in\n{text}", lines(text, ops));
            replayed += u64::from(!race.arguments.is_empty());
        }
    }
    assert!(replayed > 20, "{replayed}");
}

#[test]
fn a_race_behind_a_test_of_data_happens_with_some_input() {
    const LOADS: &str =
        "%n = load src[1000]\n  %own = load src[512 + %t]\n  %other = load src[768 + %t]";
    let mut replayed = 0;
    for seed in seeds(300) {
        let test = ["if %own % 2 ==", "if %own > %other ^"][seed as usize % 2];
        let text = generator::racing(seed)
            .replace("  param n: u32 = 3\n", "")
            .replace("local_id.x\n", &format!("local_id.x\n  {LOADS}\n"))
            .replace("..n {", "..%n {")
            .replace("< n {", "< %n {")
            .replace("if %t % 2 ==", test)
            .replace("if %t < 16", "if %own < 16");
        let text = &format!("{text}// seed {seed}");
        let kernel = parse(text).descriptor;
        let audit = audit(&kernel, Target::default());
        let run = |(n, salt): (u8, u64)| {
            let byte = move |offset| match offset {
                4000 => n,
                _ if offset % 4 == 0 => generator::scramble(offset + salt) as u8 % 32,
                _ => 0,
            };
            let memory = Memory::filled(&kernel, 0, |_, _| 0);
            let memory = &mut memory.with(0, Buffer::sparse(1 << 12, byte));
            reference::races(&kernel, &Launch { step_limit: 20_000, ..Launch::default() }, memory)
                .ok()
        };
        let mut runs: Vec<_> = [(1, 0), (3, 1)].into_iter().filter_map(run).collect();
        runs.iter().for_each(|seen| require_free_is_true(text, &audit, seen));
        for race in audit.findings.iter().filter_map(|it| it.race()) {
            let ops = [race.first.op.min(race.second.op), race.first.op.max(race.second.op)];
            let happens = |seen: &BTreeSet<reference::Race>| {
                seen.iter().any(|it| it.ends.map(|it| it.0) == ops)
            };
            for input in [2, 6, 6, 17, 17, 40, 130].into_iter().zip(2..) {
                runs.extend((!runs.iter().any(happens)).then(|| run(input)).flatten());
            }
            assert!(runs.iter().any(happens), "false: {:?} {race:?} in\n{text}", lines(text, ops));
            replayed += u64::from(race.rests_on_data());
        }
    }
    assert!(replayed > 50, "{replayed}");
}

#[test]
fn reports_no_false_race_in_wild_kernels() {
    let mut races = 0;
    for seed in seeds(150) {
        let text = &format!("{}// seed {seed}", generator::kernel(seed, Options::default()));
        let kernel = parse(text).descriptor;
        let Ok(seen) = seen(&kernel, None, 2_000) else { continue };
        let audit = audit(&kernel, Target::default());
        require_free_is_true(text, &audit, &seen);
        for race in
            audit.findings.iter().filter_map(|it| it.race()).filter(|it| !it.rests_on_data())
        {
            require_witness(text, race, &seen);
            races += 1;
        }
    }
    assert!(races > 20, "{races}");
}
