//! What `multimem` makes of the values that several GPUs hold.

use ptx_float::{Format, Overflow, Rounding};

use super::Reduction;
use super::float::nearest_sum;
use super::modifiers::{Decoded, Modifiers};
use super::types::{Float, Type};

/// How `multimem.ld_reduce` combines one element.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Combination {
    Integer(Reduction),
    /// Adds in the order of the GPUs, rounding each sum to the second format.
    Sum(Float, Format),
    Extremum {
        float: Float,
        max: bool,
    },
}

impl Combination {
    /// Claims the operator and the precision of the sums.
    pub fn take(m: &mut Modifiers, ty: Type) -> Decoded<Self> {
        let Type::Float(float) = ty else {
            m.require(&["add", "min", "max", "and", "or", "xor"].map(|name| (name, ())))?;
            return Reduction::decode(m.mnemonic).map(Self::Integer);
        };
        Ok(
            match m.require(&[("add", None), ("min", Some(false)), ("max", Some(true))])? {
                Some(max) => Self::Extremum { float, max },
                None => {
                    let sums = m.choice(&[("acc::f32", Format::F32), ("acc::f16", Format::F16)]);
                    Self::Sum(float, sums.unwrap_or(float.format))
                }
            },
        )
    }

    /// `values` has one for each GPU.
    pub fn of(self, values: &[u64]) -> u64 {
        let float = match self {
            Self::Integer(reduction) => {
                return values[1..]
                    .iter()
                    .fold(values[0], |sum, &next| reduction.apply(sum, next, true));
            }
            Self::Sum(float, _) | Self::Extremum { float, .. } => float,
        };
        let format = float.format;
        let part = |shift: u32| {
            let parts = values
                .iter()
                .map(|value| value >> shift & u64::MAX >> (64 - format.bits()));
            self.of_parts(format, parts) << shift
        };
        (0..float.count).map(|at| part(at * format.bits())).sum()
    }

    fn of_parts(self, format: Format, parts: impl Iterator<Item = u64>) -> u64 {
        let convert =
            |bits, from: Format, to| from.convert(bits, to, Rounding::NearestEven, Overflow::Ieee);
        let combined = match self {
            Self::Sum(_, sums) => {
                let sum = parts
                    .map(|bits| convert(bits, format, sums))
                    .reduce(|a, b| nearest_sum(sums, a, b));
                sum.map(|sum| convert(sum, sums, format))
            }
            // A NaN loses to any number.
            _ => parts.reduce(|a, b| {
                let [x, y] = [a, b].map(|bits| f64::from_bits(convert(bits, format, Format::F64)));
                let is_max = matches!(self, Self::Extremum { max: true, .. });
                if x.is_nan() || !y.is_nan() && y.total_cmp(&x).is_gt() == is_max {
                    b
                } else {
                    a
                }
            }),
        };
        combined.expect("a multicast object has a member")
    }
}
