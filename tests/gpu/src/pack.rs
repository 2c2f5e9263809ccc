//! Builds the programs, finds their tests, and puts both into a bundle.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand};
use ptx_harness::{Bundle, carried, repository};
use ptx_toolchain::process;

use crate::step::{self, Step};

const LIST: &str = "tests/gpu/tests.txt";
/// The package whose tests compile their kernels as they run. All others have them built in.
const COMPILING: &str = "ptx-tests";
/// An example's test target of this name never uses a GPU.
const EMULATOR_ONLY: &str = "emulator";

/// A line of [`LIST`].
struct Listed<'a> {
    package: &'a str,
    target: &'a str,
    filters: Vec<&'a str>,
}

struct Program {
    package: String,
    target: String,
    is_test: bool,
    path: PathBuf,
    /// Its package's folder, where Cargo would start it.
    folder: PathBuf,
}

pub fn pack(bundle: &Bundle, filters: &[String]) -> Result<()> {
    let is_chosen = |name: &str| filters.is_empty() || filters.iter().any(|it| name.contains(it));
    let metadata = MetadataCommand::new()
        .current_dir(repository())
        .no_deps()
        .exec()?;
    let text = fs_err::read_to_string(repository().join(LIST))?;
    let mut listed = parse(&text)?;
    listed.retain(|line| is_chosen(line.target));
    let examples = metadata.packages.iter().filter(|package| {
        let parent = package.manifest_path.ancestors().nth(2);
        parent == Some(&metadata.workspace_root.join("examples")) && is_chosen(&package.name)
    });
    let examples: Vec<_> = examples
        .map(|package| format!("--package={}", package.name))
        .collect();

    let mut programs = Vec::new();
    if !listed.is_empty() {
        let arguments = listed
            .iter()
            .flat_map(|it| ["--package", it.package, "--test", it.target]);
        programs.extend(
            build(&metadata, arguments)?
                .into_iter()
                .filter(|it| it.is_test),
        );
    }
    if !examples.is_empty() {
        let arguments = examples
            .iter()
            .map(String::as_str)
            .chain(["--bins", "--tests"]);
        let built = build(&metadata, arguments)?.into_iter();
        programs.extend(built.filter(|it| it.target != EMULATOR_ONLY));
    }
    let mut steps = Vec::new();
    for program in &programs {
        let mut lines = listed.iter();
        let line = lines.find(|it| it.package == program.package && it.target == program.target);
        steps.extend(add(
            bundle,
            program,
            line.map_or(&[], |line| &line.filters),
        )?);
    }
    ensure!(!steps.is_empty(), "no example or test target is named so");
    println!("the bundle has {} programs and tests", steps.len());
    bundle.put_nvcc_version()?;
    step::write(bundle, &steps)
}

fn parse(text: &str) -> Result<Vec<Listed<'_>>> {
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let lines = lines.filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
    let listed = lines.map(|(line, number)| {
        let mut words = line.split_whitespace();
        let both = words.next().zip(words.next());
        let (package, target) =
            both.with_context(|| format!("{LIST}:{number}: expected a package and a test target"))?;
        Ok(Listed {
            package,
            target,
            filters: words.collect(),
        })
    });
    listed.collect()
}

fn build<'a>(
    metadata: &Metadata,
    arguments: impl Iterator<Item = &'a str>,
) -> Result<Vec<Program>> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(arguments);
    let output = cargo
        .current_dir(repository())
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "`cargo build` failed");
    let mut programs = Vec::new();
    for message in Message::parse_stream(&output.stdout[..]) {
        if let Message::CompilerArtifact(artifact) = message?
            && let Artifact {
                executable: Some(path),
                package_id,
                target,
                profile,
                mut manifest_path,
                ..
            } = artifact
        {
            manifest_path.pop();
            programs.push(Program {
                package: metadata[&package_id].name.to_string(),
                target: target.name,
                is_test: profile.test,
                path: path.into(),
                folder: manifest_path.into(),
            });
        }
    }
    Ok(programs)
}

/// Adds `program`, unless it has nothing to run.
fn add(bundle: &Bundle, program: &Program, filters: &[&str]) -> Result<Vec<Step>> {
    let mut command = Command::new(&program.path);
    command.args(filters).current_dir(&program.folder);
    let tests = if !program.is_test {
        vec![None]
    } else if program.package == COMPILING {
        command
            .env(carried::WRITING, bundle.folder())
            .env("PTX_DEVICE", "emulator");
        // A test may fail here for want of a record, which is what the GPU is to give.
        if !command.arg("--quiet").status()?.success() {
            eprintln!(
                "warning: some tests of {} fail on the emulator",
                program.target
            );
        }
        let tests = carried::take_tests(bundle)?;
        ensure!(
            !tests.is_empty(),
            "{LIST}: no test of {} asks for a device",
            program.target
        );
        tests.into_iter().map(Some).collect()
    } else {
        let list = process::stdout(command.args(["--list", "--format=terse"]))?;
        let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
        names.map(|name| Some(name.to_owned())).collect()
    };
    let file = program.path.file_name().context("a program has no name")?;
    let name = file.to_string_lossy();
    if !tests.is_empty() {
        bundle.put_program(&name, &program.path)?;
    }
    let steps = tests.into_iter().map(|test| Step {
        program: name.to_string(),
        test,
    });
    Ok(steps.collect())
}
