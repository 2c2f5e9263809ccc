//! What `main.rs` and `cargo xtask bench` share: the launchers, inputs, and a scan on the CPU.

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

/// The running sums of [`inputs`]. Being generic, `running` would be compiled with its caller's profile.
pub fn running_sums(words: &[u32], floats: &[f32]) -> (Vec<u32>, Vec<f32>) {
    (
        running(words, 0, u32::wrapping_add),
        running(floats, 0.0, |a, b| a + b),
    )
}
