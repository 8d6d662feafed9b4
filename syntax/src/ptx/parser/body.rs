//! The statements of a function.

use super::Parser;
use crate::problem::Checked;
use crate::ptx::lexer::Token;
use crate::ptx::tree::{Instruction, Label, Operand};
use crate::{Problem, ProblemCode, Span};

impl Parser<'_> {
    /// Reads up to the `}` that ends the function.
    pub(super) fn body(&mut self) -> Checked<()> {
        loop {
            if self.cursor.at_end() || self.at_item() {
                // After a broken statement, the braces may have been miscounted.
                return match self.function.has_errors {
                    true => Ok(()),
                    false => {
                        let message = "this function's `}` is missing";
                        Err(Problem::new(ProblemCode::Syntax, self.function.name, message))
                    }
                };
            }
            let start = self.cursor.span;
            if self.cursor.eat("{") {
                self.scopes.open(start)?;
            } else if self.cursor.eat("}") {
                if !self.scopes.close() {
                    return Ok(());
                }
            } else if let Err(problem) = self.statement() {
                self.report(problem);
                if self.cursor.span == start {
                    self.cursor.advance();
                }
                self.cursor.skip_line();
            }
        }
    }

    fn statement(&mut self) -> Checked<()> {
        let start = self.cursor.span;
        if self.cursor.eat(".extern") || self.at_declaration().is_some() {
            return self.declarations(start, true);
        }
        match self.cursor.text() {
            ".loc" => return self.location(),
            ".file" => return self.file(),
            ".target" => return self.target(),
            ".pragma" | ".callprototype" | ".calltargets" | ";" => self.cursor.skip_statement(),
            ".branchtargets" => {
                self.cursor.advance();
                let targets = self.cursor.branch_targets()?;
                if let Some(label) = self.function.labels.last_mut() {
                    label.targets = targets.into();
                }
            }
            _ => return self.instruction_or_label(start),
        }
        Ok(())
    }

    fn instruction_or_label(&mut self, start: Span) -> Checked<()> {
        let guard =
            if self.cursor.eat("@") { Some(Box::new(self.cursor.operand(0)?)) } else { None };
        let mnemonic = self.cursor.dotted_name("an instruction")?;
        if guard.is_none() && self.cursor.eat(":") {
            let position = self.function.instructions.len();
            let label = self.function.labels.push(Label { position, targets: Vec::new() });
            self.scopes.note_label();
            return self.declare(mnemonic, Operand::Label(label));
        }
        let mnemonic = self.modifiers(mnemonic)?;
        let operands = match self.cursor.slice(mnemonic).split('.').next().map(str::trim_end) {
            Some("call") => self.cursor.call_operands()?,
            _ => self.cursor.operands(";", 0)?,
        };
        self.note_frame_object(mnemonic, &operands);
        let (span, location) = (start.to(self.cursor.previous), self.location);
        self.function.instructions.push(Instruction { span, mnemonic, guard, operands, location });
        self.scopes.note_instruction();
        Ok(())
    }

    /// Extends `mnemonic` over the modifiers that are not joined to it.
    fn modifiers(&mut self, mut mnemonic: Span) -> Checked<Span> {
        // Early versions number the constant banks.
        let is_joined = self.cursor.span.start == mnemonic.end;
        if self.cursor.at("[") && is_joined && self.cursor.slice(mnemonic).ends_with(".const") {
            self.cursor.advance();
            self.cursor.operands("]", 0)?;
        }
        // A directive is left alone, so that a missing `;` is reported on its own line.
        while self.cursor.token == Token::Dotted
            && !self.at_item()
            && !matches!(self.cursor.text(), ".loc" | ".reg" | ".pragma" | ".file")
        {
            mnemonic = mnemonic.to(self.cursor.advance());
        }
        Ok(mnemonic)
    }

    /// LLVM takes the address of an object in its frame with `add %r, %SP, offset`, and that of
    /// a place within the object in a second step.
    fn note_frame_object(&mut self, mnemonic: Span, operands: &[Operand]) {
        if let ([_, Operand::Name(base), Operand::Integer(offset)], Some(depot)) =
            (operands, self.depot)
            && matches!(self.cursor.slice(*base), "%SP" | "%SPL")
            && self.cursor.slice(mnemonic).starts_with("add.u")
        {
            self.tree.variables[depot].boundaries.push(*offset);
        }
    }
}
