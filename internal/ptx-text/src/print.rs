//! The tree as PTX text.

use crate::*;
use std::fmt::{Display, Formatter, Result};

struct Commas<'a, T>(&'a [T]);

impl<T: Display> Display for Commas<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (index, item) in self.0.iter().enumerate() {
            if index > 0 {
                f.write_str(", ")?;
            }
            item.fmt(f)?;
        }
        Ok(())
    }
}

/// An offset after a name. PTX writes a negative one as `+-4`.
struct Plus(i64);

impl Display for Plus {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.0 {
            0 => Ok(()),
            offset => write!(f, "+{offset}"),
        }
    }
}

/// Prints nothing for `None`, and otherwise the value between two strings.
struct Maybe<'a, T>(&'a str, &'a Option<T>, &'a str);

impl<T: Display> Display for Maybe<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.1 {
            Some(value) => write!(f, "{}{value}{}", self.0, self.2),
            None => Ok(()),
        }
    }
}

fn pragma(f: &mut Formatter<'_>, strings: &[String]) -> Result {
    write!(f, ".pragma \"{}\";", strings.join("\", \""))
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, ".version {}.{}", self.version.0, self.version.1)?;
        writeln!(f, ".target {}", Commas(&self.target))?;
        writeln!(f, "{}", Maybe(".address_size ", &self.address_size, "\n"))?;
        self.items.iter().try_for_each(|item| writeln!(f, "{item}"))
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Item::Function(function) => writeln!(f, "{function}"),
            Item::Variable(variable) => write!(f, "{variable};"),
            Item::File(file) => {
                write!(f, ".file {} \"{}\"", file.index, file.path)?;
                file.stamp
                    .map_or(Ok(()), |(time, size)| write!(f, ", {time}, {size}"))
            }
            Item::Section(section) => {
                writeln!(f, ".section {}\n{{", section.name)?;
                for entry in &section.entries {
                    match entry {
                        SectionEntry::Label(name) => writeln!(f, "{name}:")?,
                        SectionEntry::Data(ty, values) => writeln!(f, "{ty} {}", Commas(values))?,
                    }
                }
                f.write_str("}")
            }
            Item::Alias { name, target } => write!(f, ".alias {name}, {target};"),
            Item::Pragma(strings) => pragma(f, strings),
        }
    }
}

impl Display for SectionValue {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            SectionValue::Int(value) => value.fmt(f),
            SectionValue::Symbol(name, offset) => write!(f, "{name}{}", Plus(*offset)),
            SectionValue::Difference(a, b) => write!(f, "{a}-{b}"),
        }
    }
}

impl Signature {
    fn print(&self, f: &mut Formatter<'_>, name: &str) -> Result {
        if !self.returns.is_empty() {
            write!(f, "({}) ", Commas(&self.returns))?;
        }
        write!(f, "{name}(")?;
        for (index, param) in self.params.iter().enumerate() {
            let last = index + 1 == self.params.len();
            write!(f, "\n\t{param}{}", if last { "\n" } else { "," })?;
        }
        f.write_str(")")?;
        for Directive { name, values } in &self.directives {
            let space = if values.is_empty() { "" } else { " " };
            write!(f, "\n.{name}{space}{}", Commas(values))?;
        }
        if !self.pragmas.is_empty() {
            f.write_str("\n")?;
            pragma(f, &self.pragmas)?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let kind = if self.is_kernel { ".entry" } else { ".func" };
        let attribute = Maybe(".attribute(", &self.attribute, ") ");
        write!(f, "{}{kind} {attribute}", Maybe("", &self.linkage, " "))?;
        self.signature.print(f, &self.name)?;
        let Some(body) = &self.body else {
            return f.write_str(";");
        };
        f.write_str("\n")?;
        block(f, body)
    }
}

fn block(f: &mut Formatter<'_>, statements: &[Statement]) -> Result {
    f.write_str("{\n")?;
    for statement in statements {
        let is_label = matches!(statement, Statement::Label(_));
        writeln!(f, "{}{statement}", if is_label { "" } else { "\t" })?;
    }
    f.write_str("}")
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{} ", Maybe("", &self.linkage, " "), self.space)?;
        Maybe(".attribute(", &self.attribute, ") ").fmt(f)?;
        Maybe(".align ", &self.align, " ").fmt(f)?;
        write!(f, "{}{} ", Maybe(".v", &self.vector, " "), self.ty)?;
        if let Some(Pointee { space, align }) = &self.pointee {
            let align = Maybe(".align ", align, " ");
            write!(f, ".ptr {}{align}", Maybe("", space, " "))?;
        }
        write!(f, "{}{}", self.name, Maybe("<", &self.count, ">"))?;
        for length in &self.dimensions {
            write!(f, "[{}]", Maybe("", length, ""))?;
        }
        Maybe(" = ", &self.initialiser, "").fmt(f)
    }
}

