//! A loop whose bounds checks were taken out gives the same sum, or the same panic.
//!
//! A panic would end a GPU's context, so this runs on the emulator alone.

use std::panic::catch_unwind;

use ptx_build::Target;
use ptx_host::{Device, Launch};

use crate::counted_loops::LOOPS;
use crate::load;

#[test]
fn a_counted_loop_panics_exactly_where_the_host_does() {
    // Some of these wrap around to an index in bounds, in the last iteration only.
    const FIRSTS: [usize; 6] = [0, 1, 150, 199, 1 << 32, usize::MAX];
    const STEPS: [usize; 9] = [0, 1, 25, 128, 1 << 31, 1 << 32, 1 << 63, !24, usize::MAX];
    const COUNTS: [usize; 5] = [0, 1, 3, 9, 51];
    let device = Device::emulator();
    let module = load(&device, Target::SM_75);
    let data: Vec<u32> = (0..200).map(|i| i * i + 1).collect();
    let (on_device, out) = (
        device.upload(&data).unwrap(),
        device.zeros::<u32>(1).unwrap(),
    );
    let pairs = FIRSTS
        .into_iter()
        .flat_map(|first| STEPS.map(|step| (first, step)));
    for (first, step, count) in pairs.flat_map(|(f, s)| COUNTS.map(|count| (f, s, count))) {
        let numbers = [first, step, count, data.len()].map(|number| number as u64);
        let numbers = device.upload(&numbers).unwrap();
        let addresses =
            [on_device.address(), numbers.address(), out.address()].map(u64::to_le_bytes);
        for &(name, on_host) in LOOPS {
            let arguments = addresses.each_ref().map(|bytes| &bytes[..]);
            // SAFETY: the kernel takes these three pointers.
            let launched = unsafe { module.launch(name, Launch::new(1, 1), &arguments) };
            let got = launched.and_then(|()| out.to_vec());
            let right = catch_unwind(|| on_host(&data, first, step, count));
            let right = right.map_err(|message| *message.downcast::<String>().unwrap());
            let agree = match (&got, &right) {
                (Ok(got), Ok(right)) => got[0] == *right,
                (Err(error), Err(message)) => error.to_string().contains(message),
                _ => false,
            };
            assert!(
                agree,
                "{name}({first}, {step}, {count}): {got:?}, not {right:?}"
            );
        }
    }
}
