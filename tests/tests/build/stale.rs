//! A build is never stale. Seeded edits of every kind of input are built with `cargo build`, and each
//! result is compared with a clean build's and with the values that the inputs call for.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use ptx_build::{Build, Target};
use ptx_tests::{emulate, tools};
use ptx_toolchain::{link, write_atomically};

use crate::write_program;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Input {
    Source,
    /// This one and the next two get an old time, as from `cp -p`.
    Dependency,
    ScriptData,
    OldHeader,
    Variable,
    ScriptVariable,
    Feature,
    OverflowChecks,
    TargetFlags,
    Header,
    /// One that appears earlier on the include path, and goes again.
    NearerHeader,
    NvccFlags,
    Toolkit,
    /// Which of two projects with one target folder is built.
    Project,
}
use Input::*;

const INPUTS: [Input; 14] = [
    Source,
    Dependency,
    ScriptData,
    OldHeader,
    Variable,
    ScriptVariable,
    Feature,
    OverflowChecks,
    TargetFlags,
    Header,
    NearerHeader,
    NvccFlags,
    Toolkit,
    Project,
];

/// It stores the value of each of [`INPUTS`]. Without `ptx-sys`, a clean build is quick.
const KERNEL: &str = r#"
    #![no_std] #![feature(cfg_overflow_checks)] #![allow(unexpected_cfgs)]
    unsafe extern "C" { safe fn from_cpp(which: u32) -> u32; }
    #[unsafe(no_mangle)] pub extern "ptx-kernel" fn k(out: &mut [u32; 14]) {
        *out = [
            SOURCE, common::VALUE, include!(concat!(env!("OUT_DIR"), "/data")), from_cpp(0),
            const { option_env!("EDITED").is_some() } as u32, cfg!(from_script) as u32,
            cfg!(feature = "on") as u32, cfg!(overflow_checks) as u32, cfg!(from_flags) as u32,
            from_cpp(1), from_cpp(2), from_cpp(3), from_cpp(4), common::PROJECT,
        ];
    }"#;

const KERNEL_SCRIPT: &str = r#"fn main() {
    println!("cargo::rerun-if-changed=data\ncargo::rerun-if-env-changed=FOR_SCRIPT");
    std::fs::copy("data", std::env::var("OUT_DIR").unwrap() + "/data").unwrap();
    if std::env::var("FOR_SCRIPT").is_ok() { println!("cargo::rustc-cfg=from_script") }
}"#;

const SHIM: &str = r#"
    #include "old.h"
    #include <new.h>
    #include <lib/near.h>
    #ifndef FLAG
    #define FLAG 0
    #endif
    #ifndef TOOLKIT
    #define TOOLKIT 0
    #endif
    namespace { __device__ unsigned values[] = {OLD, NEW, NEAR, FLAG, TOOLKIT}; }
    #ifdef SHIM_from_cpp
    extern "C" __device__ unsigned from_cpp(unsigned i) { return ((volatile unsigned *)values)[i]; }
    #endif // SHIM_from_cpp"#;

/// It has this test's own program do the work, which has `ptx-build` compiled already.
const HOST_SCRIPT: &str = r#"fn main() {
    let mut test = std::process::Command::new(std::env::var("TEST_PROGRAM").unwrap());
    assert!(test.args(["stale::seeded", "--nocapture"]).status().unwrap().success());
}"#;

struct Machine {
    root: PathBuf,
    values: [u32; INPUTS.len()],
}

impl Machine {
    fn is_on(&self, input: Input) -> bool {
        self.values[input as usize] == 1
    }

    fn project(&self, number: u32) -> PathBuf {
        self.root.join(format!("folder {number}/project"))
    }

    /// Writes only what differs.
    fn write(&self, number: u32) {
        let value = |input: Input| self.values[input as usize];
        let when = |input, text| if self.is_on(input) { text } else { "" };
        let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n");
        let kernels = format!(
            "{}[dependencies]\ncommon.path = '../common'\n[features]\non = []\ndefault = [{}]\n\
             [package.metadata.ptx]\nshims = 'shims'\nnvcc-flags = ['-I../near', '-I../far']",
            package("kernels"),
            when(Feature, "'on'")
        );
        let common = format!(
            "#![no_std] pub const VALUE: u32 = {}; pub const PROJECT: u32 = {number};",
            value(Dependency)
        );
        let new = [
            (
                "Cargo.toml",
                package("host") + "[workspace]\nmembers = ['kernels']",
            ),
            ("build.rs", HOST_SCRIPT.into()),
            ("src/lib.rs", String::new()),
            ("common/Cargo.toml", package("common")),
            ("kernels/Cargo.toml", kernels),
            ("kernels/build.rs", KERNEL_SCRIPT.into()),
            (
                "kernels/src/lib.rs",
                format!("{KERNEL} const SOURCE: u32 = {};", value(Source)),
            ),
            ("kernels/shims/a.cu", SHIM.into()),
            (
                "kernels/far/new.h",
                format!("#define NEW {}", value(Header)),
            ),
            ("kernels/far/lib/near.h", "#define NEAR 0".into()),
        ];
        let old = [
            ("common/src/lib.rs", common),
            ("kernels/data", value(ScriptData).to_string()),
            (
                "kernels/shims/old.h",
                format!("#define OLD {}", value(OldHeader)),
            ),
        ];
        let configuration = when(OverflowChecks, "profile.release.overflow-checks = true\n")
            .to_owned()
            + when(
                TargetFlags,
                "target.nvptx64-nvidia-cuda.rustflags = '--cfg=from_flags'",
            );
        let optional = [
            (".cargo/config.toml", configuration),
            (
                "kernels/near/lib/near.h",
                when(NearerHeader, "#define NEAR 1").into(),
            ),
        ];
        let at = |name| self.project(number).join(name);
        for (name, text) in new {
            write_atomically(at(name), text).unwrap();
        }
        for (name, text) in old {
            if fs::read_to_string(at(name)).ok().as_ref() != Some(&text) {
                write_atomically(at(name), text).unwrap();
                fs::File::open(at(name))
                    .unwrap()
                    .set_modified(UNIX_EPOCH)
                    .unwrap();
                // Only a new time makes the host's Cargo run a build script at all.
                fs::write(at("trigger"), "now").unwrap();
            }
        }
        for (name, text) in optional {
            match text.is_empty() {
                true => drop(fs::remove_file(at(name))),
                false => write_atomically(at(name), text).unwrap(),
            }
        }
    }

