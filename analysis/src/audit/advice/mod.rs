//! What the user could do about a finding, where no fix makes the edit.

mod gathering;

use warpsight_syntax::descriptor::BindingId;
use warpsight_syntax::source::Language;

use super::{Figures, Unit};
use crate::machine::cost::{Model, Rule};
use crate::wording::{Words, count};
pub(crate) use gathering::{Gathering, Least, Scatter};

#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Advice {
    /// It has been tried, and audited.
    Layout(TriedLayout),
    /// Likewise.
    SwapAxes,
    Stage,
    CombineLanes,
    PadOrSwizzle,
    /// The search for a layout found none.
    NoLayout,
    /// Likewise, and the access is a library's own.
    InLibrary,
    Gather(Gathering),
    /// The hardware fixes which lane moves what.
    Fragment,
    /// In bytes.
    FragmentPitch {
        now: u64,
        better: u64,
        /// A static array would no longer fit.
        must_be_dynamic: bool,
    },
    AlignToSector,
    /// The lanes are apart, but not by much.
    Slight,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct TriedLayout {
    pub plan: Plan,
    pub element: Element,
    /// The most that any access of the buffer is left with.
    pub ways: u32,
    /// How many of the buffer's accesses have figures, and whether those are all.
    pub costed: usize,
    pub is_complete: bool,
    /// A `cp.async` of 16 bytes fills it.
    pub is_copied_to: bool,
}

/// In bytes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Plan {
    /// Unless the declaration confirms `row`, it is only a stride between lanes.
    WidenRows {
        row: u64,
        by: u64,
        is_declared: bool,
    },
    Pad {
        every: u64,
        by: u64,
    },
    Swizzle {
        every: u64,
        mask: u64,
    },
}

/// What the plan is counted in for the user.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Element {
    pub bytes: u64,
    /// Its type in the source.
    pub name: Option<&'static str>,
}

impl Advice {
    /// The usual remedy for wasteful figures.
    pub(super) fn of(figures: &Figures) -> Self {
        match figures.unit {
            _ if is_on_one_word(figures) => Self::CombineLanes,
            Unit::Wavefront => Self::PadOrSwizzle,
            _ if is_in_a_row(figures) => figures.advice.unwrap_or(Self::AlignToSector),
            _ => figures.advice.unwrap_or(Self::Slight),
        }
    }

    /// `layout:tile`. It stays the same through edits.
    pub(crate) fn key(&self, words: &Words<'_>, buffer: BindingId) -> String {
        format!("{}:{}", <&str>::from(self), words.descriptor.bindings[buffer].name)
    }

    /// `written` is the access as its source has it, if that is known.
    pub(crate) fn text(&self, words: &Words<'_>, buffer: BindingId, written: &str) -> String {
        let buffer = words.buffer(buffer);
        match self {
            Self::Layout(layout) => layout.text(&buffer),
            Self::SwapAxes => format!("Swap x and y in {}", Self::axes(words)),
            Self::Stage => format!("Stage {buffer} in shared memory"),
            Self::CombineLanes => {
                format!("Combine the lanes' values before the atomic on {buffer}")
            }
            Self::PadOrSwizzle => format!("Pad or swizzle {buffer}"),
            Self::NoLayout if words.language() == Language::Triton => {
                "Triton lays out shared memory by itself; other block sizes or another `num_warps` may change this".into()
            }
            Self::NoLayout if words.compiled.is_some_and(|it| !it.plausible_blocks.is_empty()) => {
                format!("no advice: no pad or swizzle of {buffer} was seen to help in every block that it may have; state the block")
            }
            Self::NoLayout => {
                format!("no advice: no pad or swizzle that was tried helps the accesses of {buffer} as a whole")
            }
            Self::Gather(gathering) => gathering.text(words.language(), &buffer, written),
            Self::InLibrary => format!(
                "the access is within a library, which lays out {buffer}: only another of its algorithms or block sizes would change this"
            ),
            Self::Fragment => format!("the hardware fixes which lane moves which element of a fragment: go through a tile in shared memory, and copy whole rows of {buffer}"),
            Self::FragmentPitch { now, better, must_be_dynamic } => format!(
                "this fragment's rows are {now} bytes apart in {buffer}; {better} makes it conflict-free, and whatever else uses those rows has to follow{}",
                if *must_be_dynamic { "; the larger buffer then has to be `extern __shared__`" } else { "" }
            ),
            Self::AlignToSector => format!("start each warp's part of {buffer} on a sector"),
            Self::Slight => format!("no advice: the lanes leave gaps in {buffer}, but too few for a change to pay"),
        }
    }

