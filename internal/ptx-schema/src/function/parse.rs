//! Reads what `print` writes. Lines that start with `#` are comments.

use std::collections::VecDeque;
use std::fmt::Display;
use std::str::FromStr;

use super::print::{DIRECTIONS, EFFECTS};
use super::{
    Alias, Constant, Declaration, Effect, Enum, Equivalent, FORMAT_VERSION, Field, Function,
    Module, Parameter, Struct, Unbound,
};

/// Text that is no module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    line: usize,
    message: String,
}

impl FromStr for Effect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = EFFECTS.iter().find(|(_, name)| *name == text);
        found
            .map(|&(effect, _)| effect)
            .ok_or_else(|| format!("`{text}` is not an effect"))
    }
}

/// The fields of a line that are still to be read.
struct Fields<'a>(VecDeque<(&'a str, &'a str)>);

impl<'a> Fields<'a> {
    fn new(line: &'a str) -> Self {
        let split = |field: &'a str| field.split_once(' ').unwrap_or((field, ""));
        Fields(line.split('\t').map(split).collect())
    }

    fn next_key(&self) -> Option<&'a str> {
        self.0.front().map(|&(key, _)| key)
    }

    fn optional(&mut self, key: &str) -> Option<String> {
        let (_, value) = self.0.pop_front_if(|(next, _)| *next == key)?;
        let unescape = |part: &str| {
            let part = part.replace("\\t", "\t").replace("\\n", "\n");
            part.replace("\\r", "\r")
        };
        let parts: Vec<_> = value.split("\\\\").map(unescape).collect();
        Some(parts.join("\\"))
    }

    fn required<T: FromStr<Err: Display>>(&mut self, key: &str) -> Result<T, String> {
        let value = self.optional(key);
        value_of(&value.ok_or_else(|| format!("expected the field `{key}`"))?)
    }

    fn each(&mut self, key: &str) -> Vec<String> {
        std::iter::from_fn(|| self.optional(key)).collect()
    }

    fn declaration(&mut self) -> Result<Declaration, String> {
        let types = |list: String| list.split_terminator("; ").map(str::to_owned).collect();
        Ok(Declaration {
            name: self.required("cpp")?,
            parameters: self.optional("takes").map(types),
            result: self.optional("gives").unwrap_or_default(),
            header: self.required("from")?,
        })
    }

    fn parameters(&mut self) -> Result<Vec<Parameter>, String> {
        let mut parameters = Vec::new();
        while let Some(&(direction, key)) = DIRECTIONS.iter().find(|d| Some(d.1) == self.next_key())
        {
            let text: String = self.required(key)?;
            let (name, rest) = split(&text, ": ")?;
            let (ty, cpp) = split(rest, " as ")?;
            parameters.push(Parameter {
                name: name.to_owned(),
                direction,
                ty: value_of(ty)?,
                cpp: cpp.to_owned(),
            });
        }
        Ok(parameters)
    }

    fn function(&mut self) -> Result<Function, String> {
        let words = |list: String| list.split(' ').map(str::to_owned).collect();
        let mut function = Function {
            name: self.required("function")?,
            family: self.required("family")?,
            parameters: self.parameters()?,
            result: (self.optional("returns").map(|ty| value_of(&ty))).transpose()?,
            call: self.required("call")?,
            shortcut: self.optional("shortcut"),
            effect: self.required("effect")?,
            targets: self.required("targets")?,
            needs: (self.optional("needs").map(|it| value_of(&it))).transpose()?,
            host: self.optional("host").is_some(),
            deprecated: self.optional("deprecated"),
            note: self.optional("note"),
            ptx: self.optional("ptx"),
            sass: self.optional("sass").map(words).unwrap_or_default(),
            declarations: Vec::new(),
        };
        while self.next_key() == Some("cpp") {
            function.declarations.push(self.declaration()?);
        }
        Ok(function)
    }
}

fn value_of<T: FromStr<Err: Display>>(text: &str) -> Result<T, String> {
    text.parse()
        .map_err(|error| format!("in `{text}`: {error}"))
}

fn split<'a>(text: &'a str, separator: &str) -> Result<(&'a str, &'a str), String> {
    let parts = text.split_once(separator);
    parts.ok_or_else(|| format!("expected `{}` in `{text}`", separator.trim()))
}

fn field(text: String) -> Result<Field, String> {
    let (name, rest) = split(&text, ": ")?;
    let (ty, offset) = split(rest, " at ")?;
    Ok(Field {
        name: name.to_owned(),
        ty: value_of(ty)?,
        offset: value_of(offset)?,
    })
}

