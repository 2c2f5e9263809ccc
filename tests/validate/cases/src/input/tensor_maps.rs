//! Tensor maps, whose bytes depend on the device and on where the output lies.

use std::hash::{Hash, Hasher};

use ptx_host::Device;
use ptx_host::tensor_map::Layout;

/// Maps, one after another, of tensors in the output. Each `address` counts from the output's start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorMaps(pub Vec<Layout>);

impl TensorMaps {
    /// Stands for the maps in a digest, on any device.
    pub(super) fn description(&self) -> Vec<u8> {
        format!("{:?}", self.0).into_bytes()
    }

    pub(super) fn encode(&self, device: &Device, output: u64) -> ptx_host::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for mut layout in self.0.iter().cloned() {
            layout.address += output;
            bytes.extend(device.tensor_map(&layout)?.to_bytes());
        }
        Ok(bytes)
    }
}

impl Hash for TensorMaps {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.description().hash(state);
    }
}
