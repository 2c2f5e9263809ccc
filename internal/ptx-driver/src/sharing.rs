//! Memory that another process can map: a file in memory, and a ticket that says where to find it.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::fs::MetadataExt;

use crate::error::{Code, Error, Result};

fn refused(cause: io::Error) -> Error {
    Code::OutOfMemory.because(format!("the system refuses to map memory: {cause}"))
}

/// So many zeros.
pub fn new_file(bytes: usize) -> Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"ptx-emu".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(refused(io::Error::last_os_error()));
    }
    // SAFETY: nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(bytes as u64).map_err(refused)?;
    Ok(file)
}

/// Opens anew what a process has open.
pub fn reopen(process: u32, descriptor: RawFd) -> Result<File> {
    let path = format!("/proc/{process}/fd/{descriptor}");
    let is_ours =
        std::fs::read_link(&path).is_ok_and(|to| to.starts_with("/memfd:ptx-emu (deleted)"));
    let file = is_ours.then(|| File::options().read(true).write(true).open(path).ok());
    let message = "that is no handle of memory that a running process of the emulator has exported";
    file.flatten()
        .ok_or_else(|| Code::InvalidValue.because(message))
}

/// What tells a file from every other.
pub fn identity(file: &File) -> Result<u64> {
    Ok(file.metadata().map_err(refused)?.ino())
}

/// The 64 bytes of an IPC handle.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Ticket {
    version: u64,
    pub process: u32,
    descriptor: RawFd,
    identity: u64,
    pub bytes: usize,
    /// The identity of the pool that the memory is from, or 0.
    pub pool: u64,
    unused: [u64; 3],
}

impl Ticket {
    const VERSION: u64 = u64::from_le_bytes(*b"ptx-emu1");

    /// For an event, which has no file.
    pub fn blank() -> Self {
        Ticket {
            version: Self::VERSION,
            process: std::process::id(),
            descriptor: -1,
            identity: 0,
            bytes: 0,
            pool: 0,
            unused: [0; 3],
        }
    }

    pub fn new(file: &File, bytes: usize, pool: u64) -> Result<Self> {
        Ok(Ticket {
            descriptor: file.as_raw_fd(),
            identity: identity(file)?,
            bytes,
            pool,
            ..Self::blank()
        })
    }

    /// Fails unless another process made it.
    pub fn check(self) -> Result {
        Code::InvalidValue.unless(self.version == Self::VERSION)?;
        Code::InvalidContext.unless(self.process != std::process::id())
    }

    pub fn open(self) -> Result<File> {
        Code::InvalidValue.unless(self.version == Self::VERSION)?;
        let file = reopen(self.process, self.descriptor)?;
        Code::InvalidValue.unless(identity(&file)? == self.identity)?;
        Ok(file)
    }
}

/// Addresses of the host, which hold zeros until a file is placed there.
pub struct Region {
    start: usize,
    bytes: usize,
}

const ZEROS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// # Safety
///
/// With `MAP_FIXED`, the caller owns those addresses.
unsafe fn map(at: usize, bytes: usize, flags: i32, descriptor: RawFd) -> Result<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the contract.
    match unsafe { libc::mmap(at as *mut _, bytes, access, flags, descriptor, 0) } {
        libc::MAP_FAILED => Err(refused(io::Error::last_os_error())),
        start => Ok(start as usize),
    }
}

impl Region {
    pub fn new(bytes: usize) -> Result<Self> {
        // SAFETY: it replaces nothing.
        let start = unsafe { map(0, bytes, ZEROS, -1)? };
        Ok(Region { start, bytes })
    }

    pub fn start(&self) -> *mut u8 {
        self.start as *mut u8
    }

    /// Puts the start of a file at `offset`, or zeros.
    pub fn place(&self, offset: usize, bytes: usize, file: Option<&File>) -> Result {
        assert!(offset + bytes <= self.bytes);
        let (flags, descriptor) = file.map_or((ZEROS, -1), |it| (libc::MAP_SHARED, it.as_raw_fd()));
        // SAFETY: those addresses are this region's.
        unsafe {
            map(
                self.start + offset,
                bytes,
                flags | libc::MAP_FIXED,
                descriptor,
            )
            .map(drop)
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the addresses are this region's.
        unsafe { libc::munmap(self.start().cast(), self.bytes) };
    }
}
