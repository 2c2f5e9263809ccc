//! Buffers of several emulated GPUs, which `multimem` reaches through one address, and `fabric`
//! through logical endpoints.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::resource::Resource;
use crate::stream::Backend;
use ptx_streams::lock;

/// A multicast object: one buffer on each of several devices, for kernels that use `multimem` or
/// `fabric`.
///
/// Only the emulator has these. On GPUs, make one with the driver's `cuMulticastCreate` and give
/// the kernel its address.
pub struct Multicast<T> {
    members: Vec<Member>,
    element: PhantomData<fn() -> T>,
}

/// One buffer, and what its device's kernels call the object.
struct Member {
    /// Lives as long as the object does.
    _memory: Arc<Resource>,
    address: u64,
    multicast_endpoint: u32,
    /// For each buffer.
    endpoints: Vec<u32>,
}

impl<T> Multicast<T> {
    /// Joins whole buffers of one length, each on an emulator of its own.
    pub fn new(buffers: &[Buffer<T>]) -> Result<Self> {
        let (mut machines, mut shared) = (Vec::new(), Vec::new());
        for buffer in buffers {
            let refuse = |why: &str| Err(Error::Invalid(format!("a multicast object {why}")));
            let Backend::Emulator(machine) = &buffer.device().stream.backend else {
                return refuse("can only be made of buffers on the emulator");
            };
            if buffer.range() != buffer.resource.addresses() {
                return refuse("cannot be made of part of a buffer");
            }
            shared.push(lock(&machine.emulator).share(buffer.address())?);
            machines.push(machine);
        }
        let map = |(buffer, machine): (&Buffer<T>, &Arc<crate::emulated::Machine>)| {
            let mut emulator = lock(&machine.emulator);
            Ok(Member {
                _memory: buffer.resource.clone(),
                address: emulator.map_multicast(&shared)?,
                multicast_endpoint: emulator.create_multicast_endpoint(&shared)?,
                endpoints: (shared.iter().map(|it| Ok(emulator.create_endpoint(it)?)))
                    .collect::<Result<_>>()?,
            })
        };
        Ok(Multicast {
            members: buffers
                .iter()
                .zip(machines)
                .map(map)
                .collect::<Result<_>>()?,
            element: PhantomData,
        })
    }

    /// The address at which kernels on the device of buffer number `member` find the object.
    ///
    /// # Panics
    /// If there are not so many buffers.
    pub fn address(&self, member: usize) -> u64 {
        self.members[member].address
    }

    /// The logical endpoint through which those kernels reach buffer number `peer`.
    ///
    /// # Panics
    /// If there are not so many buffers.
    pub fn endpoint(&self, member: usize, peer: usize) -> u32 {
        self.members[member].endpoints[peer]
    }

    /// The logical endpoint through which they reach all the buffers, with `.multimem`.
    ///
    /// # Panics
    /// If there are not so many buffers.
    pub fn multicast_endpoint(&self, member: usize) -> u32 {
        self.members[member].multicast_endpoint
    }
}
