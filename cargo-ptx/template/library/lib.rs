//! GPU kernels. Launch the finished ones through [`Kernels`], or call the generic ones of
//! [`kernels`] from kernels of your own.
#![no_std]

/// The device side.
pub mod kernels {
    use ptx_device::Output;
    use ptx_sys::{DeviceCopy, kernel};

    /// `y = a * x + y`.
    #[kernel]
    pub fn saxpy(a: f32, x: &[f32], y: Output<'_, f32>) {
        zip(x, y, |x, y| a * x + y);
    }

    /// Sets each element of `y` to `f` of that of `x` and itself.
    #[kernel]
    pub fn zip<T: DeviceCopy, F: Fn(T, T) -> T>(x: &[T], y: Output<'_, T>, f: F) {
        for (i, y) in y {
            *y = f(x[i], *y);
        }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
ptx_host::include_kernels!();
