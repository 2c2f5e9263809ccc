//! Reads a file of ISA forms. `docs/internals/adding-instructions.md` describes the syntax.

use std::collections::HashMap;

use ptx_schema::instruction::Effects;

use crate::output::{Error, Result};

/// Choices are kept as bits of one word.
pub const MOST_OPTIONS: usize = 128;

/// One syntax line, which stands for every combination of its choices.
#[derive(Debug)]
pub struct Form {
    pub line: usize,
    pub effects: Effects,
    /// The opcode, then each place where modifiers stand.
    pub choices: Vec<Choice>,
    pub operands: Vec<OperandGroup>,
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub name: Option<String>,
    pub options: Vec<Alternative>,
}

#[derive(Clone, Debug, Default)]
pub struct Alternative {
    /// Several that only come together, or none.
    pub modifiers: Vec<String>,
    /// What `<name.1>`, `<name.2>` and so on stand for.
    pub columns: Vec<String>,
}

/// A stretch of the operand list, with its placeholders not yet filled.
#[derive(Debug)]
pub struct OperandGroup {
    pub text: String,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug)]
pub enum Presence {
    Always,
    /// Both with and without it.
    Optional,
    /// When this choice holds a modifier.
    With(usize),
}

type Sets = HashMap<String, Vec<Alternative>>;
type Parsed<T> = std::result::Result<T, String>;

/// Reads every form of a file.
pub fn read_forms(text: &str) -> Result<Vec<Form>> {
    let mut reader = Reader::default();
    for (line, text) in logical_lines(text) {
        (reader.read(line, &text)).map_err(|message| Error::at_line(line, message))?;
    }
    Ok(reader.forms)
}

/// The lines without comments. An indented line continues the one before it.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let content = line.split('#').next().unwrap_or_default().trim();
        match lines.last_mut() {
            _ if content.is_empty() => {}
            Some((_, last)) if line.starts_with(' ') => last.extend([" ", content]),
            _ => lines.push((number, content.to_owned())),
        }
    }
    lines
}

#[derive(Default)]
struct Reader {
    sets: Sets,
    effects: Option<Effects>,
    forms: Vec<Form>,
}

impl Reader {
    fn read(&mut self, line: usize, text: &str) -> Parsed<()> {
        if let Some(effects) = text.strip_prefix('[').and_then(|t| t.strip_suffix(']')) {
            self.effects = Some(effects.parse().map_err(|error| format!("{error}"))?);
        } else if let Some((name, options)) = text.split_once(" = ") {
            let options = self.alternatives(options)?;
            self.sets.insert(name.trim().to_owned(), options);
        } else {
            let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
            let choices = self.choices(mnemonic)?;
            self.forms.push(Form {
                line,
                effects: (self.effects).ok_or("a form needs an `[effects]` line above it")?,
                operands: operand_groups(operands, &choices)?,
                choices,
            });
        }
        Ok(())
    }

    fn choices(&self, mnemonic: &str) -> Parsed<Vec<Choice>> {
        let mut choices = Vec::new();
        let mut rest = mnemonic;
        while !rest.is_empty() {
            let closer = match rest.as_bytes()[0] {
                b'(' => ')',
                b'{' => '}',
                _ => {
                    let (literal, after) =
                        rest.split_at(rest.find(['(', '{']).unwrap_or(rest.len()));
                    let options = literal_alternatives(literal)?;
                    choices.push(Choice {
                        name: None,
                        options,
                    });
                    rest = after;
                    continue;
                }
            };
            let (inner, after) = (rest[1..].split_once(closer))
                .ok_or_else(|| format!("`{rest}` lacks its `{closer}`"))?;
            let (name, options) = match inner.split_once('=') {
                Some((name, options)) if !name.contains('.') => (Some(name), options),
                _ => (self.sets.contains_key(inner).then_some(inner), inner),
            };
            let mut options = self.alternatives(options)?;
            if closer == '}' {
                options.insert(0, Alternative::default());
            }
            let name = name.map(str::to_owned);
            choices.push(Choice { name, options });
            rest = after;
        }
        match choices
            .iter()
            .all(|choice| choice.options.len() <= MOST_OPTIONS)
        {
            true => Ok(choices),
            false => Err(format!("a choice has more than {MOST_OPTIONS} options")),
        }
    }

