//! Declarations of registers, variables and parameters.

use super::Parser;
use super::scopes::{Bank, Member};
use crate::descriptor::Scalar;
use crate::problem::Checked;
use crate::ptx::lexer::Token;
use crate::ptx::tree::{Operand, Referent, StateSpace, Variable, raw, scalar_type};
use crate::{Problem, ProblemCode, Span};

/// What stands before the names.
#[derive(Clone, Copy)]
struct Shape {
    space: StateSpace,
    /// `None` for a type that is only moved, such as `.b128` or a texture.
    scalar: Option<Scalar>,
    element_bytes: u64,
    /// More than one in a vector.
    parts: u8,
    is_pointer: bool,
    alignment: u64,
}

impl Parser<'_> {
    pub(super) fn at_declaration(&self) -> Option<StateSpace> {
        self.cursor.text().strip_prefix('.')?.parse().ok()
    }

    /// A statement that declares one or more names.
    pub(super) fn declarations(&mut self, start: Span, is_local: bool) -> Checked<()> {
        let shape = self.shape()?;
        loop {
            let name = self.declarator(start, shape, is_local)?;
            if self.is_first_version && self.function.is_entry && shape.space == StateSpace::Param {
                self.function.parameters.push(Operand::Name(name));
            }
            if !self.cursor.eat(",") {
                return self.cursor.expect(";");
            }
        }
    }

    /// A list in parentheses, if there is one.
    pub(super) fn parameters(&mut self) -> Checked<Vec<Operand>> {
        let mut parameters = Vec::new();
        if !self.cursor.eat("(") {
            return Ok(parameters);
        }
        while !self.cursor.eat(")") {
            if !parameters.is_empty() && !self.cursor.eat(",") {
                return Err(self.cursor.expected("`,` or `)`"));
            }
            self.cursor.eat(".hidden");
            let (start, shape) = (self.cursor.span, self.shape()?);
            parameters.push(Operand::Name(self.declarator(start, shape, true)?));
        }
        Ok(parameters)
    }

    pub(super) fn skip_parentheses(&mut self) {
        let mut depth = 0usize;
        while self.cursor.at("(") || depth > 0 && !self.cursor.at_end() {
            depth = depth + usize::from(self.cursor.at("(")) - usize::from(self.cursor.at(")"));
            self.cursor.advance();
            if depth == 0 {
                return;
            }
        }
    }

    fn shape(&mut self) -> Checked<Shape> {
        let space = self.at_declaration().ok_or_else(|| self.cursor.expected("a state space"))?;
        let mut shape = Shape {
            space,
            scalar: None,
            element_bytes: 8,
            parts: 1,
            is_pointer: false,
            alignment: 1,
        };
        self.cursor.advance();
        // Early versions number the constant banks.
        if self.cursor.eat("[") {
            self.cursor.operands("]", 0)?;
        }
        while self.cursor.token == Token::Dotted {
            let word = &self.cursor.text()[1..];
            self.cursor.advance();
            match (word, scalar_type(word)) {
                (_, Some(ty)) => {
                    (shape.scalar, shape.element_bytes) = (Some(ty), ty.bytes().into())
                }
                ("b128", _) => shape.element_bytes = 16,
                ("v2", _) => shape.parts = 2,
                ("v4", _) => shape.parts = 4,
                ("ptr", _) => shape.is_pointer = true,
                ("align", _) => shape.alignment = self.cursor.integer()?,
                ("attribute", _) => self.skip_parentheses(),
                _ => {}
            }
        }
        Ok(shape)
    }

    /// Declares one name, and returns it.
    fn declarator(&mut self, start: Span, shape: Shape, is_local: bool) -> Checked<Span> {
        let name = self.cursor.take(Token::Name, "a name")?;
        let count = self.cursor.count()?;
        if shape.space == StateSpace::Reg {
            let member = Member::Register(shape.scalar.map_or(Scalar::U64, raw), shape.parts);
            self.declare_bank(Bank { name, member, count }, is_local);
            return Ok(name);
        }
        let mut scalar = shape.scalar.filter(|_| shape.parts == 1);
        let is_dynamic = shape.space == StateSpace::Shared && self.cursor.slice(start) == ".extern";
        let mut bytes = (!is_dynamic).then_some(shape.element_bytes * u64::from(shape.parts));
        while self.cursor.eat("[") {
            scalar = None;
            bytes = match self.cursor.operands("]", 0)?[..] {
                // An array of no elements stands for one of a size that is set elsewhere.
                [] | [Operand::Integer(0)] => None,
                [Operand::Integer(extent)] => bytes.map(|bytes| bytes.saturating_mul(extent)),
                _ => return Err(self.bad_extent(name, ProblemCode::Syntax, "must be a number")),
            };
        }
        if bytes >= Some(1 << 63) {
            return Err(self.bad_extent(name, ProblemCode::LimitExceeded, "is over 2^63 bytes"));
        }
        let variable = self.tree.variables.push(Variable {
            name,
            declaration: start.to(self.cursor.previous),
            space: shape.space,
            scalar,
            bytes,
            element_bytes: shape.element_bytes,
            is_pointer: shape.is_pointer,
            alignment: shape.alignment.max(shape.element_bytes),
            boundaries: Vec::new(),
        });
        if count.is_some() {
            let member = Member::Variable { model: variable, is_local };
            self.declare_bank(Bank { name, member, count }, is_local);
            return Ok(name);
        }
        if self.cursor.eat("=") {
            self.skip_initializer();
        }
        if self.cursor.slice(name).starts_with("__local_depot") {
            self.depot = Some(variable);
            self.depots.insert(self.cursor.slice(name), variable);
        }
        if is_local {
            self.declare(name, Operand::Variable(variable))?;
        } else {
            self.globals.insert(self.cursor.slice(name), Operand::Variable(variable));
            self.tree.references.push((name, Referent::Name(name)));
        }
        Ok(name)
    }

    fn declare_bank(&mut self, bank: Bank, is_local: bool) {
        match is_local {
            true => self.scopes.declare_bank(self.cursor.slice(bank.name), bank),
            false => self.global_banks.push(bank),
        }
    }

    /// Stops before the next name of the declaration, or at its end.
    fn skip_initializer(&mut self) {
        let mut depth = 0usize;
        while !self.cursor.at_end() && !self.at_item() {
            match self.cursor.text() {
                ";" => return,
                "," if depth == 0 => return,
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.cursor.advance();
        }
    }

    fn bad_extent(&self, name: Span, code: ProblemCode, fault: &str) -> Problem {
        let message = format!("the size of `{}` {fault}", self.cursor.slice(name));
        Problem::new(code, name.to(self.cursor.previous), message)
    }
}
