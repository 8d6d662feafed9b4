//! Writes a layout into the text. The friendly spellings need a proof; without one, the whole
//! index is remapped, which is always right.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{Binding, BindingId, OpKind, Type, ValueId};
use warpsight_syntax::{ElementSpans, Span, TextEdit, kir};

use super::{Layout, Relay, Safety, Use, pitch, uses};
use crate::facts::Facts;
use crate::fix::{Draft, edits_between};
use crate::wording::code;

impl Relay for Draft<'_> {
    fn relaid(&self, safety: &Safety, layout: Layout) -> Option<(Self, String)> {
        let id = safety.binding;
        let binding = &self.descriptor().bindings[id];
        let name = code(&binding.name);
        let Layout::Pad { every, by } = layout else {
            let writer = Writer::new(self, id);
            let edits = (writer.swizzle_columns(safety, layout))
                .or_else(|| writer.remap_all(layout, FxHashMap::default()))?;
            return Some((self.edited(edits)?, format!("Swizzle {name}")));
        };
        let draft = &with_fixed_lengths(self, id)?;
        let writer = Writer::new(draft, id);
        let rows = format!("Pad rows of {name} to {}", every + by);
        if safety.widens_rows(binding, every) {
            let extent = *writer.extents.last()?;
            let edit = kir::grow_extent(draft.source(extent), extent, by);
            return Some((draft.edited(vec![edit])?, rows));
        }
        let repitched = match binding.inner_extents.is_empty() {
            true => pitch::repitch(draft, &writer.facts, &writer.accesses, every, by),
            false => FxHashMap::default(),
        };
        let action = match repitched.values().any(|edits| !edits.is_empty()) {
            true => rows,
            false => layout.action(&binding.name),
        };
        Some((draft.edited(writer.remap_all(layout, repitched)?)?, action))
    }

    fn distance(&self, relaid: &Self) -> usize {
        edits_between(&self.text, &relaid.text).iter().map(|edit| edit.text.len()).sum()
    }
}

/// With each `len` of the buffer written as a number, so that the buffer can grow.
fn with_fixed_lengths<'a>(draft: &Draft<'a>, id: BindingId) -> Option<Draft<'a>> {
    let descriptor = draft.descriptor();
    let text = format!("{}u32", descriptor.bindings[id].element_count()?);
    let lengths = descriptor.ops.iter_enumerated().filter(|(_, op)| op.kind == OpKind::Length(id));
    let spans = lengths.map(|(op, _)| draft.kernel.source_map.ops[op]);
    draft.edited(spans.map(|span| TextEdit { span, text: text.clone() }).collect())
}

struct Writer<'a> {
    draft: &'a Draft<'a>,
    facts: Facts<'a>,
    id: BindingId,
    binding: &'a Binding,
    extents: &'a [Span],
    accesses: Vec<Use<'a>>,
}

impl<'a> Writer<'a> {
    fn new(draft: &'a Draft<'a>, id: BindingId) -> Self {
        let descriptor = draft.descriptor();
        let extents = &draft.kernel.source_map.bindings[id].extents;
        Self {
            draft,
            facts: Facts::new(descriptor),
            id,
            binding: &descriptor.bindings[id],
            extents,
            accesses: uses(descriptor, id),
        }
    }

    fn spans(&self, (op, position, _): &Use<'_>) -> &ElementSpans {
        &self.draft.kernel.source_map.elements[op][*position]
    }

    /// The text of `value` as an operand of type `ty`.
    fn operand(&self, value: ValueId, span: Span, ty: Type) -> String {
        let text = self.draft.source(span);
        if self.draft.descriptor().values[value].ty == ty {
            kir::grouped(text).into_owned()
        } else {
            format!("{ty}({text})")
        }
    }

    /// `[row][column ^ key]`, where the key comes from the row alone and changes only the column.
    fn swizzle_columns(&self, safety: &Safety, layout: Layout) -> Option<Vec<TextEdit>> {
        let Layout::Swizzle { every, mask } = layout else { return None };
        let (&columns, outer) = self.binding.inner_extents.split_last()?;
        let row_is_whole = outer.last().is_none_or(|&rows| {
            safety.bounded_subscripts > 1 && rows.is_power_of_two() && mask * every / columns < rows
        });
        let key =
            layout.row_key(columns).filter(|_| safety.bounded_subscripts > 0 && row_is_whole)?;
        let edits = self.accesses.iter().filter_map(|access @ (_, _, own)| {
            let (&[.., row, column], &[.., row_span, span]) =
                (&own.subscripts[..], &self.spans(access).subscripts[..])
            else {
                return None;
            };
            let row_text = self.operand(row, row_span, Type::U32);
            let key = match self.facts.constant(row) {
                Some(row) => Some(((row as u64).wrapping_mul(columns) / every) & mask)
                    .filter(|&key| key != 0)?
                    .to_string(),
                None => key.spelt(&row_text),
            };
            let is_zero = self.facts.constant(column) == Some(0);
            let text = if is_zero {
                kir::ungrouped(&key).into()
            } else {
                format!("{} ^ {key}", self.operand(column, span, Type::U32))
            };
            Some(TextEdit { span, text })
        });
        Some(edits.collect())
    }

