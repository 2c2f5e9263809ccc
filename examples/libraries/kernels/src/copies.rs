//! `cuda/barrier` and `cuda/pipeline`.

use core::pin::pin;

use ptx_sys::cpp::Slot;
use ptx_sys::{kernel, ptx, shared};

use crate::cuda::{self, Barrier, State, thread_block};
use crate::{THREADS, index};

const BYTES: u64 = 4 * THREADS as u64;

/// Reverses each block's words, which it copies to shared memory on a barrier.
#[kernel(max_threads = THREADS)]
pub unsafe fn barrier(input: *const u32, output: *mut u32) {
    let (first, thread): (u32, u32) = (ptx!("%ctaid.x"), ptx!("%tid.x"));
    let words = shared!([u32; THREADS as usize]).to_generic().cast::<u32>();
    let barrier = shared!(Barrier).to_generic();
    unsafe {
        let block = cuda::this_thread_block();
        if thread == 0 {
            cuda::init_barrier(barrier, THREADS.into());
        }
        thread_block::sync();
        cuda::copy(
            &block,
            words,
            input.add((first * THREADS) as usize),
            BYTES,
            barrier,
        );
        (*barrier).arrive_and_wait();
        *output.add(index() as usize) = *words.add((THREADS - 1 - thread) as usize);
    }
}

/// The same through a pipeline, whose destructor runs when its slot ends.
#[kernel(max_threads = THREADS)]
pub unsafe fn pipeline(input: *const u32, output: *mut u32) {
    let (first, thread): (u32, u32) = (ptx!("%ctaid.x"), ptx!("%tid.x"));
    let words = shared!([u32; THREADS as usize]).to_generic().cast::<u32>();
    unsafe {
        let (block, slot) = (cuda::this_thread_block(), pin!(Slot::new()));
        let pipeline = cuda::block_pipeline(slot, &block, shared!(State).to_generic());
        pipeline.producer_acquire();
        cuda::copy_through(
            &block,
            words,
            input.add((first * THREADS) as usize),
            BYTES,
            pipeline,
        );
        pipeline.producer_commit();
        pipeline.consumer_wait();
        *output.add(index() as usize) = *words.add((THREADS - 1 - thread) as usize);
        pipeline.consumer_release();
        // The last thread to leave destroys the barriers, which no other may still wait on.
        thread_block::sync();
    }
}
