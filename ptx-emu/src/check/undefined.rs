//! Which bits of a warp's registers are undefined.

use crate::alu::Lanes;
use crate::lanes::{lanes, select};
use crate::program::Reg;

/// What is undefined in one register.
#[derive(Clone, Copy, Default)]
pub struct Undefined {
    /// For each lane.
    pub bits: Lanes,
    /// The lanes in which those bits are padding or another part of a value, and have only been moved.
    pub padding: u32,
    /// The op that they came from.
    pub origin: u32,
}

#[derive(Default)]
pub struct UndefinedRegisters {
    /// For each register, the lanes with undefined bits; empty until there are any.
    lanes: Vec<u32>,
    details: Vec<Undefined>,
    /// How many registers have some.
    count: usize,
}

impl UndefinedRegisters {
    #[inline]
    pub fn is_any(&self) -> bool {
        self.count > 0
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.count) > 0 {
            self.lanes.clear();
            self.details.clear();
        }
    }

    #[inline]
    pub fn lanes(&self, reg: Reg) -> u32 {
        self.lanes
            .get(reg.index())
            .filter(|_| !reg.is_constant())
            .copied()
            .unwrap_or(0)
    }

    #[inline]
    pub fn get(&self, reg: Reg) -> Option<&Undefined> {
        (self.lanes(reg) != 0).then(|| &self.details[reg.index()])
    }

    pub fn copy_of(&self, reg: Reg) -> Undefined {
        self.get(reg).copied().unwrap_or_default()
    }

    /// The first register that is undefined in some of `mask`'s lanes: those lanes, and its origin.
    #[inline]
    pub fn first(&self, regs: &[Reg], mask: u32) -> Option<(u32, u32)> {
        let reg = *regs.iter().find(|&&reg| self.lanes(reg) & mask != 0)?;
        Some((self.lanes(reg) & mask, self.details[reg.index()].origin))
    }

    /// Makes `mask`'s lanes of the registers defined.
    #[inline]
    pub fn define(&mut self, regs: &[Reg], mask: u32) {
        for &reg in regs {
            if self.lanes(reg) & mask != 0 {
                self.set(reg, mask, &Undefined::default());
            }
        }
    }

    /// Gives `mask`'s lanes of a register the state that they have in `new`.
    pub fn set(&mut self, reg: Reg, mask: u32, new: &Undefined) {
        let (index, undefined) = (reg.index(), select(mask, |lane| new.bits[lane] != 0));
        if undefined == 0 && self.lanes(reg) & mask == 0 {
            return;
        }
        if self.lanes.len() <= index {
            self.lanes.resize(index + 1, 0);
            self.details.resize(index + 1, Undefined::default());
        }
        let (before, old) = (self.lanes[index], &mut self.details[index]);
        self.lanes[index] = before & !mask | undefined;
        self.count = self.count + usize::from(self.lanes[index] != 0) - usize::from(before != 0);
        lanes(mask).for_each(|lane| old.bits[lane] = new.bits[lane]);
        old.padding = old.padding & !mask | new.padding & undefined;
        old.origin = if undefined == 0 {
            old.origin
        } else {
            new.origin
        };
    }

    /// The register's values, with `probe` in place of their undefined bits.
    pub fn probed(&self, reg: Reg, values: &Lanes, probe: impl Fn(usize) -> u64) -> Lanes {
        self.get(reg).map_or(*values, |Undefined { bits, .. }| {
            std::array::from_fn(|lane| values[lane] & !bits[lane] | probe(lane) & bits[lane])
        })
    }
}
