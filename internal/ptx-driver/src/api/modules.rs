//! Modules, and what a program can ask of a kernel.

use std::ffi::c_char;

use cudarc::driver::sys::CUfunction_attribute::{self, *};
use cudarc::runtime::sys::cudaFuncAttributes;

use super::linking::clear_logs;
use super::{Out, Parts, give, string};
use crate::device::Device;
use crate::error::{Code, Result};
use crate::handle::Handle;

/// Only ptxas knows how many registers a kernel takes. So many never limit its occupancy.
const REGISTERS: u32 = 32;

impl Device {
    /// # Safety
    ///
    /// `image` is PTX, a cubin or a fat binary.
    unsafe fn load(&mut self, out: Out<Handle>, image: *const u8) -> Result {
        let Parts {
            mut emulator,
            programs,
            ..
        } = self.parts()?;
        // SAFETY: the contract, and the image is forgotten before the call returns.
        let module = unsafe { programs.add_module(image) };
        let loaded = programs.load(&mut emulator, module);
        programs.forget_image(module);
        loaded.and_then(|_| give(out, module))
    }

    fn attribute(&mut self, kernel: Handle, attribute: u32) -> Result<u32> {
        let Parts {
            mut emulator,
            programs,
            ..
        } = self.parts()?;
        let (module, kernel) = programs.kernel(&mut emulator, kernel)?;
        let facts = module.kernel(&kernel.name)?;
        let [x, y, z] = facts.cluster.unwrap_or_default();
        let known = [
            (CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, facts.most_threads),
            (CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, facts.shared_bytes),
            (CU_FUNC_ATTRIBUTE_NUM_REGS, REGISTERS),
            (CU_FUNC_ATTRIBUTE_PTX_VERSION, module.architecture()),
            (CU_FUNC_ATTRIBUTE_BINARY_VERSION, 90),
            (
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                kernel.most_dynamic_shared(facts.shared_bytes),
            ),
            (CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, x),
            (CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, y),
            (CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, z),
            (
                CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                kernel.large_clusters.into(),
            ),
        ];
        Code::InvalidValue.unless(attribute < CU_FUNC_ATTRIBUTE_MAX as u32)?;
        let found = known.iter().find(|(known, _)| *known as u32 == attribute);
        Ok(found.map_or(0, |&(_, value)| value))
    }
}

api! { d;
    fn cuModuleLoadDataEx (out: Out<Handle>, image: *const u8, count: u32, options: *const u32, values: *mut usize) {
        // SAFETY: CUDA's contract.
        unsafe {
            clear_logs(count, options, values);
            d.load(out, image)
        }
    }
    fn cuModuleLoadData | cuModuleLoadFatBinary (out: Out<Handle>, image: *const u8) {
        // SAFETY: CUDA's contract.
        unsafe { d.load(out, image) }
    }
    fn cuModuleLoad (out: Out<Handle>, path: *const c_char) {
        // SAFETY: CUDA's contract, and the image ends in a zero byte.
        unsafe {
            let image = std::fs::read(string(path)?).map_err(|_| Code::FileNotFound)?;
            d.load(out, [&image[..], &[0]].concat().as_ptr())
        }
    }
    fn cuModuleUnload (module: Handle) { d.programs.modules.remove(module).map(drop) }
    fn cuModuleGetFunction (out: Out<Handle>, module: Handle, name: *const c_char) {
        let Parts { mut emulator, programs, .. } = d.parts()?;
        // SAFETY: CUDA's contract.
        give(out, programs.find_kernel(&mut emulator, module, &unsafe { string(name)? })?)
    }
    fn cuModuleGetGlobal_v2 (address: Out<u64>, bytes: Out<usize>, module: Handle, name: *const c_char) {
        let Parts { mut emulator, programs, .. } = d.parts()?;
        // SAFETY: CUDA's contract.
        let found = programs.load(&mut emulator, module)?.global(&unsafe { string(name)? });
        let found = found.ok_or(Code::NotFound)?;
        let _either_may_be_null = (give(address, found.0), give(bytes, found.1));
        Ok(())
    }

    fn cuFuncGetAttribute (out: Out<u32>, attribute: u32, kernel: Handle) { give(out, d.attribute(kernel, attribute)?) }
    fn cudaFuncGetAttributes (out: Out<cudaFuncAttributes>, kernel: Handle) {
        let mut get = |attribute: CUfunction_attribute| d.attribute(kernel, attribute as u32).map(|value| value as i32);
        give(out, cudaFuncAttributes {
            sharedSizeBytes: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize,
            maxThreadsPerBlock: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            numRegs: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            ptxVersion: get(CU_FUNC_ATTRIBUTE_PTX_VERSION)?,
            binaryVersion: get(CU_FUNC_ATTRIBUTE_BINARY_VERSION)?,
            maxDynamicSharedSizeBytes: get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?,
            requiredClusterWidth: get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)?,
            requiredClusterHeight: get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT)?,
            requiredClusterDepth: get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)?,
            nonPortableClusterSizeAllowed: get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)?,
            // SAFETY: it is all numbers.
            ..unsafe { std::mem::zeroed() }
        })
    }
    fn cuFuncSetAttribute | cudaFuncSetAttribute (kernel: Handle, attribute: u32, value: i32) {
        let declared = d.attribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as u32)?;
        let kernel = d.programs.kernels.get_mut(kernel)?;
        let is = |known| attribute == known as u32;
        if is(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
            kernel.set_dynamic_shared(declared, value)
        } else if is(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
            Ok(kernel.large_clusters = value != 0)
        } else if is(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) || is(CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE) {
            Ok(())
        } else {
            Err(crate::error::unsupported(&format!("setting a kernel's attribute {attribute}")))
        }
    }
    fn cuFuncSetCacheConfig | cudaFuncSetCacheConfig | cudaFuncSetSharedMemConfig (kernel: Handle) { d.programs.kernels.get(kernel).map(drop) }
    fn cuFuncGetParamInfo | cudaFuncGetParamInfo (kernel: Handle, index: usize, offset: Out<usize>, bytes: Out<usize>) {
        let Parts { mut emulator, programs, .. } = d.parts()?;
        let (module, kernel) = programs.kernel(&mut emulator, kernel)?;
        let place = module.kernel(&kernel.name)?.parameters.get(index).cloned().ok_or(Code::InvalidValue)?;
        let _may_be_null = give(bytes, place.len());
        give(offset, place.start)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor | cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    | cudaOccupancyMaxActiveBlocksPerMultiprocessor | cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    (out: Out<u32>, kernel: Handle, threads: u32, shared: usize) {
        let Parts { mut emulator, programs, .. } = d.parts()?;
        give(out, programs.occupancy(&mut emulator, kernel, threads, shared)?)
    }
    fn cuOccupancyMaxPotentialBlockSize | cuOccupancyMaxPotentialBlockSizeWithFlags
    (grid: Out<u32>, block: Out<u32>, kernel: Handle, shared_of: Option<extern "C" fn(u32) -> usize>, shared: usize, most: u32) {
        let Parts { mut emulator, programs, .. } = d.parts()?;
        let shared = |threads| shared_of.map_or(shared, |of| of(threads));
        let most = if most == 0 { u32::MAX } else { most };
        let (threads, blocks) = programs.best_block(&mut emulator, kernel, most, shared)?;
        give(grid, blocks).and(give(block, threads))
    }
}
