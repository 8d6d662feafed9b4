//! The loaded data that guards test, and how far a race may rest on it.
//!
//! A *scalar* is data that the whole block loads from one place. It is given values as an open
//! argument is. Only one of two accesses may depend on any other data.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use warpsight_syntax::descriptor::{BinaryOp, BindingId, OpId, OpKind, Space};

use super::replay::Touch;
use super::stores::{Holding, Load};
use super::{Buffers, Kernel, Nesting};
use crate::engine::term::{Node, Operator, SymbolId, TermId, Traits};

/// More would take values too far apart for any of them to be small.
const MOST_SCALARS: usize = 4;

/// Those that are given values in one launch, in the order of their loads. One that the kernel has
/// just set comes with its bits.
pub(super) type Scalars = [Option<(SymbolId, Option<u64>)>; MOST_SCALARS];

/// What the guard of an access tests.
#[derive(Default)]
pub(super) struct Tested {
    /// In order, each with its load.
    pub scalars: Vec<(SymbolId, OpId)>,
    /// It has a guess, or what may be a flag.
    is_obscure: bool,
    /// It has a load at an address that differs between the lanes.
    pub has_own_load: bool,
    /// It asks which of two threads' own values is the greater, as a sort or an argmax does.
    pub ranks_data: bool,
}

pub(super) struct Data<'a> {
    pub kernel: &'a Kernel<'a>,
    nesting: &'a Nesting<'a>,
    written: Buffers,
    /// A volatile access has one too.
    has_fence: bool,
    tests_a_flag: OnceCell<bool>,
    /// By the position of the access in the timeline.
    tested: RefCell<FxHashMap<usize, Rc<Tested>>>,
    /// By the load, that position, and which loops have gone round.
    loads: RefCell<FxHashMap<(OpId, usize, u64), Option<Load<'a>>>>,
}

impl<'a> Data<'a> {
    pub(super) fn new(kernel: &'a Kernel<'a>, nesting: &'a Nesting<'a>) -> Self {
        let descriptor = kernel.descriptor;
        Self {
            kernel,
            nesting,
            written: descriptor.ops.iter().filter_map(|it| it.kind.written_binding()).collect(),
            has_fence: descriptor.barriers.values().any(|it| it.is_fence()),
            tests_a_flag: OnceCell::new(),
            tested: RefCell::default(),
            loads: RefCell::default(),
        }
    }

    /// The scalars that both accesses need values for, unless a race may not rest on those.
    pub(super) fn scalars(&self, a: &Touch<'_>, b: &Touch<'_>) -> Option<Scalars> {
        let tester = self.tester(a, b);
        let [own, other] =
            [tester, if std::ptr::eq(tester, a) { b } else { a }].map(|it| self.tested(it));
        let (more, fewer) = (&own.scalars, &other.scalars);
        // Two tests of unrelated data may never both pass, and nor may two of a changing variable.
        let is_same_variable = |(one, other): (OpId, OpId)| {
            one != other && self.changing(one).is_some_and(|it| self.changing(other) == Some(it))
        };
        let is_sound = !own.is_obscure
            && !other.is_obscure
            && (1..=MOST_SCALARS).contains(&more.len())
            && fewer.iter().all(|it| more.contains(it))
            && !more.iter().any(|one| more.iter().any(|other| is_same_variable((one.1, other.1))))
            && !fewer
                .iter()
                .any(|it| self.changing(it.1).is_some() && self.is_reloaded(it.1, a, b))
            && [a, b].iter().all(|it| !self.has_data(it.site.places[0].index));
        is_sound.then_some(())?;
        let mut scalars = Scalars::default();
        for (scalar, &(symbol, op)) in scalars.iter_mut().zip(more) {
            let load = self.load(op, tester)?;
            let index = self.kernel.trace.terms.as_constant(load.site.places[0].index);
            *scalar = Some(match load.holding(index) {
                Holding::Number(bits) => (symbol, Some(bits)),
                Holding::Data => (symbol, None),
                Holding::Count if tester.site.iterations.len() == load.site.iterations.len() => {
                    (symbol, None)
                }
                Holding::Count | Holding::Argument | Holding::Unclear => return None,
            });
        }
        Some(scalars)
    }

    /// The one whose guard has more scalars.
    pub(super) fn tester<'t, 'u>(&self, a: &'t Touch<'u>, b: &'t Touch<'u>) -> &'t Touch<'u> {
        if self.tested(a).scalars.len() > self.tested(b).scalars.len() { a } else { b }
    }

