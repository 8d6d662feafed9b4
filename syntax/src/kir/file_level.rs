//! Checks the statements outside kernels, and evaluates the file's constants.

use rustc_hash::FxHashSet;

use super::constants::Evaluator;
use super::scope::{Fault, Names, Scope};
use super::survey::{Recorder, Surroundings};
use super::tree::{Name, StatementKind, SyntaxTree};
use crate::{Problem, ProblemCode};

/// What the statements outside kernels have declared so far.
pub(super) struct FileLevel<'a> {
    pub scope: Scope<'a>,
    kernels: FxHashSet<&'a str>,
    has_target: bool,
}

impl<'a> FileLevel<'a> {
    /// `outside` is empty: nothing lies around a file.
    pub(super) fn new(outside: &'a Names, recorder: Option<&'a mut Recorder>) -> Self {
        Self {
            scope: Scope::new(outside, recorder),
            kernels: FxHashSet::default(),
            has_target: false,
        }
    }

    /// Like [`Self::check`], and tells the recorder where in the file `tree` starts.
    pub(super) fn check_at(&mut self, origin: usize, tree: &'a SyntaxTree) -> Vec<Problem> {
        if let Some(recorder) = &mut self.scope.recorder {
            recorder.origin = origin;
        }
        self.check(tree)
    }

    pub(super) fn check(&mut self, tree: &'a SyntaxTree) -> Vec<Problem> {
        let mut problems = Vec::new();
        // A kernel that has lost its header is one fault, however many lines it has.
        let mut is_astray = false;
        for statement in &tree.statements {
            if !matches!(statement.kind, StatementKind::Kernel(_))
                && let Some(recorder) = self.scope.recorder.take()
            {
                recorder.visit(statement, Surroundings::File, &self.scope, |_| None);
                self.scope.recorder = Some(recorder);
            }
            let duplicate = |name: &Name, message: String| {
                Err(Fault::New(Problem::new(ProblemCode::DuplicateName, name.span, message)))
            };
            let result = match &statement.kind {
                StatementKind::Constant(definition) => {
                    let constant = Evaluator { tree, scope: &self.scope }.definition(definition);
                    self.scope.define_or_poison(&definition.name, constant)
                }
                StatementKind::Target(name) if std::mem::replace(&mut self.has_target, true) => {
                    duplicate(name, "this file already has a `target`".into())
                }
                StatementKind::Target(_) => Ok(()),
                StatementKind::Kernel(header) => match &header.name {
                    Some(name) if !self.kernels.insert(&name.text) => {
                        duplicate(name, format!("there is already a kernel named `{}`", name.text))
                    }
                    _ => Ok(()),
                },
                StatementKind::Broken(remnant) => {
                    self.scope.excuse(remnant);
                    Ok(())
                }
                _ if std::mem::replace(&mut is_astray, true) => Ok(()),
                _ => {
                    let message =
                        "expected `kernel`, `const` or `target`; this belongs inside a kernel";
                    Err(Fault::New(Problem::new(ProblemCode::Syntax, statement.span, message)))
                }
            };
            if let Err(Fault::New(problem)) = result {
                problems.push(problem);
            }
        }
        problems
    }
}
