//! Why a finding in CUDA gets no fix, and what to do by hand.

use warpsight_syntax::source::Doubt;

use crate::wording::code;
use crate::{SourceLocation, spell_extents};

/// A number is a line of the file that is edited, or 0 if that is not known. A name is a kernel's.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Refusal {
    Stopped,
    /// With the compiler's first error.
    NotCompiled(String),
    /// Likewise, of a probe.
    UnseenUse(String),
    OtherKernels,
    Doubt(Doubt),
    Undeclared,
    Elsewhere(SourceLocation),
    InLibrary,
    OneWord,
    Measured(u32),
    NotBuilt(u32),
    ConditionalElsewhere(SourceLocation),
    GuessedBlock(String),
    OverruledBlock(String, [u32; 3]),
    NoPitch,
    SeveralArrays,
    OtherAccess(u32),
    AddressAsNumber(u32),
    LeavesRow(u32),
    LeavesElement(u32),
    Fragment(u32),
    Faulty,
    UnknownSize(String),
    OtherLaunches(String),
    WrongSize,
    /// What the best layout would do to a kernel.
    Harm(String, String),
    NoGain,
    ConditionalJump(u32),
    /// Why no barrier is inserted.
    Barrier(&'static str),
}

impl Refusal {
    /// Of the refusals of an array's manners, the lowest says most.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::NoPitch => 2,
            Self::NoGain => 1,
            _ => 0,
        }
    }

    pub(crate) fn text(&self, array: &str) -> String {
        let array = code(array);
        let at = |line: &u32| if *line > 0 { format!("line {line}") } else { "some code".into() };
        let every_use =
            format!("change the layout by hand, there and at each other use of {array}");
        let (cause, remedy): (String, String) = match self {
            Self::Barrier(reason) => return (*reason).into(),
            Self::ConditionalJump(line) => return format!("the `#if` on {} may keep threads from a barrier in another build; add it by hand", at(line)),
            Self::Stopped => return "the check was cancelled".into(),
            Self::NotCompiled(error) => return format!("a copy of the file was not compiled: {error}"),
            Self::OneWord => return "the lanes meet on one word, which no layout parts; combine their values first".into(),
            Self::NoGain => return format!("no pad or swizzle that can be written for {array} helps much; change which lane takes which element"),
            Self::UnseenUse(error) => (format!("{array} is used where its name does not show ({error})"), every_use),
            Self::OtherKernels => ("an edited copy compiled to other kernels".into(), "change the layout by hand".into()),
            Self::Doubt(Doubt::NoArray) | Self::Undeclared => (
                format!("{array} is no plain array, and a struct or a union may be used in other ways"),
                "pad the array within it by hand, or declare that by itself".into(),
            ),
            Self::Doubt(Doubt::UsedWhole(line)) => (format!("{} uses {array} as a whole, and may rely on its layout", at(line)), every_use),
            Self::Doubt(Doubt::InMacro(name)) => (format!("the macro {} names {array}, and other code may use it", code(name)), every_use),
            Self::Doubt(Doubt::Conditional(line)) => (
                format!("the `#if` on {} may have another build access {array} otherwise", at(line)),
                "change the layout by hand, for each of its arms".into(),
            ),
            Self::ConditionalElsewhere(place) => (
                format!("the `#if` at {} may have another build access {array} otherwise", code(&place.to_string())),
                "change the layout by hand, for each of its arms".into(),
            ),
            Self::Elsewhere(place) => (format!("{array} is declared at {}", code(&place.to_string())), "fix that file".into()),
            Self::InLibrary => (format!("a library lays out {array}"), "try another of its algorithms or block sizes".into()),
            Self::Measured(line) => (
                format!("{} takes the size or the type of {array}, which a pad changes", at(line)),
                "write the old size there".into(),
            ),
            Self::NotBuilt(line) => (format!("{} uses {array}, and is in no kernel of this build", at(line)), every_use),
            Self::GuessedBlock(kernel) => (
                format!("the block of {} is a guess", code(kernel)),
                "state it above the kernel, as in `// warpsight: block=32,8`".into(),
            ),
            Self::OverruledBlock(kernel, block) => (
                format!("{} also runs in blocks of {}", code(kernel), spell_extents(*block)),
                "leave out the flag, comment or setting that states another".into(),
            ),
            Self::NoPitch => (format!("the subscripts of {array} have no constant pitch in common"), every_use),
            Self::SeveralArrays => (
                format!("the subscripts of {array} lead to several arrays in one kernel"),
                "change the layout of each by hand".into(),
            ),
            Self::OtherAccess(line) => (format!("{} may reach the memory of {array} under another name", at(line)), every_use),
            Self::AddressAsNumber(line) => (
                format!("{} compares, stores or computes with an address in {array}", at(line)),
                every_use,
            ),
            Self::LeavesRow(line) => (
                format!("the access on {} may leave the row of {array} that its subscript names", at(line)),
                "give it its own row and column, or bound its column with `if` or `%`".into(),
            ),
            Self::LeavesElement(line) => (
                format!("{} goes on from one element of {array} to its neighbours, which would move", at(line)),
                "give each element a subscript of its own".into(),
            ),
            Self::Fragment(line) => (
                format!("the `wmma` on {} takes the pitch of {array} as an argument", at(line)),
                "widen the rows by hand, in the declaration and in each such argument".into(),
            ),
            Self::Faulty => (format!("an access to {array} is out of bounds or misaligned"), "mend that first".into()),
            Self::UnknownSize(kernel) => (
                format!("the dynamic shared memory of {} has no fixed size", code(kernel)),
                "change the layout by hand, and the size in each launch with it".into(),
            ),
            Self::OtherLaunches(kernel) => (
                format!("{} may be launched where this file's `<<<>>>` do not show", code(kernel)),
                "change the layout by hand, and the size in each launch with it".into(),
            ),
            Self::WrongSize => (
                format!("{array} did not get the size that the edit meant"),
                "put parentheses around the macros in its size".into(),
            ),
            Self::Harm(kernel, what) => (
                format!("with the best edit, {} {what}", code(kernel)),
                "make the change for each instance by hand".into(),
            ),
        };
        format!("{cause}; {remedy}")
    }
}
