//! The calls to the CUDA driver that cudarc does not wrap.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::sync::{Arc, Mutex, PoisonError};
use std::{mem, ptr};

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::CUjit_option::*;
use cudarc::driver::sys::CUlaunchAttributeID::*;
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use ptx_abi::panic::{MAILBOX, Table};
use ptx_abi::symbol;

use crate::mailbox::Mailbox;
use crate::{Error, Launch, Result};

pub fn open(ordinal: usize) -> Result<Arc<CudaContext>> {
    // SAFETY: this only loads the driver, as every later call would.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoGpu(
            "NVIDIA's driver, libcuda.so, is not installed".into(),
        ));
    }
    let no_gpu = |cause| Error::NoGpu(Error::Driver(cause).to_string());
    let count = CudaContext::device_count().map_err(no_gpu)?;
    if ordinal >= count as usize {
        return Err(Error::NoGpu(format!(
            "there are {count}, so none has number {ordinal}"
        )));
    }
    Ok(CudaContext::new(ordinal)?)
}

/// Waits, and shows what kernels printed: the driver leaves that in C's buffer.
pub fn synchronize(stream: &CudaStream) -> Result<(), DriverError> {
    unsafe extern "C" {
        fn fflush(file: *mut c_void) -> i32;
    }
    let outcome = stream.synchronize();
    // SAFETY: null means every open file.
    unsafe { fflush(ptr::null_mut()) };
    outcome
}

pub struct Module {
    stream: Arc<CudaStream>,
    handle: sys::CUmodule,
    kernels: Mutex<HashMap<String, Kernel>>,
    parameter_counts: HashMap<String, usize>,
    mailbox: Option<Mailbox>,
}

struct Kernel {
    handle: sys::CUfunction,
    parameter_sizes: Vec<usize>,
    shared_bytes: u32,
}

// SAFETY: the driver's handles may be used on any thread that has bound their context.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Invalid("PTX and its names cannot hold NUL".into()))
}

/// The driver tells a kernel's count only by failing past its end, which compute-sanitizer reports
/// as an error. So that is left for PTX that the driver takes and our parser does not.
fn parameter_counts(module: &ptx_text::Module) -> impl Iterator<Item = (String, usize)> {
    (module.functions()).map(|function| (function.name.clone(), function.signature.params.len()))
}

