//! The C functions. One whose signature is the same in the driver and the runtime is defined once,
//! under both names.
//!
//! # Safety
//!
//! Each function's contract is CUDA's for the function of that name.

#![allow(non_snake_case, clippy::missing_safety_doc)]

/// Defines C functions that return a code. Each body has the locked device, and gives a `Result`.
macro_rules! api {
    ($device:ident; $(fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $(api!(@each $device; $($name)+; ($($parameters)*) $body);)*
    };
    (@each $device:ident; $($name:ident)+; $parameters:tt $body:block) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_variables)]
        pub unsafe extern "C" fn $name $parameters -> u32 {
            crate::device::call(stringify!($name), |$device| $body)
        }
    )+};
}

mod arrays;
mod boxes;
mod captures;
mod contexts;
mod copies;
mod device;
mod graphs;
mod ipc;
mod launches;
mod linking;
mod memory;
mod modules;
mod nodes;
mod pools;
mod registration;
mod streams;
mod tensor_maps;
mod textures;
mod virtual_memory;

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::sync::MutexGuard;

use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;
use crate::work::Work;
use crate::{kernel, memory as allocations};

/// Where a result goes. C may pass null.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn give<T>(out: Out<T>, value: T) -> Result {
    out.ok_or(Code::InvalidValue)?.write(value);
    Ok(())
}

/// # Safety
///
/// `text` is null or a C string.
unsafe fn string(text: *const c_char) -> Result<String> {
    Code::InvalidValue.unless(!text.is_null())?;
    // SAFETY: the contract.
    Ok(unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned())
}

/// # Safety
///
/// `start` is null or points to `count` values.
unsafe fn list<'a, T>(start: *const T, count: usize) -> &'a [T] {
    match start.is_null() {
        true => &[],
        // SAFETY: the contract.
        false => unsafe { std::slice::from_raw_parts(start, count) },
    }
}

/// The parts of the device that work on its emulator.
struct Parts<'a> {
    emulator: MutexGuard<'a, ptx_emu::Emulator>,
    memory: &'a mut allocations::Memory,
    programs: &'a mut kernel::Programs,
}

impl Device {
    fn parts(&mut self) -> Result<Parts<'_>> {
        self.check()?;
        Ok(Parts {
            emulator: ptx_streams::lock(&self.machine.emulator),
            memory: &mut self.memory,
            programs: &mut self.programs,
        })
    }

    /// Runs or captures `work`.
    fn queue(&mut self, stream: Handle, work: Work) -> Result {
        self.check()?;
        if let Work::Launch(launch) = &work
            && launch.gpu != self.streams.gpu_of(stream)?
        {
            return Err(Code::InvalidHandle.because("the stream is not of the current GPU"));
        }
        if let Some(work) = self.streams.capture(stream, work)? {
            let timeline = self.streams.timeline(stream)?;
            if let Err(fault) = self.perform(&work, &timeline) {
                self.fail(fault);
            }
        }
        Ok(())
    }

    /// Runs `work` on the default stream, and waits for it.
    fn run(&mut self, work: Work) -> Result {
        self.queue(Handle::NULL, work)?;
        self.streams.synchronize(Handle::NULL)?;
        self.check()
    }
}
