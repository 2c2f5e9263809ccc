//! `add`, `sub`, `mul` and `fma` whose operands differ in format.

use ptx_float::{Format, Overflow, Rounding, Value};

use super::float::{Output, flush_if};
use super::modifiers::{Decoded, Modifiers};
use super::op::Op;
use super::types::{Float, Type};

/// An operand's elements. Those of `.e2m1p4x4` are spaced as bytes are.
#[derive(Clone, Copy)]
struct Elements {
    format: Format,
    spaced_as: Float,
}

impl Elements {
    fn parse(word: &str) -> Option<Self> {
        let is_padded = word == "e2m1p4x4";
        let Type::Float(spaced_as) = Type::parse(if is_padded { "e4m3x4" } else { word })? else {
            return None;
        };
        let format = if is_padded {
            Format::E2M1
        } else {
            spaced_as.format
        };
        Some(Elements { format, spaced_as })
    }

    fn value(self, packed: u64, index: u32, output: Output) -> Value {
        let bits = self.spaced_as.element(packed, index);
        let value = self.format.decode(flush_if(output.ftz, self.format, bits));
        match (self.format, output.format) {
            // One 16-bit format is first rounded to the other.
            (Format::F16, to @ Format::Bf16) | (Format::Bf16, to @ Format::F16) => {
                to.decode(Output::nearest(to).encode(value))
            }
            _ => value,
        }
    }
}

/// The instruction that rounds what `exact` gives, if the mnemonic names more than one type.
pub(super) fn decode<const N: usize>(
    m: &mut Modifiers,
    exact: fn([Value; N], Rounding) -> Value,
) -> Decoded<Option<Op>> {
    if m.mnemonic.split('.').filter_map(Elements::parse).count() < 2 {
        return Ok(None);
    }
    let types = Vec::from_iter(std::iter::from_fn(|| m.take(Elements::parse)));
    let (to, named) = (types[0].spaced_as, &types[1..]);
    if named.len() > N || named.iter().any(|it| it.spaced_as.count != to.count) {
        return Err(m.wrong_type());
    }
    // A last source with no type has the destination's, and any other has that of the first.
    let unnamed = |index| if index + 1 == N { types[0] } else { named[0] };
    let sources: [Elements; N] =
        std::array::from_fn(|index| named.get(index).copied().unwrap_or_else(|| unnamed(index)));
    let mut output = Output::decode(m, to.format);
    if m.flag("satfinite") {
        output.overflow = Overflow::Saturate;
    }
    let kinds = sources.map(|it| it.spaced_as.kind());
    Ok(Some(Op::new(kinds, to.kind(), move |operands| {
        to.pack(|index| {
            let values = std::array::from_fn(|at| sources[at].value(operands[at], index, output));
            output.encode(exact(values, output.rounding))
        })
    })))
}
