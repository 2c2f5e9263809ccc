//! A texture or surface object of the emulator.

use std::sync::Arc;

use ptx_streams::lock;
use ptx_texture::{Image, Sampler};

use super::Machine;
use crate::error::Result;

pub struct Object {
    machine: Arc<Machine>,
    pub handle: u64,
}

impl Object {
    /// A texture, or with no sampler a surface.
    pub fn new(
        machine: &Arc<Machine>,
        address: u64,
        image: Image,
        sampler: Option<Sampler>,
    ) -> Result<Self> {
        let mut emulator = lock(&machine.emulator);
        let handle = match sampler {
            Some(sampler) => emulator.create_texture(address, image, sampler),
            None => emulator.create_surface(address, image),
        }?;
        let machine = machine.clone();
        Ok(Object { machine, handle })
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // Nothing else destroys it, so this cannot fail.
        drop(lock(&self.machine.emulator).destroy_object(self.handle));
    }
}
