//! Tells the emulator which bytes of a buffer may be unwritten, as PTX has no types.

use ptx_emu::Contents;
use ptx_streams::lock;

use crate::stream::{Backend, Stream};

/// A compiler copies a larger value in a loop, so its parts cannot be told from whole values.
const MOST_VALUE_BYTES: usize = 64;

/// Only the name says anything of a type that has no trait of ours.
fn contents<T>() -> Contents {
    let name = std::any::type_name::<T>();
    let element = name.trim_start_matches('[').split(';').next();
    match element.unwrap_or(name) {
        // Kernels keep anything in bytes.
        "u8" => Contents::Values,
        primitive if primitive.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            Contents::Numbers
        }
        _ if name.contains("MaybeUninit") || size_of::<T>() > MOST_VALUE_BYTES => {
            Contents::Anything
        }
        _ => Contents::Values,
    }
}

/// Says that the allocation at `address` holds `T`s.
pub fn declare<T>(stream: &Stream, address: u64) {
    if let Backend::Emulator(machine) = &stream.backend {
        lock(&machine.emulator).set_contents(address, contents::<T>());
    }
}
