//! Has the consumers start their products in turn, so that one's softmax falls beside another's products.

use ptx_device::{block, warpgroup};

/// Each consumer has a named barrier, from this one on.
const BARRIERS: u32 = 1;

/// One that takes its turn meets the one that passes it.
const THREADS: u32 = 2 * warpgroup::SIZE;

/// The whole warpgroup runs each call, and all consumers take as many turns.
pub struct Turns<const CONSUMERS: usize> {
    own: u32,
    next: u32,
}

impl<const CONSUMERS: usize> Turns<CONSUMERS> {
    /// Consumer 0 goes first.
    #[inline(always)]
    pub unsafe fn new(consumer: u32) -> Self {
        let turns = Turns {
            own: BARRIERS + consumer,
            next: BARRIERS + (consumer + 1) % CONSUMERS as u32,
        };
        if turns.next == BARRIERS {
            unsafe { turns.pass() };
        }
        turns
    }

    #[inline(always)]
    pub unsafe fn take(&self) {
        unsafe { block::sync_some(self.own, THREADS) }
    }

    #[inline(always)]
    pub unsafe fn pass(&self) {
        unsafe { block::arrive(self.next, THREADS) }
    }

    /// Takes the turn that is left over, so that no barrier stays half full.
    #[inline(always)]
    pub unsafe fn finish(&self) {
        if self.own == BARRIERS {
            unsafe { self.take() };
        }
    }
}
