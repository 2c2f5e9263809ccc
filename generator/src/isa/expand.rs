//! Turns a form into the candidates that ptxas judges.

use ptx_schema::instruction::{Availability, Mnemonic, Type, Variant, Wrapper, parse_operands};
use ptx_schema::{PtxVersion, TargetSet};

use super::form::{Alternative, Form, Presence, choice_named};
use super::fragment::{Shape, element_bits};
use super::grid::Grid;
use crate::output::{Error, Result};

/// What a candidate has until ptxas has judged it.
const UNJUDGED: Availability = Availability {
    version: PtxVersion { major: 0, minor: 0 },
    targets: TargetSet::NONE,
};

impl Form {
    /// One axis for each choice, then one for each optional group of operands.
    pub fn grid(&self) -> Grid {
        let optional = |presence| matches!(presence, Presence::Optional).then_some(2);
        let groups = self.operands.iter().filter_map(|g| optional(g.presence));
        Grid::new(self.choices.iter().map(|c| c.options.len()).chain(groups))
    }

    /// The opcode and the modifiers at `point`. Each choice fills the same places at every point,
    /// with empty strings where it has fewer modifiers.
    pub fn places(&self, point: &[usize]) -> Vec<&str> {
        let mut places = Vec::new();
        for (choice, &picked) in self.choices.iter().zip(point) {
            let width = choice.options.iter().map(|o| o.modifiers.len()).max();
            let end = places.len() + width.unwrap_or(0);
            places.extend(choice.options[picked].modifiers.iter().map(String::as_str));
            places.resize(end, "");
        }
        places
    }

    /// The candidate at `point` of the grid.
    pub fn candidate(&self, point: &[usize], source: &str) -> Result<Variant> {
        let mut words = self.places(point);
        words.retain(|word| !word.is_empty());
        let mnemonic = Mnemonic::new(words.join("."));
        let operands = self.operand_text(point, &mnemonic);
        let operands = operands.and_then(|text| parse_operands(&text).map_err(|e| e.to_string()));
        Ok(Variant {
            operands: operands
                .map_err(|e| Error::at_line(self.line, format!("{mnemonic}: {e}")))?,
            mnemonic,
            effects: self.effects,
            availability: UNJUDGED,
            source: source.to_owned(),
            wrapper: Wrapper::None,
        })
    }

    fn operand_text(&self, point: &[usize], mnemonic: &Mnemonic) -> Result<String, String> {
        let mut optional = point[self.choices.len()..].iter();
        let mut text = String::new();
        for group in &self.operands {
            let present = match group.presence {
                Presence::Always => true,
                Presence::Optional => optional.next() == Some(&1),
                Presence::With(choice) => !self.picked(point, choice).modifiers.is_empty(),
            };
            let mut rest = if present { group.text.as_str() } else { "" };
            while let Some((before, after)) = rest.split_once('<') {
                let (placeholder, after) = after.split_once('>').ok_or("a `<` lacks its `>`")?;
                text.extend([before, &self.fill(placeholder, point, mnemonic)?]);
                rest = after;
            }
            text.push_str(rest);
        }
        Ok(with_default_types(&text, mnemonic))
    }

    fn picked(&self, point: &[usize], choice: usize) -> &Alternative {
        &self.choices[choice].options[point[choice]]
    }

    /// A choice's modifier or column, or else arithmetic from left to right.
    fn fill(&self, text: &str, point: &[usize], mnemonic: &Mnemonic) -> Result<String, String> {
        const OPERATORS: [char; 4] = ['*', '/', '^', '-'];
        if !text.contains(OPERATORS) {
            return self.look_up(text, point).map(str::to_owned);
        }
        let operators = text.chars().filter(|c| OPERATORS.contains(c));
        let mut value = 1u32;
        for (operator, term) in std::iter::once('*')
            .chain(operators)
            .zip(text.split(OPERATORS))
        {
            let term = self.number(term, point, mnemonic)?;
            let result = match operator {
                '*' => value.checked_mul(term),
                '/' => value
                    .checked_div(term)
                    .filter(|_| value.is_multiple_of(term)),
                '^' => (term > 0).then(|| value.div_ceil(term)),
                _ => value.checked_sub(term),
            };
            value = result.ok_or_else(|| format!("`{text}` is no whole number"))?;
        }
        Ok(value.to_string())
    }

