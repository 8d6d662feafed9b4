//! Counts banks and sectors straight from a trace, sharing nothing with the cost models.
//! Every buffer is taken to start on a 256-byte boundary.

use std::collections::{BTreeMap, BTreeSet};

use warpsight_analysis::reference::{Lane, Request, Trace};
use warpsight_syntax::descriptor::{KernelDescriptor, OpId, OpKind, Space};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hardware {
    Nvidia,
    Gfx942,
    /// What `--banks` asks for.
    Banks(u32),
}

impl Hardware {
    pub(crate) fn warp_size(self) -> u32 {
        if self == Self::Gfx942 { 64 } else { 32 }
    }

    fn banks(self) -> u32 {
        if let Self::Banks(banks) = self { banks } else { 32 }
    }

    fn sector_bytes(self) -> u32 {
        if self == Self::Gfx942 { 128 } else { 32 }
    }
}

/// One access over the whole launch. A figure that does not apply to its space is 0.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Figures {
    pub(crate) requests: u64,
    pub(crate) wavefronts: u64,
    pub(crate) ways: u64,
    pub(crate) sectors: u64,
    /// Wavefronts, sectors, or the distinct addresses of `uniform` loads.
    pub(crate) total_cost: u64,
    pub(crate) total_ideal: u64,
    pub(crate) bank_conflict: bool,
    pub(crate) uncoalesced: bool,
    /// Some request took more sectors than its ideal, whether or not it was `uncoalesced`.
    pub(crate) extra_sectors: bool,
    pub(crate) out_of_bounds: bool,
    pub(crate) misaligned: bool,
    /// Two lanes of one request stored different values in one byte.
    pub(crate) same_address_store: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Divergence {
    pub(crate) divergent: bool,
    /// It is so even if threads that have returned are not waited for.
    pub(crate) among_running_threads: bool,
}

/// Every access and barrier of the kernel, reached or not.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    /// By op, and place among the op's `accesses()`.
    pub(crate) accesses: BTreeMap<(OpId, usize), Figures>,
    pub(crate) barriers: BTreeMap<OpId, Divergence>,
}

/// `trace` must come from a launch with the warp size of `hardware`.
pub(crate) fn count(kernel: &KernelDescriptor, trace: &Trace, hardware: Hardware) -> Counts {
    let mut counts = Counts::default();
    for (id, op) in kernel.ops.iter_enumerated() {
        for access in 0..op.kind.accesses().len() {
            counts.accesses.insert((id, access), Figures::default());
        }
        if matches!(op.kind, OpKind::Barrier(_)) {
            counts.barriers.insert(id, Divergence::default());
        }
    }
    for request in &trace.requests {
        assert_eq!(request.lanes.len(), hardware.warp_size() as usize, "the wrong warp size");
        let figures = counts.accesses.entry((request.op, request.access)).or_default();
        add_request(figures, kernel, request, hardware);
    }
    for barrier in &trace.divergent_barriers {
        let divergence = counts.barriers.entry(barrier.op).or_default();
        divergence.divergent = true;
        divergence.among_running_threads |=
            barrier.arrived + barrier.ended < kernel.dispatch.threads();
    }
    counts
}

fn add_request(
    figures: &mut Figures,
    kernel: &KernelDescriptor,
    request: &Request,
    hardware: Hardware,
) {
    let kind = &kernel.ops[request.op].kind;
    let access = kind.accesses()[request.access];
    let bytes = access.bytes().expect("the interpreter refuses opaque accesses");
    let active: Vec<&Lane> = request.lanes.iter().flatten().collect();
    let (cost, ideal) = match kernel.bindings[access.binding].space {
        Space::Shared => {
            let (cost, ideal) = wavefronts(kind, request, bytes, hardware);
            figures.wavefronts = figures.wavefronts.max(cost);
            figures.ways = figures.ways.max(cost.div_ceil(ideal));
            figures.bank_conflict |= cost > ideal;
            (cost, ideal)
        }
        Space::Global | Space::Constant => {
            let (cost, ideal) = sectors(&active, bytes, hardware.sector_bytes());
            figures.sectors = figures.sectors.max(cost);
            figures.uncoalesced |= cost >= 2 * ideal && cost >= ideal + 2;
            figures.extra_sectors |= cost > ideal;
            (cost, ideal)
        }
        Space::Uniform => {
            (active.iter().map(|lane| lane.offset).collect::<BTreeSet<_>>().len() as u64, 1)
        }
        Space::Scratch => (0, 0),
    };
    figures.requests += 1;
    figures.total_cost += cost;
    figures.total_ideal += ideal;
    figures.out_of_bounds |= active.iter().any(|lane| lane.out_of_bounds);
    figures.misaligned |=
        bytes.is_power_of_two() && active.iter().any(|lane| lane.offset % i128::from(bytes) != 0);
    figures.same_address_store |=
        kernel.bindings[access.binding].space != Space::Scratch && stores_disagree(&active);
}

