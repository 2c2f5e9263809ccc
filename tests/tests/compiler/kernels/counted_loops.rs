//! Loops whose bounds checks are tested before they start. Each takes a first index, a step and a count.

macro_rules! loops {
    ($($name:ident: $function:expr;)*) => {
        type Function = fn(&[u32], usize, usize, usize) -> u32;

        #[cfg(not(target_arch = "nvptx64"))]
        pub const LOOPS: &[(&str, Function)] = &[$((stringify!($name), $function)),*];
        $(
            /// The last of `numbers` is the length of `data`.
            #[cfg(target_arch = "nvptx64")]
            #[ptx_sys::kernel]
            pub unsafe fn $name(data: *const u32, numbers: *const [usize; 4], out: *mut u32) {
                let function: Function = $function;
                unsafe {
                    let [first, step, count, length] = *numbers;
                    *out = function(core::slice::from_raw_parts(data, length), first, step, count);
                }
            }
        )*
    };
}

fn mix(sum: u32, value: u32) -> u32 {
    sum.rotate_left(5) ^ value
}

loops! {
    strided: |data, first, step, count| {
        (0..count).fold(0, |sum, k| mix(sum, data[k.wrapping_mul(step).wrapping_add(first)]))
    };
    in_a_range: |data, first, _, count| {
        let mut sum = 0;
        for k in first..first.wrapping_add(count) {
            sum = mix(sum, data[k] + data[k.wrapping_sub(1)]);
        }
        sum
    };
    backwards: |data, first, step, count| {
        (0..count).rev().fold(0, |sum, k| mix(sum, data[first.wrapping_sub(k.wrapping_mul(step))]))
    };
    by_a_byte: |data, first, step, count| {
        let index = |k: u32| (first as u8).wrapping_add((k as u8).wrapping_mul(step as u8));
        (0..count as u32).fold(0, |sum, k| mix(sum, data[usize::from(index(k))]))
    };
    by_a_signed_word: |data, first, step, count| {
        let index = |k: i32| (first as i32).wrapping_add(k.wrapping_mul(step as i32));
        (-1..count as i32).fold(0, |sum, k| mix(sum, data[index(k) as usize]))
    };
    beside_an_iterator: |data, first, step, count| {
        let (mut sum, mut index) = (0, first);
        for &value in &data[..count.min(data.len())] {
            sum = mix(sum, value + data[index]);
            index = index.wrapping_add(step);
        }
        sum
    };
    unrolled: |data, first, step, count| {
        let weights = &data[..count.min(data.len())];
        let centre = first.wrapping_add(step);
        (0..9usize).fold(0, |sum: u32, k| sum.wrapping_add(data[centre.wrapping_add(k).wrapping_sub(4)].wrapping_mul(weights[k])))
    };
    left_early: |data, first, step, count| {
        let mut sum = 0;
        for k in 0..count {
            if data[first.wrapping_add(k)] % 7 == 3 {
                break;
            }
            if k % 2 == 0 {
                sum = mix(sum, data[k.wrapping_mul(step)]);
            }
        }
        sum
    };
}
