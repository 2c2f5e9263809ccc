//! `atom` and `red`.

use super::turn::Turn;
use crate::alu::Reduction;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{from_bytes, lanes};
use crate::machine::{Need, Place, Span, split_shared};
use crate::observe::Event;
use crate::program::{Atomic, Update};
use crate::race::{AccessKind, Scope};

impl Turn<'_, '_> {
    pub fn atomic(&mut self, op: &Atomic, mask: u32) -> Result<()> {
        let Atomic { access, update, .. } = op;
        let addresses = self.view().addresses(op.address, access);
        let (size, element) = (access.size(), usize::from(access.element));
        let scope = access.order.scope.unwrap_or(Scope::Grid);
        let kind = match update {
            Update::CompareAndSwap { .. } => AccessKind::CompareAndSwap(scope),
            _ => AccessKind::StrongWrite(scope),
        };
        if access.order.release {
            self.notify(Event::Releasing { lanes: mask })?;
        }
        for lane in lanes(mask) {
            let place =
                self.view()
                    .locate(access.space, addresses[lane], Need::write(size, size), lane)?;
            self.refuse_misuse(update, place, lane)?;
            let span = Span::common(place, 1 << lane, size);
            self.notify(Event::Access {
                span,
                kind,
                stored: &[],
            })?;
            let [mut old, mut operand, mut compared] = [[0; 32]; 3];
            self.pack(&op.values, access.element, lane, &mut operand);
            if let (Place::Global(address), Update::Reduce(reduction), false) =
                (place, update, self.program.blocks_interact)
            {
                self.reduce_in_order(address, reduction, &operand[..size])?;
                let changed = true;
                self.notify(Event::Updated { span, changed })?;
                continue;
            }
            if let Update::CompareAndSwap { .. } = update {
                self.prepare_swap(place)?;
            }
            self.read(place, lane, &mut old[..size])?;
            let mut new = old;
            match update {
                Update::Exchange => new = operand,
                Update::CompareAndSwap { expected } => {
                    self.pack(expected, access.element, lane, &mut compared);
                    new = if old == compared { operand } else { old };
                }
                Update::Reduce(reduction) => {
                    reduction.combine(
                        &mut new[..size],
                        &operand,
                        matches!(place, Place::Global(_)),
                    );
                }
            }
            for (&reg, bytes) in op.results.iter().zip(old.chunks(element)) {
                self.set_lane(reg, lane, from_bytes(bytes));
            }
            match old == new {
                true => self.poll(place, &old[..size]),
                false => self.write(place, lane, &new[..size])?,
            }
            if !op.results.is_empty() {
                self.notify(Event::Loaded {
                    span,
                    values: &op.results,
                    element,
                })?;
            }
            let changed = old != new || !matches!(update, Update::CompareAndSwap { .. });
            self.notify(Event::Updated { span, changed })?;
        }
        Ok(())
    }

    /// A reduction that no other block can be waiting for. On several cores it is put off.
    fn reduce_in_order(
        &mut self,
        address: u64,
        reduction: &Reduction,
        operand: &[u8],
    ) -> Result<()> {
        let (memory, cluster) = (self.context.memory, &mut *self.cluster);
        let Some(sequencer) = &self.context.sequencer else {
            let bytes = &mut [0; 32][..operand.len()];
            cluster.read(memory, Place::Global(address), bytes);
            reduction.combine(bytes, operand, true);
            return self.write(Place::Global(address), 0, bytes);
        };
        for (address, element) in (address..)
            .step_by(reduction.bytes())
            .zip(operand.chunks(reduction.bytes()))
        {
            cluster
                .reductions
                .push(address, from_bytes(element), *reduction);
        }
        if cluster.reductions.is_full() {
            sequencer.flush(
                memory,
                cluster.index,
                std::mem::take(&mut cluster.reductions),
            );
        }
        self.acted();
        Ok(())
    }

    fn refuse_misuse(&self, update: &Update, place: Place, lane: usize) -> Result<()> {
        let message = match (place, update) {
            (Place::Local(_), _) => "an atomic operation on local memory".into(),
            (Place::Shared(address), Update::Reduce(reduction))
                if split_shared(address).0 != self.warp.rank =>
            {
                let Some(defect) = reduction.remote_defect() else {
                    return Ok(());
                };
                format!(
                    "on another block's shared memory, ptxas {defect}; use a loop of `atom.cas`"
                )
            }
            _ => return Ok(()),
        };
        Err(self.fault(FaultKind::Misuse, lane, message))
    }
}
