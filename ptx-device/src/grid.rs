//! The whole launch.

use core::hint;

use ptx_sys::__runtime::usually;
use ptx_sys::{DeviceCopy, Global, ptx};

use crate::atomic::{Atomic, Gpu, Ordering};
use crate::dim::{Dim3, special};
use crate::share::{Share, Wide};
use crate::{block, thread};

/// Its extent in blocks.
#[doc(alias = "gridDim")]
#[inline(always)]
pub fn size() -> Dim3 {
    special!("%nctaid")
}

/// The calling thread's number in the launch, of any shape.
///
/// Numbers below 2⁵³ are exact. A larger one is only known to be at least that.
#[inline(always)]
pub fn thread_rank() -> usize {
    let (at, size) = (block::index(), size());
    if usually(is_short_row()) {
        return short(at.x * block::size().x + thread::index().x);
    }
    let block = u64::from(at.z * size.y + at.y) * u64::from(size.x) + u64::from(at.x);
    threads_in(block, block::threads()) + thread::rank() as usize
}

/// How many threads the launch has, as exact as [`thread_rank`].
#[inline(always)]
pub fn threads() -> usize {
    let size = size();
    if usually(is_short_row()) {
        return short(size.x * block::size().x);
    }
    let blocks = u64::from(size.z * size.y) * u64::from(size.x);
    threads_in(blocks, block::threads())
}

/// Whether the launch has a thread for each of so many elements. It may say no all the same.
#[inline(always)]
pub(crate) fn covers(elements: usize) -> bool {
    usually(is_short_row() & (elements <= size().x.wrapping_mul(block::size().x) as usize))
}

/// Whether the launch has one dimension, and fewer than 2³¹ threads.
#[inline(always)]
fn is_short_row() -> bool {
    let (grid, block) = (size(), block::size());
    (grid.y | grid.z | block.y | block.z == 1) & (grid.x < 1 << 21)
}

/// A number of threads in such a launch.
#[inline(always)]
fn short(threads: u32) -> usize {
    // SAFETY: a block has at most 2¹⁰ threads.
    unsafe { hint::assert_unchecked(threads < 1 << 31) };
    threads as usize
}

/// The calling thread's [share](Share) of some work that the whole launch does together.
#[inline(always)]
#[track_caller]
pub fn share<W: Share>(work: W) -> W::Own {
    work.share(thread_rank(), threads())
}

/// The calling thread's share of a slice, which the launch loads 16 bytes at a time.
#[inline(always)]
pub fn share_wide<T: DeviceCopy>(slice: &[T]) -> Wide<'_, T> {
    Wide::new(slice, thread_rank(), threads())
}

/// Waits for every thread of the launch, and orders their memory accesses. It panics unless the
/// launch is `Launch::cooperative`, and hangs if the first thread of some block never calls it.
#[doc(alias = "this_grid")]
#[inline(always)]
#[track_caller]
pub fn sync() {
    const PHASE: u32 = 1 << 31;
    let workspace = u64::from(ptx!("%envreg1")) << 32 | u64::from(ptx!("%envreg2"));
    assert!(workspace != 0, "`grid::sync` needs a cooperative launch");
    block::sync();
    if thread::rank() == 0 {
        // SAFETY: for a cooperative launch the driver keeps a counter in the second word there.
        let counter = unsafe { Atomic::<_, Gpu>::new(Global::<u32>::from_addr(workspace).add(1)) };
        // The blocks add up to `PHASE`, so the last to arrive flips the top bit and clears the
        // rest. Cooperative groups count alike, so that C++ in the same kernel can use the counter.
        let others = size().x * size().y * size().z - 1;
        let step = if thread_rank() == 0 {
            PHASE - others
        } else {
            1
        };
        let phase = counter.fetch_add(step, Ordering::Release) & PHASE;
        while counter.load(Ordering::Acquire) & PHASE == phase {}
    }
    block::sync();
}

/// Waits until the kernel ahead in the stream has ended and its writes can be seen, from `sm_90` on.
/// Only a launch with `Launch::early` can have started before that.
#[doc(alias = "cudaGridDependencySynchronize")]
#[inline(always)]
pub fn wait_for_previous() {
    // SAFETY: it only waits.
    unsafe { ptx!("griddepcontrol.wait") }
}

/// Lets the next kernel in the stream start, if it is launched with `Launch::early`, once a thread
/// of each block has called this. It needs `sm_90`, and publishes no write.
#[doc(alias = "cudaTriggerProgrammaticLaunchCompletion")]
#[inline(always)]
pub fn admit_next() {
    // SAFETY: it touches no memory.
    unsafe { ptx!("griddepcontrol.launch_dependents") }
}

/// A launch may have 2⁷³ threads. A count that wrapped would give two of them the same element,
/// so it stops beyond the length of any buffer, at the cost of one instruction.
#[inline(always)]
fn threads_in(blocks: u64, threads: u32) -> usize {
    let high = ((blocks >> 32) as u32).min(1 << 21);
    ((u64::from(high) << 32 | u64::from(blocks as u32)) * u64::from(threads)) as usize
}

#[cfg(test)]
mod tests {
    use super::threads_in;

    #[test]
    fn counts_are_exact_or_beyond_every_buffer() {
        assert_eq!(threads_in(3, 256), 768);
        assert_eq!(threads_in((1 << 53) - 1, 1), (1 << 53) - 1);
        let most = 0x7FFF_FFFF * 0xFFFF * 0xFFFF;
        for blocks in [1 << 53, 1 << 54, (1 << 54) + 1, most] {
            for threads in [1, 1024] {
                let count = threads_in(blocks, threads);
                assert!(count >= 1 << 53 && count.checked_add(1 << 53).is_some());
            }
        }
    }
}
