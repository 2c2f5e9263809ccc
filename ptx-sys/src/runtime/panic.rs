//! The panic handler.
//!
//! It only hands the panic to the code generator, which replaces each call of the functions
//! declared here by what the build's `Panic` asks for.

use core::ffi::c_char;
use core::fmt::{Arguments, Write};
use core::panic::{Location, PanicInfo, PanicMessage};

type Line = super::line::Line<false>;

// `Arguments` stays behind its pointer.
#[allow(improper_ctypes)]
unsafe extern "C" {
    fn __ptx_site_message(file: *const u8, length: usize, line: u32, message: &Arguments) -> !;

    /// A message of two texts, each followed by a number.
    fn __ptx_site_numbers(
        file: *const u8,
        length: usize,
        line: u32,
        first_text: *const u8,
        first_length: usize,
        first: usize,
        second_text: *const u8,
        second_length: usize,
        second: usize,
    ) -> !;

    fn __assertfail(
        message: *const c_char,
        file: *const c_char,
        line: u32,
        function: *const c_char,
        character_size: usize,
    );
}

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    let Some(place) = info.location() else { trap() };
    // SAFETY: a message is a reference to its `Arguments`, and nothing more.
    let message = unsafe { core::mem::transmute::<PanicMessage, &Arguments>(info.message()) };
    // SAFETY: the pointer and the length are a `&str`'s.
    unsafe {
        __ptx_site_message(
            place.file().as_ptr(),
            place.file().len(),
            place.line(),
            message,
        )
    }
}

/// Takes the place of `core`'s own, so that a kernel that only indexes needs nothing of `core`.
#[unsafe(export_name = "__ptx_runtime_panic_bounds_check")]
#[cold]
fn out_of_bounds(index: usize, length: usize, place: &Location) -> ! {
    let words = ["index out of bounds: the len is ", " but the index is "];
    two_numbers(words, [length, index], place)
}

/// As [`out_of_bounds`], for a range.
#[unsafe(export_name = "__ptx_runtime_slice_index_fail")]
#[cold]
fn out_of_range(start: usize, end: usize, length: usize, place: &Location) -> ! {
    const LENGTH: &str = " out of range for slice of length ";
    if start > length {
        two_numbers(["range start index ", LENGTH], [start, length], place)
    } else if start > end && end <= length {
        let words = ["slice index starts at ", " but ends at "];
        two_numbers(words, [start, end], place)
    } else {
        two_numbers(["range end index ", LENGTH], [end, length], place)
    }
}

/// As [`out_of_range`], for a string. `core`'s own slices strings, and so would be recursive.
#[unsafe(export_name = "__ptx_runtime_slice_error_fail")]
#[cold]
fn not_a_substring(text: &str, start: usize, end: usize, place: &Location) -> ! {
    const LENGTH: &str = " is out of bounds for string of length ";
    let length = text.len();
    if start > length {
        two_numbers(["start byte index ", LENGTH], [start, length], place)
    } else if end > length {
        two_numbers(["end byte index ", LENGTH], [end, length], place)
    } else if start > end {
        two_numbers(
            ["byte range starts at ", " but ends at "],
            [start, end],
            place,
        )
    } else {
        let words = ["an end is not a char boundary, in the byte range ", ".."];
        two_numbers(words, [start, end], place)
    }
}

#[inline(always)]
fn two_numbers([a, b]: [&str; 2], [first, second]: [usize; 2], place: &Location) -> ! {
    let (file, line) = (place.file(), place.line());
    // SAFETY: each pointer and the length after it are a `&str`'s.
    unsafe {
        __ptx_site_numbers(
            file.as_ptr(),
            file.len(),
            line,
            a.as_ptr(),
            a.len(),
            first,
            b.as_ptr(),
            b.len(),
            second,
        )
    }
}

/// Takes the place of `__ptx_site_message` under `Panic::Format`.
///
/// # Safety
/// `file` is a [`Location`]'s, which ends in a zero byte.
#[unsafe(export_name = "__ptx_runtime_panic_format")]
#[inline(never)]
#[allow(improper_ctypes_definitions)]
unsafe extern "C" fn format(file: *const u8, _length: usize, line: u32, message: &Arguments) -> ! {
    let mut text = Line::new();
    let _ = text.write_fmt(*message);
    // SAFETY: all three are C strings.
    unsafe { __assertfail(text.terminated(), file.cast(), line, c"".as_ptr(), 1) };
    trap()
}

#[inline(always)]
fn trap() -> ! {
    // SAFETY: `trap` ends the launch.
    unsafe { core::arch::asm!("trap;", options(noreturn, nostack)) }
}
