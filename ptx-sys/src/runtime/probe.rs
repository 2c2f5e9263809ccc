//! Lets a macro's output ask which traits a concrete type has, and choose a type by the answer.
//!
//! `Is::<T>::POD` names the inherent constant if `T` meets its bound, and [`IsNot`]'s otherwise.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::KernelArg;
use super::kernel_arg::AsPod;

/// The questions about `T`.
pub struct Is<T: ?Sized>(PhantomData<T>);

/// The answer to each question where it is no.
#[allow(missing_docs)]
pub trait IsNot {
    const ARG: bool = false;
    const POD: bool = false;
    const SAME: bool = false;
    const STATIC: bool = false;
}

impl<T: ?Sized> IsNot for Is<T> {}

impl<T: KernelArg> Is<T> {
    /// It is a [`KernelArg`].
    pub const ARG: bool = true;
}

impl<T: Pod> Is<T> {
    /// It is a [`Pod`].
    pub const POD: bool = true;
}

impl<T> Is<(T, T)> {
    /// The two types are one.
    pub const SAME: bool = true;
}

/// `fn(T)` where `T` has no elided lifetime. With one, the pointer is higher-ranked and no match.
pub trait TakesStatic {}

impl<T> TakesStatic for fn(T) {}

impl<F: TakesStatic> Is<F> {
    /// It is `fn(T)`, and `T` has no elided lifetime.
    pub const STATIC: bool = true;
}

/// Chooses what stands for a type: `ITSELF`, `AS_POD` or `NOTHING`.
pub struct Route<const WAY: u8>;

const ITSELF: u8 = 0;
const AS_POD: u8 = 1;
const NOTHING: u8 = 2;

/// The way for a type with these traits. One that `must_cross` and has neither stands for itself,
/// which draws [`KernelArg`]'s error message.
pub const fn route(is_arg: bool, is_pod: bool, must_cross: bool) -> u8 {
    match (is_arg, is_pod, must_cross) {
        (false, true, _) => AS_POD,
        (false, false, false) => NOTHING,
        _ => ITSELF,
    }
}

/// What stands for `T` on a [`Route`].
pub trait StandIn<T> {
    /// That type.
    type Type;
}

/// A [`StandIn`] that holds the `T`.
pub trait Unwrap<T>: StandIn<T> {
    /// Takes it out.
    fn unwrap(value: Self::Type) -> T;
}

impl<T> StandIn<T> for Route<ITSELF> {
    type Type = T;
}

impl<T> Unwrap<T> for Route<ITSELF> {
    #[inline(always)]
    fn unwrap(value: T) -> T {
        value
    }
}

impl<T> StandIn<T> for Route<AS_POD> {
    type Type = AsPod<T>;
}

impl<T> Unwrap<T> for Route<AS_POD> {
    #[inline(always)]
    fn unwrap(value: AsPod<T>) -> T {
        value.0
    }
}

impl<T> StandIn<T> for Route<NOTHING> {
    type Type = ();
}

/// `A` on the route numbered 0, and `B` on that numbered 1.
pub trait Either<A, B> {
    /// That type.
    type Type;
}

impl<A, B> Either<A, B> for Route<0> {
    type Type = A;
}

impl<A, B> Either<A, B> for Route<1> {
    type Type = B;
}
