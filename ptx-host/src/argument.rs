//! What the host may give for each kind of parameter.

use bytemuck::Pod;
use cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice};
use ptx_sys::__runtime::AsPod;
use ptx_sys::param::{FieldList, Fields, IntoFields, Optional, Pair, Passing, Record};
use ptx_sys::param::{Slice, SliceMut, Value};
use ptx_sys::{DeviceCopy, Global, KernelArg};

use crate::buffer::{Buffer, View, ViewMut};
use crate::call::Call;

/// Something that can be given for a parameter that is passed as `P`.
///
/// | The kernel takes | The host gives |
/// | --- | --- |
/// | plain data `T`, or `#[grid_constant] &T` | `T` |
/// | `&[T]` | `&Buffer<T>` |
/// | an output view of `T` | `&mut Buffer<T>` |
/// | `Matrix<T>`, `Volume<T>` | `(&Buffer<T>, shape)`: an array of sides, or a [`Shape`](crate::Shape) |
/// | `Rows<T, _>`, `Tiles<T, ..>` | `(&mut Buffer<T>, shape)` |
/// | `SharedArray<T>`, `SharedArray<T, 2>` | its length, or `[rows, columns]` |
/// | an `Option` of a slice or an `Output` | an `Option` of the same, or just the buffer |
/// | `*const T`, `Global<T>` | `&Buffer<T>`, `&mut Buffer<T>`, or the address itself |
/// | `*mut T` | `&mut Buffer<T>`, or the address itself |
/// | `Texture<T, G>`, `Surface<T, G>`, or either's handle as a `u64` | a [`&Texture`](crate::texture::Texture) or a [`&Surface`](crate::texture::Surface) |
/// | a struct `S` that derives `KernelParam` | an `SArgs` of its fields' arguments |
///
/// A [`View`] or [`ViewMut`], and cudarc's `CudaSlice`, `CudaView` and `CudaViewMut`, do wherever a
/// [`Buffer`] does. To add a type, hand one of those on to [`Call::argument`].
///
/// # Safety
///
/// `add_to` returns the call that it was given, with exactly one argument added, which is passed
/// as `P`. A buffer in it is borrowed from `self`.
///
/// ```
/// # use ptx_host::{Argument, Buffer, Call, param::{Slice, SliceMut}};
/// struct Tensor(Buffer<f32>);
///
/// // SAFETY: it adds its buffer, passed in the same way.
/// unsafe impl Argument<SliceMut<f32>> for &mut Tensor {
///     fn add_to<'a>(self, call: Call<'a>) -> Call<'a> where Self: 'a {
///         call.argument::<SliceMut<f32>>(&mut self.0)
///     }
/// }
/// ```
///
/// Safe code cannot pass a shared borrow off as an output:
///
/// ```compile_fail,E0200
/// # use ptx_host::{Argument, Buffer, Call, param::{Slice, SliceMut}};
/// # struct Tensor(Buffer<f32>);
/// impl Argument<SliceMut<f32>> for &Tensor {
///     fn add_to<'a>(self, call: Call<'a>) -> Call<'a> where Self: 'a {
///         call.argument::<Slice<f32>>(&self.0)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be given for a kernel parameter that is passed as `{P}`",
    note = "plain data is given as itself, a slice as `&Buffer<T>`, and an output as `&mut Buffer<T>`"
)]
pub unsafe trait Argument<P> {
    /// Adds it to `call`.
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a;
}

impl<'a> Call<'a> {
    /// Adds the next argument.
    #[inline]
    pub fn argument<P>(self, argument: impl Argument<P> + 'a) -> Self {
        argument.add_to(self)
    }
}

/// A borrow of a buffer of any kind. No other crate can name this trait.
pub trait Lend<T>: Sized {
    /// The buffer's length.
    fn elements(&self) -> usize;

    /// Adds its address alone, for a parameter that only reads.
    fn lend<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a;
}

/// The only borrow of a buffer.
pub trait LendMut<T>: Lend<T> {
    /// Adds its address alone, for a parameter that may write.
    fn lend_mut<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a;
}

/// Implements `Argument<$passing>` with a body that has `$this` and `$call`.
macro_rules! argument {
    (impl[$($generics:tt)*] $passing:ty, $ty:ty: |$this:pat_param, $call:ident| $body:expr) => {
        // SAFETY: the body adds the head and the tail of that way of passing.
        unsafe impl<$($generics)*> Argument<$passing> for $ty {
            #[inline(always)]
            fn add_to<'a>(self, $call: Call<'a>) -> Call<'a> where Self: 'a {
                let $this = self;
                $body
            }
        }
    };
}

argument!(impl[T: KernelArg] Value<T>, T: |value, call| call.value(value));
argument!(impl[T: Pod] Value<AsPod<T>>, T: |value, call| call.value(AsPod(value)));

