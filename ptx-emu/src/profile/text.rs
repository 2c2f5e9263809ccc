//! A profile in words.

use super::counts::{Counts, Memory};
use super::report::{KernelProfile, LineProfile, Profile};
use crate::snippet::SourceFiles;
use std::fmt::{self, Display, Formatter};

/// How many lines of each kernel are shown.
const SHOWN: usize = 5;
/// A line is divergent below so many lanes in its average instruction.
const FEW_LANES: f64 = 16.0;

/// Something that makes a line slow.
pub(super) struct Cause {
    /// Roughly, the extra passes through some unit. It only serves to put lines in order.
    pub weight: u64,
    pub text: String,
}

impl LineProfile {
    pub(super) fn place(&self) -> String {
        match &self.file {
            Some(file) => format!("{file}:{}", self.line),
            None => format!("PTX line {}", self.line),
        }
    }

    /// The distance between lanes in the worst request, as words to add to its cause.
    fn stride_note(&self, memory: Memory) -> String {
        let worst = self
            .worst_access
            .iter()
            .filter(|worst| worst.memory == memory);
        let offsets = Vec::from_iter(worst.flat_map(|worst| worst.offsets).flatten());
        let strides = Vec::from_iter(offsets.windows(2).map(|pair| pair[1].abs_diff(pair[0])));
        match (strides.first(), &self.worst_access) {
            (Some(&first), Some(worst)) if strides.iter().all(|&stride| stride == first) => {
                match first == u64::from(worst.size) {
                    true => "; the lanes are neighbours, but start within a sector".into(),
                    false => format!("; neighbouring lanes are {first} bytes apart"),
                }
            }
            _ => String::new(),
        }
    }

    /// The worst first.
    pub(super) fn causes(&self) -> Vec<Cause> {
        let (counts, mut causes) = (&self.counts, Vec::new());
        let mut cause =
            |weight, text| causes.extend((weight > 0).then_some(Cause { weight, text }));
        let ideal = counts.shared_wavefronts - counts.bank_conflicts;
        let worst = self
            .worst_access
            .as_ref()
            .filter(|worst| worst.memory == Memory::Shared);
        let ways = worst.map_or(String::new(), |worst| {
            format!(
                "{}-way ",
                (worst.excess + worst.ideal).div_ceil(worst.ideal)
            )
        });
        cause(
            counts.bank_conflicts,
            format!(
                "{ways}bank conflicts: {} shared wavefronts where {ideal} would do{}",
                counts.shared_wavefronts,
                self.stride_note(Memory::Shared)
            ),
        );
        cause(
            counts.wasted_sectors(),
            format!(
                "uncoalesced access: {} global sectors where {} would do{}",
                counts.global_sectors,
                counts.ideal_global_sectors,
                self.stride_note(Memory::Global)
            ),
        );
        cause(
            counts.contended_atomics,
            format!(
                "contended atomics: {} of {} wait for another lane at the same address",
                counts.contended_atomics, counts.atomics
            ),
        );
        cause(
            counts.local_bytes.div_ceil(128),
            format!(
                "local memory: {} bytes go through the stack",
                counts.local_bytes
            ),
        );
        let idle = counts
            .warp_instructions
            .saturating_sub(counts.active_lanes.div_ceil(32));
        cause(
            idle * u64::from(counts.mean_lanes() < FEW_LANES) / 4,
            format!(
                "idle lanes: {:.1} of 32 are active in {} warp instructions",
                counts.mean_lanes(),
                counts.warp_instructions
            ),
        );
        causes.sort_by_key(|cause| std::cmp::Reverse(cause.weight));
        causes
    }
}

impl KernelProfile {
    /// The few lines with the most to gain, the worst first, each with its causes.
    pub(super) fn worst_lines(&self) -> Vec<(&LineProfile, Vec<Cause>)> {
        let mut lines = Vec::from_iter(self.lines.iter().map(|line| (line, line.causes())));
        lines.retain(|(_, causes)| !causes.is_empty());
        lines.sort_by_key(|(_, causes)| {
            std::cmp::Reverse(causes.iter().map(|cause| cause.weight).sum::<u64>())
        });
        lines.truncate(SHOWN);
        lines
    }

    pub(super) fn summary(&self) -> String {
        let plural = if self.launches == 1 { "" } else { "es" };
        let launches = format!("{} launch{plural}", self.launches);
        match (self.registers, self.occupancy) {
            (Some(registers), Some(share)) => format!(
                "{launches}, {registers} registers a thread, occupancy {:.0}%",
                100.0 * share
            ),
            _ => launches,
        }
    }
}

impl Display for Counts {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} warp instructions, with {:.1} active lanes on average",
            self.warp_instructions,
            self.mean_lanes()
        )?;
        writeln!(
            f,
            "global: {} sectors in {} requests; ideally {}",
            self.global_sectors, self.global_requests, self.ideal_global_sectors
        )?;
        writeln!(
            f,
            "shared: {} wavefronts in {} requests; {} bank conflicts",
            self.shared_wavefronts, self.shared_requests, self.bank_conflicts
        )?;
        write!(
            f,
            "{} bytes of local traffic, {} atomics ({} contended), {} arrivals at barriers",
            self.local_bytes, self.atomics, self.contended_atomics, self.barriers
        )
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut files = SourceFiles::default();
        for kernel in &self.kernels {
            writeln!(f, "kernel `{}`: {}", kernel.name, kernel.summary())?;
            kernel
                .totals
                .to_string()
                .lines()
                .try_for_each(|line| writeln!(f, "  {line}"))?;
            for (line, causes) in kernel.worst_lines() {
                writeln!(f, "\n  {}", line.place())?;
                if let Some(text) = line
                    .file
                    .as_ref()
                    .and_then(|file| files.line(file, line.line))
                {
                    writeln!(f, "    | {}", text.trim().replace(char::is_control, " "))?;
                }
                causes
                    .iter()
                    .try_for_each(|cause| writeln!(f, "    {}", cause.text))?;
            }
        }
        Ok(())
    }
}
