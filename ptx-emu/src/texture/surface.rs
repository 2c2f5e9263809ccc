//! Where a surface access lands, what a formatted store writes, and what a query answers.

use ptx_texture::{Channel, Geometry, Image, Storage};

use super::texel::{largest, narrow_to_half};
use crate::lanes::to_bytes;

/// The offset of `bytes` at byte `x` of row `y`, in a depth or slice. `None` if that is outside.
pub fn locate(image: &Image, [x, y, z]: [i64; 3], bytes: usize, clamps: bool) -> Option<u64> {
    let (pitch, bytes) = (image.pitch(0) as i64, bytes as i64);
    let [_, height, depth] = image.extent.level_size(0).map(i64::from);
    let planes = depth * i64::from(image.extent.slices());
    let inside = |index: i64, count: i64| match clamps && count > 0 {
        true => Some(index.clamp(0, count - 1)),
        false => (0..count).contains(&index).then_some(index),
    };
    let row = inside(z, planes)? * height + inside(y, height)?;
    Some((row * pitch + inside(x.div_euclid(bytes), pitch / bytes)? * bytes) as u64)
}

/// What `txq` or `suq` gives for the width, the height and the depth of a level. Layers take the
/// place after the last side.
pub fn reported_size(image: &Image, level: u32, is_surface: bool) -> [u32; 3] {
    let (extent, geometry) = (image.extent, image.extent.geometry());
    let mut size = [0; 3];
    if level >= extent.level_count() {
        return size;
    }
    let rank = geometry.rank();
    size[..rank].copy_from_slice(&extent.level_size(level)[..rank]);
    match geometry {
        Geometry::D1 if image.storage == Storage::Array && !is_surface => size[1] = 1,
        _ if geometry.is_cube() && is_surface => size[2] = extent.slices(),
        _ if geometry.is_layered() => size[rank] = extent.layer_count(),
        _ => {}
    }
    size
}

/// Fills `texel` as `sust.p` does. Channels past the values are zero.
pub fn format(channel: Channel, values: &[u32], texel: &mut [u8]) {
    texel.fill(0);
    for (bytes, &value) in texel.chunks_mut(channel.bytes()).zip(values) {
        let most = largest(channel);
        let bits = match channel {
            Channel::F32 => value.into(),
            Channel::F16 => narrow_to_half(value).into(),
            _ if channel.is_signed() => i64::from(value as i32).clamp(-most - 1, most),
            _ => i64::from(value).min(most),
        };
        to_bytes(bits as u64, bytes);
    }
}
