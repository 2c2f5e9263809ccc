//! The GPU path, against a mock driver that reports unordered accesses and wrong contexts.
//!
//! Each test runs again in a process of its own, which finds the mock as its libcuda.
#![cfg(target_os = "linux")]

// Compiled here only to be linted and formatted.
#[cfg(clippy)]
mod mock;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, thread};

use ptx_host::cudarc::driver::{CudaContext, result};
use ptx_host::param::{Slice, SliceMut};
use ptx_host::{Argument, Buffer, Device, Error, Launch, Module, Result};

const PTX: &str = ".version 8.0 .target sm_75 .address_size 64
    .entry w(.param .u64 a, .param .u64 b) { ret; }
    .entry r(.param .u64 a, .param .u64 b) { ret; }";

static MOCK: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mock-driver");
    fs::create_dir_all(&folder).unwrap();
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]);
    rustc.arg(folder.join("libcuda.so"));
    rustc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/driver/mock.rs"));
    assert!(rustc.status().unwrap().success());
    folder
});

/// Runs the calling test again with these variables. There it runs `body`, and gives `None`. Here
/// it gives whether that passed, and what it said on standard error.
fn rerun(variables: &[(&str, &str)], body: fn() -> Result<()>) -> Option<(bool, String)> {
    if env::var_os("MOCK_CHILD").is_some() {
        body().unwrap();
        return None;
    }
    let mut test = Command::new(env::current_exe().unwrap());
    test.args(["--exact", thread::current().name().unwrap()]);
    test.env("MOCK_CHILD", "1").env("LD_LIBRARY_PATH", &*MOCK);
    test.env_remove("PTX_DEVICE")
        .envs(variables.iter().copied());
    let output = test.output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    println!("{out}{error}");
    Some((out.contains("1 passed"), error))
}

fn passes(variables: &[(&str, &str)], body: fn() -> Result<()>) {
    assert!(rerun(variables, body).is_none_or(|(passed, _)| passed));
}

fn mock<F: Copy>(name: &str) -> F {
    // SAFETY: the caller gives the function's type, and the library stays loaded.
    unsafe {
        *libloading::Library::new("libcuda.so")
            .unwrap()
            .get(name)
            .unwrap()
    }
}

fn live_allocations() -> i32 {
    mock::<extern "C" fn() -> i32>("mock_live_allocations")()
}

fn write(module: &Module, buffer: impl Argument<SliceMut<u32>>) -> Result<()> {
    // SAFETY: the mock's kernel writes one slice.
    unsafe { module.call("w").argument(buffer).launch(Launch::new(1, 1)) }
}

fn read(module: &Module, buffer: impl Argument<Slice<u32>>) -> Result<()> {
    // SAFETY: the mock's kernel reads one slice.
    unsafe { module.call("r").argument(buffer).launch(Launch::new(1, 1)) }
}

/// A stream of GPU 0 from a `CudaContext` object of its own.
fn foreign_stream() -> Result<Device> {
    Ok(Device::from_stream(CudaContext::new(0)?.new_stream()?))
}

#[test]
fn the_mock_notices_a_missing_event() {
    let outcome = rerun(&[], || {
        let (device, other) = (Device::gpu(0)?, foreign_stream()?);
        let buffer = device.zeros::<u32>(4)?;
        let arguments = [buffer.address(), 4].map(u64::to_le_bytes);
        // SAFETY: it is not, since nothing orders the launch after the zeros.
        unsafe {
            (other.load(PTX)?).launch("w", Launch::new(1, 1), &[&arguments[0], &arguments[1]])
        }
    });
    assert!(outcome.is_none_or(|(passed, said)| !passed && said.contains("unordered accesses")));
}

#[test]
fn a_driver_that_does_not_start_is_an_error() {
    let body = || {
        assert!(matches!(Device::new(), Err(Error::BrokenDriver(_))));
        Ok(())
    };
    // A mismatch with the kernel's module, the toolkit's stub, and an unknown failure.
    for code in ["803", "34", "999"] {
        passes(&[("MOCK_INIT", code)], body);
    }
    let damaged = Path::new(env!("CARGO_TARGET_TMPDIR")).join("damaged-driver");
    fs::create_dir_all(&damaged).unwrap();
    for name in ["libcuda.so", "libcuda.so.1"] {
        fs::write(damaged.join(name), [0; 4096]).unwrap();
    }
    passes(&[("LD_LIBRARY_PATH", damaged.to_str().unwrap())], body);
}

#[cfg(feature = "emulator")]
#[test]
fn with_no_gpu_the_emulator_runs_and_says_so_past_the_harness() {
    for variable in [("MOCK_INIT", "100"), ("MOCK_GPUS", "0")] {
        let outcome = rerun(&[variable], || {
            assert!(!Device::new()?.is_gpu() && Device::gpu_count()? == 0);
            Ok(())
        });
        assert!(outcome.is_none_or(|(passed, said)| passed && said.contains("on the emulator")));
    }
}

