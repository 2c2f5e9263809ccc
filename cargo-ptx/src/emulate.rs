//! `cargo ptx emulate`.
//!
//! The stand-in, `ptx-driver`, is one shared library. Two small ones that depend on it take the
//! names of NVIDIA's, and define whatever else the program may ask for as a call that fails.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, iter};

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use object::{Object, ObjectSection};
use ptx_toolchain::{Tools, process, write_atomically};

use crate::emulator_options::EmulatorOptions;

const DRIVER: &str = "libcuda.so.1";
const RUNTIME: &str = "libcudart.so.13";

#[derive(clap::Args)]
pub struct Arguments {
    /// A build of the crate `ptx-driver` to use [default: one that is built once and cached]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// A program that uses CUDA's driver, or that was built with `nvcc -cudart shared`
    program: OsString,
    /// The program's own arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
    /// How many GPUs the program finds
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=64))]
    gpus: u64,
    #[command(flatten)]
    emulator: EmulatorOptions,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(cfg!(target_os = "linux"), "`emulate` needs Linux");
        let shown = self.program.display();
        let program = which::which(&self.program).with_context(|| format!("cannot run {shown}"))?;
        let Calls { imports, looked_up } = cuda_calls(&program)?;
        let library = self
            .library
            .map_or_else(build_library, |file| Ok(fs::canonicalize(file)?))?;
        let folder = tempfile::tempdir()?;
        let folder = folder.path();
        link_fronts(folder, &library, imports.union(&looked_up))?;

        let mut command = Command::new(&program);
        command.args(&self.arguments);
        let search = env::var_os("LD_LIBRARY_PATH");
        let search = iter::once(folder.into()).chain(search.iter().flat_map(env::split_paths));
        command.env("LD_LIBRARY_PATH", env::join_paths(search)?);
        if !imports.is_empty() {
            // The path that a program was linked with comes before the one above.
            let others = env::var_os("LD_PRELOAD").map(PathBuf::from);
            let fronts = [DRIVER, RUNTIME].map(|name| folder.join(name));
            let others = others.iter().flat_map(env::split_paths);
            command.env(
                "LD_PRELOAD",
                env::join_paths(fronts.into_iter().chain(others))?,
            );
        }
        let options = self.emulator.options();
        for (name, value) in [
            ("PTX_EMULATE_CHECKS", options.checks.into()),
            ("PTX_EMULATE_SEED", options.seed),
            ("PTX_EMULATE_STEP_LIMIT", options.step_limit),
            ("PTX_EMULATE_MEMORY_LIMIT", options.memory_limit),
            ("PTX_EMULATE_GPUS", self.gpus),
        ] {
            command.env(name, value.to_string());
        }
        command.envs(self.emulator.profile.map(|file| ("PTX_PROFILE", file)));
        let fault = folder.join("fault");
        command.env("PTX_EMULATE_FAULT_FILE", &fault);
        let status = command
            .status()
            .with_context(|| format!("cannot run {shown}"))?;
        match status.code() {
            Some(0) if fault.exists() => bail!("{shown} succeeded, but the emulator found a fault"),
            Some(code) => Ok(ExitCode::from(code as u8)),
            None => bail!("{shown} ended with {status}"),
        }
    }
}

/// The CUDA functions that a program may call. A script has none.
#[derive(Default)]
struct Calls {
    /// Those that it is linked against.
    imports: BTreeSet<String>,
    /// Those of the driver whose names are among its strings, as they are for `dlsym`.
    looked_up: BTreeSet<String>,
}

