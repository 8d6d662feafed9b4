//! The ranking for people.

use std::collections::BTreeMap;

use warpsight_analysis::{
    AccessReport, Anchor, Certainty, Diagnostic, Recommendation, Review, Score, Unit,
};

use super::Ranking;
use crate::render::{Report, count, printable, table};

/// Of a kernel's recommendations, opportunities and accesses. The JSON has them all.
const MOST_ROWS: usize = 20;

impl Ranking<'_> {
    pub(crate) fn concise(&self, with_opportunities: bool) -> String {
        let lines = self.kernels.iter().map(|(file, review)| {
            let opportunities =
                with_opportunities.then(|| format!("; {}", listed(&review.score.opportunities)));
            let opportunities = opportunities.filter(|_| !review.opportunities.is_empty());
            let path = (self.files > 1).then(|| format!(" in {}", file.path));
            [Some(headline(review)), opportunities, path].into_iter().flatten().collect()
        });
        finish(lines.chain((self.kernels.len() != 1).then(|| self.total())).collect())
    }

    pub(crate) fn full(&self) -> String {
        let mut lines = Vec::new();
        for (file, review) in &self.kernels {
            lines.extend((!lines.is_empty()).then(String::new));
            lines.push(headline(review));
            lines.extend(indented(details(file, review)));
        }
        if self.kernels.len() != 1 {
            lines.extend((!lines.is_empty()).then(String::new));
            lines.push(self.total());
            lines.extend(indented(counts(&self.totals)));
        }
        finish(lines)
    }

    fn total(&self) -> String {
        format!(
            "Total of {} in {}: waste={:.2}, {}",
            count(self.kernels.len(), "kernel"),
            count(self.files, "file"),
            self.totals.waste,
            count(self.recommendations(), "recommendation")
        )
    }
}

fn finish(lines: Vec<String>) -> String {
    lines.iter().map(|line| format!("{}\n", printable(line.trim_end()))).collect()
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
}

fn headline(review: &Review) -> String {
    let name = Some(review.kernel.kernel.descriptor.name.as_str()).filter(|it| !it.is_empty());
    let (name, Review { score, recommendations, faults, .. }) =
        (name.unwrap_or("<unnamed>"), review);
    if score.waste > 0.0 || !recommendations.is_empty() {
        let top = recommendations.first().map(|it| format!(" (top: {})", it.finding.message));
        let number = count(recommendations.len(), "recommendation");
        return format!("{name}: waste={:.2}, {number}{}", score.waste, top.unwrap_or_default());
    }
    // "Clean" alone would promise too much of these.
    let unknown = format!("{} of unknown cost", count(score.unknown_accesses, "access"));
    let reservations = [
        (review.kernel.kernel.has_errors, "errors".to_owned()),
        (!faults.is_empty(), count(faults.len(), "fault")),
        (score.unknown_accesses > 0, unknown),
    ];
    let reservations: Vec<_> = reservations.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    match reservations.is_empty() {
        true => format!("{name}: clean"),
        false => format!("{name}: clean (apart from {})", reservations.join(", ")),
    }
}

fn details(file: &Report, review: &Review) -> Vec<String> {
    let kernel = &review.kernel;
    let place = file.place(kernel.span(Anchor::Kernel));
    let signature = kernel.compiled().map(|it| format!("{} at ", it.signature)).unwrap_or_default();
    let mut lines = vec![format!("{signature}{place}, on {}", kernel.audit.target)];
    lines.extend(counts(&review.score));
    let finding =
        |it: &Diagnostic| vec![format!("{}: {}: {}", file.region_of(it), it.code, it.message)];
    let sections = [
        ("Faults", limited(&review.faults, finding)),
        (
            "Recommendations",
            limited(&alike(&review.recommendations), |it| recommendation(file, it)),
        ),
        ("Opportunities", limited(&review.opportunities, finding)),
        ("Accesses, with the sums for one group", accesses(file, review)),
    ];
    for (title, section) in sections.into_iter().filter(|(_, section)| !section.is_empty()) {
        lines.extend([String::new(), title.to_owned()]);
        lines.extend(indented(section));
    }
    lines
}

fn limited<T>(items: &[T], lines: impl Fn(&T) -> Vec<String>) -> Vec<String> {
    items.iter().take(MOST_ROWS).flat_map(lines).chain(left_out(items.len())).collect()
}

fn left_out(rows: usize) -> Option<String> {
    (rows > MOST_ROWS)
        .then(|| format!("and {} more; `--format json` has them all", rows - MOST_ROWS))
}

/// Without the zeros of a whole number.
fn number(number: f64) -> String {
    ((number * 100.0).round() / 100.0).to_string()
}

/// Nine stores with one stride have one cause.
fn alike(recommendations: &[Recommendation]) -> Vec<Vec<&Recommendation>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), BTreeMap::new());
    for it in recommendations {
        let position = *positions.entry((&it.finding.message, &it.advice)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(it);
    }
    groups
}

