//! Kernels built with another toolkit or CCCL than the pinned one.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use ptx_build::tools::Tools;
use ptx_schema::Target;
use ptx_tests::{KernelCrate, tools};

use ptx_tests::emulate;

fn build(call: &str, variable: (&str, &Path), target: Target) -> Result<String, String> {
    let source = format!(
        "#![no_std] #[ptx_sys::kernel] pub unsafe fn k(out: *mut u32) {{ unsafe {{ *out = {call} }} }}"
    );
    let variables = env::vars_os().chain([(variable.0.into(), variable.1.into())]);
    let build = KernelCrate::new(&source)
        .build()
        .tools(Tools::from_variables(variables));
    let compiled = build
        .target(target)
        .compile()
        .map_err(|error| error.to_string())?;
    Ok(compiled.ptx().to_owned())
}

/// The CCCL of CUDA 12.6 stands for any that has only some of `cuda::ptx`.
#[test]
fn a_function_that_the_cccl_lacks_still_builds() {
    let old = tools().old_cub().unwrap();
    let call = "ptx_sys::cuda_ptx::bmsk_clamp(1, ptx_sys::cuda_ptx::get_sreg_ntid_x())";
    let ptx = build(call, ("PTX_CCCL_DIR", &old), Target::SM_90A).unwrap();
    assert_eq!(emulate::<u32>(&ptx, "k", 1, 1), [0b10]);
}

/// rustc's LLVM knows none of these.
#[test]
fn kernels_build_for_sm_107_and_use_its_instructions() {
    let source = "#![no_std] #[ptx_sys::kernel] pub unsafe fn k(out: *mut u32) { unsafe {
        *out = ptx_sys::E5M3::from_f32(*out as f32 + 1.125).to_bits().into() } }";
    for (target, is_native) in [
        (Target::SM_107, false),
        (Target::SM_107F, true),
        (Target::SM_107A, true),
    ] {
        let ptx = KernelCrate::new(source)
            .build()
            .target(target)
            .compile()
            .unwrap();
        let ptx = ptx.ptx();
        assert!(ptx.contains(".version 9.4") && ptx.contains(&format!(".target {target}\n")));
        assert_eq!(ptx.contains("cvt.rn.satfinite.ue5m3x2.f32"), is_native);
        assert_eq!(emulate::<u32>(ptx, "k", 1, 1), [15 << 3 | 1]);
    }
}

/// A script answers for nvcc, since a second toolkit would be 400 MB to fetch.
#[test]
fn cuda_12_9_names_the_release_for_a_target_or_function_that_it_lacks() {
    let (cuda, home) = (tools().cuda().unwrap(), tempfile::tempdir().unwrap());
    fs::create_dir(home.path().join("bin")).unwrap();
    symlink(cuda.include(), home.path().join("include")).unwrap();
    symlink(cuda.ptxas(), home.path().join("bin/ptxas")).unwrap();
    // A child writes it: a file that this process had open might be busy when it is run.
    let script = "#!/bin/sh\nprintf 'release 12.9, V12.9.86\\n'";
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"printf %s "$0" > "$1"; chmod +x "$1""#, script]);
    assert!(
        shell
            .arg(home.path().join("bin/nvcc"))
            .status()
            .unwrap()
            .success()
    );

    let call = "ptx_sys::intrinsics::sin2pif(*out as f32) as u32";
    let error = build(call, ("CUDA_HOME", home.path()), Target::SM_90A).unwrap_err();
    let expected = "`ptx_sys::intrinsics::sin2pif` is PTX 9.5, which needs CUDA 13.5, and this is CUDA 12.9.86";
    assert!(error.starts_with(expected), "{error}");

    let build = |target| build("7", ("CUDA_HOME", home.path()), target);
    assert!(build(Target::SM_90A).unwrap().contains(".version 8.2"));
    let error = build(Target::SM_110).unwrap_err();
    assert!(
        error.starts_with("sm_110 needs CUDA 13.0, and this is CUDA 12.9.86"),
        "{error}"
    );
}