    fn alternatives(&self, text: &str) -> Parsed<Vec<Alternative>> {
        let mut options = Vec::new();
        for item in text.split('|').map(str::trim) {
            if item.starts_with(['.', '%']) {
                options.extend(literal_alternatives(item)?);
            } else {
                let set = self.sets.get(item);
                options.extend_from_slice(set.ok_or_else(|| format!("no set is named `{item}`"))?);
            }
        }
        Ok(options)
    }
}

/// `.a.b=x=y`, once for each number of a `<first..last/step>` in it.
fn literal_alternatives(text: &str) -> Parsed<Vec<Alternative>> {
    if let Some((before, rest)) = text.split_once('<') {
        let error = || format!("expected `<first..last>` or `<first..last/step>` in `{text}`");
        let (range, after) = rest.split_once('>').ok_or_else(error)?;
        let (range, step) = range.split_once('/').unwrap_or((range, "1"));
        let (first, last) = range.split_once("..").ok_or_else(error)?;
        let number = |text: &str| text.parse::<usize>().map_err(|_| error());
        let numbers = (number(first)?..=number(last)?).step_by(number(step)?.max(1));
        let each = numbers.map(|number| literal_alternatives(&format!("{before}{number}{after}")));
        return Ok(each.collect::<Parsed<Vec<_>>>()?.concat());
    }
    let mut parts = text.split('=');
    let modifiers = parts.next().unwrap_or_default().split('.');
    Ok(vec![Alternative {
        modifiers: (modifiers.filter(|m| !m.is_empty()).map(str::to_owned)).collect(),
        columns: parts.map(str::to_owned).collect(),
    }])
}

fn operand_groups(text: &str, choices: &[Choice]) -> Parsed<Vec<OperandGroup>> {
    let group = |text: &str, presence| OperandGroup {
        text: text.to_owned(),
        presence,
    };
    let mut groups = Vec::new();
    let mut rest = text;
    while let Some((before, inner)) = rest.split_once('{') {
        let (inner, after) = inner
            .split_once('}')
            .ok_or("an operand group lacks its `}`")?;
        groups.push(group(before, Presence::Always));
        groups.push(match inner.split_once('?') {
            Some((name, text)) => group(text, Presence::With(choice_named(choices, name)?)),
            None => group(inner, Presence::Optional),
        });
        rest = after;
    }
    groups.push(group(rest, Presence::Always));
    Ok(groups)
}

pub fn choice_named(choices: &[Choice], name: &str) -> Parsed<usize> {
    let position = choices.iter().position(|c| c.name.as_deref() == Some(name));
    position.ok_or_else(|| format!("the mnemonic has no choice named `{name}`"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{damaged, points_into, seeded};

    proptest::proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn damaged_forms_give_candidates_or_an_error_with_a_line(
            text in damaged(include_str!("../../data/isa/atomic.isa"), "[ -~\n]{0,2}"),
        ) {
            let first = |form: &Form| form.candidate(&form.grid().point(0), "").map(drop);
            if let Err(error) = read_forms(&text).and_then(|forms| forms.iter().try_for_each(first)) {
                assert!(points_into(&error, &text), "{error}");
            }
        }
    }

    #[test]
    fn mistakes_are_reported_with_their_line() {
        for (text, line, message) in [
            ("add.u32 =d, a, b", 1, "`[effects]` line"),
            ("[pure]\n\nadd(type) =d, a, b", 3, "no set is named `type`"),
            ("[pure]\nadd{.sat =d", 2, "lacks its `}`"),
            ("[quick]", 1, "found `quick`"),
            ("[pure]\nld.u32 =d{hint?, a}", 2, "no choice named `hint`"),
        ] {
            let error = read_forms(text).unwrap_err();
            assert_eq!(error.line(), Some(line), "{text}");
            assert!(error.message().contains(message), "{error}");
        }
    }
}
