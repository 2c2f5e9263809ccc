//! Finds the driver and its GPUs.

use std::error::Error as _;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::{self, CUevent, CUresult};
use cudarc::driver::{CudaContext, CudaEvent, DriverError};
use libloading::Library;
use ptx_abi::driver::DriverVersion;

use crate::error::{Error, Result};
use crate::properties::Properties;

const NAME: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

/// The driver, or why there is none. cudarc would panic, and it tries these names in this order.
static LIBRARY: LazyLock<Result<Library, Option<String>>> = LazyLock::new(|| {
    let mut broken = None;
    for name in [
        &libloading::library_filename("cuda").to_string_lossy(),
        NAME,
    ] {
        // SAFETY: this only loads the driver, as every later call would.
        match unsafe { Library::new(name) } {
            Ok(library) => return Ok(library),
            Err(error) => {
                let text = error
                    .source()
                    .map_or(error.to_string(), ToString::to_string);
                broken = broken.or((!is_absent(name, &text)).then_some(text));
            }
        }
    }
    Err(broken)
});

/// Whether the loader's message says that the library itself is missing, and not what it needs.
fn is_absent(name: &str, message: &str) -> bool {
    let not_found = message.contains("No such file") || message.contains("no such file");
    cfg!(windows) || not_found && message.contains(name) && !message.contains("needed by")
}

fn library() -> Result<&'static Library> {
    LIBRARY.as_ref().map_err(|broken| match broken {
        Some(message) => Error::BrokenDriver(message.clone()),
        None => Error::NoGpu(format!("NVIDIA's driver, {NAME}, is not installed")),
    })
}

/// How many GPUs there are, which is at least one.
pub fn count() -> Result<usize> {
    library()?;
    match CudaContext::device_count() {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            Err(Error::NoGpu("NVIDIA's driver finds none".into()))
        }
        Ok(count) => Ok(count as usize),
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => Err(Error::BrokenDriver(
            "the libcuda on the library path is the toolkit's stub".into(),
        )),
        Err(cause) => Err(Error::BrokenDriver(Error::Driver(cause).to_string())),
    }
}

pub fn version() -> Result<DriverVersion> {
    library()?;
    let mut version = 0;
    // SAFETY: the driver is loaded, and only writes the number.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    Ok(DriverVersion(version as u32))
}

pub fn open(ordinal: usize) -> Result<Arc<CudaContext>> {
    match count()? {
        count if ordinal < count => Ok(CudaContext::new(ordinal)?),
        count => Err(Error::NoGpu(format!(
            "there are {count}, so none has number {ordinal}"
        ))),
    }
}

pub fn properties(context: &CudaContext) -> Result<Properties> {
    let number = |attribute| context.attribute(attribute).map(|value| value as u32);
    let (major, minor) = context.compute_capability()?;
    Ok(Properties {
        name: context.name()?,
        compute_capability: (major as u32, minor as u32),
        multiprocessors: number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        memory_bytes: context.total_mem()? as u64,
        l2_bytes: number(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        shared_bytes_per_block: number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        threads_per_multiprocessor: number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
    })
}

/// The time between two finished events. cudarc's `elapsed_ms` needs driver 570 with CUDA 13.
pub fn elapsed(start: &CudaEvent, end: &CudaEvent) -> Result<Duration> {
    type Elapsed = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
    // SAFETY: that is the function's type.
    let call = unsafe { library()?.get::<Elapsed>("cuEventElapsedTime") };
    let call = call.map_err(|error| Error::BrokenDriver(error.to_string()))?;
    let mut milliseconds = 0.0;
    start.context().bind_to_thread()?;
    // SAFETY: the events are alive.
    unsafe { call(&mut milliseconds, start.cu_event(), end.cu_event()) }.result()?;
    Ok(Duration::try_from_secs_f32(milliseconds / 1000.0).unwrap_or_default())
}
