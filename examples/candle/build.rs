//! Compiles this package's device modules.

fn main() -> ptx_build::Result<()> {
    ptx_build::Build::new(".").generate()
}
