//! Values as the bytes that a device holds.

use std::slice;

use ptx_streams::append_raw;
use ptx_sys::DeviceCopy;

use crate::error::{Error, Result};

/// Appends the bytes of `elements`, with unspecified values for their padding.
#[inline]
pub fn append<T: Copy>(bytes: &mut Vec<u8>, elements: &[T]) {
    // SAFETY: the elements have that many bytes.
    unsafe { append_raw(bytes, elements.as_ptr().cast(), size_of_val(elements)) }
}

/// The bytes of one value.
pub fn of<T: Copy>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(&mut bytes, slice::from_ref(value));
    bytes
}

/// The size of `length` elements.
pub fn size<T>(length: usize) -> Result<usize> {
    const {
        assert!(
            align_of::<T>() <= 256,
            "device memory is aligned to 256 bytes"
        )
    };
    let bytes = length.checked_mul(size_of::<T>());
    (bytes.filter(|&bytes| isize::try_from(bytes).is_ok()))
        .ok_or_else(|| Error::Invalid(format!("{length} elements are too many")))
}

/// A vector of zeros, or an error if the host has no room for it.
pub fn zeros<T: DeviceCopy>(length: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(length)
        .map_err(|()| Error::Invalid(format!("the host has no memory for {length} elements")))
}
