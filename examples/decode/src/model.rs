//! A model's sizes and weights, and its forward pass on the CPU.

use crate::kernels::{EPSILON, HEAD};

pub const WIDTH: usize = 2 * HEAD;
pub const HIDDEN: usize = 96;
pub const VOCABULARY: usize = 50;
pub const LAYERS: usize = 2;
/// The most positions.
pub const CONTEXT: usize = 12;

/// The weights, each in a `W`: a vector on the host, or a buffer. Matrices are by rows.
pub struct Model<W> {
    pub words: W,
    pub places: W,
    pub layers: Vec<Layer<W>>,
    pub gain: W,
}

pub struct Layer<W> {
    /// Before attention, and before the feed-forward network.
    pub gains: [W; 2],
    /// Query, key, value and output.
    pub attention: [W; 4],
    /// Gate, up and down.
    pub network: [W; 3],
}

impl<W> Model<W> {
    /// Has `make` give each weight of so many rows and columns, always in the same order.
    pub fn new<E>(mut make: impl FnMut(usize, usize) -> Result<W, E>) -> Result<Self, E> {
        let layers = (0..LAYERS).map(|_| {
            let mut rows = |rows| make(rows, WIDTH);
            Ok(Layer {
                gains: [rows(1)?, rows(1)?],
                attention: [rows(WIDTH)?, rows(WIDTH)?, rows(WIDTH)?, rows(WIDTH)?],
                network: [rows(HIDDEN)?, rows(HIDDEN)?, make(WIDTH, HIDDEN)?],
            })
        });
        Ok(Model {
            layers: layers.collect::<Result<_, E>>()?,
            words: make(VOCABULARY, WIDTH)?,
            places: make(CONTEXT, WIDTH)?,
            gain: make(1, WIDTH)?,
        })
    }
}

/// A source of random weights, which is the same for the same seed. A single row is a gain.
pub fn random(seed: u64) -> impl FnMut(usize, usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    move |rows, columns| {
        let (mean, spread) = if rows == 1 { (1.0, 0.5) } else { (0.0, 0.6) };
        Vec::from_iter((0..rows * columns).map(|_| mean + spread * (random.f32() - 0.5)))
    }
}

fn dot(a: &[f64], b: impl IntoIterator<Item = f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn project(w: &[f32], x: &[f64]) -> Vec<f64> {
    Vec::from_iter(
        w.chunks(x.len())
            .map(|row| dot(x, row.iter().map(|&w| w.into()))),
    )
}

fn rms_norm(x: &[f64], gain: &[f32]) -> Vec<f64> {
    let root = (dot(x, x.iter().copied()) / x.len() as f64 + f64::from(EPSILON)).sqrt();
    Vec::from_iter(
        x.iter()
            .zip(gain)
            .map(|(x, &gain)| x / root * f64::from(gain)),
    )
}

fn add(x: &mut [f64], y: Vec<f64>) {
    x.iter_mut().zip(y).for_each(|(x, y)| *x += y);
}

fn attend(query: &[f64], keys: &[Vec<f64>], values: &[Vec<f64>]) -> Vec<f64> {
    let column = |column: usize| {
        let head = column / HEAD * HEAD..(column / HEAD + 1) * HEAD;
        let score = |key: &Vec<f64>| dot(&query[head.clone()], key[head.clone()].iter().copied());
        let weights = Vec::from_iter(
            keys.iter()
                .map(|key| (score(key) / (HEAD as f64).sqrt()).exp()),
        );
        dot(&weights, values.iter().map(|value| value[column])) / weights.iter().sum::<f64>()
    };
    Vec::from_iter((0..WIDTH).map(column))
}

impl Model<Vec<f32>> {
    /// The logits after each of `tokens`, in `f64`, a layer at a time and with no cache.
    pub fn logits(&self, tokens: &[u32]) -> Vec<Vec<f64>> {
        let embed = |(position, &token): (usize, &u32)| {
            let word = &self.words[token as usize * WIDTH..][..WIDTH];
            let place = &self.places[position * WIDTH..];
            Vec::from_iter(
                word.iter()
                    .zip(place)
                    .map(|(&a, &b)| f64::from(a) + f64::from(b)),
            )
        };
        let mut rows = Vec::from_iter(tokens.iter().enumerate().map(embed));
        for Layer {
            gains,
            attention: [q, k, v, o],
            network: [gate, up, down],
        } in &self.layers
        {
            let all = |w| Vec::from_iter(rows.iter().map(|x| project(w, &rms_norm(x, &gains[0]))));
            let (queries, keys, values) = (all(q), all(k), all(v));
            for (position, x) in rows.iter_mut().enumerate() {
                add(
                    x,
                    project(o, &attend(&queries[position], &keys[..=position], &values)),
                );
                let normed = rms_norm(x, &gains[1]);
                let pairs = project(gate, &normed).into_iter().zip(project(up, &normed));
                let hidden =
                    Vec::from_iter(pairs.map(|(gate, up)| up * gate / (1.0 + (-gate).exp())));
                add(x, project(down, &hidden));
            }
        }
        Vec::from_iter(
            rows.iter()
                .map(|x| project(&self.words, &rms_norm(x, &self.gain))),
        )
    }
}
