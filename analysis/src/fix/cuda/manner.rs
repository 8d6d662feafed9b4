//! The ways in which a layout can be written for an array, as its declaration and subscripts allow.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use warpsight_syntax::Span;
use warpsight_syntax::source::{Expression, Product, SourceText, Storage, Use, has_word};

use super::{Refusal, Subject};
use crate::fix::layout::Family;

/// How many factors are tried as the pitch.
const MOST_PITCHES: usize = 2;

#[derive(Clone, PartialEq)]
pub(super) enum Manner {
    /// `tile[32][33]`
    Extent,
    /// `tile[y][swizzle(y, x)]`
    Column,
    /// `cells[y * 33 + x]`, for this factor.
    Pitch(Expression),
    /// `cells[swizzle(i)]` or `cells[padded(i)]`
    Index(Family),
}

impl Manner {
    /// The smallest edit first.
    pub(super) fn all(subject: Subject<'_>) -> Vec<Self> {
        if subject.array.extents.len() > 1 {
            return vec![Self::Extent, Self::Column];
        }
        let indices = [Family::Swizzles, Family::Pads].map(Self::Index);
        pitches(subject).into_iter().map(Self::Pitch).chain(indices).collect()
    }

    /// What needs no compiler to tell.
    pub(super) fn suits(&self, Subject { text, array, .. }: Subject<'_>) -> Result<(), Refusal> {
        let measured = array.measures.iter().find(|(_, is_of_element)| !is_of_element);
        if let Some((name, _)) = measured.filter(|_| self.family() == Family::Pads) {
            return Err(Refusal::Measured(text.line_of(name.start)));
        }
        // The row is written twice, and has to be the same both times.
        let mut subscripts = array.uses.iter().flat_map(|it| &it.subscripts);
        let is_repeated = *self == Self::Column && subscripts.any(|it| text.has_effects(*it));
        // One remapping is not piled on another.
        let is_remapped = |it: &Use| {
            it.subscripts.last().is_some_and(|&it| {
                ["swizzled", "padded"].iter().any(|name| text.slice(it).starts_with(name))
                    && text.has_effects(it)
            })
        };
        if is_repeated || array.uses.iter().all(is_remapped) {
            Err(Refusal::NoGain)
        } else {
            Ok(())
        }
    }

    pub(super) fn family(&self) -> Family {
        match self {
            Self::Extent | Self::Pitch(_) => Family::Pads,
            Self::Column => Family::Swizzles,
            Self::Index(family) => *family,
        }
    }
}

/// The terms of the expression at `span` that have `pitch` as a factor, each once.
pub(super) fn products_with(text: &SourceText, span: Span, pitch: &Expression) -> Vec<Product> {
    let mut products = text.products(span);
    products.retain(|it| it.factor.key() == pitch.key());
    products.dedup_by_key(|it| it.term);
    products
}

/// The likeliest first. Only the compiler can tell which factor of `y * width` is a constant.
fn pitches(Subject { text, array, .. }: Subject<'_>) -> Vec<Expression> {
    let indices = || array.uses.iter().map(|it| it.subscripts[0]);
    // The probe writes an index several times.
    if indices().any(|it| text.has_effects(it)) {
        return Vec::new();
    }
    let mut seen = FxHashSet::default();
    let factors = indices().flat_map(|it| text.products(it)).map(|it| it.factor);
    let is_likely =
        |it: &Expression| !has_word(&it.key(), "threadIdx") && it.number().is_none_or(|it| it > 2);
    let mut factors: Vec<_> = factors.filter(|it| is_likely(it) && seen.insert(it.key())).collect();
    factors.sort_by_cached_key(|pitch| {
        let is_in = |span| !products_with(text, span, pitch).is_empty();
        let is_declared = array.storage == Storage::Static && is_in(array.extents[0]);
        Reverse((indices().filter(|it| is_in(*it)).count(), is_declared, pitch.number()))
    });
    factors.truncate(MOST_PITCHES);
    factors
}
