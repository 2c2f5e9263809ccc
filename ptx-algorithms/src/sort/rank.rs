//! How the lanes of a warp take places for their digits, in order.

use ptx_device::prelude::*;
use ptx_sys::ptx;

/// Gives each lane the next place from its `counter`, in the order of the lanes. The warp's counters
/// start at a multiple of 256.
#[inline]
pub(super) fn take_place(counters: SharedArray<'_, u32>, counter: u32) -> u32 {
    let lane = warp::lane();
    let next = counters.at(counter);
    let peers = peers(counter);
    let place = next + (peers & ((1 << lane) - 1)).count_ones();
    warp::sync();
    if peers & (!1 << lane) == 0 {
        counters.set(counter, place + 1);
    }
    warp::sync();
    place
}

/// The lanes whose `word` has the same low byte. `match.any` takes longer, the more values differ.
#[inline(always)]
fn peers(word: u32) -> u32 {
    same_nibble(word) & same_nibble(word >> 4)
}

/// The lanes whose `word` has the same low four bits.
///
/// Each lane works that out for the bits of its own number, which do not change and so cost one
/// instruction each. It then takes the answer from the lane that `word` names.
#[inline(always)]
fn same_nibble(word: u32) -> u32 {
    let lanes = (0..4).fold(u32::MAX, |lanes, bit| {
        let flip = (warp::lane() >> bit & 1).wrapping_sub(1);
        lanes & (warp::ballot(has_bit(word, bit)) ^ flip)
    });
    warp::shuffle(lanes, word)
}

/// With the mask hidden from LLVM, which would extract each bit, ptxas tests several at once. With
/// eight from one word, ptxas 13.0 runs out of predicates and fails.
#[inline(always)]
fn has_bit(word: u32, bit: u32) -> bool {
    word & ptx!("mov.u32", 1u32 << bit) != 0
}
