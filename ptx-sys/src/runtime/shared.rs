//! What `shared!` expands to.
//!
//! A declaration inside `asm!` would be cloned with it. So the code only asks for an address, and
//! the code generator declares each allocation once.

use crate::Shared;

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    /// The first two arguments are the bits of a `TypeId`, which tells allocations apart.
    safe fn __ptx_shared_static(low: u64, high: u64, size: usize, align: usize) -> u32;
    safe fn __ptx_shared_dynamic(align: usize) -> u32;
}

const fn alignment<T>(asked: usize) -> usize {
    assert!(asked.is_power_of_two(), "`align` must be a power of two");
    if asked > align_of::<T>() {
        asked
    } else {
        align_of::<T>()
    }
}

/// The allocation of one `shared!`. The closure has a type of its own in each invocation, and in
/// each instance of a generic function.
#[inline(always)]
pub fn static_shared<T, const ALIGN: usize, F: Fn()>(_: F) -> Shared<T> {
    let align = const { alignment::<T>(ALIGN) };
    #[cfg(not(target_arch = "nvptx64"))]
    return Shared::from_addr(align as u32);
    #[cfg(target_arch = "nvptx64")]
    {
        // `TypeId::of` would refuse a closure in a function that has a type with a lifetime.
        let identity = const { core::intrinsics::type_id::<F>() };
        // SAFETY: at run time a `TypeId` is a hash of 128 bits.
        let [low, high] = unsafe { core::mem::transmute::<_, [u64; 2]>(identity) };
        Shared::from_addr(__ptx_shared_static(low, high, size_of::<T>(), align))
    }
}

/// The start of the shared memory whose size the launch sets.
#[inline(always)]
pub fn dynamic_shared<T, const ALIGN: usize>() -> Shared<T> {
    let align = const { alignment::<T>(ALIGN) };
    #[cfg(not(target_arch = "nvptx64"))]
    return Shared::from_addr(align as u32);
    #[cfg(target_arch = "nvptx64")]
    Shared::from_addr(__ptx_shared_dynamic(align))
}
