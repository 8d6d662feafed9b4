//! The oracle gives known figures, and random kernels exercise every verdict that it can give.

mod support;

use support::generator::{self, Options};
use support::oracle::{self, Counts, Figures, Hardware};
use support::{parse, run_on_noise};
use warpsight_analysis::reference::Launch;

fn counts(text: &str, hardware: Hardware) -> Counts {
    let kernel = parse(text).descriptor;
    let launch = Launch { warp_size: hardware.warp_size(), ..Launch::default() };
    oracle::count(&kernel, &run_on_noise(&kernel, &launch).0, hardware)
}

/// The figures of one access by one warp.
fn figures(access: &str, hardware: Hardware) -> Figures {
    let text = format!(
        "kernel k workgroup({}) {{\nshared s: u32[4096]\nglobal g: u32[]\n%i = lane_id\n{access}\n}}",
        hardware.warp_size()
    );
    counts(&text, hardware).accesses.into_values().next().expect("there is an access")
}

#[test]
fn wavefronts_and_ways() {
    use Hardware::{Banks, Gfx942, Nvidia};
    let swapped = "%a, %b, %c, %d = load.v4 s[%i % 4 * 4 + %i / 4 * 32 + %i / 16 * 16]";
    for (hardware, access, expected) in [
        (Nvidia, "%v = load s[%i * 32]", (32, 32)),
        (Nvidia, "%v = load s[%i / 2]", (1, 1)),
        (Nvidia, "atomic.add s[%i / 2], 1", (2, 2)),
        (Nvidia, "%a, %b = load.v2 s[%i * 2]", (2, 1)),
        (Nvidia, "%a, %b = load.v2 s[%i / 2 * 2]", (1, 1)),
        (Nvidia, "%a, %b, %c, %d = load.v4 s[0]", (2, 1)),
        (Nvidia, "store.v4 s[0], 1, 2, 3, 4", (4, 1)),
        (Nvidia, "%a, %b = ldmatrix.x2 s[%i * 32]", (16, 8)),
        (Nvidia, swapped, (8, 2)),
        (Gfx942, swapped, (8, 1)),
        (Gfx942, "%v = load s[%i * 2]", (4, 2)),
        (Banks(16), "%v = load s[%i * 16]", (32, 16)),
        (Banks(64), "%v = load s[%i * 2]", (1, 1)),
    ] {
        let figures = figures(access, hardware);
        assert_eq!((figures.wavefronts, figures.ways), expected, "{access} on {hardware:?}");
    }
}

#[test]
fn sectors_and_their_verdicts() {
    for (hardware, access, expected) in [
        (Hardware::Nvidia, "%v = load g[%i]", (4, false, false)),
        (Hardware::Nvidia, "%v = load g[0]", (1, false, false)),
        (Hardware::Nvidia, "%v = load g[%i + 1]", (5, true, false)),
        (Hardware::Nvidia, "%v = load g[%i * 2]", (8, true, true)),
        (Hardware::Gfx942, "%v = load g[%i + 1]", (3, true, false)),
    ] {
        let Figures { sectors, extra_sectors, uncoalesced, .. } = figures(access, hardware);
        assert_eq!((sectors, extra_sectors, uncoalesced), expected, "{access} on {hardware:?}");
    }
}

#[test]
fn random_kernels_reach_every_verdict_and_its_opposite() {
    let (mut accesses, mut barriers) = (Vec::new(), Vec::new());
    for (seed, hardware) in (0..100).zip([Hardware::Nvidia, Hardware::Gfx942].into_iter().cycle()) {
        let options = Options { warp_size: hardware.warp_size(), ..Options::default() };
        let counts = counts(&generator::kernel(seed, options), hardware);
        accesses.extend(counts.accesses.into_values());
        barriers.extend(counts.barriers.into_values());
    }
    let verdicts: [fn(&Figures) -> bool; 6] = [
        |it| it.requests == 0,
        |it| it.bank_conflict,
        |it| it.uncoalesced,
        |it| it.out_of_bounds,
        |it| it.misaligned,
        |it| it.same_address_store,
    ];
    for (number, verdict) in verdicts.into_iter().enumerate() {
        let percent = accesses.iter().filter(|it| verdict(it)).count() * 100 / accesses.len();
        assert!((1..40).contains(&percent), "verdict {number} holds for {percent}% of accesses");
    }
    assert!(barriers.iter().any(|it| it.divergent) && barriers.iter().any(|it| !it.divergent));
}
