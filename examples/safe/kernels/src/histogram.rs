//! Atomics in shared and global memory.

use ptx_device::atomic::Ordering::Relaxed;
use ptx_device::prelude::*;

/// Adds to `counts` how often each byte occurs. Any grid will do.
#[kernel(threads = 256)]
pub fn histogram(bytes: &[u8], counts: Atomics<'_, u32>) {
    let bins = shared_array![u32; 256];
    bins.fill(0);
    block::sync();
    grid::share_wide(bytes).for_each(|byte| _ = bins.atomic(byte).fetch_add(1, Relaxed));
    block::sync();
    for bin in block::share(0..256) {
        counts.at(bin).fetch_add(bins.at(bin), Relaxed);
    }
}
