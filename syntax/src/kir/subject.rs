//! What stands under the cursor.

use super::scope::Entity;
use super::survey::{Meaning, NameKind};
use super::{SourceFile, Word};
use crate::Span;
use crate::descriptor::{BindingId, ParameterId, ValueId, VariableId};

/// Ids are those of the kernel that holds the offset.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    Value(ValueId),
    Variable(VariableId),
    Parameter(ParameterId),
    Buffer(BindingId),
    /// `ty` is `None` for an exact number, which takes the type that each use needs.
    Constant {
        value: String,
        ty: Option<String>,
    },
    Kernel,
    Word(&'static Word),
}

impl SourceFile {
    /// The name or word at `offset`, and its span. `None` for a label, and for a name that errors
    /// keep out of [`Self::kernels`].
    pub fn subject(&self, offset: usize) -> Option<(Span, Subject)> {
        let survey = self.survey(Span::new(offset, offset));
        let lexeme = survey.lexeme_at(offset)?;
        let declaration = match lexeme.meaning {
            Meaning::Word(word) => return Some((lexeme.span, Subject::Word(word))),
            Meaning::Name { declaration, .. } => &survey.declarations[declaration?],
            _ => return None,
        };
        let subject = match declaration.entity {
            Some(Entity::Constant(constant)) => Subject::Constant {
                value: constant.spelling(),
                ty: constant.ty.map(|ty| ty.to_string()),
            },
            _ if !self.has_kernel_around(lexeme.span) => return None,
            Some(Entity::Value(value)) => Subject::Value(value),
            Some(Entity::Variable(variable)) => Subject::Variable(variable),
            Some(Entity::Parameter(parameter)) => Subject::Parameter(parameter),
            Some(Entity::Buffer(binding)) => Subject::Buffer(binding),
            None if declaration.kind == NameKind::Kernel => Subject::Kernel,
            Some(Entity::Poisoned) | None => return None,
        };
        Some((lexeme.span, subject))
    }

    fn has_kernel_around(&self, span: Span) -> bool {
        self.kernels().any(|(origin, it)| it.source_map.kernel.shifted(origin).contains(span))
    }
}
