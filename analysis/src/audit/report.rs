//! The results of an audit. They refer to the descriptor by id, so they hold no text positions.

use warpsight_syntax::descriptor::{BindingId, OpId, Space};

use super::advice::Advice;
use super::{Finding, Note, RaceVerdict, Remark};
use crate::machine::cost::{Model, Request, Rule};
use crate::machine::mask::MAX_LANES;
use crate::wording::Words;
use crate::{Cost, Target};

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct KernelAudit {
    pub target: Target,
    /// The threads of a block, as it was audited.
    pub workgroup: [u32; 3],
    pub(crate) grid: Option<[u32; 3]>,
    /// In program order.
    pub accesses: Vec<AccessReport>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AccessReport {
    pub op: OpId,
    pub kind: AccessKind,
    pub binding: BindingId,
    /// Moved by each lane, if that is known.
    pub bytes: Option<u32>,
    pub certainty: Certainty,
    pub figures: Option<Figures>,
    /// The earlier op that a compiler makes one wide access with. The figures are that access's,
    /// and its findings and totals are reported on that op alone.
    pub merged_into: Option<OpId>,
    /// What the figures assume, or why there are none.
    pub notes: Vec<Note>,
    /// What each of the notes is worded from.
    pub(crate) remarks: Vec<Remark>,
    /// `Raced` only if this access is an end of a race. Otherwise it speaks for the buffer.
    pub(crate) race_verdict: RaceVerdict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
    Copy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Certainty {
    /// The true worst case over every warp, block and iteration of the launch.
    Exact,
    /// Rests on something undeclared, on a sample, or on a rule that has not been measured.
    Assumed,
    Unknown,
    Unreachable,
}

/// What a cost counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    Wavefront,
    Sector,
    /// The constant bank serves one at a time.
    Address,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Figures {
    pub unit: Unit,
    /// The largest cost of any request.
    pub largest: u32,
    /// The largest slowdown of any request.
    pub ways: u32,
    /// The cost of the most wasteful request, which `witness` shows.
    pub worst: Cost,
    pub witness: Witness,
    /// That request is a conflict-free read in which lanes share a word.
    pub is_broadcast: bool,
    pub totals: Option<Totals>,
    /// The totals, if need be under the assumptions of the figures.
    pub(crate) estimate: Option<Totals>,
    pub(crate) model: Model,
    pub(crate) grade: Grade,
    /// For wasted sectors, what would gather the lanes.
    pub(crate) advice: Option<Advice>,
}

/// How wasteful a request is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grade {
    Clean,
    /// Extra sectors, but too few for a warning.
    Slack,
    Wasteful,
}

impl Grade {
    pub(crate) fn of(model: &Model, Cost { actual, ideal }: Cost) -> Self {
        match model.rule {
            _ if actual == ideal => Self::Clean,
            Rule::Addresses => Self::Clean,
            Rule::Sectors { .. } if actual < 2 * ideal || actual < ideal + 2 => Self::Slack,
            _ => Self::Wasteful,
        }
    }
}

/// Sums over the requests of one block: the mean of a declared grid, or else block 0.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    pub requests: f64,
    /// The active lanes of those requests.
    pub lanes: f64,
    pub actual: f64,
    pub ideal: f64,
}

/// One warp at one moment of the launch.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Witness {
    pub group: [u32; 3],
    pub warp: u32,
    /// Of each enclosing loop, outermost first, counted from 0.
    pub iterations: Vec<u64>,
    /// The lanes concerned.
    pub lanes: Vec<u8>,
    /// Each of those lanes' byte offset from the buffer's aligned base. Empty for a barrier.
    pub addresses: Vec<i64>,
}

impl AccessReport {
    /// "load from `tile`"
    pub(crate) fn phrase(&self, words: &Words<'_>) -> String {
        let is_shared = words.descriptor.bindings[self.binding].space == Space::Shared;
        let preposition = match self.kind {
            AccessKind::Atomic => "on",
            AccessKind::Load => "from",
            AccessKind::Copy if !is_shared => "from",
            AccessKind::Copy | AccessKind::Store => "to",
        };
        format!("{} {preposition} {}", <&str>::from(self.kind), words.buffer(self.binding))
    }
}

