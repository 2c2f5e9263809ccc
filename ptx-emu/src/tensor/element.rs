//! The types and the shape that a matrix instruction names.

use ptx_float::Format;

use crate::alu::modifiers::{Decoded, Modifiers};
use crate::alu::types::{Float, Int, Type};

/// The type of a matrix's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Element {
    Float(Format),
    /// A 6-bit or 4-bit float in a byte, with its sign at bit 5.
    Padded(Format),
    Int(Int),
    /// `.b1`. Eight bits make one element here, and [`Shape::for_element`] counts them so.
    Bits,
}

impl Element {
    pub const F16: Self = Self::Float(Format::F16);
    pub const F32: Self = Self::Float(Format::F32);
    pub const S32: Self = Self::Int(Int::S32);

    pub fn take(m: &mut Modifiers) -> Option<Self> {
        m.take(|word| match Type::parse(word)? {
            Type::Float(Float { format, count: 1 }) => Some(Self::Float(format)),
            Type::Int(Int { bits: 1, .. }) => Some(Self::Bits),
            Type::Int(int) => Some(Self::Int(int)),
            _ => None,
        })
    }

    pub fn require(m: &mut Modifiers) -> Decoded<Self> {
        Self::take(m).ok_or_else(|| m.invalid("lacks a type"))
    }

    pub fn bits(self) -> usize {
        match self {
            Self::Float(format) => format.bits() as usize,
            Self::Int(int) => int.bits as usize,
            Self::Padded(_) | Self::Bits => 8,
        }
    }

    pub fn per_register(self) -> usize {
        (32 / self.bits()).max(1)
    }

    pub fn is_fp8(self) -> bool {
        matches!(self, Self::Float(Format::E4M3 | Format::E5M2))
    }

    /// The same type where each element has at least a byte.
    pub fn padded(self) -> Self {
        match self {
            Self::Float(format) if format.bits() < 8 => Self::Padded(format),
            _ => self,
        }
    }

    fn is_byte_float(self) -> bool {
        self.is_fp8() || matches!(self, Self::Padded(_))
    }

    /// Whether a tensor core multiplies this by `other`, with an accumulator of type `sum`.
    pub fn multiplies(self, other: Self, sum: Self) -> bool {
        let is_half_or_single = sum == Self::F16 || sum == Self::F32;
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => {
                a.bits == b.bits && matches!(a.bits, 4 | 8) && sum == Self::S32
            }
            _ if self.is_byte_float() => other.is_byte_float() && is_half_or_single,
            _ if self != other => false,
            (Self::Float(Format::F16), _) => is_half_or_single,
            (Self::Float(Format::Bf16 | Format::Tf32 | Format::E2M1), _) => sum == Self::F32,
            (Self::Float(Format::F64), _) => sum == self,
            (Self::Bits, _) => sum == Self::S32,
            _ => false,
        }
    }
}

/// Gives each of 16 packed elements of `bits` a byte, in which it ends below bit `top`.
pub(super) fn widen_to_bytes(packed: u128, bits: usize, top: usize) -> u128 {
    let byte = |at: usize| (packed >> (at * bits) & ((1 << bits) - 1)) << top.saturating_sub(bits);
    (0..16).fold(0, |bytes, at| bytes | byte(at) << (8 * at))
}

/// D is `m` × `n`, and each of its elements sums over `k`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Shape {
    pub fn require(m: &mut Modifiers) -> Decoded<Self> {
        let size = |digits: &str| digits.parse::<u16>().ok().map(usize::from);
        m.take(|word| {
            let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            Some(Self {
                m: size(m)?,
                n: size(n)?,
                k: size(k)?,
            })
        })
        .ok_or_else(|| m.invalid("lacks a shape"))
    }

    pub fn for_element(self, element: Element) -> Self {
        Self {
            k: if element == Element::Bits {
                self.k / 8
            } else {
                self.k
            },
            ..self
        }
    }
}

/// Claims the modifiers that every matrix instruction has.
pub(super) fn take_sync_aligned(m: &mut Modifiers) {
    m.flag("sync");
    m.flag("aligned");
}

/// Claims the next `.row` or `.col`, and says whether it was `.row`.
pub(super) fn take_row_major(m: &mut Modifiers) -> Decoded<bool> {
    m.require(&[("row", true), ("col", false)])
}

/// Claims `.sp` in either spelling.
pub(super) fn take_sparse(m: &mut Modifiers) -> bool {
    m.flag("sp") || m.flag("sp::ordered_metadata")
}
