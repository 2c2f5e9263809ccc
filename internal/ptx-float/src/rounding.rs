//! What becomes of a number that a format cannot hold.

/// Which neighbour stands for a number that lies between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The nearer one, and the even one in a tie: PTX's `.rn`.
    NearestEven,
    /// The nearer one, and the one further from zero in a tie: `.rna`.
    NearestAway,
    /// The one nearer to zero: `.rz`.
    TowardZero,
    /// The lower one: `.rm`.
    Down,
    /// The higher one: `.rp`.
    Up,
    /// `.rs`: adds this many 2⁻³² of a unit in the last place to the magnitude, then truncates.
    /// Fewer than 32 random bits belong at the top.
    Stochastic(u32),
}

/// What becomes of a magnitude beyond the largest finite one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overflow {
    /// Infinity, unless a finite number was rounded towards zero. A format that has no infinity
    /// gives NaN in its place, and one that has neither gives its largest number.
    Ieee,
    /// The largest finite number of that sign, for infinities too: PTX's `.satfinite`.
    Saturate,
}

impl Rounding {
    /// Divides a magnitude by 2<sup>`shift`</sup> (at least 2¹) and rounds it to an integer.
    #[inline]
    pub(crate) const fn shift_right(self, negative: bool, magnitude: u64, shift: u32) -> u64 {
        const HALF: u64 = 1 << 63;
        let wide = shift_right_sticky((magnitude as u128) << 64, shift);
        let (kept, rest) = ((wide >> 64) as u64, wide as u64);
        let away = match self {
            Self::NearestEven => rest > HALF || (rest == HALF && kept & 1 == 1),
            Self::NearestAway => rest >= HALF,
            Self::TowardZero => false,
            Self::Down => negative && rest != 0,
            Self::Up => !negative && rest != 0,
            Self::Stochastic(random) => rest.checked_add((random as u64) << 32).is_none(),
        };
        kept + away as u64
    }

    /// Whether a number of this sign never grows in magnitude.
    #[inline]
    pub(crate) const fn truncates(self, negative: bool) -> bool {
        match self {
            Self::TowardZero => true,
            Self::Down => !negative,
            Self::Up => negative,
            Self::NearestEven | Self::NearestAway | Self::Stochastic(_) => false,
        }
    }
}

/// Shifts right, and sets the lowest bit if a set bit was lost, so that a later rounding sees it.
#[inline]
pub(crate) const fn shift_right_sticky(value: u128, shift: u32) -> u128 {
    if shift >= 128 {
        return (value != 0) as u128;
    }
    let kept = value >> shift;
    kept | (kept << shift != value) as u128
}
