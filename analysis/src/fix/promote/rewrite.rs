//! Writes a promotion: the tile, its fill, the barrier and the redirected loads.

use warpsight_syntax::descriptor::{Axis, BindingId, KernelDescriptor, OpId, OpKind};
use warpsight_syntax::{Span, TextEdit, kir};

use super::Plans;
use super::polynomial::{Extent, Polynomial};
use super::tile::Tile;
use crate::audit::{Code, KernelAudit, audit_only};
use crate::fix::proof::Prover;
use crate::fix::{Draft, FixKind, Offer, layout};
use crate::wording::code;

pub(crate) fn offer(draft: &Draft<'_>, plans: &Plans, id: BindingId, budget: u64) -> Offer {
    let tile = plans.tile(id)?;
    draft.require_no_errors()?;
    if draft.launched().dispatch.workgroup != draft.descriptor().dispatch.workgroup {
        return Err("a tile is sized for one workgroup, and the kernel declares another".into());
    }
    let before = audit_source(draft, id);
    // Lanes that straddle short rows can be uncoalesced. Then each row gets whole warps.
    let mut strides =
        vec![tile.columns, tile.columns.next_multiple_of(draft.target.warp_size.into())];
    strides.dedup();
    let mut failure = String::new();
    for stride in strides {
        match stage(draft, tile, id, stride, budget, &before) {
            Ok((staged, after)) => {
                let action = format!(
                    "Stage {} in shared memory",
                    code(&draft.descriptor().bindings[id].name)
                );
                let outcome = format!("{:.0} -> {after:.0} sectors a group", sectors(&before));
                return Ok(vec![draft.fix(&staged, FixKind::Promotion, &action, &outcome)]);
            }
            Err(reason) => failure = reason.into(),
        }
    }
    Err(failure)
}

/// A buffer of run-time size is taken to be large, so that the fill's bounds check hides no traffic.
fn audit_source(draft: &Draft<'_>, id: BindingId) -> KernelAudit {
    let mut descriptor = draft.launched().into_owned();
    let binding = &mut descriptor.bindings[id];
    binding.rows = binding.rows.or(Some((1 << 30) / binding.row_elements()));
    audit_only(&descriptor, draft.target, Some(id))
}

fn sectors(audit: &KernelAudit) -> f64 {
    audit.accesses.iter().filter_map(|access| Some(access.figures.as_ref()?.estimate?.actual)).sum()
}

pub(super) struct Staged<'a> {
    draft: Draft<'a>,
    tile: BindingId,
    /// Which of the buffer's accesses is the fill's.
    fill: usize,
}

/// The rewrite, with the tile in its plainest layout. `stride` threads copy each row.
pub(super) fn write<'a>(
    draft: &Draft<'a>,
    tile: &Tile,
    id: BindingId,
    stride: u64,
) -> Result<Staged<'a>, &'static str> {
    const NO_PLACE: &str =
        "there is no line for the fill that follows the declarations and that every thread reaches";
    let mut names = Vec::new();
    let name = draft.fresh_name(&draft.descriptor().bindings[id].name, "tile", &mut names);
    let writer = Writer { draft, tile, id, name: &name };
    let dependent = writer.first_dependent().ok_or(NO_PLACE)?;
    let staged = writer
        .edits(dependent, stride, &mut names)
        .and_then(|edits| draft.edited(edits))
        .ok_or(NO_PLACE)?;
    let tile_id =
        staged.descriptor().bindings.position(|binding| binding.name == name).ok_or(NO_PLACE)?;
    if tile.needs_proof && !loads_stay_within(&staged, tile_id, tile) {
        return Err("a clamped index cannot be shown to stay within the tile");
    }
    let descriptor = draft.descriptor();
    let earlier = descriptor.walk(KernelDescriptor::ENTRY).take_while(|&op| op != dependent);
    let fill = earlier
        .flat_map(|op| descriptor.ops[op].kind.accesses())
        .filter(|it| it.binding == id)
        .count();
    Ok(Staged { draft: staged, tile: tile_id, fill })
}

