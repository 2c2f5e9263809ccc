//! Buffers of several emulated GPUs, which `multimem` reaches through one address.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::buffer::Buffer;
use crate::error::{Error, Result};
use crate::resource::Resource;
use crate::stream::Backend;
use ptx_streams::lock;

/// A multicast object: one buffer on each of several devices, for kernels that use `multimem`.
///
/// Only the emulator has these. On GPUs, make one with the driver's `cuMulticastCreate` and give
/// the kernel its address.
pub struct Multicast<T> {
    /// Each buffer's memory, which lives as long as this does, and the address for its device.
    members: Vec<(Arc<Resource>, u64)>,
    element: PhantomData<fn() -> T>,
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
            let address = lock(&machine.emulator).map_multicast(&shared)?;
            Ok((buffer.resource.clone(), address))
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
        self.members[member].1
    }
}
