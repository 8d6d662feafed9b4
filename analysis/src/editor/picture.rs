//! One request or one race, laid out so that it can be drawn. It holds no text of the user's.

use crate::audit::{Figures, Race};
use crate::machine::cost::{Model, Request, Rule};
use crate::machine::mask::{self, Mask, filter, lanes_of};
use crate::machine::target::Service;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Picture {
    Banks(Banks),
    Sectors(Sectors),
    #[doc(hidden)]
    Meeting(Meeting),
}

/// Two threads that race on one byte.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Meeting {
    pub warp_size: u32,
    pub byte: u64,
    /// The earlier first: each one's warp and lane, and a verb for what it does.
    pub threads: [(u32, u8, &'static str); 2],
}

/// The costliest of the phases that shared memory serves a request in. Lanes of different
/// phases never collide, so a picture of them all would mislead.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Banks {
    pub warp_size: u32,
    /// Says which lanes are shown, if the request has others.
    pub caption: Option<String>,
    /// Every bank, in order.
    pub banks: Vec<Bank>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bank {
    pub lanes: Vec<u8>,
    /// Those lanes in words.
    pub label: String,
    /// The wavefronts that it needs. More than one is a collision.
    pub depth: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sectors {
    pub warp_size: u32,
    /// Those that the request touches, by address.
    pub sectors: Vec<Sector>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sector {
    /// Of its first byte, from the buffer's aligned base.
    pub address: i64,
    /// Each lane, with the first byte that it uses here.
    pub lanes: Vec<(u8, u32)>,
    /// Those lanes in words.
    pub label: String,
    /// For each byte, whether some lane uses it.
    pub used: Vec<bool>,
}

impl Picture {
    pub(crate) fn of_race(race: &Race, warp_size: u32) -> Self {
        let threads =
            [&race.first, &race.second].map(|it| (it.witness.warp, it.witness.lanes[0], it.verb()));
        Self::Meeting(Meeting { warp_size, byte: race.byte, threads })
    }

    /// The most wasteful request. The constant bank has no picture.
    pub(crate) fn new(figures: &Figures) -> Option<Self> {
        let (model, request) = (&figures.model, &figures.request());
        match model.rule {
            Rule::Banks { service, shares_words } => {
                Banks::new(model, request, service, shares_words).map(Self::Banks)
            }
            Rule::Sectors { unit } => Some(Self::Sectors(Sectors::new(model, request, unit))),
            Rule::Addresses => None,
        }
    }
}

fn label(lanes: Mask) -> String {
    if lanes == 0 { String::new() } else { mask::describe(lanes) }
}

impl Banks {
    fn new(model: &Model, request: &Request, service: Service, shares_words: bool) -> Option<Self> {
        let (phase, phases) = model.costliest_phase(request)?;
        let mut banks: Vec<(Mask, u32)> = vec![(0, 0); service.banks as usize];
        for lane in lanes_of(phase) {
            model.banks(service, request, 1 << lane, false).for_each(|it| banks[it].0 |= 1 << lane);
        }
        model.banks(service, request, phase, shares_words).for_each(|it| banks[it].1 += 1);
        let banks = banks.into_iter().map(|(lanes, depth)| Bank {
            lanes: lanes_of(lanes).map(|lane| lane as u8).collect(),
            label: label(lanes),
            depth,
        });
        let caption = (phases > 1)
            .then(|| format!("served in {phases} phases; the costliest has {}", label(phase)));
        Some(Self { warp_size: model.warp_size, caption, banks: banks.collect() })
    }
}

impl Sectors {
    fn new(model: &Model, request: &Request, unit: u32) -> Self {
        let indices = model.units(request, request.active, unit.into(), true);
        let sectors = indices.into_iter().map(|index| {
            let address = index * i64::from(unit);
            let bytes_of = |lane: usize| {
                let start = request.addresses[lane].saturating_sub(address);
                let within = |offset: i64| offset.clamp(0, unit.into()) as usize;
                within(start)..within(start.saturating_add(model.bytes.into()))
            };
            let lanes = filter(request.active, |lane| !bytes_of(lane).is_empty());
            let mut used = vec![false; unit as usize];
            lanes_of(lanes).for_each(|lane| used[bytes_of(lane)].fill(true));
            let starts = lanes_of(lanes).map(|lane| (lane as u8, bytes_of(lane).start as u32));
            Sector { address, lanes: starts.collect(), label: label(lanes), used }
        });
        Self { warp_size: model.warp_size, sectors: sectors.collect() }
    }

    /// The bytes that are fetched and used, and those that are fetched in vain.
    pub fn used_and_wasted(&self) -> (usize, usize) {
        let bytes = || self.sectors.iter().flat_map(|sector| &sector.used);
        let used = bytes().filter(|&&is_used| is_used).count();
        (used, bytes().count() - used)
    }
}
