//! Decodes asynchronous copies and stores.

use super::builder::{Builder, Result};
use super::memory::{scope, semantics, space, without_hints};
use crate::alu::Reduction;
use crate::alu::modifiers::Modifiers;
use crate::program::{
    Action, Bulk, Completion, Invalid, MbarrierOp, Order, Reg, Space, StoreAsync,
};
use crate::race::Stream;
use ptx_text::{Constant, Operand};

const ON_MBARRIER: &str = "mbarrier::complete_tx::bytes";

/// Claims a multicast, and gives the bits of its mask.
pub(super) fn multicast(m: &mut Modifiers) -> Option<u32> {
    m.choice(&[
        ("multicast::cluster", 16),
        ("multicast::cluster::16b", 16),
        ("multicast::cluster::32b", 32),
    ])
}

/// The manual does not say which element of 16 bytes is looked at. This takes the first.
fn reports(m: &mut Modifiers) -> Option<Invalid> {
    m.flag("mbarrier::report::disabled");
    m.take(|word| {
        let (pattern, mask, step) = match word.strip_prefix("mbarrier::report::validity::")? {
            "per_element::ff" => (0xFF, 0xFF, 1),
            "per_16bytes::8" => (0x8, 0xF, 16),
            "per_16bytes::80" => (0x80, 0xFF, 16),
            "per_16bytes::8000" => (0x8000, 0xFFFF, 16),
            "per_16bytes::80000000" => (0x8000_0000, u32::MAX, 16),
            _ => return None,
        };
        Some(Invalid {
            pattern,
            mask,
            step,
        })
    })
}

impl<'a> Builder<'a> {
    /// The mask of a multicast, which has so many `bits`.
    pub fn block_mask(&mut self, operand: &'a Operand, bits: u32) -> Result<Reg> {
        let sources = [self.input(operand)?, self.constant(u64::MAX >> (64 - bits))];
        Ok(self.compute("and.b32", &sources))
    }

    pub fn copy(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        self.require(m, &[("async", ())])?;
        if m.flag("prefetch") {
            return self.hint(m, operands);
        }
        let (operands, byte_mask) = match operands {
            [rest @ .., mask] if m.flag("cp_mask") => (rest, Some(self.input(mask)?)),
            _ => (operands, None),
        };
        let operands = without_hints(m, operands);
        let is_bulk = m.flag("bulk");
        // This wait leaves out only the invalidation of a cache, which the emulator has not.
        m.flag("sync_restrict::proxy::async");
        let stream = match is_bulk {
            true if m.flag("read") => Stream::BULK_READS,
            true => Stream::BULK_WRITES,
            false => Stream::CP_ASYNC,
        };
        if m.flag("commit_group") {
            self.emit(Action::Commit(stream));
        } else if m.flag("wait_all") {
            let pending = self.constant(0);
            self.emit(Action::Commit(stream));
            self.emit(Action::WaitGroups { stream, pending });
        } else if m.flag("wait_group") {
            let [pending] = self.exactly(m, operands)?;
            let pending = self.input(pending)?;
            self.emit(Action::WaitGroups { stream, pending });
        } else if m.flag("mbarrier") {
            self.require(m, &[("arrive", ())])?;
            m.flag("b64");
            let (kind, space) = (
                MbarrierOp::ArriveAfterCopies {
                    increments: !m.flag("noinc"),
                },
                space(m),
            );
            let [address] = self.exactly(m, operands)?;
            // `cuda::ptx` gives a shared address to the generic form, and a GPU takes it.
            let space = match space {
                Space::Generic if self.is_short_address(address) => Space::Shared,
                space => space,
            };
            let (at, operand) = (self.pointer(address, space)?, self.constant(1));
            self.emit(Action::Mbarrier {
                kind,
                at,
                operand,
                result: None,
            });
        } else if m.flag("tensor") {
            self.tensor_copy(m, operands)?;
        } else if is_bulk {
            self.bulk_copy(m, operands, byte_mask)?;
        } else {
            self.small_copy(m, operands)?;
        }
        Ok(())
    }

    fn small_copy(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        self.require(m, &[("ca", ()), ("cg", ())])?;
        let spaces = [space(m), space(m)];
        let [
            to,
            from,
            Operand::Constant(Constant::Int(size @ (4 | 8 | 16))),
            rest @ ..,
        ] = operands
        else {
            return Err(self.wrong_operands(m));
        };
        let whole = self.constant(*size as u64);
        let available = match rest {
            [] => whole,
            [ignore] if self.is_predicate(ignore) => {
                let reads = [self.constant(0), whole, self.input(ignore)?];
                self.compute("selp.b32", &reads)
            }
            [available] => self.input(available)?,
            _ => return Err(self.wrong_operands(m)),
        };
        let (to, from) = (self.pointer(to, spaces[0])?, self.pointer(from, spaces[1])?);
        self.emit(Action::CpAsync {
            to,
            from,
            size: *size as u32,
            available,
        });
        Ok(())
    }