    /// Where x and y are to be swapped.
    pub(super) fn axes(words: &Words<'_>) -> &'static str {
        match words.is_kir() {
            true => "the ids, the workgroup and the grid",
            false => "`threadIdx`, `blockIdx`, `blockDim` and the launch",
        }
    }
}

/// Whether the request would take its ideal if it started on a sector.
fn is_in_a_row(figures: &Figures) -> bool {
    let mut request = figures.request();
    let start = figures.witness.addresses.iter().copied().min().unwrap_or(0);
    request.addresses.iter_mut().for_each(|it| *it = it.wrapping_sub(start));
    let cost = figures.model.cost(&request);
    cost.actual == cost.ideal
}

/// The lanes of an atomic take turns even where no layout could part them.
fn is_on_one_word(figures: &Figures) -> bool {
    let Rule::Banks { service, shares_words: false } = figures.model.rule else { return false };
    let as_a_store = Model { rule: Rule::Banks { service, shares_words: true }, ..figures.model };
    as_a_store.cost(&figures.request()).ways() == 1
}

impl TriedLayout {
    fn text(&self, buffer: &str) -> String {
        let (Element { bytes, name }, outcome) = (self.element, self.outcome());
        let noun = match name {
            Some(name) => name.into(),
            None if bytes == 1 => "byte".into(),
            None => format!("{bytes}-byte element"),
        };
        match self.plan {
            Plan::WidenRows { row, by, is_declared } => {
                let (wider, elements) = (row + by, (row + by) / bytes);
                let aside = match name {
                    _ if bytes == 1 => String::new(),
                    Some(name) => format!(" ({})", count(elements, name)),
                    None => format!(" ({elements} elements of {bytes} bytes)"),
                };
                match is_declared {
                    true => format!("rows of {buffer} are {row} bytes; {wider}{aside} {outcome}"),
                    false => {
                        format!("if rows of {buffer} are {row} bytes, {wider}{aside} {outcome}")
                    }
                }
            }
            Plan::Pad { every, by } => {
                let times = if by == bytes { String::new() } else { format!(" * {}", by / bytes) };
                let index = format!("i + i / {}{times}", every / bytes);
                format!("padding {buffer}, with `{index}` for its {noun} `i`, {outcome}")
            }
            Plan::Swizzle { every, mask } => {
                let key = match every.is_power_of_two() {
                    true => format!("i >> {}", every.ilog2()),
                    false => format!("i / {every}"),
                };
                let index = format!("i ^ (({key}) & {})", mask / bytes);
                format!("swizzling {buffer}, with `{index}` for its {noun} `i`, {outcome}")
            }
        }
    }

    fn outcome(&self) -> String {
        let accesses = match (self.costed, self.is_complete) {
            (1, true) => "its access".into(),
            (2, true) => "both accesses".into(),
            (costed, true) => format!("all {costed} accesses"),
            (costed, false) => format!("the {} of known cost", count(costed, "access")),
        };
        let is_in_doubt = self.is_copied_to && !matches!(self.plan, Plan::Swizzle { .. });
        let doubt = if is_in_doubt {
            ", though a `cp.async` into padded rows may cost more than that"
        } else {
            ""
        };
        match self.ways {
            1 => format!("makes {accesses} conflict-free{doubt}"),
            ways => format!("makes {accesses} at most {ways}-way{doubt}"),
        }
    }
}
