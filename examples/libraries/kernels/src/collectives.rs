//! CUB.

use ptx_sys::{kernel, shared};

use crate::cub::{Reduce, Reduce_TempStorage, Scan, Scan_TempStorage, Sort, Sort_TempStorage};
use crate::{THREADS, index};

/// The sum of the block's words before each one.
#[kernel(max_threads = THREADS)]
pub unsafe fn scan(input: *const u32, output: *mut u32) {
    let (at, mut sum) = (index() as usize, 0);
    unsafe {
        Scan::from_Scan_TempStorage(shared!(Scan_TempStorage))
            .exclusive_sum(*input.add(at), &mut sum);
        *output.add(at) = sum;
    }
}

/// Each block's word that is nearest to the buffer's first, by a closure that captures that one.
#[kernel(max_threads = THREADS)]
pub unsafe fn reduce(input: *const u32, output: *mut u32) {
    let at = index();
    unsafe {
        let first = *input;
        let nearer = |a: u32, b: u32| if a ^ first < b ^ first { a } else { b };
        let mut reduce = Reduce::from_Reduce_TempStorage(shared!(Reduce_TempStorage));
        let nearest = reduce.reduce(*input.add(at as usize + 1), nearer);
        if at.is_multiple_of(THREADS) {
            *output.add((at / THREADS) as usize) = nearest;
        }
    }
}

/// Sorts each block's words, four to a thread.
#[kernel(max_threads = THREADS)]
pub unsafe fn sort(input: *const [u32; 4], output: *mut [u32; 4]) {
    let at = index() as usize;
    unsafe {
        let mut keys = *input.add(at);
        Sort::from_Sort_TempStorage(shared!(Sort_TempStorage)).sort(&mut keys);
        *output.add(at) = keys;
    }
}
