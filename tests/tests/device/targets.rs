//! The layer on the oldest target.

use ptx_host::Launch;

use crate::{kernel_crate, launch, load_from, view};

#[test]
fn older_instructions_stand_in_for_newer_ones() {
    let source = "#![no_std]
        use ptx_device::atomic::{Atomics, Ordering};
        use ptx_device::warp;

        #[ptx_sys::kernel]
        pub fn lanes(out: Atomics<'_, u32>, brain: Atomics<'_, ptx_sys::Bf16>) {
            brain.at(0).fetch_add(ptx_sys::Bf16::from_f32(0.5), Ordering::Relaxed);
            let (sum, most) = (warp::sum(warp::lane()), warp::max(warp::lane() as f32) as u32);
            if warp::elect() {
                out.at(0).fetch_add(sum, Ordering::AcqRel);
                out.at(1).fetch_add(most, Ordering::Relaxed);
            }
        }";
    let built = kernel_crate(source).ptx(ptx_tests::target("sm_75"));
    let ptx = built.unwrap_or_else(|error| panic!("{error}"));
    ptx_tests::assemble(&ptx).unwrap();
    let (device, module) = load_from(&ptx);
    let out = device.zeros::<u32>(2).unwrap();
    let brain = device.zeros::<ptx_sys::Bf16>(1).unwrap();
    launch(
        &module,
        "lanes",
        Launch::new(1, 64),
        &[view(&out), view(&brain)].concat(),
    )
    .unwrap();
    assert_eq!(brain.to_vec().unwrap()[0].to_f32(), 32.0);
    assert_eq!(out.to_vec().unwrap(), [2 * 496, 2 * 31]);
}
