//! Every method of `Texture` and `Surface`.
#![forbid(unsafe_code)]

use ptx_device::prelude::*;
use ptx_device::texture::*;

/// Thread `i` gets the `i`th of `values`.
fn give<const N: usize>(out: Output<'_, f32>, values: [f32; N]) {
    for (i, out) in out {
        *out = values[i];
    }
}

#[kernel]
pub fn plane(texture: Texture<'_, [f32; 2], D2>, out: Output<'_, f32>) {
    let [a, b, c, d] = texture.gather::<1>([0.5, 0.5]);
    let blend = texture.sample([0.375, 0.25]);
    let level = texture.sample_level([0.25, 0.25], 0.5);
    let far = texture.sample_gradients([0.25, 0.25], [1.0, 0.0], [0.0, 0.0]);
    let (inside, outside) = (texture.fetch([0, 1]), texture.fetch([2, 0]));
    give(out, [a, b, c, d, blend[0], blend[1], level[0], far[0], inside[0], outside[0]]);
}

#[kernel]
pub fn geometries(
    row: Texture<'_, i32, D1>,
    volume: Texture<'_, u32, D3>,
    cube: Texture<'_, f32, Cube>,
    rows: Texture<'_, f32, Layered1>,
    planes: Texture<'_, f32, Layered2>,
    cubes: Texture<'_, f32, LayeredCube>,
    out: Output<'_, f32>,
) {
    give(
        out,
        [
            row.fetch([5]) as f32,
            volume.sample([1.5, 0.5, 2.5]) as f32,
            volume.fetch([1, 0, 2]) as f32,
            cube.sample([0.0, -2.0, 0.0]),
            rows.sample(2, [1.5]),
            rows.fetch(2, [1]),
            planes.sample(1, [0.5, 1.5]),
            planes.fetch(1, [0, 1]),
            cubes.sample(1, [0.0, 0.0, 3.0]),
        ],
    );
}

/// One level of a mipmap from the one before.
#[kernel]
pub fn halve(from: Texture<'_, f32, D2>, to: Surface<'_, f32, D2>) {
    let [x, y] = [thread::index().x, thread::index().y];
    to.write([x as i32, y as i32], from.sample([2.0 * x as f32 + 1.0, 2.0 * y as f32 + 1.0]));
}

/// One thread moves a texel of each, and aims past the end of the row.
#[kernel]
pub fn surfaces(
    row: Surface<'_, [u32; 4], D1>,
    volume: Surface<'_, u8, D3>,
    rows: Surface<'_, [i8; 2], Layered1>,
    planes: Surface<'_, [f32; 2], Layered2>,
) {
    row.write([0], row.read([1]));
    row.write([1], row.read([-1]));
    // Its offset in bytes is 2³².
    row.write([1 << 28], [9; 4]);
    volume.write([0, 0, 0], volume.read([1, 0, 1]));
    rows.write(0, [0], rows.read(1, [0]));
    rows.write(1 << 16, [0], [9; 2]);
    planes.write(0, [0, 0], planes.read(5, [0, 0]));
}

#[kernel]
pub fn copy(from: Texture<'_, f32, Linear>, to: Output<'_, f32>) {
    for (i, to) in to {
        *to = from.fetch([i as i32]);
    }
}
