//! The calling thread's block.
//!
//! Every thread of the block should run a barrier or collective, at the same call. If some do not,
//! the kernel may hang or compute with unspecified values, but it stays memory-safe, and the
//! emulator reports it. A block may have any shape and number of threads.

use ptx_sys::{DeviceCopy, KernelArg, ptx};

use crate::dim::{Dim3, block_threads, special};
use crate::share::{Share, Wide};
use crate::warp::{self, Number};
use crate::{SharedArray, shared_array, thread};

/// Its position in the grid.
#[doc(alias = "blockIdx")]
#[inline(always)]
pub fn index() -> Dim3 {
    special!("%ctaid")
}

/// Its extent in threads.
#[doc(alias = "blockDim")]
#[inline(always)]
pub fn size() -> Dim3 {
    special!("%ntid")
}

/// How many threads it has.
#[inline(always)]
pub fn threads() -> u32 {
    block_threads()
}

/// The calling thread's [share](Share) of some work that the block does together.
#[inline(always)]
#[track_caller]
pub fn share<W: Share>(work: W) -> W::Own {
    work.share(thread::rank() as usize, threads() as usize)
}

/// The calling thread's share of a slice, which the block loads 16 bytes at a time.
#[inline(always)]
pub fn share_wide<T: DeviceCopy>(slice: &[T]) -> Wide<'_, T> {
    Wide::new(slice, thread::rank() as usize, threads() as usize)
}

/// Waits for every thread of the block that has not exited, and orders their memory accesses.
#[doc(alias = "__syncthreads")]
#[inline(always)]
pub fn sync() {
    // SAFETY: without `.aligned`, PTX defines the barrier under any divergence. The unused register
    // asks the emulator to report threads that meet here from different calls.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!(
            "{{ .reg .pred %whole_block; barrier.sync 0; }}",
            options(nostack)
        )
    }
    // SAFETY: on the host it only panics.
    #[cfg(not(target_arch = "nvptx64"))]
    unsafe {
        ptx!("barrier.sync", 0)
    }
}

/// Waits at the barrier numbered `barrier` until `threads` threads have reached it.
///
/// # Safety
/// Whole warps run this call together, and agree on `threads`, a multiple of 32. `barrier` is
/// below 16, and serves nothing else meanwhile; [`sync`] uses number 0.
#[inline(always)]
pub unsafe fn sync_some(barrier: u32, threads: u32) {
    // SAFETY: the caller's contract.
    unsafe { ptx!("bar.sync", barrier, threads) }
}

/// Counts as having reached a barrier at which others [`sync_some`], and goes on.
///
/// # Safety
/// As for [`sync_some`].
#[inline(always)]
pub unsafe fn arrive(barrier: u32, threads: u32) {
    // SAFETY: the caller's contract.
    unsafe { ptx!("bar.arrive", barrier, threads) }
}

/// The `value` of the thread whose rank is `from`, which all threads agree on. It panics if there
/// is no such thread.
#[inline(always)]
#[track_caller]
pub fn broadcast<T: KernelArg>(value: T, from: u32) -> T {
    assert!(from < threads(), "the block has no thread of that rank");
    exchange(
        shared_array![T; 1],
        (thread::rank() == from).then_some(0),
        value,
    )
    .at(0)
}

/// The `value` of the thread whose rank is `from`, which may differ among the threads. It panics
/// if there is no such thread, and takes the shared memory of 1,024 values.
#[inline(always)]
#[track_caller]
pub fn shuffle<T: KernelArg>(value: T, from: u32) -> T {
    assert!(from < threads(), "the block has no thread of that rank");
    exchange(shared_array![T; 1024], Some(thread::rank()), value).at(from)
}

/// In how many threads `condition` holds.
#[doc(alias = "__syncthreads_count")]
#[inline(always)]
pub fn count(condition: bool) -> u32 {
    // PTX leaves it open what `barrier.red` does when it meets a `barrier.sync`.
    across_warps(warp::ballot(condition).count_ones(), u32::wrapping_add)
}

/// Whether `condition` holds in every thread.
#[doc(alias = "__syncthreads_and")]
#[inline(always)]
pub fn all(condition: bool) -> bool {
    !any(!condition)
}

/// Whether `condition` holds in any thread.
#[doc(alias = "__syncthreads_or")]
#[inline(always)]
pub fn any(condition: bool) -> bool {
    count(condition) != 0
}

