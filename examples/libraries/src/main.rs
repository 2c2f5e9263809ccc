//! Sorts and sums with CUB's `BlockRadixSort` and `WarpReduce` from a Rust kernel, and compares
//! the results with the CPU's.

use collectives_kernels::Keys;
use collectives_kernels::cub::THREADS;
use ptx_host::{Device, Launch, Result};

ptx_host::include_kernels!(collectives_kernels);

fn main() -> Result<()> {
    let device = Device::new()?;
    let blocks = if device.is_gpu() { 1000 } else { 3 };
    let mut random = fastrand::Rng::with_seed(1);
    let mut expected: Vec<Keys> = (0..blocks * THREADS)
        .map(|_| std::array::from_fn(|_| random.u32(..)))
        .collect();

    let (mut keys, mut sums) = (
        device.upload(&expected)?,
        device.zeros(expected.len() / 32)?,
    );
    let launch = Launch::new(blocks, THREADS);
    // SAFETY: there is an element of `keys` for each thread, and one of `sums` for each warp.
    unsafe { Kernels::new(&device)?.sort_and_sum(launch, &mut keys, &mut sums)? };

    for block in expected.chunks_mut(THREADS as usize) {
        block.as_flattened_mut().sort();
    }
    assert_eq!(keys.to_vec()?, expected);
    let sum = |warp: &[Keys]| warp.as_flattened().iter().copied().map(u64::from).sum();
    let expected_sums: Vec<u64> = expected.chunks(32).map(sum).collect();
    assert_eq!(sums.to_vec()?, expected_sums);
    println!(
        "{blocks} sorted blocks and {} warps' sums match the CPU",
        expected_sums.len()
    );
    Ok(())
}

#[test]
fn matches_the_cpu() -> Result<()> {
    main()
}

#[test]
fn leaves_no_call() {
    assert!(
        Kernels::PTX
            .iter()
            .all(|(_, ptx)| !ptx.contains("call.uni"))
    );
}
