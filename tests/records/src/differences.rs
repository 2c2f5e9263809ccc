//! Samples of an output on which the emulator and a GPU differed.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

/// What a record keeps of an output that the emulator did not reproduce.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Differences {
    /// The largest distance in the whole output, in units in the last place.
    pub worst: u64,
    /// The offsets of some elements, the worst first, with the GPU's bits.
    pub samples: Vec<(usize, u64)>,
}

impl fmt::Display for Differences {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.worst)?;
        self.samples
            .iter()
            .try_for_each(|(offset, bits)| write!(f, " {offset}:{bits:x}"))
    }
}

impl FromStr for Differences {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (worst, samples) = text
            .split_once(' ')
            .context("expected a distance and samples")?;
        let sample = |text: &str| {
            let (offset, bits) = text
                .split_once(':')
                .context("expected a sample, as `OFFSET:BITS`")?;
            Ok((offset.parse()?, u64::from_str_radix(bits, 16)?))
        };
        Ok(Differences {
            worst: worst.parse()?,
            samples: samples.split(' ').map(sample).collect::<Result<_>>()?,
        })
    }
}
