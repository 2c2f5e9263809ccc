//! Work that the threads of a group deal out among themselves.

mod slices;
mod wide;
mod work;

pub use slices::{Stretched, Values};
pub use wide::Wide;
pub use work::{Indices, Positions, Share};
