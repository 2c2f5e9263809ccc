//! One line of the catalogue.

use std::fmt;
use std::str::FromStr;

use super::follow::Follow;
use super::operand_text::{parse_rule, print_rule};
use super::{Availability, Effects, Mnemonic, Operand, Pattern, SyntaxError, Variant, Wrapper};

/// Variants that differ only in their modifiers, and in what those say of the operands.
///
/// Its line is `pattern ; operands ; version targets ; effects ; source ; wrapper`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pattern: Pattern,
    operands: Vec<Operand>,
    follows: Vec<Follow>,
    /// What each variant does besides computing its destinations.
    pub effects: Effects,
    /// Where each variant exists.
    pub availability: Availability,
    /// The header or form file that it came from.
    pub source: String,
    /// Its function in `ptx_sys::cuda_ptx`.
    pub wrapper: Wrapper,
}

impl Entry {
    /// The rule for every mnemonic of `pattern`, with the operands of `like` but for `follows`.
    pub fn rule(pattern: Pattern, follows: &[Follow], like: Variant) -> Result<Self, SyntaxError> {
        let mut entry = Entry::from(like);
        for follow in follows {
            let error = |found: &str| SyntaxError::new(follow.property.description(), found);
            let slot = pattern.slots.get(follow.slot);
            let operand = entry.operands.get_mut(follow.operand);
            let (slot, operand) = slot.zip(operand).ok_or_else(|| error("nothing"))?;
            for modifier in slot.iter().rev() {
                let applied = follow.property.applied(&operand.kind, modifier);
                operand.kind = applied.ok_or_else(|| error(modifier))?;
            }
            if slot.len() > 1 {
                // Slots that hold no modifier are not written, so they are not counted.
                let slot = pattern.slots[..follow.slot]
                    .iter()
                    .filter(is_written)
                    .count();
                entry.follows.push(Follow { slot, ..*follow });
            }
        }
        entry.follows.sort();
        entry.pattern = pattern;
        entry.pattern.slots.retain(|slot| is_written(&slot));
        Ok(entry)
    }

    /// Its mnemonics.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Variant number `index`, of `pattern().count()`.
    pub fn variant(&self, index: usize) -> Variant {
        self.chosen(&self.pattern.choice(index))
    }

    /// Every variant.
    pub fn variants(&self) -> impl Iterator<Item = Variant> {
        (0..self.pattern.count()).map(|index| self.variant(index))
    }

    /// The variant that is some spelling of `mnemonic`.
    pub fn find(&self, mnemonic: &Mnemonic) -> Option<Variant> {
        Some(self.chosen(&self.pattern.find(mnemonic)?))
    }

    fn chosen(&self, choice: &[&str]) -> Variant {
        let mut operands = self.operands.clone();
        for follow in &self.follows {
            let kind = &mut operands[follow.operand].kind;
            let applied = follow.property.applied(kind, choice[follow.slot]);
            *kind = applied.expect("`rule` tried every modifier");
        }
        Variant {
            mnemonic: self.pattern.spell(choice),
            operands,
            effects: self.effects,
            availability: self.availability,
            source: self.source.clone(),
            wrapper: self.wrapper.clone(),
        }
    }
}

fn is_written(slot: &&Vec<String>) -> bool {
    slot.iter().any(|modifier| !modifier.is_empty())
}

impl From<Variant> for Entry {
    fn from(variant: Variant) -> Self {
        Entry {
            pattern: Pattern::from(&variant.mnemonic),
            operands: variant.operands,
            follows: Vec::new(),
            effects: variant.effects,
            availability: variant.availability,
            source: variant.source,
            wrapper: variant.wrapper,
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operands = print_rule(&self.operands, &self.follows);
        write!(f, "{} ; {operands} ; {}", self.pattern, self.availability)?;
        write!(
            f,
            " ; {} ; {} ; {}",
            self.effects, self.source, self.wrapper
        )
    }
}

impl FromStr for Entry {
    type Err = SyntaxError;

    fn from_str(line: &str) -> Result<Self, SyntaxError> {
        let fields: Vec<_> = line.split(';').map(str::trim).collect();
        let [pattern, operands, availability, effects, source, wrapper] = fields[..] else {
            return Err(SyntaxError::new("six fields with `;` between them", line));
        };
        let (operands, follows) = parse_rule(operands)?;
        let like = Variant {
            mnemonic: Mnemonic::new(""),
            operands,
            effects: effects.parse()?,
            availability: availability.parse()?,
            source: source.to_owned(),
            wrapper: wrapper.parse()?,
        };
        Entry::rule(pattern.parse()?, &follows, like)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instruction::print_operands;

    const LOAD: &str =
        "ld{.shared}{.v2|.v4}(.u8|.f32) ; =d:$3*$2, [a:$1] ; 6.3 sm_75+ ; memory ; memory.isa ; -";

    #[test]
    fn a_rule_gives_each_variant_its_own_operands() {
        let entry: Entry = LOAD.parse().unwrap();
        assert_eq!(entry.to_string(), LOAD);
        assert_eq!(entry.variants().count(), 12);
        let operands = |text| print_operands(&entry.find(&Mnemonic::new(text)).unwrap().operands);
        assert_eq!(operands("ld.u8"), "=d:u8, [a:generic]");
        assert_eq!(operands("ld.shared::cta.v4.f32"), "=d:f32*4, [a:shared]");
    }

    #[test]
    fn a_reference_must_fit_every_modifier_of_its_slot() {
        let error = |line: String| line.parse::<Entry>().unwrap_err().to_string();
        assert_eq!(
            error(LOAD.replace("$3", "$2")),
            "expected a type, found `v4`"
        );
        assert_eq!(
            error(LOAD.replace("$3", "$9")),
            "expected a type, found `nothing`"
        );
    }
}
