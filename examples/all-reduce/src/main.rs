//! Sums a buffer over four emulated GPUs. Each reduces a quarter of it, and sends that to all.

use ptx_host::{Device, Launch, Multicast, Result};
use ptx_sys::Global;

ptx_host::include_kernels!(all_reduce_kernels);

const GPUS: usize = 4;
/// The groups of four numbers that each GPU reduces.
const SHARE: usize = 1000;

fn groups(value: impl Fn(usize) -> usize) -> Vec<[f32; 4]> {
    let group = |at: usize| [0, 1, 2, 3].map(|part| value(4 * at + part) as f32);
    (0..GPUS * SHARE).map(group).collect()
}

fn main() -> Result<()> {
    let devices = [(); GPUS].map(|()| Device::emulator());
    let upload = |(gpu, device): (usize, &Device)| device.upload(&groups(|at| at << gpu));
    let buffers = devices.iter().enumerate().map(upload);
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    let object = Multicast::new(&buffers)?;

    for (gpu, device) in devices.iter().enumerate() {
        let share = Global::<[f32; 4]>::from_addr(object.address(gpu)).add(gpu * SHARE);
        // SAFETY: the uploads have finished, the shares do not overlap, and all are waited for.
        unsafe { Kernels::new(device)?.all_reduce(Launch::for_elements(SHARE), share, SHARE)? };
    }
    devices.iter().try_for_each(Device::synchronize)?;

    let sums = groups(|at| at * ((1 << GPUS) - 1));
    for buffer in &buffers {
        assert_eq!(buffer.to_vec()?, sums);
    }
    println!(
        "each of {GPUS} emulated GPUs has all {} sums",
        4 * sums.len()
    );
    Ok(())
}

#[test]
fn every_gpu_gets_every_sum() -> Result<()> {
    main()
}