    fn look_up(&self, text: &str, point: &[usize]) -> Result<&str, String> {
        let (name, column) = text.split_once('.').unwrap_or((text, "0"));
        let picked = self.picked(point, choice_named(&self.choices, name)?);
        match column.parse::<usize>() {
            Ok(0) => Some(picked.modifiers.first().map_or("", String::as_str)),
            Ok(column) => picked.columns.get(column - 1).map(String::as_str),
            Err(_) => None,
        }
        .ok_or_else(|| format!("`{name}` has no column {column}"))
    }

    /// A number, a side of the shape, a type's bits, or the number in a modifier such as `x4`.
    fn number(&self, term: &str, point: &[usize], mnemonic: &Mnemonic) -> Result<u32, String> {
        if let Ok(number) = term.parse() {
            return Ok(number);
        }
        match (term, Shape::of(mnemonic)) {
            ("m", Some(shape)) => Ok(shape.m),
            ("n", Some(shape)) => Ok(shape.n),
            ("k", Some(shape)) => Ok(shape.k),
            _ => {
                let word = self.look_up(term, point)?;
                let digits = || word.trim_matches(char::is_alphabetic).parse().ok();
                (element_bits(word).or_else(digits))
                    .ok_or_else(|| format!("`{word}` has no number"))
            }
        }
    }
}

/// Gives each operand that is just a name the last type in the mnemonic.
fn with_default_types(operands: &str, mnemonic: &Mnemonic) -> String {
    let default = mnemonic.modifiers().filter_map(Type::named).last();
    let mut text = String::new();
    for item in operands.split_inclusive([',', '|']) {
        let (operand, separator) = item.split_at(item.trim_end_matches([',', '|']).len());
        let operand = operand.trim();
        text.push_str(operand);
        if let Some(ty) =
            default.filter(|_| !operand.contains(':') && !["", "=_"].contains(&operand))
        {
            text.extend([":", ty.name()]);
        }
        text.push_str(separator);
    }
    text
}

#[cfg(test)]
mod tests {
    use ptx_schema::instruction::print_operands;

    use crate::isa::form::read_forms;

    fn expanded(text: &str) -> Vec<String> {
        let form = &read_forms(&format!("[pure]\n{text}")).unwrap()[0];
        let grid = form.grid();
        let candidates = (0..grid.len()).map(|at| form.candidate(&grid.point(at), "").unwrap());
        let line = |v: ptx_schema::instruction::Variant| {
            format!("{} {}", v.mnemonic, print_operands(&v.operands))
        };
        candidates.map(line).collect()
    }

    #[test]
    fn operands_follow_the_choices() {
        assert_eq!(
            expanded("t = .u16=u32 | .s32=s64\nmul.wide(t) =d:<t.1>, a, b"),
            [
                "mul.wide.u16 =d:u32, a:u16, b:u16",
                "mul.wide.s32 =d:s64, a:s32, b:s32"
            ]
        );
        assert_eq!(
            expanded("op{h=.hint}.b32 =d{|p:pred}{h?, policy:b64}"),
            [
                "op.b32 =d:b32",
                "op.b32 =d:b32|p:pred",
                "op.hint.b32 =d:b32, policy:b64",
                "op.hint.b32 =d:b32|p:pred, policy:b64"
            ]
        );
    }

    #[test]
    fn fragments_are_sized_from_the_shape() {
        assert_eq!(
            expanded("op(.m64n<8..16/8>k16)(t=.f16) +d:f16x2*<m*n*t/4096>"),
            ["op.m64n8k16.f16 +d:f16x2*2", "op.m64n16k16.f16 +d:f16x2*4"]
        );
    }
}
