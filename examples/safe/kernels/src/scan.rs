//! A scan over the block, inside a loop.

use ptx_device::prelude::*;

/// The running sums of each row, which wrap.
#[kernel(threads = 256)]
pub fn scan(x: Matrix<'_, u32>, y: Rows<'_, u32, PerBlock, 4>) {
    let Some((row, mut y)) = y.own() else { return };
    let (x, mut carry) = (x.row(row), 0u32);
    for (i, mut y) in y.runs() {
        let mut sums = x.vector::<4>(i);
        (1..4).for_each(|j| sums[j] = sums[j].wrapping_add(sums[j - 1]));
        let (before, total) = block::scan(sums[3], 0, u32::wrapping_add);
        y.store(sums.map(|sum| sum.wrapping_add(carry).wrapping_add(before)));
        carry = carry.wrapping_add(total);
    }
}