fn recommendation(file: &Report, alike: &[&Recommendation]) -> Vec<String> {
    let (it, others) = (alike[0], &alike[1..]);
    let category: &str = it.category.into();
    let (place, speedup) = (file.region_of(&it.finding), number(it.access_speedup));
    let loads = if category == "promotion" { "these loads" } else { "this access" };
    let mut lines = vec![
        format!("P{} {place}: {category}: {}", it.priority, it.finding.message),
        format!("   {}; at most {speedup}x on {loads}", it.advice),
    ];
    lines.extend(others.first().map(|next| {
        let more = (others.len() > 1).then(|| format!(", and {} more", others.len() - 1));
        format!("   the same at {}{}", file.region_of(&next.finding), more.unwrap_or_default())
    }));
    lines
}

/// "3 load, 2 store"
fn listed(counts: &BTreeMap<&str, usize>) -> String {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|&(_, number)| std::cmp::Reverse(number));
    counts.iter().map(|(name, number)| format!("{number} {name}")).collect::<Vec<_>>().join(", ")
}

fn counts(score: &Score) -> Vec<String> {
    let among = |accesses: usize, kinds: &[(usize, &str)], excess: f64, unit: &str| {
        let kinds =
            kinds.iter().filter(|it| it.0 > 0).map(|(number, kind)| format!(", {number} {kind}"));
        let excess =
            (excess > 0.0).then(|| format!("; {} excess {unit} per group", number(excess)));
        kinds.chain(excess).fold(count(accesses, "access"), |text, part| text + &part)
    };
    let global = [(score.uncoalesced, "uncoalesced"), (score.misaligned, "misaligned")];
    let shared = [
        (score.critical_conflicts, "critical"),
        (score.severe_conflicts, "severe"),
        (score.mild_conflicts, "mild"),
    ];
    let rows = [
        (
            score.global_accesses,
            "coalescing",
            among(score.global_accesses, &global, score.excess_sectors, "sectors"),
        ),
        (
            score.shared_accesses,
            "bank conflicts",
            among(score.shared_accesses, &shared, score.excess_wavefronts, "wavefronts"),
        ),
        (score.promotions, "promotion", count(score.promotions, "candidate")),
        (
            score.uncounted_accesses,
            "not in the excess",
            count(score.uncounted_accesses, "access") + " of unknown trip count",
        ),
        (score.unknown_accesses, "unknown cost", count(score.unknown_accesses, "access")),
        (score.opportunities.len(), "opportunities", listed(&score.opportunities)),
        (score.ops.len(), "ops", listed(&score.ops)),
    ];
    let rows = rows.into_iter().filter(|row| row.0 > 0);
    table(rows.map(|(_, name, text)| vec![format!("{name}:"), text]).collect(), &[])
}

/// The columns are Nsight Compute's, for one instruction.
fn accesses(file: &Report, review: &Review) -> Vec<String> {
    let kernel = &review.kernel;
    let excess = |it: &AccessReport| it.figures.as_ref()?.totals.map(|it| it.actual - it.ideal);
    let mut accesses: Vec<_> = kernel.audit.accesses.iter().collect();
    if accesses.len() > MOST_ROWS {
        accesses.sort_by(|a, b| excess(b).unwrap_or(0.0).total_cmp(&excess(a).unwrap_or(0.0)));
    }
    let rows = accesses.iter().take(MOST_ROWS).map(|access| {
        let (kind, certainty): (&str, &str) = (access.kind.into(), access.certainty.into());
        let figures = access.figures.as_ref();
        let unit = figures.map(|figures| match figures.unit {
            Unit::Wavefront => "wavefronts",
            Unit::Sector => "sectors",
            Unit::Address => "addresses",
        });
        let sums = figures.and_then(|figures| figures.totals).map_or([const { None }; 4], |it| {
            [it.requests, it.actual, it.ideal, it.actual - it.ideal].map(|it| Some(number(it)))
        });
        let [requests, actual, ideal, excess] = sums.map(|sum| sum.unwrap_or("-".into()));
        vec![
            file.short_place(kernel, access.op),
            format!(
                "{kind} {}",
                printable(&kernel.kernel.descriptor.bindings[access.binding].name)
            ),
            unit.unwrap_or("-").into(),
            requests,
            actual,
            ideal,
            excess,
            if access.certainty == Certainty::Exact { String::new() } else { certainty.into() },
        ]
    });
    let header = ["at", "access", "unit", "requests", "actual", "ideal", "excessive"];
    let header = (!accesses.is_empty()).then(|| header.map(String::from).to_vec());
    let mut lines = table(header.into_iter().chain(rows).collect(), &[3, 4, 5, 6]);
    lines.extend(left_out(accesses.len()));
    lines
}
