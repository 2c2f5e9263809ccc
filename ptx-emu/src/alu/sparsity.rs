//! `spcompress` and `spdecompress`, one register of the result at a time.

use ptx_float::Format;

use super::float::ordinal;
use super::op::Op;
use super::types::{Int, Kind, low_mask};

/// The widths of an element and of its index, and how many elements are kept of each group.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub element_bits: u32,
    pub index_bits: u32,
    pub kept: u32,
    pub group: u32,
}

impl Pattern {
    /// The bits of the indices that two registers of dense elements give.
    pub fn index_bits_of_pair(self) -> u32 {
        32 / self.element_bits * self.index_bits
    }

    /// The index in its group and the bits of each element that is kept of the registers `low` and `high`.
    fn chosen(self, low: u64, high: u64, descriptor: u64) -> impl Iterator<Item = (u64, u64)> {
        let bits = self.element_bits;
        (0..16 / bits).flat_map(move |group| {
            let element =
                move |at: u32| (high << 32 | low) >> ((4 * group + at) * bits) & low_mask(bits);
            let mut order = [0, 1, 2, 3];
            // Which of several equal ones a GPU keeps is not specified.
            order.sort_by_key(|&at| rank(element(at), bits, descriptor));
            let two = [order[0].min(order[1]), order[0].max(order[1])];
            two.map(|at| (at.into(), element(at)))
        })
    }

    /// From two dense registers and the descriptor to a register of kept elements.
    pub fn kept_elements(self) -> Op {
        Op::new([Kind::U32; 3], Kind::U32, move |[low, high, descriptor]| {
            let placed = self.chosen(low, high, descriptor).zip(0..);
            placed
                .map(|((_, element), at)| element << (at * self.element_bits))
                .sum()
        })
    }

    /// From the same, and the indices so far, to those with the new ones added at bit `first`.
    pub fn kept_indices(self, first: u32) -> Op {
        Op::new(
            [Kind::U32; 4],
            Kind::U32,
            move |[low, high, descriptor, earlier]| {
                let placed = self.chosen(low, high, descriptor).zip(0..);
                placed.fold(earlier, |all, ((index, _), at)| {
                    all | index << (first + at * self.index_bits)
                })
            },
        )
    }

    /// For dense register number `word`: the numbers of the register of indices and of the register of
    /// kept elements that it comes from, and the way from those to it.
    pub fn dense(self, word: u32) -> (usize, usize, Op) {
        let elements = 32 / self.element_bits;
        let (first, last) = (word * elements, (word + 1) * elements - 1);
        let kept = first / self.group * self.kept..(last / self.group + 1) * self.kept;
        let register = |bits: u32| (kept.start * bits / 32) as usize;
        let (indices, sources) = (register(self.index_bits), register(self.element_bits));
        let op = Op::new([Kind::U32; 2], Kind::U32, move |[indices, values]| {
            let field =
                |packed: u64, bits: u32, at: u32| packed >> (at * bits % 32) & low_mask(bits);
            kept.clone().fold(0, |dense, at| {
                let index = field(indices, self.index_bits, at) as u32;
                let place = at / self.kept * self.group + index;
                if index >= self.group || !(first..=last).contains(&place) {
                    return dense;
                }
                let shift = (place - first) * self.element_bits;
                dense & !(low_mask(self.element_bits) << shift)
                    | field(values, self.element_bits, at) << shift
            })
        });
        (indices, sources, op)
    }
}

/// Sorts first what the descriptor says to keep, and a NaN before all.
fn rank(element: u64, bits: u32, descriptor: u64) -> i64 {
    let (is_absolute, is_least) = (descriptor & 1 != 0, descriptor & 2 != 0);
    let format = match (descriptor >> 2 & 7, bits) {
        (kind @ (0 | 1), 8) => {
            let value = Int {
                bits,
                signed: kind == 1,
            }
            .extend(element);
            let value = if is_absolute { value.abs() } else { value };
            return if is_least { value } else { -value };
        }
        (0, _) => Format::F16,
        (1, _) => Format::Bf16,
        (2, _) => Format::E5M2,
        (3, _) => Format::E4M3,
        (4, _) => Format::E3M2,
        _ => Format::E2M3,
    };
    let value = ordinal(
        format,
        if is_absolute {
            element & format.magnitude_mask()
        } else {
            element
        },
    );
    match (format.is_nan(element), is_least) {
        (true, _) => i64::MIN,
        (_, true) => value,
        (_, false) => -value,
    }
}