    /// Makes the buffer flat and remaps each access that has no edits in `done` already.
    fn remap_all(
        &self,
        layout: Layout,
        mut done: FxHashMap<usize, Vec<TextEdit>>,
    ) -> Option<Vec<TextEdit>> {
        let mut edits: Vec<TextEdit> = self.declaration(layout)?.into_iter().collect();
        let mut names = Vec::new();
        for (index, access) in self.accesses.iter().enumerate() {
            edits.extend(
                done.remove(&index).unwrap_or_else(|| self.remap(layout, access, &mut names)),
            );
        }
        Some(edits)
    }

    /// The outer `None` means that the declaration cannot be written.
    fn declaration(&self, layout: Layout) -> Option<Option<TextEdit>> {
        let is_flat = self.binding.inner_extents.is_empty();
        let (every, by) = match layout {
            Layout::Swizzle { .. } if is_flat => return Some(None),
            Layout::Swizzle { .. } => (1, 0),
            Layout::Pad { every, by } => (every, by),
        };
        let size = self.binding.element_count()?;
        let extra = size.div_ceil(every) * by;
        let span = Span::new(self.extents.first()?.start, self.extents.last()?.end);
        if !is_flat {
            return Some(Some(TextEdit { span, text: (size + extra).to_string() }));
        }
        // `ROWS * TILE` should become `ROWS * (TILE + 1)`, if that comes to the right size.
        let text = self.draft.source(span);
        let by_pitch = text.rsplit_once('*').map(|(rows, pitch)| {
            let grown = pitch
                .trim()
                .parse::<u64>()
                .map_or_else(|_| format!("({} + {by})", pitch.trim()), |it| (it + by).to_string());
            TextEdit { span, text: format!("{rows}* {grown}") }
        });
        let size_with = |edit: &TextEdit| {
            self.draft.edited(vec![edit.clone()])?.descriptor().bindings[self.id].element_count()
        };
        Some(
            by_pitch
                .filter(|edit| size_with(edit) == Some(size + extra))
                .or_else(|| Some(kir::grow_extent(text, span, extra))),
        )
    }

    fn remap(&self, layout: Layout, access: &Use<'_>, names: &mut Vec<String>) -> Vec<TextEdit> {
        let (descriptor, own, spans) =
            (self.draft.descriptor(), access.2, &self.spans(access).subscripts);
        let span = Span::new(spans[0].start, spans[spans.len() - 1].end);
        let numbers: Option<Vec<i64>> = own
            .subscripts
            .iter()
            .map(|&it| descriptor.literal(it).and(self.facts.constant(it)))
            .collect();
        if let Some(numbers) =
            numbers.filter(|numbers| numbers.iter().all(|number| (0..1 << 31).contains(number)))
        {
            let rest = self.binding.inner_extents.iter().zip(&numbers[1..]);
            let index = rest.fold(numbers[0] as u64, |index, (&extent, &number)| {
                index.wrapping_mul(extent).wrapping_add(number as u64)
            });
            let is_unmoved = spans.len() == 1 && layout.apply(index) == index;
            return (!is_unmoved)
                .then(|| TextEdit { span, text: layout.apply(index).to_string() })
                .into_iter()
                .collect();
        }
        let ty = Type::Scalar(descriptor.index_type(own));
        let mut flat = self.operand(own.subscripts[0], spans[0], ty);
        for ((extent, &subscript), &span) in
            self.binding.inner_extents.iter().zip(&own.subscripts[1..]).zip(&spans[1..])
        {
            flat = format!("({flat} * {extent} + {})", self.operand(subscript, span, ty));
        }
        let mut edits = Vec::new();
        if flat.starts_with('(') || flat.ends_with(')') {
            let name = format!("%{}", self.draft.fresh_name(&self.binding.name, "index", names));
            let definition = format!("{name} = {}", kir::ungrouped(&flat));
            // Where no line can be added, the index is simply written twice.
            if let Some(line) =
                self.draft.insert_above(self.draft.statement_at(span), &[definition])
            {
                edits.push(line);
                flat = name;
            }
        }
        edits.push(TextEdit { span, text: layout.spelt(&flat) });
        edits
    }
}
