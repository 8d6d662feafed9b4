//! What each pass did, as a table or as JSON. `docs/optimizer.md` describes both. JSON fields may be
//! added, but never changed.

use serde_json::{Map, Value, json};
use warpsight_analysis::{Catalog, CatalogEntry, Decision, Measures, Optimization, Step};

use super::printable;

/// Lines are wrapped to this many characters.
const WIDTH: usize = 100;

/// The gate that undid a pass, and the kind of a refusal.
fn causes(decision: Decision) -> (Option<&'static str>, Option<&'static str>) {
    match decision {
        Decision::Undone(gate) => (Some(gate.into()), None),
        Decision::Refused(refusal) => (None, Some(refusal.into())),
        _ => (None, None),
    }
}

fn iterations(run: &Optimization) -> u32 {
    run.steps.last().map_or(0, |step| step.iteration)
}

pub(crate) fn json(path: &str, runs: &[Optimization], catalog: &Catalog) -> String {
    let kernels = runs.iter().map(|run| {
        json!({
            "name": run.kernel.kernel.descriptor.name,
            "target": run.kernel.audit.target.name(),
            "iterations": iterations(run),
            "fixpoint": run.is_fixpoint,
            "before": measures_json(run.before),
            "after": measures_json(run.after),
            "steps": run.explain(catalog).map(step_json).collect::<Vec<_>>(),
        })
    });
    format!("{}\n", json!({"version": 1, "path": path, "kernels": kernels.collect::<Vec<_>>()}))
}

