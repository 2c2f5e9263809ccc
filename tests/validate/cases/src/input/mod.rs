//! The bytes that kernels read. Many cases share an input, so each is made once.

mod domain;
mod matrix;
mod random;
mod rows;
mod tensor_maps;
mod textures;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use ptx_host::Device;

pub use domain::{Domain, Element};
pub use matrix::{Content, Matrices, REGIMES};
pub use random::Random;
pub use rows::Rows;
pub use tensor_maps::TensorMaps;
pub use textures::{Live, Object};

use ptx_records::Digest;

/// The recipe for one buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Rows(Rows),
    Matrices(Matrices),
    /// Its [`Input::data`] only describes the maps.
    TensorMaps(TensorMaps),
    /// The handle of each. What the surfaces hold follows the output when the kernel ends.
    Objects(Arc<[Object]>),
    /// Just these bytes.
    Bytes(Vec<u8>),
    /// A multicast object, with what each GPU holds. That follows the output when the kernel ends.
    Multicast(Vec<Vec<u8>>),
    /// The same, as the numbers of two logical endpoints: of all the GPUs, and of the second.
    Endpoints(Vec<Vec<u8>>),
}

pub struct Data {
    pub bytes: Vec<u8>,
    pub digest: Digest,
}

impl Input {
    /// What a kernel on `device` reads, if its output is at the address `output`.
    pub fn bytes_on(&self, device: &Device, output: u64) -> ptx_host::Result<Vec<u8>> {
        match self {
            Self::TensorMaps(maps) => maps.encode(device, output),
            _ => Ok(self.data().bytes.clone()),
        }
    }

    pub fn data(&self) -> Arc<Data> {
        type Slot = Arc<OnceLock<Arc<Data>>>;
        static MADE: LazyLock<Mutex<HashMap<Input, Slot>>> = LazyLock::new(Mutex::default);
        let slot = MADE
            .lock()
            .expect("nothing panics under the lock")
            .entry(self.clone())
            .or_default()
            .clone();
        let data = slot.get_or_init(|| {
            let bytes = match self {
                Self::Rows(rows) => rows.bytes(),
                Self::Matrices(matrices) => matrices.bytes(),
                Self::TensorMaps(maps) => maps.description(),
                Self::Objects(objects) => objects.iter().flat_map(Object::description).collect(),
                Self::Bytes(bytes) => bytes.clone(),
                Self::Multicast(members) | Self::Endpoints(members) => members.concat(),
            };
            Arc::new(Data {
                digest: Digest::of([&bytes[..]]),
                bytes,
            })
        });
        data.clone()
    }
}
