//! What only an emulator can say about its launches.

use ptx_emu::Profile;

use crate::buffer::Buffer;
use crate::device::Device;
use crate::stream::Backend;
use ptx_streams::lock;

impl Device {
    /// Takes what launches have added to the profile so far. That needs an emulator with
    /// [`Options::profile`](ptx_emu::Options::profile) on. A GPU gives `None`.
    pub fn take_profile(&self) -> Option<Profile> {
        match &self.stream.backend {
            Backend::Emulator(machine) => Some(lock(&machine.emulator).take_profile()),
            Backend::Gpu(_) => None,
        }
    }
}

impl<T: crate::DeviceCopy> Buffer<T> {
    /// Makes the emulator's reports call this buffer by a name. A GPU ignores it.
    pub fn set_name(&self, name: &str) {
        if let Backend::Emulator(machine) = &self.device().stream.backend {
            lock(&machine.emulator).name_allocation(self.address(), name);
        }
    }
}
