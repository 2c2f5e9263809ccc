//! Seeded numbers. SplitMix64 is written out here so that no library's update can change the
//! inputs, which would make every record stale.

pub struct Random(u64);

impl Random {
    pub fn new(seed: &str) -> Self {
        Self(ptx_records::Digest::of([seed.as_bytes()]).into())
    }

    /// The stream that starts at `state`, for values that are drawn in no fixed order.
    pub fn at(state: u64) -> Self {
        Self(state)
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }

    /// A number from `-reach` to `reach`.
    pub fn within(&mut self, reach: i64) -> i64 {
        self.below(2 * reach as u64 + 1) as i64 - reach
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}
