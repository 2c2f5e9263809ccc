//! The one call of a build script.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use ptx_toolchain::write_atomically;

use crate::error::{Error, Result};
use crate::{Build, launchers};

impl Build {
    /// Compiles the crate for each target, writes its PTX and launchers to `OUT_DIR` for
    /// `ptx_host::include_kernels!`, and tells Cargo when to do so again.
    pub fn generate(mut self) -> Result<()> {
        let out = env::var_os("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::Invalid("`generate` is for build scripts; elsewhere, use `compile`".into())
        })?;
        self.target_dir.get_or_insert_with(|| target_dir(&out));
        let builds = self.compile_all()?;

        let inputs: BTreeSet<_> = builds.iter().flat_map(|build| build.inputs()).collect();
        for input in inputs {
            println!("cargo::rerun-if-changed={}", input.display());
        }
        for variable in ["CUDA_HOME", "CUDA_PATH", "PTX_CCCL_DIR"] {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        let mut shown = BTreeSet::new();
        for build in &builds {
            build.write(out.join(launchers::ptx_file(build)))?;
            if shown.insert(build.warnings()) {
                build
                    .warnings()
                    .lines()
                    .for_each(|line| println!("cargo::warning={line}"));
            }
            for resources in build.resources().iter().filter(|_| self.report_resources) {
                println!("cargo::warning={} {resources}", build.target());
            }
        }
        let file = out.join(format!("{}.rs", builds[0].crate_name));
        Ok(write_atomically(file, launchers::source(&builds)?)?)
    }
}

/// `ptx` in the outer build's target folder, so that every profile shares one device build.
fn target_dir(out: &Path) -> PathBuf {
    let is_root = |folder: &&Path| {
        ["CACHEDIR.TAG", ".rustc_info.json"]
            .iter()
            .any(|f| folder.join(f).exists())
    };
    // `OUT_DIR` is `<target>/[<triple>/]<profile>/build/<package>/out`.
    out.ancestors()
        .take(7)
        .find(is_root)
        .unwrap_or(out)
        .join("ptx")
}
