//! Positions and extents.

/// A position or an extent in a launch. `x` changes fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(alias = "dim3")]
#[allow(missing_docs)]
pub struct Dim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

/// Reads a special register that has three parts. Those that go unused cost nothing.
macro_rules! special {
    ($name:literal) => {
        $crate::dim::Dim3 {
            x: ::ptx_sys::ptx!(concat!($name, ".x")),
            y: ::ptx_sys::ptx!(concat!($name, ".y")),
            z: ::ptx_sys::ptx!(concat!($name, ".z")),
        }
    };
}

pub(crate) use special;

/// How many threads a block has.
#[inline(always)]
pub(crate) fn block_threads() -> u32 {
    let size = special!("%ntid");
    let threads = size.x * size.y * size.z;
    // SAFETY: no GPU launches another number.
    unsafe { core::hint::assert_unchecked(threads.wrapping_sub(1) < 1024) };
    threads
}
