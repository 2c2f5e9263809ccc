//! How long builds take: from an edit to PTX beside nvcc, and a new project's first.

mod memory;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use ptx_schema::Target;
use ptx_toolchain::{Cuda, Nvcc, Tools};
use tempfile::TempDir;

use crate::race::{Contender, Race};
use crate::repository;
use crate::results::{Peer, Row, Spread, Unit};
use crate::suite::cargo;

const RACE: Race = Race {
    rounds: 21,
    repeats: 1,
};

/// One kernel in both languages.
struct Twins {
    name: &'static str,
    rust: &'static str,
    cpp: &'static str,
    /// A factor that both have once, and that each edit scales anew.
    factor: &'static str,
}

const SAXPY: Twins = Twins {
    name: "SAXPY",
    rust: include_str!("../../../../cargo-ptx/template/kernels/src/lib.rs"),
    cpp: include_str!("saxpy.cu"),
    factor: "* x[i]",
};

const BLACK_SCHOLES: Twins = Twins {
    name: "Black-Scholes",
    rust: concat!(
        "#![no_std]\n",
        include_str!("../../../../examples/throughput/kernels/src/black_scholes.rs")
    ),
    cpp: include_str!("../black_scholes.cu"),
    factor: "* sqrtf(years)",
};

/// How far both compilers go.
#[derive(Clone, Copy)]
enum Stop {
    AtPtx,
    /// ptxas checks our PTX, as it does by default, and assembles nvcc's.
    AfterPtxas,
}

pub fn edit() -> Result<Vec<Row>> {
    let (project, cuda) = (Project::new()?, Tools::new().cuda()?);
    [
        (SAXPY, Stop::AtPtx),
        (BLACK_SCHOLES, Stop::AtPtx),
        (BLACK_SCHOLES, Stop::AfterPtxas),
    ]
    .iter()
    .map(|(twins, stop)| project.race(&cuda, twins, *stop))
    .collect()
}

/// The README's first steps. Nothing is built or cached, but what would be downloaded is there.
pub fn cold() -> Result<Vec<Row>> {
    let (folder, tools) = (tempfile::tempdir()?, Tools::new());
    let (project, rust_src) = (
        folder.path().join("saxpy"),
        tools.rust_src(&tools.rustc()?)?,
    );
    let cargo_in = |place: &Path, arguments: &[&str]| {
        let mut command = cargo();
        command.args(arguments).arg("--quiet").current_dir(place);
        command.env("PTX_CACHE_DIR", folder.path().join("cache"));
        command.env("RUST_SRC_PATH", &rust_src);
        command.env_remove("CARGO_INCREMENTAL");
        command
    };
    let timed = |command: &mut Command, target: &str| -> Result<(f64, u64)> {
        let start = Instant::now();
        let (status, bytes) =
            memory::peak(command.env("CARGO_TARGET_DIR", folder.path().join(target)))?;
        ensure!(status.success(), "{command:?} failed");
        Ok((start.elapsed().as_secs_f64(), bytes))
    };

    let mut install = cargo_in(repository(), &["install", "--locked", "--path=cargo-ptx"]);
    let (installing, _) = timed(install.arg("--root").arg(folder.path()), "installed")?;
    run(Command::new(folder.path().join("bin/cargo-ptx"))
        .arg("new")
        .arg(&project))?;
    run(&mut cargo_in(&project, &["fetch"]))?;
    let (testing, bytes) = timed(&mut cargo_in(&project, &["test"]), "tested")?;

    let row = |title: &str, unit, value| Row {
        title: title.into(),
        unit,
        ours: Spread::of(vec![value]),
        peer: None,
    };
    Ok(vec![
        row(
            "From `cargo install` to a first passing test",
            Unit::Seconds,
            installing + testing,
        ),
        row("A new project's first test, time", Unit::Seconds, testing),
        row(
            "A new project's first test, peak memory",
            Unit::Bytes,
            bytes as f64,
        ),
    ])
}

/// What `cargo ptx new` makes.
struct Project {
    folder: TempDir,
    cargo_ptx: PathBuf,
}

impl Project {
    fn new() -> Result<Self> {
        let mut build = cargo();
        build.args(["build", "--release", "--package", "cargo-ptx"]);
        println!("building cargo-ptx as `cargo install` would");
        let cargo_ptx = env::current_exe()?.with_file_name("../release/cargo-ptx");
        run(build.current_dir(repository()))?;
        let folder = tempfile::tempdir()?;
        let project = Project { folder, cargo_ptx };
        run(Command::new(&project.cargo_ptx)
            .args(["new", "--template=two-crates"])
            .arg(project.path("")))?;
        Ok(project)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join("project").join(file)
    }

    /// The round that warms up also builds the dependencies and the shims.
    fn race(&self, cuda: &Cuda, twins: &Twins, stop: Stop) -> Result<Row> {
        let (title, ours_stop, nvcc_stop, target) = match stop {
            Stop::AtPtx => ("PTX", Some("--no-resource-check"), "-ptx", Some(2.0)),
            Stop::AfterPtxas => ("SASS", None, "-cubin", Some(2.0)),
        };
        let [rust, cpp, out] = ["kernels/src/lib.rs", "twin.cu", "out"].map(|file| self.path(file));
        let mut ours = Command::new(&self.cargo_ptx);
        ours.args(["build", "--arch=sm_90a"]).args(ours_stop);
        ours.arg("--out")
            .arg(&out)
            .current_dir(self.path("kernels"))
            .env_remove("CARGO_INCREMENTAL");
        let nvcc = Nvcc::new(&Tools::new(), cuda, Target::SM_90A)?.flags(["-O3"]);
        let nvcc = nvcc.command(nvcc_stop, &cpp, &out)?;

        let [ours, peer] = RACE.duel(
            editing(ours, &rust, twins.rust, [twins.factor, "f32"], &out),
            editing(nvcc, &cpp, twins.cpp, [twins.factor, "f"], &out),
        )?;
        Ok(Row {
            title: format!("From an edit to {title}, {}", twins.name),
            unit: Unit::Seconds,
            ours,
            peer: Some(Peer {
                name: format!("nvcc {}", cuda.version()),
                measured: peer,
                target,
            }),
        })
    }
}

/// Changes the `factor` in `text`, writes that to `source`, and times `compile`, which writes `out`.
/// The `suffix` makes a literal a float of 32 bits.
fn editing<'a>(
    mut compile: Command,
    source: &'a Path,
    text: &'a str,
    [factor, suffix]: [&'a str; 2],
    out: &'a Path,
) -> Contender<'a> {
    let (mut scale, mut last) = (2, Vec::new());
    Box::new(move |repeats| {
        let mut seconds = 0.0;
        for _ in 0..repeats {
            scale += 1;
            fs::write(
                source,
                text.replace(factor, &format!("{factor} * {scale}.0{suffix}")),
            )?;
            let start = Instant::now();
            run(&mut compile)?;
            seconds += start.elapsed().as_secs_f64();
            let output = fs::read(out)?;
            ensure!(
                output != last,
                "an edit of {} changed nothing",
                source.display()
            );
            last = output;
        }
        Ok(seconds)
    })
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = (command.output()).with_context(|| format!("cannot start {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed:\n{complaint}");
    Ok(())
}
