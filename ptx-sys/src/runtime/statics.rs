//! The types of `#[global]` and `#[constant]` statics.

use core::cell::UnsafeCell;
use core::ops::Deref;

use super::DeviceCopy;

/// A `#[global]` static: global memory that kernels and the host both read and write.
#[repr(transparent)]
pub struct Variable<T>(UnsafeCell<T>);

// SAFETY: it hands out raw pointers alone.
unsafe impl<T: DeviceCopy> Sync for Variable<T> {}

impl<T: DeviceCopy> Variable<T> {
    /// # Safety
    ///
    /// `T` is a `KernelArg` or a `Pod`.
    #[doc(hidden)]
    pub const unsafe fn new(value: T) -> Self {
        Variable(UnsafeCell::new(value))
    }

    /// Its address, which all threads share.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        self.0.get()
    }
}

/// A `#[constant]` static: constant memory that the host sets between launches.
#[repr(transparent)]
pub struct Constant<T>(UnsafeCell<T>);

// SAFETY: nothing writes it while a kernel runs.
unsafe impl<T: DeviceCopy> Sync for Constant<T> {}

impl<T: DeviceCopy> Constant<T> {
    /// # Safety
    ///
    /// `T` is a `KernelArg` or a `Pod`.
    #[doc(hidden)]
    pub const unsafe fn new(value: T) -> Self {
        Constant(UnsafeCell::new(value))
    }
}

impl<T> Deref for Constant<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: nothing writes it while a kernel runs.
        unsafe { &*self.0.get() }
    }
}
