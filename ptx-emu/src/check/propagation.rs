//! How undefined bits pass from an op's operands to its results.
//!
//! Arithmetic is run again with other values in their place. A bit of the result that none of those
//! changes is taken not to depend on them, so `x & 0` and `c ? x : y` need no rules of their own.

use super::undefined::{Undefined, UndefinedRegisters};
use crate::alu::{Kind, Lanes};
use crate::lanes::{WARP, lanes, select};
use crate::machine::{WarpView, mma_product, transposed};
use crate::program::{Action, Alu, AluClass, Collective, Mma, Reg};

/// The other values.
pub const PROBES: [u64; 3] = [0, u64::MAX, 0x4040_4040_4040_4041];

/// Whether each byte of a value of `bits` has something undefined.
pub fn is_wholly_undefined(undefined: u64, bits: u32) -> bool {
    !undefined.to_le_bytes()[..bits.div_ceil(8) as usize].contains(&0)
}

impl UndefinedRegisters {
    /// Follows an op that only computes, and says whether it is one.
    pub fn compute(&mut self, view: &WarpView, mask: u32) -> bool {
        let op = view.op();
        let is_pure = matches!(
            op.action,
            Action::Alu(_)
                | Action::Move { .. }
                | Action::Pack { .. }
                | Action::Unpack { .. }
                | Action::Address { .. }
                | Action::TransposeMatrix { .. }
                | Action::Mma(_)
        );
        let Some((_, origin)) = self.first(&op.reads, mask).filter(|_| is_pure) else {
            self.define(if is_pure { &op.writes } else { &[] }, mask);
            return is_pure;
        };
        let is_data = |&reg: &Reg| self.lanes(reg) & !self.get(reg).map_or(0, |it| it.padding);
        let padding = !op
            .reads
            .iter()
            .map(is_data)
            .fold(0, |all, lanes| all | lanes);
        let moved = |bits| Undefined {
            bits,
            padding,
            origin,
        };
        match op.action {
            Action::Alu(ref alu) => self.arithmetic(view, alu, mask, moved([0; 32])),
            Action::Mma(ref mma) => self.mma(view, mma, origin),
            Action::Move { ref to, ref from } => {
                let sources: Vec<_> = from.iter().map(|&reg| self.copy_of(reg)).collect();
                to.iter()
                    .zip(&sources)
                    .for_each(|(&reg, source)| self.set(reg, mask, source));
            }
            Action::Pack {
                whole,
                ref parts,
                bits,
            } => {
                let part = |reg: Reg, lane: usize| {
                    self.get(reg)
                        .map_or(0, |it| it.bits[lane] & u64::MAX >> (64 - bits))
                };
                let packed = |lane| {
                    parts.iter().rfold(0, |whole: u64, &reg| {
                        whole.unbounded_shl(bits) | part(reg, lane)
                    })
                };
                self.set(whole, mask, &moved(std::array::from_fn(packed)));
            }
            Action::Unpack {
                ref parts,
                whole,
                bits,
            } => {
                let whole = self.copy_of(whole).bits;
                for (index, &reg) in (0..).zip(parts) {
                    self.set(
                        reg,
                        mask,
                        &moved(whole.map(|all| all >> (index * bits) & u64::MAX >> (64 - bits))),
                    );
                }
            }
            Action::Address {
                result, address, ..
            } => self.set(result, mask, &self.copy_of(address)),
            Action::TransposeMatrix { to, from } => {
                self.set(to, WARP, &moved(transposed(&self.copy_of(from).bits)))
            }
            _ => unreachable!("the op only computes"),
        }
        true
    }

