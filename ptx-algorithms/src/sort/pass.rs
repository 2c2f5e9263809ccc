//! One pass of a sort: a block orders its tile by one digit in shared memory, and writes it out.
//!
//! Each warp has a part of the tile, and counts its digits first. So the tile's counts are public
//! long before later tiles ask for them, and ranking an element gives its final place in the tile.
//!
//! A tile is long or, for a short input, has at most `FEW_ITEMS` for each thread. The host chooses,
//! through the length of the shared array.
//!
//! The last tile is filled up with copies of the last element. They end up together, after all else
//! of their digit, and are left out when the tile is written.

use core::hint::cold_path;

use ptx_device::Words;
use ptx_device::atomic::Ordering::Relaxed;
use ptx_device::prelude::*;
use ptx_sys::unroll;

use super::key::{Digit, Key};
use super::rank::take_place;
use super::status::Status;
use super::{DIGITS, FEW_ITEMS, MOST_ITEMS, items};
use crate::chain::THREADS;
use crate::input::prefetch;
use crate::tally::increment;

const WARPS: u32 = THREADS as u32 / 32;

// Each thread looks after one digit.
const _: () = assert!(THREADS == DIGITS);

/// Writes out `$body` for each of a thread's items: the first few, and the rest if `$is_long`.
macro_rules! for_items {
    ($I:ident in $items:expr, $is_long:expr => $body:block) => {
        unroll!(#[limit(16)] for $I in 0..few($items) $body);
        if $is_long {
            unroll!(#[limit(48)] for $I in FEW_ITEMS..$items $body);
        }
    };
}

const fn few(items: usize) -> usize {
    if items < FEW_ITEMS { items } else { FEW_ITEMS }
}

/// The keys or the values.
#[derive(Clone, Copy)]
pub(super) struct Elements<'a, T> {
    pub input: &'a [T],
    pub output: Scatter<'a, T>,
    pub tile: SharedArray<'a, T>,
}

pub(super) struct Pass<'a, T, V> {
    pub keys: Elements<'a, T>,
    pub values: Option<Elements<'a, V>>,
    pub counters: SharedArray<'a, u32>,
    pub counts: Atomics<'a, u64>,
    pub statuses: Atomics<'a, u64>,
    pub number: u32,
    pub digit: Digit,
    pub ahead: usize,
}

