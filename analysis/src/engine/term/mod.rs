//! Terms: what a value is, in every thread of every block at once.
//!
//! A term is a constant, a table with an entry for each thread of a block, a symbol, loaded data, or
//! an operator on other terms. Whatever depends only on the thread is computed at once into a table,
//! so `local_id.x * 33 + k` is the table `[0, 33, 66, ...]` plus the symbol `k`.
//!
//! Terms are shared, so equal ids mean equal values. An operand always has a lower id than its user.

mod bounds;
mod fold;
mod period;
mod range;
mod reduction;
mod rewrite;
mod symbol;

use std::cell::RefCell;
use std::rc::Rc;

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpsight_syntax::descriptor::{OpId, Scalar};

pub(crate) use super::arithmetic::Operator;
use super::cell::Progression;
use super::lanes::Slots;
use crate::machine::mask::{Mask, first_lanes};
pub(crate) use bounds::Relation;
pub(crate) use period::Period;
pub(crate) use symbol::{Origin, Symbol, Undeclared};

define_index_type! { pub(crate) struct TermId = u32; }
define_index_type! { pub(crate) struct SymbolId = u32; }

pub(crate) type Operands = SmallVec<[TermId; 3]>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Constant(u64),
    /// One entry for each thread of a block. The last is repeated to fill the last warp.
    Table(Rc<[u64]>),
    Symbol(SymbolId),
    Apply(Operator, Operands),
    /// Data from memory. It is `symbol` wherever the lanes agree on the index, and unknown elsewhere.
    Loaded {
        symbol: SymbolId,
        index: TermId,
    },
    /// Data of which nothing is known. The symbol only gives it an identity and an origin.
    Unknown {
        symbol: SymbolId,
        varies: bool,
    },
    /// A value that a loop would go on to change, had it been followed to its end.
    Guess {
        last_known: TermId,
        loop_op: OpId,
    },
}

bitflags::bitflags! {
    /// What a term depends on.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Traits: u8 {
        /// It may differ between the lanes of a warp.
        const VARYING = 1;
        /// It may differ between the threads of a block.
        const THREADED = 1 << 1;
        /// A fact of the launch that was not declared.
        const UNDECLARED = 1 << 2;
        /// Data that is the same in every lane.
        const UNIFORM_DATA = 1 << 3;
        /// Data that may be unknown.
        const OPAQUE_DATA = 1 << 4;
        const GUESSED = 1 << 5;
        const SUBGROUP = 1 << 6;
        /// Data that may have fewer values than its symbol does.
        const APPROXIMATE = 1 << 7;

        const DATA = Self::UNIFORM_DATA.bits() | Self::OPAQUE_DATA.bits();
        const OPEN = Self::UNDECLARED.bits() | Self::DATA.bits();
    }
}

#[derive(Debug)]
pub(crate) struct Term {
    pub node: Node,
    pub ty: Scalar,
    pub traits: Traits,
    /// The least and greatest value, for an integer or a `bool`.
    pub range: (i128, i128),
    /// How many low bits of an integer are zero in every thread and for every value of its symbols.
    pub zeros: u32,
    /// The latest symbol that it depends on. A loop's invariants are older than the loop.
    pub newest: Option<SymbolId>,
    /// A bit for each symbol that it depends on. Symbols share bits, so this can only show that two
    /// terms have none in common.
    pub symbol_bits: u64,
    /// The longest chain of operators that leads to it, and the longest since a lane's own data.
    pub depth: u16,
    data_depth: u8,
    /// An op whose data it depends on, to point the user at.
    data_op: Option<OpId>,
}

pub(crate) struct Terms {
    terms: IndexVec<TermId, Term>,
    interned: FxHashMap<(Node, Scalar), TermId>,
    /// What [`Self::without_shifts`] has found.
    unshifted: FxHashMap<(TermId, u32), (TermId, u64)>,
    pub symbols: IndexVec<SymbolId, Symbol>,
    pub threads: usize,
    pub warp_size: usize,
    /// Work done so far, which also bounds the memory in tables.
    pub steps: u64,
    /// Lent to each program while it is built, since clearing a few slots beats hashing them.
    pub(super) slots: RefCell<Slots>,
}

impl std::ops::Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.terms[id]
    }
}

impl Node {
    pub(crate) fn operands(&self) -> &[TermId] {
        match self {
            Self::Apply(_, operands) => operands,
            Self::Loaded { index: operand, .. } | Self::Guess { last_known: operand, .. } => {
                std::slice::from_ref(operand)
            }
            _ => &[],
        }
    }

    pub(crate) fn symbol(&self) -> Option<SymbolId> {
        match *self {
            Self::Symbol(symbol) | Self::Loaded { symbol, .. } | Self::Unknown { symbol, .. } => {
                Some(symbol)
            }
            _ => None,
        }
    }

