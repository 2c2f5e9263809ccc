//! A ring of buffers that a producer fills while consumers read, on `sm_90` and later.

use core::hint;
use core::mem::MaybeUninit;

use ptx_sys::Shared;

use crate::tile::{Element, SharedTile, Swizzle, Tile, TileMap};
use crate::{Mbarrier, field};

/// The shared memory of a [`Pipeline`]: `N` buffers of type `T`, and two barriers for each.
#[repr(C)]
pub struct Stages<T, const N: usize> {
    buffers: MaybeUninit<[T; N]>,
    full: MaybeUninit<[u64; N]>,
    empty: MaybeUninit<[u64; N]>,
}

/// One thread's position in a ring of [`Stages`].
///
/// The producer calls [`acquire`](Self::acquire), and each consumer [`wait`](Self::wait), once for
/// every buffer that passes. A thread that does both has a `Pipeline` for each.
pub struct Pipeline<T, const N: usize> {
    stages: Shared<Stages<T, N>>,
    index: u32,
    parity: u32,
}

/// One buffer of a [`Pipeline`], with its barriers.
pub struct Stage<T> {
    buffer: Shared<T>,
    full: Mbarrier,
    empty: Mbarrier,
}

impl<T, const N: usize> Pipeline<T, N> {
    /// The start of the ring.
    #[inline(always)]
    pub const fn new(stages: Shared<Stages<T, N>>) -> Self {
        const { assert!(N > 0, "a pipeline needs a stage") };
        Pipeline {
            stages,
            index: 0,
            parity: 0,
        }
    }

    /// Sets the ring up for one producing thread, and for `releases` releases of each buffer.
    ///
    /// # Safety
    /// One thread calls this. The block then synchronises, or the cluster if they share the ring.
    #[inline(always)]
    pub unsafe fn init(&self, releases: u32) {
        for index in 0..N {
            let stage = self.stage(index);
            // SAFETY: the caller's contract.
            unsafe {
                stage.full.init(1);
                stage.empty.init(releases);
            }
        }
        Mbarrier::publish();
    }

    /// Waits for the next buffer to be released, and announces copies of `bytes` bytes into it.
    ///
    /// # Safety
    /// The ring is set up, and this is its producer. Copies of just that many bytes, from this
    /// block or another, then complete on [`Stage::barrier`].
    #[inline(always)]
    pub unsafe fn acquire(&mut self, bytes: u32) -> Stage<T> {
        let (stage, parity) = self.advance();
        // SAFETY: the caller's contract.
        unsafe {
            stage.empty.wait(parity ^ 1);
            stage.full.arrive_expecting(bytes);
        }
        stage
    }

    /// Waits for every buffer to be released, after which no other block touches the ring.
    ///
    /// # Safety
    /// The ring is set up, and this is its producer.
    #[inline(always)]
    pub unsafe fn drain(mut self) {
        for _ in 0..N {
            let (stage, parity) = self.advance();
            // SAFETY: the caller's contract.
            unsafe { stage.empty.wait(parity ^ 1) };
        }
    }

    /// Waits for the next buffer to be full.
    ///
    /// # Safety
    /// The ring is set up, and the buffer cannot have been released without this thread.
    #[inline(always)]
    pub unsafe fn wait(&mut self) -> Stage<T> {
        let (stage, parity) = self.advance();
        // SAFETY: the caller's contract.
        unsafe { stage.full.wait(parity) };
        stage
    }

    #[inline(always)]
    fn advance(&mut self) -> (Stage<T>, u32) {
        // SAFETY: only this function changes it.
        unsafe { hint::assert_unchecked(self.index < N as u32) };
        let current = (self.stage(self.index as usize), self.parity);
        (self.index, self.parity) = match self.index == N as u32 - 1 {
            true => (0, self.parity ^ 1),
            false => (self.index + 1, self.parity),
        };
        current
    }

    #[inline(always)]
    fn stage(&self, index: usize) -> Stage<T> {
        Stage {
            buffer: field!(self.stages, Stages<T, N>, buffers).cast().add(index),
            full: Mbarrier::new(field!(self.stages, Stages<T, N>, full).cast().add(index)),
            empty: Mbarrier::new(field!(self.stages, Stages<T, N>, empty).cast().add(index)),
        }
    }
}

impl<T: Element, const R: usize, const C: usize, S: Swizzle, const N: usize>
    Pipeline<Tile<T, R, C, S>, N>
{
    /// Waits for the next tile to be released, and starts to fill it from the position `at`.
    ///
    /// # Safety
    /// The ring is set up, and this is its producer. The rest is as for [`TileMap::load`].
    #[inline(always)]
    pub unsafe fn load<const RANK: usize>(
        &mut self,
        map: &TileMap<Tile<T, R, C, S>, RANK>,
        at: [i32; RANK],
    ) {
        // SAFETY: the caller's contract.
        unsafe {
            let stage = self.acquire(Tile::<T, R, C, S>::BYTES);
            map.load(stage.tile(), at, stage.barrier());
        }
    }
}

impl<T: Element, const R: usize, const C: usize, S: Swizzle> Stage<Tile<T, R, C, S>> {
    /// The buffer, where that is one tile.
    #[inline(always)]
    pub const fn tile(&self) -> SharedTile<Tile<T, R, C, S>> {
        SharedTile::new(self.buffer)
    }
}

impl<T> Stage<T> {
    /// The buffer.
    #[inline(always)]
    pub const fn buffer(&self) -> Shared<T> {
        self.buffer
    }

    /// The barrier on which copies into the buffer complete.
    #[inline(always)]
    pub const fn barrier(&self) -> Mbarrier {
        self.full
    }

    /// Counts as one release of the buffer.
    ///
    /// # Safety
    /// The threads that this release stands for have finished with it, and it is one of as many as
    /// [`Pipeline::init`] was told.
    #[inline(always)]
    pub unsafe fn release(self) {
        // SAFETY: the caller's contract.
        unsafe { self.empty.arrive() }
    }

    /// Counts as one release, once every `tcgen05` product that this thread has started is complete.
    ///
    /// # Safety
    /// As for [`Stage::release`], apart from those products.
    #[inline(always)]
    pub unsafe fn release_after_products(self) {
        // SAFETY: the caller's contract.
        unsafe { crate::tcgen05::commit(self.empty) }
    }

    /// Counts as one release in the block numbered `rank`, whose producer multicasts to this one.
    ///
    /// # Safety
    /// As for [`Stage::release`], and that producer calls [`Pipeline::drain`] before it exits.
    #[inline(always)]
    pub unsafe fn release_to(self, rank: u32) {
        // SAFETY: the caller's contract.
        unsafe { self.empty.arrive_in(rank) }
    }
}
