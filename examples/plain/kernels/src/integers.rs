//! Hashes and big integers.

use ptx_device::prelude::*;

#[rustfmt::skip]
const ROUND_CONSTANTS: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

#[rustfmt::skip]
const FIRST_STATE: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

/// SHA-256 of messages that are padded to `blocks` blocks each.
#[kernel]
pub fn sha256(messages: &[[u32; 16]], blocks: usize, digests: Output<'_, [u32; 8]>) {
    for (i, digest) in digests {
        let mut state = FIRST_STATE;
        for block in &messages[i * blocks..(i + 1) * blocks] {
            compress(&mut state, block);
        }
        *digest = state;
    }
}

fn compress(state: &mut [u32; 8], block: &[u32; 16]) {
    let mut w = [0; 64];
    w[..16].copy_from_slice(block);
    for t in 16..64 {
        let (early, late) = (w[t - 15], w[t - 2]);
        let s0 = early.rotate_right(7) ^ early.rotate_right(18) ^ early >> 3;
        let s1 = late.rotate_right(17) ^ late.rotate_right(19) ^ late >> 10;
        w[t] = w[t - 16]
            .wrapping_add(s0)
            .wrapping_add(w[t - 7])
            .wrapping_add(s1);
    }
    let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = *state;
    for (constant, word) in ROUND_CONSTANTS.into_iter().zip(w) {
        let s1 = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
        let s0 = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
        let t1 = [s1, e & f ^ !e & g, constant, word]
            .into_iter()
            .fold(h, u32::wrapping_add);
        let t2 = s0.wrapping_add(a & b ^ a & c ^ b & c);
        (h, g, f, e) = (g, f, e, d.wrapping_add(t1));
        (d, c, b, a) = (c, b, a, t1.wrapping_add(t2));
    }
    for (sum, word) in state.iter_mut().zip([a, b, c, d, e, f, g, h]) {
        *sum = sum.wrapping_add(word);
    }
}

/// A number of 256 bits, with its least limb first.
pub type Big = [u64; 4];

/// An odd modulus below 2²⁵⁵.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Modulus {
    /// The number itself.
    pub limbs: Big,
    /// Minus its inverse, modulo 2⁶⁴.
    pub inverse: u64,
}

/// Squares each number `squarings` times, in Montgomery's form.
#[kernel]
pub fn montgomery(numbers: &[Big], modulus: Modulus, squarings: u32, powers: Output<'_, Big>) {
    for (i, power) in powers {
        *power = (0..squarings).fold(numbers[i], |x, _| multiply(&x, &x, &modulus));
    }
}

fn multiply(a: &Big, b: &Big, modulus: &Modulus) -> Big {
    let mut t = [0; 4];
    for &limb in b {
        let mut top = 0;
        for j in 0..4 {
            (t[j], top) = a[j].carrying_mul_add(limb, t[j], top);
        }
        let factor = t[0].wrapping_mul(modulus.inverse);
        let (_, mut carry) = factor.carrying_mul(modulus.limbs[0], t[0]);
        for j in 1..4 {
            (t[j - 1], carry) = factor.carrying_mul_add(modulus.limbs[j], t[j], carry);
        }
        t[3] = top + carry;
    }
    let (mut reduced, mut borrow) = ([0; 4], false);
    for j in 0..4 {
        (reduced[j], borrow) = t[j].borrowing_sub(modulus.limbs[j], borrow);
    }
    if borrow { t } else { reduced }
}
