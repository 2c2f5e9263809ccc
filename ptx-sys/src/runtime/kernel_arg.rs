//! Plain data that host and device share.

use core::marker::PhantomData;
use core::{ptr, slice};

use bytemuck::{Pod, Zeroable};

use super::digest::{Names, layout_of};

/// A type that a buffer can hold: every [`KernelArg`], and every [`bytemuck::Pod`].
///
/// Use it to bound the elements of a generic kernel or of a view. It admits a few more types, such
/// as tuples, and `#[kernel]` refuses those in each instance.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shared between host and device",
    label = "not plain data",
    note = "derive `ptx_sys::KernelArg` or `bytemuck::Pod` for it"
)]
pub trait DeviceCopy: Zeroable + Copy + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Zeroable + Copy + 'static> DeviceCopy for T {}

/// Plain data that means the same on host and device: a kernel's argument, or a buffer's element.
///
/// Derive it for a `#[repr(C)]` struct or an enum with a fixed `repr`. A [`bytemuck::Pod`] type
/// crosses without it.
///
/// # Safety
///
/// The type holds no reference and owns nothing, and all zeros are a valid value of it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shared between host and device",
    label = "not plain data",
    note = "numbers, raw pointers, arrays, `bytemuck::Pod` types and those with `#[derive(KernelArg)]` can",
    note = "a kernel can also take `&[T]` and `#[grid_constant] name: &T`, but nothing `&mut`"
)]
pub unsafe trait KernelArg: DeviceCopy {
    /// A digest of the type's name, size, alignment and fields. A launcher does not compile unless
    /// the host's equals the device's.
    #[doc(hidden)]
    const LAYOUT: u64 = layout_of::<Self>("", &[]);

    /// The names of the types in it, which cover what `LAYOUT` cannot see.
    #[doc(hidden)]
    const NAMES: Names = Names::of::<Self>(&[]);

    /// Whether `tensor_maps` can find any.
    #[doc(hidden)]
    const HAS_TENSOR_MAP: bool = false;

    /// A mixture of valid values is valid, if it is made of aligned pieces of this many bytes.
    /// Only an enum needs more than 1, and `usize::MAX` says that no size will do.
    #[doc(hidden)]
    const PIECE: usize = 1;

    /// `Self`, or `Packed<Self>`: what a kernel's signature says.
    #[doc(hidden)]
    type Passed: Copy;

    /// What a pointer points to, and `()` for any other type.
    #[doc(hidden)]
    type Pointee;

    /// Copies the value to `bytes`, which has its size, and leaves out any padding.
    #[doc(hidden)]
    #[inline(always)]
    fn write_to(&self, bytes: &mut [u8]) {
        // SAFETY: a type that may have padding has a method of its own.
        let own = unsafe { slice::from_raw_parts(ptr::from_ref(self).cast(), size_of::<Self>()) };
        bytes.copy_from_slice(own);
    }

    /// Turns any `size_of::<Self>()` bytes into a valid value, and leaves a valid value as it is.
    #[doc(hidden)]
    #[inline(always)]
    fn make_valid(_bytes: &mut [u8]) {}

    /// Visits the bytes of each tensor map among the bytes of a value.
    #[doc(hidden)]
    fn tensor_maps(_bytes: &[u8], _visit: &mut dyn FnMut(&[u8])) {}
}

/// The `PIECE` of a `T` whose parts have these. A piece that `T` does not keep aligned is of no use.
pub const fn piece_of<T>(mut parts: &[usize]) -> usize {
    let mut piece = 1;
    while let [part, rest @ ..] = parts {
        (piece, parts) = (if *part > piece { *part } else { piece }, rest);
    }
    if piece <= align_of::<T>() {
        piece
    } else {
        usize::MAX
    }
}

/// rustc cannot pass a kernel more alignment than 16. The linker restores the real one.
#[derive(Clone, Copy)]
#[repr(C, packed(16))]
pub struct Packed<T: Copy>(T);

/// Stands in for a `Pod` type. Coherence rules out `impl<T: Pod> KernelArg for T`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct AsPod<T>(pub T);

// SAFETY: it is a `T`.
unsafe impl<T: Pod> Zeroable for AsPod<T> {}

