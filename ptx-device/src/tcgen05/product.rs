//! `tcgen05.mma` and its descriptors.

use core::marker::PhantomData;

use ptx_sys::{Bf16, E4M3, E5M2, F16, Tf32, ptx};

use super::{Columns, ROWS};
use crate::Half;
use crate::tile::{Element, SharedTile, Swizzled, Tile, Transposed};
use crate::wgmma::Right;

/// The bytes of K that one instruction covers.
const STEP: usize = 32;
/// All that tells a matrix descriptor of these layouts from one for `wgmma`.
const VERSION: u64 = 1 << 46;

/// An element type of A and B.
#[diagnostic::on_unimplemented(message = "`tcgen05` has no product of `{Self}` with `f32` sums")]
pub trait Factor: Element {
    /// Its number in an instruction descriptor of its kind.
    #[doc(hidden)]
    const CODE: u32;
    #[doc(hidden)]
    unsafe fn start(d: u32, a: u64, b: u64, instruction: u32, accumulate: bool);
}

macro_rules! factors {
    ($($ty:ident $code:literal $mnemonic:tt)*) => {$(
        impl Factor for $ty {
            const CODE: u32 = $code;

            #[inline(always)]
            unsafe fn start(d: u32, a: u64, b: u64, instruction: u32, accumulate: bool) {
                // SAFETY: the contract of `Columns::multiply`.
                unsafe { ptx!($mnemonic, d, a, b, instruction, accumulate) }
            }
        }
    )*};
}

factors! {
    F16 0 "tcgen05.mma.cta_group::1.kind::f16"
    Bf16 1 "tcgen05.mma.cta_group::1.kind::f16"
    Tf32 2 "tcgen05.mma.cta_group::1.kind::tf32"
    E4M3 0 "tcgen05.mma.cta_group::1.kind::f8f6f4"
    E5M2 1 "tcgen05.mma.cta_group::1.kind::f8f6f4"
}

/// The instruction descriptor of a product of `T` with `f32` sums.
pub struct Instruction<T>(u32, PhantomData<T>);

impl<T: Factor> Instruction<T> {
    /// A dense product in which D has `rows` and `columns`, and K runs along both operands' rows.
    ///
    /// # Panics
    /// If no product has that shape. In a `const` block, that stops the build.
    pub const fn new(rows: usize, columns: usize) -> Self {
        assert!(
            matches!(rows, 32 | 64 | 128 | 256),
            "a product has 32, 64, 128 or 256 rows"
        );
        assert!(
            columns.is_multiple_of(8) && 8 <= columns && columns <= 256,
            "a product has a multiple of 8 columns, up to 256"
        );
        let shape = (rows as u32 / 16) << 24 | (columns as u32 / 8) << 17;
        Self(shape | T::CODE << 10 | T::CODE << 7 | 1 << 4, PhantomData)
    }

    /// Says of A and of B whether K runs down its tile instead.
    pub const fn transposed(self, a: bool, b: bool) -> Self {
        Self(self.0 | (a as u32) << 15 | (b as u32) << 16, PhantomData)
    }

    /// Negates the product.
    pub const fn negated(self) -> Self {
        Self(self.0 ^ 1 << 13, PhantomData)
    }

    /// The operand for `ptx!`.
    pub const fn bits(self) -> u32 {
        self.0
    }
}

impl<T: Element, const R: usize, const C: usize, S: Swizzled> SharedTile<Tile<T, R, C, S>> {
    /// [`Self::descriptor`] for `tcgen05`.
    #[inline(always)]
    pub fn tcgen05_descriptor(self, step: usize) -> u64 {
        self.descriptor(step) | VERSION
    }

    /// [`Self::transposed_descriptor`] for `tcgen05`.
    #[inline(always)]
    pub fn tcgen05_transposed_descriptor(self, step: usize) -> u64 {
        self.transposed_descriptor(step) | VERSION
    }
}

/// A matrix of 128 rows and `K` columns: a swizzled tile, or for a [`Half`] also a transposed one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no left operand of `{T}` with 128 rows and {K} columns"
)]
pub trait Left<T, const K: usize> {
    /// Its transpose, which lies as a right operand does.
    #[doc(hidden)]
    type Transpose: Right<T, K, ROWS>;
    #[doc(hidden)]
    fn transpose(self) -> Self::Transpose;
}

impl<T: Element, const K: usize, S: Swizzled> Left<T, K> for SharedTile<Tile<T, ROWS, K, S>> {
    type Transpose = Transposed<Tile<T, ROWS, K, S>>;

    #[inline(always)]
    fn transpose(self) -> Self::Transpose {
        self.transposed()
    }
}

impl<T: Half, const K: usize, S: Swizzled> Left<T, K> for Transposed<Tile<T, K, ROWS, S>> {
    type Transpose = SharedTile<Tile<T, K, ROWS, S>>;

    #[inline(always)]
    fn transpose(self) -> Self::Transpose {
        self.0
    }
}

impl<const N: usize> Columns<N> {
    /// Starts to add A × B to the columns, or to replace them unless `accumulate`. A has 128 rows
    /// and `K` columns, and B has `K` rows and `N` columns.
    ///
    /// # Safety
    /// One thread runs this call, on allocated columns. The tiles are filled, by TMA or before a
    /// [`tma::fence`](crate::tma::fence) and a barrier. Until the barrier of a later
    /// [`commit`](super::commit) has been waited for, the tiles stay unchanged, and only this
    /// thread's products use the columns.
    #[inline(always)]
    pub unsafe fn multiply<T: Factor, const K: usize>(
        self,
        a: impl Left<T, K>,
        b: impl Right<T, K, N>,
        accumulate: bool,
    ) {
        // SAFETY: the caller's contract.
        unsafe { self.multiply_transposed(a.transpose(), b, accumulate) }
    }

    /// # Safety
    /// As for [`Self::multiply`].
    #[inline(always)]
    unsafe fn multiply_transposed<T, const K: usize, A, B>(self, a: A, b: B, accumulate: bool)
    where
        T: Factor,
        A: Right<T, K, ROWS>,
        B: Right<T, K, N>,
    {
        let instruction = const {
            assert!(
                (K * size_of::<T>()).is_multiple_of(STEP),
                "K must be a multiple of 32 bytes"
            );
            let dense = Instruction::<T>::new(ROWS, N);
            dense
                .transposed(!A::IS_TRANSPOSED, !B::IS_TRANSPOSED)
                .bits()
        };
        for step in 0..K * size_of::<T>() / STEP {
            let a = a.step(step, !A::IS_TRANSPOSED) | VERSION;
            let b = b.step(step, !B::IS_TRANSPOSED) | VERSION;
            // SAFETY: the caller's contract.
            unsafe { T::start(self.address(), a, b, instruction, accumulate || step > 0) };
        }
    }
}