    fn arithmetic(&mut self, view: &WarpView, alu: &Alu, mask: u32, mut blank: Undefined) {
        if matches!(
            alu.class,
            AluClass::Add | AluClass::Subtract | AluClass::MultiplyAdd | AluClass::Other
        ) {
            blank.padding = 0;
        }
        let apply = |probe: &dyn Fn(usize, usize) -> u64| {
            let sources = alu.sources.iter().enumerate();
            let values =
                Vec::from_iter(sources.map(|(index, &reg)| {
                    self.probed(reg, view.get(reg), |lane| probe(index, lane))
                }));
            let [mut first, mut second] = [[0; 32]; 2];
            alu.function
                .apply_warp(&Vec::from_iter(&values), &mut first, &mut second);
            [first, second]
        };
        let source = |index: usize, lane: usize| view.get(alu.sources[index])[lane];
        let (real, mut results) = (apply(&source), [blank; 2]);
        let mut compare = |other: [Lanes; 2]| {
            for (index, result) in results.iter_mut().enumerate() {
                lanes(mask)
                    .for_each(|lane| result.bits[lane] |= real[index][lane] ^ other[index][lane]);
            }
        };
        PROBES
            .into_iter()
            .for_each(|probe| compare(apply(&|_, _| probe)));
        // A few fixed values cannot show that a comparison depends on its operands.
        if let ([Kind::Pred, ..], &[kind, _]) =
            (alu.function.destinations(), alu.function.sources())
            && kind != Kind::Pred
        {
            compare(apply(&|index, lane| source(1 - index, lane)));
            for undefined in alu.sources.iter().filter_map(|&reg| self.get(reg)) {
                for lane in lanes(select(mask, |lane| {
                    is_wholly_undefined(undefined.bits[lane], kind.bits())
                })) {
                    results.iter_mut().for_each(|result| result.bits[lane] = 1);
                }
            }
        }
        for (reg, result) in std::iter::once(alu.result).chain(alu.second).zip(&results) {
            self.set(reg, mask, result);
        }
    }

    fn mma(&mut self, view: &WarpView, op: &Mma, origin: u32) {
        let probed =
            PROBES.map(|probe| mma_product(op, |reg| self.probed(reg, view.get(reg), |_| probe)));
        self.set_product(
            &op.d,
            &mma_product(op, |reg| *view.get(reg)),
            &probed,
            origin,
        );
    }

    /// Marks the bits of a product that differ in any of those computed from other values.
    pub fn set_product(
        &mut self,
        regs: &[Reg],
        real: &[Lanes],
        probed: &[Vec<Lanes>],
        origin: u32,
    ) {
        for (index, &reg) in regs.iter().enumerate() {
            let differing = |lane: usize| {
                probed
                    .iter()
                    .fold(0, |all, other| all | other[index][lane] ^ real[index][lane])
            };
            self.set(
                reg,
                WARP,
                &Undefined {
                    bits: std::array::from_fn(differing),
                    padding: 0,
                    origin,
                },
            );
        }
    }

    /// `group` has met at `parts`. A shuffle from a lane outside it gives an undefined value.
    pub fn collective(
        &mut self,
        pc: u32,
        group: u32,
        parts: &[(&Collective, u32)],
        sources: Option<&[usize; 32]>,
    ) {
        if !self.is_any() && (sources.is_none() || group == WARP) {
            return;
        }
        let mut given = Undefined {
            origin: pc,
            ..Undefined::default()
        };
        for &(op, mask) in parts {
            if let Some(value) = self
                .get(op.value)
                .filter(|_| self.lanes(op.value) & mask & group != 0)
            {
                lanes(mask & group).for_each(|lane| given.bits[lane] = value.bits[lane]);
                (given.padding, given.origin) =
                    (given.padding | value.padding & mask, value.origin);
            }
        }
        let whole = u32::MAX.into();
        let (bits, padding) = match sources {
            Some(sources) => (
                sources.map(|from| {
                    if group >> from & 1 == 1 {
                        given.bits[from]
                    } else {
                        whole
                    }
                }),
                select(group, |lane| given.padding >> sources[lane] & 1 == 1),
            ),
            None => ([if given.bits == [0; 32] { 0 } else { whole }; 32], 0),
        };
        for &(op, mask) in parts {
            op.result.into_iter().for_each(|reg| {
                self.set(
                    reg,
                    mask & group,
                    &Undefined {
                        bits,
                        padding,
                        ..given
                    },
                )
            });
            self.define(op.predicate.as_slice(), mask & group);
        }
    }
}
