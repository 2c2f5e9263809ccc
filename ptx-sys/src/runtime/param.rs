//! How a kernel's parameters travel from the host, and how to add a kind of parameter.
//!
//! A parameter's type picks one of the ways of [`Passing`], which decides what the host may give
//! for it and which PTX parameters carry it.

mod fields;
mod optional;

use core::marker::PhantomData;
use core::{ptr, slice};

use bytemuck::Zeroable;
pub use fields::Fields;
#[doc(hidden)]
pub use fields::{FieldList, IntoFields, Pair, Record};
pub use optional::Optional;

use super::digest::{Names, mix};
use super::hints::lent;
use super::{DeviceCopy, KernelArg};

/// A type that a kernel can take.
///
/// Derive it for a struct of slices, views and plain data.
///
/// # Safety
///
/// Every thread of a launch makes its own value from the same raw parts. Whatever safe code can do
/// with all those values at once must be sound. A type that borrows a buffer has exactly one
/// lifetime, which `#[kernel]` ties to the launch.
pub unsafe trait KernelParam {
    /// How it travels.
    type Passing: Passing;

    /// Makes the value that one thread sees.
    ///
    /// # Safety
    ///
    /// `raw` keeps the promise of [`Self::Passing`], and this is the thread's only call for it.
    unsafe fn from_raw(raw: <Self::Passing as Passing>::Raw) -> Self;
}

/// A way from the host to a kernel: [`Value`], [`Slice`], [`SliceMut`] and the like.
pub trait Passing: sealed::Sealed {
    /// What arrives.
    type Raw;
    /// The first PTX parameter.
    #[doc(hidden)]
    type Head: KernelArg;
    /// The second, or `()`. Apart, and not in a struct, a pointer is known to be global.
    #[doc(hidden)]
    type Tail: KernelArg;
    /// The buffer's element or the pointer's target, or `()`. `#[kernel]` checks that it can cross.
    #[doc(hidden)]
    type Element;
    /// The digest of all but the element.
    #[doc(hidden)]
    const LAYOUT: u64;
    #[doc(hidden)]
    const NAMES: Names = Names::of::<Self>(&[Self::Head::NAMES, Self::Tail::NAMES]);
    /// Whether what arrives is valid only during the launch.
    #[doc(hidden)]
    const BORROWS: bool = true;
    #[doc(hidden)]
    fn join(head: Self::Head, tail: Self::Tail) -> Self::Raw;
    /// Tells the code generator of any buffer. The arguments are those that the host has sent.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn announce(_: Self::Head, _: Self::Tail) {}
}

pub(super) mod sealed {
    pub trait Sealed {}
    impl<T> Sealed for super::Value<T> {}
    impl<T> Sealed for super::Slice<T> {}
    impl<T> Sealed for super::SliceMut<T> {}
}

/// The host gives a `T`, and a copy arrives.
pub struct Value<T>(PhantomData<T>);

/// The host lends a buffer, which nothing writes during the launch. Address and length arrive.
pub struct Slice<T>(PhantomData<T>);

/// The host lends a buffer to this parameter alone. Address and length arrive.
pub struct SliceMut<T>(PhantomData<T>);

/// The address of a [`Slice`].
#[doc(hidden)]
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ReadOnly<T>(pub(super) *const T);

// SAFETY: it is a pointer.
unsafe impl<T> Zeroable for ReadOnly<T> {}

// SAFETY: it is a pointer, and only the address of a lent buffer is ever passed as one.
unsafe impl<T: DeviceCopy> KernelArg for ReadOnly<T> {
    // A reference in the kernel's signature tells LLVM that nothing writes there. So it moves loads
    // past stores, and makes them `ld.global.nc`. An empty slice has no byte to refer to.
    type Passed = &'static ();
    type Pointee = T;
}

