//! `tcgen05.ld` and `tcgen05.st`: which cell each register of each thread stands for.

use super::Refusal;
use super::memory::{Address, Region, TensorMemory};
use crate::alu::Lanes;
use crate::alu::modifiers::{Decoded, Modifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    /// `32x32b`
    Whole,
    /// `16x32bx2`, whose second half of the threads has columns of its own.
    Split,
    /// `16x64b`, `16x128b` and `16x256b`, by their columns.
    Half(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    shape: Shape,
    repeats: usize,
    /// Each half of a register has the low half of a cell.
    packed: bool,
    /// `immHalfSplitoff`
    pub second_half: usize,
}

impl Transfer {
    /// Claims the shape, the repeats and the packing.
    pub fn take(m: &mut Modifiers) -> Decoded<Self> {
        let shape = m.require(&[
            ("32x32b", Shape::Whole),
            ("16x32bx2", Shape::Split),
            ("16x64b", Shape::Half(2)),
            ("16x128b", Shape::Half(4)),
            ("16x256b", Shape::Half(8)),
        ])?;
        let repeats = m.take(|word| word.strip_prefix('x')?.parse::<u8>().ok());
        let repeats = repeats.filter(|repeats| repeats.is_power_of_two());
        Ok(Self {
            shape,
            repeats: repeats
                .ok_or_else(|| m.invalid("needs .x1 to .x128"))?
                .into(),
            packed: m.flag("pack::16b") || m.flag("unpack::16b"),
            second_half: 0,
        })
    }

    pub fn is_split(self) -> bool {
        self.shape == Shape::Split
    }

    pub fn registers(self) -> usize {
        match self.shape {
            Shape::Half(columns) => self.repeats * columns / 2,
            Shape::Whole | Shape::Split => self.repeats,
        }
    }

    /// Where warp number `warp` of a block starts when it names `address`. A B200 ignores which
    /// quarter of the lanes is named, and gives each warp its own.
    pub fn start(self, address: Address, warp: usize) -> Result<Address, Refusal> {
        let lanes = self.lanes();
        if !address.lane.is_multiple_of(lanes) {
            return Err(format!(
                "starts at lane {} of tensor memory, which is not a multiple of {lanes}",
                address.lane
            ));
        }
        let lane = warp % 4 * 32 + address.lane % 32;
        Ok(Address { lane, ..address })
    }

    fn lanes(self) -> usize {
        if self.shape == Shape::Whole { 32 } else { 16 }
    }

    pub fn regions(self, start: Address) -> impl Iterator<Item = Region> {
        let lanes = ((1 << self.lanes()) - 1) << start.lane;
        let columns = match self.shape {
            Shape::Half(columns) => self.repeats * columns,
            Shape::Whole | Shape::Split => self.repeats,
        } << u32::from(self.packed);
        let offsets = [Some(0), self.is_split().then_some(self.second_half)];
        let region = move |offset| Region::new(lanes, start.column + offset, columns);
        offsets.into_iter().flatten().map(region)
    }

    /// The lane and column of a thread's register.
    #[inline]
    fn cell(self, start: Address, thread: usize, register: usize) -> (usize, usize) {
        let (quad, member) = (thread / 4, thread % 4);
        let (lane, column) = match self.shape {
            Shape::Whole => (thread, register),
            Shape::Split => (thread % 16, register),
            Shape::Half(2) => (quad + member % 2 * 8, register * 2 + member / 2),
            Shape::Half(4) => (quad + register % 2 * 8, register / 2 * 4 + member),
            Shape::Half(_) => (
                quad + register / 2 % 2 * 8,
                register / 4 * 8 + member * 2 + register % 2,
            ),
        };
        let is_second = self.is_split() && thread >= 16;
        let first = start.column + if is_second { self.second_half } else { 0 };
        (
            start.lane + lane,
            first + (column << u32::from(self.packed)),
        )
    }

    pub fn load(self, memory: &TensorMemory, start: Address, register: usize) -> Lanes {
        std::array::from_fn(|thread| {
            let (lane, column) = self.cell(start, thread, register);
            u64::from(match self.packed {
                true => memory.get(lane, column) & 0xFFFF | memory.get(lane, column + 1) << 16,
                false => memory.get(lane, column),
            })
        })
    }

    pub fn store(self, memory: &mut TensorMemory, start: Address, register: usize, values: &Lanes) {
        for (thread, &value) in values.iter().enumerate() {
            let ((lane, column), value) = (self.cell(start, thread, register), value as u32);
            if self.packed {
                memory.set(lane, column, value & 0xFFFF);
                memory.set(lane, column + 1, value >> 16);
            } else {
                memory.set(lane, column, value);
            }
        }
    }
}
