//! Operands for instructions that each thread runs by itself: one row of them for a thread.

use super::{Domain, Element, Random};

/// At most this many rows pair edge values with each other, and this many more are seeded.
const EDGE_ROWS: usize = 4096;
const SEEDED_ROWS: usize = 4096;

/// A table, stored one column after another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rows {
    /// Each column's values, and the bytes that each takes.
    pub columns: Vec<(Domain, usize)>,
    /// Further rows give each column every value of this many bits: all of its bits if it has no
    /// more than 16, and otherwise the top ones of each element.
    pub swept_bits: u32,
}

impl Rows {
    /// The threads in a block.
    pub const BLOCK: usize = 256;

    /// How many edge values each column contributes, so that all their combinations fit.
    fn edge_counts(&self) -> Vec<usize> {
        let mut counts: Vec<_> = self
            .columns
            .iter()
            .map(|(domain, _)| domain.element.edges().len())
            .collect();
        while counts
            .iter()
            .fold(1usize, |all, &count| all.saturating_mul(count))
            > EDGE_ROWS
        {
            *counts
                .iter_mut()
                .max()
                .expect("a product above 1 has factors") -= 1;
        }
        counts
    }

    /// The number of rows, which fills whole blocks.
    pub fn count(&self) -> usize {
        let edges: usize = self.edge_counts().iter().product();
        (edges + SEEDED_ROWS + (1 << self.swept_bits)).next_multiple_of(Self::BLOCK)
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        let random = &mut Random::new("operands");
        let (counts, len) = (self.edge_counts(), self.count());
        let edge_rows: usize = counts.iter().product();
        let swept = edge_rows..edge_rows + (1 << self.swept_bits);
        let (mut bytes, mut period) = (Vec::new(), 1);
        let mut previous: Option<(Domain, Vec<u64>)> = None;
        for (column, (&(domain, width), count)) in self.columns.iter().zip(counts).enumerate() {
            let (element, edges) = (domain.element, domain.element.edges());
            let neighbour = previous.as_ref().filter(|(other, _)| *other == domain);
            let value = |row: usize| {
                if row < edge_rows {
                    return domain.pack(|index| edges[(row / period + 5 * index as usize) % count]);
                }
                if swept.contains(&row) {
                    // Odd multipliers visit every value, each element in an order of its own.
                    let order =
                        |index: u32| 40_503 * 2 * (4 * column as u64 + u64::from(index)) + 1;
                    if domain.bits() <= 16 {
                        return row as u64 * order(0) % (1 << domain.bits());
                    }
                    return domain.pack(|index| {
                        with_top(element, (row as u64 * order(index)) & 0xFFFF, random)
                    });
                }
                match (random.below(8), neighbour) {
                    (0, Some((_, values))) => beside(domain, values[row], random),
                    (1, _) => domain.pack(|_| random.pick(&edges)),
                    _ => domain.pack(|_| element.sample(random)),
                }
            };
            let values: Vec<_> = (0..len).map(value).collect();
            values
                .iter()
                .for_each(|value| bytes.extend_from_slice(&value.to_le_bytes()[..width]));
            previous = Some((domain, values));
            period *= count;
        }
        bytes
    }
}

fn with_top(element: Element, top: u64, random: &mut Random) -> u64 {
    match element.bits() {
        bits @ ..=16 => top % (1 << bits),
        bits => top << (bits - 16) | random.below(1 << (bits - 16)),
    }
}

/// The same value, its opposite, or one close to either: equal operands, and sums that cancel.
fn beside(domain: Domain, value: u64, random: &mut Random) -> u64 {
    let sign = match domain.element {
        Element::Float(format) => format.sign_mask(),
        Element::Int(_) => 0,
    };
    value ^ random.bits() & sign ^ random.pick(&[0, 0, 1, 3]) & (u64::MAX >> (64 - domain.bits()))
}
