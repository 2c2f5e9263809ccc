//! The memory of three GPUs, which takes the place of a stage's global memory.

use super::memory::Arena;
use crate::input::Input;
use crate::kernel::Kernel;

pub const GPUS: usize = 3;

/// Scaffolding has the multicast object in `object`, or else the endpoints `everyone` and `peer`.
#[derive(Default)]
pub struct Peers {
    pub has_endpoints: bool,
    /// The bytes that only the peer has. The other GPUs hold their complement, and keep that.
    pub unicast: Vec<std::ops::Range<usize>>,
    /// Offsets at which each GPU has bytes of its own.
    pub different: Vec<(usize, [Vec<u8>; GPUS])>,
}

impl Peers {
    /// Gives the kernel its input, and returns what the GPUs should hold in the end.
    pub fn add_to(self, kernel: &mut Kernel, global: &Arena) -> Vec<u8> {
        let [first, last] = [&global.first, &global.last].map(|bytes| {
            let member = |gpu: usize| {
                let mut bytes = bytes.clone();
                for at in self.unicast.iter().cloned().flatten().filter(|_| gpu != 1) {
                    bytes[at] = !global.first[at];
                }
                for (offset, own) in &self.different {
                    bytes[*offset..][..own[gpu].len()].copy_from_slice(&own[gpu]);
                }
                bytes
            };
            Vec::from_iter((0..GPUS).map(member))
        });
        kernel.declare(".reg .b64 object; .reg .b32 everyone, peer;");
        let line = match self.has_endpoints {
            true => format!(
                "ld.global.v2.u32 {{everyone, peer}}, [{}];",
                kernel.input(Input::Endpoints(first))
            ),
            false => format!("mov.b64 object, {};", kernel.input(Input::Multicast(first))),
        };
        kernel.line(line);
        last.concat()
    }
}
