//! A race as the rest of the program knows it, and one finding for each pair of lines.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsight_syntax::descriptor::{Axis, BindingId, OpId, OpKind, ParameterId, Scalar};
use warpsight_syntax::reading::{Compiled, Provenance, SourceLocation};

use super::meeting::{Gravity, Meeting};
use super::replay::Touch;
use super::{Kernel, Nesting};
use crate::audit::rules::data_race::DataRace;
use crate::audit::rules::warp_synchronous::WarpSynchronous;
use crate::audit::{AccessKind, Anchor, Claim, Finding, KernelAudit, Witness};
use crate::engine::moment::Moment;
use crate::engine::term::{Node, Operator, Origin, TermId, Traits, Undeclared};

/// What is known of the races in a shared buffer, from the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum RaceVerdict {
    /// It has none, in any block, for any data and any value of an open argument.
    Free,
    Undecided,
    /// It has a `data-race` or a `warp-synchronous` access.
    Raced,
}

/// Two threads of a block that touch one byte of shared memory, with no barrier between.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Race {
    pub binding: BindingId,
    /// The byte's offset in the buffer.
    pub byte: u64,
    /// The access that comes first when the threads run in step. A barrier would go after it.
    pub first: RaceEnd,
    /// The one that the finding is on. It may be the same op.
    pub second: RaceEnd,
    /// The loop around both that starts another iteration between them.
    pub back_edge: Option<OpId>,
    /// No race of these two accesses was found between warps.
    pub is_within_warp: bool,
    /// The first is a copy that its thread has not waited for, so a barrier alone does not help.
    pub lacks_wait: bool,
    /// The bits that were taken for the open arguments that lead here.
    pub arguments: Vec<(ParameterId, u64)>,
    /// The blocks that an open grid was taken to have along an axis.
    pub(super) grid: Vec<(Axis, u64)>,
    /// The bits that were taken for loaded values, by their loads.
    pub(super) data: Vec<(OpId, Scalar, u64)>,
    gravity: Gravity,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RaceEnd {
    pub op: OpId,
    pub kind: AccessKind,
    /// Its id along x, y and z.
    pub thread: [u32; 3],
    /// With one lane, and the byte that both touch.
    pub witness: Witness,
    /// Where a compiled kernel's source has it.
    pub provenance: Option<Provenance>,
    /// Its thread makes it only for some data.
    pub(super) is_conditional: bool,
}

impl RaceEnd {
    fn new(
        kernel: &Kernel<'_>,
        (touch, thread): &(Touch<'_>, usize),
        group: [u32; 3],
        byte: u64,
    ) -> Self {
        let is_conditional = !touch.sure.contains(*thread);
        let ([x, y, _], thread) = (kernel.descriptor.dispatch.workgroup, *thread as u32);
        let manner = touch.footprint.manner;
        Self {
            op: touch.op,
            kind: match kernel.descriptor.ops[touch.op].kind {
                OpKind::Atomic { .. } => AccessKind::Atomic,
                _ if manner.is_copy || manner.is_fill => AccessKind::Copy,
                _ if manner.writes => AccessKind::Store,
                _ => AccessKind::Load,
            },
            thread: [thread % x, thread / x % y, thread / x / y],
            witness: Witness {
                group,
                warp: thread / kernel.target.warp_size,
                iterations: touch.iterations().collect(),
                lanes: vec![(thread % kernel.target.warp_size) as u8],
                addresses: vec![byte as i64],
            },
            provenance: None,
            is_conditional,
        }
    }
}

impl Race {
    /// `moment` has the values of the arguments.
    pub(super) fn new(
        kernel: &Kernel<'_>,
        nesting: &Nesting<'_>,
        moment: &Moment<'_>,
        meeting: &Meeting<'_>,
        group: [u32; 3],
    ) -> Self {
        let [first, second] =
            meeting.ends.each_ref().map(|it| RaceEnd::new(kernel, it, group, meeting.byte));
        let [outer, others] =
            [&first, &second].map(|it| Vec::from_iter(nesting.loops_around(it.op)));
        let common = outer.iter().rev().zip(others.iter().rev()).take_while(|(a, b)| a == b);
        let mut iterations =
            common.zip(first.witness.iterations.iter().zip(&second.witness.iterations));
        let back_edge = iterations.find(|(_, (a, b))| a != b).map(|((&op, _), _)| op);

        let (terms, [(a, _), (b, _)]) = (moment.terms, &meeting.ends);
        let roots: Vec<_> = [a, b]
            .iter()
            .flat_map(|it| it.site.guard.parts().chain([it.site.places[0].index]))
            .collect();
        let (mut arguments, mut grid, mut data) = (Vec::new(), Vec::new(), Vec::new());
        let open = terms.reachable_from(&roots, |it| terms.has(it, Traits::OPEN));
        // PTX loads a float as its bits.
        let read_as = |bits: TermId| {
            let is_bitcast = |it: &&TermId| matches!(&terms[**it].node, Node::Apply(Operator::Bitcast, of) if of[0] == bits);
            terms[*open.iter().find(is_bitcast).unwrap_or(&bits)].ty
        };
        for (term, symbol) in open.iter().filter_map(|&it| Some((it, terms[it].node.symbol()?))) {
            let value = moment.value(symbol);
            match terms.symbols[symbol].origin {
                Origin::Undeclared(Undeclared::Parameter(id)) => arguments.push((id, value)),
                Origin::Undeclared(Undeclared::GroupCount(axis)) => grid.push((axis, value)),
                Origin::Data(op) if moment.given().contains(&symbol) => {
                    data.push((op, read_as(term), value))
                }
                _ => {}
            }
        }
        Self {
            binding: a.footprint.manner.binding,
            byte: meeting.byte,
            first,
            second,
            back_edge,
            is_within_warp: meeting.gravity != Gravity::AcrossWarps,
            lacks_wait: a.footprint.manner.is_copy && a.end.ticks > b.start.ticks,
            arguments,
            grid,
            data,
            gravity: meeting.gravity,
        }
    }

