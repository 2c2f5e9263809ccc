//! A variant with its immediates and selectors chosen.

use ptx_schema::Target;
use ptx_schema::instruction::{
    Allowed, Direction, Entry, Kind, Operand, Placement, Register, Selector, Variant,
};

use crate::input::Random;
use crate::{Function, HARDWARE};

/// A variant with its immediates and selectors chosen.
#[derive(Clone, Debug)]
pub struct Form {
    /// The variant.
    pub variant: Variant,
    /// For each operand: an immediate's value, a selector with its dot, or nothing.
    pub choices: Vec<String>,
    /// The C++ function that the variant describes, if it is no instruction.
    pub function: Option<Function>,
}

impl Form {
    /// The predicate register that holds the carry or the borrow.
    pub const FLAG: &str = "flag";

    /// The variants of `entry` that get a case: all of them where a GPU can give a record, and
    /// otherwise a few that between them have each modifier.
    pub(crate) fn variants(entry: &Entry) -> Vec<Variant> {
        match entry.availability.targets.contains(HARDWARE) {
            true => entry.variants().collect(),
            false => Self::covering(entry),
        }
    }

    /// Variants of `entry` that between them have each of its modifiers.
    pub fn covering(entry: &Entry) -> Vec<Variant> {
        let slots = &entry.pattern().slots;
        let longest = slots.iter().map(Vec::len).max().unwrap_or(1);
        let index = |step: usize| {
            slots
                .iter()
                .fold(0, |index, slot| index * slot.len() + step % slot.len())
        };
        (0..longest)
            .map(|step| entry.variant(index(step)))
            .collect()
    }

    /// `variant` with the first value of each immediate, and no optional selector.
    pub(crate) fn new(variant: &Variant) -> Self {
        let choose = |operand: &Operand| match (&operand.kind, operand.selector) {
            (Kind::Immediate(allowed), _) => allowed.ends()[0].to_string(),
            (_, Some(Selector::Merge)) => format!(".{}", BYTES[0]),
            _ => String::new(),
        };
        Self {
            variant: variant.clone(),
            choices: variant.operands.iter().map(choose).collect(),
            function: None,
        }
    }

    pub(crate) fn of_function(function: Function) -> Self {
        Self {
            function: Some(function),
            ..Self::new(&function.variant())
        }
    }

    /// The same with `choice` for operand number `at`.
    pub(crate) fn with(mut self, at: usize, choice: impl ToString) -> Self {
        self.choices[at] = choice.to_string();
        self
    }

    /// The forms worth running. The first has no optional selector, and the others are seeded.
    pub(crate) fn all(variant: &Variant) -> Vec<Self> {
        let wanted = |operand: &Operand| match &operand.kind {
            // A `wgmma` variant comes in 32 widths, which between them see every choice.
            Kind::Immediate(_) if variant.mnemonic.opcode() == "wgmma" => 1,
            Kind::Immediate(allowed) => values(allowed).len().min(16),
            _ => 1 + usize::from(operand.selector.is_some()),
        };
        let count = variant.operands.iter().map(wanted).max().unwrap_or(1);
        let random = &mut Random::new(&format!(
            "choices for {} {}",
            variant.mnemonic,
            variant.operands.len()
        ));
        let mut form = |draw: usize| {
            let choose = |operand: &Operand| match (&operand.kind, operand.selector) {
                (Kind::Immediate(allowed), _) => match values(allowed) {
                    all if all.len() == count => all[draw].to_string(),
                    some => some[random.below((some.len() / count) as u64) as usize * count + draw]
                        .to_string(),
                },
                (_, Some(Selector::Merge)) => {
                    format!(".{}", random.pick([&BYTES[..], &HALVES][draw]))
                }
                (_, Some(selector)) if draw > 0 => suffix(selector, random),
                _ => String::new(),
            };
            Self {
                variant: variant.clone(),
                choices: variant.operands.iter().map(choose).collect(),
                function: None,
            }
        };
        let mut forms: Vec<_> = (0..count).map(&mut form).collect();
        forms.dedup_by(|one, other| one.choices == other.choices);
        forms
    }

    /// The instruction with the catalogue's operand names: `vadd.u32.u32.u32 d.b1,a,b.h0,c`.
    pub fn name(&self) -> String {
        let mut name = self.variant.mnemonic.to_string();
        if self.function.is_some() {
            return name;
        }
        for (at, (operand, choice)) in self.variant.operands.iter().zip(&self.choices).enumerate() {
            name += match operand.placement {
                _ if at == 0 => " ",
                Placement::Piped => "|",
                _ => ",",
            };
            name += if operand.negated { "-" } else { "" };
            name += match operand.kind {
                Kind::Immediate(_) => "",
                Kind::Sink => "_",
                _ => &operand.name,
            };
            name += choice;
        }
        name
    }

    /// The instruction on the kernel's registers, and nothing else.
    pub(crate) fn bare(&self) -> String {
        let operands = &self.variant.operands;
        let registers: Vec<_> = (0..operands.len()).map(|at| self.registers(at)).collect();
        self.variant
            .assembly(|at, element| match operands[at].kind {
                Kind::Immediate(_) => self.choices[at].clone(),
                _ => format!("{}{}", registers[at][element], self.choices[at]),
            })
    }