fn variant(text: String) -> Result<(String, i128), String> {
    let (name, value) = split(&text, " = ")?;
    Ok((name.to_owned(), value_of(value)?))
}

fn read_entry(module: &mut Module, line: &str) -> Result<(), String> {
    let mut fields = Fields::new(line);
    let kind = fields.next_key().unwrap_or_default();
    match kind {
        "module" => {
            module.name = fields.required(kind)?;
            module.summary = fields.required("summary")?;
            module.prelude = fields.each("prelude");
        }
        "function" => module.functions.push(fields.function()?),
        "struct" => module.structs.push(Struct {
            name: fields.required(kind)?,
            size: fields.required("size")?,
            align: fields.required("align")?,
            fields: (fields.each("field").into_iter().map(field)).collect::<Result<_, _>>()?,
            deprecated: fields.optional("deprecated"),
            declaration: fields.declaration()?,
            constructor: (fields.next_key().map(|_| fields.declaration())).transpose()?,
        }),
        "enum" => module.enums.push(Enum {
            name: fields.required(kind)?,
            repr: fields.required("repr")?,
            variants: (fields.each("variant").into_iter().map(variant))
                .collect::<Result<_, _>>()?,
            declaration: fields.declaration()?,
        }),
        "alias" => module.aliases.push(Alias {
            name: fields.required(kind)?,
            ty: fields.required("type")?,
            declaration: fields.declaration()?,
        }),
        "constant" => module.constants.push(Constant {
            name: fields.required(kind)?,
            ty: fields.required("type")?,
            bits: u64::from_str_radix(&fields.required::<String>("bits")?, 16)
                .map_err(|error| format!("in `bits`: {error}"))?,
            declaration: fields.declaration()?,
        }),
        "equivalent" => module.equivalents.push(Equivalent {
            rust: fields.required(kind)?,
            declaration: fields.declaration()?,
        }),
        "unbound" => module.unbound.push(Unbound {
            reason: fields.required(kind)?,
            line: fields.required("line")?,
            declaration: fields.declaration()?,
        }),
        _ => return Err(format!("`{kind}` is not a kind of entry")),
    }
    match fields.next_key() {
        Some(key) => Err(format!("unexpected field `{key}`")),
        None => Ok(()),
    }
}

impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lines = (1..).zip(text.lines());
        let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let (line, first) = lines.next().unwrap_or((1, ""));
        if first != format!("format {FORMAT_VERSION}") {
            let message = format!("expected `format {FORMAT_VERSION}`, found `{first}`");
            return Err(ParseError { line, message });
        }
        let mut module = Module::default();
        for (line, entry) in lines {
            read_entry(&mut module, entry).map_err(|message| ParseError { line, message })?;
        }
        Ok(module)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "format 1\n\
        module m\tsummary Two\\nlines, a \\\\n and a\\ttab.\tprelude #include <m.h>\n\
        struct pair\tsize 8\talign 8\tfield x: [narrow F16:u16; 2] at 4\tcpp pair\tfrom m.h\n\
        enum mode\trepr i32\tvariant UP = -1\tcpp mode\tfrom m.h\n\
        alias word\ttype Shared<*mut void>\tcpp word\tfrom m.h\n\
        constant ONE\ttype f32\tbits 3f800000\tcpp ONE\tfrom m.h\n\
        function f\tfamily all\tin a: enum mode as mode\tout b: u128 as __int128\treturns bool\t\
        call f(a, &b)\teffect pure\ttargets sm_90+\thost\tsass IADD3 LOP3\t\
        cpp f\ttakes mode; __int128 *\tgives bool\tfrom m.h\tcpp f\ttakes\tfrom m.h\n\
        equivalent F16::default\tcpp half::half\ttakes\tfrom m.h\n\
        unbound not API\tline 3\tcpp M_H\tfrom m.h\n";

    #[test]
    fn a_module_survives_printing() {
        let module: Module = SAMPLE.parse().unwrap();
        assert_eq!(module.summary, "Two\nlines, a \\n and a\ttab.");
        assert_eq!(module.bindings().len(), 9);
        assert_eq!(module.to_string(), SAMPLE);
    }

    #[test]
    fn errors_name_the_line() {
        let error = |text: String| text.parse::<Module>().unwrap_err().to_string();
        assert!(error(SAMPLE.replace("format 1", "format 2")).starts_with("line 1: expected"));
        assert!(error(SAMPLE.replace("type f32", "type f33")).starts_with("line 6: in `f33`"));
        assert!(error(SAMPLE.replace("\thost", "\tguest")).ends_with("field `guest`"));
    }
}
