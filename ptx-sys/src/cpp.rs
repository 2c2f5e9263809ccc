//! What the bindings of a C++ header take for references, and where they build the classes that may
//! not move.

use core::cell::{Cell, UnsafeCell};
use core::marker::PhantomPinned;
use core::mem::MaybeUninit;
use core::pin::Pin;

use crate::{Global, Shared};

/// An argument for a C++ `const T &`: a reference, a pointer, an address in shared or global memory,
/// or a value.
///
/// C++ gets the address that was given. For a value that is the address of a copy, and the build
/// fails if the function could tell.
#[diagnostic::on_unimplemented(note = "pass a `{T}`, or a reference or a pointer to one")]
pub trait Ref<T> {
    #[doc(hidden)]
    const IS_COPY: bool = false;

    #[doc(hidden)]
    fn address(&self) -> *const T;
}

/// An argument for a C++ `T &`: a `&mut T`, or for what threads share, a pointer or an address in
/// shared or global memory.
#[diagnostic::on_unimplemented(note = "pass a `&mut {T}`, a `*mut {T}` or a `Shared<{T}>`")]
pub trait Mut<T> {
    #[doc(hidden)]
    fn address_mut(self) -> *mut T;
}

/// Where a class that may not move is built: a pinned [`Slot`], a pointer, or an address in shared or
/// global memory. Only a slot runs the destructor.
#[diagnostic::on_unimplemented(note = "pass `pin!(Slot::new())`, a `*mut {T}` or a `Shared<{T}>`")]
pub trait Place<'a, T> {
    /// The address of memory for an object, which the caller must then build there.
    #[doc(hidden)]
    unsafe fn claim(self) -> *mut T;
}

impl<T> Ref<T> for T {
    const IS_COPY: bool = true;

    #[inline(always)]
    fn address(&self) -> *const T {
        self
    }
}

impl<T> Ref<T> for &T {
    #[inline(always)]
    fn address(&self) -> *const T {
        *self
    }
}

impl<T> Ref<T> for &mut T {
    #[inline(always)]
    fn address(&self) -> *const T {
        &**self
    }
}

impl<T> Ref<T> for *const T {
    #[inline(always)]
    fn address(&self) -> *const T {
        *self
    }
}

impl<T> Mut<T> for &mut T {
    #[inline(always)]
    fn address_mut(self) -> *mut T {
        self
    }
}

macro_rules! pointers {
    ($($pointer:ty: $generic:expr),*) => {$(
        impl<T> Ref<T> for $pointer {
            #[inline(always)]
            fn address(&self) -> *const T {
                $generic(*self)
            }
        }

        impl<T> Mut<T> for $pointer {
            #[inline(always)]
            fn address_mut(self) -> *mut T {
                $generic(self)
            }
        }

        impl<T> Place<'_, T> for $pointer {
            #[inline(always)]
            unsafe fn claim(self) -> *mut T {
                $generic(self)
            }
        }
    )*};
}

pointers!(*mut T: core::convert::identity, Shared<T>: Shared::to_generic, Global<T>: Global::to_generic);

/// Room on the stack for an object of a class that may not move. It destroys the object when it goes
/// out of scope.
///
/// ```ignore
/// let slot = pin!(Slot::new());
/// let guard: &Guard = unsafe { Guard::new(slot) };
/// ```
pub struct Slot<T> {
    object: UnsafeCell<MaybeUninit<T>>,
    is_built: Cell<bool>,
    _pinned: PhantomPinned,
}

impl<T> Slot<T> {
    /// An empty slot.
    #[inline(always)]
    pub const fn new() -> Self {
        Slot {
            object: UnsafeCell::new(MaybeUninit::uninit()),
            is_built: Cell::new(false),
            _pinned: PhantomPinned,
        }
    }

    #[inline(always)]
    fn clear(&self) {
        if self.is_built.replace(false) {
            // SAFETY: whoever claimed the slot built an object in it.
            unsafe { self.object.get().cast::<T>().drop_in_place() }
        }
    }
}

impl<T> Default for Slot<T> {
    #[inline(always)]
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for Slot<T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.clear();
    }
}

impl<'a, T> Place<'a, T> for Pin<&'a mut Slot<T>> {
    #[inline(always)]
    unsafe fn claim(self) -> *mut T {
        self.clear();
        self.is_built.set(true);
        self.object.get().cast()
    }
}

/// What C++ may do with a copy. The linker has the same numbers.
#[doc(hidden)]
pub struct Licence;

#[doc(hidden)]
impl Licence {
    /// Read at known offsets.
    pub const READ: u32 = 0;
    /// Read at any offset, as it holds an array.
    pub const INDEX: u32 = 1;
    /// Write too.
    pub const OWN: u32 = 2;
}

/// `address`, with a mark that has the linker check what C++ does with the copy there.
#[doc(hidden)]
#[inline(always)]
pub fn copy<T, const LICENCE: u32>(address: *const T) -> *mut T {
    #[allow(unused_mut)]
    let mut address = address.cast_mut();
    #[cfg(target_arch = "nvptx64")]
    if size_of::<T>() > 0 {
        // SAFETY: the linker makes a move of it.
        unsafe {
            core::arch::asm!(
                "copy.b64 {}, {}, {}, {};",
                lateout(reg64) address,
                in(reg64) address,
                const size_of::<T>(),
                const LICENCE,
                options(pure, nomem, nostack),
            );
        }
    }
    address
}

/// The address that C++ gets for `argument`.
#[doc(hidden)]
#[inline(always)]
pub fn borrow<T, A: Ref<T>, const LICENCE: u32>(argument: &A) -> *mut T {
    match A::IS_COPY {
        true => copy::<T, LICENCE>(argument.address()),
        false => argument.address().cast_mut(),
    }
}
