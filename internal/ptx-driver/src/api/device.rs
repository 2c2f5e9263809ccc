//! What a program can ask of a GPU, its limits, and errors.

use std::ffi::{CStr, c_char};

use cudarc::runtime::sys::cudaDeviceProp;

use super::{Out, give, string};
use crate::attributes::{self, NAME, VERSION};
use crate::device::{Device, LAST_ERROR};
use crate::error::{Code, unsupported};

const STACK_LIMIT: u32 = 0;
const PRINTF_LIMIT: u32 = 1;
const HEAP_LIMIT: u32 = 2;
const MOST_STACK_BYTES: usize = 511 << 10;

impl Device {
    pub(super) fn memory_bytes(&self) -> usize {
        ptx_streams::lock(&self.machine.emulator)
            .options_mut()
            .memory_limit as usize
    }
}

api! { d;
    // None of these has an effect that a program can see.
    fn cuInit | cudaSetDeviceFlags | cuCtxSetFlags | cuCtxSetCacheConfig | cudaDeviceSetCacheConfig (flags: u32) { Ok(()) }
    fn cuProfilerStart | cuProfilerStop | cudaProfilerStart | cudaProfilerStop | cudaCtxResetPersistingL2Cache () { Ok(()) }

    fn cuDriverGetVersion | cudaDriverGetVersion | cudaRuntimeGetVersion (out: Out<i32>) { give(out, VERSION) }
    fn cuDeviceGetCount | cudaGetDeviceCount (out: Out<i32>) { give(out, d.gpu_count() as i32) }
    fn cuDeviceGet (out: Out<i32>, device: i32) { d.gpu(device).and_then(|_| give(out, device)) }
    fn cuDeviceGetName (name: *mut c_char, room: i32, device: i32) {
        d.gpu(device)?;
        Code::InvalidValue.unless(!name.is_null() && room > 0)?;
        let length = NAME.len().min(room as usize - 1);
        // SAFETY: `name` has `room` bytes.
        unsafe {
            name.copy_from(NAME.as_ptr().cast(), length);
            name.add(length).write(0);
        }
        Ok(())
    }
    fn cuDeviceGetUuid | cuDeviceGetUuid_v2 (out: Out<[u8; 16]>, device: i32) { give(out, (d.gpu(device)?.0 as u128).to_le_bytes()) }
    fn cuDeviceTotalMem_v2 (out: Out<usize>, device: i32) { d.gpu(device).and_then(|_| give(out, d.memory_bytes())) }
    fn cuDeviceGetAttribute | cudaDeviceGetAttribute (out: Out<i32>, attribute: u32, device: i32) {
        d.gpu(device)?;
        give(out, attributes::attribute(attribute)?)
    }
    fn cudaGetDeviceProperties (out: Out<cudaDeviceProp>, device: i32) {
        d.gpu(device)?;
        give(out, attributes::properties(d.memory_bytes()))
    }
    fn cuDeviceComputeCapability (major: Out<i32>, minor: Out<i32>, device: i32) { d.gpu(device).and(give(major, 9)).and(give(minor, 0)) }

    fn cuCtxGetLimit | cudaDeviceGetLimit (out: Out<usize>, limit: u32) {
        give(out, match limit {
            STACK_LIMIT => d.programs.stack_bytes,
            PRINTF_LIMIT => d.memory_bytes(),
            HEAP_LIMIT => d.programs.heap_bytes,
            _ => return Err(Code::UnsupportedLimit.into()),
        })
    }
    fn cuCtxSetLimit | cudaDeviceSetLimit (limit: u32, bytes: usize) {
        match limit {
            STACK_LIMIT => Code::InvalidValue.unless(bytes <= MOST_STACK_BYTES).map(|()| d.programs.stack_bytes = bytes),
            HEAP_LIMIT => Code::InvalidValue.unless(d.memory.runtime.heap.is_none()).map(|()| d.programs.heap_bytes = bytes),
            // The others size buffers and caches, and the emulator has no such limit.
            _ => Ok(()),
        }
    }

    fn cuGetErrorName (code: u32, out: Out<*const c_char>) { give(out, Code::describe(code).ok_or(Code::InvalidValue)?[0].as_ptr()) }
    fn cuGetErrorString (code: u32, out: Out<*const c_char>) { give(out, Code::describe(code).ok_or(Code::InvalidValue)?[2].as_ptr()) }

    // NVIDIA's own runtime, when it is linked statically, reaches the driver through these.
    fn cuGetProcAddress | cuGetProcAddress_v2 | cuGetExportTable () {
        Err(Code::NotSupported.because(
            "the program has CUDA's runtime, or a closed library, linked into it; build it with `nvcc -cudart shared`",
        ))
    }
}

/// What the libraries that `cargo ptx emulate` makes call for a function that is missing here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cudaNotEmulated(name: *const c_char) -> u32 {
    // SAFETY: they pass a C string.
    let name = unsafe { string(name) }.unwrap_or_default();
    crate::device::call(&name, |_| Err(unsupported("this call")))
}

fn describe(code: u32, index: usize) -> *const c_char {
    const UNKNOWN: &CStr = c"unknown error";
    Code::describe(code)
        .map_or(UNKNOWN, |all| all[index])
        .as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaGetErrorName(code: u32) -> *const c_char {
    describe(code, 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaGetErrorString(code: u32) -> *const c_char {
    describe(code, 2)
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaPeekAtLastError() -> u32 {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaGetLastError() -> u32 {
    LAST_ERROR.take()
}
