//! TMA copies between a tensor and a tile.

use core::marker::PhantomData;

use ptx_sys::{KernelArg, Shared, TensorMap, ptx};

use super::{Element, SharedTile, Swizzle, Tile};
use crate::Mbarrier;

/// A tensor map whose copies move a [`Tile`] `L`, in the last two of the tensor's `RANK` dimensions.
///
/// The host makes one with `TileMap::new` (feature `host`), and a kernel takes it as
/// `#[grid_constant] map: &TileMap<L>`. Positions list the outermost dimension first, as in
/// `[row, column]`, and that of a column is a multiple of 16 bytes. A load gives zeros for what lies
/// outside the tensor, and a store leaves it out, except that it writes the rest of the 16 bytes in
/// which a row ends.
#[derive(KernelArg)]
#[repr(transparent)]
pub struct TileMap<L, const RANK: usize = 2>(TensorMap, PhantomData<L>);

impl<L, const RANK: usize> Clone for TileMap<L, RANK> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L, const RANK: usize> Copy for TileMap<L, RANK> {}

/// Issues a copy of the map's rank for each panel. `..` in the operands stands for the map and
/// the position, and `$panel` is the panel's address.
macro_rules! copy {
    (
        $map:ident $at:ident $(, $tile:ident $panel:ident)?:
        $head:literal $tail:literal $(, $before:ident)?; .. $(, $after:expr)*
    ) => {
        for index in 0..COLUMNS / Self::BOX[1] {
            $(let $panel: Shared<u8> = $tile.start.byte_add(index * $tile.panel_stride);)?
            let [a, b, c, d, e] = [
                $at[RANK - 1] + (index * Self::BOX[1]) as i32,
                $at[RANK - 2],
                $at[RANK.saturating_sub(3)],
                $at[RANK.saturating_sub(4)],
                $at[0],
            ];
            match RANK {
                2 => ptx!(concat!($head, ".2d", $tail), $($before,)? $map, [a, b] $(, $after)*),
                3 => ptx!(concat!($head, ".3d", $tail), $($before,)? $map, [a, b, c] $(, $after)*),
                4 => ptx!(concat!($head, ".4d", $tail), $($before,)? $map, [a, b, c, d] $(, $after)*),
                _ => ptx!(concat!($head, ".5d", $tail), $($before,)? $map, [a, b, c, d, e] $(, $after)*),
            }
        }
    };
}

