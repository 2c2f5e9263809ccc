//! Every `mma` and `wgmma` variant as a trait impl, for code that is generic over shape and type.
//!
//! Each trait is implemented on a [`Shape`]. Its parameters are the element types in the order of
//! the mnemonic, then the mnemonic's other modifiers: `()`, one type of [`option`], or a tuple.
//! Sparse and integer `wgmma` need the feature `all-wgmma`, as they are slow to build.
//!
//! ```no_run
//! use ptx_sys::matrix::{Fragment, Mma, Shape};
//!
//! unsafe fn product<T>(a: <Shape<16, 8, 16> as Mma<f32, T, T>>::A) -> f32
//! where
//!     Shape<16, 8, 16>: Mma<f32, T, T, D = [f32; 4]>,
//! {
//!     let d = unsafe { Shape::mma(a, Fragment::zero(), Fragment::zero()) };
//!     d[0]
//! }
//! ```

#[macro_use]
mod impls;
#[rustfmt::skip]
mod generated;

pub use generated::option;

use crate::InFlight;

/// The product of an `M`×`K` and a `K`×`N` matrix.
pub struct Shape<const M: usize, const N: usize, const K: usize>;

/// The element type `.s4`.
pub enum S4 {}
/// The element type `.u4`.
pub enum U4 {}
/// The element type `.b1`.
pub enum B1 {}

/// One thread's share of a matrix: an array of registers.
pub trait Fragment: Copy + AsRef<[Self::Register]> + AsMut<[Self::Register]> {
    /// What one register holds.
    type Register: Copy;
    /// How many there are.
    const LEN: usize;

    /// The fragment of a matrix of zeros.
    fn zero() -> Self;
}

impl<T: Copy + Default, const N: usize> Fragment for [T; N] {
    type Register = T;
    const LEN: usize = N;

    #[inline(always)]
    fn zero() -> Self {
        [T::default(); N]
    }
}

/// The scale factors of one matrix of a block-scaled product, and which of them to use.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// Up to four factors, one a byte.
    pub factors: u32,
    /// Which bytes count.
    pub byte: u16,
    /// Which threads' factors count.
    pub thread: u16,
}

macro_rules! warp_product {
    ($(#[$doc:meta])* $name:ident $(<$selector:ident>)? $function:ident($($more:tt)*)) => {
        $(#[$doc])*
        #[diagnostic::on_unimplemented(message = "PTX has no such product for `{Self}`")]
        pub trait $name<D, A, B, C = D, Options = ()> {
            /// A fragment of A.
            type A: Fragment;
            /// A fragment of B.
            type B: Fragment;
            /// A fragment of C.
            type C: Fragment;
            /// A fragment of D.
            type D: Fragment;

            /// Computes A × B + C.
            ///
            /// # Safety
            /// All 32 threads of the warp run this call together.
            #[allow(unused_variables)]
            unsafe fn $function$(<const $selector: u32>)?(
                a: Self::A, b: Self::B, c: Self::C, $($more)*
            ) -> Self::D {
                crate::operand::off_device(())
            }
        }
    };
}

warp_product! {
    /// `mma.sync`.
    Mma mma()
}
warp_product! {
    /// `mma.sp.sync`, with a sparse A.
    SparseMma<SELECTOR> sparse_mma(metadata: u32)
}
warp_product! {
    /// `mma.sync` with `.block_scale`.
    ScaledMma scaled_mma(scale_a: Scale, scale_b: Scale)
}
warp_product! {
    /// `mma.sp.sync` with `.block_scale`.
    SparseScaledMma<SELECTOR> sparse_scaled_mma(metadata: u32, scale_a: Scale, scale_b: Scale)
}

/// The immediates of a `wgmma`. Setting one that the variant lacks fails the build.
pub trait Flags {
    /// 1, or -1 to negate A.
    const SCALE_A: i32 = 1;
    /// 1, or -1 to negate B.
    const SCALE_B: i32 = 1;
    /// 1 if A lies in shared memory with M as its contiguous side.
    const TRANSPOSE_A: i32 = 0;
    /// 1 if B lies in shared memory with N as its contiguous side.
    const TRANSPOSE_B: i32 = 0;
}

/// Nothing negated, and K contiguous in both matrices.
pub enum Plain {}

impl Flags for Plain {}

/// Nothing negated, and the matrices transposed as it says.
pub enum Transposed<const A: bool, const B: bool> {}

impl<const A: bool, const B: bool> Flags for Transposed<A, B> {
    const TRANSPOSE_A: i32 = A as i32;
    const TRANSPOSE_B: i32 = B as i32;
}

macro_rules! warpgroup_product {
    ($(#[$doc:meta])* $name:ident $(<$selector:ident>)? $shared:ident $held:ident($($more:tt)*)) => {
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = "there is no such product for `{Self}`",
            note = "sparse and integer ones need the feature `all-wgmma` of ptx-sys"
        )]
        pub trait $name<D, A, B, Options = ()> {
            /// A fragment of A in registers.
            type A: Fragment + InFlight<Ready = Self::A>;
            /// A fragment of D, as the wait gives it.
            type D: Fragment;
            /// D while it is in flight.
            type Accumulator: InFlight<Ready = Self::D> + From<Self::D> + Default;

            /// Starts D = A × B, plus D if `accumulate`, with A and B given by descriptors.
            ///
            /// # Safety
            /// All 128 threads of the warpgroup run this call together, after a `wgmma.fence`
            /// that covers `d`. The descriptors are valid, and their matrices stay unchanged
            /// until a `wgmma.wait_group` has ended the product.
            #[allow(unused_variables)]
            unsafe fn $shared<F: Flags $(, const $selector: u32)?>(
                d: &mut Self::Accumulator, a: u64, b: u64, $($more)* accumulate: bool,
            ) {
                crate::operand::off_device(())
            }

            /// The same with A in registers.
            ///
            /// # Safety
            /// As above, and the fence and the wait cover `a` too.
            #[allow(unused_variables)]
            unsafe fn $held<F: Flags $(, const $selector: u32)?>(
                d: &mut Self::Accumulator, a: Self::A, b: u64, $($more)* accumulate: bool,
            ) {
                crate::operand::off_device(())
            }
        }
    };
}

warpgroup_product! {
    /// `wgmma.mma_async`.
    Wgmma wgmma wgmma_from_registers()
}
warpgroup_product! {
    /// `wgmma.mma_async.sp`, with a sparse A.
    SparseWgmma<SELECTOR> sparse_wgmma sparse_wgmma_from_registers(metadata: u32,)
}
