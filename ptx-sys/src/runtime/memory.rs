//! What `core` expects of a C library, and copies by whole words, which LLVM does by bytes.

use core::ffi::{c_char, c_int, c_void};

// Later compilers hold these two to C's signatures.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const c_void, right: *const c_void, length: usize) -> c_int {
    let (left, right) = (left.cast::<u8>(), right.cast::<u8>());
    for index in 0..length {
        // SAFETY: both sides have `length` bytes.
        let (left, right) = unsafe { (*left.add(index), *right.add(index)) };
        if left != right {
            return c_int::from(left) - c_int::from(right);
        }
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strlen(text: *const c_char) -> usize {
    let mut length = 0;
    // SAFETY: the text ends with a zero.
    while unsafe { *text.add(length) } != 0 {
        length += 1;
    }
    length
}

/// `ptx-build` calls these, by name, where both addresses are aligned to the word.
macro_rules! by_words {
    ($($bytes:literal: $word:ty),*) => {$(
        const _: () = {
            use core::mem::MaybeUninit;
            type Word = MaybeUninit<$word>;

            #[unsafe(export_name = concat!("__ptx_runtime_memcpy_", $bytes))]
            unsafe fn copy(to: *mut MaybeUninit<u8>, from: *const MaybeUninit<u8>, length: usize) {
                let (to_words, from_words) = (to.cast::<Word>(), from.cast::<Word>());
                // SAFETY: both sides are aligned and have `length` bytes.
                unsafe {
                    (0..length / $bytes).for_each(|i| to_words.add(i).write(*from_words.add(i)));
                    (length / $bytes * $bytes..length).for_each(|i| *to.add(i) = *from.add(i));
                }
            }

            #[unsafe(export_name = concat!("__ptx_runtime_memset_", $bytes))]
            unsafe fn fill(to: *mut u8, byte: u8, length: usize) {
                let word = <$word>::from_ne_bytes([byte; $bytes]);
                // SAFETY: the place is aligned and has `length` bytes.
                unsafe {
                    (0..length / $bytes).for_each(|i| *to.cast::<$word>().add(i) = word);
                    (length / $bytes * $bytes..length).for_each(|i| *to.add(i) = byte);
                }
            }
        };
    )*};
}

by_words!(2: u16, 4: u32, 8: u64, 16: u128);
