//! The one call of a build script.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use ptx_toolchain::{key, write_atomically};

use crate::build::Build;
use crate::error::{Error, Result};
use crate::launchers;
use crate::watch::watch;

impl Build {
    /// Compiles the crate for each target, writes its PTX and launchers to `OUT_DIR` for
    /// `ptx_host::include_kernels!`, and tells Cargo when to do so again.
    pub fn generate(mut self) -> Result<()> {
        let out = env::var_os("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::Invalid("`generate` is for build scripts; elsewhere, use `compile`".into())
        })?;
        self.target_dir.get_or_insert_with(|| target_dir(&out));
        let builds = self.compile_all()?;

        let cache = self.tools.cache_dir()?;
        let mut inputs = self.tools.consulted().clone();
        builds
            .iter()
            .for_each(|build| inputs.extend(build.inputs.clone()));
        // What this script has fetched or written would look new in the next build.
        inputs
            .files
            .retain(|file| !file.starts_with(&cache) && !file.starts_with(&out));
        // In a shared target folder, Cargo takes two projects of one name for the same.
        if !is_within_project(&out)? {
            inputs.variables.insert("PWD".into());
        }
        // A script may build one crate more than once.
        let name = key([format!("{:?}", (&self.path, &self.targets, &self.features))]);
        watch(&inputs, &out.join(format!("absent-{name}")))?;

        let mut shown = BTreeSet::new();
        for build in &builds {
            build.write(out.join(launchers::ptx_file(build)))?;
            if let Some(cubin) = build.cubin() {
                write_atomically(out.join(launchers::cubin_file(build)), cubin)?;
            }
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

/// Whether `out` lies in this package's folder, or in that of its workspace.
fn is_within_project(out: &Path) -> Result<bool> {
    let here = env::current_dir()?;
    let mut projects = here
        .ancestors()
        .filter(|folder| folder.join("Cargo.toml").exists());
    Ok(projects.any(|project| out.starts_with(project)))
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