    /// The PTX if the build script ran. `name` picks the target folder and the cache of shims.
    fn build(&self, name: &str) -> Option<String> {
        let [result, cache] = ["result", "cache"].map(|what| self.root.join(name).join(what));
        fs::create_dir_all(cache.join("v1")).unwrap();
        for entry in fs::read_dir(tools().cache().unwrap().path(""))
            .unwrap()
            .flatten()
        {
            let own = cache.join("v1").join(entry.file_name());
            if entry.path().is_symlink() && !own.is_symlink() {
                link(&entry.path(), &own).unwrap();
            }
        }
        let project = self.project(self.values[Project as usize]);
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["check", "--quiet"]).current_dir(&project);
        cargo
            .env("PWD", project)
            .env("RESULT", &result)
            .env("PTX_CACHE_DIR", cache);
        cargo.env("CARGO_TARGET_DIR", self.root.join(name).join("target"));
        cargo.env("TEST_PROGRAM", env::current_exe().unwrap());
        let toolkit = if self.is_on(Toolkit) {
            self.root.join("toolkit/bin/nvcc")
        } else {
            tools().cuda().unwrap().nvcc()
        };
        let path = env::var_os("PATH").unwrap();
        let path = toolkit
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(env::split_paths(&path));
        cargo
            .env("PATH", env::join_paths(path).unwrap())
            .env_remove("CUDA_HOME")
            .env_remove("CUDA_PATH");
        for (input, variable, value) in [
            (Variable, "EDITED", "1"),
            (ScriptVariable, "FOR_SCRIPT", "1"),
            (NvccFlags, "NVCC_APPEND_FLAGS", "-DFLAG=1"),
        ] {
            cargo.envs(self.is_on(input).then_some((variable, value)));
        }
        let _ = fs::remove_file(&result);
        let output = cargo.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        fs::read_to_string(result).ok()
    }
}

/// Makes a toolkit in `folder` whose nvcc runs `script`, in which `$nvcc` is the real one.
pub fn wrap_toolkit(folder: &Path, script: &str) {
    let cuda = tools().cuda().unwrap();
    write_program(
        &folder.join("bin/nvcc"),
        &format!("nvcc='{}'\n{script}", cuda.nvcc().display()),
    );
    link(&cuda.ptxas(), &folder.join("bin/ptxas")).unwrap();
    link(cuda.include(), &folder.join("include")).unwrap();
}

#[test]
fn seeded_edits_give_what_a_clean_build_gives() {
    if let (Some(result), Some(out)) = (env::var_os("RESULT"), env::var_os("OUT_DIR")) {
        println!("\ncargo::rerun-if-changed=trigger");
        Build::new("kernels")
            .target(Target::SM_90A)
            .generate()
            .unwrap();
        fs::copy(Path::new(&out).join("kernels.sm_90a.ptx"), result).unwrap();
        return;
    }
    // Fills the cache with the tools.
    crate::ptx("#[kernel] pub fn k() {}");
    let root = tempfile::tempdir().unwrap();
    wrap_toolkit(
        &root.path().join("toolkit"),
        r#"exec "$nvcc" -DTOOLKIT=1 "$@""#,
    );
    let mut machine = Machine {
        root: root.path().into(),
        values: [0; INPUTS.len()],
    };
    let mut random = fastrand::Rng::with_seed(13);
    let mut edits = INPUTS.to_vec();
    random.shuffle(&mut edits);
    edits.extend([Project, NvccFlags, NearerHeader, Variable]);
    for project in 0..2 {
        machine.write(project);
    }
    machine.build("kept").unwrap();
    for (step, edit) in edits.into_iter().enumerate() {
        machine.values[edit as usize] ^= 1;
        for project in 0..2 {
            machine.write(project);
        }
        let ptx = machine
            .build("kept")
            .unwrap_or_else(|| panic!("{edit:?} is not noticed"));
        assert_eq!(
            emulate::<u32>(&ptx, "k", 1, INPUTS.len()),
            machine.values,
            "{edit:?}"
        );
        assert_eq!(
            machine.build("kept"),
            None,
            "after {edit:?}, a build with no edit runs again"
        );
        assert_eq!(
            machine.build(&format!("clean {step}")),
            Some(ptx),
            "{edit:?}"
        );
    }
}
