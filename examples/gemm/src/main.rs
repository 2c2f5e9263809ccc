//! Checks the bf16 and the fp8 matrix product against the CPU.
//!
//! Its arguments are sizes, such as `4096x4096x4096`. With `--blackwell` it checks the `sm_100a`
//! kernel instead.

use anyhow::Result;
use gemm::{BF16, FP8, Format, Kernels, Product, Size, blackwell};
use ptx_device::tile::Element;
use ptx_host::Device;

/// No side is a multiple of its tile. On the emulator, a cluster takes more than one tile.
const SMALL: Size = Size::new(137, 779, 70);
/// On a Hopper GPU, whole tiles of the first are followed by shared ones. The second streams its B, and the others have a thin A.
const LARGE: [Size; 4] = [
    Size::new(2300, 2100, 5000),
    Size::new(300, 9001, 8001),
    Size::new(13, 20_001, 1100),
    Size::new(100, 20_001, 1100),
];

fn main() -> Result<()> {
    let (flags, sizes): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|it| it == "--blackwell");
    let sizes = sizes.iter().map(|size| size.parse());
    let mut sizes: Vec<Size> = sizes.collect::<Result<_>>()?;
    let device = Device::new()?;
    if sizes.is_empty() {
        sizes.push(SMALL);
        sizes.extend(LARGE.into_iter().filter(|_| device.is_gpu()));
    }
    if !flags.is_empty() {
        for size in sizes {
            let count = blackwell::check(&device, size, device.properties()?.multiprocessors)?;
            println!("sm_100a bf16 {size}: {count} elements match the CPU");
        }
        return Ok(());
    }
    let kernels = Kernels::new(&device)?;
    for size in sizes {
        check(&kernels, BF16, size)?;
        check(&kernels, FP8, size)?;
    }
    Ok(())
}

fn check<T: Element + Into<f64>, const K: usize>(
    kernels: &Kernels,
    format: Format<T, K>,
    size: Size,
) -> Result<()> {
    let product = Product::new(kernels, format, size)?;
    product.launch()?;
    println!("{product}: {} elements match the CPU", product.check()?);
    Ok(())
}