impl<T: Element, const ROWS: usize, const COLUMNS: usize, S: Swizzle, const RANK: usize>
    TileMap<Tile<T, ROWS, COLUMNS, S>, RANK>
{
    /// The rows and columns that one instruction copies, which is a panel.
    pub const BOX: [usize; 2] = {
        let columns = Tile::<T, ROWS, COLUMNS, S>::PANEL_COLUMNS;
        assert!(
            2 <= RANK && RANK <= 5,
            "a tile's tensor has 2 to 5 dimensions"
        );
        assert!(
            ROWS <= 256 && columns <= 256,
            "TMA copies at most 256 rows and columns at once"
        );
        [ROWS, columns]
    };

    /// Gives a type to a map that was encoded in another way.
    ///
    /// # Safety
    /// It is tiled, with this rank, element and swizzle, and its box is [`Self::BOX`].
    pub const unsafe fn from_raw(map: TensorMap) -> Self {
        TileMap(map, PhantomData)
    }

    /// The map, for `ptx!`.
    #[inline(always)]
    pub const fn as_raw(&self) -> &TensorMap {
        &self.0
    }

    /// Starts to fetch the map itself, ahead of the first copy.
    ///
    /// # Safety
    /// The map is a grid constant, or lies in constant or global memory. In global memory, a thread
    /// of this block has run `fence.proxy.tensormap::generic.acquire` on it since it was last
    /// written, with the scope `.sys` if the host wrote it, and has then synchronised with this one.
    #[inline(always)]
    pub unsafe fn prefetch(&self) {
        // SAFETY: the caller's contract.
        unsafe { ptx!("prefetch.tensormap", self) }
    }

    /// Has L2 start to fetch the tile at the position `at`. It reads nothing for the program, so it may
    /// come before [`grid::wait_for_previous`](crate::grid::wait_for_previous).
    ///
    /// # Safety
    /// As for [`Self::prefetch`], and the tensor is still allocated.
    #[inline(always)]
    pub unsafe fn prefetch_tile(&self, at: [i32; RANK]) {
        // SAFETY: the caller's contract.
        unsafe { copy!(self at: "cp.async.bulk.prefetch.tensor" ".L2.global"; ..) }
    }

    /// Starts to fill `tile` from the position `at`. [`Tile::BYTES`] bytes complete on `barrier`.
    ///
    /// # Safety
    /// As for [`Self::prefetch`], and the tensor is still allocated. Until the barrier's phase
    /// ends, nothing writes that part of the tensor, and nothing else touches the tile.
    #[inline(always)]
    pub unsafe fn load(
        &self,
        tile: SharedTile<Tile<T, ROWS, COLUMNS, S>>,
        at: [i32; RANK],
        barrier: Mbarrier,
    ) {
        // SAFETY: the caller's contract.
        unsafe {
            copy! {
                self at, tile panel:
                "cp.async.bulk.tensor" ".shared::cluster.global.mbarrier::complete_tx::bytes",
                panel; .., barrier.address()
            }
        }
    }

    /// [`Self::load`] of what will not be read again soon, so that L2 drops it before other data.
    ///
    /// # Safety
    /// As for that.
    #[doc(alias = "evict_first")]
    #[inline(always)]
    pub unsafe fn load_once(
        &self,
        tile: SharedTile<Tile<T, ROWS, COLUMNS, S>>,
        at: [i32; RANK],
        barrier: Mbarrier,
    ) {
        let policy = ptx!("createpolicy.fractional.L2::evict_first.b64");
        // SAFETY: the caller's contract.
        unsafe {
            copy! {
                self at, tile panel:
                "cp.async.bulk.tensor"
                ".shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint",
                panel; .., barrier.address(), policy
            }
        }
    }

    /// [`Self::load`] into the same tile, and on the same barrier, of each block of the cluster
    /// that has its bit set in `blocks`.
    ///
    /// # Safety
    /// As for a load in each of those blocks, none of which exits before it has completed.
    #[inline(always)]
    pub unsafe fn multicast(
        &self,
        tile: SharedTile<Tile<T, ROWS, COLUMNS, S>>,
        at: [i32; RANK],
        barrier: Mbarrier,
        blocks: u16,
    ) {
        // SAFETY: the caller's contract.
        unsafe {
            copy! {
                self at, tile panel:
                "cp.async.bulk.tensor"
                ".shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster",
                panel; .., barrier.address(), blocks
            }
        }
    }

    /// [`Self::multicast`] that L2 treats as it does [`Self::load_once`].
    ///
    /// # Safety
    /// As for the former.
    #[inline(always)]
    pub unsafe fn multicast_once(
        &self,
        tile: SharedTile<Tile<T, ROWS, COLUMNS, S>>,
        at: [i32; RANK],
        barrier: Mbarrier,
        blocks: u16,
    ) {
        let policy = ptx!("createpolicy.fractional.L2::evict_first.b64");
        // SAFETY: the caller's contract.
        unsafe {
            copy! {
                self at, tile panel:
                "cp.async.bulk.tensor"
                ".shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster.L2::cache_hint",
                panel; .., barrier.address(), blocks, policy
            }
        }
    }

    /// Starts to write `tile` at the position `at`, as part of the next [`tma::commit`](crate::tma::commit).
    ///
    /// # Safety
    /// As for [`Self::prefetch`], the tensor is still allocated, and `at` is not negative. Whoever
    /// wrote the tile has called [`tma::fence`](crate::tma::fence) and then synchronised with this
    /// thread. Until the store is waited for, the tile stays and nothing touches that part of the tensor.
    /// The rest of the 16 bytes in which a row ends is overwritten too, so it holds only padding.
    #[inline(always)]
    pub unsafe fn store(&self, tile: SharedTile<Tile<T, ROWS, COLUMNS, S>>, at: [i32; RANK]) {
        // SAFETY: the caller's contract.
        unsafe {
            copy!(self at, tile panel: "cp.async.bulk.tensor" ".global.shared::cta.bulk_group"; .., panel)
        }
    }
}