impl<T: KernelArg> Passing for Value<T> {
    type Raw = T;
    type Head = T;
    type Tail = ();
    type Element = T::Pointee;
    const LAYOUT: u64 = T::LAYOUT;
    const BORROWS: bool = false;

    #[inline(always)]
    fn join(value: T, (): ()) -> T {
        value
    }
}

impl<T: DeviceCopy> Passing for Slice<T> {
    type Raw = (*const T, usize);
    type Head = ReadOnly<T>;
    type Tail = usize;
    type Element = T;
    const LAYOUT: u64 = 1;

    #[inline(always)]
    fn join(ReadOnly(start): ReadOnly<T>, length: usize) -> Self::Raw {
        (start, length)
    }

    #[inline(always)]
    unsafe fn announce(start: ReadOnly<T>, length: usize) {
        // SAFETY: the host lends it so.
        unsafe { lent(start.0, length, true) }
    }
}

impl<T: DeviceCopy> Passing for SliceMut<T> {
    type Raw = (*mut T, usize);
    type Head = *mut T;
    type Tail = usize;
    type Element = T;
    const LAYOUT: u64 = 2;

    #[inline(always)]
    fn join(start: *mut T, length: usize) -> Self::Raw {
        (start, length)
    }

    #[inline(always)]
    unsafe fn announce(start: *mut T, length: usize) {
        // SAFETY: the host lends it so.
        unsafe { lent(start, length, false) }
    }
}

// SAFETY: each thread has its own copy.
unsafe impl<T: KernelArg> KernelParam for T {
    type Passing = Value<T>;

    #[inline(always)]
    unsafe fn from_raw(value: T) -> T {
        value
    }
}

// SAFETY: the threads only read.
unsafe impl<T: DeviceCopy> KernelParam for &[T] {
    type Passing = Slice<T>;

    #[inline(always)]
    unsafe fn from_raw((start, length): (*const T, usize)) -> Self {
        // SAFETY: the host lends a live buffer, whose address is never null.
        unsafe { slice::from_raw_parts(start, length) }
    }
}

/// All that host and device must agree on for one parameter. It is implemented for a way of
/// passing, paired with the [`KernelArg`] that stands for its element.
#[doc(hidden)]
pub trait Signature {
    type Passing: Passing;
    const LAYOUT: u64;
    const NAMES: Names;
}

impl<P: Passing, E: KernelArg> Signature for (P, E) {
    type Passing = P;
    const LAYOUT: u64 = mix(P::LAYOUT, E::LAYOUT);
    const NAMES: Names = Names::of::<()>(&[P::NAMES, E::NAMES]);
}

#[doc(hidden)]
pub type Head<P> = <<P as Passing>::Head as KernelArg>::Passed;

#[doc(hidden)]
pub type Tail<P> = <P as Passing>::Tail;

/// # Safety
///
/// As for [`KernelParam::from_raw`].
#[doc(hidden)]
#[inline(always)]
pub unsafe fn receive<T: KernelParam>(head: Head<T::Passing>, tail: Tail<T::Passing>) -> T {
    // `transmute_copy` can panic, which would bring `core::fmt` into every build for a while.
    // SAFETY: `Passed` has the bytes of the type that it stands for.
    unsafe {
        let head = ptr::read_unaligned((&raw const head).cast());
        T::Passing::announce(head, tail);
        T::from_raw(T::Passing::join(head, tail))
    }
}

/// `T`, in an alias that must mention `Generics`.
#[doc(hidden)]
pub type Using<Generics, T> = <PhantomData<(Generics, T)> as Second>::Type;

#[doc(hidden)]
pub trait Second {
    type Type;
}

impl<A, B> Second for PhantomData<(A, B)> {
    type Type = B;
}

/// How many PTX parameters carry it. rustc drops those with no bytes.
#[doc(hidden)]
pub const fn ptx_parameters<P: Passing>() -> usize {
    (size_of::<P::Head>() != 0) as usize + (size_of::<P::Tail>() != 0) as usize
}
