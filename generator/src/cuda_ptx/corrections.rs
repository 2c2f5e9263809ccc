//! What the headers' types do not say, from `data/cuda_ptx/operands.txt`.

use ptx_schema::instruction::{Operand, Variant, parse_operands};

use crate::output::{Error, Result};

const FILE: &str = "generator/data/cuda_ptx/operands.txt";

pub(crate) struct Corrections(Vec<Rule>);

struct Rule {
    patterns: Vec<&'static str>,
    operands: Vec<Operand>,
}

impl Corrections {
    pub fn load() -> Result<Self> {
        let lines = (1..).zip(include_str!("../../data/cuda_ptx/operands.txt").lines());
        let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let rule = |(number, line): (usize, &'static str)| {
            let shapeless = || Error::at(FILE, number, "expected `patterns ; operands`");
            let (patterns, operands) = line.split_once(';').ok_or_else(shapeless)?;
            Ok(Rule {
                patterns: patterns.split_whitespace().collect(),
                operands: parse_operands(operands)
                    .map_err(|cause| Error::at(FILE, number, cause))?,
            })
        };
        lines.map(rule).collect::<Result<_>>().map(Corrections)
    }

    pub fn apply(&self, variant: &mut Variant) {
        let mnemonic = variant.mnemonic.as_str();
        let rules = self.0.iter();
        let rules = rules.filter(|rule| rule.patterns.iter().any(|each| matches(each, mnemonic)));
        for corrected in rules.flat_map(|rule| &rule.operands) {
            let named = variant
                .operands
                .iter_mut()
                .filter(|o| o.name == corrected.name);
            named.for_each(|operand| operand.kind = corrected.kind.clone());
        }
    }
}

/// Whether `text` is `pattern`, in which one `*` may stand for anything.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => text
            .strip_prefix(start)
            .is_some_and(|rest| rest.ends_with(end)),
        None => pattern == text,
    }
}
