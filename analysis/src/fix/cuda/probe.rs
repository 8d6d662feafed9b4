//! Writes the copy of a file that a proof reads. It is compiled to PTX, and never assembled or run.
//!
//! In it, `tile[y][x]` is `tile[PLACE][x]`. The compiler cannot see what `PLACE` is, and keeps it as
//! an instruction of ours, whose operands are the number of the use and the array's sizes.

use std::collections::BTreeSet;

use warpsight_syntax::source::{Expression, SourceText, Use};
use warpsight_syntax::{Span, TextEdit};

use super::manner::products_with;
use super::{Refusal, Subject};

pub(super) const INSTRUCTION: &str = "warpsight.place";
/// The array gets another name, so that a use that was not seen no longer compiles.
pub(super) const SUFFIX: &str = "_in_probe";

/// What each access has to stay within.
#[derive(Clone, PartialEq)]
pub(super) enum Scope {
    /// Of the declaration.
    Row,
    /// The row of this length that an index starts with its product.
    Pitch(Expression),
    Element,
}

/// The operands are those that `proof::Mark` reads. The residue has to be 0: any other takes the
/// access out of every row.
fn place(number: usize, [element, row, residue]: [&str; 3]) -> String {
    format!(
        "[](int a, int b, int c, int d) {{ int e; asm volatile(\"{INSTRUCTION} %0, %1, %2, %3;\" \
         : \"=r\"(e) : \"r\"(a), \"r\"(b), \"r\"(c)); return e + ((d != 0) << 20); }}\
         ({number}, (int)({element}), (int)({row}), (int)({residue}))"
    )
}

/// What goes before and after a column, and leaves its value as it is. The compiler knows that
/// `i % 24` is below 24, which its PTX no longer shows; then only a `min` is left of this.
fn bounded(row: &str) -> [String; 2] {
    let function = "[](unsigned a, unsigned b) { unsigned c; \
        asm(\"min.u32 %0, %1, %2;\" : \"=r\"(c) : \"r\"(a), \"r\"(b - 1)); return (int)(a < b ? c : a); }";
    [format!("({function}((unsigned)("), format!("), {row}))")]
}

/// Every line keeps its number, unless an index with a pitch spans several.
pub(super) fn write(subject: Subject<'_>, scope: &Scope) -> Result<String, Refusal> {
    let Subject { text, array, .. } = subject;
    let names = array.uses.iter().map(|it| it.name).chain(array.measures.iter().map(|it| it.0));
    let mut edits: Vec<_> =
        names.chain([array.name]).map(|it| TextEdit::insertion(it.end, SUFFIX)).collect();
    // No name of an outer scope may stand in for the old one.
    edits.push(TextEdit::insertion(array.declared_at, format!(" struct {};", subject.name())));

    // The bound of `k < min(n, 32)` is lost in an unrolled loop and its remainder.
    let loops: BTreeSet<usize> =
        array.uses.iter().flat_map(|it| text.plain_loops(it.name)).collect();
    edits.extend(loops.into_iter().map(|it| TextEdit::insertion(it, "_Pragma(\"unroll 1\") ")));

    let first = |depth: usize| format!("sizeof({}{SUFFIX}{})", subject.name(), "[0]".repeat(depth));
    let rank = array.extents.len();
    let element = first(rank);
    let row = if rank > 1 { format!("{} / {element}", first(rank - 1)) } else { "0".into() };
    for (number, Use { name, subscripts }) in array.uses.iter().enumerate() {
        let moved = match scope {
            Scope::Pitch(pitch) => {
                edits.extend(pitched(text, subscripts[0], pitch, |residue| {
                    place(number, [&element, &pitch.to_string(), residue])
                }));
                continue;
            }
            Scope::Row => {
                let ends = subscripts.get(rank - 1).into_iter().flat_map(|it| [it.start, it.end]);
                edits.extend(
                    ends.zip(bounded(&row)).map(|(offset, text)| TextEdit::insertion(offset, text)),
                );
                rank - 1
            }
            Scope::Element if subscripts.len() < rank => {
                return Err(Refusal::LeavesElement(text.line_of(name.start)));
            }
            Scope::Element => rank,
        };
        // A swizzle of columns writes the row twice, and it has to be the same both times.
        let twice = subscripts.iter().rev().nth(1).filter(|_| *scope == Scope::Element);
        let residue = twice.map_or("0".into(), |it| format!("({0}) - ({0})", text.slice(*it)));
        for (position, subscript) in subscripts[..moved].iter().enumerate() {
            let value = if position + 1 < moved {
                "0".into()
            } else {
                place(number, [&element, &row, &residue])
            };
            edits.push(TextEdit::insertion(subscript.start, "((void)("));
            edits.push(TextEdit::insertion(subscript.end, format!("), {value})")));
        }
    }
    edits.sort_by_key(|it| it.span);
    Ok(TextEdit::apply_all(text.text(), &edits))
}

/// Takes the rows out of an index, and puts the place in. A macro can make `y * WIDTH` anything but
/// a product, so the place also gets a residue, which is 0 if a wider pitch adds just the rows.
fn pitched(
    text: &SourceText,
    index: Span,
    pitch: &Expression,
    place: impl Fn(&str) -> String,
) -> [TextEdit; 2] {
    let mut products = products_with(text, index, pitch);
    products.reverse();
    let with = |span: Span, factor: &Expression| {
        let edits = products.iter().filter(|it| span.contains(it.term)).map(|it| it.with(factor));
        let edits = edits.map(|it| TextEdit {
            span: Span::new(it.span.start - span.start, it.span.end - span.start),
            ..it
        });
        format!("(unsigned)({})", TextEdit::apply_all(text.slice(span), &Vec::from_iter(edits)))
    };
    let rows: String = products.iter().map(|it| with(it.term, &1.into()) + " + ").collect();
    let (old, new) = (text.slice(index), with(index, &pitch.plus(&1.into())));
    let place = place(&format!("{new} - (unsigned)({old}) - ({rows}0u)"));
    let [opening, closing] = bounded(&pitch.to_string());
    let column = format!(") - ({rows}0u) * (unsigned)({pitch}){closing} + {place}");
    [
        TextEdit::insertion(index.start, opening + "(unsigned)("),
        TextEdit::insertion(index.end, column),
    ]
}