    /// Its values, if it depends on nothing but the thread.
    fn bits(&self) -> Option<&[u64]> {
        match self {
            Self::Constant(bits) => Some(std::slice::from_ref(bits)),
            Self::Table(table) => Some(table),
            _ => None,
        }
    }
}

impl Terms {
    pub(crate) const FALSE: TermId = TermId::from_raw_unchecked(0);
    pub(crate) const TRUE: TermId = TermId::from_raw_unchecked(1);

    pub(crate) fn new(threads: u32, warp_size: u32) -> Self {
        let mut terms = Self {
            terms: IndexVec::new(),
            interned: FxHashMap::default(),
            unshifted: FxHashMap::default(),
            symbols: IndexVec::new(),
            threads: threads as usize,
            warp_size: warp_size as usize,
            steps: 0,
            slots: RefCell::default(),
        };
        terms.constant(0, Scalar::Bool);
        terms.constant(1, Scalar::Bool);
        terms
    }

    pub(crate) fn warps(&self) -> usize {
        self.threads.div_ceil(self.warp_size)
    }

    /// The lanes of `warp` that are threads.
    pub(crate) fn present(&self, warp: usize) -> Mask {
        first_lanes((self.threads - warp * self.warp_size).min(self.warp_size) as u32)
    }

    /// One warp's part of a term that depends on nothing but the thread.
    pub(crate) fn warp_bits(&self, term: TermId, warp: usize) -> Option<&[u64]> {
        let bits = self[term].node.bits()?;
        Some(if bits.len() == 1 { bits } else { &bits[warp * self.warp_size..][..self.warp_size] })
    }

    pub(crate) fn is_settled(&self, term: TermId) -> bool {
        self[term].node.bits().is_some()
    }

    pub(crate) fn as_constant(&self, term: TermId) -> Option<u64> {
        if let Node::Constant(bits) = self[term].node { Some(bits) } else { None }
    }

    pub(crate) fn has(&self, term: TermId, traits: Traits) -> bool {
        self[term].traits.intersects(traits)
    }

    pub(crate) fn data_op(&self, term: TermId) -> Option<OpId> {
        self[term].data_op
    }

    /// Whether so much has been made of the lanes' own data that evaluating it would tell nothing.
    pub(crate) fn is_lost(&self, term: TermId) -> bool {
        const MOST_OPERATORS: u8 = 64;
        self[term].data_depth > MOST_OPERATORS
    }

    /// The symbols that a term may depend on, without a look at its operands.
    pub(crate) fn may_have(&self, symbol_bits: u64, symbol: SymbolId) -> bool {
        symbol_bits & self.bit_of(symbol) != 0
    }

    pub(crate) fn constant(&mut self, bits: u64, ty: Scalar) -> TermId {
        self.intern(Node::Constant(bits & ty.mask()), ty)
    }

    pub(crate) fn per_thread(&mut self, value: impl Fn(u64) -> u64) -> TermId {
        self.table((0..self.threads as u64).map(value).collect(), Scalar::U32)
    }

    fn table(&mut self, mut bits: Vec<u64>, ty: Scalar) -> TermId {
        bits.truncate(self.threads);
        if bits.iter().all(|&it| it == bits[0]) {
            return self.constant(bits[0], ty);
        }
        self.steps += 2 * self.warps() as u64;
        bits.resize(self.warps() * self.warp_size, bits[self.threads - 1]);
        self.intern(Node::Table(bits.into()), ty)
    }

    pub(crate) fn new_symbol(
        &mut self,
        origin: Origin,
        ty: Scalar,
        values: Progression,
    ) -> SymbolId {
        self.symbols.push(Symbol { origin, ty, values })
    }

    pub(crate) fn symbol(&mut self, symbol: SymbolId) -> TermId {
        let Symbol { ty, values, .. } = self.symbols[symbol];
        if values.count == 1 {
            self.constant(values.first, ty)
        } else {
            self.intern(Node::Symbol(symbol), ty)
        }
    }

    pub(crate) fn fresh(&mut self, origin: Origin, ty: Scalar, values: Progression) -> TermId {
        let symbol = self.new_symbol(origin, ty, values);
        self.symbol(symbol)
    }

    /// A new value that `op` produces and that cannot be followed.
    pub(crate) fn data(&mut self, op: OpId, ty: Scalar, varies: bool) -> TermId {
        if varies {
            self.unknown(op, ty, true)
        } else {
            self.fresh(Origin::Data(op), ty, Progression::all(ty))
        }
    }

    /// What a loop accumulates from the data of `op`. It is a multiple of `1 << zeros`.
    pub(crate) fn accumulated(&mut self, op: OpId, ty: Scalar, zeros: u32, varies: bool) -> TermId {
        let values = Progression::multiples(ty, 1 << zeros.min(ty.bits() - 1));
        if varies {
            self.unknown(op, ty, true)
        } else {
            self.fresh(Origin::Accumulated(op), ty, values)
        }
    }

