fn main() -> ptx_build::Result<()> {
    // `PTX_PREBUILD=1 cargo check` fills `prebuilt`. The published package then compiles nothing.
    ptx_build::Build::new(".").prebuilt("prebuilt").generate()
}
