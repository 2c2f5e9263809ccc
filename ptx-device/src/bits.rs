//! Plain data as bytes that can pass between threads.

use core::mem::MaybeUninit;
use core::slice;

use ptx_sys::{DeviceCopy, KernelArg};

/// A `T` as 32-bit words, for passing it through something that takes only those. Any word may be
/// given any value.
#[repr(C, align(4))]
pub struct Words<T>(MaybeUninit<Padded<T>>);

#[repr(C, align(4))]
struct Padded<T>(T);

impl<T: KernelArg> Words<T> {
    /// All zeros.
    #[inline(always)]
    pub fn zeros() -> Self {
        Words(MaybeUninit::zeroed())
    }

    /// Those of `value`, with zeros for its padding.
    #[inline(always)]
    pub fn of(value: T) -> Self {
        let mut bits = Self::zeros();
        value.write_to(bits.units());
        bits
    }

    /// The bytes of the value as `U`s: unsigned integers, or arrays of them.
    #[inline(always)]
    pub(crate) fn units<U: Unit>(&mut self) -> &mut [U] {
        assert!(align_of::<U>() <= align_of::<Self>());
        // SAFETY: the bytes are initialised and aligned, and any bytes are a `U`.
        unsafe {
            slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), size_of::<T>() / size_of::<U>())
        }
    }

    /// The words. The last is filled up with zeros.
    #[inline(always)]
    pub fn words(&mut self) -> &mut [u32] {
        // SAFETY: as in `units`.
        unsafe { slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), size_of::<Self>() / 4) }
    }

    /// The value. Whatever the bytes are, it is a valid one: a `bool` is true unless its byte is 0.
    #[inline(always)]
    pub fn value(mut self) -> T {
        T::make_valid(self.units());
        // SAFETY: `make_valid` has seen to that.
        unsafe { self.0.assume_init().0 }
    }
}

/// A type with no padding, of which any bytes are a value.
pub(crate) trait Unit: Copy {}

impl Unit for u8 {}
impl Unit for u16 {}
impl Unit for u32 {}
impl Unit for u64 {}
impl Unit for [u32; 2] {}
impl Unit for [u32; 4] {}

/// The `T` whose bytes are all zero.
#[inline(always)]
pub(crate) fn zero<T: DeviceCopy>() -> T {
    // SAFETY: `DeviceCopy` promises that it is a value.
    unsafe { core::mem::zeroed() }
}