    /// Data like that of `term`, but with an identity of its own, and at `index` if it is loaded.
    pub(crate) fn another(&mut self, term: TermId, index: Option<TermId>) -> Option<TermId> {
        let symbol = self.symbols.push(self.symbols[self[term].node.symbol()?]);
        Some(match (&self[term].node, index) {
            (&Node::Unknown { varies, .. }, _) => {
                self.intern(Node::Unknown { symbol, varies }, self[term].ty)
            }
            (_, Some(index)) => self.loaded(symbol, index),
            (_, None) => self.symbol(symbol),
        })
    }

    /// Like [`Self::data`], but never given a value, even if it is the same in every lane.
    pub(crate) fn unknown(&mut self, op: OpId, ty: Scalar, varies: bool) -> TermId {
        let symbol = self.new_symbol(Origin::Data(op), ty, Progression::all(ty));
        self.intern(Node::Unknown { symbol, varies: varies && self.threads > 1 }, ty)
    }

    pub(crate) fn loaded(&mut self, symbol: SymbolId, index: TermId) -> TermId {
        let node = if self.has(index, Traits::VARYING) {
            Node::Loaded { symbol, index }
        } else {
            Node::Symbol(symbol)
        };
        self.intern(node, self.symbols[symbol].ty)
    }

    pub(crate) fn guess(&mut self, last_known: TermId, loop_op: OpId) -> TermId {
        self.intern(Node::Guess { last_known, loop_op }, self[last_known].ty)
    }

    fn intern(&mut self, node: Node, ty: Scalar) -> TermId {
        self.steps += 1;
        let key = (node, ty);
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let zeros = self.zeros_of(&key.0, ty);
        let range = self.range_of(&key.0, ty, zeros);
        let traits = self.traits_of(&key.0);
        if range.0 == range.1 && matches!(key.0, Node::Apply(..)) {
            return self.constant(ty.encode_integer(range.0), ty);
        }
        let newest = key
            .0
            .operands()
            .iter()
            .map(|&operand| self[operand].newest)
            .fold(key.0.symbol(), Ord::max);
        let own = key.0.symbol().map_or(0, |symbol| self.bit_of(symbol));
        let symbol_bits = key.0.operands().iter().fold(own, |all, &it| all | self[it].symbol_bits);
        let operands = || key.0.operands().iter().map(|&it| &self[it]);
        let depth = operands().map(|it| it.depth.saturating_add(1)).max().unwrap_or(0);
        let data_depth = match traits.contains(Traits::OPAQUE_DATA | Traits::VARYING) {
            true => operands().map(|it| it.data_depth).max().unwrap_or(0).saturating_add(1),
            false => 0,
        };
        let data_op = operands()
            .find_map(|it| it.data_op)
            .or_else(|| self.symbols[key.0.symbol()?].origin.data_op());
        let id = self.terms.push(Term {
            node: key.0.clone(),
            ty,
            traits,
            range,
            zeros,
            newest,
            symbol_bits,
            depth,
            data_depth,
            data_op,
        });
        self.interned.insert(key, id);
        id
    }

    /// A block's id is below the count of blocks, so the two go together.
    pub(crate) fn bit_of(&self, symbol: SymbolId) -> u64 {
        match self.symbols[symbol].origin {
            Origin::Group { axis, .. } | Origin::Undeclared(Undeclared::GroupCount(axis)) => {
                1 << axis as u32
            }
            _ => 8 << (symbol.index() % 61),
        }
    }

    fn traits_of(&self, node: &Node) -> Traits {
        let varying = Traits::VARYING | Traits::THREADED;
        let inherited =
            node.operands().iter().fold(Traits::empty(), |all, &it| all | self[it].traits);
        match node {
            Node::Table(bits)
                if bits.chunks(self.warp_size).all(|warp| warp.iter().all(|&it| it == warp[0])) =>
            {
                Traits::THREADED
            }
            Node::Table(_) => varying,
            Node::Symbol(symbol) => match self.symbols[*symbol].origin {
                Origin::Undeclared(_) => Traits::UNDECLARED,
                Origin::Data(_) | Origin::Base(_) => Traits::UNIFORM_DATA,
                Origin::Accumulated(_) => Traits::UNIFORM_DATA | Traits::APPROXIMATE,
                Origin::Carried { varies: true } => varying,
                _ => Traits::empty(),
            },
            Node::Apply(Operator::Subgroup(op), _) if op.takes_lane() => {
                inherited | Traits::SUBGROUP
            }
            Node::Apply(Operator::Subgroup(_), _) => {
                (inherited - Traits::VARYING) | Traits::THREADED | Traits::SUBGROUP
            }
            Node::Loaded { .. } => inherited | Traits::OPAQUE_DATA,
            Node::Unknown { varies: true, .. } => varying | Traits::OPAQUE_DATA,
            Node::Unknown { varies: false, .. } => Traits::OPAQUE_DATA,
            Node::Guess { .. } => inherited | Traits::GUESSED,
            Node::Constant(_) | Node::Apply(..) => inherited,
        }
    }
}
