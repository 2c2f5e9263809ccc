//! A kernel crate whose build script runs once, for the host and the device.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use ptx_build::{Build, Target};
use ptx_tests::emulate;
use ptx_toolchain::{SharedScript, process, write_atomically};

const NAME: &str = "shared_script::the_hosts_run_of_a_script_serves_the_device";

/// Both scripts have this test's own program do the work, which has the libraries compiled already.
fn script() -> String {
    let program = env::current_exe().unwrap();
    format!(
        "fn main() {{ let mut test = std::process::Command::new({program:?});
         assert!(test.args([{NAME:?}, \"--nocapture\"]).status().unwrap().success()); }}"
    )
}

const KERNEL: &str = r#"
    #![no_std]
    #[cfg(target_arch = "nvptx64")]
    #[unsafe(no_mangle)] pub extern "ptx-kernel" fn k(out: &mut [u32; 4]) {
        unsafe extern "C" { safe fn from_cpp() -> u32; }
        let data = include!(concat!(env!("OUT_DIR"), "/data"));
        *out = [data, env!("QUOTED").len() as u32, cfg!(from_script) as u32, from_cpp()];
    }"#;

const SHIM: &str = r#"
    #ifdef SHIM_from_cpp
    extern "C" __device__ unsigned from_cpp() { return FLAG; }
    #endif // SHIM_from_cpp"#;

fn kernels_script(out: &Path) {
    let runs = fs::read_to_string("../runs").unwrap_or_default();
    fs::write("../runs", runs + "x").unwrap();
    fs::copy("data", out.join("data")).unwrap();
    write_atomically(out.join("shims/a.cu"), SHIM).unwrap();
    println!("\ncargo::rerun-if-changed=data\ncargo::rustc-env=QUOTED=\"a\\='");
    println!("cargo::rustc-cfg=from_script\ncargo::rustc-check-cfg=cfg(from_script)");
    println!("cargo::rustc-env=PTX_SHIMS={}/shims", out.display());
    println!("cargo::rustc-env=PTX_NVCC_FLAGS=-DOTHER\x1f-DFLAG=9");
    SharedScript::announce();
}

fn hosts_script(out: &Path) {
    println!();
    let build = Build::new("kernels").target(Target::SM_90A);
    build.generate().unwrap();
    fs::copy(out.join("kernels.sm_90a.ptx"), "result").unwrap();
}

#[test]
fn the_hosts_run_of_a_script_serves_the_device() {
    if let (Ok(package), Ok(out)) = (env::var("CARGO_PKG_NAME"), env::var("OUT_DIR")) {
        match &*package {
            "kernels" => return kernels_script(out.as_ref()),
            "host" => return hosts_script(out.as_ref()),
            _ => {}
        }
    }
    for (links, runs) in [("ptx-bindings-a", 1), ("another", 2)] {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().join(name);
        let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n");
        let host = package("host") + "[workspace]\n[dependencies]\nkernels.path = 'kernels'";
        for (name, text) in [
            ("Cargo.toml", host),
            ("build.rs", script()),
            ("src/lib.rs", String::new()),
            (
                "kernels/Cargo.toml",
                format!("{}links = '{links}'", package("kernels")),
            ),
            ("kernels/build.rs", script()),
            ("kernels/src/lib.rs", KERNEL.into()),
        ] {
            write_atomically(at(name), text).unwrap();
        }
        for edit in 1..3 {
            write_atomically(at("kernels/data"), edit.to_string()).unwrap();
            let mut cargo = Command::new(env!("CARGO"));
            cargo.args(["check", "--target-dir=target"]);
            process::stdout(cargo.current_dir(root.path())).unwrap();
            let ptx = fs::read_to_string(at("result")).unwrap();
            assert_eq!(emulate::<u32>(&ptx, "k", 1, 4), [edit, 5, 1, 9], "{links}");
            assert_eq!(fs::read(at("runs")).unwrap().len() as u32, edit * runs);
        }
    }
}
