//! The kernels in `docs/guide/device-layer.md` and `safe-kernels.md` do what those say.

use ptx_device::view::{Matrix, PerBlock, Rows, Tiles};
use ptx_device::{Tile, TileMap};
use ptx_host::Launch;
use ptx_host::param::Value;
use ptx_schema::Target;
use ptx_sys::Bf16;

use crate::{call, kernel_crate, launch, load_from, view};

#[test]
fn its_kernels_run() {
    let pages = [
        include_str!("../../../docs/guide/device-layer.md"),
        include_str!("../../../docs/guide/safe-kernels.md"),
    ];
    let blocks = pages.iter().flat_map(|page| page.split("```rust").skip(1));
    let modules = blocks.enumerate().map(|(index, rest)| {
        format!(
            "pub mod block_{index} {{ {} }}\n",
            rest.split_once("```").unwrap().0
        )
    });
    let built =
        kernel_crate(&format!("#![no_std]\n{}", modules.collect::<String>())).ptx(Target::SM_90A);
    let (device, module) = load_from(&built.unwrap_or_else(|error| panic!("{error}")));

    let (x, y) = (
        device.upload(&[0f32, 40.0, 2.0]).unwrap(),
        device.zeros::<f32>(2).unwrap(),
    );
    launch(
        &module,
        "silu",
        Launch::new(1, 32),
        &[view(&x), view(&y)].concat(),
    )
    .unwrap();
    assert_eq!(y.to_vec().unwrap(), [0.0, 40.0]);
    launch(
        &module,
        "sum",
        Launch::new(2, 256),
        &[x.address(), 3, y.address()],
    )
    .unwrap();
    assert_eq!(y.to_vec().unwrap()[0], 42.0);

    let x = device.upload(&[0f32, 0.0, 1.0, 1.0, 5.0, -200.0]).unwrap();
    let mut y = device.zeros::<f32>(6).unwrap();
    let (shape, auto) = ([3, 2], Launch::auto());
    call!(module, "softmax", auto, Matrix<f32> = (&x, shape), Rows<f32, PerBlock> = (&mut y, shape)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [0.5, 0.5, 0.5, 0.5, 1.0, 0.0]);
    call!(module, "transpose", auto, Matrix<f32> = (&x, shape), Tiles<f32, 32, 32> = (&mut y, [2, 3])).unwrap();
    assert_eq!(y.to_vec().unwrap(), [0.0, 1.0, 5.0, 0.0, 1.0, -200.0]);

    // Row `i` has `i + 1` ones, so two rows have as many in common as the shorter has.
    let matrix = |element: fn(usize, usize) -> usize| -> Vec<_> {
        (0..64 * 64)
            .map(|index| Bf16::from_f32(element(index / 64, index % 64) as f32))
            .collect()
    };
    let buffer = device
        .upload(&matrix(|row, column| (column <= row).into()))
        .unwrap();
    let map = TileMap::<Tile<Bf16, 64, 64>>::new(&device, &buffer, [64, 64]).unwrap();
    // SAFETY: the kernel takes a map of this tile.
    unsafe {
        module
            .call("gram")
            .argument::<Value<_>>(map)
            .launch(Launch::new(1, 128))
    }
    .unwrap();
    assert!(buffer.to_vec().unwrap() == matrix(|row, column| row.min(column) + 1));
}
