//! Atomics that many threads share.

use core::cell::UnsafeCell;
use core::sync::atomic::{Ordering::*, *};

use ptx_sys::{kernel, shared};

use crate::{barrier, index, thread};

/// A lock beside the plain byte that it guards, which for a narrow lock is in the same word.
#[repr(C, align(16))]
pub struct Guarded<L>(L, UnsafeCell<u8>);

macro_rules! locks {
    ($($name:ident: $lock:ty = $free:literal, $held:literal;)*) => {$(
        /// Counts to three for each thread, in global memory and in shared.
        #[kernel]
        pub unsafe fn $name(global: *const Guarded<$lock>, out: *mut [u8; 2]) {
            #[inline(always)]
            unsafe fn count(Guarded(lock, count): &Guarded<$lock>) {
                while lock.swap($held, Acquire) == $held {}
                unsafe { *count.get() += 1 };
                lock.swap($free, Release);

                while lock.compare_exchange_weak($free, $held, SeqCst, Relaxed).is_err() {}
                unsafe { *count.get() += 1 };
                lock.store($free, SeqCst);

                while lock.fetch_or($held, Relaxed) == $held {}
                fence(Acquire);
                unsafe { *count.get() += 1 };
                fence(Release);
                lock.fetch_and($free, Relaxed);
            }
            unsafe {
                let shared = shared!(Guarded<$lock>).to_generic();
                if thread() == 0 {
                    shared.write(Guarded($free.into(), 0.into()));
                }
                barrier();
                count(&*global);
                count(&*shared);
                barrier();
                if thread() == 0 {
                    *out = [*(*global).1.get(), *(*shared).1.get()];
                }
            }
        }
    )*};
}

locks! {
    lock_bool: AtomicBool = false, true;
    lock_u8: AtomicU8 = 0u8, 1;
    lock_u16: AtomicU16 = 0u16, 1;
    lock_u32: AtomicU32 = 0u32, 1;
    lock_u64: AtomicU64 = 0u64, 1;
}

#[kernel]
pub unsafe fn three_bytes(bytes: *const AtomicU8) {
    unsafe { &*bytes.add(index() % 3) }.fetch_add(1, Relaxed);
}

#[kernel]
pub unsafe fn first_to_come(winners: *const AtomicU32) {
    static TAKEN: AtomicBool = AtomicBool::new(false);
    if !TAKEN.swap(true, AcqRel) {
        unsafe { &*winners }.fetch_add(1, Relaxed);
    }
}

#[cfg(ptx_supports = "sm_90")]
#[derive(Default)]
#[repr(C)]
struct Remote {
    wide: [AtomicU64; 7],
    word: AtomicU32,
    halves: [AtomicU16; 2],
    bytes: [AtomicU8; 3],
}

/// Two blocks of 32 threads update the shared memory of the second.
#[cfg(ptx_supports = "sm_90")]
#[kernel(cluster = 2)]
pub unsafe fn remote(out: *mut [u64; 13]) {
    let sync = || unsafe { core::arch::asm!("barrier.cluster.arrive; barrier.cluster.wait;") };
    let own = shared!(Remote).to_generic();
    let second: *const Remote;
    unsafe { core::arch::asm!("mapa.u64 {}, {}, 1;", out(reg64) second, in(reg64) own) };
    if thread() == 0 {
        let mut start = Remote::default();
        (start.wide[1], start.wide[4]) = (u64::MAX.into(), u64::MAX.into());
        unsafe { own.write(start) };
    }
    sync();
    let (Remote { wide, word, halves, bytes }, i) = (unsafe { &*second }, index());
    wide[0].fetch_or(1 << i, Relaxed);
    wide[1].fetch_and(!(1 << i), AcqRel);
    wide[2].fetch_xor(1 << i, Relaxed);
    wide[3].fetch_max((i as u64 * 27 % 64) << 40, Relaxed);
    wide[4].fetch_min((i as u64 * 27 % 64 + 1) << 40, SeqCst);
    wide[5].fetch_add(1 << 40, Relaxed);
    wide[6].fetch_sub(1, Relaxed);
    word.fetch_add(1, Release);
    halves[i % 2].fetch_add(300, Relaxed);
    bytes[i % 3].fetch_add(1, Acquire);
    sync();
    if i == 32 {
        let wide = wide.iter().map(|cell| cell.load(Relaxed));
        let halves = halves.iter().map(|cell| cell.load(Relaxed).into());
        let bytes = bytes.iter().map(|cell| cell.load(Relaxed).into());
        let all = wide.chain([word.load(Relaxed).into()]).chain(halves).chain(bytes);
        unsafe { &mut *out }.iter_mut().zip(all).for_each(|(place, value)| *place = value);
    }
}