impl Module {
    pub fn load(stream: &Arc<CudaStream>, ptx: &str) -> Result<Self> {
        let (context, text) = (stream.context(), c_string(ptx)?);
        context.bind_to_thread()?;
        let mut log = vec![0u8; 16 * 1024];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(log.len() - 1),
        ];
        let mut handle = ptr::null_mut();
        // SAFETY: there are two options, and the log has the size that they state.
        let code = unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            sys::cuModuleLoadDataEx(&mut handle, text.as_ptr().cast(), 2, options, values)
        };
        code.result().map_err(|cause| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
            let log = log.to_string_lossy().into_owned();
            Error::Load { cause, log }
        })?;
        let tree = ptx.parse::<ptx_text::Module>().ok();
        let mut module = Module {
            stream: stream.clone(),
            handle,
            kernels: Mutex::default(),
            parameter_counts: tree.iter().flat_map(parameter_counts).collect(),
            mailbox: None,
        };
        let stack = sys::CUlimit::CU_LIMIT_STACK_SIZE;
        if let Some(bytes) = tree.as_ref().and_then(ptx_abi::stack::limit)
            && context.get_limit(stack)? < bytes as usize
        {
            context.set_limit(stack, bytes as usize)?;
        }
        if let Some(table) = tree.as_ref().and_then(Table::of)
            && let Some((variable, 8..)) = module.variable(MAILBOX)?
        {
            let (mailbox, address) = Mailbox::new(table)?;
            module.mailbox = Some(mailbox);
            // SAFETY: the variable has eight bytes or more.
            unsafe { module.write(variable, &address.to_le_bytes())? };
        }
        Ok(module)
    }

    fn kernel(&self, name: &str) -> Result<Kernel> {
        let symbol = &*symbol::of_kernel(name);
        // SAFETY: the module is loaded.
        let handle = match unsafe { result::module::get_function(self.handle, c_string(symbol)?) } {
            Err(DriverError(CUresult::CUDA_ERROR_NOT_FOUND)) => {
                return Err(Error::Invalid(format!("the module has no kernel `{name}`")));
            }
            found => found?,
        };
        let count = self.parameter_counts.get(symbol).copied();
        let parameter_sizes = (0..count.unwrap_or(usize::MAX)).map_while(|index| {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: an index past the last parameter is an error and no more.
            let code = unsafe { sys::cuFuncGetParamInfo(handle, index, &mut offset, &mut size) };
            code.result().ok().map(|()| size)
        });
        let large_clusters = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
        // SAFETY: the handle is valid. A GPU without clusters refuses, which does no harm.
        let _ = unsafe { sys::cuFuncSetAttribute(handle, large_clusters, 1) };
        Ok(Kernel {
            handle,
            parameter_sizes: parameter_sizes.collect(),
            shared_bytes: 0,
        })
    }

    /// # Safety
    ///
    /// As for [`crate::Module::launch`].
    pub unsafe fn launch(&self, name: &str, launch: Launch, arguments: &[&[u8]]) -> Result<()> {
        self.stream.context().bind_to_thread()?;
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        let kernel = match kernels.get_mut(name) {
            Some(kernel) => kernel,
            None => kernels.entry(name.into()).or_insert(self.kernel(name)?),
        };
        let (given, expected) = (
            arguments.iter().map(|bytes| bytes.len()),
            &kernel.parameter_sizes,
        );
        if !given.clone().eq(expected.iter().copied()) {
            let given: Vec<_> = given.collect();
            return Err(Error::Invalid(format!(
                "`{name}` takes arguments of {expected:?} bytes, and was given {given:?}"
            )));
        }
        // Static shared memory counts against the default too, so ask whenever the size grows.
        if launch.shared_bytes > kernel.shared_bytes {
            let limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            let bytes = i32::try_from(launch.shared_bytes).unwrap_or(i32::MAX);
            // SAFETY: the handle is valid.
            let code = unsafe { sys::cuFuncSetAttribute(kernel.handle, limit, bytes) };
            code.result().map_err(|_| {
                Error::Invalid(format!(
                    "this GPU cannot give `{name}` {bytes} bytes of shared memory"
                ))
            })?;
            kernel.shared_bytes = launch.shared_bytes;
        }

        let mut attributes = attributes(launch);
        let config = sys::CUlaunchConfig {
            gridDimX: launch.grid[0],
            gridDimY: launch.grid[1],
            gridDimZ: launch.grid[2],
            blockDimX: launch.block[0],
            blockDimY: launch.block[1],
            blockDimZ: launch.block[2],
            sharedMemBytes: launch.shared_bytes,
            hStream: self.stream.cu_stream(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        };
        let pointers = arguments
            .iter()
            .map(|bytes| bytes.as_ptr().cast_mut().cast());
        let mut pointers: Vec<*mut c_void> = pointers.collect();
        // SAFETY: the arguments have the parameters' sizes, and the caller vouches for the kernel.
        let code = unsafe {
            sys::cuLaunchKernelEx(
                &config,
                kernel.handle,
                pointers.as_mut_ptr(),
                ptr::null_mut(),
            )
        };
        match code {
            CUresult::CUDA_ERROR_INVALID_VALUE => Err(Error::Invalid(format!(
                "the driver refuses to run `{name}` with {launch:?}"
            ))),
            code => Ok(code.result()?),
        }
    }

    /// The address and size of a variable.
    pub fn variable(&self, name: &str) -> Result<Option<(u64, usize)>> {
        self.stream.context().bind_to_thread()?;
        let (name, mut address, mut size) = (c_string(&symbol::of_static(name))?, 0, 0);
        // SAFETY: the module is loaded.
        match unsafe {
            sys::cuModuleGetGlobal_v2(&mut address, &mut size, self.handle, name.as_ptr())
        } {
            CUresult::CUDA_ERROR_NOT_FOUND => Ok(None),
            code => Ok(code.result().map(|()| Some((address, size)))?),
        }
    }

    /// # Safety
    ///
    /// The device has that many bytes at `address`.
    pub unsafe fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise, and `bytes` is borrowed until the copy has ended.
        unsafe { result::memcpy_htod_async(address, bytes, self.stream.cu_stream())? };
        Ok(synchronize(&self.stream)?)
    }

    /// # Safety
    ///
    /// As for [`Module::write`].
    pub unsafe fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as in `write`.
        unsafe { result::memcpy_dtoh_async(bytes, address, self.stream.cu_stream())? };
        Ok(synchronize(&self.stream)?)
    }
}

fn attributes(launch: Launch) -> Vec<sys::CUlaunchAttribute> {
    let attribute = |id| sys::CUlaunchAttribute {
        id,
        pad: [0; 4],
        // SAFETY: a union of plain C data.
        value: unsafe { mem::zeroed() },
    };
    let mut attributes = Vec::new();
    if let Some([x, y, z]) = launch.cluster {
        let mut cluster = attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
        let value = &mut cluster.value;
        (value.clusterDim.x, value.clusterDim.y, value.clusterDim.z) = (x, y, z);
        attributes.push(cluster);
    }
    if launch.cooperative {
        let mut cooperative = attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
        cooperative.value.cooperative = 1;
        attributes.push(cooperative);
    }
    if launch.early {
        let mut early = attribute(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
        early.value.programmaticStreamSerializationAllowed = 1;
        attributes.push(early);
    }
    attributes
}

impl Drop for Module {
    fn drop(&mut self) {
        // Its kernels may still be running.
        self.stream.context().record_err(synchronize(&self.stream));
        // SAFETY: nothing uses the handle after this.
        let _ = unsafe { result::module::unload(self.handle) };
    }
}
