//! What a hover says of races.

use warpsight_syntax::descriptor::BindingId;

use super::Shown;
use crate::audit::{Code, End, Finding, RaceVerdict};
use crate::wording::code;
use crate::{Hover, Picture};

/// An access may race with any number of others.
const MOST_RACES: usize = 2;

impl<'a> Shown<'a> {
    /// Those with an end that `is_hovered`.
    pub(in crate::editor) fn races_at(
        self,
        is_hovered: impl Fn(End<'a>) -> bool,
    ) -> impl Iterator<Item = &'a Finding> {
        self.findings()
            .filter(move |it| it.race().is_some() && it.ends().any(&is_hovered))
            .take(MOST_RACES)
    }

    /// Puts a race above the costs in `hover`, since it matters more. `more` follows its witness.
    pub(in crate::editor) fn lead_with(
        &self,
        race: &Finding,
        more: Option<String>,
        hover: &mut Hover,
    ) {
        let Some(own) = race.race() else { return };
        let position =
            hover.pictures.iter().take_while(|it| matches!(it, Some(Picture::Meeting(_)))).count();
        let witness = race.notes.iter().filter(|it| it.anchor.is_none()).map(|it| it.text.clone());
        let [first, second] = [&own.first, &own.second].map(|end| {
            let place =
                end.provenance.as_ref().map(|it| format!(" at {}", code(&it.location.to_string())));
            format!("the {}{}", <&str>::from(end.kind), place.unwrap_or_default())
        });
        let name =
            if race.code == Code::DataRace { "data race" } else { "lanes taken to run in step" };
        let section =
            (format!("{name}: nothing orders {first} and {second}"), witness.chain(more).collect());
        // Each instance of a template has the race too.
        let is_new =
            self.kernel.compiled().is_none() || hover.sections.iter().all(|it| it.0 != section.0);
        if position < MOST_RACES && is_new {
            hover.sections.insert(position, section);
            hover
                .pictures
                .insert(position, Some(Picture::of_race(own, self.kernel.audit.target.warp_size)));
        }
    }

    /// Of a buffer in shared memory.
    pub(super) fn race_fact(&self, id: BindingId) -> &'static str {
        match self.kernel.audit.race_verdict(id) {
            RaceVerdict::Free => "races: none, for any data and any open argument",
            RaceVerdict::Undecided => "races: not decided",
            RaceVerdict::Raced => "races: threads meet in it with no barrier between",
        }
    }
}