    /// The instruction on the kernel's registers, with what `ptx!` does around it: the carry
    /// travels in [`Form::FLAG`], and a `wgmma` product is fenced and waited for.
    pub fn assembly(&self) -> String {
        let (operands, text) = (&self.variant.operands, self.bare());
        if self.is_warpgroup_product() {
            return format!("{FENCE}; {text} {COMMIT}; {WAIT} 0;");
        }
        let flag = Self::FLAG;
        let has = |kind, direction| {
            operands
                .iter()
                .any(|each| each.kind == kind && each.direction == direction)
        };
        let before = match (
            has(Kind::Carry, Direction::In),
            has(Kind::Borrow, Direction::In),
        ) {
            (true, _) => {
                format!("selp.u32 word, 1, 0, {flag}; add.cc.u32 word, word, 0xFFFFFFFF; ")
            }
            (_, true) => format!("selp.u32 word, 1, 0, {flag}; sub.cc.u32 word, 0, word; "),
            _ => String::new(),
        };
        let after = match (
            has(Kind::Carry, Direction::Out),
            has(Kind::Borrow, Direction::Out),
        ) {
            (true, _) => format!(" addc.u32 word, 0, 0; setp.ne.u32 {flag}, word, 0;"),
            (_, true) => format!(" subc.u32 word, 0, 0; setp.ne.u32 {flag}, word, 0;"),
            _ => String::new(),
        };
        before + &text + &after
    }

    /// Whether it is `wgmma.mma_async`, which never runs without [`Form::AROUND_PRODUCT`].
    pub fn is_warpgroup_product(&self) -> bool {
        self.has("mma_async")
    }

    /// The fence, the commit and the wait.
    pub const AROUND_PRODUCT: [&str; 3] = [FENCE, COMMIT, WAIT];

    pub(crate) fn stem(at: usize, register: Register) -> String {
        format!("o{at}_{}_", register.name())
    }

    /// The kernel's registers for operand number `at`.
    pub fn registers(&self, at: usize) -> Vec<String> {
        let operand = &self.variant.operands[at];
        match (operand.registers(), &operand.kind) {
            (Some((register, count)), _) => {
                let stem = Self::stem(at, register);
                (0..count)
                    .map(|element| format!("{stem}{element}"))
                    .collect()
            }
            (_, Kind::Carry | Kind::Borrow) => vec![Self::FLAG.to_owned()],
            _ => Vec::new(),
        }
    }

    /// The first of them.
    pub(crate) fn register(&self, at: usize) -> String {
        self.registers(at).swap_remove(0)
    }

    /// The operands that are read, with their numbers.
    pub fn sources(&self) -> impl Iterator<Item = (usize, &Operand)> {
        self.variant.arguments()
    }

    /// The operands that are written.
    pub fn destinations(&self) -> impl Iterator<Item = (usize, &Operand)> {
        let operands = self.variant.operands.iter().enumerate();
        operands.filter(|(_, operand)| operand.direction != Direction::In)
    }

    /// Whether its mnemonic has `modifier`.
    pub fn has(&self, modifier: &str) -> bool {
        self.variant
            .mnemonic
            .modifiers()
            .any(|other| other == modifier)
    }

    /// Whether one of its modifiers starts with `prefix`.
    pub(crate) fn has_prefix(&self, prefix: &str) -> bool {
        (self.variant.mnemonic.modifiers()).any(|modifier| modifier.starts_with(prefix))
    }

    pub(crate) fn needs_sm_107(&self) -> bool {
        self.target().to_string().starts_with("sm_107")
    }

    /// The hardware's target if that has the instruction. Others are few, as each costs a build.
    pub fn target(&self) -> Target {
        let targets = self.variant.availability.targets;
        let newer = ["sm_100a", "sm_120a", "sm_103a", "sm_107a"]
            .iter()
            .filter_map(|name| name.parse().ok());
        let mut candidates = [HARDWARE].into_iter().chain(newer).chain(targets.iter());
        candidates
            .find(|&target| targets.contains(target))
            .expect("a variant has a target")
    }
}

const FENCE: &str = "wgmma.fence.sync.aligned";
const COMMIT: &str = "wgmma.commit_group.sync.aligned";
const WAIT: &str = "wgmma.wait_group.sync.aligned";
const BYTES: [&str; 4] = ["b0", "b1", "b2", "b3"];
const HALVES: [&str; 2] = ["h0", "h1"];

fn values(allowed: &Allowed) -> Vec<i64> {
    match *allowed {
        Allowed::Range { first, last, step } => {
            (first..=last).step_by(step as usize).take(256).collect()
        }
        Allowed::OneOf(ref values) => values.clone(),
    }
}

fn suffix(selector: Selector, random: &mut Random) -> String {
    loop {
        let unit = random.pick(&['b', 'h']);
        let digits = (0..=random.below(4)).map(|_| char::from(b'0' + random.below(8) as u8));
        let candidate: String = [unit].into_iter().chain(digits).collect();
        if selector.accepts(&candidate) {
            return format!(".{candidate}");
        }
    }
}