/// Combines every thread's `value`, and gives each the result. `combine` is associative and
/// commutative. The order is fixed for a size of block, so float results repeat.
#[inline(always)]
pub fn reduce<T: KernelArg>(value: T, combine: impl Fn(T, T) -> T) -> T {
    across_warps(warp::reduce(value, &combine), combine)
}

/// The sum over the block, which wraps for integers.
#[inline(always)]
pub fn sum<T: Number>(value: T) -> T {
    across_warps(warp::sum(value), T::plus)
}

/// The least value in the block. A NaN counts only if all are.
#[inline(always)]
pub fn min<T: Number>(value: T) -> T {
    across_warps(warp::min(value), T::least)
}

/// The greatest value in the block. A NaN counts only if all are.
#[inline(always)]
pub fn max<T: Number>(value: T) -> T {
    across_warps(warp::max(value), T::greatest)
}

/// Combines the values of the threads up to the caller's, in order. `combine` is associative.
#[inline(always)]
pub fn inclusive_scan<T: KernelArg>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let own = warp::inclusive_scan(value, &combine);
    let (earlier, _) = scan_warps(own, &combine);
    if warp::index() == 0 {
        own
    } else {
        combine(earlier, own)
    }
}

/// Combines the values of the threads before the caller's, in order. Thread 0 gets `identity`.
#[inline(always)]
pub fn exclusive_scan<T: KernelArg>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
    scan(value, identity, combine).0
}

/// The [`exclusive_scan`], and the total over the block.
#[inline(always)]
pub fn scan<T: KernelArg>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> (T, T) {
    let through = warp::inclusive_scan(value, &combine);
    let in_warp = warp::shuffle_up(through, 1);
    let (earlier, total) = scan_warps(through, &combine);
    let before = match (warp::index(), warp::lane()) {
        (0, 0) => identity,
        (0, _) => in_warp,
        (_, 0) => earlier,
        _ => combine(earlier, in_warp),
    };
    (before, total)
}

/// Up to this many warps, it is faster for each thread to read every warp's value than to shuffle.
const FEW_WARPS: u32 = 8;

#[inline(always)]
fn warps() -> u32 {
    threads().div_ceil(warp::SIZE)
}

/// Whether each warp has a lane for every warp, and there are enough for that to pay.
#[inline(always)]
fn has_many_whole_warps() -> bool {
    warps() > FEW_WARPS && threads().is_multiple_of(warp::SIZE)
}

/// Has each thread that has a `slot` put its `value` there, for all to read.
#[inline(always)]
fn exchange<T: KernelArg>(
    slots: SharedArray<'_, T>,
    slot: Option<u32>,
    value: T,
) -> SharedArray<'_, T> {
    // Some threads may still be reading what the last call left.
    sync();
    if let Some(slot) = slot {
        slots.set(slot % slots.len() as u32, value);
    }
    sync();
    slots
}

/// Combines a `value` that all lanes of a warp agree on, over the warps.
#[inline(always)]
fn across_warps<T: KernelArg>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let slot = (warp::lane() == 0).then_some(warp::index());
    let slots = exchange(shared_array![T; 32], slot, value);
    if has_many_whole_warps() {
        return warp::shuffle(scan_slots(slots, combine), warps() - 1);
    }
    (1..warps()).fold(slots.at(0), |total, warp| {
        combine(total, slots.at(warp % 32))
    })
}

/// Combines the `value`s of the warps' last lanes: those before the caller's warp, and all.
/// In the first warp, the former means nothing.
#[inline(always)]
fn scan_warps<T: KernelArg>(value: T, combine: impl Fn(T, T) -> T) -> (T, T) {
    let slot = (warp::lane() == warp::lanes() - 1).then_some(warp::index());
    let slots = exchange(shared_array![T; 32], slot, value);
    if has_many_whole_warps() {
        let through = scan_slots(slots, combine);
        let earlier = warp::shuffle(through, warp::index().wrapping_sub(1));
        return (earlier, warp::shuffle(through, warps() - 1));
    }
    let first = slots.at(0);
    (1..warps()).fold((first, first), |(earlier, total), warp| {
        let earlier = if warp == warp::index() {
            total
        } else {
            earlier
        };
        (earlier, combine(total, slots.at(warp % 32)))
    })
}

/// Gives each lane the slots up to its own, combined. Spare lanes repeat the last slot.
#[inline(always)]
fn scan_slots<T: KernelArg>(slots: SharedArray<'_, T>, combine: impl Fn(T, T) -> T) -> T {
    warp::inclusive_scan(slots.at(warp::lane().min(warps() - 1)), combine)
}
