//! A buffer that the host may leave out.

use core::marker::PhantomData;

use bytemuck::Zeroable;

use super::sealed::Sealed;
use super::{KernelParam, Passing, Slice, SliceMut};
use crate::runtime::hints::lent;
use crate::{DeviceCopy, KernelArg};

/// A [`Slice`] or [`SliceMut`] that may be absent, in which case its address is null.
pub struct Optional<P>(PhantomData<P>);

impl<P> Sealed for Optional<P> {}

/// The address of an optional [`Slice`].
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ReadOnlyOrNull<T>(*const T);

// SAFETY: it is a pointer.
unsafe impl<T> Zeroable for ReadOnlyOrNull<T> {}

// SAFETY: as for `ReadOnly`.
unsafe impl<T: DeviceCopy> KernelArg for ReadOnlyOrNull<T> {
    type Passed = Option<&'static ()>;
    type Pointee = T;
}

impl<T: DeviceCopy> Passing for Optional<Slice<T>> {
    type Raw = Option<(*const T, usize)>;
    type Head = ReadOnlyOrNull<T>;
    type Tail = usize;
    type Element = T;
    const LAYOUT: u64 = 3;

    #[inline(always)]
    fn join(ReadOnlyOrNull(start): Self::Head, length: usize) -> Self::Raw {
        (!start.is_null()).then_some((start, length))
    }

    #[inline(always)]
    unsafe fn announce(start: Self::Head, _: usize) {
        // SAFETY: the host lends it so.
        unsafe { lent(start.0, 0, true) }
    }
}

impl<T: DeviceCopy> Passing for Optional<SliceMut<T>> {
    type Raw = Option<(*mut T, usize)>;
    type Head = *mut T;
    type Tail = usize;
    type Element = T;
    const LAYOUT: u64 = 4;

    #[inline(always)]
    fn join(start: *mut T, length: usize) -> Self::Raw {
        (!start.is_null()).then_some((start, length))
    }

    #[inline(always)]
    unsafe fn announce(start: *mut T, _: usize) {
        // SAFETY: the host lends it so.
        unsafe { lent(start, 0, false) }
    }
}

// SAFETY: every thread has a `P` made as usual, or none has.
unsafe impl<P: KernelParam> KernelParam for Option<P>
where
    Optional<P::Passing>: Passing<Raw = Option<<P::Passing as Passing>::Raw>>,
{
    type Passing = Optional<P::Passing>;

    #[inline(always)]
    unsafe fn from_raw(raw: Option<<P::Passing as Passing>::Raw>) -> Self {
        // SAFETY: the caller's contract.
        Some(unsafe { P::from_raw(raw?) })
    }
}
