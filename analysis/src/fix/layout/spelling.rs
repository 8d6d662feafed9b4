//! Writes a layout into the text. The friendly spellings need a proof; without one, the whole
//! index is remapped, which is always right.

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{Binding, BindingId, OpKind, Type, ValueId};
use warpsight_syntax::{ElementSpans, Span, TextEdit, kir};

use super::{Layout, Use, pitch, uses};
use crate::fix::Draft;
use crate::fix::proof::Prover;
use crate::wording::{code, count};

pub(super) struct Speller<'a> {
    original: Draft<'a>,
    /// With each `len` of the buffer written as a number, so that the buffer can grow.
    growable: Option<Draft<'a>>,
    binding: BindingId,
    /// How many of the last subscripts provably stay within their extents, up to two.
    bounded_subscripts: usize,
}

impl<'a> Speller<'a> {
    pub(super) fn new(draft: &Draft<'a>, id: BindingId) -> Result<Self, String> {
        let descriptor = draft.descriptor();
        let binding = &descriptor.bindings[id];
        let accesses = uses(descriptor, id);
        let mut prover = Prover::new(&draft.launched(), draft.target, FxHashMap::default());
        // `subscript` counts from the last. Without one, the whole index is meant.
        let mut stays_below = |subscript: Option<usize>, extent: u64| {
            accesses.iter().all(|&(op, position, access)| {
                let width = access.elements(binding.element).unwrap_or(1);
                let starts = (extent + 1).saturating_sub(if subscript == Some(1) {
                    1
                } else {
                    width.into()
                });
                prover.never(op, |terms, site| {
                    let place = &site.places[position];
                    terms.outside(
                        subscript.map_or(place.index, |it| {
                            place.subscripts[place.subscripts.len() - 1 - it]
                        }),
                        Some(starts),
                    )
                })
            })
        };
        if binding.clamped && !binding.element_count().is_some_and(|size| stays_below(None, size)) {
            return Err(format!(
                "{} is clamped, and an index may run past its end",
                code(&binding.name)
            ));
        }
        let inner = binding.inner_extents.iter().rev().take(2).enumerate();
        let bounded_subscripts =
            inner.take_while(|&(subscript, &extent)| stays_below(Some(subscript), extent)).count();

        let lengths =
            descriptor.ops.iter_enumerated().filter(|(_, op)| op.kind == OpKind::Length(id));
        let growable = binding.element_count().and_then(|size| {
            draft.edited(
                lengths
                    .map(|(op, _)| TextEdit {
                        span: draft.kernel.source_map.ops[op],
                        text: format!("{size}u32"),
                    })
                    .collect(),
            )
        });
        Ok(Self { original: draft.clone(), growable, binding: id, bounded_subscripts })
    }

    /// The text with `layout`, and what to call that.
    pub(super) fn write(&self, layout: Layout) -> Option<(Draft<'a>, String)> {
        let binding = &self.original.descriptor().bindings[self.binding];
        let name = code(&binding.name);
        match layout {
            Layout::Swizzle { shift, mask } => {
                let writer = Writer::new(&self.original, self.binding);
                let edits = self
                    .swizzle_columns(&writer, shift, mask)
                    .or_else(|| writer.remap_all(layout, FxHashMap::default()))?;
                Some((self.original.edited(edits)?, format!("Swizzle {name}")))
            }
            Layout::Pad { every, by } => {
                let draft = self.growable.as_ref()?;
                let writer = Writer::new(draft, self.binding);
                let rows = format!("Pad rows of {name} to {}", every + by);
                if binding.inner_extents.last() == Some(&every) && self.bounded_subscripts > 0 {
                    let extent = *writer.extents.last()?;
                    return Some((
                        draft.edited(vec![kir::grow_extent(draft.source(extent), extent, by)])?,
                        rows,
                    ));
                }
                let is_flat = binding.inner_extents.is_empty();
                let repitched = if is_flat {
                    pitch::repitch(draft, &writer.accesses, every, by)
                } else {
                    FxHashMap::default()
                };
                let has_rows = repitched.values().any(|edits| !edits.is_empty());
                let action = if has_rows {
                    rows
                } else {
                    format!("Pad {name} with {} after every {every}", count(by, "element"))
                };
                Some((draft.edited(writer.remap_all(layout, repitched)?)?, action))
            }
        }
    }

