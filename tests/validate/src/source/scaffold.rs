//! Walks a case's steps, and carries values between its registers and a language's variables.

use ptx_cases::{Case, Form, KERNEL, Step};
use ptx_schema::instruction::{Direction, Kind, Operand, Register};

/// A variable that holds an unsigned integer of 16, 32 or 64 bits.
#[derive(Clone)]
pub struct Word {
    pub name: String,
    pub bits: u32,
}

/// A part of a block of inline assembly.
pub enum Part {
    Text(String),
    /// A new variable, which the block sets.
    Output(Word),
    Input(Word),
}

/// One operand of a call.
pub struct Value<'a> {
    pub operand: &'a Operand,
    /// An immediate's value, or a selector.
    pub choice: &'a str,
    /// How many bits of each word count.
    pub element_bits: u32,
    /// The variables that hold it before the call.
    pub before: Vec<Word>,
    /// The variables that the call must define for it.
    pub after: Vec<Word>,
}

pub trait Language {
    /// The kernel's signature.
    fn head(&self, case: &Case, name: &str) -> String;
    fn assembly(&self, parts: &[Part]) -> String;
    /// Statements that make the call.
    fn call(&self, form: &Form, values: &[Value]) -> String;
}

/// The value that stands for the parameter `name` of a wrapper.
pub fn named<'a, 'b>(values: &'a [Value<'b>], name: &str) -> &'a Value<'b> {
    let found = values.iter().find(|value| value.operand.name == name);
    found.unwrap_or_else(|| panic!("no operand is called `{name}`"))
}

/// The value that a wrapper returns, and does not write to a parameter.
pub fn returned<'a, 'b>(
    values: &'a [Value<'b>],
    function: &ptx_cases::Function,
) -> Option<&'a Value<'b>> {
    let is_parameter = |name: &str| {
        function
            .model
            .parameters
            .iter()
            .any(|each| each.name == name)
    };
    values
        .iter()
        .find(|value| !value.after.is_empty() && !is_parameter(&value.operand.name))
}

pub fn kernel(language: &impl Language, case: &Case, name: &str) -> String {
    let mut writer = Writer {
        language,
        text: language.head(case, name) + " {\n",
        pending: vec![Part::Text(case.program.declarations())],
        words: 0,
    };
    writer.steps(&case.program.steps);
    (writer.text + "}\n").replace(KERNEL, name)
}

struct Writer<'a, L> {
    language: &'a L,
    text: String,
    pending: Vec<Part>,
    words: usize,
}

impl<L: Language> Writer<'_, L> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Ptx(text) => self.pending.push(Part::Text(text.clone())),
                Step::Call(form) => self.call(form),
                Step::When(predicate, steps) => {
                    let word = self.fetch(predicate, Register::Pred).remove(0).name;
                    self.write(&format!("if ({word} != 0) {{\n"));
                    self.steps(steps);
                    self.write("}\n");
                }
            }
        }
        self.write("");
    }

    /// Ends the block of assembly, and adds `code` after it.
    fn write(&mut self, code: &str) {
        if !self.pending.is_empty() {
            self.text += &self.language.assembly(&std::mem::take(&mut self.pending));
        }
        self.text += code;
    }

    fn call(&mut self, form: &Form) {
        let (mut values, mut results) = (Vec::new(), Vec::new());
        for (at, operand) in form.variant.operands.iter().enumerate() {
            let register = operand
                .registers()
                .map_or(Register::Pred, |(register, _)| register);
            let (mut before, mut after) = (Vec::new(), Vec::new());
            for name in form.registers(at) {
                if operand.direction != Direction::Out {
                    before.extend(self.fetch(&name, register));
                }
                if operand.direction != Direction::In {
                    let words = self.new_words(register);
                    results.extend(to_register(&name, register, &words));
                    after.extend(words);
                }
            }
            let element_bits = match (&operand.kind, register) {
                (_, Register::Pred) => 8,
                (Kind::Value { ty, .. }, _) => ty.bits().min(64),
                _ => word_bits(register),
            };
            values.push(Value {
                operand,
                choice: &form.choices[at],
                element_bits,
                before,
                after,
            });
        }
        self.write(&self.language.call(form, &values));
        self.pending = results;
    }

    fn new_words(&mut self, register: Register) -> Vec<Word> {
        let count = if register == Register::B128 { 2 } else { 1 };
        self.words += count;
        let word = |number| Word {
            name: format!("w{number}"),
            bits: word_bits(register),
        };
        (self.words - count..self.words).map(word).collect()
    }

    /// Copies a register into new variables.
    fn fetch(&mut self, name: &str, register: Register) -> Vec<Word> {
        let words = self.new_words(register);
        let (before, after) = match register {
            Register::Pred => ("selp.u32 ".to_owned(), format!(", 1, 0, {name};\n")),
            Register::B8 => ("cvt.u16.u8 ".to_owned(), format!(", {name};\n")),
            Register::B128 => ("mov.b128 {".to_owned(), format!("}}, {name};\n")),
            _ => (format!("mov.{} ", register.name()), format!(", {name};\n")),
        };
        self.pending
            .extend(around(before, &words, Part::Output, after));
        words
    }
}

fn word_bits(register: Register) -> u32 {
    match register {
        Register::B8 | Register::B16 => 16,
        Register::Pred | Register::B32 => 32,
        Register::B64 | Register::B128 => 64,
    }
}

fn to_register(name: &str, register: Register, words: &[Word]) -> Vec<Part> {
    let (before, after) = match register {
        Register::Pred => (format!("setp.ne.u32 {name}, "), ", 0;\n"),
        Register::B8 => (format!("cvt.u8.u16 {name}, "), ";\n"),
        Register::B128 => (format!("mov.b128 {name}, {{"), "};\n"),
        _ => (format!("mov.{} {name}, ", register.name()), ";\n"),
    };
    around(before, words, Part::Input, after.to_owned())
}

fn around(before: String, words: &[Word], part: fn(Word) -> Part, after: String) -> Vec<Part> {
    let mut parts = vec![Part::Text(before), part(words[0].clone())];
    for word in &words[1..] {
        parts.extend([Part::Text(", ".to_owned()), part(word.clone())]);
    }
    parts.push(Part::Text(after));
    parts
}
