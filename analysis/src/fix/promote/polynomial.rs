//! Indices as sums of products, in wrapping 32-bit arithmetic.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use warpsight_syntax::descriptor::{BinaryOp, BindingId, Builtin, ParameterId, Scalar, ValueId};

/// One that is on no edge, and so is not aligned by luck.
pub(super) const TYPICAL_GROUP: [u32; 3] = [1; 3];

/// A factor that is not taken apart. Atoms are told apart by their text, not by their formula.
#[derive(Debug, Clone)]
pub(super) struct Atom {
    /// A `u32` operand in `.kir`. If the atom is the same for a whole group, it is valid anywhere.
    pub text: Arc<str>,
    pub extent: Extent,
    pub formula: Formula,
}

/// How ops compute an atom, as a `u32`, wherever its text is valid.
#[derive(Debug, Clone)]
pub(super) enum Formula {
    Builtin(Builtin),
    Length(BindingId),
    Parameter(ParameterId),
    /// A value that is in scope at the load, less a polynomial.
    Offset(ValueId, Polynomial),
    /// Worked out in this type.
    Binary(BinaryOp, Scalar, Arc<[Polynomial; 2]>),
    /// A name in the text of a fill. No plan holds one.
    TextOnly,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    /// The group's id along this axis.
    Group(usize),
    /// The same for a whole group, with a typical value to estimate with.
    Uniform(i64),
    /// It differs within a group, from the first of these to the second.
    Local(i64, i64),
}

/// Each product of atoms with its coefficient, which is never zero.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Polynomial(BTreeMap<Vec<Atom>, i32>);

impl Atom {
    fn is_local(&self) -> bool {
        matches!(self.extent, Extent::Local(..))
    }
}

impl Ord for Atom {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.text, self.extent).cmp(&(&other.text, other.extent))
    }
}

impl PartialOrd for Atom {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Atom {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Atom {}

impl Formula {
    pub(super) fn binary(op: BinaryOp, ty: Scalar, a: &Polynomial, b: &Polynomial) -> Self {
        Self::Binary(op, ty, Arc::new([a.clone(), b.clone()]))
    }
}

impl Polynomial {
    pub(super) fn number(number: i64) -> Self {
        Self::default().plus_term(Vec::new(), number as i32)
    }

    pub(super) fn atom(text: &str, extent: Extent, formula: Formula) -> Self {
        match extent {
            Extent::Local(least, greatest) if least == greatest => Self::number(least),
            _ => Self([(vec![Atom { text: text.into(), extent, formula }], 1)].into()),
        }
    }

    /// Each product of atoms with its coefficient.
    pub(super) fn terms(&self) -> impl DoubleEndedIterator<Item = (&[Atom], i32)> {
        self.0.iter().map(|(atoms, &coefficient)| (&atoms[..], coefficient))
    }

    fn plus_term(mut self, atoms: Vec<Atom>, coefficient: i32) -> Self {
        let sum = self.0.remove(&atoms).unwrap_or(0).wrapping_add(coefficient);
        self.0.extend((sum != 0).then_some((atoms, sum)));
        self
    }

    /// `self + factor * other`
    pub(super) fn plus(&self, factor: i64, other: &Self) -> Self {
        other.0.iter().fold(self.clone(), |sum, (atoms, it)| {
            sum.plus_term(atoms.clone(), it.wrapping_mul(factor as i32))
        })
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        pairs.fold(Self::default(), |sum, ((left, a), (right, b))| {
            let mut atoms = [&left[..], right].concat();
            atoms.sort();
            sum.plus_term(atoms, a.wrapping_mul(*b))
        })
    }

    /// The number of atoms written.
    pub(super) fn size(&self) -> usize {
        self.0.keys().map(Vec::len).sum()
    }

    pub(super) fn as_number(&self) -> Option<i64> {
        (self.size() == 0).then(|| self.constant())
    }

    pub(super) fn constant(&self) -> i64 {
        self.0.get(&Vec::new()).map_or(0, |&it| it.into())
    }

