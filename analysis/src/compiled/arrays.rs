//! What the CUDA source declares a shared array to be. PTX keeps only its size.

use super::comments::code_of;
use super::names::words;

const TYPES: [(&str, u32); 4] = [("float", 4), ("double", 8), ("int", 4), ("short", 2)];

pub(super) struct Declaration {
    /// Its type and that type's bytes, if it is a plain one.
    pub element: Option<(&'static str, u32)>,
    /// Each that is a number, or a name that the file gives one.
    extents: Vec<Option<u64>>,
}

impl Declaration {
    /// The first `__shared__ TYPE name[...]` in `kernel`, which is the end of `file`.
    pub(super) fn find(file: &[String], kernel: &[String], name: &str) -> Option<Self> {
        let mut declarations =
            kernel.iter().map(|it| code_of(it)).filter(|it| it.contains("__shared__"));
        let (before, after) = declarations.find_map(|it| it.split_once(&format!(" {name}[")))?;
        let first_declarator = before.split('[').next()?;
        let element =
            words(first_declarator).find_map(|word| TYPES.into_iter().find(|it| it.0 == word));
        let brackets = after.split([',', ';']).next()?.trim_end().strip_suffix(']')?;
        let extents = brackets.split("][").map(|extent| {
            extent.split('+').map(|term| number(file, term.trim())).sum::<Option<u64>>()
        });
        Some(Self { element, extents: extents.collect() })
    }

    pub(super) fn is_flat(&self) -> bool {
        self.extents.len() == 1
    }

    /// The bytes of a row, if the declaration settles them and agrees with the PTX's `bytes`.
    pub(super) fn row_bytes(&self, bytes: u64) -> Option<u64> {
        let (last, leading) = self.extents.split_last()?;
        let rows = leading.iter().try_fold(1u64, |rows, extent| rows.checked_mul((*extent)?));
        let by_type = || last.zip(self.element).and_then(|(it, ty)| it.checked_mul(ty.1.into()));
        rows.and_then(|rows| bytes.checked_div(rows))
            .or_else(by_type)
            .filter(|&it| bytes.is_multiple_of(it))
    }
}

/// A literal, or a name that the file defines as one, once.
fn number(file: &[String], term: &str) -> Option<u64> {
    let literal = |text: &str| text.parse::<u32>().ok().map(u64::from);
    literal(term).or_else(|| {
        let mut values = file.iter().filter_map(|line| {
            let definition = line.trim_start().strip_prefix("#define").map(words);
            let constant = || {
                let (before, value) = line.split_once(&format!(" {term} = "))?;
                before.contains("const").then(|| value.split([';', ',']).next())?
            };
            match definition.map(Iterator::collect::<Vec<_>>).as_deref() {
                Some([name, value]) => (*name == term).then_some(*value),
                _ => constant(),
            }
        });
        values.next().filter(|_| values.next().is_none()).and_then(literal)
    })
}
