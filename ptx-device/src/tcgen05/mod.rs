//! Blackwell's tensor memory, and the asynchronous products whose sums it holds, on `sm_100a`.
//!
//! This covers one block's dense products of 128 rows, with float operands of one type and `f32`
//! sums. For the other variants, give [`Columns::address`], an [`Instruction`] and
//! [`SharedTile::tcgen05_descriptor`](crate::SharedTile::tcgen05_descriptor) to `ptx!`.
//!
//! ```no_run
//! # use ptx_device::{Mbarrier, SharedTile, Tile, tcgen05::{self, Columns}, thread};
//! # use ptx_sys::Bf16;
//! # unsafe fn f(
//! #     sums: Columns<64>,
//! #     a: SharedTile<Tile<Bf16, 128, 64>>,
//! #     b: SharedTile<Tile<Bf16, 64, 64>>,
//! #     done: Mbarrier,
//! # ) -> [f32; 64] {
//! unsafe {
//!     if thread::rank() == 0 {
//!         sums.multiply(a, b.transposed(), false);
//!         tcgen05::commit(done);
//!     }
//!     done.wait(0);
//!     tcgen05::fence_after_sync();
//!     sums.load()
//! }
//! # }
//! ```

mod memory;
mod product;

pub use memory::{Columns, Row};
pub use product::{Factor, Instruction, Left};
use ptx_sys::ptx;

use crate::Mbarrier;

/// The lanes of tensor memory, and so the rows of a product. Each warp of a warpgroup has 32.
pub const ROWS: usize = 128;

/// Has `barrier` get one arrival when every product that this thread has started is complete.
///
/// # Safety
/// The barrier is initialised, and its phase will then still lack an arrival.
#[inline(always)]
pub unsafe fn commit(barrier: Mbarrier) {
    // SAFETY: the caller's contract.
    unsafe {
        ptx!(
            "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64",
            barrier.address()
        )
    }
}

/// Keeps this thread's earlier uses of tensor memory ahead of its next barrier or arrival.
#[inline(always)]
pub fn fence_before_sync() {
    // SAFETY: a fence only orders.
    unsafe { ptx!("tcgen05.fence::before_thread_sync") }
}

/// Keeps this thread's later uses of tensor memory behind its last barrier or wait.
#[inline(always)]
pub fn fence_after_sync() {
    // SAFETY: a fence only orders.
    unsafe { ptx!("tcgen05.fence::after_thread_sync") }
}

/// Gives up the block's right to allocate, so that another block can start on its multiprocessor.
///
/// # Safety
/// One whole warp runs this call, and the block allocates no more.
#[inline(always)]
pub unsafe fn relinquish() {
    // SAFETY: the caller's contract.
    unsafe { ptx!("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned") }
}
