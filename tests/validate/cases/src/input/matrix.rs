//! Random matrices. Each trial draws its operands from one regime of magnitudes, but for the last,
//! whose numbers are so small that no product is rounded.

use ptx_float::Format;

use super::{Domain, Element, Random};

#[derive(Clone, Copy, PartialEq)]
pub enum Regime {
    /// Near 1, so that sums cancel and every low bit counts.
    Close,
    /// Spread over more binades than alignment keeps.
    Spread,
    /// Few significant bits, so that results tie.
    Short,
    /// Any finite number.
    Wide,
    /// Subnormal factors, or products that are.
    Tiny,
    /// A few powers of two, whose products tie at the smallest result or fall far below it.
    Faint,
    /// Products at the edge of overflow.
    Huge,
    /// Mostly zeros of either sign.
    Zeros,
    /// Some infinities and NaNs.
    Special,
}

/// The order in which trials take them.
pub const REGIMES: [Regime; 9] = {
    use Regime::*;
    [
        Close, Spread, Short, Wide, Tiny, Faint, Huge, Zeros, Special,
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    A(Element),
    B(Element),
    Sum(Element),
    /// Sparsity metadata, made of these nibbles.
    Metadata(&'static [u64]),
}

impl Content {
    /// What one register holds.
    pub fn word(self) -> Domain {
        let element = match self {
            Self::A(element) | Self::B(element) | Self::Sum(element) => element,
            Self::Metadata(_) => Element::Int(4),
        };
        Domain {
            element,
            count: (32 / element.bits()).max(1),
        }
    }

    /// Element number `index` of the exact trial: a whole number, or an integer factor's bits.
    ///
    /// A float's products are even and its sums odd, so that no result is a zero, which has two signs.
    pub fn exact(self, index: usize) -> i32 {
        let draw =
            |role: u64, limit: u64| Random::at(role << 32 | index as u64).below(limit) as i32;
        match self {
            Self::A(Element::Int(bits)) => draw(0, 1 << bits),
            Self::B(Element::Int(bits)) => draw(1, 1 << bits),
            Self::A(_) => draw(0, 7) - 3,
            Self::B(_) => 2 * draw(1, 7) - 6,
            Self::Sum(_) => 2 * draw(2, 100) - 99,
            Self::Metadata(nibbles) => nibbles[draw(3, nibbles.len() as u64) as usize] as i32,
        }
    }
}

/// For each of `registers`, a run of `run` words for each of `trials` and then for the exact trial.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Matrices {
    pub content: Content,
    pub registers: usize,
    pub trials: usize,
    pub run: usize,
    pub first_regime: usize,
}

impl Matrices {
    pub(super) fn bytes(&self) -> Vec<u8> {
        let role = match self.content {
            Content::A(_) => "a",
            Content::B(_) => "b",
            Content::Sum(_) => "sum",
            Content::Metadata(_) => "metadata",
        };
        let random = &mut Random::new(&format!("matrix {role}"));
        let word = self.content.word();
        let (element, mut exact) = (word.element, (0..).map(|index| self.content.exact(index)));
        let (mut bytes, width) = (Vec::new(), word.bits() as usize / 8);
        for trial in (0..self.registers).flat_map(|_| 0..=self.trials) {
            let regime = REGIMES[(self.first_regime + trial) % REGIMES.len()];
            for _ in 0..self.run {
                let packed = match (self.content, element) {
                    _ if trial == self.trials => {
                        word.pack(|_| element.encode(exact.next().expect("it has no end")))
                    }
                    (Content::Metadata(nibbles), _) => word.pack(|_| random.pick(nibbles)),
                    (content, Element::Float(format)) => {
                        word.pack(|_| float(format, regime, content, trial / REGIMES.len(), random))
                    }
                    // Close to either end of `s32`, where `.satfinite` acts.
                    (Content::Sum(_), _) if random.below(2) == 0 => {
                        (1u64 << 31).wrapping_add_signed(random.within(1 << 17) >> random.below(12))
                    }
                    _ => random.bits(),
                };
                bytes.extend_from_slice(&packed.to_le_bytes()[..width]);
            }
        }
        bytes
    }
}

/// `round` counts the earlier trials in this regime, and moves the extreme ones a little.
fn float(
    format: Format,
    regime: Regime,
    content: Content,
    round: usize,
    random: &mut Random,
) -> u64 {
    // The bits that `tf32` ignores are random too.
    let format = if format == Format::Tf32 {
        Format::F32
    } else {
        format
    };
    let point = format.fraction_bits();
    let (bias, top) = (
        (format.one() >> point) as i64,
        (format.max_finite() >> point) as i64,
    );
    let sign = random.bits() & format.sign_mask();
    let zero_sign = if matches!(content, Content::B(_)) {
        0
    } else {
        format.sign_mask()
    };
    let is_sum = matches!(content, Content::Sum(_));
    let mut fraction = random.below(1 << point);
    let exponent = match regime {
        Regime::Zeros if random.below(16) >= [4, 1, 0][round % 3] => {
            // Some rounds make every term of a sum −0.
            return if round % 3 == 2 { zero_sign } else { sign };
        }
        Regime::Special if random.below(48) == 0 => {
            return sign
                | (format.max_finite() + 1 + random.pick(&[0, 0, 0, 1, fraction]))
                    .min(format.magnitude_mask());
        }
        Regime::Tiny | Regime::Special if random.below(if is_sum { 2 } else { 8 }) == 0 => {
            return sign;
        }
        Regime::Faint if random.below(8) >= 3 => return sign,
        Regime::Faint if is_sum => return sign | random.below(4),
        Regime::Faint => {
            let root = format.nearest(0.5f64.powi(if bias < 127 { 12 } else { 75 }));
            return sign | random.pick(&[1, 2, root, root.saturating_sub(1 << point)]);
        }
        Regime::Close | Regime::Special => bias + random.within(2),
        Regime::Spread | Regime::Zeros => bias - 4 + random.within(9),
        Regime::Short => {
            fraction &= u64::MAX << point.saturating_sub(2);
            bias + random.within(4)
        }
        Regime::Wide => random.below(top as u64 + 1) as i64,
        Regime::Tiny if is_sum || bias < 127 => random.within(2) + (round % 4) as i64,
        Regime::Tiny => bias / 2 - 3 - 2 * (round % 8) as i64 + random.within(4),
        Regime::Huge if is_sum || round % 4 == 3 => top - random.below(4) as i64,
        Regime::Huge => bias + bias / 2 - 1 + random.within(1),
    };
    if exponent <= 0 {
        fraction >>= random.below(u64::from(point));
    }
    sign | ((exponent.clamp(0, top) as u64) << point | fraction).min(format.max_finite())
}
