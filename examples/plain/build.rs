//! Compiles the kernels.

use ptx_build::{Build, Target};

fn main() -> ptx_build::Result<()> {
    Build::new("kernels").target(Target::SM_90A).generate()
}
