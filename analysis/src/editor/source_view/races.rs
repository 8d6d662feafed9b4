//! The races in a hover on a source file.

use super::SourceView;
use crate::Hover;

impl SourceView {
    pub(super) fn with_races(&self, mut hover: Hover) -> Hover {
        let span = Some(hover.span);
        for (part, kernel) in self.kernels() {
            let races = kernel
                .races_at(|(_, place)| place.and_then(|it| part.span(part.own_line(it)?)) == span);
            races.for_each(|race| kernel.lead_with(race, None, &mut hover));
        }
        hover
    }
}
