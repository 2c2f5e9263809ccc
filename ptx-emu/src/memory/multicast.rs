//! Buffers that several emulators share, and the multicast objects and logical endpoints made of them.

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

/// What the number of a logical endpoint stands for.
pub struct Endpoint {
    /// The address of each buffer.
    pub buffers: Vec<u64>,
    pub is_multicast: bool,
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
        self.undefined.forget_fresh(slot);
        Ok(SharedBuffer {
            memory: self.identity,
            address,
            words,
            len: allocation.len,
            contents: allocation.contents,
        })
    }

    /// The address at which this GPU finds a buffer.
    fn map_peer(&mut self, buffer: &SharedBuffer) -> u64 {
        if buffer.memory == self.identity {
            return buffer.address;
        }
        let is_same = |known: &Allocation| match &known.words {
            Words::Shared(words) => Arc::ptr_eq(words, &buffer.words),
            _ => false,
        };
        let slot = self.slots.iter().position(is_same).unwrap_or_else(|| {
            self.slots.push(Allocation {
                words: Words::Shared(buffer.words.clone()),
                len: buffer.len,
                owner: Owner::Peer,
                contents: buffer.contents,
            });
            self.slots.len() - 1
        });
        slot_address(slot)
    }

    /// The address of each of a multicast object's buffers.
    fn map_members(&mut self, buffers: &[SharedBuffer]) -> Result<Vec<u64>, Error> {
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
        Ok(buffers.iter().map(|it| self.map_peer(it)).collect())
    }

    pub fn add_endpoint(
        &mut self,
        buffers: &[SharedBuffer],
        is_multicast: bool,
    ) -> Result<u32, Error> {
        if is_multicast && buffers.iter().all(|it| it.memory != self.identity) {
            return Err(Error::Memory(
                "a GPU must be a member of its multicast endpoints".into(),
            ));
        }
        let buffers = self.map_members(buffers)?;
        self.endpoints.push(Endpoint {
            buffers,
            is_multicast,
        });
        Ok(self.endpoints.len() as u32)
    }

    /// They are numbered from 1, so that a zero is caught.
    pub fn endpoint(&self, id: u32) -> Option<&Endpoint> {
        self.endpoints.get((id as usize).checked_sub(1)?)
    }

    pub fn map_multicast(&mut self, buffers: &[SharedBuffer]) -> Result<u64, Error> {
        let members = self.map_members(buffers)?;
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