/// The name of a driver's function, if a C string ends in one.
fn driver_name(text: &[u8]) -> Option<String> {
    let word = text
        .rsplit(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')
        .next()?;
    let start = word
        .windows(3)
        .position(|it| it.starts_with(b"cu") && it[2].is_ascii_uppercase())?;
    String::from_utf8(word[start..].to_vec()).ok()
}

fn cuda_calls(program: &Path) -> Result<Calls> {
    let bytes = fs::read(program)?;
    let mut names = BTreeSet::new();
    let Ok(file) = object::File::parse(&*bytes) else {
        return Ok(Calls::default());
    };
    for import in file.imports()? {
        let import = import?;
        let name = import.name().into_name().unwrap_or_default();
        let [name, library] = [name, import.library()].map(String::from_utf8_lossy);
        ensure!(
            !library.starts_with("libcudart") || library == RUNTIME,
            "{} uses {library}, and only CUDA 13's runtime is emulated",
            program.display()
        );
        let is_drivers =
            (name.strip_prefix("cu")).is_some_and(|rest| rest.starts_with(char::is_uppercase));
        if library == RUNTIME || is_drivers {
            ensure!(
                name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
                "{name:?} is no CUDA function"
            );
            names.insert(name.into_owned());
        }
    }
    let strings = file
        .section_by_name(".rodata")
        .map(|it| it.data())
        .transpose()?;
    let strings = strings.unwrap_or_default().split(|&byte| byte == 0);
    Ok(Calls {
        imports: names,
        looked_up: strings.filter_map(driver_name).collect(),
    })
}

fn link_fronts<'a>(
    folder: &Path,
    library: &Path,
    calls: impl Iterator<Item = &'a String>,
) -> Result<()> {
    let bytes = fs::read(library)?;
    let file = object::File::parse(&*bytes);
    let file = file.with_context(|| format!("{} is no library", library.display()))?;
    let mut exports = BTreeSet::new();
    for export in file.exports()? {
        exports.extend(export?.into_name().into_name());
    }
    let mut source = "int cudaNotEmulated(const char *name);\n".to_owned();
    for name in calls.filter(|name| !exports.contains(name.as_bytes())) {
        source += &format!("int {name}(void) {{ return cudaNotEmulated(\"{name}\"); }}\n");
    }
    fs::write(folder.join("missing.c"), source)?;
    // Programs ask for the runtime's functions under this version.
    fs::write(folder.join("versions"), format!("{RUNTIME} {{}};"))?;
    process::stdout(
        Command::new("cc")
            .current_dir(folder)
            .args(["-c", "-fPIC", "missing.c"]),
    )?;
    for name in [DRIVER, RUNTIME] {
        let mut command = Command::new("cc");
        command
            .current_dir(folder)
            .args(["-shared", "missing.o", "-o", name]);
        command.arg(format!(
            "-Wl,-soname={name},--version-script=versions,--no-as-needed"
        ));
        process::stdout(command.arg(library))?;
    }
    // What a program that loads the driver by itself may ask for.
    Ok(fs::hard_link(
        folder.join(DRIVER),
        folder.join("libcuda.so"),
    )?)
}

/// Builds the stand-in from the source that this program was built from.
fn build_library() -> Result<PathBuf> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("internal/ptx-driver");
    let version = env!("CARGO_PKG_VERSION");
    let source = match checkout.is_dir() {
        true => format!("path = {}", serde_json::to_string(&checkout)?),
        false => format!("version = \"={version}\""),
    };
    let tools = Tools::new();
    let folder = tools
        .cache()?
        .path(&format!("driver-{}", ptx_toolchain::key([&source])));
    let manifest = format!(
        "[package]\nname = \"stand-in\"\nedition = \"2024\"\n[workspace]\n\
         [lib]\npath = \"lib.rs\"\ncrate-type = [\"cdylib\"]\n[dependencies]\nptx-driver = {{ {source} }}\n"
    );
    write_atomically(folder.join("Cargo.toml"), &manifest)?;
    write_atomically(folder.join("lib.rs"), "extern crate ptx_driver;\n")?;
    let library = folder.join("target/release/libstand_in.so");
    if !library.exists() {
        process::progress("building the stand-in for CUDA's driver, once");
    }
    let mut command = tools.command(env::var_os("CARGO").unwrap_or("cargo".into()));
    command
        .args(["build", "--release", "--manifest-path"])
        .arg(folder.join("Cargo.toml"));
    process::run_with_progress(command.arg("--target-dir").arg(folder.join("target")))?;
    Ok(library)
}
