//! The device, its contexts, and errors.

use std::ffi::{CStr, c_char, c_void};

use cudarc::runtime::sys::cudaDeviceProp;

use super::{Out, give, string};
use crate::attributes::{self, NAME, VERSION};
use crate::device::{CONTEXTS, Device, LAST_ERROR};
use crate::error::{Code, Result, unsupported};
use crate::handle::Handle;

const STACK_LIMIT: u32 = 0;
const PRINTF_LIMIT: u32 = 1;
const HEAP_LIMIT: u32 = 2;
const MOST_STACK_BYTES: usize = 511 << 10;

fn only(device: i32) -> Result {
    Code::InvalidDevice.unless(device == 0)
}

impl Device {
    pub(super) fn memory_bytes(&self) -> usize {
        ptx_streams::lock(&self.machine.emulator)
            .options_mut()
            .memory_limit as usize
    }

    fn push(&self, context: Handle) -> Result {
        self.contexts
            .get(context)
            .map_err(|_| Code::InvalidContext)?;
        CONTEXTS.with_borrow_mut(|stack| stack.push(context));
        Ok(())
    }

    fn create_context(&mut self, out: Out<Handle>, device: i32) -> Result {
        only(device)?;
        let context = self.contexts.add(());
        self.push(context).and(give(out, context))
    }
}

fn current() -> Option<Handle> {
    CONTEXTS
        .try_with(|stack| stack.borrow().last().copied())
        .ok()?
}

fn pop() -> Option<Handle> {
    CONTEXTS.try_with(|stack| stack.borrow_mut().pop()).ok()?
}

api! { d;
    // None of these has an effect that a program can see.
    fn cuInit | cudaSetDeviceFlags | cuCtxSetFlags | cuCtxSetCacheConfig | cudaDeviceSetCacheConfig (flags: u32) { Ok(()) }
    fn cuProfilerStart | cuProfilerStop | cudaProfilerStart | cudaProfilerStop | cudaCtxResetPersistingL2Cache () { Ok(()) }
    fn cuDevicePrimaryCtxRelease_v2 | cudaSetDevice (device: i32) { only(device) }
    fn cuDevicePrimaryCtxSetFlags_v2 (device: i32, flags: u32) { only(device) }
    fn cudaInitDevice (device: i32, device_flags: u32, flags: u32) { only(device) }

    fn cuDriverGetVersion | cudaDriverGetVersion | cudaRuntimeGetVersion (out: Out<i32>) { give(out, VERSION) }
    fn cuDeviceGetCount | cudaGetDeviceCount (out: Out<i32>) { give(out, 1) }
    fn cuCtxGetDevice | cudaGetDevice (out: Out<i32>) {
        current().ok_or(Code::InvalidContext)?;
        give(out, 0)
    }
    fn cuDeviceGet (out: Out<i32>, device: i32) { only(device).and_then(|()| give(out, device)) }
    fn cuDeviceGetName (name: *mut c_char, room: i32, device: i32) {
        only(device)?;
        Code::InvalidValue.unless(!name.is_null() && room > 0)?;
        let length = NAME.len().min(room as usize - 1);
        // SAFETY: `name` has `room` bytes.
        unsafe {
            name.copy_from(NAME.as_ptr().cast(), length);
            name.add(length).write(0);
        }
        Ok(())
    }
    fn cuDeviceGetUuid | cuDeviceGetUuid_v2 (out: Out<[u8; 16]>, device: i32) { only(device).and_then(|()| give(out, [0; 16])) }
    fn cuDeviceTotalMem_v2 (out: Out<usize>, device: i32) { only(device).and_then(|()| give(out, d.memory_bytes())) }
    fn cuDeviceGetAttribute | cudaDeviceGetAttribute (out: Out<i32>, attribute: u32, device: i32) {
        only(device)?;
        give(out, attributes::attribute(attribute)?)
    }
    fn cudaGetDeviceProperties (out: Out<cudaDeviceProp>, device: i32) {
        only(device)?;
        give(out, attributes::properties(d.memory_bytes()))
    }
    fn cuDeviceCanAccessPeer | cudaDeviceCanAccessPeer (out: Out<i32>, device: i32, peer: i32) {
        only(device).and(only(peer)).and_then(|()| give(out, 0))
    }

    fn cuDevicePrimaryCtxRetain (out: Out<Handle>, device: i32) { only(device).and_then(|()| give(out, d.primary_context)) }
    fn cuCtxCreate_v2 (out: Out<Handle>, flags: u32, device: i32) { d.create_context(out, device) }
    fn cuCtxCreate_v3 (out: Out<Handle>, affinity: *const c_void, count: i32, flags: u32, device: i32) { d.create_context(out, device) }
    fn cuCtxCreate_v4 (out: Out<Handle>, parameters: *const c_void, flags: u32, device: i32) { d.create_context(out, device) }
    fn cuCtxDestroy_v2 (context: Handle) {
        Code::InvalidContext.unless(context != d.primary_context && d.contexts.remove(context).is_ok())?;
        if current() == Some(context) {
            pop();
        }
        Ok(())
    }
    fn cuCtxGetCurrent (out: Out<Handle>) { give(out, current().unwrap_or(Handle::NULL)) }
    fn cuCtxSetCurrent (context: Handle) {
        pop();
        if context == Handle::NULL { Ok(()) } else { d.push(context) }
    }
    fn cuCtxPushCurrent_v2 (context: Handle) { d.push(context) }
    fn cuCtxPopCurrent_v2 (out: Out<Handle>) {
        let context = pop().ok_or(Code::InvalidContext)?;
        give(out, context).or(Ok(()))
    }
    fn cuCtxGetApiVersion (context: Handle, out: Out<u32>) { give(out, 3020) }
    fn cuCtxSynchronize | cudaDeviceSynchronize () { d.check().and_then(|()| d.streams.synchronize_all()) }
    fn cudaDeviceReset () { Ok(d.reset()) }
    fn cuDevicePrimaryCtxReset_v2 (device: i32) { only(device).map(|()| d.reset()) }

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
            HEAP_LIMIT => Code::InvalidValue.unless(d.memory.heap.is_none()).map(|()| d.programs.heap_bytes = bytes),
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
