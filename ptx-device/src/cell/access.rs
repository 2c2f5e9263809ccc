//! Loads and stores of plain data that may race.
//!
//! PTX defines a race only between accesses of one size. So the type alone picks the size of its
//! words, and for a type that can be atomic it is the size of the atomic. A vector access counts as
//! one access for each word.

use ptx_sys::{Global, KernelArg, Shared, ptx};

use crate::bits::Words;

/// The bytes of each of a `T`'s words.
pub(super) const fn word<T>() -> usize {
    if align_of::<T>() <= 8 {
        align_of::<T>()
    } else {
        4
    }
}

/// The address of a cell.
pub(super) trait Cell<T>: Sized {
    /// # Safety
    /// The address is aligned and in bounds, and every access that may race with this one is a
    /// `load`, a `store` or an atomic of a `T` at the same address.
    #[inline(always)]
    unsafe fn load(self) -> T {
        // SAFETY: the caller's contract.
        unsafe { self.load_aligned(align_of::<T>()) }
    }

    /// # Safety
    /// As for [`Cell::load`].
    #[inline(always)]
    unsafe fn store(self, value: T) {
        // SAFETY: the caller's contract.
        unsafe { self.store_aligned(align_of::<T>(), value) }
    }

    /// # Safety
    /// As for [`Cell::load`]. `align` divides the address and the size, and is `T`'s own alignment,
    /// or 16 for a `T` that is aligned to 4: both go in words of 4 bytes.
    unsafe fn load_aligned(self, align: usize) -> T;

    /// # Safety
    /// As for [`Cell::load_aligned`].
    unsafe fn store_aligned(self, align: usize, value: T);
}

macro_rules! cells {
    ($($address:ident $space:literal),*) => {$(
        cells!(@units $address $space; 1 u8 ".b8", 2 u16 ".b16", 4 u32 ".b32", 8 u64 ".b64", _ [u32; 4] ".v4.b32");
    )*};
    (@units $address:ident $space:literal; $($align:tt $unit:tt $suffix:literal),*) => {
        impl<T: KernelArg> Cell<T> for $address<T> {
            #[inline(always)]
            unsafe fn load_aligned(self, align: usize) -> T {
                let mut bits = Words::<T>::zeros();
                match align {$(
                    $align => for (i, unit) in bits.units::<$unit>().iter_mut().enumerate() {
                        // SAFETY: the caller's contract.
                        *unit = unsafe { ptx!(concat!("ld", $space, $suffix), self.cast::<$unit>().add(i)) };
                    },
                )*}
                bits.value()
            }

            #[inline(always)]
            unsafe fn store_aligned(self, align: usize, value: T) {
                let mut bits = Words::of(value);
                match align {$(
                    $align => for (i, &unit) in bits.units::<$unit>().iter().enumerate() {
                        // SAFETY: the caller's contract.
                        unsafe { ptx!(concat!("st", $space, $suffix), self.cast::<$unit>().add(i), unit) };
                    },
                )*}
            }
        }
    };
}

cells!(Shared ".shared", Global ".global");
