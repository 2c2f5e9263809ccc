//! Compiles the kernels.

use ptx_build::{Build, ResourceCheck, Target};

fn main() -> ptx_build::Result<()> {
    Build::new("kernels")
        .target(Target::SM_80)
        .resource_check(ResourceCheck::Deny)
        .generate()
}