// SAFETY: a `Pod` has a fixed layout and no pointer, and any bits are a value of it.
unsafe impl<T: Pod> KernelArg for AsPod<T> {
    type Passed = Packed<Self>;
    type Pointee = ();
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        // SAFETY: a number.
        unsafe impl KernelArg for $ty {
            const LAYOUT: u64 = layout_of::<Self>(stringify!($ty), &[]);
            type Passed = Self;
            type Pointee = ();
        }
    )*};
}

scalars!(u8, u16, u32, u64, u128, usize, f32, f64);
scalars!(i8, i16, i32, i64, i128, isize, ());

// SAFETY: zero is `false`.
unsafe impl KernelArg for bool {
    const LAYOUT: u64 = layout_of::<Self>("bool", &[]);
    type Passed = Self;
    type Pointee = ();

    #[inline(always)]
    fn make_valid(bytes: &mut [u8]) {
        bytes[0] = (bytes[0] != 0) as u8;
    }
}

macro_rules! pointers {
    ($($ty:ty),*) => {$(
        // SAFETY: following a raw pointer takes `unsafe` of its own.
        unsafe impl<T: 'static> KernelArg for $ty {
            const LAYOUT: u64 = layout_of::<Self>(stringify!($ty), &[]);
            type Passed = Self;
            type Pointee = T;
        }
    )*};
}

pointers!(*const T, *mut T, crate::Global<T>);

// SAFETY: it is a number.
unsafe impl<T> Zeroable for crate::Global<T> {}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + 'static> KernelArg for PhantomData<T> {
    type Passed = Self;
    type Pointee = ();
}

// SAFETY: the elements are plain data.
unsafe impl<T: KernelArg, const N: usize> KernelArg for [T; N] {
    const LAYOUT: u64 = layout_of::<Self>("array", &[(0, T::LAYOUT)]);
    const NAMES: Names = T::NAMES;
    const HAS_TENSOR_MAP: bool = T::HAS_TENSOR_MAP;
    const PIECE: usize = T::PIECE;
    type Passed = Packed<Self>;
    type Pointee = T::Pointee;

    #[inline(always)]
    fn write_to(&self, bytes: &mut [u8]) {
        for (index, element) in self.iter().enumerate() {
            element.write_to(&mut bytes[index * size_of::<T>()..][..size_of::<T>()]);
        }
    }

    #[inline(always)]
    fn make_valid(bytes: &mut [u8]) {
        for index in 0..N {
            T::make_valid(&mut bytes[index * size_of::<T>()..][..size_of::<T>()]);
        }
    }

    fn tensor_maps(bytes: &[u8], visit: &mut dyn FnMut(&[u8])) {
        for index in 0..N {
            T::tensor_maps(&bytes[index * size_of::<T>()..][..size_of::<T>()], visit);
        }
    }
}

const fn zeros<T: Zeroable>() -> T {
    // SAFETY: that is what `Zeroable` promises.
    unsafe { core::mem::zeroed() }
}

macro_rules! vectors {
    ($($lanes:literal: $($name:ident)*;)*) => {$($(
        #[allow(deprecated)]
        const _: () = assert!(
            size_of::<crate::$name>() == $lanes * size_of_val(&zeros::<crate::$name>().x)
        );
        // SAFETY: it is numbers, with no padding.
        #[allow(deprecated)]
        unsafe impl Pod for crate::$name {}
    )*)*};
}

vectors! {
    1: char1 uchar1 short1 ushort1 int1 uint1 long1 ulong1;
    1: longlong1 ulonglong1 float1 double1;
    2: char2 uchar2 short2 ushort2 int2 uint2 long2 ulong2;
    2: longlong2 ulonglong2 float2 double2;
    3: char3 uchar3 short3 ushort3 int3 uint3 long3 ulong3;
    3: longlong3 ulonglong3 float3 double3;
    4: char4 uchar4 short4 ushort4 int4 uint4 long4 ulong4;
    4: longlong4 ulonglong4 float4 double4;
    4: long4_16a ulong4_16a longlong4_16a ulonglong4_16a double4_16a;
    4: long4_32a ulong4_32a longlong4_32a ulonglong4_32a double4_32a;
}
