//! `cargo ptx doctor`.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use ptx_abi::driver::{DriverVersion, needed_for};
use ptx_build::Target;
use ptx_host::Device;
use ptx_toolchain::{Cuda, CudaVersion, Nvcc, Rustc, Tools};

#[derive(clap::Args)]
pub struct Arguments {
    /// Download what is missing
    #[arg(long)]
    install: bool,
}

/// The first GPU, and its driver.
struct Gpu {
    name: String,
    /// The compute capability times ten.
    capability: u16,
    driver: DriverVersion,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let tools = Tools::new().downloads(self.install);
        let path = |path: PathBuf| path.display().to_string();

        let (rustc, cuda, gpu) = (tools.rustc(), tools.cuda(), first_gpu());
        let mut downloadable = vec![show("rustc", "every build", rustc.as_ref().map(describe))];
        let mut is_usable = true;
        if let Ok(rustc) = &rustc {
            is_usable = show(
                "LLVM",
                "every build",
                ptx_build::llvm_library(rustc).map(path),
            );
            downloadable.push(show(
                "rust-src",
                "the first build",
                tools.rust_src(rustc).map(path),
            ));
        }
        downloadable.extend([
            show(
                "nvcc and ptxas",
                "C++ functions, cubins and resource reports",
                cuda.as_ref().map(|cuda| at(cuda, &cuda.nvcc())),
            ),
            show(
                "nvdisasm",
                "reading SASS",
                tools.nvdisasm().map(|d| path(d.program().into())),
            ),
            show(
                "libclang",
                "binding headers",
                tools.clang().map(|c| at(c.major(), c.library())),
            ),
        ]);
        if let Ok(cuda) = &cuda {
            show("C++ compiler", "nvcc", try_nvcc(&tools, cuda));
        }
        let name = |gpu: &Gpu| format!("{}, with a driver of {}", gpu.name, gpu.driver);
        show(
            "GPU",
            "speed; the emulator needs none",
            gpu.as_ref().map(name),
        );
        println!("cache: {}", tools.cache_dir()?.display());
        if let Ok(gpu) = &gpu {
            println!(
                "\n{}",
                fit(gpu, cuda.ok().map(|cuda| cuda.version())).join("\n")
            );
        }

        let is_complete = !downloadable.contains(&false);
        if !is_usable || self.install && !is_complete {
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

fn at(version: impl Display, path: &Path) -> String {
    format!("{version} at {}", path.display())
}

fn describe(rustc: &Rustc) -> String {
    let remark = match rustc.in_place_of() {
        Some(own) => format!("for device crates, in place of your untested {own}"),
        None if rustc.is_untested() => "UNTESTED, and chosen by PTX_RUSTC".into(),
        None => "tested".into(),
    };
    format!("{} ({remark})", at(rustc.release(), rustc.program()))
}

/// Has nvcc compile something, since only that shows that it works with the host's g++ and C library.
fn try_nvcc(tools: &Tools, cuda: &Cuda) -> Result<String> {
    let nvcc = Nvcc::new(tools, cuda, Target::SM_75)?;
    nvcc.ptx("#include <cmath>\n#include <functional>")
        .map_err(|error| anyhow!("{error}\nInstall g++, or name one in CXX."))?;
    let compiler = nvcc.host_compiler().unwrap_or("nvcc's own choice".as_ref());
    Ok(format!("{} (works with this nvcc)", compiler.display()))
}

fn first_gpu() -> Result<Gpu> {
    let device = Device::gpu(0)?;
    let (major, minor) = device.properties()?.compute_capability;
    Ok(Gpu {
        name: device.to_string(),
        capability: (major * 10 + minor) as u16,
        driver: Device::driver_version()?,
    })
}

/// Whether the GPU and its driver run what this toolkit builds.
fn fit(gpu: &Gpu, toolkit: Option<CudaVersion>) -> Vec<String> {
    let Gpu {
        capability, driver, ..
    } = *gpu;
    let own = Target::ALL.iter().filter(|t| t.number() == capability);
    let own = Vec::from_iter(own.map(Target::to_string)).join(", ");
    let target = match (capability < Target::ALL[0].number(), own.is_empty()) {
        (true, _) => {
            return vec![format!(
                "DOES NOT FIT: kernels need {} or later.",
                Target::ALL[0]
            )];
        }
        (_, true) => "This GPU has no target of its own. It runs the PTX of earlier ones.".into(),
        _ => format!("This GPU's targets are {own}."),
    };
    let (major, minor) = driver.ptx();
    let ptx = match driver.ptx() >= (8, 2) {
        true => format!("The driver takes PTX up to {major}.{minor}, which fits ordinary kernels."),
        false => format!(
            "MAY NOT FIT: the driver takes PTX up to {major}.{minor}, and ordinary kernels may need {}.",
            needed_for((8, 2))
        ),
    };
    let cubins = match toolkit {
        Some(cuda) if driver.loads_cubins_of(cuda.major) => {
            format!(
                "It loads the cubins of CUDA {cuda}, so kernels for those targets start at once."
            )
        }
        Some(cuda) => {
            format!("It cannot load the cubins of CUDA {cuda}, so it compiles PTX at start-up.")
        }
        None => "With no ptxas there are no cubins, so it compiles PTX at start-up.".into(),
    };
    vec![target, ptx, cubins]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_is_held_against_the_gpu_and_the_toolkit() {
        for (capability, driver, expected) in [
            (
                90,
                13000,
                "targets are sm_90, sm_90a. The driver takes PTX up to 9.0, which fits ordinary kernels. It loads",
            ),
            (
                80,
                12020,
                "up to 8.2, which fits ordinary kernels. It cannot load the cubins of CUDA 13.5",
            ),
            (
                80,
                11080,
                "MAY NOT FIT: the driver takes PTX up to 7.8, and ordinary kernels may need driver 535",
            ),
            (70, 13000, "DOES NOT FIT: kernels need sm_75"),
            (130, 13000, "no target of its own"),
        ] {
            let gpu = Gpu {
                name: String::new(),
                capability,
                driver: DriverVersion(driver),
            };
            let report = fit(&gpu, Some(CudaVersion::PINNED)).join(" ");
            assert!(report.contains(expected), "{report}");
        }
    }
}
