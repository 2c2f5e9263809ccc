//! Sets of lanes, as masks, and their values as bytes.

/// All 32 lanes.
pub const WARP: u32 = u32::MAX;

/// The lanes that a mask names, lowest first.
#[inline]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

#[inline]
pub fn first_lane(mask: u32) -> usize {
    mask.trailing_zeros() as usize
}

/// The lanes of `mask` that pass a test.
#[inline]
pub fn select(mask: u32, test: impl Fn(usize) -> bool) -> u32 {
    lanes(mask).fold(0, |found, lane| found | u32::from(test(lane)) << lane)
}

/// Splits `mask` into the groups of lanes that share a key.
pub fn groups<K: PartialEq>(
    mut mask: u32,
    key: impl Fn(usize) -> K,
) -> impl Iterator<Item = (u32, K)> {
    std::iter::from_fn(move || {
        let shared = (mask != 0).then(|| key(first_lane(mask)))?;
        let group = select(mask, |lane| key(lane) == shared);
        mask &= !group;
        Some((group, shared))
    })
}

/// Up to eight bytes, lowest first.
#[inline]
pub fn from_bytes(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes
            .iter()
            .rfold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

#[inline]
pub fn to_bytes(value: u64, bytes: &mut [u8]) {
    match bytes.len() {
        4 => bytes.copy_from_slice(&(value as u32).to_le_bytes()),
        8 => bytes.copy_from_slice(&value.to_le_bytes()),
        _ => bytes
            .iter_mut()
            .zip(value.to_le_bytes())
            .for_each(|(to, byte)| *to = byte),
    }
}

/// The same as [`from_bytes`], with the sign extended if `signed`.
#[inline]
pub fn extend(bytes: &[u8], signed: bool) -> u64 {
    let unused = if signed { 64 - 8 * bytes.len() } else { 0 };
    ((from_bytes(bytes) << unused) as i64 >> unused) as u64
}
