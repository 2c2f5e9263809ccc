//! Four warps in a row, the first of which has a number that four divides.

use ptx_sys::ptx;

use crate::{block, thread, warp};

/// The threads of a warpgroup.
pub const SIZE: u32 = 128;

/// The warpgroup's number in its block, in a form that ptxas knows to be the same across the warp.
/// What is computed from it, such as a `wgmma` descriptor, can then stay in uniform registers.
/// It is a collective of the [`warp`].
#[inline(always)]
pub fn index() -> u32 {
    warp::shuffle(thread::rank() / SIZE, 0)
}

/// Waits for the warpgroup at the barrier numbered `barrier`.
///
/// # Safety
/// As for [`block::sync_some`].
#[inline(always)]
pub unsafe fn sync(barrier: u32) {
    // SAFETY: the caller's contract.
    unsafe { block::sync_some(barrier, SIZE) }
}

/// Gives up all but `COUNT` registers a thread, for other warpgroups to take.
///
/// # Safety
/// The whole warpgroup runs this call, and has at least `COUNT` now. The kernel fixes its number
/// of registers, with `min_blocks` or `max_registers`. If the warpgroup has changed its registers
/// before, all its warps have met at a barrier since, such as [`sync`].
#[doc(alias = "setmaxnreg")]
#[inline(always)]
pub unsafe fn shrink_registers<const COUNT: u32>() {
    // SAFETY: the caller's contract.
    unsafe { ptx!("setmaxnreg.dec.sync.aligned.u32", COUNT) }
}

/// Waits until each thread can have `COUNT` registers.
///
/// # Safety
/// As for [`shrink_registers`], but it has at most `COUNT` now.
#[doc(alias = "setmaxnreg")]
#[inline(always)]
pub unsafe fn grow_registers<const COUNT: u32>() {
    // SAFETY: the caller's contract.
    unsafe { ptx!("setmaxnreg.inc.sync.aligned.u32", COUNT) }
}
