//! What `main.rs` and `cargo xtask bench` share: the launchers, inputs, and results from the CPU.

use std::array::from_fn;
use std::thread;

ptx_host::include_kernels!(algorithms_kernels);

/// So many random words, and as many small whole floats, whose sums are exact in any order.
pub fn inputs(length: usize) -> (Vec<u32>, Vec<f32>) {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..length)
        .map(|_| (rng.u32(..), f32::from(rng.i8(-3..=3))))
        .unzip()
}

/// The running totals of `values`.
pub fn running<T: Copy>(values: &[T], mut total: T, combine: impl Fn(T, T) -> T) -> Vec<T> {
    let next = |&value| {
        total = combine(total, value);
        total
    };
    values.iter().map(next).collect()
}

// What follows is not generic, so that it is compiled with this crate's profile and not its caller's.

/// The running sums of [`inputs`].
pub fn running_sums(words: &[u32], floats: &[f32]) -> (Vec<u32>, Vec<f32>) {
    (
        running(words, 0, u32::wrapping_add),
        running(floats, 0.0, |a, b| a + b),
    )
}

/// So many random words.
pub fn words(length: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..length).map(|_| rng.u32(..)).collect()
}

/// The numbers from 0 up to `length`.
pub fn indices(length: usize) -> Vec<u32> {
    (0..length as u32).collect()
}

/// The words that are less than `limit`.
pub fn below(limit: u32, words: &[u32]) -> Vec<u32> {
    words.iter().copied().filter(|&word| word < limit).collect()
}

/// How often each byte occurs.
pub fn byte_counts(bytes: &[u8]) -> [u64; 256] {
    let mut counts = [0; 256];
    for &byte in bytes {
        counts[usize::from(byte)] += 1;
    }
    counts
}

/// The words in ascending order.
pub fn sorted(words: &[u32]) -> Vec<u32> {
    sort_in_parts(words, |word, _| word).concat()
}

/// The keys in ascending order, and where each was. Equal ones keep their order.
pub fn sorted_with_indices(keys: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let parts = sort_in_parts(keys, |key, index| (key, index as u32));
    parts.into_iter().flatten().unzip()
}

/// Sorts an `item` for each key and its index, on a thread for each value of the keys' top four bits.
fn sort_in_parts<T: Ord + Send>(
    keys: &[u32],
    item: impl Fn(u32, usize) -> T + Sync,
) -> [Vec<T>; 16] {
    let sort = &|top| {
        let own = keys.iter().zip(0..).filter(|&(key, _)| key >> 28 == top);
        let mut part: Vec<_> = own.map(|(&key, index)| item(key, index)).collect();
        part.sort_unstable();
        part
    };
    thread::scope(|scope| {
        let threads = from_fn(|top| scope.spawn(move || sort(top as u32)));
        threads.map(|thread| thread.join().expect("sorting does not panic"))
    })
}
