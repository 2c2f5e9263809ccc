//! The host API and the types that cross to a kernel, each as a running test in `tests/`.
//!
//! It is one package: Cargo.toml lists the modules that are also compiled for the GPU.

pub mod types;

/// Kernels for the tests of streams and graphs.
pub mod basic {
    use ptx_device::Output;
    use ptx_sys::{DeviceCopy, TensorMap, constant, kernel, shared};

    /// What [`scale`] multiplies by.
    #[constant]
    pub static FACTOR: f32 = 1.0;

    /// `y = a * x + y`.
    #[kernel]
    pub fn saxpy(a: f32, x: &[f32], y: Output<'_, f32>) {
        for (i, y) in y {
            *y += a * x[i];
        }
    }

    /// Multiplies by [`FACTOR`].
    #[kernel]
    pub fn scale(y: Output<'_, f32>) {
        y.into_iter().for_each(|(_, y)| *y *= *FACTOR);
    }

    /// Sets every `STEP`th element.
    #[kernel(instances(<f32, 1>, <f32, 2>, <half::f16, 1>))]
    pub fn fill<T: DeviceCopy, const STEP: usize>(out: Output<'_, T>, value: T) {
        for (_, out) in out.into_iter().filter(|(i, _)| i % STEP == 0) {
            *out = value;
        }
    }

    /// Writes through an address that is not lent to it.
    ///
    /// # Safety
    ///
    /// Nothing else touches the `f32` there.
    #[kernel]
    pub unsafe fn poke(address: u64) {
        unsafe { *(address as *mut f32) = 1.0 };
    }

    /// Takes a tensor map, and does nothing with it.
    #[kernel]
    pub fn take_map(#[grid_constant] _map: &TensorMap) {}

    /// Takes maps within other types.
    #[kernel]
    pub fn take_maps(_maps: [Described; 2]) {}

    /// A map, and more.
    #[derive(Clone, Copy, ptx_sys::KernelArg)]
    #[repr(C)]
    pub struct Described(pub u32, pub TensorMap);

    /// Has 40 KiB of static shared memory, which limits its occupancy.
    ///
    /// # Safety
    ///
    /// One thread runs it.
    #[kernel]
    pub unsafe fn hungry(out: *mut u32, index: usize) {
        let memory = shared!([u32; 10240]);
        unsafe {
            memory.element(index).write(1);
            *out = memory.element(0).read();
        }
    }

    /// Two modules may each have a kernel of one name.
    pub mod attention {
        use super::{Output, kernel};

        /// Writes ones.
        #[kernel]
        pub fn forward(out: Output<'_, u32>) {
            out.into_iter().for_each(|(_, out)| *out = 1);
        }
    }

    /// See [`attention`].
    pub mod mlp {
        use super::{Output, kernel};

        /// Writes `value`.
        #[kernel]
        pub fn forward(value: f32, out: Output<'_, f32>) {
            out.into_iter().for_each(|(_, out)| *out = value);
        }
    }
}

ptx_host::include_kernels!();

/// A device, with the kernels loaded on it.
pub fn start() -> ptx_host::Result<(ptx_host::Device, Kernels)> {
    let device = ptx_host::Device::new()?;
    let kernels = Kernels::new(&device)?;
    Ok((device, kernels))
}
