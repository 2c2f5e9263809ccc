//! The calling thread.

use crate::dim::{Dim3, special};

/// Its position in its block.
#[doc(alias = "threadIdx")]
#[inline(always)]
pub fn index() -> Dim3 {
    special!("%tid")
}

/// Its number in its block, of any shape. In a block of one dimension, `index().x` is cheaper.
#[inline(always)]
pub fn rank() -> u32 {
    let (at, size) = (index(), special!("%ntid"));
    (at.z * size.y + at.y) * size.x + at.x
}
