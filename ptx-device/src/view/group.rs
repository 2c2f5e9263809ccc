//! The threads that own a part of an output together.

use ptx_sys::view::Owner;

use crate::dim::{block_threads, special};
use crate::thread;

/// Who gets each row or chunk: [`PerBlock`], [`PerWarp`], [`PerLanes`] or [`PerThread`].
pub trait Group: sealed::Group + 'static {}

/// A part for each block.
pub enum PerBlock {}

/// A part for each run of `N` lanes. `N` divides 32, and the threads of a block.
pub enum PerLanes<const N: u32> {}

/// A part for each warp.
pub type PerWarp = PerLanes<32>;

/// A part for each thread.
pub type PerThread = PerLanes<1>;

impl Group for PerBlock {}
impl<const N: u32> Group for PerLanes<N> {}

mod sealed {
    pub trait Group {
        const OWNER: super::Owner;

        /// The number of the caller's group, in a grid of one dimension. It is below 2⁴¹.
        fn index() -> usize;

        /// The caller's number in its group.
        fn rank() -> u32;

        /// How many threads a group has.
        fn threads() -> u32;
    }
}

impl sealed::Group for PerBlock {
    const OWNER: Owner = Owner::Block;

    #[inline(always)]
    fn index() -> usize {
        special!("%ctaid").x as usize
    }

    #[inline(always)]
    fn rank() -> u32 {
        thread::rank()
    }

    #[inline(always)]
    fn threads() -> u32 {
        block_threads()
    }
}

impl<const N: u32> sealed::Group for PerLanes<N> {
    const OWNER: Owner = {
        assert!(
            N.is_power_of_two() && N <= 32,
            "`PerLanes` takes a number that divides 32"
        );
        Owner::Lanes(N)
    };

    #[inline(always)]
    fn index() -> usize {
        let _ = const { Self::OWNER };
        PerBlock::index() * (block_threads() / N) as usize + (thread::rank() / N) as usize
    }

    #[inline(always)]
    fn rank() -> u32 {
        thread::rank() % N
    }

    #[inline(always)]
    fn threads() -> u32 {
        N
    }
}
