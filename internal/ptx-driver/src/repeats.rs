//! Recalls a launch that repeats, as in a loop that times a kernel.
//!
//! The emulator is deterministic. So the same launch, on the same bytes wherever it reads, touches
//! the same memory and leaves the same bytes there, and passes the same checks.

use std::collections::VecDeque;
use std::ops::Range;

use ptx_emu::{Emulator, Footprint};

use crate::kernel::Prepared;

const MOST_LAUNCHES: usize = 64;
const MOST_BYTES: usize = 512 << 20;
/// A launch of fewer warp instructions is as quickly run as recalled.
const LEAST_STEPS: u64 = 10_000;
const CHUNK_BYTES: usize = 64 << 10;

/// The bytes of some ranges, one after another.
struct Contents {
    ranges: Vec<Range<u64>>,
    bytes: Vec<u8>,
}

fn length(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}

impl Contents {
    fn read(emulator: &Emulator, lists: [&[Range<u64>]; 2]) -> Option<Self> {
        let ranges = lists.concat();
        let total = ranges.iter().map(length).sum();
        let mut bytes = (total <= MOST_BYTES).then(|| vec![0; total])?;
        let mut rest = &mut bytes[..];
        for range in &ranges {
            emulator
                .read(range.start, rest.split_off_mut(..length(range))?)
                .ok()?;
        }
        Some(Contents { ranges, bytes })
    }

    fn parts(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let mut rest = &self.bytes[..];
        (self.ranges.iter()).filter_map(move |it| Some((it.start, rest.split_off(..length(it))?)))
    }

    fn is_current(&self, emulator: &Emulator) -> bool {
        let mut buffer = vec![0; CHUNK_BYTES];
        self.parts().all(|(start, bytes)| {
            let mut chunks = (start..)
                .step_by(CHUNK_BYTES)
                .zip(bytes.chunks(CHUNK_BYTES));
            chunks.all(|(at, then)| {
                let now = &mut buffer[..then.len()];
                emulator.read(at, now).is_ok() && now == then
            })
        })
    }

    fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ranges[..])
    }
}

struct Known {
    launch: Prepared,
    footprint: Footprint,
    /// What it read before it ran, and what it left. Absent until both have been seen.
    effect: Option<[Contents; 2]>,
}

impl Known {
    fn size(&self) -> usize {
        let Footprint {
            reads,
            writes,
            atomics,
            ..
        } = &self.footprint;
        let lists = [reads, writes, atomics].map(|list| size_of_val(&list[..]));
        (self.effect.iter().flatten().map(Contents::size))
            .chain(lists)
            .sum()
    }
}

/// What a launch is about to read, if it touches what it did last time.
pub struct Expected(Option<(Footprint, Contents)>);

/// The least recently used comes first.
#[derive(Default)]
pub struct Repeats(VecDeque<Known>);

impl Repeats {
    /// For any change that footprints do not show: to constants, or to which memory and objects exist.
    pub fn forget(&mut self) {
        self.0.clear();
    }

    /// Does what the launch did before and gives its footprint, if nothing that it read has changed.
    pub fn recall(
        &mut self,
        emulator: &mut Emulator,
        launch: &Prepared,
    ) -> Result<Footprint, Expected> {
        let at = self
            .0
            .iter()
            .position(|known| known.launch.is_same_as(launch));
        let known = at.and_then(|at| self.0.remove(at)).ok_or(Expected(None))?;
        let footprint = known.footprint.clone();
        if let Some([read, left]) = &known.effect
            && !emulator.holds_undefined_bits()
            && read.is_current(emulator)
            && left
                .parts()
                .all(|(at, bytes)| emulator.write(at, bytes).is_ok())
        {
            self.0.push_back(known);
            return Ok(footprint);
        }
        drop(known);
        let read = Contents::read(emulator, [&footprint.reads, &footprint.atomics]);
        Err(Expected(read.map(|read| (footprint, read))))
    }

    /// Notes a launch that has just run so many steps, with no fault and no output.
    pub fn note(&mut self, emulator: &Emulator, launch: &Prepared, steps: u64, expected: Expected) {
        if steps < LEAST_STEPS || emulator.holds_undefined_bits() {
            return;
        }
        let footprint = emulator.footprint().clone();
        let Footprint {
            reads,
            writes,
            atomics,
            ..
        } = &footprint;
        let read = match expected.0 {
            Some((then, read)) if then == footprint => Some(read),
            _ if atomics.is_empty() && ptx_streams::races::overlap(reads, writes).is_none() => {
                Contents::read(emulator, [reads, atomics])
            }
            _ => None,
        };
        let effect =
            read.and_then(|read| Some([read, Contents::read(emulator, [writes, atomics])?]));
        let launch = launch.clone();
        self.0.push_back(Known {
            launch,
            footprint,
            effect,
        });
        while self.0.len() > MOST_LAUNCHES
            || self.0.iter().map(Known::size).sum::<usize>() > MOST_BYTES
        {
            self.0.pop_front();
        }
    }
}
