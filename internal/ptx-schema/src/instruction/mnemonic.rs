//! Mnemonics, and patterns that stand for many.

use std::fmt;
use std::str::FromStr;

use super::{Space, SyntaxError, Type};

/// An opcode with concrete modifiers, or a special register such as `%tid.x`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mnemonic(String);

/// Modifiers whose order among their own kind carries meaning.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sequence {
    Types,
    Spaces,
    Layouts,
    Priorities,
}

/// Types that a mnemonic may name although no register has them.
const ELEMENT_TYPES: [&str; 9] = [
    "b1", "u2", "s2", "u4", "s4", "e2m1", "e2m3", "e3m2", "ue4m3",
];

fn sequence(modifier: &str) -> Option<Sequence> {
    if Type::named(modifier).is_some() || ELEMENT_TYPES.contains(&modifier) {
        Some(Sequence::Types)
    } else if Space::named(modifier).is_some() {
        Some(Sequence::Spaces)
    } else if modifier.starts_with("L2::evict") {
        Some(Sequence::Priorities)
    } else {
        matches!(modifier, "row" | "col").then_some(Sequence::Layouts)
    }
}

/// The one spelling of a modifier that has two.
pub(super) fn normal(modifier: &str) -> &str {
    match modifier {
        "shared::cta" => "shared",
        "param::entry" => "param",
        _ => modifier,
    }
}

impl Mnemonic {
    /// The mnemonic spelt `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Mnemonic(text.into())
    }

    /// Its spelling.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What stands before the first dot.
    pub fn opcode(&self) -> &str {
        self.0.split('.').next().unwrap_or_default()
    }

    /// What stands after each dot.
    pub fn modifiers(&self) -> impl Iterator<Item = &str> {
        self.0.split('.').skip(1)
    }

    /// The modifiers that name a type, in order.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        (self.modifiers()).filter(|modifier| sequence(modifier) == Some(Sequence::Types))
    }

    /// Whether it names a special register.
    pub fn is_special_register(&self) -> bool {
        self.0.starts_with('%')
    }

    /// Whether only a kernel with the directive `.minperctamemory` may use it.
    pub fn needs_block_memory(&self) -> bool {
        self.0.starts_with("%perctamemory")
    }

    /// A key that is equal for all spellings of one instruction: `.shared` is `.shared::cta`, and
    /// order counts only among types, state spaces, layouts, and eviction priorities.
    pub fn canonical(&self) -> String {
        let mut modifiers: Vec<_> = self.modifiers().map(normal).collect();
        modifiers.sort_by_cached_key(|&modifier| sequence(modifier).ok_or(modifier));
        modifiers.insert(0, self.opcode());
        modifiers.join(".")
    }
}

impl fmt::Display for Mnemonic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The modifiers that may stand at one place. The empty string means that none need.
pub type Slot = Vec<String>;

/// Every mnemonic made of an opcode and one choice from each slot.
///
/// As text, `.a` is required, `(.a|.b)` is a required choice and `{.a|.b}` an optional one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pattern {
    /// What stands before the first dot.
    pub opcode: String,
    /// The choices after it.
    pub slots: Vec<Slot>,
}

impl Pattern {
    /// The mnemonic with one modifier, or the empty string, from each slot.
    pub fn spell(&self, modifiers: &[&str]) -> Mnemonic {
        let mut text = self.opcode.clone();
        for modifier in modifiers.iter().filter(|modifier| !modifier.is_empty()) {
            text.push('.');
            text.push_str(modifier);
        }
        Mnemonic(text)
    }

    /// How many mnemonics it stands for.
    pub fn count(&self) -> usize {
        self.slots.iter().map(Vec::len).product()
    }

    /// The choice from each slot that makes mnemonic number `index`.
    pub fn choice(&self, mut index: usize) -> Vec<&str> {
        let mut choice = vec![""; self.slots.len()];
        for (chosen, slot) in choice.iter_mut().zip(&self.slots).rev() {
            *chosen = &slot[index % slot.len()];
            index /= slot.len();
        }
        choice
    }

    /// The choice from each slot that makes some spelling of `mnemonic`.
    pub fn find(&self, mnemonic: &Mnemonic) -> Option<Vec<&str>> {
        let modifiers = mnemonic.modifiers().map(normal);
        let mut left: Vec<_> = modifiers.map(|name| (name, sequence(name))).collect();
        let mut choice = Vec::new();
        (self.opcode == mnemonic.opcode() && assign(&self.slots, &mut left, &mut choice))
            .then_some(choice)
    }
}

