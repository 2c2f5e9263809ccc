//! A case is a function of two `u64`s. On the device it becomes a kernel, with a thread for each pair.

/// A kernel's name, and the same function on the host.
#[cfg(not(target_arch = "nvptx64"))]
pub type Case = (&'static str, fn(u64, u64) -> u64);

macro_rules! cases {
    ($($name:ident: $function:expr;)*) => {
        #[cfg(not(target_arch = "nvptx64"))]
        pub const CASES: &[crate::Case] = &[$((stringify!($name), $function)),*];
        $(
            #[cfg(target_arch = "nvptx64")]
            #[ptx_sys::kernel]
            pub unsafe fn $name(pairs: *const [u64; 2], out: *mut u64) {
                let function: fn(u64, u64) -> u64 = $function;
                unsafe {
                    let [a, b] = *pairs.add(crate::index());
                    *out.add(crate::index()) = function(a, b);
                }
            }
        )*
    };
}

/// One number that depends on all of `values`, which are cast to `u64`.
macro_rules! digest {
    ($($value:expr),* $(,)?) => {
        crate::cases::digest(&[$(u64::from_ne_bytes(($value as i64).to_ne_bytes())),*])
    };
}

#[inline(always)]
pub fn digest(values: &[u64]) -> u64 {
    let mix = |sum: u64, value: &u64| {
        (sum ^ value)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(29)
    };
    values.iter().fold(1, mix)
}

pub fn wide(a: u64, b: u64) -> u128 {
    u128::from(a) << 64 | u128::from(b)
}

pub fn narrow(x: u128) -> u64 {
    digest(&[x as u64, (x >> 64) as u64])
}
