//! Gives everything in a kernel a spelling of its own.

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::Plan;
use crate::descriptor::{BindingId, KernelDescriptor, OpKind, ParameterId, ValueId, VariableId};
use crate::kir::lexer::is_word;
use crate::kir::literals::quote;
use crate::kir::lower::VALUE_WORDS;

pub(super) struct Names {
    pub bindings: IndexVec<BindingId, String>,
    pub parameters: IndexVec<ParameterId, String>,
    pub variables: IndexVec<VariableId, String>,
    /// Empty for a value that is written where it is used.
    pub values: IndexVec<ValueId, String>,
}

/// A name as `.kir` writes it: between backticks, unless it is a word.
pub fn spell(name: &str) -> String {
    if is_word(name) { name.to_owned() } else { quote(name, '`') }
}

#[derive(Default)]
struct Namespace {
    taken: FxHashSet<String>,
    last_suffix: FxHashMap<String, usize>,
}

impl Namespace {
    fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while !self.taken.insert(name.clone()) {
            let suffix = self.last_suffix.entry(wanted.to_owned()).or_insert(1);
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        name
    }

    fn claim_word(&mut self, wanted: &str) -> String {
        spell(&self.claim(wanted.trim_start_matches('%')))
    }
}

impl Names {
    pub(super) fn new(descriptor: &KernelDescriptor, plan: &Plan) -> Self {
        let mut words = Namespace::default();
        // Buffers go first, so that they keep their names.
        let bindings = descriptor.bindings.iter().map(|it| words.claim_word(&it.name)).collect();
        words.taken.extend(VALUE_WORDS.map(String::from));
        let parameters =
            descriptor.parameters.iter().map(|it| words.claim_word(&it.name)).collect();
        let variables = descriptor.variables.iter().map(|it| words.claim_word(&it.name)).collect();

        let mut values = index_vec![String::new(); descriptor.values.len()];
        let mut sigils = Namespace::default();
        let mut unnamed = 0;
        for op in descriptor.walk(KernelDescriptor::ENTRY).filter(|&op| !plan.hidden[op]) {
            let op = &descriptor.ops[op];
            let origin = match &op.kind {
                OpKind::Load(access) => Some(&descriptor.bindings[access.binding].name),
                OpKind::ReadVariable(variable) => Some(&descriptor.variables[*variable].name),
                _ => None,
            };
            for &result in &op.results {
                let name = descriptor.values[result].name.as_ref().or(origin);
                let wanted = match name.filter(|name| !name.is_empty()) {
                    Some(name) => name.replace(|it: char| !it.is_ascii_alphanumeric(), "_"),
                    None => {
                        unnamed += 1;
                        unnamed.to_string()
                    }
                };
                values[result] = format!("%{}", sigils.claim(&wanted));
            }
        }
        Self { bindings, parameters, variables, values }
    }
}
