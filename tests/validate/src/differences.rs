//! How far the emulator's output lies from a GPU's, where the two are not equal.

use ptx_cases::Trial;
use ptx_float::Format;
use ptx_records::Differences;

/// So many of the worst elements are kept, and as many again from all over the output.
const SAMPLES: usize = 4;

/// The format of the element at `offset`, if it is a computed float, and its size.
fn element(trial: &Trial, offset: usize) -> (Option<Format>, usize) {
    let floats = trial
        .floats
        .iter()
        .find(|(range, _)| range.contains(&offset));
    floats.map_or((None, 1), |&(_, format)| {
        (
            Some(format),
            format.bits().div_ceil(8).next_power_of_two() as usize,
        )
    })
}

fn read(trial: &Trial, output: &[u8], offset: usize) -> u64 {
    let bytes = output.iter().skip(offset).take(element(trial, offset).1);
    bytes
        .rev()
        .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The distance of values that are not two numbers of one format.
pub const UNLIKE: u64 = u64::MAX;

/// Compares two outputs of `trial`.
pub fn between(trial: &Trial, emulator: &[u8], gpu: &[u8]) -> Option<Differences> {
    if emulator == gpu {
        return None;
    }
    let next =
        |&offset: &usize| Some(offset + element(trial, offset).1).filter(|&next| next < gpu.len());
    let elements =
        std::iter::successors(Some(0), next).map(|offset| (offset, read(trial, gpu, offset)));
    let elements: Vec<_> = elements.collect();
    let distance = |&sample: &(usize, u64)| distance(trial, emulator, sample);
    let mut differing = elements.clone();
    differing.retain(|&(offset, bits)| read(trial, emulator, offset) != bits);
    differing.sort_by_cached_key(|sample| std::cmp::Reverse(distance(sample)));
    let spread = elements
        .iter()
        .rev()
        .step_by(elements.len().div_ceil(SAMPLES));
    let samples: Vec<_> = differing
        .iter()
        .take(SAMPLES)
        .chain(spread)
        .copied()
        .collect();
    Some(Differences {
        worst: distance(&samples[0]),
        samples,
    })
}

/// How many units in the last place `output` lies from a sample. All NaNs count as one value.
pub fn distance(trial: &Trial, output: &[u8], (offset, theirs): (usize, u64)) -> u64 {
    let ours = read(trial, output, offset);
    let Some(format) = element(trial, offset).0 else {
        return if ours == theirs { 0 } else { UNLIKE };
    };
    let rank = |bits: u64| {
        let magnitude = (bits & format.magnitude_mask()) as i64;
        if bits & format.sign_mask() == 0 {
            magnitude
        } else {
            -magnitude - 1
        }
    };
    match [ours, theirs].map(|bits| format.to_f64(bits).is_nan()) {
        [true, true] => 0,
        [false, false] => rank(ours).abs_diff(rank(theirs)),
        _ => UNLIKE,
    }
}

/// The samples that `output` does not reproduce, in words.
pub fn describe(differences: &Differences, trial: &Trial, output: &[u8]) -> String {
    let samples = differences
        .samples
        .iter()
        .map(|&(offset, theirs)| (offset, read(trial, output, offset), theirs));
    let differing = samples.filter(|(_, ours, theirs)| ours != theirs);
    differing
        .map(|(offset, ours, theirs)| format!("; byte {offset} on has {ours:#x}, not {theirs:#x}"))
        .collect()
}
