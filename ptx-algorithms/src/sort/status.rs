//! How a tile learns where its elements of each digit go.
//!
//! Each tile has a slot with a word for each digit. The word first holds the tile's own count, and
//! later the place after its last such element. Its top byte says which, and in which pass, so one
//! clearing serves a whole sort. The slot before the first tile's holds where each digit starts.

use core::array::from_fn;

use ptx_device::atomic::Ordering::Relaxed;
use ptx_device::prelude::*;

use super::DIGITS;

/// How many slots a thread loads at once. So many lie before the first tile's, so that no window
/// starts before the buffer.
const WINDOW: usize = 4;

/// The bits below a word's tag.
const TAG: u32 = 56;

/// The words for so many tiles.
#[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
pub(crate) const fn statuses(tiles: usize) -> usize {
    (WINDOW + tiles) * DIGITS
}

/// The word of one tile and digit.
#[derive(Clone, Copy)]
pub(super) struct Status<'a> {
    words: Atomics<'a, u64>,
    index: usize,
    /// That of a count in this pass. A place has the next, and earlier passes have lower ones.
    tag: u32,
}

impl<'a> Status<'a> {
    #[inline(always)]
    pub fn new(words: Atomics<'a, u64>, pass: u32, tile: usize, digit: u32) -> Self {
        Status {
            words,
            index: (WINDOW + tile) * DIGITS + digit as usize,
            tag: 2 * pass + 1,
        }
    }

    #[inline]
    fn load(self, index: usize) -> u64 {
        self.words.at(index).load(Relaxed)
    }

    #[inline]
    fn store(self, index: usize, tag: u32, value: u64) {
        let word = u64::from(tag) << TAG | value;
        self.words.at(index).store(word, Relaxed);
    }

    /// Has the first tile say where the digit starts in the output.
    #[inline(always)]
    pub fn publish_start(self, place: u64) {
        self.store(self.index - DIGITS, self.tag + 1, place);
    }

    #[inline(always)]
    pub fn publish_count(self, count: u32) {
        self.store(self.index, self.tag, count.into());
    }

    /// The place of the tile's first element with this digit, of which it has `count`.
    ///
    /// Tiles end many times in one trip to L2, so the nearest place is that many slots away. Loading
    /// a window of them at once takes few trips.
    #[inline(always)]
    pub fn look_back(self, count: u32) -> u64 {
        let (mut sum, mut end) = (0u64, self.index);
        let (counted, placed) = (self.tag << (TAG - 32), (self.tag + 1) << (TAG - 32));
        'search: loop {
            let first = end - WINDOW * DIGITS;
            // With this, the loads need no checks of their own.
            assert!(first < 1 << 56 && first + (WINDOW - 1) * DIGITS < self.words.len());
            let window: [u64; WINDOW] = from_fn(|i| self.load(first + (WINDOW - 1 - i) * DIGITS));
            for word in window {
                let high = (word >> 32) as u32;
                if high < counted {
                    break;
                }
                (sum, end) = (sum.wrapping_add(word), end - DIGITS);
                if high >= placed {
                    break 'search;
                }
            }
        }
        // The tags have added up too, above the counts.
        let place = sum % (1 << TAG);
        self.store(self.index, self.tag + 1, place + u64::from(count));
        place
    }
}