    /// Whether it happens only with some inputs, because a guard tests loaded data.
    #[doc(hidden)]
    pub fn rests_on_data(&self) -> bool {
        !self.data.is_empty() || self.first.is_conditional || self.second.is_conditional
    }
}

/// A line of the source, or else an op.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Line {
    Source(Arc<str>, u32),
    Op(OpId),
}

/// From its innermost line in a file that `other` passes through too. In `s[i] += s[j]` on a
/// `float3`, that is this line, and not three in the header that defines the operator.
fn beside(own: &Provenance, other: Option<&Provenance>) -> Provenance {
    let is_shared =
        |line: &SourceLocation| other.is_none_or(|it| it.lines().any(|it| it.path == line.path));
    let mut lines = own.lines().skip_while(|it| !is_shared(it)).cloned();
    lines.next().map_or_else(
        || own.clone(),
        |location| Provenance { location, call_sites: lines.collect() },
    )
}

/// The worst race stands for the copies that unrolling and inlining made of its lines.
pub(super) fn findings(
    mut races: Vec<Race>,
    compiled: Option<&Compiled>,
    audit: &KernelAudit,
) -> Vec<Finding> {
    races.sort_by_key(|it| {
        (
            std::cmp::Reverse(it.gravity),
            it.rests_on_data(),
            it.back_edge.is_some(),
            it.second.op,
            it.first.op,
        )
    });
    let (mut places, mut seen) = (FxHashMap::default(), FxHashSet::default());
    races.retain_mut(|race| {
        let mut place = |op| places.entry(op).or_insert_with(|| compiled?.provenance(op)).clone();
        let [first, second] = [place(race.first.op), place(race.second.op)];
        race.first.provenance = first.as_ref().map(|it| beside(it, second.as_ref()));
        race.second.provenance = second.as_ref().map(|it| beside(it, first.as_ref()));
        let mut lines = [&race.first, &race.second].map(|end| match &end.provenance {
            Some(it) => Line::Source(it.location.path.clone(), it.location.line),
            None => Line::Op(end.op),
        });
        lines.sort();
        seen.insert(lines)
    });
    let finding = |race: Race| {
        let (op, binding, witness) =
            (race.second.op, race.binding, Some(race.second.witness.clone()));
        let access = audit.accesses.iter().position(|it| (it.op, it.binding) == (op, binding));
        let provenance = race.second.provenance.clone();
        let claim: Claim = match race.gravity {
            Gravity::InStep => WarpSynchronous(Box::new(race)).into(),
            _ => DataRace(Box::new(race)).into(),
        };
        Finding {
            witness,
            access,
            provenance,
            ..Finding::new(claim, Anchor::Op(op), Some(binding))
        }
    };
    races.into_iter().map(finding).collect()
}

/// For the server, and for fixes.
#[doc(hidden)]
impl Finding {
    /// Of a `data-race` or a `warp-synchronous` access.
    pub fn race(&self) -> Option<&Race> {
        match &self.claim {
            Claim::DataRace(DataRace(race)) | Claim::WarpSynchronous(WarpSynchronous(race)) => {
                Some(race)
            }
            _ => None,
        }
    }
}

#[doc(hidden)]
impl KernelAudit {
    /// Of a buffer in shared memory.
    pub fn race_verdict(&self, binding: BindingId) -> RaceVerdict {
        let own = self.accesses.iter().filter(|it| it.binding == binding);
        own.map(|it| it.race_verdict).max().unwrap_or(RaceVerdict::Free)
    }
}