/// The staged text, and the buffer's sectors in it.
fn stage<'a>(
    draft: &Draft<'a>,
    tile: &Tile,
    id: BindingId,
    stride: u64,
    budget: u64,
    before: &KernelAudit,
) -> Result<(Draft<'a>, f64), &'static str> {
    let Staged { draft: mut staged, tile: tile_id, fill } = write(draft, tile, id, stride)?;
    let mut tile_audit = staged.audit(tile_id);
    if layout::worst_ways(&tile_audit) > 1
        && let Some(found) =
            layout::search(&staged, tile_id, &tile_audit, budget.max(staged.shared_bytes()))
                .into_iter()
                .flatten()
                .next()
    {
        (staged, tile_audit) = (found.draft, found.audit);
    }
    if layout::worst_ways(&tile_audit) > 2
        || tile_audit.findings.iter().any(|it| it.code != Code::BankConflict)
    {
        return Err("no layout of its tile keeps the loads aligned and at most 2-way");
    }
    let after = audit_source(&staged, id);
    let is_fill_coalesced = after
        .accesses
        .iter()
        .filter(|it| it.bytes.is_some())
        .nth(fill)
        .and_then(|it| it.figures.as_ref())
        .is_some_and(|it| !it.is_wasteful());
    let sectors_after = sectors(&after);
    if !is_fill_coalesced || sectors_after > sectors(before) - tile.saving() / 2.0 {
        return Err("copying its tile would be uncoalesced too");
    }
    Ok((staged, sectors_after))
}

fn loads_stay_within(staged: &Draft<'_>, id: BindingId, tile: &Tile) -> bool {
    let mut prover = Prover::new(&staged.launched(), staged.target, Default::default());
    staged.descriptor().ops.iter_enumerated().all(|(op, load)| match &load.kind {
        OpKind::Load(access) if access.binding == id => {
            let Some(width) = access.elements(staged.descriptor().bindings[id].element) else {
                return false;
            };
            let starts = [tile.rows, (tile.columns + 1).saturating_sub(width.into())];
            let mut limits = starts[2 - access.subscripts.len()..].iter().enumerate();
            limits.all(|(position, &limit)| {
                prover.never(op, |terms, site| {
                    terms.outside(site.places[0].subscripts[position], Some(limit))
                })
            })
        }
        _ => true,
    })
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

    /// The first top-level op that needs the tile, or that lets a thread leave before the barrier.
    fn first_dependent(&self) -> Option<OpId> {
        let descriptor = self.draft.descriptor();
        let matters = |op: OpId| {
            matches!(descriptor.ops[op].kind, OpKind::Return | OpKind::Trap { .. })
                || self.tile.loads.iter().any(|load| load.0 == op)
        };
        descriptor.blocks[KernelDescriptor::ENTRY].iter().copied().find(|&op| {
            matters(op)
                || descriptor.ops[op]
                    .kind
                    .blocks()
                    .into_iter()
                    .any(|block| descriptor.walk(block).any(matters))
        })
    }

    /// The group's threads copy the tile in order, `stride` of them to a row.
    fn fill(&self, stride: u64, unit: &str, names: &mut Vec<String>) -> Vec<String> {
        let (tile, descriptor) = (self.tile, self.draft.descriptor());
        let (binding, dispatch) = (&descriptor.bindings[self.id], descriptor.dispatch);
        let [element, row, column, value, index] = ["element", "row", "column", "value", "index"]
            .map(|role| format!("%{}", self.draft.fresh_name(&binding.name, role, names)));
        let local =
            |text: &str, count: u64| Polynomial::atom(text, Extent::Local(0, count as i64 - 1));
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

        // An index below zero wraps, and fails the same test as one past the end.
        let source = kir::spell(&binding.name);
        let is_inside = place
            .range()
            .zip(binding.element_count())
            .is_some_and(|(range, size)| range.0 >= 0 && (range.1 as u64) < size);
        let conditions = [
            (tile.rows > 1 && stride > tile.columns)
                .then(|| format!("{column} < {}", tile.columns)),
            (!is_inside && !binding.clamped).then(|| format!("{index} < len({source})")),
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
