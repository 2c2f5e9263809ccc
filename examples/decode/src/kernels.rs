//! The kernels of one step. A graph's arguments are fixed, so each reads the position from a buffer.

use ptx_device::prelude::*;

/// The width of a head: one element for each lane of a warp.
pub const HEAD: usize = 32;

/// Keeps a row of zeros from being divided by zero.
pub const EPSILON: f32 = 1e-5;

/// The current token's embedding, plus that of its position.
#[kernel]
pub fn embed(
    tokens: &[u32],
    position: &[u32],
    words: Matrix<'_, f32>,
    places: Matrix<'_, f32>,
    x: Output<'_, f32>,
) {
    let (word, place) = (
        words.row(tokens[position[0] as usize]),
        places.row(position[0]),
    );
    for (i, x) in x {
        *x = word[i] + place[i];
    }
}

/// Scales `x` to a root mean square of 1, and then by `gain`. Each block works out the whole sum.
#[kernel(threads = 64)]
pub fn rms_norm(x: &[f32], gain: &[f32], y: Output<'_, f32>) {
    let squares = block::sum(block::share(x).map(|x| x * x).sum::<f32>());
    let scale = 1.0 / (squares / x.len() as f32 + EPSILON).sqrt();
    for (i, y) in y {
        *y = x[i] * scale * gain[i];
    }
}

/// `y = w x`, plus any residual, with a warp for each row.
#[kernel(threads = 256, contract)]
pub fn project(
    w: Matrix<'_, f32>,
    x: &[f32],
    residual: Option<&[f32]>,
    y: Chunks<'_, f32, PerWarp>,
) {
    let Some((row, mut y)) = y.own() else { return };
    let sum = warp::sum(
        warp::share((w.row(row), x))
            .map(|(w, x)| w * x)
            .sum::<f32>(),
    );
    y.fill(sum + residual.map_or(0.0, |residual| residual[row]));
}

/// Stores `row` in the cache at the current position.
#[kernel]
pub fn append(row: &[f32], position: &[u32], cache: Scatter<'_, f32>) {
    let start = position[0] as usize * row.len();
    grid::share(row)
        .indexed()
        .for_each(|(i, value)| cache.set(start + i, value));
}

/// One layer's keys and values, with a row for each position.
#[derive(ptx_sys::KernelParam)]
pub struct Cache<'a> {
    keys: Matrix<'a, f32>,
    values: Matrix<'a, f32>,
}

/// Attention over the positions so far, with a warp for each head and an online softmax.
#[kernel(threads = 64)]
pub fn attend(
    query: &[f32],
    cache: Cache<'_>,
    position: &[u32],
    y: Chunks<'_, f32, PerWarp, HEAD>,
) {
    let Some((head, mut y)) = y.own() else { return };
    let column = head * HEAD + warp::lane() as usize;
    let query = query[column] / (HEAD as f32).sqrt();
    let (mut max, mut total, mut sum) = (f32::NEG_INFINITY, 0.0, 0.0);
    for past in 0..position[0] + 1 {
        let score = warp::sum(query * cache.keys.row(past)[column]);
        let (fade, weight) = ((max - max.max(score)).exp(), (score - max.max(score)).exp());
        total = total * fade + weight;
        sum = sum * fade + weight * cache.values.row(past)[column];
        max = max.max(score);
    }
    y.fill(sum / total);
}

/// `up *= silu(gate)`.
#[kernel]
pub fn swiglu(gate: &[f32], up: Output<'_, f32>) {
    for (i, up) in up {
        *up *= gate[i] / (1.0 + (-gate[i]).exp());
    }
}

/// Moves to the next position. Past the prompt, its token is the likeliest one. One warp runs it.
#[kernel(threads = 32)]
pub fn advance(logits: &[f32], prompt: u32, tokens: Scatter<'_, u32>, position: Scatter<'_, u32>) {
    let max = warp::max(warp::share(logits).fold(f32::NEG_INFINITY, f32::max));
    let first = |first: u32, (i, logit)| {
        if logit == max {
            first.min(i as u32)
        } else {
            first
        }
    };
    let token = warp::min(warp::share(logits).indexed().fold(u32::MAX, first));
    if warp::lane() == 0 {
        let next = position.at(0) + 1;
        position.set(0, next);
        if next >= prompt {
            tokens.set(next, token);
        }
    }
}
