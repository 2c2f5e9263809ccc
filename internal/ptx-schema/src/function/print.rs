//! Writes a module as text: one entry a line, each a list of `key value` fields between tabs.

use std::fmt::{self, Display, Formatter};

use super::{Declaration, Direction, Effect, FORMAT_VERSION, Function, Module};

pub(super) const DIRECTIONS: [(Direction, &str); 3] = [
    (Direction::In, "in"),
    (Direction::Out, "out"),
    (Direction::InOut, "inout"),
];

pub(super) const EFFECTS: [(Effect, &str); 6] = [
    (Effect::Pure, "pure"),
    (Effect::Register, "register"),
    (Effect::Memory, "memory"),
    (Effect::Convergent, "convergent"),
    (Effect::Async, "async"),
    (Effect::Other, "other"),
];

impl Display for Effect {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(EFFECTS[*self as usize].1)
    }
}

struct Line(Vec<String>);

impl Line {
    fn new(kind: &str, name: impl Display) -> Self {
        Line(Vec::new()).field(kind, name)
    }

    fn field(mut self, key: &str, value: impl Display) -> Self {
        let value = value.to_string().replace('\\', "\\\\");
        let value = value.replace('\t', "\\t").replace('\n', "\\n");
        let value = value.replace('\r', "\\r");
        let space = if value.is_empty() { "" } else { " " };
        self.0.push(format!("{key}{space}{value}"));
        self
    }

    fn each<T: Display>(self, key: &str, values: impl IntoIterator<Item = T>) -> Self {
        let values = values.into_iter();
        values.fold(self, |line, value| line.field(key, value))
    }

    fn declaration(self, declaration: &Declaration) -> Self {
        let parameters = declaration.parameters.as_ref();
        self.field("cpp", &declaration.name)
            .each("takes", parameters.map(|types| types.join("; ")))
            .each("gives", Some(&declaration.result).filter(|r| !r.is_empty()))
            .field("from", &declaration.header)
    }

    fn write(self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.0.join("\t"))
    }
}

fn function_line(function: &Function) -> Line {
    let mut line = Line::new("function", &function.name).field("family", &function.family);
    for parameter in &function.parameters {
        let (name, ty, cpp) = (&parameter.name, &parameter.ty, &parameter.cpp);
        let key = DIRECTIONS[parameter.direction as usize].1;
        line = line.field(key, format_args!("{name}: {ty} as {cpp}"));
    }
    let sass = Some(function.sass.join(" ")).filter(|opcodes| !opcodes.is_empty());
    let line = line
        .each("returns", &function.result)
        .field("call", &function.call)
        .each("shortcut", &function.shortcut)
        .field("effect", function.effect)
        .field("targets", function.targets)
        .each("needs", function.needs)
        .each("host", function.host.then_some(""))
        .each("deprecated", &function.deprecated)
        .each("note", &function.note)
        .each("ptx", &function.ptx)
        .each("sass", sass);
    function.declarations.iter().fold(line, Line::declaration)
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Line::new("format", FORMAT_VERSION).write(f)?;
        Line::new("module", &self.name)
            .field("summary", &self.summary)
            .each("prelude", &self.prelude)
            .write(f)?;
        for item in &self.structs {
            let fields = item.fields.iter();
            let fields = fields.map(|f| format!("{}: {} at {}", f.name, f.ty, f.offset));
            let line = Line::new("struct", &item.name)
                .field("size", item.size)
                .field("align", item.align)
                .each("field", fields)
                .each("deprecated", &item.deprecated)
                .declaration(&item.declaration);
            let constructor = item.constructor.iter();
            constructor.fold(line, Line::declaration).write(f)?;
        }
        for item in &self.enums {
            let variants = item.variants.iter();
            Line::new("enum", &item.name)
                .field("repr", item.repr.name())
                .each("variant", variants.map(|(name, n)| format!("{name} = {n}")))
                .declaration(&item.declaration)
                .write(f)?;
        }
        for item in &self.aliases {
            let line = Line::new("alias", &item.name).field("type", &item.ty);
            line.declaration(&item.declaration).write(f)?;
        }
        for item in &self.constants {
            Line::new("constant", &item.name)
                .field("type", &item.ty)
                .field("bits", format_args!("{:x}", item.bits))
                .declaration(&item.declaration)
                .write(f)?;
        }
        for function in &self.functions {
            function_line(function).write(f)?;
        }
        for item in &self.equivalents {
            let line = Line::new("equivalent", &item.rust);
            line.declaration(&item.declaration).write(f)?;
        }
        for item in &self.unbound {
            let line = Line::new("unbound", &item.reason).field("line", item.line);
            line.declaration(&item.declaration).write(f)?;
        }
        Ok(())
    }
}
