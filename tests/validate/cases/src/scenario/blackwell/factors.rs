//! Random matrices whose product is exact in every type, with their sparsity and scales.

use ptx_float::Format;

use crate::Form;
use crate::input::Random;

/// The type of a factor's elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Float(Format),
    Byte {
        signed: bool,
    },
    /// A sign, four zeros, and a magnitude of 11 bits.
    S1Z4M11,
}

impl Type {
    pub fn bits(self) -> usize {
        match self {
            Self::Float(format) => format.bits() as usize,
            Self::Byte { .. } => 8,
            Self::S1Z4M11 => 16,
        }
    }

    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::Float(format) => format.nearest(value),
            Self::Byte { .. } => u64::from(value as i32 as u8),
            Self::S1Z4M11 => u64::from(value < 0.0) << 15 | value.abs() as u64,
        }
    }

    /// In a register or in tensor memory, where a padded element has its sign at bit 5 of a byte.
    pub fn encode_in(self, width: usize, value: f64) -> u64 {
        let is_padded = width > self.bits();
        self.encode(value) << if is_padded { 6 - self.bits() } else { 0 }
    }

    fn draw(self, random: &mut Random) -> f64 {
        match self {
            Self::Float(_) => random.within(3) as f64,
            Self::S1Z4M11 => random.within(2047) as f64,
            Self::Byte { signed } => (random.below(256) as i64 - 128 * i64::from(signed)) as f64,
        }
    }
}

/// How many scales each row of A has in `form`, if any.
pub fn scale_count(form: &Form) -> usize {
    match form.has("block_scale") {
        false => 0,
        true if form.has("kind::mxf8f6f4") => 1,
        true if form.has("scale_vec::4X") || form.has("block16") => 4,
        true => 2,
    }
}

/// The rows of A or the columns of B.
pub struct Factor {
    pub ty: Type,
    /// The bits that an element takes, padding included.
    pub width: usize,
    pub lines: Vec<Vec<f64>>,
    /// For each line, a power of two for each equal share of it. There may be none.
    pub scales: Vec<Vec<f64>>,
}

impl Factor {
    /// `lines` of `bits` each, for the instruction `form`.
    pub fn new(form: &Form, ty: Type, lines: usize, bits: usize, random: &mut Random) -> Self {
        let is_packed = form.has("kind::mxf4") || form.has("kind::mxf4nvf4");
        let width = if is_packed { 4 } else { ty.bits().max(8) };
        let mut matrix = |length, draw: &dyn Fn(&mut Random) -> f64| -> Vec<Vec<f64>> {
            let line = |_| (0..length).map(|_| draw(random)).collect();
            (0..lines).map(line).collect()
        };
        Self {
            ty,
            width,
            lines: matrix(bits / width, &|random| ty.draw(random)),
            scales: matrix(scale_count(form), &|random| {
                random.pick(&[0.5, 1.0, 2.0, 4.0])
            }),
        }
    }

    /// Word number `at` of a line.
    pub fn word(&self, line: usize, at: usize) -> u32 {
        let count = 32 / self.width;
        let elements = self.lines[line][at * count..][..count].iter().rev();
        let push = |word: u64, &value| word << self.width | self.ty.encode_in(self.width, value);
        elements.fold(0, push) as u32
    }

    /// `word` with a line's scales from its byte `first` on.
    pub fn with_scales(&self, word: u32, line: usize, first: usize, format: Format) -> u32 {
        let mut bytes = word.to_le_bytes();
        for (byte, &scale) in bytes[first..].iter_mut().zip(&self.scales[line]) {
            *byte = format.nearest(scale) as u8;
        }
        u32::from_le_bytes(bytes)
    }

    /// A line with its scales applied.
    pub fn scaled(&self, line: usize) -> Vec<f64> {
        let (values, scales) = (&self.lines[line], &self.scales[line]);
        let scale = |at: usize| scales.get(at * scales.len() / values.len()).unwrap_or(&1.0);
        let scaled = |(at, value)| value * scale(at);
        values.iter().enumerate().map(scaled).collect()
    }
}

/// For each row of a sparse A, the 4-bit indices of its groups.
pub struct Metadata(pub Vec<Vec<u32>>);

impl Metadata {
    pub fn new(a: &Factor, random: &mut Random) -> Self {
        Self::of_groups(a, if a.width > 8 { 8 } else { 16 }, random)
    }

    /// With so many groups in each row.
    pub fn of_groups(a: &Factor, groups: usize, random: &mut Random) -> Self {
        let indices: &[u32] = match a.width {
            32 => &[0b0100, 0b1110],
            _ => &[0b0100, 0b1000, 0b1100, 0b1001, 0b1101, 0b1110],
        };
        let row = |_| (0..groups).map(|_| random.pick(indices)).collect();
        Self(a.lines.iter().map(row).collect())
    }

    /// The indices of `count` groups of a row, from group `first` on.
    pub fn bits(&self, row: usize, first: usize, count: usize) -> u32 {
        let indices = self.0[row][first..][..count].iter();
        indices.rfold(0, |bits, index| bits << 4 | index)
    }

    /// The `stored` elements of a row, with the zeros between them.
    pub fn expand(&self, row: usize, stored: &[f64]) -> Vec<f64> {
        let indices = &self.0[row];
        let kept = stored.len() / indices.len();
        let mut dense = vec![0.0; 2 * stored.len()];
        for ((group, values), index) in dense
            .chunks_mut(2 * kept)
            .zip(stored.chunks(kept))
            .zip(indices)
        {
            let (first, second) = (*index as usize & 3, *index as usize >> 2);
            match *values {
                [only] => group[first / 2] = only,
                [x, y] => (group[first], group[second]) = (x, y),
                _ => {
                    group[2 * first..][..2].copy_from_slice(&values[..2]);
                    group[2 * second..][..2].copy_from_slice(&values[2..]);
                }
            }
        }
        dense
    }
}

/// A × B, by rows.
pub fn multiply(a: &Factor, metadata: Option<&Metadata>, b: &Factor) -> Vec<Vec<f64>> {
    let columns: Vec<_> = (0..b.lines.len()).map(|column| b.scaled(column)).collect();
    let row = |row| {
        let stored = a.scaled(row);
        let row = metadata.map_or_else(|| stored.clone(), |it| it.expand(row, &stored));
        let dot = |column: &Vec<f64>| row.iter().zip(column).fold(0.0, |sum, (a, b)| sum + a * b);
        columns.iter().map(dot).collect()
    };
    (0..a.lines.len()).map(row).collect()
}
