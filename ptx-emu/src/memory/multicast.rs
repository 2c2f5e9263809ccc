//! Buffers that several emulators share, and the multicast objects made of them.

use super::words::Words;
use super::{Allocation, Contents, Memory, Owner, slot_address, slot_of};
use crate::error::Error;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

/// One emulator's allocation, for [`Emulator::map_multicast`](crate::Emulator::map_multicast).
#[derive(Clone)]
pub struct SharedBuffer {
    /// The identity of its owner's memory.
    memory: u64,
    address: u64,
    words: Arc<[AtomicU32]>,
    len: usize,
    contents: Contents,
}

impl Memory {
    pub fn share(&mut self, address: u64) -> Result<SharedBuffer, Error> {
        let slot = slot_of(address);
        let is_buffer = |found: &&mut Allocation| {
            matches!(found.owner, Owner::Host(_)) && address == slot_address(slot)
        };
        let Some(allocation) = self.slots.get_mut(slot).filter(is_buffer) else {
            return Err(Error::Memory(format!(
                "cannot share {address:#x}: no live allocation starts there"
            )));
        };
        let words = match &mut allocation.words {
            Words::Own(words) => Arc::from(std::mem::take(words)),
            Words::Shared(words) => words.clone(),
            Words::Lent(_) => return Err(Error::Memory("cannot share the host's memory".into())),
        };
        allocation.words = Words::Shared(words.clone());
        Ok(SharedBuffer {
            memory: self.identity,
            address,
            words,
            len: allocation.len,
            contents: allocation.contents,
        })
    }

    pub fn map_multicast(&mut self, buffers: &[SharedBuffer]) -> Result<u64, Error> {
        let fits = |(at, buffer): (usize, &SharedBuffer)| {
            buffers[..at]
                .iter()
                .all(|other| other.len == buffer.len && other.memory != buffer.memory)
        };
        if buffers.is_empty() || !buffers.iter().enumerate().all(fits) {
            return Err(Error::Memory(
                "a multicast object needs buffers of one size, each on a GPU of its own".into(),
            ));
        }
        let mut map = |buffer: &SharedBuffer| {
            if buffer.memory == self.identity {
                return buffer.address;
            }
            self.slots.push(Allocation {
                words: Words::Shared(buffer.words.clone()),
                len: buffer.len,
                owner: Owner::Peer,
                contents: buffer.contents,
            });
            slot_address(self.slots.len() - 1)
        };
        let members = buffers.iter().map(&mut map).collect();
        self.slots
            .push(Allocation::small(0, Owner::Multicast(members)));
        Ok(slot_address(self.slots.len() - 1))
    }

    /// The same place in each buffer, if `address` is in or near a multicast object.
    pub fn multicast_members(&self, address: u64) -> Option<Vec<u64>> {
        let slot = slot_of(address);
        let Owner::Multicast(members) = &self.slots.get(slot)?.owner else {
            return None;
        };
        let offset = address.wrapping_sub(slot_address(slot));
        Some(
            members
                .iter()
                .map(|member| member.wrapping_add(offset))
                .collect(),
        )
    }
}
