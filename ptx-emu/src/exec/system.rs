//! The functions that the driver supplies, panics and traps.

use super::format;
use super::turn::Turn;
use crate::error::{Error, Result};
use crate::fault::FaultKind;
use crate::lanes::{from_bytes, lanes};
use crate::machine::Need;
use crate::observe::Event;
use crate::program::{Reg, Space, Special};
use ptx_abi::panic::{Report, Signature};

/// The longest string that is read for a message.
const STRING_LIMIT: usize = 1 << 16;

impl Turn<'_, '_> {
    fn fetch(&mut self, address: u64, len: usize, lane: usize) -> Result<u64> {
        let place = self
            .view()
            .locate(Space::Generic, address, Need::read(len, len), lane)?;
        self.notify(Event::Printing { lane, place, len })?;
        let mut bytes = [0; 8];
        self.read(place, lane, &mut bytes[..len])?;
        Ok(from_bytes(&bytes))
    }

    fn string(&mut self, address: u64, limit: usize, lane: usize) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while address != 0 && text.len() < limit.min(STRING_LIMIT) {
            match self.fetch(address.wrapping_add(text.len() as u64), 1, lane)? {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }

    pub fn print(&mut self, count: Reg, format: Reg, arguments: Reg, mask: u32) -> Result<()> {
        for lane in lanes(mask) {
            let pattern = self.string(self.get(format)[lane], usize::MAX, lane)?;
            let mut arguments = Arguments {
                next: self.get(arguments)[lane],
                count: 0,
                lane,
                turn: self,
            };
            let text = format::print(&pattern, &mut arguments)?;
            let taken = arguments.count;
            self.context.budget.take(text.len(), "printed text")?;
            self.cluster.output.extend(text);
            self.set_lane(count, lane, taken);
        }
        Ok(())
    }

    pub fn assertion(&mut self, message: Reg, file: Reg, line: Reg, lane: usize) -> Box<Error> {
        let [message, file] = [message, file].map(|reg| {
            let bytes = self.string(self.get(reg)[lane], usize::MAX, lane);
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        });
        let line = self.get(line)[lane] as u32;
        let message = if file.is_empty() {
            message
        } else {
            format!("{file}:{line}: {message}")
        };
        self.fault(FaultKind::Panic, lane, message)
    }

    pub fn panic(&mut self, signature: &Signature, arguments: &[Reg], lane: usize) -> Box<Error> {
        let arguments: Vec<_> = arguments.iter().map(|&reg| self.get(reg)[lane]).collect();
        let report = Report::of_call(signature, &arguments, |address, len| {
            let addresses = (0..len as u64).map(|index| address.wrapping_add(index));
            addresses
                .map_while(|at| Some(self.fetch(at, 1, lane).ok()? as u8))
                .collect()
        });
        let message = self
            .program
            .messages
            .as_ref()
            .and_then(|table| table.format(&report));
        self.fault(
            FaultKind::Panic,
            lane,
            message.unwrap_or("the kernel panicked".into()),
        )
    }

    pub fn trap(&self, lane: usize) -> Box<Error> {
        let needs_grid =
            self.program.uses(Special::GridWorkspace(0)) && !self.context.shape.cooperative;
        let hint = match needs_grid {
            true => "; it can synchronise the grid, which needs a cooperative launch",
            false => "",
        };
        self.fault(FaultKind::Trap, lane, format!("the kernel aborted{hint}"))
    }
}

/// The buffer that `vprintf` is given, in which each value is aligned to its size.
struct Arguments<'a, 'b, 'o> {
    turn: &'a mut Turn<'b, 'o>,
    lane: usize,
    next: u64,
    count: u64,
}

impl format::Arguments for Arguments<'_, '_, '_> {
    type Error = Box<Error>;

    fn next(&mut self, size: usize) -> Result<u64> {
        let address = self.next.wrapping_add(size as u64 - 1) & !(size as u64 - 1);
        (self.next, self.count) = (address.wrapping_add(size as u64), self.count + 1);
        self.turn.fetch(address, size, self.lane)
    }

    fn string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>> {
        self.turn.string(address, limit, self.lane)
    }
}
