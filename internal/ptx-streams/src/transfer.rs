//! Copies and fills, in the terms that a GPU and the emulator share.

use std::arch::asm;
use std::ops::Range;
use std::ptr;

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

/// Appends bytes of the host's.
///
/// # Safety
///
/// `size` bytes at `from` can be read. They need not be initialised.
#[inline]
pub unsafe fn append_raw(bytes: &mut Vec<u8>, from: *const u8, size: usize) {
    bytes.reserve(size);
    // SAFETY: there is room. The compiler must assume that the `asm!` initialises the padding.
    unsafe {
        let to = bytes.as_mut_ptr().add(bytes.len());
        ptr::copy_nonoverlapping(from, to, size);
        asm!("/* {} */", in(reg) to, options(nostack, preserves_flags));
        bytes.set_len(bytes.len() + size);
    }
}
