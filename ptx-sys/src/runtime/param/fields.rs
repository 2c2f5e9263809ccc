//! A struct of parameters, as `#[derive(KernelParam)]` passes it.
//!
//! Its fields form a list `(A, (B, ()))`. They travel in one PTX parameter, laid out as the
//! `#[repr(C)]` struct `Pair<Pair<A::Head, A::Tail>, Pair<Pair<B::Head, B::Tail>, ()>>`.

use core::marker::PhantomData;

use super::Passing;
use super::sealed::Sealed;
use crate::KernelArg;
use crate::runtime::digest::{Names, mix};

/// The host gives an argument for each field of the struct `S`.
pub struct Fields<S>(PhantomData<S>);

impl<S> Sealed for Fields<S> {}

/// A struct that derives `KernelParam`.
///
/// # Safety
///
/// The element of each field can cross, unless it is `Self::Element`.
#[allow(missing_docs)]
pub unsafe trait Record {
    /// How each field is passed.
    type List: FieldList;
    /// The type that the host fills in, with `()` for each of its parameters.
    type Arguments;
    /// The struct's first type parameter, if a field lends a buffer of it, or `()`.
    type Element;
    const LAYOUT: u64;
    const NAMES: Names;
}

/// What the host fills in for a [`Record`].
pub trait IntoFields {
    /// As [`Record::Arguments`].
    type Arguments;
    /// The fields as a list.
    type List;
    /// Takes it apart.
    fn into_fields(self) -> Self::List;
}

/// Two values in C's layout.
#[derive(Clone, Copy, ptx_macros::KernelArg)]
#[repr(C)]
pub struct Pair<A, B>(A, B);

/// A list of ways of passing.
#[allow(missing_docs)]
pub trait FieldList {
    type Raw;
    type Packed: KernelArg;
    const BORROWS: bool;
    fn join(packed: Self::Packed) -> Self::Raw;
    /// # Safety
    /// The host has sent them.
    #[inline(always)]
    unsafe fn announce(_: Self::Packed) {}
}

impl FieldList for () {
    type Raw = ();
    type Packed = ();
    const BORROWS: bool = false;

    #[inline(always)]
    fn join((): ()) {}
}

impl<P: Passing, Rest: FieldList> FieldList for (P, Rest) {
    type Raw = (P::Raw, Rest::Raw);
    type Packed = Pair<Pair<P::Head, P::Tail>, Rest::Packed>;
    const BORROWS: bool = P::BORROWS || Rest::BORROWS;

    #[inline(always)]
    fn join(Pair(Pair(head, tail), rest): Self::Packed) -> Self::Raw {
        (P::join(head, tail), Rest::join(rest))
    }

    #[inline(always)]
    unsafe fn announce(Pair(Pair(head, tail), rest): Self::Packed) {
        // SAFETY: the host has sent them.
        unsafe {
            P::announce(head, tail);
            Rest::announce(rest)
        }
    }
}

impl<S: Record> Passing for Fields<S> {
    type Raw = <S::List as FieldList>::Raw;
    type Head = <S::List as FieldList>::Packed;
    type Tail = ();
    type Element = S::Element;
    const LAYOUT: u64 = mix(S::LAYOUT, Self::Head::LAYOUT);
    const NAMES: Names = S::NAMES;
    const BORROWS: bool = S::List::BORROWS;

    #[inline(always)]
    fn join(packed: Self::Head, (): ()) -> Self::Raw {
        S::List::join(packed)
    }

    #[inline(always)]
    unsafe fn announce(packed: Self::Head, (): ()) {
        // SAFETY: the host has sent them.
        unsafe { S::List::announce(packed) }
    }
}
