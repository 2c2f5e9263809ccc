//! `multimem`: one access to the same place in the memory of each GPU of a multicast object.

use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{from_bytes, lanes};
use crate::machine::{Need, Place, Span};
use crate::observe::Event;
use crate::program::{Multimem, MultimemOp};
use crate::race::AccessKind;

impl Turn<'_, '_> {
    /// The same place in each buffer of the multicast object that `place` must be in.
    pub fn members(&self, place: Place, lane: usize) -> Result<Vec<u64>> {
        let members = self.context.memory.multicast_members(place.generic());
        members.ok_or_else(|| {
            let place = self.view().describe(place, lane);
            let message = format!("multimem needs a multicast object, not {place}");
            self.fault(FaultKind::Misuse, lane, message)
        })
    }

    pub fn multimem(&mut self, it: &Multimem, mask: u32) -> Result<()> {
        let (access, values) = (&it.access, &it.values[..]);
        let (size, element) = (access.size(), usize::from(access.element));
        let kind = match (it.op, access.order.scope) {
            (MultimemOp::Load(_), scope) => scope.map_or(AccessKind::Read, AccessKind::StrongRead),
            (_, scope) => scope.map_or(AccessKind::Write, AccessKind::StrongWrite),
        };
        if access.order.release {
            self.notify(Event::Releasing { lanes: mask })?;
        }
        let addresses = self.view().addresses(it.address, access);
        for lane in lanes(mask) {
            let members = self.members(self.view().place(access.space, addresses[lane]), lane)?;
            let mut found = Vec::new();
            for address in members {
                let place = self.view().check(
                    Place::Global(address),
                    Need {
                        len: size,
                        align: size,
                        writes: kind.writes(),
                    },
                    lane,
                )?;
                let span = Span::common(place, 1 << lane, size);
                self.notify(Event::Access {
                    span,
                    kind,
                    stored: &[],
                })?;
                let (mut old, mut operand) = ([0; 16], [0; 16]);
                self.read(place, lane, &mut old[..size])?;
                self.pack(values, access.element, lane, &mut operand);
                match it.op {
                    MultimemOp::Load(_) => {
                        found.push(old);
                        self.poll(place, &old[..size]);
                        self.notify(Event::Loaded {
                            span,
                            values,
                            element,
                        })?;
                        continue;
                    }
                    MultimemOp::Store => old = operand,
                    MultimemOp::Reduce(reduction) => {
                        reduction.combine(&mut old[..size], &operand, true)
                    }
                }
                self.write(place, lane, &old[..size])?;
                self.notify(Event::Stored {
                    span,
                    values,
                    element,
                })?;
            }
            if let MultimemOp::Load(combination) = it.op {
                for (at, &reg) in values.iter().enumerate() {
                    let parts = Vec::from_iter(
                        found
                            .iter()
                            .map(|bytes| from_bytes(&bytes[at * element..][..element])),
                    );
                    self.set_lane(reg, lane, combination.of(&parts));
                }
            }
        }
        Ok(())
    }
}
