//! Writes a promotion into the text: the tile, its fill, the barrier and the redirected loads.

use warpsight_syntax::descriptor::{Axis, BindingId, OpId};
use warpsight_syntax::{Span, TextEdit, kir};

use super::Plans;
use super::polynomial::{Extent, Formula, Polynomial};
use super::staging::{Stage, promote};
use super::tile::Tile;
use crate::fix::{Draft, FixKind, Medium, Offer};
use crate::wording::code;

pub(crate) fn offer(draft: &Draft<'_>, plans: &Plans, id: BindingId, budget: u64) -> Offer {
    let tile = plans.tile(id)?;
    draft.require_no_errors()?;
    if draft.launched().dispatch.workgroup != draft.descriptor().dispatch.workgroup {
        return Err("a tile is sized for one workgroup, and the kernel declares another".into());
    }
    let promotion = promote(draft, tile, id, budget).map_err(|it| it.describe())?;
    Ok(vec![draft.fix(
        &promotion.staged,
        FixKind::Promotion,
        &promotion.action,
        &promotion.outcome,
    )])
}

impl Stage for Draft<'_> {
    fn staged(&self, tile: &Tile, id: BindingId, stride: u64) -> Option<(Self, BindingId)> {
        let mut names = Vec::new();
        let name = self.fresh_name(&self.descriptor().bindings[id].name, "tile", &mut names);
        let writer = Writer { draft: self, tile, id, name: &name };
        let dependent = tile.first_dependent(self.descriptor())?;
        let staged = self.edited(writer.edits(dependent, stride, &mut names)?)?;
        let tile_id = staged.descriptor().bindings.position(|binding| binding.name == name)?;
        Some((staged, tile_id))
    }
}

struct Writer<'a> {
    draft: &'a Draft<'a>,
    tile: &'a Tile,
    id: BindingId,
    name: &'a str,
}

impl Writer<'_> {
    fn edits(
        &self,
        dependent: OpId,
        stride: u64,
        names: &mut Vec<String>,
    ) -> Option<Vec<TextEdit>> {
        let (draft, source_map) = (self.draft, &self.draft.kernel.source_map);
        let statement = draft.statement_at(source_map.ops[dependent]);
        // Behind the last declaration before the fill, so that no other buffer's slot changes.
        let declarations = source_map
            .bindings
            .iter()
            .map(|it| it.declaration)
            .chain(source_map.parameters.iter().copied());
        let last = declarations.filter(|it| it.end <= statement.start).max()?;

        let element = draft.descriptor().bindings[self.id].element;
        let shape = self.subscripts(self.tile.rows, self.tile.columns);
        let end = draft.line_end(last.end);
        let text = format!(
            "{}{}shared {}: {element}{shape}",
            draft.newline(),
            draft.indentation(last.start),
            self.name
        );
        let mut edits = vec![TextEdit { span: Span::new(end, end), text }];

        let unit =
            Some(draft.indentation(statement.start)).filter(|it| !it.is_empty()).unwrap_or("  ");
        edits.push(draft.insert_above(statement, &self.fill(stride, unit, names))?);
        for (op, row, column) in &self.tile.loads {
            edits.push(TextEdit {
                span: source_map.elements[op][0].whole,
                text: format!("{}{}", self.name, self.subscripts(row, column)),
            });
        }
        Some(edits)
    }

    fn subscripts(&self, row: impl std::fmt::Display, column: impl std::fmt::Display) -> String {
        if self.tile.rows > 1 { format!("[{row}][{column}]") } else { format!("[{column}]") }
    }

    /// The group's threads copy the tile in order, `stride` of them to a row.
    fn fill(&self, stride: u64, unit: &str, names: &mut Vec<String>) -> Vec<String> {
        let (tile, descriptor) = (self.tile, self.draft.descriptor());
        let (binding, dispatch) = (&descriptor.bindings[self.id], descriptor.dispatch);
        let [element, row, column, value, index] = ["element", "row", "column", "value", "index"]
            .map(|role| format!("%{}", self.draft.fresh_name(&binding.name, role, names)));
        let local = |text: &str, count: u64| {
            Polynomial::atom(text, Extent::Local(0, count as i64 - 1), Formula::TextOnly)
        };
        let thread = Axis::ALL.iter().rev().fold(Polynomial::default(), |slower, &axis| {
            let extent = dispatch.workgroup[axis as usize];
            local(&format!("local_id.{axis}"), extent.into()).plus(extent.into(), &slower)
        });

        let mut body = Vec::new();
        let (column, count) = if tile.rows > 1 {
            (column, tile.rows * stride)
        } else {
            (element.clone(), tile.columns)
        };
        if tile.rows > 1 {
            body.extend([
                format!("{row} = {element} / {stride}"),
                format!("{column} = {element} % {stride}"),
            ]);
        }
        let place = tile
            .origin
            .plus(1, &local(&row, tile.rows).times(&tile.pitch))
            .plus(1, &local(&column, tile.columns));
        let index = if place.to_string() == element {
            element.clone()
        } else {
            body.push(format!("{index} = {place}"));
            index
        };

        let source = kir::spell(&binding.name);
        let conditions = [
            (tile.rows > 1 && stride > tile.columns)
                .then(|| format!("{column} < {}", tile.columns)),
            tile.may_overrun(binding).then(|| format!("{index} < len({source})")),
        ];
        let conditions: Vec<String> = conditions.into_iter().flatten().collect();
        let copy = [
            format!("{value} = load {source}{}", unflattened(&index, &binding.inner_extents)),
            format!("store {}{}, {value}", self.name, self.subscripts(&row, &column)),
        ];
        let block = |header: String, lines: &[String]| -> Vec<String> {
            [header + " {"]
                .into_iter()
                .chain(lines.iter().map(|line| format!("{unit}{line}")))
                .chain(["}".into()])
                .collect()
        };
        body.extend(if conditions.is_empty() {
            copy.to_vec()
        } else {
            block(format!("if {}", conditions.join(" && ")), &copy)
        });

        let threads = dispatch.threads();
        let comment = format!(
            "// Stage what this group reads of {}. The tile is sized for this workgroup.",
            code(&binding.name)
        );
        let header = format!("for {element} in {thread}..{count} step {threads}");
        [comment].into_iter().chain(block(header, &body)).chain(["barrier".into()]).collect()
    }
}

/// The subscripts of flat `index` in a buffer with these inner extents.
fn unflattened(index: &str, inner_extents: &[u64]) -> String {
    let subscripts = (0..=inner_extents.len()).map(|position| {
        let below: u64 = inner_extents[position..].iter().product();
        let quotient =
            if position < inner_extents.len() { format!(" / {below}") } else { String::new() };
        let remainder = position.checked_sub(1).map(|own| format!(" % {}", inner_extents[own]));
        format!("[{index}{quotient}{}]", remainder.unwrap_or_default())
    });
    subscripts.collect()
}