/// Gives each slot one of the modifiers `left`, or none, backtracking until all are used.
fn assign<'p>(
    slots: &'p [Slot],
    left: &mut Vec<(&str, Option<Sequence>)>,
    choice: &mut Vec<&'p str>,
) -> bool {
    let Some((slot, rest)) = slots.split_first() else {
        return left.is_empty();
    };
    for option in slot {
        choice.push(option);
        if option.is_empty() {
            if assign(rest, left, choice) {
                return true;
            }
        } else if let Some(at) = left.iter().position(|&(name, _)| name == normal(option)) {
            let taken = left.remove(at);
            let in_order = taken.1.is_none() || left[..at].iter().all(|other| other.1 != taken.1);
            if in_order && assign(rest, left, choice) {
                return true;
            }
            left.insert(at, taken);
        }
        choice.pop();
    }
    false
}

impl From<&Mnemonic> for Pattern {
    fn from(mnemonic: &Mnemonic) -> Self {
        Pattern {
            opcode: mnemonic.opcode().to_owned(),
            slots: mnemonic.modifiers().map(|m| vec![m.to_owned()]).collect(),
        }
    }
}

impl FromStr for Pattern {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let slot_start = |text: &str| text.find(['.', '(', '{']).unwrap_or(text.len());
        let (opcode, mut rest) = text.split_at(slot_start(text));
        let error = || SyntaxError::new("a mnemonic pattern", text);
        let mut slots = Vec::new();
        while let Some(&opener) = rest.as_bytes().first() {
            let (options, after) = match opener {
                b'.' => rest.split_at(1 + slot_start(&rest[1..])),
                b'(' => rest[1..].split_once(')').ok_or_else(error)?,
                b'{' => rest[1..].split_once('}').ok_or_else(error)?,
                _ => return Err(error()),
            };
            let mut slot = Slot::from_iter((opener == b'{').then(String::new));
            for option in options.split('|') {
                let name = option.strip_prefix('.').filter(|name| is_word(name));
                slot.push(name.ok_or_else(error)?.to_owned());
            }
            slots.push(slot);
            rest = after;
        }
        if !is_word(opcode.strip_prefix('%').unwrap_or(opcode)) {
            return Err(error());
        }
        let opcode = opcode.to_owned();
        Ok(Pattern { opcode, slots })
    }
}

fn is_word(text: &str) -> bool {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':');
    !text.is_empty() && text.as_bytes().iter().all(is_part)
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.opcode)?;
        for slot in &self.slots {
            let named = slot.iter().filter(|name| !name.is_empty());
            let named: Vec<_> = named.map(String::as_str).collect();
            let options = named.join("|.");
            match (named.len(), slot.len()) {
                (0, _) => {}
                (1, 1) => write!(f, ".{options}")?,
                (named, all) if named == all => write!(f, "(.{options})")?,
                _ => write!(f, "{{.{options}}}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelling(pattern: &str, mnemonic: &str) -> Option<String> {
        let pattern: Pattern = pattern.parse().unwrap();
        let choice = pattern.find(&Mnemonic::new(mnemonic))?;
        Some(pattern.spell(&choice).to_string())
    }

    #[test]
    fn modifiers_may_come_in_any_order_that_means_the_same() {
        let atom = "atom{.relaxed|.acquire}{.gpu}{.global|.shared}.add(.u32|.f32)";
        let found = spelling(atom, "atom.shared::cta.acquire.add.u32");
        assert_eq!(found.as_deref(), Some("atom.acquire.shared.add.u32"));
        assert_eq!(spelling(atom, "atom.relaxed.acquire.add.u32"), None);
        assert_eq!(spelling(atom, "atom.u32"), None);
    }

    #[test]
    fn types_spaces_and_layouts_keep_their_order() {
        assert_eq!(spelling("cvt.f32.f16", "cvt.f16.f32"), None);
        assert_eq!(spelling("cp.shared.global", "cp.global.shared"), None);
        assert_eq!(spelling("mma.row.col", "mma.col.row"), None);
        let key = |text| Mnemonic::new(text).canonical();
        assert_ne!(key("cvt.rn.f32.f16"), key("cvt.rn.f16.f32"));
        assert_eq!(
            key("ld.shared::cta.volatile.u8"),
            key("ld.volatile.shared.u8")
        );
    }

    #[test]
    fn patterns_survive_printing() {
        let text = "ld{.weak}(.global|.shared::cluster){.v2|.v4}.u32";
        let pattern: Pattern = text.parse().unwrap();
        assert_eq!((pattern.to_string().as_str(), pattern.count()), (text, 12));
        assert!("ld{.weak".parse::<Pattern>().is_err());
    }
}
