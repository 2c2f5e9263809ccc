//! Decodes `fabric`: copies between shared memory and the endpoints of other GPUs.

use super::builder::{Builder, Result};
use super::memory::{scope, semantics, without_hints};
use crate::alu::modifiers::Modifiers;
use crate::alu::multimem::Combination;
use crate::alu::types::Type;
use crate::program::{
    Action, Convergence, Fabric, FabricOp, FabricStart, FabricUpdate, Reg, Space,
};
use ptx_text::Operand;

impl<'a> Builder<'a> {
    pub fn fabric(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<()> {
        self.program.blocks_interact = true;
        let op = if m.flag("submit") {
            self.exactly::<0>(m, operands)?;
            Fabric::Submit {
                only_fetches: m.flag("op_restrict::fetching"),
                commits: m.flag("commit_group"),
            }
        } else if m.flag("wait") {
            let count = self.require(
                m,
                &[("sync_restrict::reads", 0), ("sync_restrict::read", 1)],
            )?;
            if operands.len() != count {
                return Err(self.wrong_operands(m));
            }
            let pending = operands.first().map(|it| self.input(it)).transpose()?;
            Fabric::AwaitReads { pending }
        } else {
            let operands = without_hints(m, operands);
            Fabric::Start(self.fabric_start(m, operands)?)
        };
        self.emit(Action::Fabric(Box::new(op)));
        Ok(())
    }

    fn fabric_start(&mut self, m: &mut Modifiers, operands: &'a [Operand]) -> Result<FabricStart> {
        let names = ["try_get", "try_pullred", "try_put", "try_red", "try_atom"];
        let name = self.require(m, &names.map(|name| (name, name)))?;
        let unit = match name {
            "try_get" | "try_pullred" => "mbarrier::complete_tx::bytes",
            _ => "mbarrier::complete_tx::16B",
        };
        for word in ["async", "shared::cta", unit, "mbarrier::report::fabric"] {
            self.require(m, &[(word, ())])?;
        }
        let _ = (semantics(m), scope(m));
        let (has_map, is_counted) = (m.flag("tensor"), m.flag("counted::bytes"));
        let (op, place, buffer, size, mbarrier) = match (name, operands) {
            ("try_get", [to, from, size @ .., mbarrier]) if size.len() == usize::from(!has_map) => {
                (FabricOp::Get, from, to, size.first(), mbarrier)
            }
            ("try_pullred", [to, from, size, mbarrier, _members]) if m.flag("sync") => {
                self.emit(Action::Converge(Convergence::Matrix));
                let ty = self.decoded(m.any_type())?;
                let bits = match ty {
                    Type::Float(float) => float.format.bits(),
                    _ => ty.kind().bits(),
                };
                let op = FabricOp::PullReduce(
                    self.decoded(Combination::take(m, ty))?,
                    bits as usize / 8,
                );
                (op, from, to, Some(size), mbarrier)
            }
            ("try_put", [to, from, size, mbarrier, mask @ ..])
                if mask.len() == usize::from(m.flag("cp_mask")) =>
            {
                let byte_mask = mask.first().map(|it| self.input(it)).transpose()?;
                (FabricOp::Put { byte_mask }, to, from, Some(size), mbarrier)
            }
            ("try_red", [to, from, size, mbarrier]) => {
                let op = match has_map {
                    true => FabricOp::ReduceTensor(self.tensor_reductions(m)?),
                    false => FabricOp::Reduce(self.bulk_reduction(m)?),
                };
                (op, to, from, Some(size), mbarrier)
            }
            ("try_atom", [to, old, from, mbarrier]) => {
                (self.fabric_atomic(m, old)?, to, from, None, mbarrier)
            }
            _ => return Err(self.wrong_operands(m)),
        };
        m.take(|word| (word == "b128" || Type::parse(word).is_some()).then_some(()));
        let count = 2 + usize::from(is_counted);
        let (tensor, handle) = match place {
            _ if has_map => {
                self.require(m, &[("override::global_address", ())])?;
                let (window, handle) = self.tensor_window(m, place, count)?;
                (Some(window), self.each_input(handle)?)
            }
            Operand::Address(address) if address.rest.len() + 1 == count => {
                let endpoint = self.pointer(place, Space::Generic)?.address;
                (
                    None,
                    [vec![endpoint], self.each_input(&address.rest)?].concat(),
                )
            }
            _ => return Err(self.wrong_operands(m)),
        };
        Ok(FabricStart {
            op,
            endpoint: handle[0],
            offset: handle[1],
            counter: handle.get(2).copied(),
            is_multicast: m.flag("multimem"),
            buffer: self.pointer(buffer, Space::Shared)?,
            size: size.map(|it| self.input(it)).transpose()?,
            mbarrier: self.pointer(mbarrier, Space::Shared)?,
            tensor,
        })
    }

    fn each_input(&mut self, operands: &'a [Operand]) -> Result<Vec<Reg>> {
        operands.iter().map(|it| self.input(it)).collect()
    }

    fn fabric_atomic(&mut self, m: &mut Modifiers, old: &'a Operand) -> Result<FabricOp> {
        let swaps = [
            ("exch", FabricUpdate::Exchange),
            ("cas", FabricUpdate::CompareAndSwap),
        ];
        let (update, bytes) = match m.choice(&swaps) {
            Some(update) => (
                update,
                self.require(m, &[("b32", 4), ("b64", 8), ("b128", 16)])?,
            ),
            None => {
                let reduction = self.bulk_reduction(m)?;
                (FabricUpdate::Reduce(reduction), reduction.bytes())
            }
        };
        let old = self.pointer(old, Space::Shared)?;
        Ok(FabricOp::Atomic { update, bytes, old })
    }
}
