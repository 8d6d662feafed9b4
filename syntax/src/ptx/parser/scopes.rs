//! Resolves a function's names. That waits for its end, since a label may be used before it stands.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Parser;
use crate::descriptor::Scalar;
use crate::problem::Checked;
use crate::ptx::tree::{Operand, Referent, Variable, VariableId};
use crate::{MAX_DEPTH, Problem, ProblemCode, Span};

/// One register, or the registers or variables that `%r<9>` declares.
#[derive(Clone, Copy)]
pub(super) struct Bank {
    pub name: Span,
    pub member: Member,
    pub count: Option<u64>,
}

/// What each name of a bank stands for.
#[derive(Clone, Copy)]
pub(super) enum Member {
    /// With its number of parts, which is more than one in a vector.
    Register(Scalar, u8),
    /// A copy of `model`.
    Variable { model: VariableId, is_local: bool },
}

/// A scope is a position in `parents`.
#[derive(Default)]
pub(super) struct Scopes<'a> {
    parents: Vec<Option<usize>>,
    current: usize,
    depth: usize,
    /// The flag tells `%r<9>` from a register that is called `%r`.
    banks: FxHashMap<(usize, &'a str, bool), Bank>,
    /// A member of a bank gets here, and gets its id, when it is first used.
    names: FxHashMap<(usize, &'a str), (Operand, Span)>,
    of_instructions: Vec<usize>,
    of_labels: Vec<usize>,
    reported: FxHashSet<&'a str>,
}

impl<'a> Scopes<'a> {
    pub(super) fn for_function() -> Self {
        Self { parents: vec![None], ..Self::default() }
    }

    pub(super) fn open(&mut self, brace: Span) -> Checked<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("scopes are nested more than {MAX_DEPTH} levels deep");
            return Err(Problem::new(ProblemCode::LimitExceeded, brace, message));
        }
        self.parents.push(Some(self.current));
        self.current = self.parents.len() - 1;
        Ok(())
    }

    /// Returns whether it was a scope within the function's own.
    pub(super) fn close(&mut self) -> bool {
        let Some(parent) = self.parents[self.current] else { return false };
        (self.current, self.depth) = (parent, self.depth - 1);
        true
    }

    pub(super) fn declare_bank(&mut self, name: &'a str, bank: Bank) {
        self.banks.insert((self.current, name, bank.count.is_some()), bank);
    }

    pub(super) fn note_instruction(&mut self) {
        self.of_instructions.push(self.current);
    }

    pub(super) fn note_label(&mut self) {
        self.of_labels.push(self.current);
    }

    fn label(&self, innermost: usize, name: &str) -> Option<Operand> {
        let mut scopes = std::iter::successors(Some(innermost), |&scope| self.parents[scope]);
        scopes.find_map(|scope| self.names.get(&(scope, name))).map(|(label, _)| label.clone())
    }

    fn bank(&self, scope: usize, name: &'a str) -> Option<Bank> {
        let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count().min(20);
        let numbered = (1..=digits).rev().find_map(|digits| {
            let (prefix, number) = name.split_at(name.len() - digits);
            let bank = self.banks.get(&(scope, prefix, true))?;
            (Some(number.parse().ok()?) < bank.count).then_some(bank)
        });
        numbered.or_else(|| self.banks.get(&(scope, name, false))).copied()
    }
}

impl<'a> Parser<'a> {
    pub(super) fn declare(&mut self, name: Span, meaning: Operand) -> Checked<()> {
        let text = self.cursor.slice(name);
        self.tree.references.push((name, Referent::Name(name)));
        match self.scopes.names.insert((self.scopes.current, text), (meaning, name)) {
            None => Ok(()),
            Some(_) => {
                let message = format!("`{text}` is already declared");
                Err(Problem::new(ProblemCode::DuplicateName, name, message))
            }
        }
    }

    pub(super) fn resolve_names(&mut self) {
        let mut function = std::mem::take(&mut self.function);
        self.function.has_errors = function.has_errors;
        for operand in function.results.iter_mut().chain(&mut function.parameters) {
            self.resolve(0, operand, function.has_errors);
        }
        for (position, instruction) in function.instructions.iter_mut().enumerate() {
            let scope = self.scopes.of_instructions[position];
            for operand in
                instruction.guard.as_deref_mut().into_iter().chain(&mut instruction.operands)
            {
                self.resolve(scope, operand, function.has_errors);
            }
        }
        for (position, label) in function.labels.iter_mut().enumerate() {
            let scope = self.scopes.of_labels[position];
            for mut operand in std::mem::take(&mut label.targets) {
                self.resolve(scope, &mut operand, function.has_errors);
                label.targets.extend_from_slice(operand.parts());
            }
        }
        function.registers = std::mem::take(&mut self.function.registers);
        function.has_errors = self.function.has_errors;
        self.function = function;
    }

