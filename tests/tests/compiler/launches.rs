//! A kernel gives the same results, or the same panic, whichever of its two copies a launch takes.
//!
//! A panic would end a GPU's context, so this runs on the emulator alone.

use std::panic::catch_unwind;

use ptx_build::Target;
use ptx_host::{Device, Launch};
use ptx_tests::KernelCrate;

use crate::usual::ELEMENTS;

const SOURCE: &str = "#![no_std]
#![allow(dead_code)]
mod usual;

#[derive(ptx_sys::KernelParam)]
pub struct Both<'a> { pub x: &'a [f32], pub y: ptx_device::Output<'a, f32> }

#[ptx_sys::kernel]
pub fn in_a_struct(both: Both<'_>) {
    for (i, y) in both.y { *y = both.x[i] }
}";

/// The text of one kernel.
fn entry<'a>(ptx: &'a str, name: &str) -> &'a str {
    let mut entries = ptx.split(".entry ");
    entries
        .find(|text| text.starts_with(&format!("{name}(")))
        .unwrap()
}

#[test]
fn every_launch_gives_what_the_host_does() {
    const NUMBERS: [usize; 10] = [
        0,
        1,
        9,
        25,
        40,
        47,
        (1 << 31) - 1,
        1 << 31,
        1 << 32,
        usize::MAX,
    ];
    const COUNT: usize = 3;
    let source = KernelCrate::new(SOURCE).file("src/usual.rs", include_str!("kernels/usual.rs"));
    let source = source.manifest(&format!(
        "ptx-device.path = {:?}",
        ptx_tests::repository().join("ptx-device")
    ));
    let ptx = source.ptx(Target::SM_75).unwrap();
    // The rewrites have all happened.
    // Accesses are not yet widened in what Rust 1.96 emits.
    let widens = ptx_tests::tools()
        .rustc()
        .unwrap()
        .release()
        .starts_with("1.95");
    assert!(!widens || entry(&ptx, "vectors").contains("ld.global.nc.v4"));
    assert!(entry(&ptx, "quotients").contains("div.u32"));
    assert!(
        ["gather", "gather_from_parts"]
            .iter()
            .all(|name| entry(&ptx, name).contains("max.u32"))
    );
    assert!(!entry(&ptx, "array").contains(".local"));
    assert!(
        ["ld.global.nc", "st.global"]
            .iter()
            .all(|it| entry(&ptx, "in_a_struct").contains(it))
    );

    let device = Device::emulator();
    let module = device.load(&ptx).unwrap();
    let data: Vec<u32> = (0..200).map(|i| i * i + 1).collect();
    // The last of these are out of bounds for a part of the data, and then for all of it.
    let indices: Vec<u32> = (0..48)
        .map(|i| if i < 44 { i * i / 10 } else { 155 + i })
        .collect();
    let (on_device, indices_on_device) = (
        device.upload(&data).unwrap(),
        device.upload(&indices).unwrap(),
    );
    let launches = [
        (Launch::new(1, 4), 0),
        (Launch::new(1, 2), 0),
        (Launch::new([1, 2], 2), 0),
        (Launch::new(2, 2), 1),
    ];
    let pairs = NUMBERS.into_iter().flat_map(|a| NUMBERS.map(|b| (a, b)));
    for (turn, (a, b)) in pairs.enumerate() {
        for (launch, skipped) in [launches[0], launches[1 + turn % 3]] {
            let (data, view) = (&data[skipped..], on_device.slice(skipped..));
            for &(name, on_host) in ELEMENTS {
                let out = device.zeros::<u32>(COUNT).unwrap();
                let [data_at, indices_at, out_at] =
                    [&*view, &indices_on_device, &out].map(|it| it.address() as usize);
                let words = [
                    data_at,
                    data.len(),
                    indices_at,
                    indices.len(),
                    a,
                    b,
                    out_at,
                    COUNT,
                ];
                let words = words.map(usize::to_le_bytes);
                // SAFETY: these are the kernel's parameters.
                let launched =
                    unsafe { module.launch(name, launch, &words.each_ref().map(|it| &it[..])) };
                let got = launched.and_then(|()| out.to_vec());
                let right = (0..COUNT).map(|i| catch_unwind(|| on_host(data, &indices, a, b, i)));
                let right = Vec::from_iter(
                    right.map(|it| it.map_err(|it| *it.downcast::<String>().unwrap())),
                );
                let agree = match &got {
                    Ok(got) => got.iter().map(|&word| Ok(word)).eq(right.iter().cloned()),
                    Err(error) => right
                        .iter()
                        .any(|it| it.as_ref().is_err_and(|it| error.to_string().contains(it))),
                };
                assert!(
                    agree,
                    "{name}({a}, {b}) with {launch:?}: {got:?}, not {right:?}"
                );
            }
        }
    }
}
