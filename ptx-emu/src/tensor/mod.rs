//! What the matrix instructions compute: fragment layouts and tensor core arithmetic.
//!
//! Pure functions of a warp's registers. Knows nothing of when an instruction runs, and reads
//! shared memory only through its caller.

mod byte_matrix;
mod descriptor;
mod dot;
mod element;
mod fragment;
mod mma;
mod product;
mod scaled;
mod sparse;
pub(crate) mod tcgen05;
mod wgmma;
mod wmma;

pub use byte_matrix::ByteMatrices;
pub use mma::{Fp8Unit, Mma, Registers};
pub use scaled::Scales;
pub use sparse::Sparsity;
pub use wgmma::{MatrixA, Wgmma, WgmmaOperands};
pub use wmma::{Piece, WmmaTransfer};
