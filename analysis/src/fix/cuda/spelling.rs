//! Writes a change into CUDA source, as a person would.

use std::collections::BTreeSet;

use warpsight_syntax::source::{Expression, has_word};
use warpsight_syntax::{Span, TextEdit};

use super::manner::{Manner, products_with};
use super::plans::Change;
use super::room::Room;
use super::{Refusal, Subject, User};
use crate::fix::layout::{Layout, RowKey, run};
use crate::wording::code;

pub(super) struct Speller<'a> {
    pub subject: Subject<'a>,
    pub manner: &'a Manner,
    pub room: &'a Room,
}

fn replace(span: Span, text: &Expression) -> TextEdit {
    TextEdit { span, text: text.to_string() }
}

impl Speller<'_> {
    /// The edits, and what to call them.
    pub(super) fn spell(
        &self,
        change: Change,
        users: &[User<'_>],
    ) -> Result<(Vec<TextEdit>, String), Refusal> {
        let Subject { text, array, .. } = self.subject;
        let name = code(self.subject.name());
        let widened = |row: &Expression| match change {
            Change::Widen(by) => row.plus(&by.into()),
            _ => row.made_odd(),
        };
        let rows: BTreeSet<u64> = users.iter().filter_map(|it| it.sizes.row).collect();
        let action = match change {
            Change::Widen(by) if rows.len() > 1 => format!("Pad rows of {name} by {by}"),
            Change::Widen(by) => format!("Pad rows of {name} to {}", rows.iter().sum::<u64>() + by),
            Change::WidenToOdd => format!("Pad rows of {name} to an odd length"),
            Change::Column(_) => format!("Swizzle {name}"),
            Change::Index(layout) => layout.action(self.subject.name()),
        };
        let edits = match (change, self.manner) {
            (Change::Column(key), _) => self.swizzle_columns(key)?,
            (Change::Index(layout), _) => self.remap_indices(layout, users)?,
            (_, Manner::Pitch(pitch)) => {
                let by = if let Change::Widen(by) = change { by } else { 1 };
                let grown =
                    self.sizes().iter().map(|&size| match &products_with(text, size, pitch)[..] {
                        [only] if only.term == size => Some(only.with(&widened(pitch))),
                        _ => self.grown(size, pitch, by),
                    });
                let mut edits = grown.collect::<Option<Vec<_>>>().ok_or(Refusal::NoPitch)?;
                let products =
                    array.uses.iter().flat_map(|it| products_with(text, it.subscripts[0], pitch));
                edits.extend(products.map(|it| it.with(&widened(pitch))));
                edits
            }
            _ => Vec::from_iter(
                array.extents.last().map(|&it| replace(it, &widened(&text.expression_at(it)))),
            ),
        };
        Ok((edits, action))
    }

    /// The array's extent, or else the size in each launch of its kernels.
    fn sizes(&self) -> &[Span] {
        match self.room {
            Room::Extent(extent) => std::slice::from_ref(extent),
            Room::Launches(sizes) => sizes,
            Room::Fixed => &[],
        }
    }

    /// `size`, with room for `by` more elements after every so many. `None` for a launch that cannot
    /// see that name: a number in its place would be wrong for the next instance.
    fn grown(&self, size: Span, every: &Expression, by: u64) -> Option<TextEdit> {
        let (text, old) = (self.subject.text, self.subject.text.expression_at(size));
        let new = match self.room {
            Room::Extent(_) => old.plus(&old.over(every).times(&by.into())),
            _ if every.names().all(|it| text.is_global(it)) => {
                old.times(&every.plus(&by.into())).over(every)
            }
            _ => return None,
        };
        Some(replace(size, &new))
    }

    /// Has each launch ask for whole runs of so many elements, unless it plainly does.
    fn round_up(&self, sizes: &[Span], run: u64, users: &[User<'_>]) -> Vec<TextEdit> {
        let text = self.subject.text;
        let bytes = run * users.iter().map(|it| it.sizes.element_bytes).max().unwrap_or(1);
        let is_whole = |it: &User<'_>| {
            it.kernel.descriptor.bindings[it.binding]
                .rows
                .is_some_and(|it| it.is_multiple_of(bytes))
        };
        let edits = sizes.iter().filter_map(|&span| {
            let size = text.expression_at(span);
            let is_plain = size.names().next().is_none()
                && !text.is_conditional(span)
                && users.iter().all(is_whole);
            (!is_plain).then(|| replace(span, &size.rounded_up(bytes)))
        });
        edits.collect()
    }

    fn swizzle_columns(&self, key: RowKey) -> Result<Vec<TextEdit>, Refusal> {
        let Subject { text, array, .. } = self.subject;
        let body = format!("column ^ {}", key.spelt("row"));
        let (function, mut edits) =
            self.function("swizzled_column", "unsigned row, unsigned column", &body)?;
        for subscripts in array.uses.iter().map(|it| &it.subscripts) {
            let [.., row, column] = subscripts[..] else { continue };
            edits.push(TextEdit::insertion(
                column.start,
                format!("{function}({}, ", text.slice(row)),
            ));
            edits.push(TextEdit::insertion(column.end, ")"));
        }
        // A row that runs into the next plane has the right key if each plane has whole turns of keys.
        let turn = run(key.mask) << key.shift.max(0) >> (-key.shift).max(0);
        let multiples = array.extents[1..].iter().rev().zip([run(key.mask), turn]);
        edits.extend(self.assertion(&function, multiples.map(|(extent, it)| (*extent, it)))?);
        Ok(edits)
    }

    fn remap_indices(&self, layout: Layout, users: &[User<'_>]) -> Result<Vec<TextEdit>, Refusal> {
        let array = self.subject.array;
        let name = if matches!(layout, Layout::Pad { .. }) { "padded" } else { "swizzled" };
        let (function, mut edits) =
            self.function(name, "unsigned index", &layout.spelt("index"))?;
        for index in array.uses.iter().map(|it| it.subscripts[0]) {
            edits.extend([
                TextEdit::insertion(index.start, format!("{function}(")),
                TextEdit::insertion(index.end, ")"),
            ]);
        }
        match (layout, self.room) {
            (Layout::Pad { every, by }, _) => {
                edits.extend(
                    self.sizes().iter().filter_map(|&it| self.grown(it, &every.into(), by)),
                );
            }
            (Layout::Swizzle { mask, .. }, &Room::Extent(extent)) => {
                edits.extend(self.assertion(&function, [(extent, run(mask))].into_iter())?);
            }
            (Layout::Swizzle { mask, .. }, _) => {
                edits.extend(self.round_up(self.sizes(), run(mask), users))
            }
        }
        Ok(edits)
    }

    /// Its name, and the edit that defines it, unless an earlier fix has.
    fn function(
        &self,
        stem: &str,
        parameters: &str,
        body: &str,
    ) -> Result<(String, Vec<TextEdit>), Refusal> {
        let Subject { text, array, bench, .. } = self.subject;
        let lines = |name: &str| {
            [
            "// Where an element is kept in shared memory, so that a warp's lanes use different banks.".into(),
            format!("static __device__ __forceinline__ unsigned {name}({parameters}) {{"),
            format!("{}return {body};", text.indentation_step(array.name)),
            "}".into(),
        ]
        };
        let mut name = stem.to_owned();
        for number in 2.. {
            if text.has_in_scope(&lines(&name).join("\n"), array.name) {
                return Ok((name, Vec::new()));
            } else if !bench
                .companions()
                .iter()
                .map(|it| &it.1)
                .chain([text])
                .any(|it| has_word(it.text(), &name))
            {
                break;
            }
            name = format!("{stem}_{number}");
        }
        let edit = text.insert_function(array.name, &lines(&name)).ok_or(Refusal::NoGain)?;
        Ok((name, vec![edit]))
    }

    /// Keeps a swizzle right when a constant changes, or the template gets another instance.
    fn assertion(
        &self,
        function: &str,
        multiples: impl Iterator<Item = (Span, u64)>,
    ) -> Result<Option<TextEdit>, Refusal> {
        let Subject { text, array, .. } = self.subject;
        let mut conditions = Vec::new();
        for (span, multiple) in multiples {
            let extent = text.expression_at(span);
            match extent.number() {
                // The plan has seen to the last extent.
                None if extent.names().next().is_none() && array.extents.last() == Some(&span) => {}
                Some(number) if number.is_multiple_of(multiple) => {}
                Some(_) => return Err(Refusal::NoGain),
                None => conditions.push(format!("{} % {multiple} == 0", extent.grouped())),
            }
        }
        let statement = format!(
            "static_assert({}, \"{function}() reorders whole runs\");",
            conditions.join(" && ")
        );
        Ok((!conditions.is_empty()).then(|| text.insert_after(array.declared_at, &statement)))
    }
}
