//! Every operation of `core::sync::atomic`, on a cell that one thread has to itself.

use core::sync::atomic::{Ordering::*, *};

/// Not a multiple of a word, so that the last narrow cell ends its buffer within one.
pub const CELLS: usize = 63;

pub trait Cell: Default {
    /// Stores `a`, then does each operation with `b`, and gives a digest of all that it saw.
    fn exercise(&self, a: u64, b: u64) -> u64;
}

macro_rules! integers {
    ($($atomic:ident: $integer:ty),*) => {$(
        impl Cell for $atomic {
            #[inline(always)]
            fn exercise(&self, a: u64, b: u64) -> u64 {
                let (a, b) = (a as $integer, b as $integer);
                self.store(a, Release);
                compiler_fence(Release);
                digest![
                    self.fetch_max(b, Relaxed),
                    self.swap(a, Acquire),
                    self.fetch_min(b, Release),
                    self.fetch_add(a, AcqRel),
                    self.fetch_sub(b, SeqCst),
                    self.fetch_xor(b, Relaxed),
                    self.fetch_nand(a, Acquire),
                    self.fetch_or(b, Release),
                    self.fetch_and(a, SeqCst),
                    self.compare_exchange(a, b, AcqRel, Acquire).unwrap_or_else(|x| !x),
                    self.compare_exchange(b, a, Relaxed, SeqCst).unwrap_or_else(|x| !x),
                    self.fetch_update(Release, Relaxed, |x| x.checked_mul(3)).unwrap_or(1),
                    self.load(Acquire),
                    {
                        self.store(b, SeqCst);
                        fence(SeqCst);
                        compiler_fence(SeqCst);
                        self.load(SeqCst)
                    },
                ]
            }
        }
    )*};
}

integers!(AtomicU8: u8, AtomicI8: i8, AtomicU16: u16, AtomicI16: i16);
integers!(AtomicU32: u32, AtomicI32: i32, AtomicUsize: usize, AtomicI64: i64);

impl Cell for AtomicBool {
    #[inline(always)]
    fn exercise(&self, a: u64, b: u64) -> u64 {
        let (a, b) = (a & 1 == 1, b & 1 == 1);
        self.store(a, Relaxed);
        digest![
            self.fetch_xor(b, AcqRel),
            self.fetch_nand(a, Relaxed),
            self.fetch_or(b, Acquire),
            self.fetch_and(a, Release),
            self.fetch_not(SeqCst),
            self.compare_exchange(a, b, Acquire, Relaxed).is_ok(),
            self.swap(b, Relaxed),
            self.load(Relaxed),
        ]
    }
}

impl Cell for AtomicPtr<u8> {
    #[inline(always)]
    fn exercise(&self, a: u64, b: u64) -> u64 {
        let [a, b] = [a, b].map(|address| core::ptr::without_provenance_mut(address as usize));
        self.store(a, Relaxed);
        digest![
            self.compare_exchange(b, a, SeqCst, Relaxed).is_ok(),
            self.swap(b, AcqRel).addr(),
            self.fetch_byte_add(3, Relaxed).addr(),
            self.fetch_or(a.addr(), Release).addr(),
            self.load(Acquire).addr(),
        ]
    }
}

macro_rules! kernels {
    ($($name:ident: $cell:ty),*) => {
        /// Each kernel, the size of its cell, and the same work on the host.
        #[cfg(not(target_arch = "nvptx64"))]
        pub const KERNELS: &[(crate::Case, usize)] = &[$(
            ((stringify!($name), |a, b| <$cell>::default().exercise(a, b)), size_of::<$cell>())
        ),*];
        $(
            /// Works in global, shared and stack memory, with the space known and unknown.
            #[cfg(target_arch = "nvptx64")]
            #[ptx_sys::kernel]
            pub unsafe fn $name(pairs: *const [u64; 2], out: *mut [u64; 6], cells: *const $cell) {
                #[inline(never)]
                fn anywhere(cell: &$cell, a: u64, b: u64) -> u64 {
                    cell.exercise(a, b)
                }
                let index = crate::index();
                unsafe {
                    let [a, b] = *pairs.add(index);
                    let global = &*cells.add(index);
                    let shared = &(*ptx_sys::shared!([$cell; CELLS]).to_generic())[crate::thread()];
                    *out.add(index) = [
                        global.exercise(a, b),
                        shared.exercise(a, b),
                        <$cell>::default().exercise(a, b),
                        anywhere(global, a, b),
                        anywhere(shared, a, b),
                        anywhere(&<$cell>::default(), a, b),
                    ];
                }
            }
        )*
    };
}

kernels!(
    cell_u8: AtomicU8, cell_i8: AtomicI8, cell_u16: AtomicU16, cell_i16: AtomicI16,
    cell_u32: AtomicU32, cell_i32: AtomicI32, cell_usize: AtomicUsize, cell_i64: AtomicI64,
    cell_bool: AtomicBool, cell_pointer: AtomicPtr<u8>
);