    /// `[row][column ^ key]`, where the key comes from the row alone and changes only the column.
    fn swizzle_columns(&self, writer: &Writer<'_>, shift: u32, mask: u64) -> Option<Vec<TextEdit>> {
        let (&columns, outer) = writer.binding.inner_extents.split_last()?;
        let key_bits = mask << shift;
        let row_is_whole = outer.last().is_none_or(|&rows| {
            self.bounded_subscripts > 1 && rows.is_power_of_two() && key_bits / columns < rows
        });
        (self.bounded_subscripts > 0
            && columns.is_power_of_two()
            && mask < columns
            && key_bits.is_multiple_of(columns)
            && row_is_whole)
            .then_some(())?;
        let descriptor = writer.draft.descriptor();
        let edits = writer.accesses.iter().filter_map(|access @ (_, _, place)| {
            let (&[.., row, column], &[.., row_span, span]) =
                (&place.subscripts[..], &writer.spans(access).subscripts[..])
            else {
                return None;
            };
            let row_text = writer.operand(row, row_span, Type::U32);
            let key = match (
                pitch::constant(descriptor, row),
                i64::from(shift) - i64::from(columns.ilog2()),
            ) {
                (Some(row), _) => Some((row as u64).wrapping_mul(columns) >> shift & mask)
                    .filter(|&key| key != 0)?
                    .to_string(),
                (None, 0) => format!("({row_text} & {mask})"),
                (None, down @ 1..) => format!("(({row_text} >> {down}) & {mask})"),
                (None, up) => format!("(({row_text} << {}) & {mask})", -up),
            };
            let is_zero = pitch::constant(descriptor, column) == Some(0);
            let text = if is_zero {
                kir::ungrouped(&key).into()
            } else {
                format!("{} ^ {key}", writer.operand(column, span, Type::U32))
            };
            Some(TextEdit { span, text })
        });
        Some(edits.collect())
    }
}

struct Writer<'a> {
    draft: &'a Draft<'a>,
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
        let (descriptor, place, spans) =
            (self.draft.descriptor(), access.2, &self.spans(access).subscripts);
        let span = Span::new(spans[0].start, spans[spans.len() - 1].end);
        let numbers: Option<Vec<i64>> = place
            .subscripts
            .iter()
            .map(|&it| descriptor.literal(it).and(pitch::constant(descriptor, it)))
            .collect();
        if let Some(numbers) =
            numbers.filter(|numbers| numbers.iter().all(|number| (0..1 << 31).contains(number)))
        {
            let rest = self.binding.inner_extents.iter().zip(&numbers[1..]);
            let index = rest.fold(numbers[0] as u64, |index, (&extent, &number)| {
                index.wrapping_mul(extent).wrapping_add(number as u64)
            });
            let is_unmoved = spans.len() == 1 && layout.place(index) == index;
            return (!is_unmoved)
                .then(|| TextEdit { span, text: layout.place(index).to_string() })
                .into_iter()
                .collect();
        }
        let ty = Type::Scalar(descriptor.index_type(place));
        let mut flat = self.operand(place.subscripts[0], spans[0], ty);
        for ((extent, &subscript), &span) in
            self.binding.inner_extents.iter().zip(&place.subscripts[1..]).zip(&spans[1..])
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
        let text = match layout {
            Layout::Pad { every, by: 1 } => format!("{flat} + {flat} / {every}"),
            Layout::Pad { every, by } => format!("{flat} + {flat} / {every} * {by}"),
            Layout::Swizzle { shift, mask } => format!("{flat} ^ (({flat} >> {shift}) & {mask})"),
        };
        edits.push(TextEdit { span, text });
        edits
    }
}