    /// Claims the direction and the way of completing, and gives the bits of any multicast's mask.
    pub fn direction(&mut self, m: &mut Modifiers) -> Result<([Space; 2], Option<u32>)> {
        let spaces = [space(m), space(m)];
        let completion = match spaces {
            [Space::Global, Space::Shared] => "bulk_group",
            [Space::Shared | Space::Cluster, Space::Global] | [Space::Cluster, Space::Shared] => {
                ON_MBARRIER
            }
            _ => return self.decoded(Err(m.invalid("cannot copy between these state spaces"))),
        };
        self.require(m, &[(completion, ())])?;
        Ok((spaces, multicast(m)))
    }

    fn bulk_copy(
        &mut self,
        m: &mut Modifiers,
        operands: &'a [Operand],
        byte_mask: Option<Reg>,
    ) -> Result<()> {
        let (spaces, multicast) = self.direction(m)?;
        let reduction = m
            .flag("reduce")
            .then(|| self.bulk_reduction(m))
            .transpose()?;
        let _ = (
            m.flag("weak"),
            semantics(m),
            m.take(ptx_text::Type::from_name),
        );
        let (scope, is_multimem) = (scope(m), m.opcode == "multimem");
        self.program.blocks_interact |= spaces.contains(&Space::Global)
            && (reduction.is_some() || scope.is_some() || is_multimem);
        let (signals, ignored) = (
            spaces[0] != Space::Global,
            2 * usize::from(m.flag("ignore_oob")),
        );
        let (to, from, size, (ignored, rest)) = match operands {
            [to, from, size, rest @ ..]
                if rest.len()
                    == ignored + usize::from(signals) + usize::from(multicast.is_some()) =>
            {
                (to, from, size, rest.split_at(ignored))
            }
            _ => return Err(self.wrong_operands(m)),
        };
        let bulk = Bulk {
            to: self.pointer(to, spaces[0])?,
            from: self.pointer(from, spaces[1])?,
            size: self.input(size)?,
            byte_mask,
            completion: self.completion(
                m,
                rest.first().filter(|_| signals),
                spaces[0],
                rest.last().zip(multicast),
            )?,
            reduction,
            ignored: ignored
                .iter()
                .map(|bytes| self.input(bytes))
                .collect::<Result<_>>()?,
            scope,
            is_multimem,
        };
        self.emit(Action::Bulk(Box::new(bulk)));
        Ok(())
    }

    /// Claims the operator of a reduction that the copy engine does, whatever its instruction.
    pub fn bulk_reduction(&self, m: &mut Modifiers) -> Result<Reduction> {
        self.reduction(m)?;
        let like = m.mnemonic.replacen(m.opcode, "cp", 1);
        self.decoded(Reduction::decode(&like))
    }

    /// `blocks` is a multicast's mask, with its bits.
    pub fn completion(
        &mut self,
        m: &mut Modifiers,
        mbarrier: Option<&'a Operand>,
        space: Space,
        blocks: Option<(&'a Operand, u32)>,
    ) -> Result<Option<Completion>> {
        let Some(mbarrier) = mbarrier else {
            return Ok(None);
        };
        Ok(Some(Completion {
            mbarrier: self.pointer(mbarrier, space)?.address,
            blocks: blocks
                .map(|(mask, bits)| self.block_mask(mask, bits))
                .transpose()?,
            in_pairs: m.choice(&[("cta_group::1", false), ("cta_group::2", true)]) == Some(true),
            reports: reports(m),
        }))
    }

    /// `st.async` and `red.async`.
    pub fn store_async(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        if !m.flag(ON_MBARRIER) {
            // To global memory, each is the ordinary instruction that no thread waits for.
            return match m.opcode {
                "red" => {
                    m.flag("mmio");
                    self.atomic(m, operands)
                }
                _ => self.store(m, operands),
            };
        }
        let [address, value, mbarrier] = self.exactly(m, operands)?;
        let _ = (m.flag("weak"), semantics(m), scope(m));
        let reduction = (m.opcode == "red").then(|| self.reduction(m)).transpose()?;
        let (mut access, _, width) = self.access(m, address, Order::default())?;
        if access.space == Space::Shared {
            access.space = Space::Cluster;
        }
        let store = StoreAsync {
            access,
            address: self.pointer(address, access.space)?.address,
            mbarrier: self.pointer(mbarrier, access.space)?.address,
            values: self.inputs(value, width, access.count.into())?.into(),
            reduction,
        };
        self.emit(Action::StoreAsync(Box::new(store)));
        Ok(())
    }
}
