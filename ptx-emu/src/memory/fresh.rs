//! The bytes of a new allocation that nothing has written yet, with a bit for each.

use super::zeroed_words;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

pub struct Fresh {
    /// Set for the bytes that were written before this launch.
    settled: Box<[AtomicU32]>,
    /// Set for those written since. They are apart so that a launch can be undone.
    recent: Box<[AtomicU32]>,
    /// The words of `recent` that may have a bit set.
    start: AtomicUsize,
    end: AtomicUsize,
    len: usize,
    /// How many bytes `settled` has.
    written: usize,
}

/// The words of `recent` from an index on.
#[derive(Clone)]
pub struct Recent(usize, Vec<u32>);

/// Each word that covers some of `bytes`, with their bits in it.
fn words(bytes: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    (bytes.start / 32..bytes.end.div_ceil(32)).map(move |word| {
        let below = |at: usize| ((1u64 << at.saturating_sub(32 * word).min(32)) - 1) as u32;
        (word, below(bytes.end) & !below(bytes.start))
    })
}

impl Fresh {
    /// `None` if the system refuses the memory.
    pub fn new(len: usize) -> Option<Self> {
        Some(Fresh {
            settled: zeroed_words(len.div_ceil(32))?,
            recent: zeroed_words(len.div_ceil(32))?,
            start: AtomicUsize::new(usize::MAX),
            end: AtomicUsize::new(0),
            len,
            written: 0,
        })
    }

    fn missing(&self, (word, bits): (usize, u32)) -> u32 {
        bits & !self.settled[word].load(Relaxed) & !self.recent[word].load(Relaxed)
    }

    fn clip(&self, offset: usize, len: usize) -> Range<usize> {
        offset.min(self.len)..offset.saturating_add(len).min(self.len)
    }

    /// Those of `len` bytes that are unwritten, counted from `offset`.
    pub fn unwritten(&self, offset: usize, len: usize) -> impl Iterator<Item = usize> {
        words(self.clip(offset, len)).flat_map(move |part| {
            crate::lanes::lanes(self.missing(part)).map(move |bit| 32 * part.0 + bit - offset)
        })
    }

    pub fn write(&self, offset: usize, len: usize) {
        for (word, bits) in words(self.clip(offset, len)).filter(|&it| self.missing(it) != 0) {
            self.add(word, bits);
        }
    }

    fn add(&self, word: usize, bits: u32) {
        self.recent[word].fetch_or(bits, Relaxed);
        // Most writes change neither, and cores then do not fight over them.
        if word < self.start.load(Relaxed) {
            self.start.fetch_min(word, Relaxed);
        }
        if word >= self.end.load(Relaxed) {
            self.end.fetch_max(word + 1, Relaxed);
        }
    }

    /// Empties `recent`, and gives each word that it had.
    fn take_recent(&self) -> impl Iterator<Item = (usize, u32)> {
        let touched = self.start.swap(usize::MAX, Relaxed)..self.end.swap(0, Relaxed);
        touched
            .filter(|&word| self.recent[word].load(Relaxed) != 0)
            .map(|word| (word, self.recent[word].swap(0, Relaxed)))
    }

    /// Makes the writes so far final, and says whether any byte is still unwritten.
    pub fn settle(&mut self) -> bool {
        let count = |(word, bits): (usize, u32)| {
            (bits & !self.settled[word].fetch_or(bits, Relaxed)).count_ones() as usize
        };
        self.written += self.take_recent().map(count).sum::<usize>();
        self.written < self.len
    }

    pub fn save(&self) -> Recent {
        let touched = self.start.load(Relaxed)..self.end.load(Relaxed);
        let words = touched.clone().map(|word| self.recent[word].load(Relaxed));
        Recent(touched.start, words.collect())
    }

    pub fn restore(&self, Recent(start, words): &Recent) {
        self.take_recent().for_each(drop);
        for (at, &bits) in words.iter().enumerate().filter(|it| *it.1 != 0) {
            self.add(start + at, bits);
        }
    }
}
