__constant__ unsigned ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

__device__ unsigned rotate(unsigned x, int n) { return x >> n | x << (32 - n); }

__device__ void compress(unsigned state[8], const unsigned* block) {
    unsigned w[64];
    for (int t = 0; t < 16; t++) w[t] = block[t];
    for (int t = 16; t < 64; t++) {
        unsigned early = w[t - 15], late = w[t - 2];
        unsigned s0 = rotate(early, 7) ^ rotate(early, 18) ^ early >> 3;
        unsigned s1 = rotate(late, 17) ^ rotate(late, 19) ^ late >> 10;
        w[t] = w[t - 16] + s0 + w[t - 7] + s1;
    }
    unsigned a = state[0], b = state[1], c = state[2], d = state[3];
    unsigned e = state[4], f = state[5], g = state[6], h = state[7];
#pragma unroll
    for (int t = 0; t < 64; t++) {
        unsigned s1 = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
        unsigned s0 = rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22);
        unsigned t1 = h + s1 + ((e & f) ^ (~e & g)) + ROUND_CONSTANTS[t] + w[t];
        unsigned t2 = s0 + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

KERNEL sha256(IN(unsigned) messages, int blocks, int count, OUT(unsigned) digests) {
    int i = thread_rank();
    if (i >= count) return;
    unsigned state[8] = {
        0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
    };
    for (int block = 0; block < blocks; block++) compress(state, messages + (i * blocks + block) * 16);
    for (int j = 0; j < 8; j++) digests[i * 8 + j] = state[j];
}

typedef unsigned long long u64;
typedef unsigned __int128 u128;
struct Big { u64 limbs[4]; };
struct Modulus { u64 limbs[4], inverse; };

__device__ Big multiply(const Big& a, const Big& b, const Modulus& modulus) {
    Big t = {};
    for (int i = 0; i < 4; i++) {
        u64 top = 0;
        for (int j = 0; j < 4; j++) {
            u128 sum = u128(a.limbs[j]) * b.limbs[i] + t.limbs[j] + top;
            t.limbs[j] = u64(sum), top = u64(sum >> 64);
        }
        u64 factor = t.limbs[0] * modulus.inverse;
        u64 carry = u64((u128(factor) * modulus.limbs[0] + t.limbs[0]) >> 64);
        for (int j = 1; j < 4; j++) {
            u128 sum = u128(factor) * modulus.limbs[j] + t.limbs[j] + carry;
            t.limbs[j - 1] = u64(sum), carry = u64(sum >> 64);
        }
        t.limbs[3] = top + carry;
    }
    Big reduced;
    u64 borrow = 0;
    for (int j = 0; j < 4; j++) {
        u128 difference = u128(t.limbs[j]) - modulus.limbs[j] - borrow;
        reduced.limbs[j] = u64(difference), borrow = u64(difference >> 64) & 1;
    }
    return borrow ? t : reduced;
}

KERNEL montgomery(IN(Big) numbers, Modulus modulus, int squarings, int count, OUT(Big) powers) {
    int i = thread_rank();
    if (i >= count) return;
    Big x = numbers[i];
    for (int step = 0; step < squarings; step++) x = multiply(x, x, modulus);
    powers[i] = x;
}
