//! One line: its statements and its braces.

use strum::VariantNames;

use super::cursor::Cursor;
use super::{Opening, Piece, PieceKind, Role};
use crate::kir::lexer::TokenKind;
use crate::kir::tree::{
    Instruction, KernelHeader, Mnemonic, Name, Remnant, Statement, StatementKind,
};
use crate::problem::Checked;
use crate::{Problem, suggest};

pub(in crate::kir) const BLOCK_KEYWORDS: [&str; 8] =
    ["kernel", "if", "else", "for", "while", "loop", "block", "region"];
pub(in crate::kir) const LINE_KEYWORDS: [&str; 11] = [
    "target", "const", "param", "var", "global", "constant", "shared", "uniform", "scratch",
    "break", "continue",
];

impl Cursor<'_> {
    pub(super) fn line(&mut self, pieces: &mut Vec<Piece>) {
        let mut opened_here = 0usize;
        let earlier_problems = self.tree.problems.len();
        while self.kind(0).is_some() {
            let start = self.span();
            if self.eat(TokenKind::CloseBrace) {
                let is_doubtful = opened_here == 0 && self.tree.problems.len() > earlier_problems;
                let kind = if is_doubtful { PieceKind::DoubtfulClose } else { PieceKind::Close };
                opened_here = opened_here.saturating_sub(1);
                pieces.push(Piece { kind, indent: None, span: start });
                continue;
            }
            if self.at(TokenKind::OpenBrace) && adopt_brace(pieces) {
                self.position += 1;
                continue;
            }
            let is_else = self.kind(1) != Some(TokenKind::Equals) && self.eat_word("else");
            let (statement, opening) = if is_else && self.eat(TokenKind::OpenBrace) {
                (None, Opening::Brace)
            } else {
                let (statement, opening) = self.statement_or_broken(is_else, opened_here);
                (Some(statement), opening)
            };
            opened_here += usize::from(opening == Opening::Brace);
            let kind = match statement {
                Some(statement) if !is_else => PieceKind::Statement(statement, opening),
                _ => PieceKind::Else(statement, opening),
            };
            pieces.push(Piece { kind, indent: None, span: self.span_from(start) });
        }
    }

    fn statement_or_broken(
        &mut self,
        after_else: bool,
        opened_here: usize,
    ) -> (Statement, Opening) {
        let (first, start) = (self.position, self.span());
        let mut statement = Statement {
            kind: StatementKind::Broken(Remnant::default()),
            span: start,
            label: None,
            body: None,
            otherwise: None,
        };
        let parsed = if after_else && self.text() != "if" {
            Err(self.expected("`{` or `if`"))
        } else {
            self.statement(&mut statement)
        };
        let opening = parsed.unwrap_or_else(|problem| {
            self.tree.problems.push(problem);
            self.position = first;
            // Only an `else` follows a `}` on its line.
            let after_close = first > 0 && self.tokens[first - 1].kind == TokenKind::CloseBrace;
            self.skip_stray_characters();
            let is_header = after_else || after_close || self.resembles_header();
            if !matches!(statement.kind, StatementKind::Kernel(_)) {
                statement.kind = StatementKind::Broken(self.remnant());
            }
            self.position = first;
            self.skip_broken(is_header, opened_here)
        });
        statement.span = self.span_from(start);
        (statement, opening)
    }

    fn statement(&mut self, statement: &mut Statement) -> Checked<Opening> {
        if self.at(TokenKind::Label) {
            statement.label = Some(self.role(Role::Definition).take());
            self.expect(TokenKind::Colon, "`:`")?;
            if !matches!(self.text(), "for" | "while" | "loop" | "block" | "region") {
                return Err(self.expected("a loop or a block after the label"));
            }
        }
        let is_assignment = self.kind(1) == Some(TokenKind::Equals);
        if !is_assignment && self.at_kernel() {
            let misspelt = (self.text() != "kernel").then(|| self.unknown_statement());
            self.role(Role::Keyword).position += 1;
            let mut header = KernelHeader::default();
            let parsed = self.kernel_header(&mut header);
            statement.kind = StatementKind::Kernel(header);
            misspelt.map_or(parsed, Err)?;
        } else if let Some(header) = self.block_header(is_assignment)? {
            statement.kind = header;
        } else {
            statement.kind = self.simple_statement(is_assignment)?;
            return match self.at_statement_end() {
                true => Ok(Opening::None),
                false => Err(self.expected("the end of the line")),
            };
        }
        self.expect(TokenKind::OpenBrace, "`{`")?;
        Ok(Opening::Brace)
    }

    fn at_kernel(&self) -> bool {
        self.at(TokenKind::Word) && suggest::nearest(self.text(), ["kernel"]).is_some()
    }

    fn block_header(&mut self, is_assignment: bool) -> Checked<Option<StatementKind>> {
        Ok(Some(if is_assignment {
            return Ok(None);
        } else if self.eat_word("if") {
            let condition = self.expression()?;
            if self.at(TokenKind::Equals) {
                return Err(self.error("expected `{`, found `=`; did you mean `==`?"));
            }
            StatementKind::If(condition)
        } else if self.eat_word("for") {
            let counter = self.role(Role::Definition).value_name()?;
            if !self.eat_word("in") {
                return Err(self.expected("`in`"));
            }
            let start = self.expression()?;
            self.expect(TokenKind::Range, "`..`")?;
            let end = self.expression()?;
            let step = self.eat_word("step").then(|| self.expression()).transpose()?;
            if step.is_none() && !self.at(TokenKind::OpenBrace) {
                return Err(self.expected("`step` or `{`"));
            }
            StatementKind::For { counter, start, end, step }
        } else if self.eat_word("while") {
            StatementKind::While(self.expression()?)
        } else if self.eat_word("loop") {
            StatementKind::Loop
        } else if self.eat_word("block") {
            StatementKind::Block { region: None }
        } else if self.eat_word("region") {
            if !self.at(TokenKind::String) {
                return Err(self.expected("the region's name in double quotes"));
            }
            StatementKind::Block { region: Some(self.quoted()?.text) }
        } else {
            return Ok(None);
        }))
    }

    fn simple_statement(&mut self, is_assignment: bool) -> Checked<StatementKind> {
        if self.at(TokenKind::Percent) {
            return self.value_statement();
        }
        if is_assignment {
            let name = self.role(Role::Assignee).name("a statement")?;
            self.position += 1;
            return Ok(StatementKind::Assignment(name, self.expression()?));
        }
        if let Ok(mnemonic) = self.text().parse() {
            return self.instruction(mnemonic, Vec::new());
        }
        let keyword = self.text();
        if !LINE_KEYWORDS.contains(&keyword) {
            return Err(self.unknown_statement());
        }
        self.role(Role::Keyword).position += 1;
        if let Ok(space) = keyword.parse() {
            return self.buffer(space).map(StatementKind::Buffer);
        }
        match keyword {
            "target" => {
                self.role(Role::Target).word("a target such as `sm_80`").map(StatementKind::Target)
            }
            "const" => self.definition().map(StatementKind::Constant),
            "var" => self.definition().map(StatementKind::Variable),
            "param" => self.parameter().map(StatementKind::Parameter),
            "break" => Ok(StatementKind::Break(self.optional_label())),
            _ => Ok(StatementKind::Continue(self.optional_label())),
        }
    }

    fn optional_label(&mut self) -> Option<Name> {
        self.at(TokenKind::Label).then(|| self.take())
    }

    fn unknown_statement(&self) -> Problem {
        let word = self.text();
        if !self.at(TokenKind::Word) {
            return self.expected("a statement");
        }
        if self.kind(2) == Some(TokenKind::Equals) && self.kind(1) == Some(TokenKind::Operator) {
            return self.error(format!("there is no compound assignment; write `{word} = ...`"));
        }
        if self.kind(1) == Some(TokenKind::OpenBracket) {
            return self.error(format!("a buffer is written with `store {word}[i], value`"));
        }
        let keywords = [&BLOCK_KEYWORDS, &LINE_KEYWORDS[..], Mnemonic::VARIANTS].concat();
        match suggest::nearest(word, keywords.iter().copied()) {
            Some(_) => self.error(suggest::unknown("statement", word, keywords)),
            None => self.expected("a statement such as `%x = ...`, `store` or `if`"),
        }
    }

    /// `%name = expression` or `%a, %b = instruction`.
    fn value_statement(&mut self) -> Checked<StatementKind> {
        let mut results = vec![self.role(Role::Definition).value_name()?];
        while self.eat(TokenKind::Comma) {
            results.push(self.role(Role::Definition).value_name()?);
        }
        self.expect(TokenKind::Equals, "`=`")?;
        // An expression never has a word followed directly by another operand.
        let operand_follows = matches!(
            self.kind(1),
            Some(TokenKind::Word | TokenKind::QuotedName | TokenKind::String)
        );
        let has_modifier = self.kind(1) == Some(TokenKind::Dot);
        match self.text().parse() {
            Ok(mnemonic) if operand_follows || has_modifier || results.len() > 1 => {
                return self.instruction(mnemonic, results);
            }
            Err(_) if self.at(TokenKind::Word) => {
                let mnemonics = Mnemonic::VARIANTS.iter().copied();
                if (operand_follows || has_modifier)
                    && suggest::nearest(self.text(), mnemonics.clone()).is_some()
                {
                    return Err(self.error(suggest::unknown("op", self.text(), mnemonics)));
                }
            }
            _ => {}
        }
        match <[Name; 1]>::try_from(results) {
            Ok([name]) => Ok(StatementKind::Value(name, self.expression()?)),
            Err(_) => Err(self.expected("an op with several results, such as `load.v2`")),
        }
    }

    fn instruction(&mut self, mnemonic: Mnemonic, results: Vec<Name>) -> Checked<StatementKind> {
        let start = self.role(Role::Mnemonic).take().span;
        let mut modifiers = Vec::new();
        while self.eat(TokenKind::Dot) {
            modifiers.push(self.role(Role::Modifier).word("a modifier")?);
        }
        let span = self.span_from(start);
        let mut operands = Vec::new();
        while !self.at_statement_end() {
            if !operands.is_empty() {
                self.expect(TokenKind::Comma, "`,` or the end of the line")?;
            }
            operands.push(self.expression()?);
        }
        Ok(StatementKind::Instruction(Instruction { results, mnemonic, span, modifiers, operands }))
    }
}

/// Gives a `{` that starts a line to the header above, which has been reported for lacking it.
fn adopt_brace(pieces: &mut [Piece]) -> bool {
    match pieces.last_mut().and_then(Piece::opening) {
        Some(opening @ Opening::Doubtful) => {
            *opening = Opening::Brace;
            true
        }
        _ => false,
    }
}
