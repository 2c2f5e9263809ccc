//! Statements, instructions and operands.

use super::{Result, Scanner};
use crate::*;

impl Scanner<'_> {
    pub fn block(&mut self) -> Result<Vec<Statement>> {
        let opened = self.line;
        self.expect(b'{')?;
        self.nested(|scanner| {
            let mut statements = Vec::new();
            while !scanner.eat(b'}') {
                if scanner.at_end() {
                    return scanner.expected(&format!("`}}` for the `{{` on line {opened}"));
                }
                scanner.statement(&mut statements)?;
            }
            Ok(statements)
        })
    }

    pub fn statement(&mut self, statements: &mut Vec<Statement>) -> Result<()> {
        let statement = match self.byte(0) {
            b';' => return self.expect(b';'),
            b'{' => Statement::Block(self.block()?),
            b'.' if self.eat_dotted("loc") => Statement::Loc(self.loc()?),
            b'.' if self.eat_dotted("pragma") => Statement::Pragma(self.pragma()?),
            b'.' => {
                let variables = self.variables()?.into_iter().map(Box::new);
                statements.extend(variables.map(Statement::Variable));
                return Ok(());
            }
            _ => {
                let mut ahead = *self;
                let name = ahead.peek_name().map(|name| ahead.take(name.len()));
                match name {
                    Some(name) if ahead.eat(b':') => {
                        *self = ahead;
                        self.labelled(name.to_owned())?
                    }
                    _ => Statement::Instruction(self.instruction()?),
                }
            }
        };
        statements.push(statement);
        Ok(())
    }

    fn labelled(&mut self, name: String) -> Result<Statement> {
        let statement = if self.eat_dotted("callprototype") {
            Statement::Prototype(name, Box::new(self.signature()?.1))
        } else if self.eat_dotted("branchtargets") {
            Statement::BranchTargets(name, self.commas(Self::branch_targets)?.concat())
        } else if self.eat_dotted("calltargets") {
            Statement::CallTargets(name, self.commas(Self::name)?)
        } else {
            return Ok(Statement::Label(name));
        };
        self.expect(b';').map(|()| statement)
    }

    /// One label, or the range `L<4>`.
    fn branch_targets(&mut self) -> Result<Vec<String>> {
        let name = self.name()?;
        if !self.eat(b'<') {
            return Ok(vec![name]);
        }
        let labels = (0..self.number::<u16>()?.max(1)).map(|index| format!("{name}{index}"));
        self.expect(b'>').map(|()| labels.collect())
    }

    fn position(&mut self) -> Result<Position> {
        Ok(Position {
            file: self.number()?,
            line: self.number()?,
            column: self.number()?,
        })
    }

    fn loc(&mut self) -> Result<Loc> {
        let position = self.position()?;
        let mut inlined = None;
        if self.eat(b',') {
            if !self.eat_name("function_name") {
                return self.expected("`function_name`");
            }
            let (function_name, offset) = (self.label_or_section()?, self.offset()?);
            if !(self.eat(b',') && self.eat_name("inlined_at")) {
                return self.expected("`, inlined_at`");
            }
            inlined = Some(Inlined {
                function_name,
                offset,
                at: self.position()?,
            });
        }
        Ok(Loc { position, inlined })
    }

    pub fn instruction(&mut self) -> Result<Instruction> {
        let line = self.line;
        let mut guard = None;
        if self.eat(b'@') {
            guard = Some(Guard {
                negated: self.eat(b'!'),
                predicate: self.name()?,
            });
        }
        let Some(opcode) = self.peek_name().filter(|name| !name.starts_with('%')) else {
            return self.expected("an instruction");
        };
        let mut mnemonic = String::with_capacity(24);
        mnemonic.push_str(self.take(opcode.len()));
        while let Some(modifier) = self.dotted(Some) {
            mnemonic.push('.');
            mnemonic.push_str(modifier);
        }
        let operands = match opcode {
            "call" => self.list(b';', Self::call_operand)?,
            _ => self.list(b';', Self::operand)?,
        };
        Ok(Instruction {
            line,
            guard,
            mnemonic,
            operands,
        })
    }

    fn call_operand(&mut self) -> Result<Operand> {
        match self.eat(b'(') {
            true => Ok(Operand::List(self.list(b')', Self::operand)?)),
            false => self.operand(),
        }
    }

    fn operand(&mut self) -> Result<Operand> {
        let first = self.single_operand()?;
        Ok(match self.eat(b'|') {
            true => Operand::Pair(Box::new(first), Box::new(self.single_operand()?)),
            false => first,
        })
    }

    fn at_symbol(&self) -> bool {
        self.peek_name().is_some_and(|name| name != "WARP_SZ")
    }

    fn single_operand(&mut self) -> Result<Operand> {
        let mut ahead = *self;
        match self.byte(0) {
            b'{' if self.eat(b'{') => Ok(Operand::Vector(self.list(b'}', Self::operand)?)),
            b'[' => self.nested(Self::address).map(Operand::Address),
            sign @ (b'!' | b'-') if ahead.eat(sign) && ahead.at_symbol() => {
                *self = ahead;
                let inner = Box::new(self.named_operand()?);
                Ok(match sign {
                    b'!' => Operand::Not(inner),
                    _ => Operand::Negated(inner),
                })
            }
            _ if self.at_symbol() => self.named_operand(),
            b'0'..=b'9' | b'.' | b'+' | b'-' | b'!' | b'~' | b'(' | b'W' => {
                self.constant().map(Operand::Constant)
            }
            _ => self.expected("an operand"),
        }
    }

    fn named_operand(&mut self) -> Result<Operand> {
        let line = self.line;
        let name = self.name()?;
        // On a later line, a dot starts the directive after a forgotten semicolon.
        if self.line == line
            && let Some(selector) = self.dotted(Some)
        {
            return Ok(Operand::Selected(name, selector.to_owned()));
        }
        Ok(match self.byte(0) {
            b'+' | b'-' => Operand::Offset(name, self.offset()?),
            b'[' if self.eat(b'[') => {
                let index = self.nested(Self::single_operand)?;
                self.expect(b']')?;
                Operand::Element(name, Box::new(index))
            }
            _ if name == "_" => Operand::Sink,
            _ => Operand::Name(name),
        })
    }

    fn address(&mut self) -> Result<Address> {
        self.expect(b'[')?;
        let (base, offset) = match self.at_symbol() {
            true => (Some(self.name()?), self.offset()?),
            false => (None, self.integer()?),
        };
        let rest = match self.eat(b',') {
            true => self.commas(Self::operand)?,
            false => Vec::new(),
        };
        self.expect(b']')?;
        let suffix = self.eat_dotted("unified").then(|| "unified".into());
        Ok(Address {
            base,
            offset,
            rest,
            suffix,
        })
    }
}
