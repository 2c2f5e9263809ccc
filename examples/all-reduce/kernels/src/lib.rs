//! An all-reduce through a multicast object, in which the switch between the GPUs does the sums.
#![no_std]

use ptx_device::grid;
use ptx_sys::{Global, kernel, ptx};

/// Replaces `count` groups of four numbers, on every GPU, with their sums over all the GPUs.
///
/// # Safety
///
/// `groups` points to so many in a multicast object. Every GPU has finished writing them, and none
/// uses them before this kernel has ended. The grid has at least `count` threads.
#[kernel]
pub unsafe fn all_reduce(groups: Global<[f32; 4]>, count: usize) {
    let index = grid::thread_rank();
    if index < count {
        let group = groups.add(index);
        unsafe {
            let sums = ptx!("multimem.ld_reduce.relaxed.sys.global.add.v4.f32", group);
            ptx!("multimem.st.relaxed.sys.global.v4.f32", group, sums);
        }
    }
}
