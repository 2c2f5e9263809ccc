//! `ptx_device::tcgen05` with each type and each way that a tile can lie. The GEMM example has bf16.

use ptx_host::{Device, Launch};
use ptx_schema::Target;
use ptx_tests::KernelCrate;

#[test]
fn typed_products_add_up() {
    let folder = ptx_tests::repository().join("ptx-device");
    let source = KernelCrate::new(include_str!("../kernels/tcgen05.rs"));
    let ptx = source
        .manifest(&format!("ptx-device = {{ path = {folder:?} }}"))
        .ptx(Target::SM_100A);
    let device = Device::emulator();
    let module = device
        .load(&ptx.unwrap_or_else(|error| panic!("{error}")))
        .unwrap();
    let out = device.zeros::<f32>(128 * 32).unwrap();
    // SAFETY: it runs on the emulator.
    unsafe {
        module.launch(
            "products",
            Launch::new(1, 128),
            &[&out.address().to_le_bytes()],
        )
    }
    .unwrap();

    let tile = |seed: i32, row: i32, column: i32| (row * seed + column * column) % 7 - 3;
    let sum = |at: i32| {
        let (m, n) = (at / 32, at % 32);
        let along = |a, b, terms| {
            (0..terms)
                .map(|k| tile(a, m, k) * tile(b, n, k))
                .sum::<i32>()
        };
        let down: i32 = (0..32).map(|k| tile(1, k, m) * tile(2, k, n)).sum();
        let negated: i32 = (0..16).map(|k| tile(11, m, k) * tile(2, k, n)).sum();
        (m + down + along(3, 4, 16) + along(5, 6, 32) + along(8, 10, 32) - negated) as f32
    };
    assert_eq!(
        out.to_vec().unwrap(),
        Vec::from_iter((0..128 * 32).map(sum))
    );
}