#[test]
fn two_context_objects_for_one_gpu_keep_their_order() {
    passes(&[], || {
        let (device, module) = (Device::gpu(0)?, foreign_stream()?.load(PTX)?);
        let (mut zeros, mut ones) = (device.zeros::<u32>(2)?, device.upload(&[1u32; 2])?);
        write(&module, &mut zeros)?;
        write(&module, &mut ones)?;
        assert_eq!([zeros.to_vec()?, ones.to_vec()?], [[1; 2], [2; 2]]);
        read(&module, &ones)?;
        drop((zeros, ones, module));
        assert_eq!(live_allocations(), 0);
        Ok(())
    });
}

#[test]
fn cudarcs_buffers_keep_their_order() {
    passes(&[], || {
        let modules = [foreign_stream()?.load(PTX)?, Device::gpu(0)?.load(PTX)?];
        // cudarc tracks events only for the second.
        for stream in [
            CudaContext::new(0)?.default_stream(),
            CudaContext::new(0)?.new_stream()?,
        ] {
            let mut theirs = stream.alloc_zeros::<u32>(2)?;
            modules
                .iter()
                .try_for_each(|module| write(module, &mut theirs))?;
            assert_eq!(stream.clone_dtoh(&theirs)?, [2; 2]);
            modules
                .iter()
                .try_for_each(|module| read(module, &theirs))?;
        }
        Ok(())
    });
}

#[test]
fn our_buffers_keep_their_order_in_cudarcs_hands() {
    passes(&[], || {
        let device = Device::gpu(0)?;
        let (side, library) = (device.new_stream()?, device.new_stream()?);
        let (module, library) = (side.load(PTX)?, library.stream().unwrap());
        let mut ours = device.zeros::<u32>(4)?;
        write(&module, &mut ours)?;
        library.memset_zeros(&mut ours.slice_mut(1..3).as_cuda_mut().unwrap())?;
        write(&module, &mut ours)?;
        assert_eq!(library.clone_dtoh(&ours.as_cuda().unwrap())?, [2, 1, 1, 2]);
        Ok(())
    });
}

#[test]
fn a_drop_frees_in_the_owners_context_and_leaves_the_current_one() {
    passes(&[], || {
        let [first, second] = Device::several(2)?.try_into().unwrap();
        let held = || {
            Ok::<_, Error>((
                first.zeros::<u32>(1)?,
                first.alloc_pinned::<u8>(1)?,
                first.load(PTX)?,
            ))
        };
        let (here, there) = (held()?, held()?);
        thread::spawn(|| drop(there)).join().unwrap();
        second.synchronize()?;
        let current = result::ctx::get_current()?;
        drop(here);
        assert_eq!(
            (result::ctx::get_current()?, live_allocations()),
            (current, 0)
        );
        Ok(())
    });
}

#[test]
fn another_gpus_memory_is_refused_but_for_a_copy() {
    passes(&[], || {
        let [first, second] = Device::several(2)?.try_into().unwrap();
        let (module, mut buffer) = (first.load(PTX)?, first.zeros::<u32>(2)?);
        write(&module.on(&first.new_stream()?), &mut buffer)?;
        let mut copy = second.new_stream()?.clone_dtod(&buffer)?;
        write(&module, &mut buffer)?;
        assert_eq!([buffer.to_vec()?, copy.to_vec()?], [[2; 2], [1; 2]]);
        for refused in [
            write(&module, &mut copy),
            write(&module.on(&second), &mut copy),
        ] {
            assert!(refused.unwrap_err().to_string().contains("another device"));
        }
        let (start, end) = (first.record_event()?, first.record_event()?);
        assert_eq!(start.elapsed(&end)?, Duration::from_millis(250));
        Ok(())
    });
}

#[test]
fn a_view_of_borrowed_memory_lasts_until_its_launch() {
    passes(&[], || {
        let stream = Device::gpu(0)?.new_stream()?;
        let (module, owner) = (stream.load(PTX)?, stream.zeros::<u32>(2)?);
        // SAFETY: the memory outlives the view's work, which is on its own stream.
        let view = || unsafe { stream.borrow_raw::<u32>(owner.address(), 2) };
        write(&module, view())?;
        stream.capture(|| write(&module, view()))?.launch()?;
        assert_eq!((owner.to_vec()?, live_allocations()), (vec![1; 2], 2));
        Ok(())
    });
}

#[test]
fn many_small_uses_do_not_pass_for_one_of_the_whole() {
    passes(&[], || {
        let device = Device::gpu(0)?;
        let (module, side) = (device.load(PTX)?, device.new_stream()?);
        // For one of these counts, the last write is the one at which the uses are merged.
        for count in 28..36 {
            let mut buffer = side.zeros::<u32>(2 * count - 1)?;
            write(&module, buffer.slice_mut(..1))?;
            write(&module.on(&side), buffer.slice_mut(1..2))?;
            (1..count).try_for_each(|i| write(&module, buffer.slice_mut(2 * i..=2 * i)))?;
            write(&module, &mut buffer)?;
        }
        Ok(())
    });
}