    /// In a function that `is_broken`, an unknown name may have been declared by the broken line.
    fn resolve(&mut self, scope: usize, operand: &mut Operand, is_broken: bool) {
        match operand {
            Operand::Name(span) => {
                let (span, text) = (*span, self.cursor.slice(*span));
                if let Some(meaning) = self.meaning(scope, span) {
                    *operand = meaning;
                } else if !is_special(text) && !is_broken && self.scopes.reported.insert(text) {
                    self.report(undeclared(text, span));
                }
            }
            Operand::Not(inner) | Operand::Offset(inner, _) => {
                self.resolve(scope, inner, is_broken)
            }
            Operand::Group(parts) | Operand::Address(parts) => {
                parts.iter_mut().for_each(|part| self.resolve(scope, part, is_broken));
            }
            Operand::Element(parts) => {
                parts.iter_mut().for_each(|part| self.resolve(scope, part, is_broken));
            }
            &mut Operand::Numbered(span, count) => {
                let names = (0..count).map(|it| format!("{}{it}", self.cursor.slice(span)));
                match names.map(|name| self.scopes.label(scope, &name).ok_or(name)).collect() {
                    Ok(labels) => *operand = Operand::Group(labels),
                    Err(_) if is_broken => {}
                    Err(name) => self.report(undeclared(&name, span)),
                }
            }
            _ => {}
        }
    }

    fn meaning(&mut self, scope: usize, span: Span) -> Option<Operand> {
        let text = self.cursor.slice(span);
        let (name, selector) = text.split_once('.').unwrap_or((text, ""));
        let (meaning, referent) = match self.local(scope, name, span) {
            Some((meaning, declaration)) => (meaning, Referent::Name(declaration)),
            None => match *self.globals.get(name)? {
                Operand::Function(id) => (Operand::Function(id), Referent::Function(id)),
                Operand::Variable(id) => {
                    (Operand::Variable(id), Referent::Name(self.tree.variables[id].name))
                }
                _ => return None,
            },
        };
        self.tree.references.push((span, referent));
        let part = [["x", "r"], ["y", "g"], ["z", "b"], ["w", "a"]]
            .iter()
            .position(|names| names.contains(&selector));
        Some(part.and_then(|part| meaning.parts().get(part).cloned()).unwrap_or(meaning))
    }

    fn local(&mut self, innermost: usize, name: &'a str, used: Span) -> Option<(Operand, Span)> {
        let mut scope = innermost;
        loop {
            if let Some(found) = self.scopes.names.get(&(scope, name)) {
                return Some(found.clone());
            }
            if let Some(bank) = self.scopes.bank(scope, name) {
                let meaning = self.new_member(used, bank.member);
                self.scopes.names.insert((scope, name), (meaning.clone(), bank.name));
                return Some((meaning, bank.name));
            }
            scope = self.scopes.parents[scope]?;
        }
    }

    fn new_member(&mut self, name: Span, member: Member) -> Operand {
        match member {
            Member::Register(ty, parts) => {
                let mut register = || Operand::Register(self.function.registers.push(ty));
                match parts {
                    1 => register(),
                    _ => Operand::Group((0..parts).map(|_| register()).collect()),
                }
            }
            Member::Variable { model, is_local } => {
                let variables = &mut self.tree.variables;
                let mut copy = || {
                    Operand::Variable(variables.push(Variable { name, ..variables[model].clone() }))
                };
                if is_local {
                    copy()
                } else {
                    self.globals.entry(self.cursor.slice(name)).or_insert_with(copy).clone()
                }
            }
        }
    }
}

fn undeclared(name: &str, span: Span) -> Problem {
    Problem::new(ProblemCode::UnknownName, span, format!("`{name}` is not declared"))
}

/// Any name may be a special register of a later version, unless it looks like a compiler's own.
fn is_special(name: &str) -> bool {
    let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
    name.starts_with('%') && (stem.len() > 3 || stem == "%pm")
}