    pub(super) fn load(&self, op: OpId, touch: &Touch<'_>) -> Option<Load<'a>> {
        let rounds = touch.values.iter().fold(0, |all, it| all << 1 | u64::from(it.1 > 0));
        let mut known = self.loads.borrow_mut();
        *known
            .entry((op, touch.event, rounds))
            .or_insert_with(|| Load::before(self.kernel, op, touch))
    }

    /// Whether `sure`, which runs with the scalars' values, does so whenever `conditional` does.
    pub(super) fn may_depend(&self, conditional: &Touch<'_>, sure: &Touch<'_>) -> bool {
        let (own, other) = (self.tested(conditional), self.tested(sure));
        let is_shared = |it: &(SymbolId, OpId)| {
            own.scalars.contains(it) && !self.is_reloaded(it.1, sure, conditional)
        };
        !own.is_obscure && other.scalars.iter().all(is_shared)
    }

    pub(super) fn tested(&self, touch: &Touch<'_>) -> Rc<Tested> {
        let mut known = self.tested.borrow_mut();
        known.entry(touch.event).or_insert_with(|| Rc::new(self.read(touch))).clone()
    }

    fn read(&self, touch: &Touch<'_>) -> Tested {
        let Kernel { descriptor, trace, .. } = self.kernel;
        let (terms, guard) = (&trace.terms, &touch.site.guard);
        let mut tested =
            Tested { is_obscure: guard.has(terms, Traits::GUESSED), ..Tested::default() };
        // Values for the scalars in a test of other data would not decide it.
        let plain = guard.parts().filter(|&it| !terms.has(it, Traits::OPAQUE_DATA));
        let deciding = terms.reachable_from(&Vec::from_iter(plain), |it| self.has_data(it));
        for term in terms.reachable_from(&guard.conditions, |it| self.has_data(it)) {
            use BinaryOp::{Greater, GreaterOrEqual, Less, LessOrEqual};
            match &terms[term].node {
                Node::Apply(
                    Operator::Binary(Less | LessOrEqual | Greater | GreaterOrEqual),
                    sides,
                ) => {
                    tested.ranks_data |= sides.iter().all(|&it| {
                        terms[it].traits.contains(Traits::OPAQUE_DATA | Traits::VARYING)
                    });
                }
                node => {
                    let Some(symbol) = node.symbol() else { continue };
                    let Some(op) = terms.symbols[symbol].origin.data_op() else { continue };
                    let is_load = matches!(descriptor.ops[op].kind, OpKind::Load(_))
                        && !matches!(node, Node::Unknown { .. })
                        && !terms.has(term, Traits::APPROXIMATE);
                    tested.has_own_load |= matches!(node, Node::Loaded { .. });
                    // Where else a value has come from is not kept.
                    tested.is_obscure |=
                        if is_load { self.is_flag(op) } else { self.tests_a_flag() };
                    if deciding.binary_search(&term).is_ok()
                        && trace.block_wide_loads(descriptor, term).is_some()
                    {
                        tested.scalars.push((symbol, op));
                    }
                }
            }
        }
        tested.scalars.sort_unstable();
        tested
    }

    fn has_data(&self, term: TermId) -> bool {
        self.kernel.trace.terms.has(term, Traits::DATA)
    }

    /// The buffer that an op reads, if another thread of the kernel may write it.
    fn changing(&self, read: OpId) -> Option<BindingId> {
        let descriptor = self.kernel.descriptor;
        let binding = descriptor.ops[read].kind.accesses().first()?.binding;
        Some(binding).filter(|it| {
            self.written.contains(it) && descriptor.bindings[*it].space != Space::Scratch
        })
    }

    /// Whether what an op reads may tell its thread that another is done.
    fn is_flag(&self, read: OpId) -> bool {
        matches!(self.kernel.descriptor.ops[read].kind, OpKind::Atomic { .. })
            || self.has_fence && self.changing(read).is_some()
    }

    fn tests_a_flag(&self) -> bool {
        *self.tests_a_flag.get_or_init(|| {
            let ops = self.kernel.descriptor.ops.iter_enumerated();
            let tests =
                ops.filter(|it| matches!(it.1.kind, OpKind::If { .. } | OpKind::For { .. }));
            self.nesting.reads_behind(tests.map(|it| it.0)).into_iter().any(|it| self.is_flag(it))
        })
    }

    /// Whether a loop around `load` is in different iterations for the two accesses.
    fn is_reloaded(&self, load: OpId, a: &Touch<'_>, b: &Touch<'_>) -> bool {
        a.first_difference(b).is_some_and(|it| it < self.nesting.loops_around(load).count())
    }
}
