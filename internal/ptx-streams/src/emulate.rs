//! Runs work on the emulator, and gives its footprint.

use std::ops::Range;
use std::slice;

use ptx_emu::Emulator;

use crate::races::Footprint;
use crate::transfer::{Transfer, append_raw, length};

/// The most bytes that a copy holds on the host at once.
const CHUNK: usize = 1 << 20;

impl Footprint {
    /// Of a launch that reads, writes and atomically updates these bytes.
    pub fn of_kernel(symbol: &str, ranges: [Vec<Range<u64>>; 3]) -> Self {
        let name = ptx_abi::symbol::source_name(symbol);
        Footprint::new(format!("the kernel `{name}`"), ranges)
    }

    /// Of the launch that the emulator has just recorded.
    pub fn of_last_launch(emulator: &Emulator, symbol: &str) -> Self {
        let touched = emulator.footprint();
        Footprint::of_kernel(
            symbol,
            [&touched.reads, &touched.writes, &touched.atomics].map(Vec::clone),
        )
    }
}

impl Transfer {
    /// # Safety
    ///
    /// The host's end of it can be read or written.
    pub unsafe fn emulate(&self, emulator: &mut Emulator) -> Result<Footprint, ptx_emu::Error> {
        let mut staged = Vec::new();
        let (name, reads, writes) = match self {
            Transfer::Copy { from, to } => {
                for (offset, size) in chunks(to, CHUNK) {
                    staged.resize(size, 0);
                    emulator.read(from + offset as u64, &mut staged)?;
                    emulator.write(to.start + offset as u64, &staged)?;
                }
                ("a copy", Some(*from..from + length(to) as u64), Some(to))
            }
            Transfer::Fill { pattern, to } => {
                staged = pattern.repeat(CHUNK.min(length(to)).div_ceil(pattern.len()));
                for (offset, size) in chunks(to, staged.len()) {
                    emulator.write(to.start + offset as u64, &staged[..size])?;
                }
                ("a fill", None, Some(to))
            }
            Transfer::Upload { from, to } => {
                for (offset, size) in chunks(to, CHUNK) {
                    staged.clear();
                    // SAFETY: the caller's contract.
                    unsafe { append_raw(&mut staged, from.0.add(offset), size) };
                    emulator.write(to.start + offset as u64, &staged)?;
                }
                ("a copy from the host", None, Some(to))
            }
            Transfer::Download { from, to } => {
                // SAFETY: the caller's contract, and the bytes are initialised before they are lent.
                let to = unsafe {
                    to.0.write_bytes(0, length(from));
                    slice::from_raw_parts_mut(to.0, length(from))
                };
                emulator.read(from.start, to)?;
                ("a copy to the host", Some(from.clone()), None)
            }
        };
        let (reads, writes) = (Vec::from_iter(reads), Vec::from_iter(writes.cloned()));
        Ok(Footprint::new(name.into(), [reads, writes, Vec::new()]))
    }
}

/// The offset and size of each piece of `range`.
fn chunks(range: &Range<u64>, most: usize) -> impl Iterator<Item = (usize, usize)> {
    let total = length(range);
    (0..total)
        .step_by(most)
        .map(move |offset| (offset, most.min(total - offset)))
}
