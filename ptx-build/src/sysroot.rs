//! A private sysroot with `core` for the GPU, built once for each compiler.

use fs_err as fs;
use std::path::{Path, PathBuf};

use ptx_toolchain::process::{progress, run_with_progress};
use ptx_toolchain::{Rustc, Tools, key, write_atomically};

use crate::error::Result;

pub(crate) const TRIPLE: &str = "nvptx64-nvidia-cuda";

/// Where line directives say that `core`'s source lies.
pub(crate) const SOURCE_PREFIX: &str = "/rust/library";

/// rustc wants the crate, but LLVM's NVPTX backend never calls a builtin.
const COMPILER_BUILTINS: &str =
    "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]\n";

/// Flags that `core` and every other device crate must agree on. No `target-cpu` is among them:
/// only code generation needs one, so a single `core` serves every target.
pub(crate) const COMMON_FLAGS: [&str; 5] = [
    "-Copt-level=3",
    "-Cpanic=abort",
    "-Ccodegen-units=1",
    // LLVM must not touch the code before it knows which calls are convergent.
    "-Cno-prepopulate-passes",
    "-Zmir-enable-passes=-JumpThreading",
];

pub(crate) struct Sysroot {
    pub root: PathBuf,
}

impl Sysroot {
    pub fn get(tools: &Tools, rustc: &Rustc) -> Result<Self> {
        let recipe = [rustc.identity(), COMPILER_BUILTINS, SOURCE_PREFIX];
        let name = format!("sysroot-{}", key(recipe.into_iter().chain(COMMON_FLAGS)));
        let root = tools.cache()?.folder_or_fill(&name, |root| {
            let library = tools.rust_src(rustc)?;
            progress("building `core` for the GPU, once for this compiler");
            let out = libraries(root);
            fs::create_dir_all(&out)?;
            let builtins = root.join("compiler_builtins.rs");
            write_atomically(&builtins, COMPILER_BUILTINS)?;
            let core = library.join("core/src/lib.rs");
            for (name, source) in [("core", core), ("compiler_builtins", builtins)] {
                let mut command = tools.command(rustc.program());
                command.env("RUSTC_BOOTSTRAP", "1").arg(source);
                command.args(["--crate-name", name, "--crate-type=rlib", "--edition=2024"]);
                command.args(["--target", TRIPLE, "--cap-lints=allow"]);
                command
                    .args(COMMON_FLAGS)
                    .arg("-Zforce-unstable-if-unmarked");
                command.arg(format!(
                    "--remap-path-prefix={}={SOURCE_PREFIX}",
                    library.display()
                ));
                command
                    .arg("--sysroot")
                    .arg(root)
                    .arg("--out-dir")
                    .arg(&out);
                run_with_progress(&mut command)?;
            }
            Ok(())
        })?;
        // Crates that were built on one `core` do not load with another. Each filling of the cache has
        // its own real path, and with that among its flags, Cargo builds them again.
        let root = fs::canonicalize(root)?;
        Ok(Sysroot { root })
    }

    pub fn core(&self) -> PathBuf {
        libraries(&self.root).join("libcore.rlib")
    }
}

fn libraries(root: &Path) -> PathBuf {
    root.join("lib/rustlib").join(TRIPLE).join("lib")
}
