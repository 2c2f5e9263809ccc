//! Compiles the kernels.

use ptx_build::{Build, ResourceCheck, Target};

fn main() -> ptx_build::Result<()> {
    let build = |path, target| {
        Build::new(path)
            .target(target)
            .resource_check(ResourceCheck::Deny)
            .generate()
    };
    build("kernels", Target::SM_90A)?;
    build("blackwell", Target::SM_100A)
}
