//! The operations off the device, where `ptx-float` rounds each exact result once.

use core::array::from_fn;

use ptx_float::{Format, Overflow, Rounding, Value};

use super::F16;
use super::lanes::{self, Lanes};

const NEAREST: Rounding = Rounding::NearestEven;

impl<T: Lanes<N>, const N: usize> Compute<N> for T {}

pub(crate) trait Compute<const N: usize>: Lanes<N> {
    #[inline]
    fn value(self, lane: usize) -> Value {
        Self::FORMAT.decode(self.lane_bits(lane))
    }

    #[inline]
    fn from_values(value: impl Fn(usize) -> Value) -> Self {
        let (rounding, overflow) = (lanes::rounding(Self::FORMAT), lanes::overflow(Self::FORMAT));
        Self::from_lane_bits(|at| Self::FORMAT.encode(value(at), rounding, overflow))
    }

    #[inline]
    fn widen(self) -> [f32; N] {
        let format = Self::FORMAT;
        from_fn(|at| {
            let exact = |to: Format| to.encode(self.value(at), NEAREST, Overflow::Ieee);
            let bits = match format {
                _ if lanes::is_part_of_f32(format) => self.lane_bits(at) << (32 - format.bits()),
                // The GPU widens a scale to bfloat16, which shows in its NaN.
                Format::Ue8M0 | Format::Ue5M3 => exact(Format::Bf16) << 16,
                _ => exact(Format::F32),
            };
            f32::from_bits(bits as u32)
        })
    }

    #[inline]
    fn narrow(singles: [f32; N]) -> Self {
        let bits = |at: usize| singles[at].to_bits().into();
        match Self::FORMAT {
            Format::F32 => Self::from_lane_bits(bits),
            _ => Self::from_values(|at| Format::F32.decode(bits(at))),
        }
    }

    #[inline]
    fn narrow_doubles(doubles: [f64; N]) -> Self {
        Self::from_values(|at| Format::F64.decode(doubles[at].to_bits()))
    }

    #[inline]
    fn to_halves(self) -> [F16; N] {
        from_fn(|at| F16::from_values(|_| self.value(at)))
    }

    #[inline]
    fn from_halves(halves: [F16; N]) -> Self {
        Self::from_values(|at| halves[at].value(0))
    }

    #[inline]
    fn plus(self, b: Self) -> Self {
        Self::from_values(|at| self.value(at).sum(b.value(at), NEAREST))
    }

    #[inline]
    fn minus(self, b: Self) -> Self {
        Self::from_values(|at| self.value(at).sum(b.value(at).negated(), NEAREST))
    }

    #[inline]
    fn times(self, b: Self) -> Self {
        Self::from_values(|at| self.value(at).product(b.value(at)))
    }

    #[inline]
    fn over(self, b: Self) -> Self {
        Self::from_values(|at| self.value(at).quotient(b.value(at)))
    }

    #[inline]
    fn fused(self, b: Self, c: Self) -> Self {
        Self::from_values(|at| self.value(at).fused(b.value(at), c.value(at), NEAREST))
    }

    #[inline]
    fn negated(self) -> Self {
        lanes::neg(self)
    }

    #[inline]
    fn magnitude(self) -> Self {
        lanes::abs(self)
    }

    #[inline]
    fn smaller(self, b: Self) -> Self {
        lanes::extreme(self, b, false)
    }

    #[inline]
    fn larger(self, b: Self) -> Self {
        lanes::extreme(self, b, true)
    }

    #[inline]
    fn compare(self, b: Self, test: fn(&f32, &f32) -> bool) -> [bool; N] {
        let (a, b) = (self.widen(), b.widen());
        from_fn(|at| test(&a[at], &b[at]))
    }

    #[inline]
    fn equal(self, b: Self) -> [bool; N] {
        self.compare(b, f32::eq)
    }

    #[inline]
    fn less(self, b: Self) -> [bool; N] {
        self.compare(b, f32::lt)
    }

    #[inline]
    fn at_most(self, b: Self) -> [bool; N] {
        self.compare(b, f32::le)
    }
}