impl Display for Initialiser {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Initialiser::Constant(constant) => constant.fmt(f),
            Initialiser::Address(address) => address.fmt(f),
            Initialiser::List(list) => write!(f, "{{{}}}", Commas(list)),
            Initialiser::Field(field) => write!(f, "{} = {}", field.0, field.1),
        }
    }
}

impl Display for SymbolAddress {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(mask) = self.mask {
            write!(f, "{mask:#X}(")?;
        }
        match self.generic {
            true => write!(f, "generic({}){}", self.name, Plus(self.offset))?,
            false => write!(f, "{}{}", self.name, Plus(self.offset))?,
        }
        self.mask.map_or(Ok(()), |_| f.write_str(")"))
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Constant::Int(value) => value.fmt(f),
            Constant::F32(bits) => write!(f, "0f{bits:08X}"),
            Constant::F64(bits) => write!(f, "0d{bits:016X}"),
        }
    }
}

impl Display for Position {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{} {} {}", self.file, self.line, self.column)
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Statement::Instruction(instruction) => instruction.fmt(f),
            Statement::Label(name) => write!(f, "{name}:"),
            Statement::Variable(variable) => write!(f, "{variable};"),
            Statement::Block(statements) => block(f, statements),
            Statement::Loc(loc) => {
                write!(f, ".loc {}", loc.position)?;
                loc.inlined.iter().try_for_each(|inlined| {
                    let (name, offset) = (&inlined.function_name, Plus(inlined.offset));
                    let at = inlined.at;
                    write!(f, ", function_name {name}{offset}, inlined_at {at}")
                })
            }
            Statement::Pragma(strings) => pragma(f, strings),
            Statement::Prototype(name, signature) => {
                write!(f, "{name}: .callprototype ")?;
                signature.print(f, "_ ")?;
                f.write_str(";")
            }
            Statement::BranchTargets(name, targets) => {
                write!(f, "{name}: .branchtargets {};", Commas(targets))
            }
            Statement::CallTargets(name, targets) => {
                write!(f, "{name}: .calltargets {};", Commas(targets))
            }
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if let Some(Guard { negated, predicate }) = &self.guard {
            write!(f, "@{}{predicate} ", if *negated { "!" } else { "" })?;
        }
        let space = if self.operands.is_empty() { "" } else { " " };
        write!(f, "{}{space}{};", self.mnemonic, Commas(&self.operands))
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Operand::Name(name) => f.write_str(name),
            Operand::Selected(name, selector) => write!(f, "{name}.{selector}"),
            Operand::Offset(name, offset) => write!(f, "{name}+{offset}"),
            Operand::Element(name, index) => write!(f, "{name}[{index}]"),
            Operand::Constant(constant) => constant.fmt(f),
            Operand::Sink => f.write_str("_"),
            Operand::Not(inner) => write!(f, "!{inner}"),
            Operand::Negated(inner) => write!(f, "-{inner}"),
            Operand::Pair(first, second) => write!(f, "{first}|{second}"),
            Operand::Vector(list) => write!(f, "{{{}}}", Commas(list)),
            Operand::List(list) => write!(f, "({})", Commas(list)),
            Operand::Address(address) => {
                match &address.base {
                    Some(base) => write!(f, "[{base}{}", Plus(address.offset))?,
                    None => write!(f, "[{}", address.offset)?,
                }
                let comma = if address.rest.is_empty() { "" } else { ", " };
                let suffix = Maybe(".", &address.suffix, "");
                write!(f, "{comma}{}]{suffix}", Commas(&address.rest))
            }
        }
    }
}
