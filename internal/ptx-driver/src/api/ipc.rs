//! Memory and events that are shared with other processes.

use super::{Out, Parts, give};
use crate::context::{Gpu, current_gpu};
use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::memory::{Kind, Source};
use crate::sharing::Ticket;
use crate::stream::Event;

impl Device {
    pub(super) fn export_memory(&mut self, out: Out<Ticket>, address: u64, pool: u64) -> Result {
        let Parts {
            mut emulator,
            memory,
            ..
        } = self.parts()?;
        let (file, bytes) = memory.share(&mut emulator, address, None)?;
        give(out, Ticket::new(file, bytes, pool)?)
    }

    pub(super) fn import_memory(
        &mut self,
        out: Out<u64>,
        ticket: Ticket,
        gpu: Gpu,
        source: Source,
    ) -> Result {
        let (
            file,
            Parts {
                mut emulator,
                memory,
                ..
            },
        ) = (ticket.open()?, self.parts()?);
        let address = memory.allocate_on(&mut emulator, gpu, Kind::Device, source, ticket.bytes)?;
        memory.share(&mut emulator, address, Some(file))?;
        give(out, address)
    }
}

api! { d;
    fn cuIpcGetMemHandle | cudaIpcGetMemHandle (out: Out<Ticket>, address: u64) {
        let found = d.memory.find(address).filter(|(_, it)| it.kind == Kind::Device && matches!(it.source, Source::Plain));
        d.export_memory(out, found.ok_or(Code::InvalidValue)?.0, 0)
    }
    fn cuIpcOpenMemHandle | cuIpcOpenMemHandle_v2 | cudaIpcOpenMemHandle (out: Out<u64>, ticket: Ticket, flags: u32) {
        ticket.check().and_then(|()| d.import_memory(out, ticket, current_gpu(), Source::Imported))
    }
    fn cuIpcCloseMemHandle | cudaIpcCloseMemHandle (address: u64) {
        Code::InvalidValue.unless(d.memory.allocations.get(&address).is_some_and(|it| matches!(it.source, Source::Imported)))?;
        d.streams.synchronize_all()?;
        d.memory.remove(&mut ptx_streams::lock(&d.machine.emulator), address)
    }

    // Work has run by the time that its event is recorded, so the other process has nothing to wait for.
    fn cuIpcGetEventHandle | cudaIpcGetEventHandle (out: Out<Ticket>, event: Handle) {
        Code::InvalidHandle.unless(d.streams.events.get(event)?.is_shared)?;
        give(out, Ticket::blank())
    }
    fn cuIpcOpenEventHandle | cudaIpcOpenEventHandle (out: Out<Handle>, ticket: Ticket) {
        ticket.check().and_then(|()| give(out, d.streams.events.add(Event::new(false, true))))
    }
}
