//! How a block reaches its part of the input.

use ptx_device::prelude::*;

/// The elements of a [`span`] are a multiple of this.
pub(crate) const STEP: usize = 4096;

/// The part of `input` for one of so many `blocks`. The last ones may be short or empty.
#[inline(always)]
pub(crate) fn span<T>(input: &[T], block: usize, blocks: usize) -> &[T] {
    let length = input.len().div_ceil(STEP).div_ceil(blocks) * STEP;
    let rest = input.get(block * length..).unwrap_or_default();
    &rest[..rest.len().min(length)]
}

/// Has the block ask for so many elements from `start` on to be brought into L2.
///
/// A block holds its registers while it waits for the slowest load of the blocks before it. With
/// their input in L2 already, that wait is short, and memory stays busy during it.
#[inline(always)]
pub(crate) fn prefetch<T: KernelArg>(input: &[T], start: usize, length: usize) {
    let line = (128 / size_of::<T>().max(1)).max(1);
    block::share([length.div_ceil(line)]).for_each(|[i]| input.prefetch(start + i * line));
}
