//! `cargo ptx doctor`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ptx_build::tools::Tools;
use ptx_host::Device;

#[derive(clap::Args)]
pub struct Arguments {
    /// Download what is missing
    #[arg(long)]
    install: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let tools = match self.install {
            true => Tools::new(),
            false => Tools::new().downloads(false),
        };
        let at = |version: &dyn std::fmt::Display, path: &Path| {
            format!("{version} at {}", path.display())
        };
        let path = |path: PathBuf| path.display().to_string();

        let rustc = tools.rustc()?;
        println!("rustc: {}", at(&rustc.release(), rustc.program()));
        let llvm = show(
            "LLVM",
            "every build",
            ptx_build::llvm_library(&rustc).map(path),
        );
        let host_compiler = ["c++", "g++"].iter().find_map(|name| tools.program(name));
        let downloadable = [
            show(
                "rust-src",
                "the first build",
                tools.rust_src(&rustc).map(path),
            ),
            show(
                "nvcc and ptxas",
                "C++ functions and resource reports",
                tools.cuda().map(|c| at(&c, &c.nvcc())),
            ),
            show(
                "nvdisasm",
                "reading SASS",
                tools.nvdisasm().map(|d| path(d.program().into())),
            ),
            show(
                "libclang",
                "binding headers",
                tools.clang().map(|c| at(&c.major(), c.library())),
            ),
        ];
        show(
            "C++ compiler",
            "nvcc",
            host_compiler.map(path).ok_or("Install g++."),
        );
        show(
            "GPU",
            "speed; the emulator needs none",
            Device::gpu(0).map(|gpu| gpu.to_string()),
        );
        println!("cache: {}", tools.cache_dir()?.display());

        let is_complete = !downloadable.contains(&false);
        if !llvm || self.install && !is_complete {
            bail!("some tools are missing");
        }
        if !is_complete {
            println!(
                "\nA build downloads what it needs, and `cargo ptx doctor --install` does so now."
            );
        }
        Ok(())
    }
}

/// Prints one tool's entry, and says whether it was found.
fn show(tool: &str, purpose: &str, found: Result<String, impl ToString>) -> bool {
    match &found {
        Ok(description) => println!("{tool}: {description}"),
        Err(cause) => {
            println!("{tool}: not found (for {purpose})");
            cause
                .to_string()
                .lines()
                .for_each(|line| println!("    {line}"));
        }
    }
    found.is_ok()
}
