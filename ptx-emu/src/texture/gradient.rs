//! The level of detail of a pair of gradients.
//!
//! The unit works in floats of ten significant bits, which are held here in `f64`s. It takes a
//! vector's length to be 1, 11/32 and 1/4 of its components, from the largest down. The level is the
//! logarithm of the longest of the two gradients and, at 11/16, of their sum and their difference.

use super::axis::ONE;

/// The weight of the tenth significant bit.
fn last_place(number: f64) -> f64 {
    f64::from_bits(number.to_bits() & 0x7FF << 52).max(f64::MIN_POSITIVE) / 512.0
}

/// Toward zero, to a multiple of `unit`.
fn truncate(number: f64, unit: f64) -> f64 {
    (number / unit).trunc() * unit
}

fn cut(number: f64) -> f64 {
    truncate(number, last_place(number))
}

/// The product, rounded at the last place of `number`.
fn times(number: f64, factor: f64) -> f64 {
    let unit = last_place(number);
    (number / unit * factor).round() * unit
}

/// The adder keeps one more bit of the smaller operand than the larger has.
fn add(a: f64, b: f64) -> f64 {
    let unit = last_place(a.abs().max(b.abs())) / 2.0;
    cut(truncate(a, unit) + truncate(b, unit))
}

/// The gradient between two coordinates. The smaller keeps one more bit than the larger has.
pub fn difference(from: f32, to: f32) -> f64 {
    const OVERFLOW: f64 = (1u128 << 97) as f64;
    let [from, to] = [from, to].map(|end| if end.is_nan() { 0.0 } else { f64::from(end) });
    let larger = from.abs().max(to.abs());
    if larger >= OVERFLOW {
        return f64::INFINITY;
    }
    let unit = last_place(larger) / f64::from(1 << 15);
    truncate(to, unit) - truncate(from, unit)
}

/// A component in texels. The multiplier keeps three more bits of each partial product.
fn scale(component: f64, size: u32) -> f64 {
    let (magnitude, top) = (cut(component.abs()), size.ilog2());
    let unit = last_place(magnitude) / 8.0;
    let shifts = (0..=top.min(9)).filter(|shift| size >> (top - shift) & 1 == 1);
    let sum: f64 = shifts
        .map(|shift| truncate(magnitude / f64::from(1 << shift), unit))
        .sum();
    let product = truncate(sum + 7.0 * unit, last_place(sum)) * f64::from(1 << top);
    product.copysign(component)
}

fn length(vector: [f64; 3], is_diagonal: bool) -> f64 {
    let mut sizes = vector.map(f64::abs);
    sizes.sort_by(f64::total_cmp);
    let [least, middle, most] = sizes;
    let [most, middle, least] = match is_diagonal {
        true => [
            times(most, 11.0 / 8.0) / 2.0,
            times(middle, 121.0 / 64.0) / 8.0,
            times(least, 11.0 / 8.0) / 8.0,
        ],
        false => [most, times(middle, 11.0 / 8.0) / 4.0, least / 4.0],
    };
    cut(cut(most) + cut(middle) + truncate(least, last_place(middle)))
}

fn logarithm(length: f64) -> i32 {
    let bits = length.to_bits();
    let (exponent, index) = ((bits >> 52) as i32 - 1023, (bits >> 44) as u8);
    exponent * ONE as i32 + i32::from(LOGARITHMS[usize::from(index)])
}

fn in_texels(gradients: [[f64; 3]; 2], size: [u32; 3]) -> [[f64; 3]; 2] {
    let finite = |component: f64| match component.abs() >= f32::MIN_POSITIVE.into() {
        true => component.clamp(-1e40, 1e40),
        false => 0.0,
    };
    gradients.map(|vector| [0, 1, 2].map(|axis| scale(finite(vector[axis]), size[axis])))
}

/// The level of a pixel that reaches over an edge of a cubemap, for which the diagonals do not count.
/// The first two steps to a neighbouring face make one straight line once the cube is unfolded.
pub fn level_over_edge(steps: [[f64; 3]; 2], unfolds: [bool; 2], side: u32) -> i32 {
    let steps = in_texels(steps, [side; 3]);
    let [x, y] = [0, 1].map(|at| match (steps[at], unfolds[at]) {
        ([a, b, c], true) => length([add(a.abs(), b.abs()), c, 0.0], false),
        (vector, false) => length(vector, false),
    });
    logarithm(x.max(y))
}

/// In 256ths of a level, for gradients in normalized coordinates.
pub fn level(gradients: [[f64; 3]; 2], size: [u32; 3]) -> i32 {
    let ([x, y], axes) = (in_texels(gradients, size), [0, 1, 2]);
    let diagonal = |sign: f64| length(axes.map(|axis| add(x[axis], sign * y[axis])), true);
    let lengths = [
        length(x, false),
        length(y, false),
        diagonal(1.0),
        diagonal(-1.0),
    ];
    logarithm(lengths.into_iter().fold(0.0, f64::max))
}

/// The fraction of the logarithm, by the first eight bits after the leading one, as an H200 gave it.
const LOGARITHMS: [u8; 256] = [
    0, 2, 4, 5, 6, 8, 9, 11, 12, 13, 15, 16, 18, 19, 20, 22, 23, 24, 26, 27, 28, 30, 31, 32, 34,
    35, 36, 38, 39, 40, 42, 43, 44, 45, 47, 48, 49, 50, 52, 53, 54, 55, 57, 58, 59, 60, 62, 63, 64,
    65, 66, 68, 69, 70, 71, 72, 74, 75, 76, 77, 78, 79, 81, 82, 83, 84, 85, 86, 88, 89, 90, 91, 92,
    93, 94, 95, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 109, 110, 111, 112, 113, 114,
    115, 116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133,
    135, 136, 137, 137, 138, 139, 140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152,
    153, 154, 155, 156, 157, 158, 159, 160, 161, 162, 162, 163, 164, 165, 166, 167, 168, 169, 170,
    171, 172, 173, 173, 174, 175, 176, 177, 178, 179, 180, 181, 181, 182, 183, 184, 185, 186, 187,
    188, 188, 189, 190, 191, 192, 193, 194, 195, 195, 196, 197, 198, 199, 200, 200, 201, 202, 203,
    204, 205, 205, 206, 207, 208, 209, 210, 210, 211, 212, 213, 214, 214, 215, 216, 217, 218, 218,
    219, 220, 221, 222, 222, 223, 224, 225, 226, 226, 227, 228, 229, 229, 230, 231, 232, 233, 233,
    234, 235, 236, 236, 237, 238, 239, 239, 240, 241, 242, 242, 243, 244, 245, 245, 246, 247, 248,
    248, 249, 250, 251, 251, 252, 253, 253, 254, 255, 255,
];
