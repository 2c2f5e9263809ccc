//! The values worth trying in one register.

use ptx_float::Format;
use ptx_schema::instruction::Type;

use super::Random;

/// The formats whose limits are tried in the others. One more would make the records of all floats stale.
const NEIGHBOURS: [Format; 12] = {
    use Format::*;
    [
        F64, F32, Tf32, F16, Bf16, E4M3, E5M2, E2M3, E3M2, E2M1, Ue8M0, Ue4M3,
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// This many bits, of either signedness.
    Int(u32),
    Float(Format),
}

impl Element {
    /// The element that a PTX type without `x2` or `x4` names.
    pub fn named(name: &str) -> Self {
        Self::Float(match name {
            "f64" => Format::F64,
            "f32" => Format::F32,
            "tf32" => Format::Tf32,
            "f16" => Format::F16,
            "bf16" => Format::Bf16,
            "e4m3" => Format::E4M3,
            "e5m2" => Format::E5M2,
            "e2m3" => Format::E2M3,
            "e3m2" => Format::E3M2,
            "e2m1" => Format::E2M1,
            "ue5m3" => Format::Ue5M3,
            "ue8m0" => Format::Ue8M0,
            _ => return Self::Int(name[1..].parse().unwrap_or(1)),
        })
    }

    /// The room that it takes in a packed register.
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits().next_power_of_two(),
        }
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The bits of a number that it can hold.
    pub fn encode(self, number: i32) -> u64 {
        match self {
            Self::Int(_) => number as u64 & self.mask(),
            Self::Float(format) => format.nearest(number.into()),
        }
    }

    /// Values at which behaviour changes, the most telling first.
    pub fn edges(self) -> Vec<u64> {
        let candidates = match self {
            Self::Int(bits) => {
                let top = 1 << (bits - 1);
                let mut edges = vec![
                    0,
                    1,
                    u64::MAX,
                    top,
                    top - 1,
                    2,
                    31,
                    32,
                    33,
                    64,
                    255,
                    256,
                    8,
                    16,
                    63,
                    top + 1,
                ];
                for power in [7, 8, 15, 16, 23, 24, 31, 32].map(|exponent| 1u64 << exponent) {
                    edges.extend([power - 1, power, power.wrapping_neg(), !power]);
                }
                edges
            }
            Self::Float(format) => {
                let (sign, one, tiny, huge) = (
                    format.sign_mask(),
                    format.one(),
                    format.min_normal(),
                    format.max_finite(),
                );
                let (infinity, nan) = (huge + 1, format.magnitude_mask());
                let mut edges = vec![
                    0,
                    sign,
                    one,
                    sign | one,
                    infinity,
                    sign | infinity,
                    nan,
                    sign | (infinity + 5),
                ];
                edges.extend([
                    1,
                    sign | tiny.wrapping_sub(1),
                    tiny,
                    tiny + 1,
                    one - 1,
                    one - 2,
                    huge,
                    nan.wrapping_sub(8),
                ]);
                edges.extend([
                    one + 1,
                    infinity + 1,
                    infinity + tiny / 2 + 2,
                    (2 * tiny).wrapping_sub(1),
                    tiny / 2,
                ]);
                edges.extend([0.5, 1.5, 2.0, 2.5, 3.0].map(|number| format.nearest(number)));
                edges.extend(edges.clone().iter().map(|edge| edge ^ sign));
                edges
            }
        };
        let mut edges = Vec::new();
        for edge in candidates.into_iter().map(|edge| edge & self.mask()) {
            if !edges.contains(&edge) {
                edges.push(edge);
            }
        }
        edges
    }

    pub fn sample(self, random: &mut Random) -> u64 {
        let bits = u64::from(self.bits());
        let drawn = match (self, random.below(8)) {
            (_, 0 | 1) => random.bits(),
            (Self::Int(_), 2 | 3) => random.below(70),
            (Self::Int(_), kind) => {
                // Ending in zeros, give or take one, it lies at or beside a tie of some float format.
                let short =
                    ((random.bits() & self.mask()) >> random.below(bits)) << random.below(bits);
                let magnitude = short.wrapping_add_signed(random.within(1));
                if kind == 4 {
                    magnitude.wrapping_neg()
                } else {
                    magnitude
                }
            }
            (Self::Float(format), kind) => sample_float(format, kind, random),
        };
        drawn & self.mask()
    }
}

fn sample_float(format: Format, kind: u64, random: &mut Random) -> u64 {
    let point = u64::from(format.fraction_bits());
    let sign = random.bits() & format.sign_mask();
    let near = |number: f64, reach: i64, random: &mut Random| {
        format
            .nearest(number)
            .wrapping_add_signed(random.within(reach) << point)
    };
    let magnitude = match kind {
        2 => near(1.0, 3, random) | random.below(1 << point),
        3 => near(1.0, 26, random) | random.below(1 << point),
        4 | 5 => {
            let fraction = (random.bits() << random.below(point + 1)) % (1 << point);
            let (centre, reach) = if kind == 4 { (4.0, 12) } else { (1.0, 140) };
            (near(centre, reach, random) | fraction).wrapping_add_signed(random.within(1))
        }
        _ => {
            // Just beside a limit of some other type.
            let other = random.pick(&NEIGHBOURS);
            let limits = [1, other.min_normal(), other.max_finite()].map(|bits| other.to_f64(bits));
            let integer_limit = (1u128 << random.pick(&[7, 8, 15, 16, 31, 32, 63, 64])) as f64;
            let limit = random.pick(&[limits[0] / 2.0, limits[1], limits[2], integer_limit]);
            format
                .nearest(limit)
                .wrapping_add_signed(random.within(3) << random.below(point + 1))
        }
    };
    sign | magnitude & format.magnitude_mask()
}

/// What one register holds: `count` elements, from the low end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Domain {
    pub element: Element,
    pub count: u32,
}

impl Domain {
    pub fn single(element: Element) -> Self {
        Self { element, count: 1 }
    }

    pub fn of(ty: Type) -> Self {
        let name = ty.name();
        let element = match ty {
            Type::S2F6x2 | Type::E2M1p4x4 => Element::Int(8),
            _ => Element::named(name.split_once('x').map_or(name, |(element, _)| element)),
        };
        Self {
            element,
            count: ty.bits() / element.bits(),
        }
    }

    pub fn bits(self) -> u32 {
        self.element.bits() * self.count
    }

    pub fn pack(self, mut element: impl FnMut(u32) -> u64) -> u64 {
        (0..self.count).fold(0, |packed, index| {
            packed | element(index) << (index * self.element.bits())
        })
    }
}
