//! Shared memory and a barrier: the kernel that `docs/guide/tutorial.md` ends with.

use ptx_device::{grid, thread};
use ptx_sys::{kernel, shared};

/// Reverses each run of 64 values.
///
/// # Safety
/// `values` has an element for each thread.
#[kernel(threads = 64)]
pub unsafe fn reverse(values: *mut u32) {
    let run = shared!([u32; 64]);
    let own = thread::index().x as usize;
    unsafe {
        let value = values.add(grid::thread_rank());
        run.element(own).write(*value);
        ptx_device::block::sync();
        *value = run.element(63 - own).read();
    }
}
