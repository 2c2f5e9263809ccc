//! The host's time for a typed launch, against a bare `cuLaunchKernel` of the same kernel.
//!
//! It needs a GPU: `cargo bench -p host-api`.

use std::ffi::{CString, c_void};
use std::ptr;
use std::time::Instant;

use host_api::Kernels;
use ptx_host::cudarc::driver::{result, sys};
use ptx_host::{Device, Launch, Result};

/// Fewer than the driver's queue holds, so that no launch waits for the GPU.
const LAUNCHES: u32 = 200;
const ROUNDS: usize = 1001;

/// The nanoseconds that one launch takes to queue.
fn time(stream: &Device, mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    stream.synchronize()?;
    let start = Instant::now();
    (0..LAUNCHES).try_for_each(|_| launch())?;
    Ok(start.elapsed().as_secs_f64() * 1e9 / f64::from(LAUNCHES))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, on machines with no GPU.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let device = Device::gpu(0)?;
    let (x, mut y) = (device.zeros::<f32>(32)?, device.zeros::<f32>(32)?);
    let kernels = Kernels::new(&device)?;
    let ptx = CString::new(Kernels::PTX[0].1).expect("PTX has no NUL");
    // SAFETY: the text is PTX, and has that kernel.
    let function = unsafe {
        let module = result::module::load_data(ptx.as_ptr().cast())?;
        result::module::get_function(module, c"saxpy".into())?
    };
    let (a, words) = (2.0f32, [x.address(), 32, y.address(), 32]);
    let [b, c, d, e] = words
        .each_ref()
        .map(|word| ptr::from_ref(word).cast::<c_void>());
    let mut parameters = [ptr::from_ref(&a).cast(), b, c, d, e].map(<*const c_void>::cast_mut);

    println!("{device}");
    for (name, stream) in [
        ("the default stream", device.clone()),
        ("another stream", device.fork()?),
    ] {
        let (kernels, raw) = (
            kernels.on(&stream),
            stream.stream().expect("it is a GPU").cu_stream(),
        );
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let typed = time(&stream, || kernels.saxpy(Launch::new(1, 32), a, &x, &mut y))?;
            let bare = time(&stream, || {
                let (parameters, extra) = (parameters.as_mut_ptr(), ptr::null_mut());
                // SAFETY: these are the kernel's parameters.
                let code = unsafe {
                    sys::cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, raw, parameters, extra)
                };
                Ok(code.result()?)
            })?;
            rounds.push([typed, bare, typed / bare]);
        }
        stream.synchronize()?;
        let [typed, bare, ratio] = [0, 1, 2].map(|i| median(rounds.iter().map(|r| r[i]).collect()));
        println!("{name}: typed {typed:.0} ns, bare {bare:.0} ns, ratio {ratio:.3}");
    }
    Ok(())
}
