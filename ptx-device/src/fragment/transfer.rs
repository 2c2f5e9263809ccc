//! Moves fragments between registers and tiles, with `ldmatrix` and `stmatrix`.

use ptx_sys::ptx;

use super::{Fragment, Half, RightFragment};
use crate::tile::{SharedTile, Swizzle, Tile};
use crate::warp;

/// The rows that the lanes address, so that a square's 8×8 quarters come down and then across.
#[inline(always)]
fn down_first() -> [u32; 2] {
    [warp::lane() % 16, warp::lane() / 16 * 8]
}

/// The same, across and then down.
#[inline(always)]
fn across_first() -> [u32; 2] {
    let lane = warp::lane();
    [lane / 16 * 8 + lane % 8, lane & 8]
}

impl<T: Half, const COLUMNS: usize> RightFragment<T, COLUMNS> {
    /// Reads the part of `tile` that starts at `[row, column]`.
    ///
    /// # Safety
    /// As for [`Fragment::load`].
    #[doc(alias = "ldmatrix")]
    #[inline(always)]
    pub unsafe fn load<const R: usize, const C: usize, S: Swizzle>(
        tile: SharedTile<Tile<T, R, C, S>>,
        [row, column]: [u32; 2],
    ) -> Self {
        // SAFETY: the caller's contract.
        unsafe {
            RightFragment(Fragment::read::<true, _, _, _>(
                tile,
                |n| [row, column + n],
                down_first(),
            ))
        }
    }

    /// Reads the transpose of the `COLUMNS` rows and 16 columns that start at `[row, column]`.
    ///
    /// # Safety
    /// As for [`Fragment::load`].
    #[doc(alias = "ldmatrix")]
    #[inline(always)]
    pub unsafe fn load_transposed<const R: usize, const C: usize, S: Swizzle>(
        tile: SharedTile<Tile<T, R, C, S>>,
        [row, column]: [u32; 2],
    ) -> Self {
        // SAFETY: the caller's contract.
        unsafe {
            RightFragment(Fragment::read::<false, _, _, _>(
                tile,
                |n| [row + n, column],
                across_first(),
            ))
        }
    }
}

impl<T: Half, const COLUMNS: usize> Fragment<T, COLUMNS> {
    /// Reads the part of `tile` that starts at `[row, column]`. That is cheapest as constants, with
    /// the warp's own part chosen by [`SharedTile::rows`].
    ///
    /// # Safety
    /// All 32 threads of the warp run this same call with the same arguments. `row` is a multiple
    /// of 8 and `column` of 16. The part lies in the tile, is initialised, and is not being written.
    #[doc(alias = "ldmatrix")]
    #[inline(always)]
    pub unsafe fn load<const R: usize, const C: usize, S: Swizzle>(
        tile: SharedTile<Tile<T, R, C, S>>,
        [row, column]: [u32; 2],
    ) -> Self {
        // SAFETY: the caller's contract.
        unsafe { Self::read::<false, _, _, _>(tile, |n| [row, column + n], down_first()) }
    }

    /// Reads the transpose of the `COLUMNS` rows and 16 columns that start at `[row, column]`.
    ///
    /// # Safety
    /// As for [`Fragment::load`].
    #[doc(alias = "ldmatrix")]
    #[inline(always)]
    pub unsafe fn load_transposed<const R: usize, const C: usize, S: Swizzle>(
        tile: SharedTile<Tile<T, R, C, S>>,
        [row, column]: [u32; 2],
    ) -> Self {
        // SAFETY: the caller's contract.
        unsafe { Self::read::<true, _, _, _>(tile, |n| [row + n, column], across_first()) }
    }

    /// Writes the part of `tile` that starts at `[row, column]`, from `sm_90` on.
    ///
    /// # Safety
    /// As for [`Fragment::load`], but nothing else touches the part meanwhile.
    #[doc(alias = "stmatrix")]
    #[inline(always)]
    pub unsafe fn store<const R: usize, const C: usize, S: Swizzle>(
        &self,
        tile: SharedTile<Tile<T, R, C, S>>,
        [row, column]: [u32; 2],
    ) {
        for (index, &square) in self.registers().as_chunks::<4>().0.iter().enumerate() {
            let address = tile.in_square([row, column + 16 * index as u32], down_first());
            // SAFETY: the caller's contract.
            unsafe { ptx!("stmatrix.sync.aligned.m8n8.x4.shared.b16", address, square) }
        }
    }

    /// Writes its transpose to the `COLUMNS` rows and 16 columns that start at `[row, column]`.
    ///
    /// # Safety
    /// As for [`Fragment::store`].
    #[doc(alias = "stmatrix")]
    #[inline(always)]
    pub unsafe fn store_transposed<const R: usize, const C: usize, S: Swizzle>(
        &self,
        tile: SharedTile<Tile<T, R, C, S>>,
        [row, column]: [u32; 2],
    ) {
        for (index, &square) in self.registers().as_chunks::<4>().0.iter().enumerate() {
            let address = tile.in_square([row + 16 * index as u32, column], across_first());
            // SAFETY: the caller's contract.
            unsafe {
                ptx!(
                    "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16",
                    address,
                    square
                )
            }
        }
    }

    /// Reads the 16 columns from each `column` on out of the square at `corner(column)`, in which
    /// this lane addresses the row at `own`.
    #[inline(always)]
    unsafe fn read<const TRANSPOSES: bool, const R: usize, const C: usize, S: Swizzle>(
        tile: SharedTile<Tile<T, R, C, S>>,
        corner: impl Fn(u32) -> [u32; 2],
        own: [u32; 2],
    ) -> Self {
        let mut square = [0; 4];
        Self::from_registers(|index| {
            if index % 4 == 0 {
                let address = tile.in_square(corner(4 * index as u32), own);
                // SAFETY: the contract of `Fragment::load`.
                square = unsafe {
                    match TRANSPOSES {
                        true => ptx!("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", address),
                        false => ptx!("ldmatrix.sync.aligned.m8n8.x4.shared.b16", address),
                    }
                };
            }
            square[index % 4]
        })
    }
}
