//! Checks each kernel at small sizes, on a GPU or else on the emulator.
#![forbid(unsafe_code)]

use anyhow::{Context, Result};
use ptx_host::Device;
use safe::{Kernels, small_problems};

fn main() -> Result<()> {
    let device = Device::new()?;
    let kernels = Kernels::new(&device)?;
    for (name, mut problem) in small_problems(&device)? {
        problem.launch(&kernels).context(name)?;
        problem.check().context(name)?;
        println!("{name} matches the CPU");
    }
    Ok(())
}

/// The emulator looks for races and uninitialised memory unless it is told not to.
#[test]
fn each_check_fails_before_its_launch_and_passes_after() -> Result<()> {
    let device = Device::emulator();
    let kernels = Kernels::new(&device)?;
    for (name, mut problem) in small_problems(&device)? {
        assert!(problem.check().is_err(), "{name}");
        problem.launch(&kernels).context(name)?;
        problem.check().context(name)?;
    }
    Ok(())
}

/// In lines, and in characters other than white space, from the kernel's first line on. Comments
/// do not count, nor do the twins' helpers.
#[test]
fn no_kernel_is_longer_than_its_twin() {
    fn length(source: &str, start: &str) -> [usize; 2] {
        let lines = source[source.find(start).unwrap()..].lines().map(str::trim);
        let code = lines.filter(|line| !line.starts_with("//"));
        [
            code.clone().count(),
            code.flat_map(str::split_whitespace).map(str::len).sum(),
        ]
    }
    macro_rules! compare {
        ($($name:literal)*) => {$(
            let rust = length(include_str!(concat!("../kernels/src/", $name, ".rs")), "#[kernel");
            let cpp = length(include_str!(concat!("../twins/", $name, ".cuh")), "KERNEL");
            assert!(rust[0] <= cpp[0] && rust[1] <= cpp[1], "{}: {rust:?}, and its twin {cpp:?}", $name);
        )*};
    }
    compare!("gemm" "gemv" "histogram" "layer_norm" "scan" "softmax" "spmv" "stencil" "top_k" "transpose");
}
