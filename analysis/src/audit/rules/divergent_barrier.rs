//! `divergent-barrier`

use rustc_hash::FxHashSet;
use warpsight_syntax::descriptor::OpId;

use super::witnesses::is_guessed;
use super::{About, Check, Kind, Rule, Severity, page};
use crate::audit::{Anchor, Context, Finding, Note, Witness, evidence};
use crate::engine::cell::Cell;
use crate::engine::scenario::Scenario;
use crate::engine::search::{Query, Verdict, View, search};
use crate::engine::term::Traits;
use crate::engine::trace::{Guard, Site};
use crate::machine::mask::{self, Mask};

page! {
    /// Some threads of a block reach a barrier and others do not.
    ///
    /// The block may hang, or go on before its stores are visible. That holds for `__syncthreads_or`, `_and` and `_count` too, and whatever the others do meanwhile, be it a fence or a `__syncwarp()`.
    ///
    /// In CUDA and PTX, a barrier does not wait for threads that have exited, and it still orders the others. So `if (i >= n) return;` before `__syncthreads()` is no fault.
    /// A `__syncthreads()` on each side of a branch that parts the threads is one: it is `.aligned`, which promises that all threads run the same instruction. At a `barrier.sync` without `.aligned`, they may meet on different lines.
    /// In `.kir` and vyre's JSON, a thread that has returned counts as not arriving, except at a `barrier.lenient`.
    ///
    /// Fences, barriers of a warp and barriers with a count of threads are not checked.
    /// Of several barriers under one guard, the first is reported. It is reported only with a witness that rests on no assumption.
    ///
    /// ## Example
    ///
    /// ```kir
    /// kernel fill workgroup(64) {
    ///   shared row: f32[32]
    ///   if local_id.x < 32 {
    ///     store row[local_id.x], 0.0
    ///     barrier
    ///   }
    /// }
    /// ```
    ///
    /// ## Remedy
    ///
    /// Move the barrier to where every thread reaches it.
    ///
    /// ```kir
    /// kernel fill workgroup(64) {
    ///   shared row: f32[32]
    ///   if local_id.x < 32 {
    ///     store row[local_id.x], 0.0
    ///   }
    ///   barrier
    /// }
    /// ```
    pub(crate) struct DivergentBarrier {
        absent: Mask,
    }
}

impl Rule for DivergentBarrier {
    const KIND: Kind = Kind::Fault;
    const SEVERITY: Severity = Severity::Warning;
    const CHECK: Check = Check::Kernel(check);

    fn word(&self, about: &About<'_>) -> (String, Vec<Note>) {
        let evidence = format!("{} will not arrive", mask::describe(self.absent));
        ("only some threads of the block reach this barrier".into(), about.evidence(&evidence))
    }
}

/// How many cells of each outcome are kept, to compare other warps with.
const REMEMBERED_CELLS: usize = 256;

fn check(context: &mut Context<'_>, barriers: &[(OpId, &[Site])]) -> Vec<Finding> {
    // Barriers under one guard have one cause, so only the first is reported.
    let mut seen: FxHashSet<&Guard> = FxHashSet::default();
    let mut findings = Vec::new();
    let descriptor = context.descriptor;
    let counts = |op| descriptor.barrier(op).is_some_and(|it| it.needs_every_thread());
    for &(op, sites) in barriers.iter().filter(|(op, _)| counts(*op)) {
        let fresh: Vec<&Site> = sites.iter().filter(|site| seen.insert(&site.guard)).collect();
        if let Some((witness, absent)) =
            fresh.iter().find_map(|site| diverge(context, site, fresh.len()))
        {
            let finding = Finding::new(DivergentBarrier { absent }, Anchor::Op(op), None);
            findings.push(Finding { witness: Some(witness), ..finding });
        }
    }
    findings
}

/// A warp with lanes that surely stay away while some thread of their block surely arrives.
fn diverge(context: &mut Context<'_>, site: &Site, siblings: usize) -> Option<(Witness, Mask)> {
    let arrives = context.terms.all(site.guard.parts());
    let terms = &context.terms;
    if !terms.has(arrives, Traits::THREADED) || is_guessed(terms, &site.guard, &[]) {
        return None;
    }
    // The cells in which some lanes of a warp arrive, and those in which some stay away.
    let mut arrivals: Vec<Cell> = Vec::new();
    let mut absences: Vec<(Cell, usize, Mask)> = Vec::new();
    let mut found = None;
    let query = Query {
        terms,
        guard: &Guard::always(),
        watched: &[arrives],
        scenario: Scenario::Certain,
        siblings,
    };
    search(&query, &context.budget, &mut |view: &View<'_>| {
        let value = view.watched(0);
        let sure = view.active & !value.moving & !value.unknown;
        let (present, absent) = (sure & value.truth(), sure & !value.truth());
        let here = (absent != 0).then(|| (view.cell.clone(), view.warp, absent));
        if present != 0 {
            arrivals.push(view.cell.clone());
        }
        let against_arrivals =
            here.iter().flat_map(|absence| arrivals.iter().map(move |cell| (cell, absence)));
        let against_absences =
            absences.iter().filter(|_| present != 0).map(|absence| (view.cell, absence));
        found = against_arrivals.chain(against_absences).find_map(
            |(arrival, (absence, warp, lanes))| {
                let mut point = view.point_at(&common_corner(arrival, absence)?);
                point.warp = *warp;
                Some((evidence::witness(site, &point, *lanes, None), *lanes))
            },
        );
        absences.extend(here);
        arrivals.truncate(REMEMBERED_CELLS);
        absences.truncate(REMEMBERED_CELLS);
        match view.frame().enumerate(&value.motion) {
            _ if found.is_some() => Verdict::Stop,
            Some(split) => Verdict::Split(split),
            None => Verdict::Settled,
        }
    });
    found
}

/// A point that lies in both cells, if one of their first values along each axis makes one.
fn common_corner(a: &Cell, b: &Cell) -> Option<Vec<u64>> {
    let corner = a
        .iter()
        .zip(b)
        .map(|(a, b)| Some(a.first.max(b.first)).filter(|&it| a.contains(it) && b.contains(it)));
    corner.collect()
}
