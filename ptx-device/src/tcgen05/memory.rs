//! Columns of tensor memory: their allocation, and the way to and from registers.

use ptx_sys::{Shared, ptx};

use crate::{thread, warp};

/// The address of `N` of the 512 columns of tensor memory. A column has an `f32` in each lane.
///
/// As with `Shared`, nothing is checked until an `unsafe` function follows the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Columns<const N: usize>(u32);

impl<const N: usize> Columns<N> {
    const ALLOCATED: u32 = {
        assert!(
            N.is_power_of_two() && 32 <= N && N <= 512,
            "an allocation has 32, 64, 128, 256 or 512 columns"
        );
        N as u32
    };

    /// Waits for `N` columns to be free, and writes their address to `slot`.
    ///
    /// # Safety
    /// One whole warp runs this call, before any [`relinquish`](super::relinquish), and the block
    /// has made no smaller allocation. It [frees](Self::free) the columns before it exits. Other
    /// threads read `slot` only after a barrier.
    #[inline(always)]
    pub unsafe fn allocate(slot: Shared<Self>) {
        // SAFETY: the caller's contract.
        unsafe {
            ptx!(
                "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32",
                slot.cast::<u32>(),
                Self::ALLOCATED
            )
        }
    }

    /// Frees the columns.
    ///
    /// # Safety
    /// One whole warp runs this call on a whole allocation, every use of which it knows to be over.
    #[inline(always)]
    pub unsafe fn free(self) {
        // SAFETY: the caller's contract.
        unsafe {
            ptx!(
                "tcgen05.dealloc.cta_group::1.sync.aligned.b32",
                self.0,
                Self::ALLOCATED
            )
        }
    }

    /// The address of lane 0 of the first column, for `ptx!`.
    #[inline(always)]
    pub const fn address(self) -> u32 {
        self.0
    }

    /// Part number `index` of those with `COUNT` columns each.
    #[inline(always)]
    pub const fn part<const COUNT: usize>(self, index: u32) -> Columns<COUNT> {
        const { assert!(N.is_multiple_of(COUNT), "the parts must divide the columns") };
        Columns(self.0 + index * COUNT as u32)
    }

    /// The address of the first of this warp's 32 lanes.
    #[inline(always)]
    fn of_warp(self) -> u32 {
        self.0 + ((thread::rank() % super::ROWS as u32 / warp::SIZE * warp::SIZE) << 16)
    }

    /// Reads the lane whose number is this thread's place in its warpgroup.
    ///
    /// # Safety
    /// The whole warp runs this call on the same allocated columns. It has waited for whatever
    /// wrote them, and then called [`fence_after_sync`](super::fence_after_sync).
    #[inline(always)]
    pub unsafe fn load(self) -> [f32; N]
    where
        Self: Row<N>,
    {
        // SAFETY: the caller's contract.
        unsafe {
            let words = Self::start_load(self.of_warp());
            ptx!("tcgen05.wait::ld.sync.aligned");
            words.map(f32::from_bits)
        }
    }

    /// Writes the lane whose number is this thread's place in its warpgroup.
    ///
    /// # Safety
    /// The whole warp runs this call on the same allocated columns, which nothing else is using.
    #[inline(always)]
    pub unsafe fn store(self, values: [f32; N])
    where
        Self: Row<N>,
    {
        // SAFETY: the caller's contract.
        unsafe {
            Self::start_store(self.of_warp(), values.map(f32::to_bits));
            ptx!("tcgen05.wait::st.sync.aligned");
        }
    }
}

/// Columns that one instruction loads or stores: `N` is a power of two from 2 to 128.
#[diagnostic::on_unimplemented(
    message = "no instruction moves {N} columns of tensor memory",
    note = "take a `part` of 2, 4, 8, 16, 32, 64 or 128 columns"
)]
pub trait Row<const N: usize> {
    #[doc(hidden)]
    unsafe fn start_load(address: u32) -> [u32; N];
    #[doc(hidden)]
    unsafe fn start_store(address: u32, words: [u32; N]);
}

macro_rules! rows {
    ($($n:literal $load:tt $store:tt)*) => {$(
        impl Row<$n> for Columns<$n> {
            #[inline(always)]
            unsafe fn start_load(address: u32) -> [u32; $n] {
                // SAFETY: the contract of `Columns::load`.
                unsafe { ptx!($load, address) }
            }

            #[inline(always)]
            unsafe fn start_store(address: u32, words: [u32; $n]) {
                // SAFETY: the contract of `Columns::store`.
                unsafe { ptx!($store, address, words) }
            }
        }
    )*};
}

rows! {
    2 "tcgen05.ld.sync.aligned.32x32b.x2.b32" "tcgen05.st.sync.aligned.32x32b.x2.b32"
    4 "tcgen05.ld.sync.aligned.32x32b.x4.b32" "tcgen05.st.sync.aligned.32x32b.x4.b32"
    8 "tcgen05.ld.sync.aligned.32x32b.x8.b32" "tcgen05.st.sync.aligned.32x32b.x8.b32"
    16 "tcgen05.ld.sync.aligned.32x32b.x16.b32" "tcgen05.st.sync.aligned.32x32b.x16.b32"
    32 "tcgen05.ld.sync.aligned.32x32b.x32.b32" "tcgen05.st.sync.aligned.32x32b.x32.b32"
    64 "tcgen05.ld.sync.aligned.32x32b.x64.b32" "tcgen05.st.sync.aligned.32x32b.x64.b32"
    128 "tcgen05.ld.sync.aligned.32x32b.x128.b32" "tcgen05.st.sync.aligned.32x32b.x128.b32"
}
