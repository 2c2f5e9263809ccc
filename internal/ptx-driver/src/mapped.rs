//! Memory that the host and kernels reach at one address.
//!
//! The emulator chooses its addresses, far from a process's own, and never uses one twice. So a page
//! can be mapped there, but only its first two thousand lie below the limit of a process's
//! addresses. The last few hundred of those are set aside for this use, and are used again and again.

use ptx_emu::Emulator;

use crate::error::{Code, Result};

/// Where the addresses that are set aside lie. Linux puts a program below, and its libraries above.
const RESERVE: std::ops::Range<u64> = 0x5800_0000_0000..0x7000_0000_0000;

#[derive(Default)]
pub struct Addresses {
    /// Allocations of no bytes that wait to be mapped.
    spare: Vec<u64>,
}

impl Addresses {
    /// Allocates device memory. It sets the reserve aside when it gets there.
    pub fn allocate(&mut self, emulator: &mut Emulator, bytes: usize) -> Result<u64> {
        let out_of_memory = |cause| Code::OutOfMemory.because(cause);
        let address = emulator.allocate(bytes).map_err(out_of_memory)?;
        let mut last = address;
        while RESERVE.contains(&last) {
            last = emulator.allocate(0).map_err(out_of_memory)?;
            self.spare.push(last);
        }
        Ok(address)
    }

    /// Gives `bytes` of zeros.
    pub fn allocate_mapped(&mut self, emulator: &mut Emulator, bytes: usize) -> Result<u64> {
        let address = match self.spare.pop() {
            Some(address) => address,
            None => self.allocate(emulator, 0)?,
        };
        map(emulator, address, bytes).map(|()| address)
    }

    /// # Safety
    ///
    /// `allocate_mapped` gave the address for that many bytes.
    pub unsafe fn free_mapped(
        &mut self,
        emulator: &mut Emulator,
        address: u64,
        bytes: usize,
    ) -> Result {
        // SAFETY: the contract, and the emulator lets go of the memory first.
        unsafe {
            emulator.map(address, address as *mut u8, 0)?;
            libc::munmap(address as *mut _, bytes);
        }
        match address >= RESERVE.start {
            true => self.spare.insert(0, address),
            false => emulator.free(address)?,
        }
        Ok(())
    }
}

/// Makes the emulator's allocation at `address` that many zeros, which the host can reach too.
pub fn map(emulator: &mut Emulator, address: u64, bytes: usize) -> Result {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: it replaces no mapping.
    let memory = unsafe { libc::mmap(address as *mut _, bytes, access, flags, -1, 0) };
    if memory as u64 != address {
        let message = "no more pinned or managed memory can be mapped; a few hundred allocations can be live at once";
        return Err(Code::OutOfMemory.because(message));
    }
    // SAFETY: it stays mapped for as long as the emulator has it.
    Ok(unsafe { emulator.map(address, memory.cast(), bytes)? })
}
