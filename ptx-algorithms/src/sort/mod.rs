//! A stable radix sort, a byte at a time from the lowest: Adinets and Merrill's Onesweep.
//!
//! One kernel is launched several times. The first launch counts the keys by each of their bytes.
//! Each later one is a pass, which reads and writes every element once.

mod key;
mod pass;
mod rank;
mod status;

use ptx_device::atomic::Ordering::Relaxed;
use ptx_device::prelude::*;
use ptx_sys::KernelParam;

use self::key::Digit;
pub use self::key::Key;
use self::pass::{Elements, Pass};
#[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
pub(crate) use self::status::statuses;
use crate::tally::{TABLE, Tally, increment};

/// How many values a digit has.
pub(crate) const DIGITS: usize = 256;

/// How many elements a thread takes, each a `T` with a `V`.
///
/// The longer a tile, the longer the runs in which it is written, and memory favours long runs.
pub(crate) const fn items<T, V>() -> usize {
    match size_of::<T>() + size_of::<V>() {
        4..=8 => MOST_ITEMS,
        ..=3 => 32,
        9..=16 => 8,
        _ => 4,
    }
}

const MOST_ITEMS: usize = 48;

/// The most that a thread takes of a short input, where the time for one tile is all that counts.
pub(crate) const FEW_ITEMS: usize = 16;

/// A kernel's parameter that sorts a buffer into another. The host calls `Workspace::sort`.
#[derive(KernelParam)]
pub struct Sort<'a, T: KernelArg> {
    input: &'a [T],
    output: Scatter<'a, T>,
    tile: SharedArray<'a, T>,
    /// The first launch's table, and in a pass a counter for each warp and digit.
    counters: SharedArray<'a, u32>,
    /// An element for each block, from which the launcher works out the grid.
    blocks: Chunks<'a, u8, PerBlock>,
    workspace: Atomics<'a, u64>,
    /// For each digit, how many keys have it in each byte.
    counts: Atomics<'a, u64>,
    statuses: Atomics<'a, u64>,
    /// The number of the launch, from 0.
    step: u32,
    bits: u32,
    /// How many elements ahead of its own tile a block prefetches one.
    ahead: usize,
}

/// A [`Sort`] of keys, each of which takes a value along. The host calls `Workspace::sort_pairs`.
#[derive(KernelParam)]
pub struct SortPairs<'a, T: KernelArg, V: KernelArg> {
    keys: Sort<'a, T>,
    input: &'a [V],
    output: Scatter<'a, V>,
    tile: SharedArray<'a, V>,
}

impl<'a, T: KernelArg> Sort<'a, T> {
    /// Orders the elements by `key`, and keeps the order of those with equal keys. `key` is called
    /// several times for each, and must give the same result each time.
    #[inline(always)]
    pub fn by_key<K: Key>(self, key: impl Fn(T) -> K) {
        self.run::<(), K>(None, key);
    }

    #[inline(always)]
    fn run<V: KernelArg, K: Key>(self, values: Option<Elements<'a, V>>, key: impl Fn(T) -> K) {
        let blocks = self.blocks.len();
        let Some((block, _)) = self.blocks.own() else {
            return;
        };
        let Some(number) = self.step.checked_sub(1) else {
            let table = self.counters;
            assert!(table.len() == TABLE, "the table has another size");
            if let Some(tally) = Tally::start(self.workspace, table, self.counts, [block, blocks]) {
                clear(self.statuses, block - 1, blocks - 1);
                count(tally.part(self.input), table, self.bits, key);
                tally.finish(32, K::BYTES);
            }
            return;
        };
        let pass = Pass {
            keys: Elements {
                input: self.input,
                output: self.output,
                tile: self.tile,
            },
            values,
            counters: self.counters,
            counts: self.counts,
            statuses: self.statuses,
            number,
            digit: Digit::new::<K>(number, self.bits),
            ahead: self.ahead,
        };
        pass.run(block, key);
    }
}

impl<T: KernelArg, V: KernelArg> SortPairs<'_, T, V> {
    /// As [`Sort::by_key`].
    #[inline(always)]
    pub fn by_key<K: Key>(self, key: impl Fn(T) -> K) {
        let values = Elements {
            input: self.input,
            output: self.output,
            tile: self.tile,
        };
        self.keys.run(Some(values), key);
    }
}

/// Counts the digits of each byte. The columns of the table take turns among the bytes, and so do
/// the lanes, so that no two lanes are in one column at once.
#[inline(always)]
fn count<T: KernelArg, K: Key>(
    input: &[T],
    table: SharedArray<'_, u32>,
    bits: u32,
    key: impl Fn(T) -> K,
) {
    let lane = warp::lane();
    block::share_wide(input).fold(
        (),
        #[inline(always)]
        |(), value| {
            let key = key(value);
            for turn in 0..K::BYTES {
                let column = lane ^ turn;
                let digit = Digit::new::<K>(column % K::BYTES, bits).of(key);
                increment(table, 32 * digit + column);
            }
        },
    );
}

/// Has each block clear its part of `words`.
#[inline(always)]
fn clear(words: Atomics<'_, u64>, block: usize, blocks: usize) {
    let mut index = block * block::threads() as usize + thread::rank() as usize;
    while let Some(word) = words.get(index) {
        word.store(0, Relaxed);
        index += blocks * block::threads() as usize;
    }
}
