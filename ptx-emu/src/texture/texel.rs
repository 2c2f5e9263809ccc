//! Conversions between a channel's bits and a register's.

use ptx_float::{Format as Float, Overflow, Rounding};
use ptx_texture::{Channel, Format, Sampler};

/// The bits of each channel. Those that the format lacks are zero.
pub fn channels(format: Format, bytes: &[u8]) -> [u32; 4] {
    let mut channels = [0; 4];
    for (channel, bytes) in channels
        .iter_mut()
        .zip(bytes.chunks(format.channel.bytes()))
    {
        *channel = crate::lanes::from_bytes(bytes) as u32;
    }
    channels
}

fn width(channel: Channel) -> u32 {
    8 * channel.bytes() as u32
}

/// The number in the low bits of `bits`.
pub fn integer(channel: Channel, bits: u32) -> i64 {
    let unused = 32 - width(channel);
    match channel.is_signed() {
        true => ((bits << unused) as i32 >> unused).into(),
        false => (bits << unused >> unused).into(),
    }
}

/// The largest number of an integer channel.
pub fn largest(channel: Channel) -> i64 {
    (1 << (width(channel) - u32::from(channel.is_signed()))) - 1
}

pub fn fraction(number: i64, largest: i64) -> u32 {
    (number.max(-largest) as f32 / largest as f32).to_bits()
}

/// A half as a float. A NaN keeps its sign and payload.
pub fn widen_half(bits: u32) -> u32 {
    match Float::F16.is_nan(bits.into()) {
        true => (bits & 0x8000) << 16 | 0x7F80_0000 | (bits & 0x3FF) << 13,
        false => (Float::F16.to_f64(bits.into()) as f32).to_bits(),
    }
}

/// A float as a half, toward zero. A NaN keeps its sign and the top of its payload.
pub fn narrow_to_half(bits: u32) -> u32 {
    match f32::from_bits(bits).is_nan() {
        true => bits >> 16 & 0x8000 | 0x7C00 | (bits >> 13 & 0x3FF).max(1),
        false => {
            let (rounding, overflow) = (Rounding::TowardZero, Overflow::Ieee);
            Float::F32.convert(bits.into(), Float::F16, rounding, overflow) as u32
        }
    }
}

/// What a fetch with no filter gives for a channel.
pub fn widen(Format { channel, .. }: Format, sampler: &Sampler, bits: u32) -> u32 {
    match channel {
        Channel::F32 => bits,
        Channel::F16 => widen_half(bits),
        _ if sampler.normalized_values => fraction(integer(channel, bits), largest(channel)),
        _ => integer(channel, bits) as u32,
    }
}

/// The border as a texel of this format.
pub fn border(Format { channel, channels }: Format, sampler: &Sampler) -> [u32; 4] {
    let convert = |colour: f32| match channel {
        Channel::F16 => narrow_to_half(colour.to_bits()),
        _ if sampler.normalized_values => {
            // The colour is cut to four bits more than the channel has, and a tie rounds down.
            let (largest, least) = (
                largest(channel),
                if channel.is_signed() { -1.0 } else { 0.0 },
            );
            let one = 16 * (largest + 1);
            let fixed = (colour.clamp(least, 1.0) * one as f32) as i64;
            (fixed.signum() * ((fixed.abs() * largest + one / 2 - 1) / one)) as u32
        }
        _ => colour.to_bits(),
    };
    [0, 1, 2, 3].map(|at| {
        if at < channels {
            convert(sampler.border[at])
        } else {
            0
        }
    })
}
