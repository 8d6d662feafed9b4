//! What one value holds in the lanes of a warp, in words.

use warpsight_syntax::descriptor::{Scalar, ValueId};

use super::{Remark, Witness, evidence};
use crate::Target;
use crate::engine::budget::Budget;
use crate::engine::lanes::Motion;
use crate::engine::scenario::{NOMINAL, Scenario};
use crate::engine::search::{Query, Verdict, View, search};
use crate::engine::term::{Terms, Traits};
use crate::engine::trace::{Site, Trace};
use crate::machine::mask::{self, lanes_of};
use crate::wording::Words;

/// How many moments are looked at for one in which the lanes differ.
const MOMENTS: usize = 256;

struct Sample {
    witness: Witness,
    bits: Vec<u64>,
    /// What it rests on.
    assumptions: Vec<Remark>,
}

impl Sample {
    fn is_level(&self) -> bool {
        self.bits.iter().all(|&it| it == self.bits[0])
    }

    /// The first to show is the earliest in which the lanes differ.
    fn rank(&self) -> impl Ord + use<> {
        let Witness { group: [x, y, z], warp, ref iterations, .. } = self.witness;
        (self.is_level(), [z, y, x], iterations.clone(), warp)
    }
}

/// Whether `value` is uniform, then its lanes or why they are not known.
pub(crate) fn observe(words: &Words<'_>, target: Target, value: ValueId) -> Vec<String> {
    let descriptor = words.descriptor;
    let Trace { terms, sites, .. } = Trace::observing(descriptor, target.warp_size, value);
    let Some(sites) = sites.get(&descriptor.values[value].op) else {
        return vec!["unreachable: no lane gets here".into()];
    };
    let watched = || sites.iter().map(|site| site.watched[0]);
    let has = |traits| watched().any(|term| terms.has(term, traits));
    let ty = descriptor.values[value].ty.scalar().filter(|ty| ty.is_computable());
    if let Some(ty) = ty
        && let Some(bits) = terms.as_constant(sites[0].watched[0])
        && watched().all(|term| term == sites[0].watched[0])
    {
        return vec![format!("uniform: `{}` in every lane", spell_number(ty, bits))];
    }
    let sample = ty.and_then(|_| sample(&terms, sites));
    // Past the end of what was followed, a loop may yet make the lanes differ.
    let may_vary = has(Traits::VARYING | Traits::GUESSED);
    let uniformity = match &sample {
        Some(sample) if !sample.is_level() => "not uniform: it differs between lanes",
        _ if may_vary => "may differ between lanes",
        // Data is followed warp by warp, and each warp may load its own.
        _ if has(Traits::THREADED | Traits::DATA) => "uniform within each warp",
        _ => "uniform: the same in every lane",
    };
    let mut lines = vec![uniformity.to_owned()];
    match (ty, sample) {
        (Some(ty), Some(Sample { witness, bits, assumptions })) => {
            let lanes = witness.lanes.iter().fold(0, |mask, lane| mask | 1 << lane);
            let (moment, values) = (witness.moment(), list(ty, &bits));
            lines.push(format!("in {moment}, {}: `{values}`", mask::describe(lanes)));
            lines.extend(assumptions.iter().map(|it| it.note(words, target).text));
        }
        _ => lines.extend(
            watched()
                .find_map(|term| terms.data_op(term))
                .map(|op| format!("depends on {}", words.data(op))),
        ),
    }
    lines
}

fn sample(terms: &Terms, sites: &[Site]) -> Option<Sample> {
    let (budget, mut samples) = (Budget::default(), Vec::new());
    let is_known = |site: &&Site| !terms.has(site.watched[0], Traits::DATA | Traits::GUESSED);
    for site in sites.iter().filter(is_known).take(MOMENTS) {
        let earlier = samples.len();
        let (guard, watched, scenario) = (&site.guard, &site.watched, Scenario::near(NOMINAL));
        let query = Query { terms, guard, watched, scenario, siblings: sites.len() };
        let outcome = search(&query, &budget, &mut |view: &View<'_>| {
            let value = view.watched(0);
            if value.unknown & view.active == 0 {
                samples.push(Sample {
                    witness: evidence::witness(site, &view.point(|_| 0), view.active, None),
                    bits: lanes_of(view.active).map(|lane| value.at(lane)).collect(),
                    assumptions: Vec::new(),
                });
            }
            match value.motion {
                _ if samples.len() >= MOMENTS => Verdict::Stop,
                // Lanes that agree here may part elsewhere in the cell.
                Motion::Irregular { together: false, split, .. } => Verdict::Split(split),
                _ => Verdict::Settled,
            }
        });
        let assumptions: Vec<_> =
            outcome.open.iter().map(|(it, bits)| Remark::value(it, *bits)).collect();
        samples[earlier..].iter_mut().for_each(|it| it.assumptions.clone_from(&assumptions));
        if samples.len() >= MOMENTS {
            break;
        }
    }
    samples.into_iter().min_by_key(Sample::rank)
}

pub(crate) fn spell_number(ty: Scalar, bits: u64) -> String {
    match ty {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::F64 => format!("{:?}", ty.decode_float(bits)),
        _ if ty.is_float() => format!("{:?}", ty.decode_float(bits) as f32),
        _ => ty.decode_integer(bits).to_string(),
    }
}

/// "0, 32, 64, ... 992", or "7 (16 lanes), 8 (16 lanes)".
fn list(ty: Scalar, bits: &[u64]) -> String {
    const SHORTEST_RUN: usize = 5;
    let step = |pair: &[u64]| match ty.is_integer() {
        true => Some(ty.decode_integer(pair[1]) - ty.decode_integer(pair[0])),
        false => (pair[0] == pair[1]).then_some(0),
    };
    if bits.iter().all(|&it| it == bits[0]) {
        return spell_number(ty, bits[0]);
    }
    let (mut parts, mut rest) = (Vec::new(), bits);
    while !rest.is_empty() {
        let first = rest.get(..2).and_then(step);
        let run = 1 + rest.windows(2).take_while(|it| first.is_some() && step(it) == first).count();
        let at = |position: usize| spell_number(ty, rest[position]);
        let (part, length) = match first {
            Some(0) if run > 2 => (format!("{} ({run} lanes)", at(0)), run),
            _ if run < SHORTEST_RUN => (at(0), 1),
            _ => (format!("{}, {}, {}, ... {}", at(0), at(1), at(2), at(run - 1)), run),
        };
        parts.push(part);
        rest = &rest[length..];
    }
    parts.join(", ")
}
