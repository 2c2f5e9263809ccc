//! PTX's operand types.

use ptx_float::Format;

/// How an instruction reads or writes one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A predicate, or the carry flag.
    Pred,
    /// An integer, packed integers, or plain bits.
    Int {
        /// The width.
        bits: u8,
        /// Whether the type is `.sN`.
        signed: bool,
    },
    /// One float.
    Float {
        /// The width.
        bits: u8,
    },
    /// Two or four floats.
    PackedFloat {
        /// The width of them all.
        bits: u8,
    },
}

impl Kind {
    pub(super) const U32: Self = Self::Int {
        bits: 32,
        signed: false,
    };

    /// The operand's width.
    pub fn bits(self) -> u32 {
        match self {
            Self::Pred => 1,
            Self::Int { bits, .. } | Self::Float { bits } | Self::PackedFloat { bits } => {
                bits.into()
            }
        }
    }
}

/// The lowest `bits` bits, 0 to 64 of them.
#[inline(always)]
pub(crate) fn low_mask(bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(bits)
}

/// `array::map`, which lightly optimised builds would leave as a slow call.
#[inline(always)]
pub(super) fn each<T: Copy, const N: usize>(operands: [u64; N], read: impl Fn(u64) -> T) -> [T; N] {
    let mut values = [read(operands[0]); N];
    let mut index = 1;
    while index < N {
        values[index] = read(operands[index]);
        index += 1;
    }
    values
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Int {
    pub bits: u32,
    pub signed: bool,
}

impl Int {
    pub const U32: Self = Self {
        bits: 32,
        signed: false,
    };
    pub const S32: Self = Self {
        bits: 32,
        signed: true,
    };

    pub fn kind(self) -> Kind {
        Kind::Int {
            bits: self.bits as u8,
            signed: self.signed,
        }
    }

    #[inline(always)]
    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    /// The low bits of `raw`, sign- or zero-extended.
    #[inline(always)]
    pub fn extend(self, raw: u64) -> i64 {
        let spare = self.bits.wrapping_neg();
        let top = raw.wrapping_shl(spare);
        if self.signed {
            (top as i64).wrapping_shr(spare)
        } else {
            top.wrapping_shr(spare) as i64
        }
    }

    /// The number that the low bits of `raw` stand for.
    #[inline(always)]
    pub fn value(self, raw: u64) -> i128 {
        let extended = self.extend(raw);
        if self.signed {
            extended.into()
        } else {
            (extended as u64).into()
        }
    }

    /// Element `index` of a packed register, extended.
    #[inline(always)]
    pub fn element(self, packed: u64, index: u32) -> i64 {
        self.extend(packed >> (index * self.bits))
    }

    /// A word of what `operation` gives for each element of the words `a` and `b`.
    #[inline(always)]
    pub fn zip(self, a: u64, b: u64, operation: impl Fn(i64, i64) -> i64) -> u64 {
        let element = |index| operation(self.element(a, index), self.element(b, index)) as u64;
        let placed = |index| (element(index) & low_mask(self.bits)) << (index * self.bits);
        (0..32 / self.bits).map(placed).sum()
    }

    /// The bit whose flipping makes unsigned order agree with this type's order.
    pub fn order_bias(self) -> u64 {
        u64::from(self.signed) << (self.bits - 1)
    }

    pub fn min(self) -> i128 {
        -i128::from(self.order_bias())
    }

    pub fn max(self) -> i128 {
        i128::from(low_mask(self.bits - u32::from(self.signed)))
    }

    pub fn saturate(self, number: impl Into<i128>) -> u64 {
        number.into().clamp(self.min(), self.max()) as u64
    }
}

/// One float, or several packed from the low end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Float {
    pub format: Format,
    pub count: u32,
}

impl Float {
    /// The distance between packed elements: the 6-bit formats are padded to a byte.
    #[inline(always)]
    pub fn stride(self) -> u32 {
        match self.format.bits() {
            6 => 8,
            bits => bits,
        }
    }

    pub fn kind(self) -> Kind {
        let bits = (self.stride() * self.count) as u8;
        if self.count == 1 {
            Kind::Float { bits }
        } else {
            Kind::PackedFloat { bits }
        }
    }

    pub fn has_arithmetic(self) -> bool {
        matches!(
            self.format,
            Format::F64 | Format::F32 | Format::F16 | Format::Bf16
        )
    }

    #[inline(always)]
    pub fn element(self, packed: u64, index: u32) -> u64 {
        let stride = self.stride();
        (packed >> (index * stride)) & low_mask(stride)
    }

    /// Packs what `element` gives for each index.
    #[inline(always)]
    pub fn pack(self, element: impl Fn(u32) -> u64) -> u64 {
        let stride = self.stride();
        let mut packed = element(0);
        for index in 1..self.count {
            packed |= element(index) << (index * stride);
        }
        packed
    }

    /// Applies `operation` to the operands' first elements, to their second ones, and so on.
    #[inline(always)]
    pub fn map<const N: usize>(
        self,
        operands: [u64; N],
        operation: impl Fn([u64; N]) -> u64,
    ) -> u64 {
        if self.count == 1 {
            return operation(operands);
        }
        self.pack(|index| operation(each(operands, |packed| self.element(packed, index))))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Pred,
    Int(Int),
    /// A word of 16-bit or 8-bit integers.
    PackedInt(Int),
    Float(Float),
}

impl Type {
    pub fn parse(word: &str) -> Option<Self> {
        let (element, count) = match word.split_once('x') {
            None => (word, 1),
            Some((element, "2")) => (element, 2),
            Some((element, "4")) => (element, 4),
            Some(_) => return None,
        };
        let (format, counts): (_, &[u32]) = match element {
            "f64" => (Format::F64, &[1]),
            "f32" => (Format::F32, &[1, 2]),
            "tf32" => (Format::Tf32, &[1]),
            "f16" => (Format::F16, &[1, 2]),
            "bf16" => (Format::Bf16, &[1, 2]),
            "e4m3" => (Format::E4M3, &[1, 2, 4]),
            "e5m2" => (Format::E5M2, &[1, 2, 4]),
            "e2m3" => (Format::E2M3, &[1, 2, 4]),
            "e3m2" => (Format::E3M2, &[1, 2, 4]),
            "e2m1" => (Format::E2M1, &[1, 2, 4]),
            "ue8m0" => (Format::Ue8M0, &[1, 2, 4]),
            "ue5m3" => (Format::Ue5M3, &[2]),
            "pred" => return (count == 1).then_some(Self::Pred),
            _ => return Self::parse_int(element, count),
        };
        counts
            .contains(&count)
            .then_some(Self::Float(Float { format, count }))
    }

    fn parse_int(element: &str, count: u32) -> Option<Self> {
        let bits: u32 = element.strip_prefix(['b', 'u', 's'])?.parse().ok()?;
        let int = Int {
            bits,
            signed: element.starts_with('s'),
        };
        match (bits, count) {
            (1 | 2 | 4 | 8 | 16 | 32 | 64, 1) => Some(Self::Int(int)),
            (16, 2) | (8, 4) => Some(Self::PackedInt(int)),
            _ => None,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Pred => Kind::Pred,
            Self::Int(int) => int.kind(),
            Self::PackedInt(_) => Kind::U32,
            Self::Float(float) => float.kind(),
        }
    }
}