    /// The terms that are the same for a whole group, the constant among them.
    pub(super) fn uniform_part(&self) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(atoms, _)| !atoms.iter().any(Atom::is_local))
                .map(|(atoms, &it)| (atoms.clone(), it))
                .collect(),
        )
    }

    pub(super) fn is_uniform(&self) -> bool {
        self.uniform_part() == *self
    }

    /// The uniform part without the constant.
    pub(super) fn group_part(&self) -> Self {
        self.uniform_part().plus(-1, &Self::number(self.constant()))
    }

    /// Whether it moves with both the group and the thread.
    pub(super) fn is_mixed(&self) -> bool {
        self.group_part().size() > 0 && !self.is_uniform()
    }

    pub(super) fn exactly_divided(&self, divisor: i64) -> Option<Self> {
        let terms = self.0.iter().map(|(atoms, &it)| {
            (i64::from(it) % divisor == 0)
                .then(|| (atoms.clone(), (i64::from(it) / divisor) as i32))
        });
        terms.collect::<Option<_>>().map(Self)
    }

    pub(super) fn is_of_group_ids(&self) -> bool {
        self.0.iter().all(|(atoms, &it)| {
            matches!(&atoms[..], [Atom { extent: Extent::Group(_), .. }])
                && (1..=1 << 16).contains(&it)
        })
    }

    /// Each local atom with what multiplies it, unless two of them multiply each other.
    pub(super) fn local_parts(&self) -> Option<BTreeMap<Atom, Self>> {
        let mut parts: BTreeMap<Atom, Self> = BTreeMap::new();
        for (atoms, &coefficient) in &self.0 {
            let (mut local, uniform): (Vec<_>, Vec<_>) =
                atoms.iter().cloned().partition(Atom::is_local);
            let Some(atom) = local.pop() else { continue };
            local.is_empty().then_some(())?;
            let part = parts.entry(atom).or_default();
            *part = std::mem::take(part).plus_term(uniform, coefficient);
        }
        Some(parts)
    }

    /// Its least and greatest value, if it is a sum of local atoms times numbers.
    pub(super) fn range(&self) -> Option<(i64, i64)> {
        self.0
            .iter()
            .try_fold((0i64, 0i64), |(least, greatest), (atoms, &coefficient)| {
                let (low, high) = match atoms[..] {
                    [] => (1, 1),
                    [Atom { extent: Extent::Local(low, high), .. }] => (low, high),
                    _ => return None,
                };
                let (a, b) =
                    (low.checked_mul(coefficient.into())?, high.checked_mul(coefficient.into())?);
                Some((least.checked_add(a.min(b))?, greatest.checked_add(a.max(b))?))
            })
            .filter(|(least, greatest)| *least > -(1 << 30) && *greatest < 1 << 30)
    }

    pub(super) fn typical(&self) -> i64 {
        self.in_group(TYPICAL_GROUP)
    }

    /// Its value in `group`, with every other atom at a typical one.
    pub(super) fn in_group(&self, group: [u32; 3]) -> i64 {
        let value = |atom: &Atom| match atom.extent {
            Extent::Group(axis) => group[axis] as i32,
            Extent::Uniform(value) | Extent::Local(value, _) => value as i32,
        };
        let terms =
            self.0.iter().map(|(atoms, &it)| atoms.iter().map(value).fold(it, i32::wrapping_mul));
        terms.fold(0, i32::wrapping_add).into()
    }

    /// The numbers for which `self` is `rows * pitch + columns`, with as few columns as can be.
    pub(super) fn divide(&self, pitch: &Self) -> Option<(i64, i64)> {
        let rows = match (pitch.0.last_key_value(), pitch.as_number()) {
            (None, _) => 0,
            (_, Some(pitch)) => (self.constant() + pitch.abs() / 2).div_euclid(pitch),
            (Some((atoms, &unit)), None) => {
                self.0.get(atoms).map_or(0, |&it| i64::from(it) / i64::from(unit))
            }
        };
        Some((rows, self.plus(-rows, pitch).as_number()?))
    }
}

impl fmt::Display for Polynomial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Additions first and the constant last, as people write an index.
        let mut terms: Vec<_> = self.0.iter().collect();
        terms.sort_by_key(|&(atoms, &it)| {
            (it < 0, atoms.is_empty(), atoms.iter().any(Atom::is_local), !it.unsigned_abs())
        });
        if terms.first().is_none_or(|it| *it.1 < 0) {
            formatter.write_str("0")?;
        }
        for (position, (atoms, &coefficient)) in terms.into_iter().enumerate() {
            let number = Some(coefficient.unsigned_abs()).filter(|&it| it != 1 || atoms.is_empty());
            let factors: Vec<String> = atoms
                .iter()
                .map(|it| it.text.to_string())
                .chain(number.map(|it| it.to_string()))
                .collect();
            let sign = if coefficient < 0 {
                " - "
            } else if position > 0 {
                " + "
            } else {
                ""
            };
            write!(formatter, "{sign}{}", factors.join(" * "))?;
        }
        Ok(())
    }
}
