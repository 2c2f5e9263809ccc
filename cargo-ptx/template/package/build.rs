fn main() -> ptx_build::Result<()> {
    // For sm_75 and every later GPU. Add `.target(ptx_build::Target::SM_90A)` for Hopper's own
    // instructions.
    ptx_build::Build::new(".").generate()
}
