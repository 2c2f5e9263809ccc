//! Compiles the kernels, and their twins in C++.

use std::error::Error;
use std::path::PathBuf;

use ptx_build::{Build, ResourceCheck, Target};
use ptx_toolchain::{Nvcc, Tools, write_atomically};

fn main() -> Result<(), Box<dyn Error>> {
    // XORWOW's state is in local memory in C++ too.
    let kernels = Build::new("kernels").resource_check(ResourceCheck::Off);
    kernels.target(Target::SM_90).generate()?;

    let tools = Tools::new();
    let twins = Nvcc::new(&tools, &tools.cuda()?, Target::SM_90)?.ptx(include_str!("twins.cu"))?;
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(write_atomically(out.join("twins.ptx"), &twins)?)
}
