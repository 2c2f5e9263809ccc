//! Runs a Rust kernel for each of NVIDIA's device libraries, and compares its bytes with those of the
//! same kernel in C++.

use libraries_kernels::{BLOCKS, THREADS, WORDS};
use ptx_host::{Device, Launch, Module, Result};

ptx_host::include_kernels!(libraries_kernels);

const TWINS: &str = include_str!(concat!(env!("OUT_DIR"), "/twins.ptx"));

const KERNELS: [&str; 10] = [
    "groups", "gemm", "barrier", "pipeline", "scan", "reduce", "sort", "philox", "xorwow",
    "complex",
];

/// Words that are also finite numbers, whether read as an `f32` or as two `F16`s.
fn input() -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    Vec::from_iter((0..WORDS).map(|_| random.u32(..) & 0x87FF_87FF | 0x3800_3800))
}

fn run(module: &Module, kernel: &str) -> Result<Vec<u32>> {
    let device = module.device();
    let (input, output) = (device.upload(&input())?, device.zeros::<u32>(WORDS)?);
    let [from, to] = [&input, &output].map(|buffer| buffer.address().to_le_bytes());
    // The grid of `groups` meets, for which all its blocks must run at once.
    let launch = Launch::new(BLOCKS, THREADS).cooperative();
    // SAFETY: this is the launch that each kernel asks for.
    unsafe { module.launch(kernel, launch, &[&from, &to])? };
    output.to_vec()
}

fn main() -> Result<()> {
    let device = Device::new()?;
    let (rust, cpp) = (device.load(Kernels::PTX[0].1)?, device.load(TWINS)?);
    for kernel in KERNELS {
        let words = run(&rust, kernel)?;
        assert_eq!(words, run(&cpp, kernel)?, "{kernel}");
        let written = words.iter().filter(|word| **word != 0).count();
        assert_ne!(written, 0, "{kernel}");
        println!("{kernel}: {written} words are those of C++");
    }
    Ok(())
}

#[test]
fn each_kernel_gives_its_twins_bytes() -> Result<()> {
    main()
}

#[test]
fn the_collectives_and_the_copies_match_the_cpu() -> Result<()> {
    let (rust, input) = (Device::new()?.load(Kernels::PTX[0].1)?, input());
    let threads = THREADS as usize;
    let (mut sorted, mut reversed) = (input.clone(), input[..2 * threads].to_vec());
    sorted.chunks_mut(4 * threads).for_each(<[u32]>::sort);
    reversed.chunks_mut(threads).for_each(<[u32]>::reverse);
    assert_eq!(run(&rust, "sort")?, sorted);
    assert_eq!(run(&rust, "barrier")?[..2 * threads], reversed);
    assert_eq!(run(&rust, "pipeline")?[..2 * threads], reversed);
    let nearest = input[1..=threads]
        .iter()
        .min_by_key(|word| **word ^ input[0]);
    assert_eq!(run(&rust, "reduce")?.first(), nearest);
    Ok(())
}