macro_rules! lend {
    ($kind:ident $method:ident: $ty:ty => $($slice:ty),*; $($pointer:ty),*) => {
        $(argument!(impl[T: DeviceCopy] $slice, $ty: |buffer, call| {
            let length = Lend::elements(&buffer);
            $kind::$method(buffer, call).value(length)
        });)*
        $(argument!(impl[T: DeviceCopy] Value<$pointer>, $ty: |buffer, call| $kind::$method(buffer, call));)*
    };
}

macro_rules! readable {
    (|$this:ident, $call:ident| $body:expr; $($ty:ty),*) => {$(
        impl<T: DeviceCopy> Lend<T> for $ty {
            #[inline]
            fn elements(&self) -> usize {
                (**self).len()
            }

            #[inline(always)]
            #[allow(clippy::needless_borrow, clippy::borrow_deref_ref, reason = "only for some types")]
            fn lend<'a>(self, $call: Call<'a>) -> Call<'a> where Self: 'a {
                let $this = self;
                $body
            }
        }

        lend!(Lend lend: $ty => Slice<T>, Optional<Slice<T>>; *const T);
    )*};
}

macro_rules! writable {
    (|$this:ident, $call:ident| $body:expr; $($ty:ty),*) => {$(
        impl<T: DeviceCopy> LendMut<T> for $ty {
            #[inline(always)]
            #[allow(clippy::needless_borrow, reason = "only for some types")]
            fn lend_mut<'a>(self, $call: Call<'a>) -> Call<'a> where Self: 'a {
                let $this = self;
                $body
            }
        }

        lend!(LendMut lend_mut: $ty => SliceMut<T>, Optional<SliceMut<T>>; *mut T, Global<T>);
    )*};
}

readable!(|buffer, call| call.buffer::<T>(&buffer, false);
    &Buffer<T>, &mut Buffer<T>, View<'_, T>, &View<'_, T>, ViewMut<'_, T>, &ViewMut<'_, T>, &mut ViewMut<'_, T>);
writable!(|buffer, call| call.buffer::<T>(&buffer, true);
    &mut Buffer<T>, ViewMut<'_, T>, &mut ViewMut<'_, T>);
readable!(|buffer, call| call.cuda::<T>(DeviceSlice::stream(&*buffer).clone(), move |on| { let moved = buffer; (*moved).device_ptr(on) });
    &CudaSlice<T>, &mut CudaSlice<T>, &CudaView<'_, T>, &CudaViewMut<'_, T>, &mut CudaViewMut<'_, T>);
writable!(|buffer, call| call.cuda::<T>(DeviceSlice::stream(&*buffer).clone(), move |on| { let moved = buffer; moved.device_ptr_mut(on) });
    &mut CudaSlice<T>, &mut CudaViewMut<'_, T>);

/// A `Global<T>` from a shared borrow only reads.
macro_rules! read_only_global {
    ($($ty:ty),*) => {$(lend!(Lend lend: $ty => ; Global<T>);)*};
}

read_only_global!(&Buffer<T>, View<'_, T>, &View<'_, T>, &ViewMut<'_, T>);
read_only_global!(&CudaSlice<T>, &CudaView<'_, T>, &CudaViewMut<'_, T>);

// Each has just one impl for an `Option`, so that a bare `None` needs no type.
argument!(impl[T: DeviceCopy] Optional<Slice<T>>, Option<&Buffer<T>>: |buffer, call| match buffer {
    Some(buffer) => call.argument::<Slice<T>>(buffer),
    None => call.value(0u64).value(0usize),
});
argument!(impl[T: DeviceCopy] Optional<SliceMut<T>>, Option<&mut Buffer<T>>: |buffer, call| match buffer {
    Some(buffer) => call.argument::<SliceMut<T>>(buffer),
    None => call.value(0u64).value(0usize),
});

/// A list of arguments for a list of ways of passing.
pub trait ArgumentList<L> {
    fn add_fields<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a;
}

impl ArgumentList<()> for () {
    fn add_fields<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        call
    }
}

impl<P: Passing, L: FieldList, A: Argument<P>, Rest: ArgumentList<L>> ArgumentList<(P, L)>
    for (A, Rest)
{
    #[inline]
    fn add_fields<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        call.group::<<(P, L) as FieldList>::Packed>(|call| {
            let call = call.group::<Pair<P::Head, P::Tail>>(|call| self.0.add_to(call));
            self.1.add_fields(call)
        })
    }
}

// SAFETY: it adds each field's argument where `Fields` expects it.
unsafe impl<S: Record, A> Argument<Fields<S>> for A
where
    A: IntoFields<Arguments = S::Arguments, List: ArgumentList<S::List>>,
{
    #[inline]
    fn add_to<'a>(self, call: Call<'a>) -> Call<'a>
    where
        Self: 'a,
    {
        self.into_fields().add_fields(call)
    }
}
