//! Gathers a file's races by their pairs of lines.

use super::{Remedy, Repair};
use crate::audit::{Code, Finding};
use crate::fix::cuda::Launched;
use crate::fix::cuda::barrier::{Mender, pair};

/// Each takes a compile or several, and one barrier often mends the rest too.
const MOST_RACES: usize = 8;

impl Repair<'_> {
    pub(super) fn barriers(&self) -> impl Iterator<Item = Remedy> {
        let mut all: Vec<(&Launched, &Finding, Vec<_>)> = Vec::new();
        let key = |it: &Finding| (it.code, it.race().map(|it| pair(it, |place| place.line)));
        for kernel in &self.kernels {
            for finding in
                [Code::DataRace, Code::WarpSynchronous].into_iter().flat_map(|it| kernel.shown(it))
            {
                let mut lines = finding.provenance.iter().flat_map(|it| it.lines());
                let Some(place) = lines.find(|it| kernel.is_edited(it)).and_then(|it| it.span)
                else {
                    continue;
                };
                match all.iter_mut().find(|it| key(it.1) == key(finding)) {
                    Some((.., places)) => places.push(place),
                    None => all.push((kernel, finding, vec![place])),
                }
            }
        }
        let mender = Mender { text: &self.text, kernels: &self.kernels, bench: self };
        all.into_iter().enumerate().filter_map(move |(position, (kernel, finding, places))| {
            let fixes = match position < MOST_RACES {
                true => mender.offer(kernel, finding.race()?).map_err(|it| it.text("")),
                false => Err(format!(
                    "only a file's first {MOST_RACES} races are tried; mend those first"
                )),
            };
            Some(Remedy { code: finding.code, places, fixes: fixes.map(|it| vec![it]) })
        })
    }
}
