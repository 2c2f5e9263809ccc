//! What a stream can be asked to do, in the terms that a GPU and the emulator share.

use std::ops::Range;

use crate::launch::Launch;

/// The bytes of a launch's PTX parameters.
#[derive(Clone, Default)]
pub struct Parameters {
    pub bytes: Vec<u8>,
    /// Where each lies in `bytes`.
    pub ranges: Vec<Range<usize>>,
    /// Each buffer with its parameter's name, for the emulator's reports.
    pub names: Vec<(Access, &'static str)>,
}

impl Parameters {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.ranges.iter().map(|range| &self.bytes[range.clone()])
    }
}

/// A launch of one kernel of some module.
#[derive(Clone, Copy)]
pub struct KernelLaunch<'a> {
    pub kernel: &'a str,
    pub launch: Launch,
    pub parameters: &'a Parameters,
}

/// Work that is not a kernel. Each has a range of device memory that it writes or reads.
#[derive(Clone)]
pub enum Transfer {
    Copy { from: u64, to: Range<u64> },
    Fill { pattern: Vec<u8>, to: Range<u64> },
    Upload { from: HostAddress, to: Range<u64> },
    Download { from: Range<u64>, to: HostAddress },
}

/// The address of host memory that a copy reads or writes.
#[derive(Clone, Copy)]
pub struct HostAddress(pub *mut u8);

// SAFETY: following it takes `unsafe` of its own.
unsafe impl Send for HostAddress {}
// SAFETY: as above.
unsafe impl Sync for HostAddress {}

/// Bytes of one allocation that some work may read, or write.
#[derive(Clone)]
pub struct Access {
    /// The allocation's number in its context.
    pub slot: usize,
    pub range: Range<u64>,
    pub writes: bool,
}

impl Access {
    /// An access to all of a slot, whatever it holds.
    #[inline]
    pub fn whole(slot: usize, writes: bool) -> Self {
        let range = 0..u64::MAX;
        Access {
            slot,
            range,
            writes,
        }
    }

    /// Whether the range is of device addresses.
    #[cfg(feature = "emulator")]
    pub fn is_device_memory(&self) -> bool {
        self.range != (0..u64::MAX)
    }
}

/// The number of bytes in a range of addresses.
pub fn length(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}

impl Transfer {
    /// Whether it moves no byte.
    pub fn is_empty(&self) -> bool {
        let (Transfer::Copy { to: range, .. }
        | Transfer::Fill { to: range, .. }
        | Transfer::Upload { to: range, .. }
        | Transfer::Download { from: range, .. }) = self;
        range.is_empty()
    }
}
