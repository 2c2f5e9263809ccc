//! `cargo ptx build`.

use std::path::PathBuf;

use ptx_build::tools::Tools;
use ptx_build::{Build, Panic, ResourceCheck, Target};

#[derive(clap::Args)]
pub struct Arguments {
    /// The kernel crate's Cargo.toml
    #[arg(long, value_name = "PATH", default_value = "Cargo.toml")]
    manifest_path: PathBuf,
    /// The target, such as sm_90a
    #[arg(long, value_name = "TARGET")]
    arch: Target,
    /// Where to write the PTX [default: standard output]
    #[arg(long, value_name = "FILE.ptx")]
    out: Option<PathBuf>,
    /// Features of the kernel crate, separated by commas
    #[arg(long, short = 'F', value_delimiter = ',')]
    features: Vec<String>,
    /// Leave the kernel crate's default features off
    #[arg(long)]
    no_default_features: bool,
    /// Make a panic a bare trap, with no message
    #[arg(long)]
    trap_on_panic: bool,
    /// Formats a panic's whole message on the GPU, so that it shows under any host.
    #[arg(long, conflicts_with = "trap_on_panic")]
    format_on_panic: bool,
    /// Show each kernel's registers, stack and spills
    #[arg(long)]
    resources: bool,
    /// Fail on local memory, spills and serialised wgmma
    #[arg(long)]
    deny_local_memory: bool,
    /// Do not run ptxas on the PTX, which saves time
    #[arg(long, conflicts_with_all = ["resources", "deny_local_memory"])]
    no_resource_check: bool,
    /// Cargo's folder for the device build [default: target/ptx]
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
    /// Fail if a tool is missing, and download none
    #[arg(long)]
    no_download: bool,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let mut build = Build::new(self.manifest_path)
            .target(self.arch)
            .report_resources(self.resources)
            .default_features(!self.no_default_features);
        build = self.features.into_iter().fold(build, Build::feature);
        build = self.target_dir.into_iter().fold(build, Build::target_dir);
        if self.trap_on_panic {
            build = build.panic(Panic::Trap);
        }
        if self.format_on_panic {
            build = build.panic(Panic::Format);
        }
        if self.deny_local_memory {
            build = build.resource_check(ResourceCheck::Deny);
        }
        if self.no_resource_check {
            build = build.resource_check(ResourceCheck::Off);
        }
        if self.no_download {
            build = build.tools(Tools::new().downloads(false));
        }
        let compiled = build.compile()?;
        if !compiled.warnings().is_empty() {
            eprintln!("{}", compiled.warnings());
        }
        for resources in compiled.resources().iter().filter(|_| self.resources) {
            eprintln!("{resources}");
        }
        match self.out {
            Some(path) => compiled.write(path)?,
            None => std::io::Write::write_all(&mut std::io::stdout(), compiled.ptx().as_bytes())?,
        }
        Ok(())
    }
}