impl Figures {
    /// The verdict in one line, as hovers and findings both give it.
    pub(crate) fn headline(&self) -> String {
        let Cost { actual, ideal } = self.worst;
        let cost = crate::wording::count(actual, self.unit.into());
        let efficiency = (1000.0 * self.worst.efficiency()).round() / 10.0;
        match (self.unit, self.grade) {
            (Unit::Wavefront, _) if actual > ideal => {
                format!("{}-way bank conflict: {cost}, ideal {ideal}", self.worst.ways())
            }
            (Unit::Wavefront, _) if self.is_broadcast => format!("conflict-free broadcast: {cost}"),
            (Unit::Wavefront, _) => format!("conflict-free: {cost}"),
            (Unit::Address, _) => format!("constant bank: {cost}, served one at a time"),
            (Unit::Sector, grade) => {
                let verdict = match grade {
                    Grade::Wasteful => "uncoalesced access",
                    _ if actual > ideal => "extra sectors",
                    _ => "coalesced",
                };
                format!("{verdict}: {cost}, ideal {ideal}, {efficiency}% efficient")
            }
        }
    }

    /// Orders the copies of an access by how bad they are.
    pub(crate) fn rank(&self) -> (u32, u32) {
        (self.worst.ways(), self.worst.actual)
    }

    /// The verdict in a word or two.
    pub(crate) fn label(&self) -> String {
        let Cost { actual, ideal } = self.worst;
        let cost = crate::wording::count(actual, self.unit.into());
        match self.unit {
            Unit::Wavefront if actual > ideal => format!("{}-way", self.worst.ways()),
            Unit::Wavefront if self.is_broadcast => "broadcast".into(),
            Unit::Wavefront => "conflict-free".into(),
            Unit::Sector if actual > ideal => format!("{cost}, ideal {ideal}"),
            Unit::Sector | Unit::Address => cost,
        }
    }

    /// In one block, or in the worst request where that is not known.
    pub(crate) fn excess(&self) -> f64 {
        let worst = f64::from(self.worst.actual - self.worst.ideal);
        self.estimate.map_or(worst, |totals| totals.actual - totals.ideal)
    }

    /// The most wasteful request.
    pub(crate) fn request(&self) -> Request {
        let mut request = Request { active: 0, addresses: [0; MAX_LANES] };
        for (&lane, &address) in self.witness.lanes.iter().zip(&self.witness.addresses) {
            request.active |= 1 << lane;
            request.addresses[usize::from(lane)] = address;
        }
        request
    }

    /// Keeps the figures, but no longer blames the access for them.
    pub(crate) fn excuse(&mut self) {
        self.grade = Grade::Clean;
    }

    pub(crate) fn is_wasteful(&self) -> bool {
        self.grade == Grade::Wasteful
    }

    /// The class of a bank conflict.
    pub fn conflict_class(&self) -> Option<&'static str> {
        match (self.unit, self.ways) {
            (Unit::Wavefront, 2..=4) => Some("mild"),
            (Unit::Wavefront, 5..=15) => Some("severe"),
            (Unit::Wavefront, 16..) => Some("critical"),
            _ => None,
        }
    }
}

impl Witness {
    /// "warp 1 of block 3, iteration 2"
    pub(crate) fn moment(&self) -> String {
        let block = match self.group {
            [x, 0, 0] => x.to_string(),
            [x, y, z] => format!("({x}, {y}, {z})"),
        };
        let iterations: Vec<String> = self.iterations.iter().map(u64::to_string).collect();
        let iteration = match &iterations[..] {
            [] => String::new(),
            [only] => format!(", iteration {only}"),
            nested => format!(", iteration ({})", nested.join(", ")),
        };
        format!("warp {} of block {block}{iteration}", self.warp)
    }
}