#[test]
fn a_new_stream_leaves_a_capture_alone() {
    passes(&[], || {
        let (stream, other) = (foreign_stream()?, Device::gpu(0)?);
        stream.capture(|| other.new_stream().map(drop)).map(drop)
    });
}

#[test]
fn a_fill_sets_any_element() {
    passes(&[], || {
        fn check<T: ptx_host::DeviceCopy + PartialEq + std::fmt::Debug>(value: T) -> Result<()> {
            let mut buffer = Device::gpu(0)?.zeros::<T>(13)?;
            buffer.slice_mut(1..12).fill(value)?;
            let expected = [&[T::zeroed()][..], &[value; 11], &[T::zeroed()]].concat();
            assert_eq!(buffer.to_vec()?, expected);
            Ok(())
        }
        check(7u8)
            .and(check(0x0102u16))
            .and(check(1.5f32))
            .and(check(-1i64))?;
        check([1u8, 2, 3])
            .and(check([1u8, 2]))
            .and(check([5u32; 3]))
            .and(check(0.1f64))
    });
}

/// No step asks for an event, so each order that the mock finds is one that the host added.
#[test]
fn no_safe_program_has_an_unordered_access() {
    passes(&[], || {
        let device = Device::gpu(0)?;
        let streams = [
            device.new_stream()?,
            foreign_stream()?,
            device.new_stream()?,
            device,
        ];
        let touch = mock::<extern "C" fn(*const u32, usize, bool)>("mock_host_access");
        let mut random = fastrand::Rng::with_seed(1);
        let module = streams[0].load(PTX)?;
        let mut pinned = streams[1].alloc_pinned::<u32>(4)?;
        let buffers = streams.iter().map(|stream| stream.zeros(96));
        let mut buffers = buffers.collect::<Result<Vec<Buffer<u32>>>>()?;
        let mut graphs = Vec::new();
        for _ in 0..1500 {
            let (stream, other) = (&streams[random.usize(..4)], &streams[random.usize(..4)]);
            let (on, start) = (module.on(stream), random.usize(..92));
            random.shuffle(&mut buffers);
            let [a, b, ..] = &mut buffers[..] else {
                unreachable!()
            };
            let part = start..start + 4;
            match random.u8(..32) {
                0..8 => write(&on, a.slice_mut(part))?,
                8..16 => read(&on, a.slice(part))?,
                16 | 17 => stream.memcpy_dtod(&a.slice(..4), b.slice_mut(part))?,
                18 => stream.fill(a, 1)?,
                19 => stream.memcpy_htod(&pinned, a.slice_mut(part))?,
                20 => stream.memcpy_dtoh(&a.slice(part), &mut pinned)?,
                21 => touch(pinned.as_slice()?.as_ptr(), 16, false),
                22 => touch(pinned.as_mut_slice()?.as_ptr(), 16, true),
                23 => drop(a.slice(part).to_vec()?),
                24 => *a = stream.zeros(96)?,
                25 | 26 => stream.join(other)?,
                27 => graphs.push(streams[0].capture(|| {
                    streams[2].join(&streams[0])?;
                    write(&module, a.slice_mut(part))?;
                    read(&module.on(&streams[2]), &*b)?;
                    *b = streams[3].zeros(96)?;
                    streams[0].join(&streams[2])
                })?),
                28 => drop(graphs.pop()),
                _ => graphs
                    .last()
                    .map_or(Ok(()), |graph| graph.launch_on(stream))?,
            }
        }
        drop((graphs, buffers, pinned, module));
        assert_eq!(live_allocations(), 0);
        Ok(())
    });
}

/// Loads a build whose PTX is too new for the mock, so that only its cubin can succeed.
fn load_new_ptx(target: &str, toolkit: u32, cubin: &[u8]) -> Result<()> {
    let ptx = PTX.replace("8.0", "9.0 // for `st.bulk` at lib.rs:7\n");
    let (builds, cubins) = ([(target, &*ptx)], [Some((toolkit, cubin))]);
    // SAFETY: nothing is launched.
    unsafe { ptx_host::__private::Loaded::<()>::new(&Device::gpu(0)?, &builds, &cubins, None, &[]) }
        .map(drop)
}

#[test]
fn a_cubin_is_taken_if_it_fits_and_an_old_driver_is_told_what_it_lacks() {
    passes(&[], || {
        load_new_ptx("sm_90a", 12, b"a cubin\0")?;
        for (target, toolkit, cubin) in [
            ("sm_80", 12, &b"a cubin\0"[..]),
            ("sm_90a", 13, b"a cubin\0"),
            ("sm_90a", 12, b"a damaged cubin\0"),
        ] {
            let error = load_new_ptx(target, toolkit, cubin)
                .unwrap_err()
                .to_string();
            assert!(
                error.contains("for `st.bulk` at lib.rs:7, which needs driver 580"),
                "{error}"
            );
        }
        Ok(())
    });
}

#[test]
fn nvidias_switch_passes_over_the_cubin() {
    passes(&[("CUDA_FORCE_PTX_JIT", "1")], || {
        assert!(load_new_ptx("sm_90a", 12, b"a cubin\0").is_err());
        Ok(())
    });
}