fn measures_json(measures: Measures) -> Map<String, Value> {
    measures.named().into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

fn step_json((step, entry): (&Step, Option<&CatalogEntry>)) -> Value {
    let (gate, refusal) = causes(step.decision);
    let catalog = entry.map(|entry| {
        json!({
            "module": entry.module,
            "phase": <&str>::from(entry.phase),
            "boundary": <&str>::from(entry.boundary),
            "invariant": entry.invariant,
            "cost_model": entry.cost_model,
            "benchmark": entry.benchmark,
        })
    });
    json!({
        "iteration": step.iteration,
        "pass": step.pass,
        "decision": <&str>::from(step.decision),
        "gate": gate,
        "refusal": refusal,
        "reason": step.reason,
        "detail": step.detail,
        "nanoseconds": u64::try_from(step.time.as_nanos()).unwrap_or(u64::MAX),
        "uncatalogued": catalog.is_none(),
        "catalog": catalog,
        "change": measures_json(step.change),
    })
}

/// A row's cells, and the notes that go under it.
struct Row {
    cells: Vec<String>,
    notes: Vec<String>,
}

impl Row {
    fn new(cells: &[&str]) -> Self {
        Self { cells: cells.iter().map(|&cell| cell.into()).collect(), notes: Vec::new() }
    }
}

/// The catalog's fields are the same in every iteration, so they come once, at the end.
pub(crate) fn table(runs: &[Optimization], catalog: &Catalog) -> String {
    let mut sections = Vec::new();
    let mut passes: Vec<(&str, Option<&CatalogEntry>)> = Vec::new();
    for run in runs {
        for (step, entry) in run.explain(catalog) {
            if passes.iter().all(|&(pass, _)| pass != step.pass) {
                passes.push((step.pass, entry));
            }
        }
        let header = Row::new(&["#", "pass", "decision", "reason", "time"]);
        let steps = aligned(header, run.steps.iter().map(step_row), &[0, 4]);
        sections.extend([heading(run), steps, totals(run)]);
    }
    let header = Row::new(&["pass", "phase", "boundary", "cost model"]);
    sections.push(aligned(header, passes.into_iter().map(catalog_row), &[]));
    sections.join("\n")
}

fn heading(run: &Optimization) -> String {
    let (name, target) = (&run.kernel.kernel.descriptor.name, run.kernel.audit.target.name());
    let end = if run.is_fixpoint { "a fixpoint in" } else { "no fixpoint by" };
    format!("kernel `{}` on {target}: {end} iteration {}\n", printable(name), iterations(run))
}

fn step_row(step: &Step) -> Row {
    let word: &str = step.decision.into();
    let (gate, refusal) = causes(step.decision);
    let decision = gate.or(refusal).map_or(word.into(), |cause| format!("{word} ({cause})"));
    let time = format!("{:.3} ms", step.time.as_secs_f64() * 1e3);
    let mut row =
        Row::new(&[&step.iteration.to_string(), step.pass, &decision, step.reason, &time]);
    let changes = step.change.named().into_iter().filter(|&(_, change)| change != 0);
    let changes: Vec<_> = changes.map(|(name, change)| format!("{name}={change:+}")).collect();
    row.notes.extend(step.detail.clone().into_iter().chain([changes.join(" ")]));
    row
}

fn totals(run: &Optimization) -> String {
    let columns = [run.before, run.after, run.after - run.before].map(Measures::named);
    let rows = columns[0].iter().enumerate().map(|(index, &(name, before))| {
        let (after, change) = (columns[1][index].1, columns[2][index].1);
        Row::new(&[name, &before.to_string(), &after.to_string(), &format!("{change:+}")])
    });
    aligned(Row::new(&["measure", "before", "after", "change"]), rows, &[1, 2, 3])
}

fn catalog_row((pass, entry): (&str, Option<&CatalogEntry>)) -> Row {
    let Some(entry) = entry else { return Row::new(&[pass, "uncatalogued"]) };
    let mut row = Row::new(&[pass, entry.phase.into(), entry.boundary.into(), &entry.cost_model]);
    row.notes = vec![
        format!("invariant: {}", entry.invariant),
        format!("module: {}", entry.module),
        format!("benchmark: {}", entry.benchmark),
    ];
    row
}

/// The `numeric` columns are flush right.
fn aligned(header: Row, rows: impl Iterator<Item = Row>, numeric: &[usize]) -> String {
    let rows = std::iter::once(header).chain(rows);
    let (cells, notes): (Vec<_>, Vec<_>) = rows.map(|row| (row.cells, row.notes)).unzip();
    let mut text = String::new();
    for (line, notes) in super::table(cells, numeric).iter().zip(notes) {
        text.extend([line, "\n"]);
        notes.iter().for_each(|note| push_wrapped(&mut text, &printable(note)));
    }
    text
}

fn push_wrapped(text: &mut String, note: &str) {
    const INDENT: &str = "      ";
    let mut words = note.split(' ').filter(|_| !note.is_empty()).peekable();
    while let Some(first) = words.next() {
        let mut line = format!("{INDENT}{first}");
        while let Some(word) = words.next_if(|it| line.chars().count() + it.chars().count() < WIDTH)
        {
            line.extend([" ", word]);
        }
        text.extend([&line, "\n"]);
    }
}

#[cfg(test)]
mod tests {
    use warpsight_analysis::{Document, Format, Settings};

    use super::*;

    #[test]
    fn a_pass_without_an_entry_is_uncatalogued() {
        let mut document =
            Document::new(Format::Kir, "kernel k workgroup(1) {\n}\n", Settings::default());
        let runs = document.kernels().iter().map(|it| document.optimize(it)).collect::<Vec<_>>();
        let catalog: Catalog = Catalog::standard().entries()[1..].iter().cloned().collect();
        let table = table(&runs, &catalog);
        let lines: Vec<_> = table.lines().filter(|it| it.contains("uncatalogued")).collect();
        assert_eq!(lines, ["variable-forwarding    uncatalogued"]);
        let json: Value = serde_json::from_str(&json("-", &runs, &catalog)).unwrap();
        let steps = &json["kernels"][0]["steps"];
        assert_eq!([&steps[0]["uncatalogued"], &steps[1]["uncatalogued"]], [true, false]);
        assert!(steps[0]["catalog"].is_null());
    }
}
