//! What can be said of a kernel before its block's shape is known.

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::tree::{FunctionId, Operand, Tree};
use super::{Location, names};
use crate::Span;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// As it is written.
    pub name: String,
    /// `ns::reduce<float>(float*, int)`
    pub demangled_name: String,
    /// `reduce`. It is the descriptor's name, and the instances of a template share it.
    pub bare_name: String,
    pub name_span: Span,
    pub span: Span,
    /// `.reqntid`, and where it stands.
    pub required_threads: Option<([u32; 3], Span)>,
    /// `.maxntid`, and where it stands. It bounds the product, and not each extent.
    pub most_threads: Option<([u32; 3], Span)>,
    /// Whether it, or a function that it calls, reads `%tid` along x, y and z.
    pub reads_thread_id: [bool; 3],
    /// Likewise for `%ntid`.
    pub reads_thread_count: [bool; 3],
    /// Its first `.loc`, which compilers put on the function's header.
    pub location: Option<Location>,
    pub(super) function: FunctionId,
    /// It, or a function that it calls, did not parse.
    pub(super) has_errors: bool,
}

/// What one function mentions.
#[derive(Default)]
struct Mentions {
    thread_id: [bool; 3],
    thread_count: [bool; 3],
    callees: Vec<FunctionId>,
}

impl Mentions {
    fn note(&mut self, tree: &Tree, operand: &Operand) {
        match *operand {
            Operand::Function(callee) => self.callees.push(callee),
            Operand::Name(name) => {
                let (register, axis) = tree.text(name).split_once('.').unwrap_or_default();
                match (register, ["x", "y", "z"].iter().position(|&it| it == axis)) {
                    ("%tid", Some(axis)) => self.thread_id[axis] = true,
                    ("%ntid", Some(axis)) => self.thread_count[axis] = true,
                    _ => {}
                }
            }
            _ => operand.children().iter().for_each(|child| self.note(tree, child)),
        }
    }
}

pub(super) fn survey(tree: &Tree) -> Vec<Entry> {
    let mentions = tree.functions.iter().map(|function| {
        let mut mentions = Mentions::default();
        let operands = function.instructions.iter().flat_map(|it| &it.operands);
        operands.for_each(|operand| mentions.note(tree, operand));
        mentions
    });
    let mentions: IndexVec<FunctionId, Mentions> = mentions.collect();
    let entries = tree.functions.iter_enumerated().filter(|(_, it)| it.is_entry && it.has_body);
    let mut entries: Vec<Entry> = entries.map(|(id, _)| entry(tree, id, &mentions)).collect();
    entries.sort_by_key(|entry| entry.span);
    entries
}

fn entry(tree: &Tree, id: FunctionId, mentions: &IndexVec<FunctionId, Mentions>) -> Entry {
    let (mut reached, mut pending) = (FxHashSet::from_iter([id]), vec![id]);
    while let Some(caller) = pending.pop() {
        // A kernel that another one launches runs apart from it.
        let callees = mentions[caller].callees.iter().filter(|&&it| !tree.functions[it].is_entry);
        pending.extend(callees.filter(|&&callee| reached.insert(callee)));
    }
    let any = |axes: fn(&Mentions) -> [bool; 3]| {
        [0, 1, 2].map(|axis| reached.iter().any(|&it| axes(&mentions[it])[axis]))
    };
    let function = &tree.functions[id];
    let name = tree.text(function.name);
    Entry {
        name: name.into(),
        demangled_name: names::demangled(name),
        bare_name: names::bare(name),
        name_span: function.name,
        span: function.span,
        required_threads: function.required_threads,
        most_threads: function.most_threads,
        reads_thread_id: any(|it| it.thread_id),
        reads_thread_count: any(|it| it.thread_count),
        location: tree.chain(function.location).last(),
        function: id,
        has_errors: reached.iter().any(|&it| tree.functions[it].has_errors),
    }
}