/// The numbers of the `unit`-byte pieces of memory that a lane touches.
fn pieces(lane: &Lane, bytes: u32, unit: u32) -> impl Iterator<Item = i128> + use<> {
    // Addresses have 64 bits, so the last byte is next to the first.
    let first = i128::from(lane.offset as i64);
    let last = first + i128::from(bytes) - 1;
    first.div_euclid(unit.into())..=last.div_euclid(unit.into())
}

fn sectors(active: &[&Lane], bytes: u32, unit: u32) -> (u64, u64) {
    let touched: BTreeSet<i128> =
        active.iter().flat_map(|lane| pieces(lane, bytes, unit)).collect();
    let cost = touched.len() as u64;
    (cost, cost.min((active.len() as u32 * bytes).div_ceil(unit).into()))
}

fn wavefronts(kind: &OpKind, request: &Request, bytes: u32, hardware: Hardware) -> (u64, u64) {
    let run = (hardware.banks() * 4 / bytes.max(4)).max(1) as usize;
    // The real targets serve 12 bytes as they do 16.
    let run = if let Hardware::Banks(_) = hardware { run } else { 1 << run.ilog2() };
    let group_of = |lane: usize| {
        if hardware == Hardware::Gfx942 && !request.writes && run == 8 {
            lane / 32 * 4 + [0, 1, 2, 3, 1, 0, 3, 2][lane % 32 / 4]
        } else {
            lane / run
        }
    };
    let merges = hardware == Hardware::Nvidia
        && matches!(kind, OpKind::Load(_))
        && matches!(bytes, 8 | 16)
        && (pairs_up(request, 1) || pairs_up(request, 2));

    let mut busy_groups = BTreeSet::new();
    let mut words_by_group: BTreeMap<usize, Vec<i128>> = BTreeMap::new();
    for (number, lane) in request.lanes.iter().enumerate() {
        let Some(lane) = lane else { continue };
        busy_groups.insert(group_of(number));
        let group = if merges { group_of(number) / 2 } else { group_of(number) };
        words_by_group.entry(group).or_default().extend(pieces(lane, bytes, 4));
    }
    let mut cost = 0;
    for mut words in words_by_group.into_values() {
        if !matches!(kind, OpKind::Atomic { .. }) {
            words.sort_unstable();
            words.dedup();
        }
        let mut depths = vec![0; hardware.banks() as usize];
        for word in words {
            depths[word.rem_euclid(hardware.banks().into()) as usize] += 1;
        }
        cost += depths.into_iter().max().unwrap_or(0);
    }
    (cost, cost.min(busy_groups.len() as u64))
}

/// Whether every active lane's partner is inactive or at the same address.
fn pairs_up(request: &Request, mask: usize) -> bool {
    (0..request.lanes.len()).all(|lane| match (&request.lanes[lane], &request.lanes[lane ^ mask]) {
        (Some(lane), Some(partner)) => lane.offset == partner.offset,
        _ => true,
    })
}

fn stores_disagree(active: &[&Lane]) -> bool {
    let mut stored = BTreeMap::new();
    let mut bytes = active.iter().flat_map(|lane| (lane.offset..).zip(&lane.stored));
    bytes.any(|(offset, byte)| stored.insert(offset, byte).is_some_and(|other| other != byte))
}
