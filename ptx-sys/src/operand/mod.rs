//! What the output of `ptx!` refers to: how Rust values become registers, and come back.

mod address;
mod bits;

pub use address::*;
pub use bits::*;

pub use crate::accumulator::{hold, registers, release};

/// What may be an immediate.
#[diagnostic::on_unimplemented(message = "an immediate is an integer, and this is `{Self}`")]
pub trait Integer {}

macro_rules! integers {
    ($($ty:ty)*) => { $(impl Integer for $ty {})* };
}

integers!(bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// Keeps a float from passing for an immediate through `as`.
pub const fn integer<T: Integer>(value: T) -> T {
    value
}

/// Fails the evaluation of a constant. A call compiles faster than a `panic!` of its own.
#[track_caller]
pub const fn refuse(message: &str) {
    panic!("{}", message)
}

/// Stands for a safe instruction on the host.
#[track_caller]
pub fn off_device<In, Out>(_operands: In) -> Out {
    panic!("`ptx!` runs only in a kernel, on a GPU or in the emulator")
}

/// Stands for an unsafe instruction on the host, so that the call needs `unsafe` there too.
///
/// # Safety
/// It only panics.
#[track_caller]
pub unsafe fn off_device_unsafe<In, Out>(operands: In) -> Out {
    off_device(operands)
}

/// What `select!` calls an arm with. Evaluated as a constant, it leaves no trace of the function
/// that it does not return.
pub const fn runner<F: FnOnce() -> R, R>(is_chosen: bool) -> fn(F) -> R {
    #[inline(always)]
    fn chosen<F: FnOnce() -> R, R>(arm: F) -> R {
        arm()
    }

    fn passed_over<F, R>(_arm: F) -> R {
        unreachable!("the arm's condition is false")
    }

    if is_chosen { chosen } else { passed_over }
}
