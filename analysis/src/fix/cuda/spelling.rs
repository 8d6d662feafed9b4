//! Writes a change into CUDA source, as a person would.

use std::collections::BTreeSet;

use warpsight_syntax::source::{Expression, Storage, has_word};
use warpsight_syntax::{Span, TextEdit};

use super::manner::{Manner, products_with};
use super::plans::Change;
use super::{Refusal, Subject, User};
use crate::fix::layout::{Family, Layout, RowKey, run};
use crate::wording::code;

pub(super) struct Speller<'a> {
    subject: Subject<'a>,
    manner: &'a Manner,
}

fn replace(span: Span, text: &Expression) -> TextEdit {
    TextEdit { span, text: text.to_string() }
}

impl<'a> Speller<'a> {
    /// It refuses what needs no compiler to tell.
    pub(super) fn new(subject: Subject<'a>, manner: &'a Manner) -> Result<Self, Refusal> {
        let Subject { text, array, .. } = subject;
        let measured = array.measures.iter().find(|(_, is_of_element)| !is_of_element);
        if let Some((name, _)) = measured.filter(|_| manner.family() == Family::Pads) {
            return Err(Refusal::Measured(text.line_of(name.start)));
        }
        // The row is written twice, and has to be the same both times.
        let mut subscripts = array.uses.iter().flat_map(|it| &it.subscripts);
        match subscripts.find(|it| *manner == Manner::Column && text.has_effects(**it)) {
            Some(subscript) => Err(Refusal::Effects(text.line_of(subscript.start))),
            None => Ok(Self { subject, manner }),
        }
    }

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
                let shortest = rows.first().copied().unwrap_or(1);
                let mut edits =
                    self.grow(users, |size| match &products_with(text, size, pitch)[..] {
                        [only] if only.term == size => only.with(&widened(pitch)),
                        _ => self.grown(size, (pitch, shortest), by),
                    })?;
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

    /// Edits the array's extent, or else the size in each launch of its kernels.
    fn grow(
        &self,
        users: &[User<'_>],
        grown: impl Fn(Span) -> TextEdit,
    ) -> Result<Vec<TextEdit>, Refusal> {
        let Subject { text, array, bench, .. } = self.subject;
        if array.storage == Storage::Static {
            return Ok(vec![grown(array.extents[0])]);
        }
        let kernels: BTreeSet<&str> =
            users.iter().map(|it| it.kernel.descriptor.name.as_str()).collect();
        let sizes = kernels.into_iter().map(|kernel| {
            let sizes = text
                .shared_sizes(kernel)
                .filter(|it| !it.is_empty() && !bench.is_used_elsewhere(kernel));
            sizes.ok_or_else(|| Refusal::OtherLaunches(kernel.into()))
        });
        Ok(sizes.collect::<Result<Vec<_>, _>>()?.concat().into_iter().map(grown).collect())
    }

    /// `size`, with room for `by` more elements after every so many. A launch that cannot
    /// see the kernel's name for that gets the least number that it stands for.
    fn grown(&self, size: Span, (every, least): (&Expression, u64), by: u64) -> TextEdit {
        let old = self.subject.text.expression_at(size);
        let new = match self.subject.array.storage {
            Storage::Static => old.plus(&old.over(every).times(&by.into())),
            _ if self.subject.text.is_global(&every.key()) => {
                old.times(&every.plus(&by.into())).over(every)
            }
            _ => old.times(&(least + by).into()).over(&least.into()),
        };
        replace(size, &new)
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
        match layout {
            Layout::Pad { every, by } => {
                edits.extend(self.grow(users, |it| self.grown(it, (&every.into(), every), by))?)
            }
            Layout::Swizzle { mask, .. } if array.storage == Storage::Static => {
                edits.extend(
                    self.assertion(&function, [(array.extents[0], run(mask))].into_iter())?,
                );
            }
            Layout::Swizzle { .. } => {}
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
            } else if !has_word(text.text(), &name) && !bench.is_taken(&name) {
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
        for (extent, multiple) in multiples.map(|(span, it)| (text.expression_at(span), it)) {
            match extent.number() {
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
