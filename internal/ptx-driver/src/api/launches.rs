//! Launches.

use std::ffi::c_void;

use cudarc::driver::sys::CUlaunchAttributeID::*;
use cudarc::runtime::sys::dim3;

use super::{Parts, list};
use crate::context::current_gpu;
use crate::device::Device;
use crate::error::{Code, Result, unsupported};
use crate::handle::Handle;
use crate::kernel::{Arguments, Shape};
use crate::work::Work;

pub(super) type Pointers = *const *const c_void;

/// `CUlaunchConfig` and `cudaLaunchConfig_t`, which differ only in the width of `shared_bytes`.
#[repr(C)]
pub struct Configuration {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attributes: *const Attribute,
    attribute_count: u32,
}

/// With a plain number for its kind, which may be one that this release does not know.
#[repr(C, align(8))]
struct Attribute {
    kind: u32,
    padding: u32,
    value: [u32; 16],
}

pub(super) fn shape(grid: dim3, block: dim3, shared_bytes: usize) -> Shape {
    Shape {
        grid: [grid.x, grid.y, grid.z],
        block: [block.x, block.y, block.z],
        shared_bytes: shared_bytes.try_into().unwrap_or(u32::MAX),
        ..Shape::default()
    }
}

/// # Safety
///
/// `extra` is null, or pairs of a key and a value that end with a null key.
pub(super) unsafe fn arguments(each: Pointers, mut extra: Pointers) -> Arguments {
    const BUFFER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    if extra.is_null() {
        return Arguments::Each(each);
    }
    let (mut buffer, mut bytes) = (std::ptr::null(), 0);
    // SAFETY: the contract.
    unsafe {
        while !(*extra).is_null() {
            match *extra as usize {
                BUFFER => buffer = (*extra.add(1)).cast(),
                BUFFER_SIZE => bytes = *(*extra.add(1)).cast(),
                _ => {}
            }
            extra = extra.add(2);
        }
    }
    Arguments::Packed(buffer, bytes)
}

impl Device {
    /// # Safety
    ///
    /// The arguments are the kernel's.
    pub(super) unsafe fn prepare(
        &mut self,
        kernel: Handle,
        shape: Shape,
        arguments: Arguments,
    ) -> Result<Work> {
        let Parts {
            mut emulator,
            programs,
            ..
        } = self.parts()?;
        // SAFETY: the contract.
        let prepared =
            unsafe { programs.prepare(&mut emulator, current_gpu(), kernel, shape, arguments)? };
        Ok(Work::Launch(Box::new(prepared)))
    }

    /// # Safety
    ///
    /// The arguments are the kernel's.
    unsafe fn launch(
        &mut self,
        kernel: Handle,
        shape: Shape,
        arguments: Arguments,
        stream: Handle,
    ) -> Result {
        // SAFETY: the contract.
        let work = unsafe { self.prepare(kernel, shape, arguments)? };
        self.queue(stream, work)
    }

    /// # Safety
    ///
    /// The arguments are the kernel's, and the configuration has as many attributes as it says.
    unsafe fn launch_with(
        &mut self,
        configuration: Option<&Configuration>,
        kernel: Handle,
        arguments: Arguments,
    ) -> Result {
        let &Configuration {
            grid,
            block,
            shared_bytes,
            stream,
            attributes,
            attribute_count,
        } = configuration.ok_or(Code::InvalidValue)?;
        let mut shape = Shape {
            grid,
            block,
            shared_bytes,
            ..Shape::default()
        };
        // SAFETY: the contract.
        for Attribute { kind, value, .. } in unsafe { list(attributes, attribute_count as usize) } {
            let is = |known| *kind == known as u32;
            if is(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
                shape.cluster = Some([value[0], value[1], value[2]]);
            } else if is(CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
                shape.cooperative = value[0] != 0;
            } else if is(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
                || is(CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            {
                return Err(unsupported("an event as an attribute of a launch"));
            }
            // The others only allow or suggest another schedule.
        }
        // SAFETY: the contract.
        unsafe { self.launch(kernel, shape, arguments, stream) }
    }
}

// SAFETY, for each block: CUDA's contract for that function.
api! { d;
    fn cudaLaunchKernel | __cudaLaunchKernel (kernel: Handle, grid: dim3, block: dim3, each: Pointers, shared: usize, stream: Handle) {
        unsafe { d.launch(kernel, shape(grid, block, shared), Arguments::Each(each), stream) }
    }
    fn cudaLaunchCooperativeKernel (kernel: Handle, grid: dim3, block: dim3, each: Pointers, shared: usize, stream: Handle) {
        let shape = Shape { cooperative: true, ..shape(grid, block, shared) };
        unsafe { d.launch(kernel, shape, Arguments::Each(each), stream) }
    }
    fn cuLaunchKernel (kernel: Handle, x: u32, y: u32, z: u32, i: u32, j: u32, k: u32, shared_bytes: u32, stream: Handle, each: Pointers, extra: Pointers) {
        let shape = Shape { grid: [x, y, z], block: [i, j, k], shared_bytes, ..Shape::default() };
        unsafe { d.launch(kernel, shape, arguments(each, extra), stream) }
    }
    fn cuLaunchCooperativeKernel (kernel: Handle, x: u32, y: u32, z: u32, i: u32, j: u32, k: u32, shared_bytes: u32, stream: Handle, each: Pointers) {
        let shape = Shape { grid: [x, y, z], block: [i, j, k], shared_bytes, cluster: None, cooperative: true };
        unsafe { d.launch(kernel, shape, Arguments::Each(each), stream) }
    }
    fn cuLaunchKernelEx (configuration: Option<&Configuration>, kernel: Handle, each: Pointers, extra: Pointers) {
        unsafe { d.launch_with(configuration, kernel, arguments(each, extra)) }
    }
    fn cudaLaunchKernelExC (configuration: Option<&Configuration>, kernel: Handle, each: Pointers) {
        unsafe { d.launch_with(configuration, kernel, Arguments::Each(each)) }
    }
}