impl<T: KernelArg, V: KernelArg> Pass<'_, T, V> {
    #[inline(always)]
    pub fn run<K: Key>(self, tile: usize, key: impl Fn(T) -> K) {
        let (keys, values, counters) = (self.keys, self.values, self.counters);
        let (rank, length) = (thread::rank(), keys.tile.len());
        // With these known, most bounds checks fold away.
        assert!(counters.len() == WARPS as usize * DIGITS);
        assert!(length >= few(items::<T, V>()) * THREADS);
        if let Some(values) = values {
            assert!(values.tile.len() == length);
            assert!(values.output.len() == keys.output.len());
        }
        let is_long = length >= items::<T, V>() * THREADS;
        let own_keys = Self::load(keys, tile * length, is_long);
        let own_values = match values {
            Some(values) => Self::load(values, tile * length, is_long),
            None => [Words::zeros().value(); MOST_ITEMS],
        };
        prefetch(keys.input, tile * length + self.ahead, length);
        if let Some(values) = values {
            prefetch(values.input, tile * length + self.ahead, length);
        }

        let own_counters = warp::index() * DIGITS as u32;
        for half in [0, 128] {
            counters.set_vector(own_counters + half + rank % 32 * 4, [0; 4]);
        }
        warp::sync();
        for_items!(I in items::<T, V>(), is_long => {
            increment(counters, own_counters + self.digit.of(key(own_keys[I])));
        });
        block::sync();
        let status = Status::new(self.statuses, self.number, tile, rank);
        let (start, count) = self.scan_counters::<K>(tile, status);
        block::sync();

        // The shuffle hides that these are the same digits, which would be kept in registers.
        let mut digit = self.digit;
        digit.shift = warp::broadcast(digit.shift, 0);
        for_items!(I in items::<T, V>(), is_long => {
            let place = take_place(counters, own_counters + digit.of(key(own_keys[I])));
            // Every place is in the tile. Unlike a bounds check's panic, this test needs no branch.
            if (place as usize) < length {
                keys.tile.set(place, own_keys[I]);
                if let Some(values) = values {
                    values.tile.set(place, own_values[I]);
                }
            }
        });

        // For each digit, the halves of what turns a place in the tile into one in the output.
        let offsets = shared_array![u32; 2, DIGITS];
        let offset = status.look_back(count).wrapping_sub(start.into());
        offsets.set([0, rank], offset as u32);
        offsets.set([1, rank], (offset >> 32) as u32);
        block::sync();

        let digit = |element| digit.of(key(element));
        let padding = ((tile + 1) * length).saturating_sub(keys.input.len()) as u32;
        if padding == 0 && keys.output.len() <= u32::MAX as usize {
            for_items!(I in items::<T, V>(), is_long => {
                if const { I.is_multiple_of(4) } {
                    self.write_four(I as u32, offsets, digit);
                }
            });
        } else {
            self.write_any(offsets, padding, digit);
        }
    }

    /// The thread's elements of the tile at `start`: every 32nd of its warp's part. The last of the
    /// input stands in for any past its end.
    #[inline(always)]
    fn load<E: KernelArg>(from: Elements<'_, E>, start: usize, is_long: bool) -> [E; MOST_ITEMS] {
        let Elements { input, tile, .. } = from;
        let (rank, mut own) = (
            thread::rank() as usize,
            [Words::zeros().value(); MOST_ITEMS],
        );
        let first = start + rank / 32 * (tile.len() / WARPS as usize) + rank % 32;
        let reach = |items: usize| input.get(first..first + 32 * (items - 1) + 1);
        if is_long && let Some(input) = reach(items::<T, V>()) {
            for item in 0..items::<T, V>() {
                own[item] = input[32 * item];
            }
        } else if !is_long && let Some(input) = reach(few(items::<T, V>())) {
            for item in 0..few(items::<T, V>()) {
                own[item] = input[32 * item];
            }
        } else {
            // A loop cannot index registers, so it fills cells that only this thread reads.
            cold_path();
            let last = input[input.len() - 1];
            for item in 0..tile.len() / THREADS {
                tile.set(item * THREADS + rank, input.get_or(first + 32 * item, last));
            }
            for_items!(I in items::<T, V>(), is_long => { own[I] = tile.at(I * THREADS + rank) });
        }
        own
    }

    /// Turns each warp's counts into its first places in the tile. Each thread publishes the
    /// tile's count of its digit, and gets the digit's first place and that count.
    #[inline(always)]
    fn scan_counters<K: Key>(&self, tile: usize, status: Status<'_>) -> (u32, u32) {
        let digit = thread::rank();
        let counter = |warp| warp * DIGITS as u32 + digit;
        let count = (0..WARPS).map(|warp| self.counters.at(counter(warp))).sum();
        status.publish_count(count);
        if tile == 0 {
            let index = digit * K::BYTES + self.number % K::BYTES;
            let total = self.counts.at(index as usize).load(Relaxed);
            status.publish_start(block::exclusive_scan(total, 0, u64::wrapping_add));
        }
        let start = block::exclusive_scan(count, 0, u32::wrapping_add);
        let mut place = start;
        for warp in 0..WARPS {
            let count = self.counters.at(counter(warp));
            self.counters.set(counter(warp), place);
            place += count;
        }
        (start, count)
    }

    /// Writes four of the thread's elements, from number `first` on. The tile has no padding, and
    /// the output's places have 32 bits.
    #[inline(always)]
    fn write_four(&self, first: u32, offsets: SharedArray<'_, u32, 2>, digit: impl Fn(T) -> u32) {
        let from = [0, 1, 2, 3].map(|i| (first + i) * THREADS as u32 + thread::rank());
        let keys = from.map(|from| self.keys.tile.at(from));
        let to = [0, 1, 2, 3].map(|i| offsets.at([0, digit(keys[i])]).wrapping_add(from[i]));
        let values = self
            .values
            .map(|it| (it.output, from.map(|from| it.tile.at(from))));
        // One check serves all the stores.
        let most = to.into_iter().fold(0, u32::max) as usize;
        assert!(
            most < self.keys.output.len(),
            "a key has changed during the sort"
        );
        for i in 0..4 {
            self.keys.output.set(to[i], keys[i]);
            if let Some((output, values)) = values {
                output.set(to[i], values[i]);
            }
        }
    }

    /// Writes the thread's elements of any tile.
    #[inline(always)]
    fn write_any(&self, offsets: SharedArray<'_, u32, 2>, padding: u32, digit: impl Fn(T) -> u32) {
        let last = digit(self.keys.input[self.keys.input.len() - 1]);
        // The last warp's counter has passed all that have this digit.
        let end = (self.counters).at((self.counters.len() - DIGITS) as u32 + last);
        let mut from = thread::rank();
        while from < self.keys.tile.len() as u32 {
            if !(end - padding..end).contains(&from) {
                let key = self.keys.tile.at(from);
                let [low, high] = [0, 1].map(|half| offsets.at([half, digit(key)]) as usize);
                let to = (high << 32 | low).wrapping_add(from as usize);
                self.keys.output.set(to, key);
                if let Some(values) = self.values {
                    values.output.set(to, values.tile.at(from));
                }
            }
            from += block::threads();
        }
    }
}
