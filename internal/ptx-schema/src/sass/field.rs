//! A named run of bits in an instruction word.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// A field of a 128-bit instruction word.
///
/// As text it is `operand3:40..52+54`, with `*4` after it for a scale and then ` signed`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// `pred`, `operand0`, a modifier such as `W`, or a scheduling field such as `stall`.
    pub name: String,
    /// The bits that it takes. The lowest holds the value's least significant one.
    pub mask: u128,
    /// What one unit stands for: 4 for a byte offset that is stored in words.
    pub scale: u8,
    /// Whether it is in two's complement.
    pub signed: bool,
}

impl Field {
    /// The most bits that a field can have.
    pub const MAX_WIDTH: u32 = 48;

    /// The least and the greatest value.
    pub fn range(&self) -> RangeInclusive<i64> {
        let (count, scale) = (1i64 << self.mask.count_ones(), i64::from(self.scale));
        let least = if self.signed { -count / 2 } else { 0 };
        least * scale..=(least + count - 1) * scale
    }

    /// `value` in the field's bits, if it fits.
    pub(super) fn place(&self, value: i64) -> Option<u128> {
        let scale = i64::from(self.scale);
        let bit = |(index, at): (usize, u32)| ((value / scale) as u128 >> index & 1) << at;
        let fits = self.range().contains(&value) && value % scale == 0;
        fits.then(|| self.positions().enumerate().map(bit).sum())
    }

    pub(super) fn extract(&self, word: u128) -> i64 {
        let bit = |(index, at): (usize, u32)| ((word >> at & 1) as i64) << index;
        let units: i64 = self.positions().enumerate().map(bit).sum();
        let unused = 64 - self.mask.count_ones();
        let units = if self.signed {
            units << unused >> unused
        } else {
            units
        };
        units * i64::from(self.scale)
    }

    fn positions(&self) -> impl Iterator<Item = u32> {
        (0..128).filter(|at| self.mask >> at & 1 == 1)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let positions: Vec<_> = self.positions().collect();
        let runs = positions
            .chunk_by(|low, high| low + 1 == *high)
            .map(|run| match run {
                [first, .., last] => format!("{first}..{last}"),
                _ => run[0].to_string(),
            });
        write!(f, "{}:{}", self.name, runs.collect::<Vec<_>>().join("+"))?;
        if self.scale != 1 {
            write!(f, "*{}", self.scale)?;
        }
        f.write_str(if self.signed { " signed" } else { "" })
    }
}

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (name, rest) = text.trim().split_once(':')?;
            let unsigned = rest.trim_end_matches(" signed");
            let (runs, scale) = unsigned.split_once('*').unwrap_or((unsigned, "1"));
            let mut mask = 0u128;
            for run in runs.split('+') {
                let (first, last) = run.split_once("..").unwrap_or((run, run));
                for at in first.parse::<u8>().ok()?..=last.parse().ok()? {
                    mask |= 1u128.checked_shl(at.into())?;
                }
            }
            let scale = scale.parse().ok().filter(|&scale| scale > 0)?;
            let field = Field {
                name: name.to_owned(),
                mask,
                scale,
                signed: unsigned != rest,
            };
            (1..=Field::MAX_WIDTH)
                .contains(&mask.count_ones())
                .then_some(field)
        };
        parse().ok_or_else(|| {
            format!(
                "expected a field such as `pred:12..15`, found `{}`",
                text.trim()
            )
        })
    }
}
