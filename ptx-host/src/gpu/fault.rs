//! Waits for a GPU, which is when its kernels' output and faults show.

use std::ffi::c_void;
use std::ptr;

use cudarc::driver::DriverError;

use crate::error::Result;

/// Finishes any wait for work in a GPU, whose outcome is given.
pub fn after_wait(outcome: Result<(), DriverError>) -> Result<()> {
    unsafe extern "C" {
        fn fflush(file: *mut c_void) -> i32;
    }
    // The driver leaves what kernels printed in C's buffer.
    // SAFETY: null means every open file.
    unsafe { fflush(ptr::null_mut()) };
    Ok(outcome?)
}
