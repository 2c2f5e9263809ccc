//! The products on the emulator, which looks for races and uninitialised memory meanwhile.

use anyhow::Result;
use gemm::{BF16, FP8, Format, Kernels, Product, Size, blackwell};
use ptx_device::tile::Element;
use ptx_host::Device;

fn check<T: Element + Into<f64>, const K: usize>(format: Format<T, K>, size: Size) -> Result<()> {
    let kernels = Kernels::new(&Device::emulator())?;
    let product = Product::new(&kernels, format, size)?;
    product.launch()?;
    product.check().map(drop)
}

#[test]
fn a_cluster_takes_several_ragged_tiles() -> Result<()> {
    check(BF16, Size::new(137, 779, 70))
}

/// Each block takes three tiles, so both halves of tensor memory and the ring are used again.
#[test]
fn blackwell_blocks_take_several_ragged_tiles() -> Result<()> {
    blackwell::check(&Device::emulator(), Size::new(137, 523, 150), 2)?;
    blackwell::check(&Device::emulator(), Size::new(1, 1, 1), 1).map(drop)
}

#[test]
fn one_element() -> Result<()> {
    check(BF16, Size::new(1, 1, 1))?;
    check(FP8, Size::new(1, 1, 1))
}

#[test]
fn fp8_goes_round_the_ring() -> Result<()> {
    check(FP8, Size::new(260, 9, 700))
}

/// Of the three clusters, the second hands a part of one tile on, and finishes the other. For so few, B is
/// long enough to be streamed.
#[test]
fn two_tiles_are_shared_by_three_clusters() -> Result<()> {
    check(BF16, Size::new(129, 260, 50 * 64))
}

#[test]
fn a_product_that_has_not_run_fails_both_checks() -> Result<()> {
    let kernels = Kernels::new(&Device::emulator())?;
    let product = Product::new(&kernels, FP8, Size::new(2, 2, 8))?;
    let error = product.check().unwrap_err();
    assert!(error.to_string().contains("C[0][0]"), "{error}");

    let untouched = product.spare_output()?;
    product.check_against(&untouched)?;
    product.launch()?;
    assert!(product.check_against(&untouched).is_err());
    Ok(())
}

/// Each goes round its ring, and one block's last step is beyond K. The last block of the second writes nothing.
#[test]
fn thin_products_with_ragged_edges() -> Result<()> {
    check(BF16, Size::new(13, 70, 1600))?;
    check(BF16, Size::new(100, 131, 950))
}
