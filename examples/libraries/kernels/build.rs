//! Binds NVIDIA's headers. The manual has the same recipes for `cargo ptx bind`.

use ptx_generator::Builder;

fn bind(name: &str, builder: Builder, instances: &[&str]) -> ptx_generator::Result<()> {
    let builder = instances.iter().copied().fold(builder, Builder::instantiate);
    builder.generate()?.write_for_build_script(name)
}

fn main() -> ptx_generator::Result<()> {
    Ok(())
}
