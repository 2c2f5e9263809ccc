//! C = A × B as Ampere does it: `cp.async` into a ring of swizzled tiles, `ldmatrix` into
//! registers, and `mma`. A is M×K and B is K×N, in `F16`; C is M×N, in `f32`; all lie by rows.
//!
//! A block computes 128×128 elements of C, and each of its eight warps 32×64 of those.

use ptx_device::tile::{Swizzle, Swizzle64};
use ptx_device::{Fragment, RightFragment, SharedTile, Tile, block, cp_async, thread, warp};
use ptx_sys::{F16, Global, KernelArg, float2, kernel, shared};

/// The rows, and the columns, of C that a block computes.
pub const SIDE: usize = 128;
/// The threads of a block.
pub const THREADS: u32 = 256;
/// The elements that one `cp.async` copies. K and N are multiples of it.
pub const CHUNK: usize = 8;

const WARP_ROWS: usize = SIDE / 4;
const WARP_COLUMNS: usize = SIDE / 2;
const DEPTH: usize = 32;
const STAGES: usize = 3;

type TileA = Tile<F16, SIDE, DEPTH, Swizzle64>;
type TileB = Tile<F16, DEPTH, SIDE>;

/// A warp's part of C, in bands of 16 rows.
type Sums = [Fragment<f32, WARP_COLUMNS>; WARP_ROWS / 16];

/// A dense matrix in global memory.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Matrix<T> {
    /// Its first element, at a multiple of 16 bytes.
    pub start: Global<T>,
    /// Its height.
    pub rows: u32,
    /// Its width.
    pub columns: u32,
}

impl<T> Matrix<T> {
    /// The address of an element, if there is one.
    #[inline(always)]
    fn get(self, row: u32, column: u32) -> Option<Global<T>> {
        let index = row as usize * self.columns as usize + column as usize;
        (row < self.rows && column < self.columns).then_some(self.start.add(index))
    }
}

/// Writes A × B to C.
///
/// # Safety
/// The matrices are live and their shapes agree. K and N are multiples of [`CHUNK`], and C overlaps
/// neither A nor B. The grid has a block for each tile of C, with columns along `x` and rows along `y`.
#[kernel(threads = THREADS)]
pub unsafe fn gemm(a: Matrix<F16>, b: Matrix<F16>, c: Matrix<f32>) {
    let (a_ring, b_ring) = (shared!([TileA; STAGES]), shared!([TileB; STAGES]));
    let tiles = |step: usize| {
        let stage = step % STAGES;
        (
            SharedTile::new(a_ring.element(stage)),
            SharedTile::new(b_ring.element(stage)),
        )
    };
    let (row, column) = (
        block::index().y * SIDE as u32,
        block::index().x * SIDE as u32,
    );
    let (down, across) = (warp::index() / 2, warp::index() % 2);
    let steps = (a.columns as usize).div_ceil(DEPTH);

    // Each step is one group, even past the end, so that a wait can count groups.
    let prefetch = |step: usize| {
        if step < steps {
            let ((a_tile, b_tile), k) = (tiles(step), (step * DEPTH) as u32);
            unsafe {
                fetch(a_tile, a, [row, k]);
                fetch(b_tile, b, [k, column]);
            }
        }
        cp_async::commit();
    };

    let mut sums: Sums = [Fragment::zero(); _];
    (0..STAGES - 1).for_each(prefetch);
    for step in 0..steps {
        cp_async::wait::<{ STAGES as u32 - 2 }>();
        // After this, every thread's copies for the step have arrived, and the last step's tiles
        // are free to be filled again.
        block::sync();
        prefetch(step + STAGES - 1);
        let (a_tile, b_tile) = tiles(step);
        unsafe { multiply(&mut sums, a_tile.rows(down), b_tile.columns(across)) };
    }

    let corner = [
        row + down * WARP_ROWS as u32,
        column + across * WARP_COLUMNS as u32,
    ];
    unsafe { store(&sums, c, corner) };
}

/// Starts this thread's share of the copy of the part of `matrix` at `[top, left]`. What lies
/// outside the matrix becomes zeros, which add nothing to a product.
#[inline(always)]
unsafe fn fetch<const ROWS: usize, const COLUMNS: usize, S: Swizzle>(
    tile: SharedTile<Tile<F16, ROWS, COLUMNS, S>>,
    matrix: Matrix<F16>,
    [top, left]: [u32; 2],
) {
    let (thread, row_threads) = (thread::index().x, (COLUMNS / CHUNK) as u32);
    let (rows_at_once, column) = (THREADS / row_threads, thread % row_threads * CHUNK as u32);
    for round in 0..ROWS as u32 / rows_at_once {
        let row = round * rows_at_once + thread / row_threads;
        let (from, bytes) = match matrix.get(top + row, left + column) {
            Some(from) => (from, size_of::<[F16; CHUNK]>() as u32),
            None => (matrix.start, 0),
        };
        let to = tile.element(row, column).cast::<[F16; CHUNK]>();
        unsafe { cp_async::load_prefix(to, from.cast(), bytes) };
    }
}

/// Adds the product of a warp's rows of A and its columns of B.
#[inline(always)]
unsafe fn multiply(
    sums: &mut Sums,
    a: SharedTile<Tile<F16, WARP_ROWS, DEPTH, Swizzle64>>,
    b: SharedTile<Tile<F16, DEPTH, WARP_COLUMNS>>,
) {
    for k in (0..DEPTH as u32).step_by(16) {
        unsafe {
            let right = RightFragment::load(b, [k, 0]);
            for (band, sums) in sums.iter_mut().enumerate() {
                sums.mma(&Fragment::load(a, [16 * band as u32, k]), &right);
            }
        }
    }
}

/// Writes a warp's part of C. A thread's elements come in pairs of neighbours.
#[inline(always)]
unsafe fn store(sums: &Sums, c: Matrix<f32>, [top, left]: [u32; 2]) {
    for (band, sums) in sums.iter().enumerate() {
        for (pair, &[x, y]) in sums.elements().as_chunks().0.iter().enumerate() {
            let [row, column] = Fragment::<f32, WARP_COLUMNS>::position(2 * pair);
            if let Some(to) = c.get(top + 16 * band as u32 + row, left + column) {
                unsafe { to.cast().write(float2 { x, y }) };
            }
        }
    }
}
