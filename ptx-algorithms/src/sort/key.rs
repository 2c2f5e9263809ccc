//! What a radix sort can order by.

use core::cmp::Reverse;

/// What a sort can order by: an integer of up to 64 bits, `f32`, `f64`, or the `Reverse` of one.
///
/// Floats are in the order of `total_cmp`.
pub trait Key: sealed::Key {}

mod sealed {
    pub trait Key: Copy {
        const BYTES: u32;

        /// An unsigned number of so many bytes, which has the key's order.
        fn ordinal(self) -> u64;
    }
}

macro_rules! keys {
    ($($($ty:ident)*: |$key:ident| $ordinal:expr;)*) => {$($(
        impl Key for $ty {}

        impl sealed::Key for $ty {
            const BYTES: u32 = size_of::<Self>() as u32;

            #[inline(always)]
            fn ordinal(self) -> u64 {
                let $key = self;
                $ordinal as u64
            }
        }
    )*)*};
}

keys! {
    u8 u16 u32 u64 usize: |key| key;
    i8 i16 i32 i64 isize: |key| (key ^ Self::MIN).cast_unsigned();
    f32: |key| key.to_bits() ^ ((key.to_bits().cast_signed() >> 31).cast_unsigned() | 1 << 31);
    f64: |key| key.to_bits() ^ ((key.to_bits().cast_signed() >> 63).cast_unsigned() | 1 << 63);
}

impl<K: Key> Key for Reverse<K> {}

impl<K: Key> sealed::Key for Reverse<K> {
    const BYTES: u32 = K::BYTES;

    #[inline(always)]
    fn ordinal(self) -> u64 {
        self.0.ordinal() ^ u64::MAX >> (64 - 8 * K::BYTES)
    }
}

/// One byte of a key, less any bits that the sort ignores.
#[derive(Clone, Copy)]
pub(super) struct Digit {
    pub shift: u32,
    mask: u8,
}

impl Digit {
    /// Byte `index` of the low `bits` of a `K`. Past either's end, every key has the digit 0.
    #[inline(always)]
    pub fn new<K: Key>(index: u32, bits: u32) -> Self {
        let width = bits.min(8 * K::BYTES).saturating_sub(8 * index).min(8);
        Digit {
            shift: 8 * (index % K::BYTES),
            mask: ((1u32 << width) - 1) as u8,
        }
    }

    #[inline(always)]
    pub fn of<K: Key>(self, key: K) -> u32 {
        let shifted = match K::BYTES {
            ..=4 => key.ordinal() as u32 >> self.shift,
            _ => (key.ordinal() >> self.shift) as u32,
        };
        shifted & u32::from(self.mask)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ascend<K: Key, const N: usize>(keys: [K; N]) {
        let digits = |key| [7, 6, 5, 4, 3, 2, 1, 0].map(|i| Digit::new::<K>(i, 64).of(key));
        assert!(keys.map(digits).is_sorted_by(|a, b| a < b));
        let digits =
            |key| [7, 6, 5, 4, 3, 2, 1, 0].map(|i| Digit::new::<K>(i, 64).of(Reverse(key)));
        assert!(keys.map(digits).is_sorted_by(|a, b| a > b));
    }

    #[test]
    fn digits_have_the_order_of_their_keys() {
        macro_rules! integers {
            ($($ty:ident)*) => {$(ascend([$ty::MIN, $ty::MIN + 1, $ty::MAX / 2, $ty::MAX]);)*};
        }
        macro_rules! floats {
            ($($ty:ident)*) => {$(
                let (nan, infinity) = ($ty::NAN.abs(), $ty::INFINITY);
                ascend([-nan, -infinity, -2.0, -1.0, -0.0, 0.0, $ty::from_bits(1), 1.0, infinity, nan]);
            )*};
        }
        integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
        floats!(f32 f64);
    }
}
