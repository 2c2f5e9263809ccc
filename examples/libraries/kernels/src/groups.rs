//! `cooperative_groups.h`.

use ptx_sys::kernel;

use crate::{THREADS, cg, index};

/// Each tile of 16 threads finds its largest word. After the whole grid has met, each thread adds that of
/// the other block's tile to its own.
#[kernel(max_threads = THREADS)]
pub unsafe fn groups(input: *const u32, output: *mut u32) {
    unsafe {
        let (block, at) = (cg::this_thread_block(), index());
        let tile = cg::partition(&block);
        let largest = cg::reduce(&tile, *input.add(at as usize), |a, b| a.max(b));
        if cg::Tile::thread_rank() == 0 {
            *output.add((at / 16) as usize) = largest;
        }
        cg::this_grid().sync();
        let other = *output.add(((at ^ THREADS) / 16) as usize);
        cg::thread_block::sync();
        *output.add(THREADS as usize + at as usize) =
            largest.wrapping_add(other) ^ cg::thread_block::thread_rank();
    }
}
